"""The templates' filters."""

import json
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

from runner.api import format_duration

_TONES = {
    **dict.fromkeys(("failed", "timeout", "interrupted", "failing", "invalid", "dead"), "bad"),
    **dict.fromkeys(("missed", "unknown", "overdue", "held up", "pending"), "warn"),
    **dict.fromkeys(("stale", "stuck"), "bad"),
    **dict.fromkeys(("flagged", "retrying"), "warn"),
    **dict.fromkeys(("running", "queued", "held"), "busy"),
    **dict.fromkeys(("ok", "sent", "active"), "good"),
}


def tone(status: str) -> str:
    return _TONES.get(status, "quiet")


def state_of(job: dict[str, Any]) -> str:
    """Its health, or while that is good and nothing runs, whether it has slots to come."""
    return str(job["state"] if job["health"]["state"] == "well" else job["health"]["state"])


def worst(counts: dict[str, int]) -> str:
    tones = set(map(tone, counts))
    return next(
        (each for each in ("bad", "warn", "busy", "good", "quiet") if each in tones), "none"
    )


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
    return "unknown" if usd is None else f"${usd:,.{3 if 0 < usd < 1 else 2}f}"


FILTERS: dict[str, Callable[..., Any]] = {
    "tone": tone,
    "state": state_of,
    "worst": worst,
    "relative": relative,
    "seconds": seconds_of,
    "cost": lambda run: (run["usage"] or {}).get("cost_usd"),
    "duration": lambda seconds: "–" if seconds is None else format_duration(seconds),
    "dollars": dollars,
    "clock": lambda moment: moment[:16].replace("T", " ") if moment else "–",
    "typed": lambda value: (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    ),
}
