"""Printing. Users' text is shown as text: never as markup, nor as terminal control codes."""

import re
import shutil
import sys
import time
from collections.abc import Iterable, Sequence
from functools import lru_cache
from textwrap import wrap
from typing import Any

import click
import orjson

_COLOURS = {
    **dict.fromkeys(("ok", "sent", "active"), "green"),
    **dict.fromkeys(("failed", "timeout", "interrupted", "dead", "invalid", "error"), "red"),
    "undelivered": "red",
    **dict.fromkeys(("missed", "unknown", "pending", "warning", "paused"), "yellow"),
    **dict.fromkeys(("failing", "stale", "overdue", "stuck", "flagged", "held up"), "red"),
    **dict.fromkeys(("running", "queued"), "cyan"),
}


def print_json(value: Any) -> None:
    click.echo(orjson.dumps(value, option=orjson.OPT_INDENT_2))


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def say(text: str, *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def short_time(moment: str | None) -> str:
    """An ISO time as people read it, in the zone that it was written in."""
    return moment[:16].replace("T", " ") if moment else ""


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    # A narrow terminal wraps the last column, and folds a cell sooner than hide a part of it.
    columns = [Column(heading, overflow="fold") for heading in headings]
    table = Table(*columns, box=None, pad_edge=False, show_header=any(headings))
    for row in rows:
        cells = (printable("" if cell is None else str(cell)) for cell in row)
        table.add_row(*(Text(cell, _COLOURS.get(cell, "")) for cell in cells))
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    with console.capture() as capture:
        console.print(table)
    click.echo(re.sub(r"(?m) +$", "", capture.get()), nl=False)


def terminal_width() -> int:
    return max(40, shutil.get_terminal_size().columns)


def near_time(moment: str | None) -> str:
    """Without its year, if that is this one."""
    return short_time(moment).removeprefix(time.strftime("%Y-"))


def print_lines(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table of one line a row. Where the terminal is too narrow, long cells are cut short."""
    from rich.cells import cached_cell_len as cell_len
    from rich.cells import set_cell_size

    table = [[_on_one_line(str(cell or "")) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    while sum(widths) + 2 * (len(widths) - 1) > terminal_width():
        widths[widths.index(max(widths))] -= 1
    lines = []
    for row in table:
        cells = (
            _coloured(cell) + " " * (width - cell_len(cell))
            if cell_len(cell) <= width
            else set_cell_size(cell, width - 1) + "…"
            for cell, width in zip(row, widths, strict=True)
        )
        lines.append("  ".join(cells).rstrip())
    click.echo("\n".join(lines))


@lru_cache(maxsize=4096)  # Most cells are like many others.
def _on_one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _coloured(cell: str) -> str:
    return click.style(cell, fg=_COLOURS[cell]) if cell in _COLOURS else cell


def print_facts(facts: Iterable[tuple[str, object]]) -> None:
    shown = [(printable(label), value) for label, value in facts if value not in (None, "")]
    indent = max((len(label) for label, _ in shown), default=0) + 2
    width = max(20, terminal_width() - indent) if sys.stdout.isatty() else sys.maxsize
    for label, value in shown:
        lines = (
            part for line in printable(str(value)).split("\n") for part in wrap(line, width) or [""]
        )
        click.echo(label.ljust(indent) + f"\n{' ' * indent}".join(map(_coloured, lines)))
