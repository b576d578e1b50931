"""What opens and closes an incident, and who is told. Needs a transaction."""

from collections import Counter
from typing import TYPE_CHECKING

from runner.alerts.incidents import Incidents
from runner.ledger.messages import Pending
from runner.ledger.runs import Outcome, Run
from runner.registry.model import Job, errors_in
from runner.runtime import Runtime
from runner.secrets import hide_credentials
from runner.times import HOUR, MINUTE, wall_time

if TYPE_CHECKING:
    from runner.registry.validate import Registry

TROUBLES = {"failed": "failed", "timeout": "timed out", "interrupted": "was interrupted"}
QUEUE_TROUBLES = {
    "no_worker": "no worker listens to it",
    "queue_down": "it cannot be reached",
    "worker_silent": "a worker has fallen silent",
}
_STUCK_AFTER, _QUEUE_PATIENCE = HOUR, 10 * MINUTE
_STDERR_LINES, _STDERR_CHARACTERS = 10, 800


def run_ended(runtime: Runtime, run: Run, job: Job, outcome: Outcome) -> None:
    """For a run's last attempt."""
    incidents, key = _incidents(runtime), f"run {run.job_id}"
    if run.trigger == "schedule":
        incidents.forget(f"missed {run.job_id}")  # Quietly, or an outage would end in 125 notices.
    if outcome.status == "ok" or outcome.code == "unchanged":
        incidents.resolve(key, "is working again")
        if job.agent and runtime.ledger.spending.usage(run.id):
            incidents.forget(f"aside {run.job_id}")
            incidents.resolve_for(run.job_id, "lets jobs run again")
    elif cause := outcome.shared_cause:
        trouble = f'is stopping jobs, "{job.name}" among them: {outcome.reason}'
        incidents.report(f"shared {cause}", cause, trouble, job.alert, victim=run.job_id)
    elif outcome.status in TROUBLES:
        cause, detail = outcome.reason or "", "" if outcome.in_agent else _stderr_tail(outcome)
        if job.alert_is_borrowed:  # That chat's readers asked for the output, not for the log.
            quotes_stderr = outcome.code in ("exit_code", "exception")
            cause, detail = cause.partition(": ")[0] if quotes_stderr else cause, ""
        attempts = f" after {run.attempt} attempts" if run.attempt > 1 else ""
        trouble = f"{TROUBLES[outcome.status]}{attempts}: {cause}"
        about = f"Run {run.id}, for {wall_time(run.slot, job.zone)}.{detail}"
        incidents.report(key, f'"{job.name}"', trouble, job.alert, detail=about)


def text_set_aside(runtime: Runtime, run: Run, job: Job, trouble: str) -> None:
    _incidents(runtime).report(f"aside {run.job_id}", f'"{job.name}"', trouble, job.alert)


def _stderr_tail(outcome: Outcome) -> str:
    lines = outcome.logs.get("stderr", "").strip()[-_STDERR_CHARACTERS:].splitlines()
    return "\n".join([" The end of its stderr:", *lines[-_STDERR_LINES:]]) if lines else ""


def slots_claimed(runtime: Runtime, run_ids: list[int]) -> None:
    """A slot that a newer one superseded is no incident if that one runs."""
    if not run_ids:
        return
    rows = runtime.ledger.db.execute(
        """SELECT job, sum(slots * (status = 'missed')) AS missed, min(slot) FROM runs
           WHERE id BETWEEN ? AND ? GROUP BY job
           HAVING missed AND (max(reason_code IS 'too_late') OR NOT max(status = 'queued'))""",
        (min(run_ids), max(run_ids)),
    )
    for job_id, missed, first in rows.fetchall():
        job = runtime.ledger.jobs.get(job_id).job()
        slots = "its slot of" if missed == 1 else f"{missed:,} slots since"
        trouble = f"missed {slots} {wall_time(first, job.zone)}"
        detail = "No tick came in time. `runner doctor` checks the scheduler."
        _incidents(runtime).report(
            f"missed {job_id}", f'"{job.name}"', trouble, job.alert, detail=detail
        )


def queues_heard(runtime: Runtime) -> None:
    """A worker that restarts or a database that blinks is no incident."""
    ledger, now, incidents = runtime.ledger, runtime.clock.now(), _incidents(runtime)
    before, troubled = ledger.memory("troubled queues"), {}
    for run in ledger.runs.waiting_for(*QUEUE_TROUBLES):
        job = ledger.jobs.get(run.job_id).job()
        queue = run.queue or job.queue or ""
        troubled[queue] = before.get(queue, now)
        if now - troubled[queue] >= _QUEUE_PATIENCE:
            trouble = f'holds up "{job.name}": {QUEUE_TROUBLES[run.reason_code or ""]}'
            incidents.report(f"queue {queue}", f'The queue "{queue}"', trouble, job.alert)
    for queue in before.keys() - troubled:
        incidents.resolve(f"queue {queue}", "holds nothing up any more")
    ledger.remember("troubled queues", troubled)


def registry_broken(runtime: Runtime, cause: str) -> None:
    trouble = f"is broken, so its last good copy is running: {cause}"
    _incidents(runtime).report("registry", "The registry", trouble, _owner(runtime), remind=False)


def registry_read(runtime: Runtime, registry: "Registry") -> None:
    incidents = _incidents(runtime)
    incidents.conclude("registry", "is readable again")
    invalid = {
        f"invalid {entry.name or entry.place}": entry
        for entry in registry.entries
        if not entry.job and not entry.is_paused
    }
    for key, entry in invalid.items():
        subject = f'"{entry.name}"' if entry.name else entry.place
        causes = (": ".join(filter(None, (p.field, p.message))) for p in errors_in(entry.problems))
        trouble = hide_credentials(f"is invalid and will not run: {'; '.join(causes)}")
        targets = _owner(runtime) if entry.alert is None else entry.alert
        incidents.report(key, subject, trouble, targets, remind=False)
    valid = {f"invalid {job.name}" for job in registry.jobs}
    for key in set(incidents.keys("invalid ")) - invalid.keys():
        if key in valid:
            incidents.resolve(key, "is valid again")
        incidents.forget(key)


def message_failed(runtime: Runtime, message: Pending, cause: str, dead: bool) -> None:
    now, target = runtime.clock.now(), message.target
    if dead:
        was_seen = message.content.kind == "manual" and not message.attempts  # By `runner send`.
        job = None if was_seen or message.content.kind == "alert" else message.content.job
    else:
        job = runtime.ledger.messages.job_waiting_since(target, now - _STUCK_AFTER)
    if not job:  # Never an alert about an alert, which would loop.
        return
    row = runtime.ledger.jobs.named(job)
    alert = row.job().alert if row and row.spec else _owner(runtime)
    others = [each for each in alert if each != target]
    state, fate = ("dead", "was not delivered") if dead else ("stuck", "is still waiting")
    _incidents(runtime).report(
        f"{state} {target}",
        f"Delivery to {hide_credentials(target)}",
        f'fails, and a message from "{job}" {fate}: {cause}',
        others or (alert if dead else ()),  # The target may have refused only that message.
        detail="The message is kept. See `runner outbox`.",
    )


def message_sent(runtime: Runtime, message: Pending) -> None:
    # That the alert about a dead message arrived is no recovery.
    for state in ("stuck",) if message.content.kind == "alert" else ("stuck", "dead"):
        _incidents(runtime).resolve(f"{state} {message.target}", "works again")


def _owner(runtime: Runtime) -> tuple[str, ...]:
    """Who hears of trouble that is no one job's: else whoever hears of the most jobs'."""
    if runtime.settings.alert:
        return runtime.settings.alert
    jobs = [row.job() for row in runtime.ledger.jobs.all() if row.state == "active"]
    favourites = Counter(job.alert for job in jobs if job.alert).most_common(1)
    return favourites[0][0] if favourites else ()


def _incidents(runtime: Runtime) -> Incidents:
    return Incidents(runtime.ledger, runtime.clock.now())
