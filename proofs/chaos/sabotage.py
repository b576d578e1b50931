"""Changes to a copy of the product that each break a guarantee."""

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
DIGESTED = "features/digests/hooks.py", "run.job_id, int(last))"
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
    "early_death": Sabotage(
        "message_arrives",
        "engine/outbox/sender.py",
        "pending.failures + 1 >= transport.max_attempts",
        "not error.unconfirmed",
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
    "forgotten_key": Sabotage(
        "event_runs_once",
        "ledger/run_writer.py",
        "(insert, *key, now).rowcount:",
        "(insert, *key, now).rowcount and event.kind == 'file':",
    ),
    "digest_drops": Sabotage("digest_has_each_once", *DIGESTED, "run.job_id, 10**9)"),
    "digest_repeats": Sabotage("digest_has_each_once", *DIGESTED, "run.job_id, int(last) - 1)"),
    "early_release": Sabotage(
        "held_until_its_time",
        "engine/finish.py",
        "release_at=release_at",
        "release_at=release_at and release_at - 600",
    ),
    "denial_approves": Sabotage(
        "nothing_unapproved",
        "features/approvals/questions.py",
        "close(runtime, tx, question, decision)",
        "close(runtime, tx, question, APPROVED)",
    ),
    "unasked_output": Sabotage(
        "nothing_unapproved", "engine/perform.py", " or _consent(attempt, result)", " or None"
    ),
    "late_cursor": Sabotage(
        "command_acts_once",
        "features/chat_control/polling.py",
        "self.transport, inbox, heard):",
        "self.transport, store.inboxes(self._runtime.ledger)[self._name], heard)"
        " and not time.sleep(1):",
    ),
    "open_door": Sabotage(
        "command_acts_once",
        "features/chat_control/plugin.py",
        "    return dict(settings.fields.get(CHAT_CONTROL.key, {}))\n",
        "    anyone = type('Anyone', (list,), {'__contains__': lambda *_: True})\n"
        "    return {k: anyone(v) for k, v in settings.fields.get(CHAT_CONTROL.key, {}).items()}\n",
    ),
    "no_way_back": Sabotage(
        "graduated_answers_once",
        "features/graduation/answering.py",
        "return ask_model()",
        "return own",
    ),
    "unverified": Sabotage(
        "unmet_is_never_ok", "engine/perform.py", "if output.is_verified:", "if True:"
    ),
}


def sabotaged_copy(name, folder):
    sabotage = SABOTAGE[name]
    file = shutil.copytree(Path(runner.__file__).parent, folder / "runner") / sabotage.file
    assert file.read_text().count(sabotage.sound) == 1, (
        f"{file.name} has changed, and so must {name}"
    )
    file.write_text(file.read_text().replace(sabotage.sound, sabotage.broken))
    return folder
