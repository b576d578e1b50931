"""Whether all is well. Its cost depends on the number of jobs, not on the length of history."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from runner.base.disk import full_disk
from runner.base.errors import BrokenRegistry, HomeFault, explain
from runner.base.home import Home
from runner.base.tick_log import LATE_AFTER, last_tick
from runner.base.times import MINUTE, format_duration, iso
from runner.engine.history import entry_of
from runner.engine.watchdog import is_overdue
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobRow, JobState
from runner.model.lifecycle import FAILURES, Status
from runner.model.problem import Finding
from runner.model.run import Reason
from runner.plugins.boundary import handling_failures
from runner.registry.validate import Registry
from runner.secrets import Secrets
from runner.views.hooks import view_hooks

TROUBLED = (*FAILURES, Status.MISSED)
_LONG_WAIT = 15 * MINUTE


def status(home: Home, registry: Registry | BrokenRegistry, now: float) -> dict[str, Any]:
    """The result of `status --json`."""
    try:
        with Ledger(home, read_only=True) as ledger:
            ledger.check()
            return _status(home, ledger, registry, now, None)
    except HomeFault as fault:
        with Ledger.blank() as ledger:
            return _status(home, ledger, registry, now, fault)


def _status(
    home: Home,
    ledger: Ledger,
    registry: Registry | BrokenRegistry,
    now: float,
    fault: HomeFault | None,
) -> dict[str, Any]:
    is_broken = isinstance(registry, BrokenRegistry)
    entries = registry.entries if isinstance(registry, Registry) else []
    settings = registry.settings if isinstance(registry, Registry) else ledger.settings()
    active = {entry.name for entry in entries if entry.job and entry.job.enabled}
    rows = [
        row
        for row in ledger.jobs.all()
        if row.name in active or (is_broken and row.state == JobState.ACTIVE)
    ]
    results = (entry_of(ledger, row.last_result) for row in rows if row.last_result)
    running = ledger.runs.running()
    running += [run for run in ledger.runs.delegated() if run.status is Status.RUNNING]
    tick = last_tick(home)
    report: dict[str, Any] = {
        "last_tick": None if tick is None else iso(tick, settings.zone),
        "last_tick_age_seconds": None if tick is None else max(0, int(now - tick)),
        "jobs": {
            "total": len(entries),
            "active": len(active),
            "paused": sum(entry.is_paused for entry in entries),
        },
        "invalid": [str(e.problems[0]) for e in entries if not (e.job or e.is_paused)],
        "running": [entry_of(ledger, run.id) for run in running],
        "held": [entry_of(ledger, run.id) for run in ledger.runs.waiting_for(Reason.HELD)],
        "failing": [entry for entry in results if entry and entry["status"] in TROUBLED],
        "overdue": [
            {"job": row.name, "slot": iso(slot, settings.zone)}
            for row in rows
            if (slot := _overdue_slot(ledger, row, now))
        ],
        "outbox": ledger.messages.counts(stuck_before=now - _LONG_WAIT),
    }
    attention = [f"The registry is broken: {registry}"] * is_broken + [*_attention(report, home)]
    for feature in view_hooks():
        facts, sentences = feature.status(ledger, settings, now)
        report |= facts
        attention += sentences
    stuck = (entry_of(ledger, run.id) for run in running if is_overdue(home, run))
    attention += [f'"{entry["job"]}" is far past its timeout.' for entry in stuck if entry]
    if fault := fault or full_disk(home):
        attention.insert(0, f"Nothing can run: {fault}.")
    findings = _from_plugins(home, ledger, registry, now) if isinstance(registry, Registry) else []
    attention += [each.message for each in findings if each.status in ("warning", "error")]
    notes = [each.message for each in findings if each.status not in ("warning", "error")]
    return {"ok": not attention, "attention": attention, "notes": notes, **report}


def _overdue_slot(ledger: Ledger, row: JobRow, now: float) -> int | None:
    """One that no tick has claimed, or that has long waited for room."""
    if row.due_at and now - row.due_at > LATE_AFTER:
        return row.next_slot
    for run in ledger.runs.live(row.id)[:1]:
        waits_outside = run.attempt == 1 and run.reason_code == Reason.HANDED_OVER
        waits_here = run.attempt == 0 and run.reason_code != Reason.HELD
        if (waits_here or waits_outside) and ledger.runs.claimed_at(run.id) < now - _LONG_WAIT:
            return run.slot
    return None


def _attention(report: dict[str, Any], home: Home) -> Iterator[str]:
    age = report["last_tick_age_seconds"]
    if age is None and not any(feature.needs_no_ticks(home) for feature in view_hooks()):
        yield "No tick has ever arrived. Run `runner install`."
    elif age and age > LATE_AFTER:
        yield f"No tick has arrived for {format_duration(age)}. Run `runner doctor`."
    counts = [("job", state, len(report[state])) for state in ("invalid", "failing", "overdue")]
    counts += [("message", state, report["outbox"][state]) for state in ("dead", "stuck")]
    for noun, state, number in counts:
        if number:
            yield f"{number} {f'{noun} is' if number == 1 else f'{noun}s are'} {state}."


def _from_plugins(home: Home, ledger: Ledger, registry: Registry, now: float) -> list[Finding]:
    def checkpoint(name: str) -> bytes:
        with Ledger(home, read_only=True) as own:  # A hook may run in another thread.
            row = own.jobs.named(name)
            return own.jobs.carried(row.id).get("checkpoint", b"") if row else b""

    jobs, settings = [job for job in registry.jobs if job.enabled], registry.settings
    failures: dict[str, str] = {}
    with handling_failures(lambda plugin, error: failures.update({plugin.name: explain(error)})):
        hook = registry.plugins.hook.runner_status
        answers = hook(jobs=jobs, home=home.root, settings=settings, now=now, checkpoint=checkpoint)
        findings = list(chain(*answers))
    for name, cause in (failures | registry.plugins.troubles()).items():
        findings.append(Finding(name, "error", f'The plugin "{name}" fails: {cause}'))
    for finding in findings:
        finding.message = Secrets(home, settings).redactor.text(finding.message)
    return findings
