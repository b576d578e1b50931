"""The story of one slot, in plain sentences."""

from datetime import datetime
from itertools import takewhile
from typing import Any

from runner.base.home import Home
from runner.base.tick_log import LATE_AFTER, ticks_around
from runner.base.times import DAY, HOUR, MINUTE, format_duration, start_of_minute, wall_time
from runner.engine.history import entry_of
from runner.ledger.database import Ledger
from runner.ledger.history import last_entered, last_scheduled, last_unscheduled
from runner.ledger.jobs import JobState
from runner.model.job import LOCAL, Job
from runner.model.lifecycle import Status
from runner.model.run import Reason, Trigger
from runner.registry.entry import Entry
from runner.views.advice import ADVICE, UNKNOWN_FAILURE
from runner.views.hooks import view_hooks
from runner.views.jobs import other_starts
from runner.views.story import Story

_NO_TICKS = "Run `runner doctor`; `runner install` sets up the scheduler."
_ANY_SLOT = 2**62
_CAUSES: dict[str, str] = {
    Trigger.MANUAL: "by hand",
    Trigger.REBOOT: "by a boot",
    **{trigger: words for feature in view_hooks() for trigger, words in feature.causes.items()},
}
_ENDINGS = {
    Status.FAILED: "It failed in its {step} step: {reason}.",
    Status.TIMEOUT: "It ran out of time in its {step} step, and was {reason}.",
    Status.INTERRUPTED: "It was interrupted: {reason}.",
    Status.CANCELLED: "It was cancelled: {reason}.",
    Status.SKIPPED: "It was skipped: {reason}.",
    Status.MISSED: "It was missed: {reason}.",
    Status.UNKNOWN: "Whether it ran is unknown: {reason}.",
    Status.RUNNING: "It is still running.",
}


def why(home: Home, ledger: Ledger, entry: Entry, at: float | None, now: float) -> Story:
    """`at` is None for the latest slot."""
    row = ledger.jobs.named(entry.name or "")
    job = entry.job or (row.job() if row and row.spec else None)
    story = Story(entry.name, job, row, at, ledger.present(now))
    if job and (entry.job or at is not None):
        story.verdict = _Narrator(home, ledger, story, now).tell(job, at)
    else:
        problems = "; ".join(map(str, entry.problems))
        story.say(
            f"The job is invalid, so it does not run: {problems}.", "Mend it in registry.json."
        )
        story.verdict = "invalid"
    return story


class _Narrator:
    """Adds sentences to a story. The methods that return text return its verdict."""

    def __init__(self, home: Home, ledger: Ledger, story: Story, now: float) -> None:
        self._home, self._ledger, self._story, self._now = home, ledger, story, now
        self._row = story.row
        self._say = story.say

    def tell(self, job: Job, at: float | None) -> str:
        story, due = self._story, _last_slot(job, self._now if at is None else at)
        story.run, story.slot = self._find_run(at, due), due
        if story.run and not (due and _covers(story.run, due)):
            story.slot = int(_instant(story.run["slot"]))
        if at is not None and story.slot and not story.slot <= at < story.slot + MINUTE:
            when = wall_time(at, job.zone)
            self._say(f"It was not due at {when}. This is about the time before.")
        if story.run:
            verdict = self._tell_run(job, story.run)
            if at is not None:
                self._tell_later_run(story.run, at)
        else:
            verdict = self._tell_absence(job, due) if due else self._tell_no_slot(job)
        for feature in view_hooks():
            feature.explain(story, self._ledger)
        if at is None and self._row and job.enabled:
            for feature in view_hooks():
                for _, oddity in feature.oddities(self._ledger, [(self._row, job)], story.now):
                    self._say(f"Worth a look: {oddity.rstrip('.')}.")
        return verdict

    def _find_run(self, at: float | None, due: int | None) -> dict[str, Any] | None:
        """The due slot's entry, unless a run of another kind is nearer to the time asked about."""
        ledger, row = self._ledger, self._row
        if not row:
            return None
        latest_slot = _ANY_SLOT if at is None else start_of_minute(at) + MINUTE - 1
        # Later slots have entries only if the clock was once wrong.
        present = max(self._now, ledger.get("latest_tick", 0)) if at is None else latest_slot
        scheduled = last_scheduled(ledger, row.id, present)
        if scheduled and due and scheduled["last_slot"] >= due:
            return entry_of(ledger, scheduled["id"])
        if at is not None and due and at < due + MINUTE:
            return None
        # A slot that is owed matters more than a later run by hand.
        is_owed = due and row.next_slot is not None and row.next_slot <= due
        if is_owed or not (other := last_entered(ledger, row.id, latest_slot, present)):
            return None
        is_newer_job = due and ledger.jobs.state_before(row.id, due + MINUTE) is None
        is_nearer = other["slot"] >= (due or 0) or is_newer_job
        return entry_of(ledger, other["id"]) if is_nearer else None

    def _tell_run(self, job: Job, run: dict[str, Any]) -> str:
        assert self._story.slot
        when = wall_time(self._story.slot, job.zone)
        if run["trigger"] == Trigger.SCHEDULE:
            self._say(f"It was due at {when}.")
            self._tell_tick(job, self._story.slot)
        else:
            self._say(f"It was started {cause_of(run)}, for {when}.")
        if run["started_at"]:
            attempt = f", for attempt {run['attempt']}" if run["attempt"] > 1 else ""
            host = f" on {run['host']}" if run["host"] else ""
            self._say(f"Run {run['id']} started{host} at {run['started_at'][11:19]}{attempt}.")

        fallback = UNKNOWN_FAILURE if run["status"] == Status.FAILED else (None, "")
        self._story.step, advice = ADVICE.get(run["reason_code"], fallback)
        for feature in view_hooks():
            self._story.step = feature.step_of(run) or self._story.step
        if (run["status"], run["reason_code"]) == (Status.QUEUED, Reason.HELD):
            self._say(f"It is held: {run['reason'].rstrip('.')}.", advice)
        elif run["status"] == Status.QUEUED:
            waiting = "waiting for a tick, for room, or for an earlier run"
            self._say(
                f"It is {run['reason'] or waiting}.", advice or "`runner status` shows what runs."
            )
        elif run["status"] == Status.RUNNING and run["reason"]:
            self._say(f"It may still be running: {run['reason']}.", advice)
        elif run["status"] == Status.OK:
            ending = (
                f"was silent ({run['reason']}), so nothing was sent"
                if run["silent"]
                else "had output"
            )
            self._say(f"It succeeded, and {ending}.", advice)
        else:
            reason = (run["reason"] or "").rstrip(".")
            self._say(_ENDINGS[run["status"]].format(step=self._story.step, reason=reason), advice)
        if run["reason_code"] == Reason.OVERLAP and self._row:
            self._tell_obstacle(self._row.id)
        if run["slots"] > 1:
            self._say(
                f"So were {run['slots']:,} slots in a row, "
                f"from {run['slot'][:16].replace('T', ' ')}."
            )
        release_at = self._ledger.messages.release_time(run["id"])
        for delivery in run["deliveries"]:
            if delivery["status"] == "pending" and release_at > self._story.now:
                until = wall_time(release_at, job.zone)
                self._say(f"Its message for {delivery['target']} is held until {until}.")
            else:
                self._tell_delivery(delivery)
        if run["rehearsal"] and run["trigger"] in tuple(Trigger):
            self._say("It was run with --no-deliver.")
        return str(run["status"])

    def _tell_obstacle(self, job_id: int) -> None:
        """A run that only waits is not too slow for the schedule, so the advice is another."""
        for run in self._ledger.runs.live(job_id)[:1]:
            if run.reason_code in (Reason.HELD, Reason.RETRY):
                self._story.advice = [ADVICE[run.reason_code].text]
            if run.reason_code == Reason.HELD:
                self._say(f"Run {run.id} is held by a plugin; `runner status` says why.")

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
        if target == LOCAL:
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
            self._story.step = self._story.step or "delivery"

    def _tell_absence(self, job: Job, slot: int) -> str:
        row, when = self._row, wall_time(slot, job.zone)
        if slot > self._now:
            self._say(
                f"It will be due at {when}."
                if job.enabled
                else f"It is paused, or it would run at {when}."
            )
            return "upcoming"
        state = self._ledger.jobs.state_before(row.id, slot + MINUTE) if row else None
        if state is None and not job.enabled:
            self._say("It has had no slot since it was added.", ADVICE[Reason.PAUSED].text)
            return "paused"
        self._say(f"By its schedule it was due at {when}.")
        before, tick = ticks_around(self._home, slot + job.start_offset)
        if state in (JobState.PAUSED, JobState.REMOVED):
            self._say(
                f"But it was {state} then.", None if job.enabled else ADVICE[Reason.PAUSED].text
            )
            return "paused"
        if state == JobState.INVALID:
            self._say("But it was invalid then.", "`runner validate` says whether it still is.")
            return "invalid"
        if row and job.max_runs and row.runs_started >= job.max_runs:
            self._say(f"But it has had its {job.max_runs} runs.", ADVICE[Reason.MAX_RUNS].text)
            return "done"
        if slot + job.start_offset > self._now:
            self._say(f"Its jitter holds it until {wall_time(slot + job.start_offset, job.zone)}.")
            return "upcoming"
        is_alive = before is not None and self._now - before <= LATE_AFTER
        if tick is None and (state or not is_alive):
            last = f"The last was at {wall_time(before, job.zone)}." if before else "None ever has."
            self._say(f"No tick has arrived since. {last}", None if is_alive else _NO_TICKS)
            return "no_tick"
        if state is None or (
            row and self._ledger.jobs.was_rescheduled_since(row.id, slot + MINUTE)
        ):
            self._say("But the job, or this schedule, is newer than that, and replays nothing.")
            return "not_scheduled"
        self._say(
            "Its entry is no longer in the ledger.", 'Raise "retention" to keep more history.'
        )
        return "pruned"

    def _tell_no_slot(self, job: Job) -> str:
        slots = job.schedule.slots_from(int(self._now), job.zone) if job.schedule else iter(())
        if (first := next(slots, None)) and not job.enabled:
            self._say("It has not been due yet.")
            return "upcoming"
        if first:
            self._say(f"It has not been due yet. Its first slot is {wall_time(first, job.zone)}.")
            return "upcoming"
        how = "; ".join(other_starts(job)) or ("at a boot" if job.schedule else "by hand")
        self._say(f"It had not run. It runs only {how}.", "`runner run {job}` runs it now.")
        return "not_scheduled"

    def _tell_later_run(self, told: dict[str, Any], at: float) -> None:
        """Such as one by hand, which may have ended otherwise."""
        assert self._row
        later = last_unscheduled(self._ledger, self._row.id, told["id"], at)
        run = entry_of(self._ledger, later) if later else None
        if run and run["status"] != told["status"]:
            ending = ": ".join(filter(None, (run["status"], run["reason"]))).rstrip(".")
            sentence = f"Since then run {later} was started {cause_of(run)} ({ending})."
            self._say(sentence, "Read `runner logs {job}`.")


def cause_of(run: dict[str, Any]) -> str:
    return _CAUSES.get(run["trigger"], f'by an event of the kind "{run["trigger"]}"')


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
    first, last = _instant(run["slot"]), _instant(run["last_slot"])
    return run["trigger"] == Trigger.SCHEDULE and first <= slot <= last
