"""The templates' filters."""

import json
import re
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from statistics import median
from typing import Any, cast

from flask import g
from jinja2 import pass_context
from jinja2.runtime import Context

from runner.api import dollars, format_duration, without_terminal_codes, zone_named

_TONES = {
    **dict.fromkeys(("failed", "timeout", "interrupted", "failing", "invalid", "dead"), "bad"),
    **dict.fromkeys(("missed", "unknown", "overdue", "held up", "pending"), "warn"),
    **dict.fromkeys(("stale", "stuck", "undelivered"), "bad"),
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


def cost_of(run: dict[str, Any]) -> float | None:
    """A run that asked no model was free, and counts towards what is typical."""
    if run["usage"]:
        return cast(float | None, run["usage"].get("cost_usd"))
    return None if seconds_of(run) is None else 0.0


def typical(values: Iterable[float | None]) -> float | None:
    known = [each for each in values if each is not None]
    return median(known) if known else None


def typed(value: Any, indent: int | None = None) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


def around_commands(text: str) -> list[str]:
    """Every second piece is a command of ours. Other backticks may be a job's own, and stay."""
    return re.split(r"`(runner [^`]*)`", text)


FILTERS: dict[str, Callable[..., Any]] = {
    "around_commands": around_commands,
    "tone": tone,
    "state": state_of,
    "worst": worst,
    "relative": relative,
    "seconds": seconds_of,
    "cost": cost_of,
    "duration": lambda seconds: "–" if seconds is None else format_duration(seconds),
    "dollars": dollars,
    "clock": clock,
    "delivery": "{0[target]} {0[status]}".format,
    "plain": plain,
    "typical": typical,
    "typed": typed,
    "thousands": "{:,}".format,
}
