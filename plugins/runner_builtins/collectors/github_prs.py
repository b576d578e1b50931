"""`github_prs`: a repository's open pull requests, with their conflicts, checks and reviews."""

import json
from collections.abc import Iterator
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


@collector("github_prs")
def github_prs(ctx: Context, repo: str | list[str], drafts: bool = False) -> str:
    """Lists open pull requests. Needs GITHUB_TOKEN in the job's `secrets`."""
    return "\n".join(
        _line(name, request)
        for name in ([repo] if isinstance(repo, str) else repo)
        for request in _open_requests(ctx, name)
        if drafts or not request["isDraft"]
    )


def _open_requests(ctx: Context, repo: str) -> Iterator[dict[str, Any]]:
    if "GITHUB_TOKEN" not in ctx.env:
        raise JobError('GITHUB_TOKEN is not set; name it in "secrets"', "missing_secret")
    url = ctx.secrets.get("GITHUB_GRAPHQL_URL") or "https://api.github.com/graphql"
    headers = {"Authorization": f"Bearer {ctx.env['GITHUB_TOKEN']}"}
    owner, _, name = repo.partition("/")
    variables = {"owner": owner, "name": name, "after": None}
    while True:
        answer = _post(ctx, url, headers, {"query": _QUERY, "variables": variables})
        if answer.get("errors"):  # They come with status 200.
            raise JobError(f"GitHub: {answer['errors'][0]['message']}", "check_failed")
        page = answer["data"]["repository"]["pullRequests"]
        yield from page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            return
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
    rollups = [each["commit"]["statusCheckRollup"] for each in request["commits"]["nodes"]]
    facts = [
        f"by {(request['author'] or {}).get('login', 'a deleted user')}",
        f"opened {request['createdAt'][:10]}",
        _MERGEABLE.get(request["mergeable"], "conflicts not yet known"),
        f"CI {rollups[0]['state'].lower()}" if any(rollups) else "no CI",
        (request["reviewDecision"] or "no review").lower().replace("_", " "),
    ]
    return f"{repo}#{request['number']} {request['title']} ({', '.join(facts)}) {request['url']}"
