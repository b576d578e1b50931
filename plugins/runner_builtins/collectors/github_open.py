"""A repository's open pull requests, with their conflicts, checks and reviews."""

import time
from contextlib import suppress
from typing import Any

from runner.api import Context, JobError
from runner_builtins.collectors.github_api import author_of, notes_on, pages

_QUERY = """
query($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(states: OPEN, first: 50, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number title url isDraft createdAt mergeable reviewDecision author { login }
        commits(last: 1) { nodes { commit { statusCheckRollup { state } } } }
      }
    }
  }
}"""
_MERGEABLE = {"MERGEABLE": "no conflicts", "CONFLICTING": "has conflicts"}
_PAUSES = (2, 4)  # Seconds. GitHub starts to look for conflicts only when it is first asked.


def list_open(ctx: Context, repo: str, drafts: bool) -> list[str]:
    requests, errors = _open_requests(ctx, repo, drafts)
    with suppress(JobError):  # The answer that we have is better than none.
        for pause in _PAUSES:
            if any(request["mergeable"] == "UNKNOWN" for request in requests):
                time.sleep(pause)
                requests, errors = _open_requests(ctx, repo, drafts)
    return [_line(repo, request) for request in requests] + notes_on(repo, errors)


def _open_requests(ctx: Context, repo: str, drafts: bool) -> tuple[list[Any], list[str]]:
    """The pull requests, and GitHub's reasons for the parts that it left out."""
    requests, reasons = [], []
    for page, errors in pages(ctx, repo, _QUERY):
        requests += [request for request in page if drafts or not request["isDraft"]]
        reasons += errors
    return requests, reasons


def _line(repo: str, request: dict[str, Any]) -> str:
    commits = filter(None, (request["commits"] or {}).get("nodes") or ())
    rollups = [each["commit"]["statusCheckRollup"] for each in commits]
    facts = {
        "author": f"by {author_of(request)}",
        "createdAt": f"opened {request['createdAt'][:10]}",
        "mergeable": _MERGEABLE.get(request["mergeable"], "conflicts not yet known"),
        "commits": f"CI {rollups[0]['state'].lower()}" if any(rollups) else "no CI",
        "reviewDecision": (request["reviewDecision"] or "no review").lower().replace("_", " "),
    }
    for field, noun in {"author": "author", "commits": "CI", "reviewDecision": "review"}.items():
        if field in request["withheld"]:
            facts[field] = f"{noun} not known"
    about = ", ".join(facts.values())
    return f"{repo}#{request['number']} {request['title']} ({about}) {request['url']}"
