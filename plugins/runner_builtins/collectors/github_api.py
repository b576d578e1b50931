"""Asking GitHub's GraphQL API for a repository's pull requests."""

import json
from collections.abc import Iterator
from typing import Any

from runner.api import Context, JobError


def pages(ctx: Context, repo: str, query: str) -> Iterator[tuple[list[Any], list[str]]]:
    """Each page of pull requests, with GitHub's reasons for the parts that it left out."""
    if "GITHUB_TOKEN" not in ctx.env:
        raise JobError('GITHUB_TOKEN is not set; name it in "secrets"', "missing_secret")
    url = ctx.secrets.get("GITHUB_GRAPHQL_URL") or "https://api.github.com/graphql"
    headers = {"Authorization": f"Bearer {ctx.env['GITHUB_TOKEN']}"}
    owner, _, name = repo.partition("/")
    variables = {"owner": owner, "name": name, "after": None}
    while True:
        answer = _post(ctx, url, headers, {"query": query, "variables": variables})
        errors = answer.get("errors") or []  # They come with status 200, and often with data.
        page = ((answer.get("data") or {}).get("repository") or {}).get("pullRequests")
        if not page or (errors and not any(page["nodes"] or ())):
            reason = errors[0]["message"] if errors else f"its answer has nothing on {repo}"
            raise JobError(f"GitHub: {reason}", "check_failed")
        paths = [error.get("path") or [] for error in errors]
        requests = []
        for place, request in enumerate(page["nodes"]):
            if request:
                # A path is repository, pullRequests, nodes, the place, and then the field.
                withheld = {path[4] for path in paths if len(path) > 4 and path[3] == place}
                requests.append(request | {"withheld": withheld})
        yield requests, [error["message"] for error in errors]
        if not page["pageInfo"]["hasNextPage"]:
            return
        variables["after"] = page["pageInfo"]["endCursor"]


def notes_on(repo: str, reasons: list[str]) -> list[str]:
    return [f"{repo}: GitHub left something out: {reason}" for reason in dict.fromkeys(reasons)]


def author_of(request: dict[str, Any]) -> str:
    return str((request["author"] or {}).get("login", "a deleted user"))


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
