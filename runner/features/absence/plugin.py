"""The fields."""

from runner.base.times import MINUTE, parse_duration
from runner.plugins.fields import Duration, JobField


def _span(value: Duration) -> float:
    if (seconds := parse_duration(value)) < MINUTE:
        raise ValueError('must be a minute or more, such as "26h"')
    return seconds


def _field(name: str, help: str) -> JobField:
    return JobField(name, Duration, help, _span, travels=False, owner="absence")


SUCCESS_WITHIN = _field("success_within", "Alert if no run has succeeded for this long.")
OUTPUT_WITHIN = _field("output_within", "Alert if no run has had real output for this long.")
