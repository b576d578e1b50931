"""Turning the notices that have gathered into one message for each target."""

import sqlite3
from collections import Counter, defaultdict

from runner.ledger.messages import Content
from runner.runtime import Runtime

# Notices wait this long at most for the other runs of their tick. The next tick then sends them.
_GATHER_SECONDS = 45
_LINES_SHOWN, _LINE_LENGTH = 15, 200
_SIGNS = {"alert": "🔴", "reminder": "🟠", "recovery": "🟢"}
_PLURALS = {"alert": "new", "reminder": "continuing", "recovery": "recovered"}


def has_notices(runtime: Runtime) -> bool:
    return bool(runtime.ledger.db.execute("SELECT 1 FROM notices LIMIT 1").fetchone())


def queue_alerts(runtime: Runtime, *, at_once: bool = False) -> list[str]:
    """Returns the targets that have a new message."""
    ledger, now = runtime.ledger, runtime.clock.now()
    if not has_notices(runtime):
        return []
    with ledger.transaction():
        notices = ledger.db.execute("SELECT * FROM notices ORDER BY id").fetchall()
        is_young = notices and 0 <= now - notices[0]["raised_at"] < _GATHER_SECONDS
        if is_young and not at_once and _more_may_come(runtime, now):
            return []
        by_target = defaultdict(list)
        for notice in notices:
            by_target[notice["target"]].append(notice)
        for target, own in by_target.items():
            text = runtime.secrets().redactor.text(_text(own))
            content = Content(text, "alerts", int(now), runtime.settings.timezone, "alert")
            ledger.messages.queue(None, target, content, now)
        ledger.db.execute("DELETE FROM notices")
    return list(by_target)


def _more_may_come(runtime: Runtime, now: float) -> bool:
    query = "SELECT 1 FROM runs WHERE status = 'running' AND queue IS NULL AND started_at > ?"
    just_started = runtime.ledger.db.execute(query, (now - _GATHER_SECONDS,)).fetchone()
    queued = (runtime.ledger.runs.ready(now, lane, 1) for lane in ("script", "agent"))
    return bool(just_started or any(queued))


def _text(notices: list[sqlite3.Row]) -> str:
    if len(notices) <= 2:
        return "\n\n".join(f"{_line(each)}\n{each['detail']}".strip() for each in notices)
    kinds = Counter(notice["kind"] for notice in notices)
    counts = ", ".join(f"{kinds[kind]} {word}" for kind, word in _PLURALS.items() if kinds[kind])
    worst_first = sorted(notices, key=lambda notice: list(_SIGNS).index(notice["kind"]))
    lines = [_shortened(_line(notice)) for notice in worst_first[:_LINES_SHOWN]]
    if rest := len(notices) - len(lines):
        lines.append(f"… and {rest} more. See `runner history`.")
    return "\n".join([f"{len(notices)} alerts: {counts}", *lines])


def _line(notice: sqlite3.Row) -> str:
    return f"{_SIGNS[notice['kind']]} {notice['line']}"


def _shortened(line: str) -> str:
    line = " ".join(line.split())
    return line if len(line) <= _LINE_LENGTH else f"{line[:_LINE_LENGTH]}…"
