"""The plain checks on one piece of work."""

import re
from hashlib import sha256
from typing import NamedTuple

import msgspec

from runner.api import format_duration

_SCORE = re.compile(r"(?i)\bscore(?: is| of| was)?\W{0,4}?(-?\d+(?:\.\d+)?)")
_SAYS_FAILED = re.compile(r"(?m)\b(FAILED|FAILING|ERROR)\b|^Traceback ")


class Work(NamedTuple):
    id: str
    text: str
    at: float
    failure: str | None = None


class Criteria(msgspec.Struct):
    max_age: float | None = None
    min_score: float | None = None
    allow_repeats: bool = False


class Objection(NamedTuple):
    kind: str
    reason: str
    recommendation: str


def digest(text: str) -> str:
    """The same for texts that differ only in their dates, times, case or spacing."""
    timeless = re.sub(r"\d{4}-\d\d-\d\d\S*|\d\d?:\d\d\S*", "", text)
    return sha256(" ".join(timeless.casefold().split()).encode(errors="replace")).hexdigest()[:12]


def failure_in(text: str) -> str | None:
    """Another bot's post has no exit code, so go by the words that reports use."""
    found = _SAYS_FAILED.search(text)
    return text[found.start() :].split("\n")[0][:200] if found else None


def objection_to(work: Work, criteria: Criteria, now: float, is_repeat: bool) -> Objection | None:
    if work.failure:
        return Objection(
            "failure", f"it failed: {work.failure}", "Read its log, and mend the cause."
        )
    if criteria.max_age is not None and now - work.at > criteria.max_age:
        reason = f"it is stale: nothing new for {format_duration(now - work.at)}"
        return Objection("stale", reason, "Check that its scheduler and its source are alive.")
    if is_repeat and not criteria.allow_repeats:
        return Objection(
            "repetition", "it repeats its last output", "Check that its input changes."
        )
    if criteria.min_score is not None and work.text:
        found = _SCORE.search(work.text)
        if not found or float(found[1]) < criteria.min_score:
            score = f"its score is {found[1]}" if found else "it gives no score"
            return Objection(
                "score", f"{score}, and needs {criteria.min_score:g}", "Read it before it is used."
            )
    return None
