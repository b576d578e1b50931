"""The story of one slot, in plain sentences."""

import shlex
from datetime import datetime
from itertools import takewhile
from typing import Any

from runner.alerts.events import QUEUE_TROUBLES
from runner.home import Home
from runner.ledger.database import Ledger
from runner.ledger.history import entry_of, history
from runner.ledger.jobs import JobRow
from runner.registry.job_reader import Entry
from runner.registry.model import Job
from runner.tick_log import LATE_AFTER, ticks_around
from runner.times import DAY, HOUR, MINUTE, format_duration, iso, start_of_minute, wall_time
from runner.views.advice import ADVICE, UNKNOWN_FAILURE

_NO_TICKS = "Run `runner doctor`; `runner install` sets up the scheduler."
_CAUSES = {
    "manual": "by hand",
    "after": "by the job that it comes after",
    "reboot": "by a boot",
    "guest": "for another home",
}
_ENDINGS = {
    "failed": "It failed in its {step} step: {reason}.",
    "timeout": "It ran out of time in its {step} step, and was {reason}.",
    "interrupted": "It was interrupted: {reason}.",
    "cancelled": "It was cancelled: {reason}.",
    "skipped": "It was skipped: {reason}.",
    "missed": "It was missed: {reason}.",
    "running": "It is still running.",
}


class Story:
    """`at` is None for the latest slot."""

    def __init__(
        self, home: Home, ledger: Ledger, entry: Entry, at: float | None, now: float
    ) -> None:
        self._home, self._ledger, self._entry, self._now = home, ledger, entry, now
        self._row = ledger.jobs.named(entry.name or "")
        self._job = entry.job or (self._row.job() if self._row and self._row.spec else None)
        self._sentences: list[str] = []
        self._advice: list[str] = []
        self._slot: int | None = None
        self._run: dict[str, Any] | None = None
        self._step: str | None = None
        self._verdict = self._tell(self._job, at) if self._job else self._tell_invalid()

    def as_json(self) -> dict[str, Any]:
        name = shlex.quote(self._entry.name or "")
        return {
            "job": self._entry.name,
            "slot": iso(self._slot, self._job.zone) if self._job and self._slot else None,
            "verdict": self._verdict,
            "step": self._step,
            "story": self._sentences,
            "next": [advice.replace("{job}", name) for advice in dict.fromkeys(self._advice)],
            "run": self._run,
        }

    def _say(self, sentence: str, advice: str | None = None) -> None:
        self._sentences.append(sentence)
        self._advice += [advice] if advice else []

    def _tell(self, job: Job, at: float | None) -> str:
        if at is None and not self._entry.job:
            return self._tell_invalid()
        moment = self._now if at is None else at
        due = _last_slot(job, moment)
        self._run = self._find_run(job, at, due)
        self._slot = due
        if self._run and not (due and _covers(self._run, due)):
            self._slot = int(_instant(self._run["slot"]))
        if at is not None and self._slot and not self._slot <= at < self._slot + MINUTE:
            self._say(
                f"It was not due at {wall_time(at, job.zone)}. This is about the time before."
            )
        if self._run:
            verdict = self._tell_run(job, self._run)
        else:
            verdict = self._tell_absence(job, due) if due else self._tell_no_slot(job)
        self._tell_later_run(at)
        self._tell_blocker()
        if at is None:
            self._tell_upstream(job)
            if self._row and self._row.state == "removed":
                self._say("The job has been removed.")
            elif not job.enabled and verdict != "paused":
                self._say("The job is paused now.", ADVICE["paused"][1])
        return verdict

    def _find_run(self, job: Job, at: float | None, due: int | None) -> dict[str, Any] | None:
        """The due slot's entry, unless a run of another kind is nearer to the time asked about."""
        if not self._row:
            return None
        latest_slot = self._now if at is None else start_of_minute(at) + MINUTE - 1
        scheduled = self._ledger.db.execute(
            """SELECT id, last_slot FROM runs INDEXED BY runs_once
               WHERE job = ? AND trigger = 'schedule' AND slot <= ? ORDER BY slot DESC LIMIT 1""",
            (self._row.id, 2**62 if at is None else latest_slot),
        ).fetchone()
        if scheduled and due and scheduled["last_slot"] >= due:
            return entry_of(self._ledger, scheduled["id"])
        if at is not None and due and at < due + MINUTE:
            return None
        other = self._ledger.db.execute(
            """SELECT id, slot FROM runs INDEXED BY runs_of_job
               WHERE job = ? AND (slot <= ? OR ?) ORDER BY id DESC LIMIT 1""",
            (self._row.id, latest_slot, at is None),
        ).fetchone()
        # A slot that is owed matters more than a later run by hand.
        is_owed = due and self._row.next_slot is not None and self._row.next_slot <= due
        is_nearer = (
            other and not is_owed and (other["slot"] >= (due or 0) or self._began_after(due))
        )
        return entry_of(self._ledger, other["id"]) if is_nearer else None

    def _began_after(self, slot: int | None) -> bool:
        return bool(
            slot and self._row and _change_before(self._ledger, self._row, slot + MINUTE) is None
        )

    def _tell_run(self, job: Job, run: dict[str, Any]) -> str:
        assert self._slot
        when = wall_time(self._slot, job.zone)
        if run["trigger"] == "schedule":
            self._say(f"It was due at {when}.")
            self._tell_tick(job, self._slot)
        else:
            self._say(f"It was started {_CAUSES[run['trigger']]}, for {when}.")
        if run["started_at"]:
            attempt = f", for attempt {run['attempt']}" if run["attempt"] > 1 else ""
            host = f" on {run['host']}" if run["host"] else ""
            self._say(f"Run {run['id']} started{host} at {run['started_at'][11:19]}{attempt}.")

        fallback = UNKNOWN_FAILURE if run["status"] == "failed" else (None, "")
        self._step, advice = ADVICE.get(run["reason_code"], fallback)
        if run["status"] == "timeout" and run["usage"]:
            self._step = "model"
        if run["status"] == "queued":
            waiting = "waiting for a tick, for room, or for an earlier run"
            self._say(
                f"It is {run['reason'] or waiting}.", advice or "`runner status` shows what runs."
            )
        elif run["status"] == "running" and run["reason"]:
            self._say(f"It may still be running: {run['reason']}.", advice)
        elif run["status"] == "ok":
            ending = (
                f"was silent ({run['reason']}), so nothing was sent"
                if run["silent"]
                else "had output"
            )
            self._say(f"It succeeded, and {ending}.", advice)
        else:
            reason = (run["reason"] or "").rstrip(".")
            self._say(_ENDINGS[run["status"]].format(step=self._step, reason=reason), advice)
        if run["slots"] > 1:
            self._say(
                f"So were {run['slots']:,} slots in a row, "
                f"from {run['slot'][:16].replace('T', ' ')}."
            )
        for delivery in run["deliveries"]:
            self._tell_delivery(delivery)
        if run["status"] == "ok" and not (run["silent"] or run["deliveries"]):
            self._say("It was run with --no-deliver.")
        return str(run["status"])

    def _tell_tick(self, job: Job, slot: int) -> None:
        before, tick = ticks_around(self._home, slot + job.start_offset)
        if job.start_offset:
            self._say(f"Its jitter holds it back by {format_duration(job.start_offset)}.")
        if tick is not None and (late := tick - slot - job.start_offset) < MINUTE:
            self._say("A tick arrived on time.")
        elif tick is not None and before is not None:  # Else the ticks of that time are pruned.
            silence = (
                f"No tick arrived until {wall_time(tick, job.zone)}, {format_duration(late)} late."
            )
            self._say(silence, _NO_TICKS if late > LATE_AFTER else None)

    def _tell_delivery(self, delivery: dict[str, Any]) -> None:
        target, error = delivery["target"], delivery["error"]
        if target == "local":
            self._say("Its output was kept in the ledger only.", 'Set "deliver" to have it sent.')
        elif delivery["status"] == "sent":
            self._say(f"Its message reached {target}.")
        elif delivery["status"] == "dead":
            self._say(
                f"Its message did not reach {target}: {error}.",
                "Mend that, then `runner outbox retry`.",
            )
        else:
            cause = error or "it is being sent, or waits behind an earlier one"
            self._say(f"Its message has not reached {target} yet: {cause}.", "See `runner outbox`.")
        if delivery["status"] != "sent":
            self._step = self._step or "delivery"

    def _tell_absence(self, job: Job, slot: int) -> str:
        row, when = self._row, wall_time(slot, job.zone)
        if slot > self._now:
            self._say(
                f"It will be due at {when}."
                if job.enabled
                else f"It is paused, or it would run at {when}."
            )
            return "upcoming"
        self._say(f"By its schedule it was due at {when}.")
        state = _change_before(self._ledger, row, slot + MINUTE) if row else None
        before, tick = ticks_around(self._home, slot + job.start_offset)
        if state in ("paused", "removed") or (state is None and not job.enabled):
            self._say(
                f"But it was {state or 'paused'} then.",
                None if job.enabled else ADVICE["paused"][1],
            )
            return "paused"
        if state == "invalid":
            self._say("But it was invalid then.", "`runner validate` says whether it still is.")
            return "invalid"
        if row and job.max_runs and row.runs_started >= job.max_runs:
            self._say(f"But it has had its {job.max_runs} runs.", ADVICE["max_runs"][1])
            return "done"
        if slot + job.start_offset > self._now:
            self._say(f"Its jitter holds it until {wall_time(slot + job.start_offset, job.zone)}.")
            return "upcoming"
        is_alive = before is not None and self._now - before <= LATE_AFTER
        if tick is None and (state or not is_alive):
            last = f"The last was at {wall_time(before, job.zone)}." if before else "None ever has."
            self._say(f"No tick has arrived since. {last}", None if is_alive else _NO_TICKS)
            return "no_tick"
        if state is None or (row and _moved_after(self._ledger, row, slot + MINUTE)):
            self._say("But the job, or this schedule, is newer than that, and replays nothing.")
            return "not_scheduled"
        self._say(
            "Its entry is no longer in the ledger.", 'Raise "retention" to keep more history.'
        )
        return "pruned"

    def _tell_no_slot(self, job: Job) -> str:
        slots = job.schedule.slots_from(int(self._now), job.zone) if job.schedule else iter(())
        if first := next(slots, None):
            self._say(f"It has not been due yet. Its first slot is {wall_time(first, job.zone)}.")
            return "upcoming"
        how = (
            "after the jobs that it follows"
            if job.after
            else "at a boot"
            if job.schedule
            else "by hand"
        )
        self._say(f"It had not run. It runs only {how}.", "`runner run {job}` runs it now.")
        return "not_scheduled"

    def _tell_later_run(self, at: float | None) -> None:
        """Such as one by hand, which may have ended otherwise."""
        if not (self._row and self._run):
            return
        (later,) = self._ledger.db.execute(
            """SELECT max(id) FROM runs INDEXED BY runs_of_job
               WHERE job = ? AND id > ? AND trigger != 'schedule' AND (? OR slot <= ?)""",
            (self._row.id, self._run["id"], at is None, at),
        ).fetchone()
        if (
            later
            and (run := entry_of(self._ledger, later))
            and run["status"] != self._run["status"]
        ):
            ending = ": ".join(filter(None, (run["status"], run["reason"]))).rstrip(".")
            how = _CAUSES[run["trigger"]]
            self._say(
                f"Since then run {later} was started {how} ({ending}).", "Read `runner logs {job}`."
            )

    def _tell_blocker(self) -> None:
        """A slot is skipped for the run before it, and that may wait for a queue."""
        if self._row and self._run and self._run["reason_code"] == "overlap":
            for run in self._ledger.runs.live(self._row.id)[:1]:
                if run.reason_code in QUEUE_TROUBLES:
                    self._step, advice = ADVICE[run.reason_code]
                    cause = QUEUE_TROUBLES[run.reason_code]
                    self._advice = [advice]
                    self._say(f"Run {run.id} is held up by its queue: {cause}.")

    def _tell_upstream(self, job: Job) -> None:
        for row in filter(None, map(self._ledger.jobs.named, job.after)):
            for last in history(self._ledger, job_id=row.id, limit=1):
                had_output = last["status"] == "ok" and not last["silent"]
                if last["id"] > (self._run or {}).get("id", 0) and not had_output:
                    ending = "silent" if last["silent"] else last["status"]
                    advice = f"Ask `runner why {shlex.quote(row.name)}`."
                    self._say(f'It comes after "{row.name}", whose latest run is {ending}.', advice)

    def _tell_invalid(self) -> str:
        problems = "; ".join(map(str, self._entry.problems))
        self._say(
            f"The job is invalid, so it does not run: {problems}.", "Mend it in registry.json."
        )
        return "invalid"


def _last_slot(job: Job, moment: float) -> int | None:
    """Schedules only count forward, so look back over ever longer spans."""
    for span in (HOUR, DAY, 32 * DAY, 3000 * DAY) if job.schedule else ():
        assert job.schedule
        slots = job.schedule.slots_from(int(max(0, moment - span)), job.zone)
        if found := max(takewhile(lambda slot: slot <= moment, slots), default=None):
            return found
    return None


def _instant(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def _covers(run: dict[str, Any], slot: int) -> bool:
    return run["trigger"] == "schedule" and _instant(run["slot"]) <= slot <= _instant(
        run["last_slot"]
    )


def _change_before(ledger: Ledger, row: JobRow, time: float) -> str | None:
    query = "SELECT state FROM changes WHERE job = ? AND at < ? ORDER BY rowid DESC LIMIT 1"
    return next((state for (state,) in ledger.db.execute(query, (row.id, time))), None)


def _moved_after(ledger: Ledger, row: JobRow, time: float) -> bool:
    query = "SELECT 1 FROM changes WHERE job = ? AND at >= ? AND state = 'active'"
    return bool(ledger.db.execute(query, (row.id, time)).fetchone())
