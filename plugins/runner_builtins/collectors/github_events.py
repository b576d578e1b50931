"""The pull requests that were opened or merged since the last run.

All times are GitHub's, so this machine's clock cannot lose or repeat one.
"""

from datetime import datetime
from typing import Any

from runner.api import Context
from runner_builtins.collectors.github_api import author_of, notes_on, pages

# GitHub cannot sort by the time of merging, but a merge is also an update.
_QUERY = """
query($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(orderBy: {field: UPDATED_AT, direction: DESC}, first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { number title url isDraft closed createdAt updatedAt mergedAt author { login } }
    }
  }
}"""
_TIMES = {"opened": "createdAt", "merged": "mergedAt"}
_OVERLAP = 600  # Seconds that are read again, in case an update shows up late.


def list_events(
    ctx: Context, repo: str, drafts: bool, kinds: set[str], memory: dict[str, Any] | None
) -> tuple[list[str], dict[str, Any]]:
    """The lines to report, and what to remember. Without a memory, nothing is new."""
    requests, reasons, next_since = _updated(ctx, repo, memory["since"] if memory else None)
    before = memory or {"since": next_since, "known": {}, "drafts": []}
    known, held = dict(before["known"]), set(before["drafts"])
    lines = []
    for request in sorted(requests, key=lambda each: each["number"]):
        number = request["number"]
        new = []
        for kind, field in _TIMES.items():
            key, at = f"{kind} {number}", _seconds(request[field])
            if request[field] and at >= before["since"] and key not in known:
                known[key] = at
                new.append(kind)
        # A draft counts as opened once it is ready.
        if "opened" in new or number in held:
            is_held = request["isDraft"] and not drafts
            new = [] if is_held else list(dict.fromkeys(["opened", *new]))
            held = held | {number} if is_held and not request["closed"] else held - {number}
        if memory and (wanted := [kind for kind in new if kind in kinds]):
            lines.append(_line(repo, request, wanted))
    recent = {key: at for key, at in known.items() if at >= next_since}
    after = {"since": next_since, "known": recent, "drafts": sorted(held)}
    return lines + notes_on(repo, reasons), after


def _updated(ctx: Context, repo: str, since: float | None) -> tuple[list[Any], list[str], float]:
    """The requests updated since then, GitHub's errors, and where the next run starts."""
    read, next_since = [], None
    for page, errors in pages(ctx, repo, _QUERY):
        read.append((page, errors))
        times = [_seconds(request["updatedAt"]) for request in page]
        if next_since is None:
            next_since = max(max(times, default=0) - _OVERLAP, since or 0)
        if min(times, default=0) < (next_since if since is None else since):
            break
    if len(read) > 1:  # One that was updated meanwhile has moved to the first page.
        read.append(next(pages(ctx, repo, _QUERY)))
    requests = {request["number"]: request for page, _ in read for request in page}
    return list(requests.values()), [each for _, errors in read for each in errors], next_since or 0


def _seconds(time: str | None) -> float:
    return datetime.fromisoformat(time).timestamp() if time else 0


def _line(repo: str, request: dict[str, Any], kinds: list[str]) -> str:
    events = ", ".join(f"{kind} {request[_TIMES[kind]][:10]}" for kind in kinds)
    about = f"by {author_of(request)}, {events}"
    return f"{repo}#{request['number']} {request['title']} ({about}) {request['url']}"
