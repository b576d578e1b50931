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


FINISH = "    ledger.runs.finish(run, outcome, ended_at or now)\n"
RECOVER = "ledger.runs.finish(run, outcome, runtime.clock.now())"
SABOTAGE = {
    "unrecorded_slot": Sabotage(
        "one_outcome",
        "claim.py",
        "stretch, now) for stretch in stretches]",
        "stretch, now) for stretch in stretches if stretch.verdict is RUN]",
    ),
    "false_failure": Sabotage(
        "one_outcome",
        "running/finish.py",
        FINISH,
        f"    if run.id % 3 == 0: outcome, letter = Outcome('failed'), None\n{FINISH}",
    ),
    "rerun": Sabotage(
        "started_once", "running/recovery.py", RECOVER, "ledger.runs.requeue(run, outcome, 0)"
    ),
    "spared_orphan": Sabotage(
        "no_overlap", "running/recovery.py", "if _end_group(Scratch(home, run.id)):", "if True:"
    ),
    "early_checkpoint": Sabotage(
        "checkpoint_with_message",
        "running/finish.py",
        FINISH,
        "    [ledger.jobs.carry(run.job_id, *item) for item in outcome.carry.items()]\n"
        f"    ledger.db.commit(); time.sleep(0.1); ledger.db.execute('BEGIN IMMEDIATE')\n{FINISH}",
    ),
    "lost_checkpoint": Sabotage(
        "checkpoint_with_message",
        "running/recovery.py",
        RECOVER,
        f"{RECOVER}; ledger.jobs.carry(run.job_id, 'checkpoint', b'')",
    ),
    "false_delivery": Sabotage(
        "message_arrives",
        "outbox/sender.py",
        "mark_failed(pending, cause, retry_at, error.unconfirmed)",
        "mark_sent(pending)",
    ),
    "false_death": Sabotage(
        "message_arrives",
        "outbox/sender.py",
        "        message = self._message(transport, pending)\n",
        "        if pending.id % 9 == 0: raise DeliveryError('not tried', permanent=True)\n"
        "        message = self._message(transport, pending)\n",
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
