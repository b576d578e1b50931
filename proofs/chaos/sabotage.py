"""Changes to a copy of the product that each break a guarantee. As a program, it lists them."""

import shutil
from pathlib import Path
from typing import NamedTuple

import runner


class Sabotage(NamedTuple):
    guarantee: str
    file: str
    sound: str
    broken: str


FINISH = "    tx.runs.finish(run, outcome, ended_at or now)\n"
RECOVER = "record(runtime, tx, run, job, result, cancelled=scratch.cancel.exists())"
SABOTAGE = {
    "unrecorded_slot": Sabotage(
        "one_outcome",
        "engine/claim.py",
        "slots, now) for slots in ranges]",
        "slots, now) for slots in ranges if slots.verdict is RUN]",
    ),
    "false_failure": Sabotage(
        "one_outcome",
        "engine/finish.py",
        FINISH,
        f"    if run.id % 3 == 0: result = Result(outcome := Outcome(Status.FAILED))\n{FINISH}",
    ),
    "rerun": Sabotage(
        "started_once", "engine/recovery.py", RECOVER, "tx.runs.retry(run, result.outcome, 0)"
    ),
    "spared_orphan": Sabotage(
        "no_overlap",
        "engine/recovery.py",
        "if _end_group(Scratch(runtime.home, run.id)):",
        "if True:",
    ),
    "early_checkpoint": Sabotage(
        "checkpoint_with_message",
        "engine/finish.py",
        FINISH,
        "    [tx.jobs.carry(run.job_id, *item) for item in outcome.carry.items()]\n"
        f"    tx._db.commit(); __import__('time').sleep(0.1)\n"
        f"    tx._db.execute('BEGIN IMMEDIATE')\n{FINISH}",
    ),
    "lost_checkpoint": Sabotage(
        "checkpoint_with_message",
        "engine/recovery.py",
        RECOVER,
        f"{RECOVER}; tx.jobs.carry(run.job_id, 'checkpoint', b'')",
    ),
    "false_delivery": Sabotage(
        "message_arrives",
        "engine/outbox/sender.py",
        "mark_failed(pending, cause, retry_at, error.unconfirmed)",
        "mark_sent(pending)",
    ),
    "false_death": Sabotage(
        "message_arrives",
        "engine/outbox/sender.py",
        "        message, receipt = self._message(transport, pending), None\n",
        "        if pending.id % 9 == 0: raise DeliveryError('not tried', permanent=True)\n"
        "        message, receipt = self._message(transport, pending), None\n",
    ),
    "unnoticed_copy": Sabotage(
        "copies_send_nothing",
        "features/backup/copies.py",
        "elif _is_copy_of(original, home, place):",
        "elif False:",
    ),
    "no_gap": Sabotage(
        "disasters_repeat_nothing",
        "features/backup/gap.py",
        "for row in rows if row.spec)",
        "for row in rows if False)",
    ),
    "fresh_start": Sabotage(
        "disasters_are_reported",
        "ledger/database.py",
        "was_ticked = self._anchor.was_ticked",
        "was_ticked, self._progress_seen = False, (0, 0)",
    ),
}


def sabotaged_copy(name, folder):
    sabotage = SABOTAGE[name]
    file = shutil.copytree(Path(runner.__file__).parent, folder / "runner") / sabotage.file
    assert sabotage.sound in file.read_text(), f"{file.name} has changed, and so must {name}"
    file.write_text(file.read_text().replace(sabotage.sound, sabotage.broken))
    return folder


if __name__ == "__main__":
    print(*SABOTAGE)
