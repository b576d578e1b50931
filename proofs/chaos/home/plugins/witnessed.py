"""scripts/witnessed.sh as a collector."""

import os
import time

from runner.api import collector


@collector("witnessed")
def witnessed(ctx):
    job, slot = ctx.job.name, ctx.slot.isoformat()

    def note(event, seen="-"):
        with open(ctx.env["WITNESS"], "a") as witness:
            witness.write(f"{event} {job} {slot} {os.getpid()} {seen}\n")

    note("start", ctx.checkpoint.get("slot", "-"))
    time.sleep(0.05)
    ctx.checkpoint["slot"] = slot
    note("end")
    return f"<{job} {slot} 1>"
