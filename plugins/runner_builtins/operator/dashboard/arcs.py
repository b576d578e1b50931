"""Lays out which job feeds which: the jobs in a column, with an arc down to each that is fed."""

from collections import defaultdict
from typing import Any

Json = dict[str, Any]
ROW, WIDTH = 52, 72  # In pixels. The style sheet gives a row the same height.


def connected(feeds: list[Json]) -> list[list[Json]]:
    """The feeds in groups that have no job in common."""
    neighbours = defaultdict(list)
    for feed in feeds:
        neighbours[feed["source"]].append(feed["job"])
        neighbours[feed["job"]].append(feed["source"])
    first_of: dict[str, str] = {}
    for first in neighbours:
        waiting = [first]
        while waiting:
            if (name := waiting.pop()) not in first_of:
                first_of[name] = first
                waiting += neighbours[name]
    groups = defaultdict(list)
    for feed in feeds:
        groups[first_of[feed["job"]]].append(feed)
    return list(groups.values())


def picture(feeds: list[Json]) -> Json:
    fed_by = defaultdict(list)
    for feed in feeds:
        fed_by[feed["job"]].append(feed)
    names = _sources_first(fed_by)
    middle = {name: place * ROW + ROW // 2 for place, name in enumerate(names)}
    arcs = []
    for feed in feeds:
        top, bottom = middle[feed["source"]], middle[feed["job"]]
        # A longer arc reaches further out, so that arcs to one job do not lie on each other.
        reach = round(WIDTH * 1.25 * (1 - 0.75 ** (abs(bottom - top) / ROW)) + 8)
        left, right = WIDTH - reach - 4, WIDTH - 4
        arcs.append(
            feed | {"path": f"M{right} {top} C{left} {top} {left} {bottom} {right} {bottom}"}
        )
    rows = [{"name": name, "fed_by": fed_by.get(name, [])} for name in names]
    return {"rows": rows, "arcs": arcs, "width": WIDTH, "height": ROW * len(names)}


def _sources_first(fed_by: dict[str, list[Json]]) -> list[str]:
    """Jobs may read each other, so a circle is cut where it is first met."""
    placed: dict[str, None] = {}
    seen: set[str] = set()
    waiting = [(name, False) for name in reversed(fed_by)]
    while waiting:
        name, has_its_sources = waiting.pop()
        if has_its_sources:
            placed[name] = None
        elif name not in seen:
            seen.add(name)
            waiting.append((name, True))
            waiting += [(feed["source"], False) for feed in reversed(fed_by.get(name, []))]
    return list(placed)
