"""The labels above the timeline."""

from datetime import datetime, timedelta
from itertools import pairwise


def labels(steps: list[str], seconds_a_step: int, hours_a_label: int) -> list[str]:
    """Each is on the step that starts nearest to it: a change of the clocks shifts the steps."""
    half = timedelta(seconds=seconds_a_step / 2)
    starts = [datetime.fromisoformat(each).replace(tzinfo=None) for each in steps]
    middles = [starts[0] - half, *(each + half for each in starts)]
    marks = [
        each.replace(hour=each.hour - each.hour % hours_a_label, minute=0, second=0)
        for each in middles
    ]
    return [
        "" if mark == earlier else mark.strftime("%H:%M" if mark.hour else "%a")
        for earlier, mark in pairwise(marks)
    ]
