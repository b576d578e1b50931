"""The field."""

from datetime import UTC

from runner.base.times import parse_instant
from runner.plugins.fields import JobField


def _time(value: str) -> str:
    """It stays text, since it is read in the job's zone."""
    parse_instant(value, UTC)
    return value


PAUSED_UNTIL = JobField(
    "paused_until",
    str,
    "The job is paused until this time.",
    _time,
    travels=False,
    owner="timed_pauses",
)
