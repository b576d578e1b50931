"""Compares a page's text with that of the last run."""

import re

from runner.api import Context, JobError
from runner_builtins.collectors import snapshot
from runner_builtins.collectors.conditional import fetch_if_changed
from runner_builtins.collectors.diff import describe
from runner_builtins.collectors.fetch import require_whole
from runner_builtins.collectors.urls import digest, fill, shown, without_credentials


def watch(
    ctx: Context,
    url: str,
    selector: str | None,
    ignore: list[str],
    links: bool,
    timeout: float,
    headers: dict[str, str],
) -> str:
    address = fill(ctx, url)
    # Redacted, so that a renewed token does not make it another page.
    subject = digest("page", ctx.redact(address), selector, ignore, links)
    before = ctx.checkpoint if ctx.checkpoint.get("subject") == subject else {}
    page, validators = fetch_if_changed(ctx, url, headers, timeout, before.get("validators", {}))
    if page is None:
        return ""
    require_whole(url, page)

    from runner_builtins.collectors.page_text import text_of  # A 304 needs no parser.

    text = without_credentials(ctx.redact(text_of(url, page, selector, links)), address)
    lines = _without(ignore, text)
    if not lines and not before:  # Later on, text that goes away is a change.
        cause = "`ignore` removes all of it" if text.strip() else "a script may be what fills it"
        where = f'"{selector}" on {shown(url)}' if selector else shown(url)
        raise JobError(f"{where} has no text to watch; {cause}", "check_failed")
    words = digest(" ".join(lines))
    ctx.checkpoint = {"subject": subject, "validators": validators, "words": words}
    ctx.checkpoint["text"] = snapshot.pack(lines)
    if not before or before["words"] == words:
        return ""
    return describe(shown(url), snapshot.unpack(before["text"]), lines, key=_without_spaces)


def _without(patterns: list[str], text: str) -> list[str]:
    lines = _tidy(text.splitlines())
    for pattern in map(re.compile, patterns):
        lines = [pattern.sub("", line) for line in lines]
    return _tidy(lines)


def _tidy(lines: list[str]) -> list[str]:
    return [" ".join(words) for words in map(str.split, lines) if words]


def _without_spaces(line: str) -> str:
    """Minifying a page removes the spaces between its tags."""
    return line.replace(" ", "")
