"""scripts/witnessed.sh as a collector."""

import os
import time

from runner.api import collector


@collector("witnessed")
def witnessed(ctx):
    job, slot = ctx.job.name, ctx.slot.isoformat()

    def note(event, seen="-"):
        now = time.clock_gettime(time.CLOCK_REALTIME)  # The one clock that is not shifted.
        with open(ctx.env["WITNESS"], "a") as witness:
            witness.write(f"{event} {job} {slot} {os.getpid()} {os.getppid()} {now} {seen}\n")

    note("start", ctx.checkpoint.get("slot", "-"))
    time.sleep(0.05)
    ctx.checkpoint["slot"] = slot
    note("end")
    return f"<{job} {slot} 1>"
