"""Turning the notices that have gathered into one message for each target."""

from collections import Counter, defaultdict

from runner.engine.runtime import Runtime
from runner.features.alerts import store
from runner.features.alerts.store import Notice
from runner.model.message import Content

# Notices wait this long at most for the other runs of their tick. The next tick then sends them.
_GATHER_SECONDS = 45
_LINES_SHOWN, _LINE_LENGTH = 15, 200
_SIGNS = {"alert": "🔴", "reminder": "🟠", "recovery": "🟢"}
_PLURALS = {"alert": "new", "reminder": "continuing", "recovery": "recovered"}


def queue_alerts(runtime: Runtime, *, at_once: bool) -> list[str]:
    """Returns the targets that have a new message."""
    if not store.has_notices(runtime.ledger):
        return []
    now = runtime.clock.now()
    with runtime.ledger.transaction() as tx:
        notices = store.notices(tx)
        is_young = notices and 0 <= now - notices[0].raised_at < _GATHER_SECONDS
        if is_young and not at_once and _more_may_come(runtime, now):
            return []
        by_target = defaultdict(list)
        for notice in notices:
            by_target[notice.target].append(notice)
        for target, own in by_target.items():
            text = runtime.secrets().redactor.text(_text(own))
            content = Content(text, "alerts", int(now), runtime.settings.timezone, "alert")
            tx.messages.queue(None, target, content, now, urgent=True)
        store.delete_notices(tx)
    return list(by_target)


def _more_may_come(runtime: Runtime, now: float) -> bool:
    """Whether a run has just started on this host, or waits only for room."""
    runs, lanes = runtime.ledger.runs, runtime.ledger.jobs.lanes()
    if any(runs.started_at(run.id) > now - _GATHER_SECONDS for run in runs.running()):
        return True
    return any(runs.ready(now, lane, 1) for lane, limits in lanes.items() if all(limits.values()))


def _text(notices: list[Notice]) -> str:
    if len(notices) <= 2:
        return "\n\n".join(f"{_line(each)}\n{each.detail}".strip() for each in notices)
    kinds = Counter(notice.kind for notice in notices)
    counts = ", ".join(f"{kinds[kind]} {word}" for kind, word in _PLURALS.items() if kinds[kind])
    worst_first = sorted(notices, key=lambda notice: list(_SIGNS).index(notice.kind))
    lines = [_shortened(_line(notice)) for notice in worst_first[:_LINES_SHOWN]]
    if rest := len(notices) - len(lines):
        lines.append(f"… and {rest} more. See `runner history`.")
    return "\n".join([f"{len(notices)} alerts: {counts}", *lines])


def _line(notice: Notice) -> str:
    return f"{_SIGNS[notice.kind]} {notice.line}"


def _shortened(line: str) -> str:
    line = " ".join(line.split())
    return line if len(line) <= _LINE_LENGTH else f"{line[:_LINE_LENGTH]}…"
