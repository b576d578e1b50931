"""What opens and closes an incident, and who is told."""

from typing import TYPE_CHECKING

from runner.base.errors import HomeFault
from runner.base.home import Home
from runner.base.text import without_terminal_codes
from runner.base.times import HOUR, wall_time
from runner.engine.hooks import EngineHooks, Trouble
from runner.engine.runtime import Runtime
from runner.features.alerts import store
from runner.features.alerts.audience import TOLD, audience
from runner.features.alerts.digest import queue_alerts
from runner.features.alerts.incidents import SNOOZES, Incidents
from runner.features.alerts.plugin import ALERT_AFTER
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.message import PendingMessage
from runner.model.problem import errors_in
from runner.model.run import Outcome, Reason, Run, Trigger
from runner.secrets import hide_credentials

if TYPE_CHECKING:
    from runner.registry.validate import Registry

_FAILURES = {
    Status.FAILED: "failed",
    Status.TIMEOUT: "timed out",
    Status.INTERRUPTED: "was interrupted",
}
_STUCK_AFTER = HOUR
_TAIL_LINES, _TAIL_CHARACTERS = 10, 800
# After any other failure, stdout is a finished message, and not an account of what went wrong.
_CUT_SHORT = (Reason.EXIT_CODE, Reason.SIGNAL, Reason.TIMEOUT)


class Alerts(EngineHooks):
    def home_failed(self, home: Home, fault: HomeFault) -> None:
        from runner.features.alerts.last_resort import alert_once

        alert_once(home, fault)

    def ledger_inherited(self, tx: Transaction) -> None:
        store.delete_notices(tx)
        for key in store.incident_keys(tx, ""):  # The other ledger tells of their end.
            store.delete_incident(tx, key)

    def run_missed(self, runtime: Runtime, tx: Transaction, run: Run, job: Job, why: str) -> None:
        trouble = f"missed its slot of {wall_time(run.slot, job.zone)}: {why}"
        key, subject = f"missed {run.job_id}", f'"{job.name}"'
        Incidents(runtime, tx).report(key, subject, trouble, job.alert, job=job.name)

    def run_ended(
        self, runtime: Runtime, tx: Transaction, run: Run, job: Job, outcome: Outcome
    ) -> None:
        incidents, key = Incidents(runtime, tx), f"run {run.job_id}"
        if run.trigger == Trigger.SCHEDULE:
            # It ends quietly, or one outage would end in a notice for every job.
            incidents.forget(f"missed {run.job_id}")
        if run.is_muted:  # The job's next run tells of any change.
            return
        if outcome.shows_success:
            incidents.resolve(key, "is working again")
        elif (in_a_row := tx.jobs.get(run.job_id).failures) < ALERT_AFTER.of(job, 1):
            return
        elif cause := outcome.shared_cause:
            trouble = f'is stopping jobs, "{job.name}" among them: {outcome.reason}'
            incidents.report(f"shared {cause}", cause, trouble, job.alert, victim=run.job_id)
        elif outcome.status in _FAILURES:
            trouble, detail = _describe_failure(runtime, run, job, outcome)
            if ALERT_AFTER.of(job, 1) > 1:
                detail = f"That is {in_a_row:,} failures in a row. {detail}"
            incidents.report(
                key, f'"{job.name}"', trouble, job.alert, detail=detail, job=job.name, run=run.id
            )

    def slots_claimed(
        self, runtime: Runtime, tx: Transaction, run_ids: list[int], *, healthy: bool
    ) -> None:
        snoozes = tx.memory(SNOOZES)
        for name in [name for name, until in snoozes.items() if until <= runtime.clock.now()]:
            Incidents(runtime, tx).end_snooze(name)
            del snoozes[name]
            tx.remember(SNOOZES, snoozes)
        if told := list(runtime.home.anchor.glob(f"{TOLD}*")):
            Incidents(runtime, tx).notify(_owner(runtime), "recovery", "Jobs are running again.")
            for mark in told:
                mark.unlink(missing_ok=True)
        for job_id, missed, first in store.missed_slots(tx, run_ids) if run_ids else ():
            job = tx.jobs.get(job_id).job()
            slots = "its slot of" if missed == 1 else f"{missed:,} slots since"
            trouble = f"missed {slots} {wall_time(first, job.zone)}"
            detail = "No tick came in time. `runner doctor` checks the scheduler."
            Incidents(runtime, tx).report(
                f"missed {job_id}", f'"{job.name}"', trouble, job.alert, detail=detail, job=job.name
            )

    def job_renamed(self, runtime: Runtime, tx: Transaction, old: str, new: str) -> None:
        Incidents(runtime, tx).rename(old, new)

    def registry_broken(self, runtime: Runtime, tx: Transaction, cause: str) -> None:
        trouble, targets = f"is broken, so its last good copy is running: {cause}", _owner(runtime)
        Incidents(runtime, tx).report("registry", "The registry", trouble, targets, remind=False)

    def registry_adopted(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        incidents = Incidents(runtime, tx)
        incidents.resolve_for_good("registry", "is readable again")
        invalid = {
            f"invalid {entry.name or entry.place}": entry
            for entry in registry.entries
            if not entry.job and not entry.is_paused
        }
        for key, entry in invalid.items():
            subject, job = f'"{entry.name}"' if entry.name else entry.place, entry.as_read
            errors = errors_in(entry.problems)
            causes = "; ".join(": ".join(filter(None, (e.field, e.message))) for e in errors)
            trouble = hide_credentials(f"is invalid and will not run: {causes}")
            targets = job.alert if job and (job.alert or not job.alert_is_borrowed) else None
            targets = _owner(runtime) if targets is None else targets
            incidents.report(key, subject, trouble, targets, remind=False)
        valid = {f"invalid {job.name}" for job in registry.jobs}
        for key in set(store.incident_keys(tx, "invalid ")) - invalid.keys():
            if key in valid:
                incidents.resolve(key, "is valid again")
            incidents.forget(key)

    def message_failed(
        self, runtime: Runtime, tx: Transaction, message: PendingMessage, cause: str, *, dead: bool
    ) -> None:
        target = message.target
        if dead:
            # `runner send` has shown the first failure to the person who called it.
            was_seen = message.content.kind == "manual" and not message.attempts
            affected = iter([] if was_seen else [message.content])
        else:
            affected = tx.messages.waiting_since(target, runtime.clock.now() - _STUCK_AFTER)
        # An alert about an alert would loop.
        if not (job := next((each.job for each in affected if each.kind != "alert"), None)):
            return
        row = tx.jobs.named(job)
        alert = row.job().alert if row and row.spec else _owner(runtime)
        others = [each for each in alert if each != target]
        state, fate = ("dead", "was not delivered") if dead else ("stuck", "is still waiting")
        Incidents(runtime, tx).report(
            f"{state} {target}",
            f"Delivery to {hide_credentials(target)}",
            f'fails, and a message from "{job}" {fate}: {cause}',
            others or (alert if dead else ()),  # The target may have refused only that message.
            detail="The message is kept. See `runner outbox`.",
        )

    def message_sent(self, runtime: Runtime, tx: Transaction, message: PendingMessage) -> None:
        incidents, target = Incidents(runtime, tx), message.target
        if tx.messages.has_failing_lane(target):
            return
        # That the alert about a dead message has arrived is no recovery.
        for state in ("stuck",) if message.content.kind == "alert" else ("stuck", "dead"):
            incidents.resolve(f"{state} {target}", "works again")

    def trouble_began(self, runtime: Runtime, tx: Transaction, trouble: Trouble) -> None:
        targets = trouble.job.alert if trouble.job else _owner(runtime)
        is_about_it = trouble.job and trouble.subject == f'"{trouble.job.name}"'
        job = trouble.job.name if trouble.job and is_about_it else None
        Incidents(runtime, tx).report(trouble.key, trouble.subject, trouble.text, targets, job=job)

    def trouble_ended(
        self, runtime: Runtime, tx: Transaction, key: str, recovery: str | None
    ) -> None:
        if recovery:
            Incidents(runtime, tx).resolve(key, recovery)
        else:
            Incidents(runtime, tx).forget(key)

    def shared_causes_ended(self, runtime: Runtime, tx: Transaction, job_id: int) -> None:
        for key in store.incident_keys(tx, "shared "):
            if (incident := store.incident(tx, key)) and job_id in incident.victims:
                Incidents(runtime, tx).resolve(key, "lets jobs run again")

    def queue_messages(self, runtime: Runtime, *, at_once: bool) -> list[str]:
        return queue_alerts(runtime, at_once=at_once)

    def next_wake(self, runtime: Runtime) -> float | None:
        if store.has_notices(runtime.ledger):
            return 0
        return min(runtime.ledger.memory(SNOOZES).values(), default=None)


def _describe_failure(runtime: Runtime, run: Run, job: Job, outcome: Outcome) -> tuple[str, str]:
    """The alert's line, and its detail."""
    cause, log = outcome.reason or "", "" if outcome.private_log else _log_tail(runtime, outcome)
    if job.alert_is_borrowed:  # That chat's readers asked for the output, and not for the log.
        quotes_stderr = outcome.code in (Reason.EXIT_CODE, Reason.EXCEPTION)
        cause, log = cause.partition(": ")[0] if quotes_stderr else cause, ""
        if outcome.code == "expectation":  # What was found is what was to be kept from them.
            cause = "its work was not as expected"
    attempts = f" after {run.attempt} attempts" if run.attempt > 1 else ""
    detail = f"Run {run.id}, for {wall_time(run.slot, job.zone)}.{log}"
    return f"{_FAILURES[outcome.status]}{attempts}: {cause}", detail


def _log_tail(runtime: Runtime, outcome: Outcome) -> str:
    """Of stderr; or, since many scripts complain there, of stdout."""
    for stream in ("stderr", "stdout") if outcome.code in _CUT_SHORT else ("stderr",):
        plain = without_terminal_codes(outcome.logs.get(stream, ""))
        if text := runtime.secrets().redactor.text(plain).strip():
            lines = text[-_TAIL_CHARACTERS:].splitlines()[-_TAIL_LINES:]
            if stream == "stdout" and (outcome.reason or "").endswith(f": {text}"):
                return ""  # The reason has quoted all of it.
            return "\n".join([f" The end of its {stream}:", *lines])
    return ""


def _owner(runtime: Runtime) -> tuple[str, ...]:
    return audience(runtime.settings, (row.job() for row in runtime.ledger.jobs.active()))
