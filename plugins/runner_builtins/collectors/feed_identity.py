"""Which items of a feed have been seen before. Feeds reuse their ids, and change them."""

import hashlib
from collections import Counter, defaultdict
from operator import attrgetter
from typing import Any, NamedTuple

from runner_builtins.collectors.feed_reading import date_of, link_of


class Trace(NamedTuple):
    """What is remembered of an item: a hash of each part, or "" for a part that it lacks."""

    name: str  # Its id, else its link, else its text.
    link: str
    title: str
    date: str
    summary: str


class _Rule(NamedTuple):
    same: tuple[str, ...]
    present: tuple[str, ...] = ()
    if_unique: bool = True  # Parts that several items share say nothing about which one this is.


# The surest come first, since a remembered item accounts for only one item of the feed.
_RULES = (
    _Rule(Trace._fields, if_unique=False),
    # The id has changed. Without a date, a new id is all that marks a recurring item as new.
    _Rule(("link", "title", "date", "summary"), present=("date",), if_unique=False),
    _Rule(("link", "title", "date"), present=("link", "date")),
    # The item was edited.
    _Rule(("name", "link", "title", "date")),
    _Rule(("name", "title", "summary")),
    _Rule(("name", "link")),
    _Rule(("name",)),
)


def trace_of(item: Any) -> Trace:
    date = str(tuple(date_of(item) or ()) or "")
    parts = (link_of(item), item.get("title"), date, item.get("summary"))
    return Trace(bare_key(item), *(_hash(part)[:8] if part else "" for part in parts))


def bare_key(item: Any) -> str:
    """Stored checkpoints hold these, so it must not change."""
    return _hash(
        item.get("id") or item.get("link") or f"{item.get('title')}\n{item.get('summary')}"
    )


def recognise(items: list[Trace], remembered: list[Trace]) -> tuple[set[Trace], list[Trace]]:
    """The items that are remembered, and the remembered ones that are not in the feed."""
    known: set[Trace] = set()
    gone = dict.fromkeys(remembered)
    names = {(each.link, each.title): each.name for each in remembered if each.link}
    ids_move = any(names.get((each.link, each.title), each.name) != each.name for each in items)
    for rule in _RULES:
        key = attrgetter(*rule.same)
        now, before = Counter(map(key, items)), Counter(map(key, remembered))
        unclaimed = defaultdict(list)
        for trace in gone:
            unclaimed[key(trace)].append(trace)
        for item in items:
            if item in known or not all(getattr(item, part) for part in rule.present):
                continue
            is_unique = now[key(item)] == before[key(item)] == 1
            earlier = unclaimed[key(item)]
            if (
                earlier
                and (is_unique or not rule.if_unique)
                and _may_be_same(item, earlier[-1], ids_move)
            ):
                del gone[unclaimed[key(item)].pop()]
                known.add(item)
    return known, list(gone)


def _may_be_same(item: Trace, earlier: Trace, ids_move: bool) -> bool:
    """A correction leaves something as it was. A new item under an old id or link does not."""
    has_own_id = not item.name.startswith(item.link)  # Else its link has been compared already.
    parts = ["date", "summary", *["link"] * has_own_id]
    pairs = [(getattr(item, part), getattr(earlier, part)) for part in parts]
    agreements = [new == old for new, old in pairs if new and old]
    # A corrected title may bring a new link with it, so an id that holds outweighs one part.
    tolerated = int(has_own_id and not ids_move)
    return item.title == earlier.title or any(agreements) or len(agreements) <= tolerated


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
