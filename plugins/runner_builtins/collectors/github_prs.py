"""`github_prs`: a repository's open pull requests, with their conflicts, checks and reviews."""

import json
import time
from contextlib import suppress
from typing import Any

from runner.api import Context, JobError, collector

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


@collector("github_prs")
def github_prs(ctx: Context, repo: str | list[str], drafts: bool = False) -> str:
    """Lists open pull requests. Needs GITHUB_TOKEN in the job's `secrets`."""
    return "\n".join(
        line
        for name in ([repo] if isinstance(repo, str) else repo)
        for line in _report(ctx, name, drafts)
    )


def _report(ctx: Context, repo: str, drafts: bool) -> list[str]:
    requests, errors = _open_requests(ctx, repo, drafts)
    with suppress(JobError):  # The answer that we have is better than none.
        for pause in _PAUSES:
            if any(request["mergeable"] == "UNKNOWN" for request in requests):
                time.sleep(pause)
                requests, errors = _open_requests(ctx, repo, drafts)
    notes = [f"{repo}: GitHub left something out: {error}" for error in dict.fromkeys(errors)]
    return [_line(repo, request) for request in requests] + notes


def _open_requests(ctx: Context, repo: str, drafts: bool) -> tuple[list[Any], list[str]]:
    """The pull requests, and GitHub's reasons for the parts that it left out."""
    if "GITHUB_TOKEN" not in ctx.env:
        raise JobError('GITHUB_TOKEN is not set; name it in "secrets"', "missing_secret")
    url = ctx.secrets.get("GITHUB_GRAPHQL_URL") or "https://api.github.com/graphql"
    headers = {"Authorization": f"Bearer {ctx.env['GITHUB_TOKEN']}"}
    owner, _, name = repo.partition("/")
    variables = {"owner": owner, "name": name, "after": None}
    requests, reasons = [], []
    while True:
        answer = _post(ctx, url, headers, {"query": _QUERY, "variables": variables})
        errors = answer.get("errors") or []  # They come with status 200, and often with data.
        page = ((answer.get("data") or {}).get("repository") or {}).get("pullRequests")
        if not page or (errors and not any(page["nodes"] or ())):
            reason = errors[0]["message"] if errors else f"its answer has nothing on {repo}"
            raise JobError(f"GitHub: {reason}", "check_failed")
        reasons += [error["message"] for error in errors]
        paths = [error.get("path") or [] for error in errors]
        for place, request in enumerate(page["nodes"]):
            if request and (drafts or not request["isDraft"]):
                # A path is repository, pullRequests, nodes, the place, and then the field.
                withheld = {path[4] for path in paths if len(path) > 4 and path[3] == place}
                requests.append(request | {"withheld": withheld})
        if not page["pageInfo"]["hasNextPage"]:
            return requests, reasons
        variables["after"] = page["pageInfo"]["endCursor"]


def _post(ctx: Context, url: str, headers: dict[str, str], body: dict[str, Any]) -> Any:
    try:
        reply = ctx.target().http.fetch("POST", url, json=body, headers=headers, timeout=30)
        if reply.status < 400:
            return json.loads(reply.text)
    except (TimeoutError, ConnectionError, json.JSONDecodeError) as error:
        raise JobError(f"GitHub failed: {error}", "unreachable") from None
    side = "Client" if reply.status < 500 else "Server"
    refusal = f"{reply.status} {side} Error: {reply.reason} for url: {reply.url}"
    raise JobError(f"GitHub failed: {refusal}", "unreachable")


def _line(repo: str, request: dict[str, Any]) -> str:
    commits = filter(None, (request["commits"] or {}).get("nodes") or ())
    rollups = [each["commit"]["statusCheckRollup"] for each in commits]
    facts = {
        "author": f"by {(request['author'] or {}).get('login', 'a deleted user')}",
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
