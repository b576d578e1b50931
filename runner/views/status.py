"""Whether all is well. Its cost depends on the number of jobs, not on the length of history."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from runner.base.disk import full_disk
from runner.base.errors import BrokenRegistry, HomeFault
from runner.base.home import Home
from runner.base.tick_log import LATE_AFTER, last_tick
from runner.base.times import format_duration, iso
from runner.engine.history import entry_of
from runner.ledger.database import Ledger
from runner.model.lifecycle import Status
from runner.model.run import Reason
from runner.registry.validate import Registry
from runner.views.health import LONG_WAIT, Health
from runner.views.hooks import Ailment, view_hooks

Json = dict[str, Any]
More = Callable[[Ledger, Health], Json]


def status(
    home: Home, registry: Registry | BrokenRegistry, now: float, more: More | None = None
) -> Json:
    """The result of `status --json`. `more` adds keys that need the same look at the home."""

    def report(ledger: Ledger, fault: HomeFault | None) -> Json:
        health = Health(home, ledger, registry if isinstance(registry, Registry) else None, now)
        added = more(ledger, health) if more else {}
        return _status(home, ledger, registry, health, now, fault) | added

    try:
        with Ledger(home, read_only=True) as ledger:
            ledger.check()
            return report(ledger, None)
    except HomeFault as fault:
        with Ledger.blank() as ledger:
            return report(ledger, fault)


def _status(
    home: Home,
    ledger: Ledger,
    read: Registry | BrokenRegistry,
    health: Health,
    now: float,
    fault: HomeFault | None,
) -> Json:
    registry = read if isinstance(read, Registry) else None
    report = _facts(home, ledger, registry, health, now)

    of_home = [f"Nothing can run: {cause}."] if (cause := fault or full_disk(home)) else []
    of_home += [] if registry else [f"The registry is broken: {read}"]
    of_home += _about_ticks(home, report["last_tick_age_seconds"])
    waiting = {state: report["outbox"][state] for state in ("dead", "stuck")}
    of_messages = [_counted(n, "message", state) for state, n in waiting.items() if n]
    of_features, settings = [], registry.settings if registry else ledger.settings()
    for feature in view_hooks():
        facts, sentences = feature.status(ledger, settings, now)
        report |= facts
        of_features += sentences
    attention = [*of_home, *_about_jobs(health.ailments), *of_messages, *of_features]

    ailments = [Ailment(None, "home", each) for each in of_home + of_features]
    ailments += health.ailments + [Ailment(None, "outbox", each) for each in of_messages]
    unwell, present = {each.job for each in ailments}, ledger.present(now)
    well = [(row, job) for row, job in health.active if job.name not in unwell]
    oddities = [each for hooks in view_hooks() for each in hooks.oddities(ledger, well, present)]
    return {
        "ok": not attention,
        "registry_fault": None if registry else str(read),
        "ledger_fault": fault and str(fault),
        "attention": attention,
        "troubles": [each._asdict() for each in ailments],
        "worth_a_look": [{"job": job, "reason": reason} for job, reason in oddities],
        "notes": [each.message for each in health.findings if each.status in ("ok", "note")],
        **report,
    }


def _facts(
    home: Home, ledger: Ledger, registry: Registry | None, health: Health, now: float
) -> Json:
    entries = registry.entries if registry else []
    zone, tick = (registry.settings if registry else ledger.settings()).zone, last_tick(home)
    live = [run for runs in health.live.values() for run in runs]
    return {
        "timezone": zone.key,
        "last_tick": None if tick is None else iso(tick, zone),
        "last_tick_age_seconds": None if tick is None else max(0, int(now - tick)),
        "jobs": {
            "total": len(entries),
            "active": sum(bool(entry.job and entry.job.enabled) for entry in entries),
            "paused": sum(entry.is_paused for entry in entries),
        },
        "invalid": [each.reason for each in health.ailments if each.state == "invalid"],
        "running": [entry_of(ledger, run.id) for run in live if run.status is Status.RUNNING],
        "held": [entry_of(ledger, run.id) for run in live if run.reason_code == Reason.HELD],
        "failing": health.failing,
        "overdue": [{"job": job, "slot": iso(slot, zone)} for job, slot in health.overdue.items()],
        "outbox": ledger.messages.counts(stuck_before=now - LONG_WAIT),
    }


def _about_ticks(home: Home, age: int | None) -> Iterator[str]:
    if age is None and not any(feature.needs_no_ticks(home) for feature in view_hooks()):
        yield "No tick has ever arrived. Run `runner install`, and wait a minute."
    elif age and age > LATE_AFTER:
        yield f"No tick has arrived for {format_duration(age)}. Run `runner doctor`."


def _about_jobs(ailments: list[Ailment]) -> Iterator[str]:
    counts: Counter[str] = Counter()
    sentences = []
    for job, state, reason in ailments:
        if state == "flagged":
            sentences.append(reason)
        elif state == "stuck":
            sentences.append(f'"{job}" is far past its timeout.')
        elif state != "undelivered":  # The dead messages are counted instead.
            counts[state] += 1
    yield from (_counted(number, "job", state) for state, number in counts.items())
    yield from sentences


def _counted(number: int, noun: str, state: str) -> str:
    return f"{number} {f'{noun} is' if number == 1 else f'{noun}s are'} {state}."
