"""Asking a model about work that has passed the plain checks."""

import fcntl

from runner.api import Context, write_atomically
from runner_builtins.supervisor.checks import Objection


def ask_reviewer(ctx: Context, reviewer: str, text: str) -> Objection | None:
    """The reviewer is an ordinary agent job, with that job's budget and ledger entries."""
    folder = ctx.state_dir / "supervisor"
    folder.mkdir(parents=True, exist_ok=True)
    # All supervising jobs hand their texts over in one file, so they take turns.
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        write_atomically(folder / "under-review.txt", text.encode(errors="replace"))
        # As a rehearsal, so that a failed review leaves no text behind for the next to resume.
        run = ctx.operator.command("run", "--no-deliver", "--", reviewer)
    verdict = (run["output"] or "").strip(" \n.*")
    if run["status"] != "ok":
        return Objection(
            "unreviewed", f"the model review failed: {run['reason']}", "Read it yourself."
        )
    if verdict != "PASS":
        return Objection(
            "model", f"the model review says: {verdict[:300]}", "Read it before it is used."
        )
    return None
