import json

import pytest

from fakes.context import context
from runner.api import JobError
from runner_builtins.collectors import github_prs


def request(number, mergeable="MERGEABLE"):
    fields = {"number": number, "title": "T", "url": "U", "isDraft": False, "mergeable": mergeable}
    fields |= {"createdAt": "2026-01-05T08:00:00Z", "reviewDecision": None}
    commits = {"nodes": [{"commit": {"statusCheckRollup": None}}]}
    return fields | {"author": {"login": "ann"}, "commits": commits}


def answer(*nodes, **rest):
    page = {"pageInfo": {"hasNextPage": False}, "nodes": nodes}
    return {"data": {"repository": {"pullRequests": page}}, **rest}


@pytest.fixture
def report(site, monkeypatch):
    monkeypatch.setattr(github_prs, "_PAUSES", (0, 0), raising=False)

    def report(*answers):
        site.answer = lambda _: (200, {}, json.dumps(answers[: len(site.requests)][-1]).encode())
        return github_prs.github_prs(context(GITHUB_TOKEN="t", GITHUB_GRAPHQL_URL=site.url), "o/r")

    return report


@pytest.mark.parametrize(
    ("later", "said", "asked"),
    [
        (answer(request(1, "CONFLICTING")), "has conflicts", 2),
        (answer(request(1, "UNKNOWN")), "conflicts not yet known", 3),
        ({"errors": [{"message": "rate limit"}]}, "conflicts not yet known", 2),
    ],
)
def test_conflicts_that_are_not_yet_known_are_asked_for_again(report, site, later, said, asked):
    assert said in report(answer(request(1, "UNKNOWN")), later)
    assert len(site.requests) == asked


def test_data_that_comes_with_errors_is_reported_with_what_is_missing(report):
    nodes = ["repository", "pullRequests", "nodes"]
    paths = [[*nodes, 0], [*nodes, 1, "commits", "nodes", 0, "commit", "statusCheckRollup"]]
    errors = [{"message": "Resource not accessible", "path": path} for path in paths]
    assert report(answer(None, request(1), request(2), errors=errors)).splitlines() == [
        "o/r#1 T (by ann, opened 2026-01-05, no conflicts, CI not known, no review) U",
        "o/r#2 T (by ann, opened 2026-01-05, no conflicts, no CI, no review) U",
        "o/r: GitHub left something out: Resource not accessible",
    ]


@pytest.mark.parametrize("data", [{"data": {"repository": None}}, answer(None)])
def test_errors_without_data_fail(report, data):
    with pytest.raises(JobError, match="Could not resolve"):
        report(data | {"errors": [{"message": "Could not resolve"}]})
