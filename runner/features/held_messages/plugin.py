"""The field."""

from runner.base.times import parse_span
from runner.plugins.fields import JobField

HOLD_MESSAGES = JobField(
    "hold_messages",
    str,
    'Keep messages back in this span, as "22:00-07:00".',
    parse_span,
    travels=False,
    owner="held_messages",
)
