"""Numbers in a query or a form."""

from collections.abc import Mapping


def number_in(values: Mapping[str, str], name: str) -> int | None:
    """None unless it is positive, and small enough for the ledger."""
    text = values.get(name, "")
    return (int(text) or None) if text.isdecimal() and len(text) <= 15 else None
