"""The plain checks on one piece of work."""

import re
from hashlib import sha256
from typing import NamedTuple

import msgspec

from runner.api import format_duration
from runner_builtins.supervisor import wording

_SCORE = re.compile(r"(?i)\bscore(?: is| of| was)?\W{0,4}?(-?\d+(?:\.\d+)?)")


class Work(NamedTuple):
    id: str
    text: str
    at: float
    failure: str | None = None  # As the ledger has it.
    is_post: bool = False  # A bot's report on its work. A job's output may be about anything.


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


def objection_to(work: Work, criteria: Criteria, now: float, is_repeat: bool) -> Objection | None:
    """The worst fault."""
    if failure := work.failure or wording.failure_in(work.text, any_topic=not work.is_post):
        return Objection("failure", f"it failed: {failure}", "Read its log, and mend the cause.")
    if work.is_post and not work.text.strip():
        advice = "Read the post, and check that our bot has the Message Content intent."
        return Objection("empty", "it has no text", advice)
    if criteria.max_age is not None and now - work.at > criteria.max_age:
        reason = f"it is stale: nothing new for {format_duration(now - work.at)}"
        return Objection("stale", reason, "Check that its scheduler and its source are alive.")
    if said := wording.request_for_review_in(work.text, any_topic=not work.is_post):
        return Objection("review", f"it asks for review: {said}", "Read it before it is used.")
    if said := wording.old_inputs_in(work.text, any_topic=not work.is_post):
        return Objection("inputs", f"its inputs are old: {said}", "Check what feeds it.")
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


def proposal_in(work: Work) -> Objection | None:
    """Apart from the faults, so that a fault that is already open cannot hide it."""
    said = not work.failure and wording.proposal_in(work.text, any_topic=not work.is_post)
    advice = "Decide on it; nothing has been changed."
    return Objection("proposal", f"it proposes a change: {said}", advice) if said else None
