"""`plan --week`, as a timeline in 80 columns."""

from datetime import datetime, timedelta
from textwrap import fill
from typing import Any

from rich.cells import set_cell_size

from runner.base.text import count, dollars
from runner.console.output import say

CELL_HOURS, CELLS = 3, 56
_NAME_WIDTH, _CELLS_A_DAY = 16, 8


def print_week(week: dict[str, Any]) -> None:
    first = datetime.fromisoformat(week["from"])
    say(
        " " * _NAME_WIDTH
        + "".join(f" {first + timedelta(day):%a %d}  " for day in range(7)).rstrip()
    )
    for job in week["jobs"]:
        signs = "".join("·" if not n else str(n) if n < 10 else "#" for n in job["cells"])
        days = (signs[at : at + _CELLS_A_DAY] for at in range(0, CELLS, _CELLS_A_DAY))
        say(" ".join([set_cell_size(job["job"], _NAME_WIDTH), *days]))
    notes = ["", "Each sign is three hours: the number of runs in them, or # for ten or more."]
    for pile in week["pile_ups"]:
        at = datetime.fromisoformat(pile["at"])
        agents = f", {pile['agents']} of them agents" if pile["agents"] else ""
        notes.append(f"Pile-up at {at:%a %H:%M}: {pile['jobs']} jobs start at once{agents}.")
    notes += ['Some will wait their turn; "jitter" would spread them.'] * bool(week["pile_ups"])
    for change in week["clock_changes"]:
        at, way = (
            datetime.fromisoformat(change["at"]),
            "forward" if change["minutes"] > 0 else "back",
        )
        effect = (
            f" These {change['effect']}: {', '.join(change['jobs'])}." if change["jobs"] else ""
        )
        notes.append(f"Clocks in {change['timezone']} go {way} on {at:%a %d}.{effect}")
    if week["expected_cost_usd"] or week["cost_unknown"]:
        unknown = len(week["cost_unknown"])
        more = f", and more for {count(unknown, 'job')} without a known cost" if unknown else ""
        notes.append(
            f"Expected model cost, from history: {dollars(week['expected_cost_usd'])}{more}."
        )
    say("\n".join(fill(note, 80) for note in notes))
