"""For each guarantee, a change to a copy of the product that breaks it."""

import shutil
from pathlib import Path

import runner

SABOTAGE = {
    # Slots that do not run leave no entry.
    "one_outcome": (
        "claim.py",
        "stretch, now) for stretch in stretches]",
        "stretch, now) for stretch in stretches if stretch.verdict is RUN]",
    ),
    # A run whose worker died is run again.
    "started_once": (
        "running/recovery.py",
        "ledger.runs.finish(run, outcome, runtime.clock.now())",
        "ledger.runs.requeue(run, outcome, 0)",
    ),
    # What a dead worker left behind lives on.
    "no_overlap": ("running/recovery.py", "if _end_group(Scratch(home, run.id)):", "if True:"),
    # The checkpoint is committed before the run ends.
    "checkpoint_with_message": (
        "running/finish.py",
        "    ledger.runs.finish(run, outcome, ended_at or now)\n",
        "    [ledger.jobs.carry(run.job_id, *item) for item in outcome.carry.items()]\n"
        "    ledger.db.commit(); time.sleep(0.1); ledger.db.execute('BEGIN IMMEDIATE')\n"
        "    ledger.runs.finish(run, outcome, ended_at or now)\n",
    ),
    # A send that failed counts as done.
    "message_arrives": (
        "outbox/sender.py",
        "mark_failed(pending, cause, retry_at, error.unconfirmed)",
        "mark_sent(pending)",
    ),
}


def sabotaged_copy(guarantee, folder):
    name, sound, broken = SABOTAGE[guarantee]
    file = shutil.copytree(Path(runner.__file__).parent, folder / "runner") / name
    assert sound in file.read_text(), f"{name} has changed, and so must its sabotage"
    file.write_text(file.read_text().replace(sound, broken))
    return folder
