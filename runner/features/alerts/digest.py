"""Turning the notices that have gathered into one message for each target."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator

from runner.engine.hooks import features
from runner.engine.runtime import Runtime
from runner.features.alerts import store
from runner.features.alerts.store import Notice
from runner.model.message import Action, Content

# Notices wait this long at most for the other runs of their tick. The next tick then sends them.
_GATHER_SECONDS = 45
_SHOWN_WHOLE, _LINES_SHOWN, _LINE_LENGTH = 2, 15, 200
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
            for content in _contents(runtime, target, own):
                tx.messages.queue(None, target, content, now, urgent=True)
        store.delete_notices(tx)
    return list(by_target)


def _contents(runtime: Runtime, target: str, notices: list[Notice]) -> Iterator[Content]:
    """Where readers can act on an alert, each of a few gets a message and actions of its own."""
    is_heard = any(feature.hears(runtime, target) for feature in features())
    are_apart = is_heard and len(notices) <= _SHOWN_WHOLE
    for group in [[each] for each in notices] if are_apart else [notices]:
        text = _text(group) + f"\nHost: {os.uname().nodename}" * is_heard
        text, now = runtime.secrets().redactor.text(text), int(runtime.clock.now())
        content = Content(text, "alerts", now, runtime.settings.timezone, "alert")
        if are_apart and group[0].job:
            content.topic, content.actions = "alert", _actions(group[0])
        yield content


def _actions(notice: Notice) -> tuple[Action, ...]:
    job = notice.job
    return (
        Action("Retry", "🔁", f"retry {notice.run}" if notice.run else f"run {job}"),
        Action("Logs", "📄", f"logs {job}"),
        Action("Snooze", "💤", f"snooze {job} 4h"),
        Action("Pause", "🛑", f"pause {job}"),
    )


def _more_may_come(runtime: Runtime, now: float) -> bool:
    """Whether a run has just started on this host, or waits only for room."""
    runs, lanes = runtime.ledger.runs, runtime.ledger.jobs.lanes()
    if any(runs.started_at(run.id) > now - _GATHER_SECONDS for run in runs.running()):
        return True
    return any(runs.ready(now, lane, 1) for lane, limits in lanes.items() if all(limits.values()))


def _text(notices: list[Notice]) -> str:
    if len(notices) <= _SHOWN_WHOLE:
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
