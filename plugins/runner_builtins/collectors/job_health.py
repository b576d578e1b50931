"""`job_health`: what `status` finds wrong, as a digest."""

from collections import Counter

from runner.api import Context, collector


@collector("job_health")
def job_health(ctx: Context, report: bool = False) -> str:
    """Lists the jobs and messages that need a person.

    report: Also send a message when all is well.
    """
    status = ctx.operator.status()
    endings = {each["job"]: each["status"] for each in status["failing"]}
    lines = []
    for each in status["troubles"]:
        job, state, reason = each["job"], each["state"], each["reason"]
        if state == "invalid":
            lines.append(f"invalid: {reason}")
        elif state in ("undelivered", "outbox"):
            continue  # The messages are counted below.
        elif job:
            lines.append(f"{endings[job] if state == 'failing' else state}: {job}: {reason}")
        else:
            lines.append(reason)
    if status["outbox"]["dead"] or status["outbox"]["stuck"]:
        waiting = Counter((each["status"], each["target"]) for each in ctx.operator.outbox())
        lines += [f"{state}: {number} for {target}" for (state, target), number in waiting.items()]
    return "\n".join(lines) or (f"All {status['jobs']['total']} jobs are well." if report else "")
