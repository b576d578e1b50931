"""The templates' filters."""

import json
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from statistics import median
from typing import Any

from flask import g
from jinja2 import pass_context
from jinja2.runtime import Context

from runner.api import format_duration, without_terminal_codes, zone_named

_TONES = {
    **dict.fromkeys(("failed", "timeout", "interrupted", "failing", "invalid", "dead"), "bad"),
    **dict.fromkeys(("missed", "unknown", "overdue", "held up", "pending"), "warn"),
    **dict.fromkeys(("stale", "stuck"), "bad"),
    **dict.fromkeys(("flagged", "retrying"), "warn"),
    **dict.fromkeys(("running", "queued", "held"), "busy"),
    **dict.fromkeys(("ok", "sent", "active"), "good"),
}
_GRAVITY = ("bad", "warn", "busy", "good", "quiet")


def tone(status: str) -> str:
    return _TONES.get(status, "quiet")


def state_of(job: dict[str, Any]) -> str:
    """Its health, or while that is good and nothing runs, whether it has slots to come."""
    return str(job["state"] if job["health"]["state"] == "well" else job["health"]["state"])


def worst(outcomes: dict[str, Any]) -> str:
    """The status that matters most."""
    return min(outcomes, key=lambda status: _GRAVITY.index(tone(status)))


@pass_context
def clock(context: Context, moment: str | None, form: str = "%a %-d %b %H:%M %Z") -> str:
    """In the page's `zone`, or else in the zone that it was written in."""
    if not moment:
        return "–"
    written, zone = datetime.fromisoformat(moment), context.get("zone")
    shown = written.astimezone(zone_named(zone)) if zone else written
    is_this_year = shown.year == datetime.now().year
    return shown.strftime(form if is_this_year else form.replace("%b %H", "%b %Y %H"))


def plain(text: str) -> str:
    """Escape codes can hide a secret from the redaction that the log had."""
    stripped = without_terminal_codes(text)
    return text if stripped == text else str(g.operator.redact(stripped))


def relative(moment: str | None) -> str:
    if not moment:
        return "–"
    seconds = datetime.fromisoformat(moment).timestamp() - time.time()
    unit = 1 if abs(seconds) < 60 else 60 if abs(seconds) < 86400 else 3600
    span = format_duration(max(1, abs(seconds) // unit) * unit)
    return f"in {span}" if seconds > 0 else f"{span} ago"


def seconds_of(run: dict[str, Any]) -> float | None:
    if not (run["started_at"] and run["finished_at"]):
        return None
    start, end = (datetime.fromisoformat(run[key]) for key in ("started_at", "finished_at"))
    return max(0.0, (end - start).total_seconds())


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"{'-' * (usd < 0)}${abs(usd):,.{3 if 0 < abs(usd) < 1 else 2}f}"


def typical(values: Iterable[float | None]) -> float | None:
    known = [each for each in values if each is not None]
    return median(known) if known else None


def typed(value: Any, indent: int | None = None) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


FILTERS: dict[str, Callable[..., Any]] = {
    "tone": tone,
    "state": state_of,
    "worst": worst,
    "relative": relative,
    "seconds": seconds_of,
    "cost": lambda run: (run["usage"] or {}).get("cost_usd"),
    "duration": lambda seconds: "–" if seconds is None else format_duration(seconds),
    "dollars": dollars,
    "clock": clock,
    "delivery": "{0[target]} {0[status]}".format,
    "plain": plain,
    "typical": typical,
    "typed": typed,
    "thousands": "{:,}".format,
}
