import json

import pytest

from fakes.context import context
from runner.api import JobError
from runner_builtins.collectors import github_open, github_prs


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
    monkeypatch.setattr(github_open, "_PAUSES", (0, 0))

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


class Repository:
    """Answers as GitHub does, with the latest update first, but two to a page."""

    def __init__(self, site):
        self.requests, self.ctx = {}, context(GITHUB_TOKEN="t", GITHUB_GRAPHQL_URL=site.url)
        self.before_page = lambda start: None
        site.answer = self.answer

    def set(self, number, at, merged=False, draft=False):
        at = f"2026-01-05T{at}:00Z"
        old = self.requests.get(number, request(number) | {"createdAt": at, "mergedAt": None})
        new = old | {"updatedAt": at, "isDraft": draft, "closed": merged}
        self.requests[number] = new | ({"mergedAt": at} if merged else {})

    def answer(self, asked):
        start = json.loads(asked.body)["variables"]["after"] or 0
        self.before_page(start)
        nodes = sorted(self.requests.values(), key=lambda each: each["updatedAt"], reverse=True)
        body = answer(*nodes[start : start + 2])
        more = {"hasNextPage": start + 2 < len(nodes), "endCursor": start + 2}
        body["data"]["repository"]["pullRequests"]["pageInfo"] = more
        return 200, {}, json.dumps(body).encode()

    def news(self, show, **params):
        output = github_prs.github_prs(self.ctx, "o/r", show=show, **params)
        self.ctx.checkpoint = json.loads(json.dumps(self.ctx.checkpoint))
        return output.replace(" 2026-01-05", "").splitlines()


@pytest.fixture
def repository(site):
    return Repository(site)


def test_what_was_opened_or_merged_is_listed_once(repository):
    both = ["opened", "merged"]
    repository.set(1, "01:00", merged=True)
    repository.set(2, "02:00")
    assert repository.news(both) == []
    repository.set(3, "02:00")  # In the same second as the last one that was seen.
    repository.set(1, "03:00")  # A comment on an old merge.
    repository.set(2, "04:00", merged=True)
    repository.set(4, "05:00", merged=True)
    assert repository.news(both) == [
        "o/r#2 T (by ann, merged) U",
        "o/r#3 T (by ann, opened) U",
        "o/r#4 T (by ann, opened, merged) U",
    ]
    assert repository.news(both) == []


def test_a_draft_counts_as_opened_once_it_is_ready(repository):
    assert repository.news("opened") == []
    repository.set(1, "01:00", draft=True)
    repository.set(2, "05:00")
    assert repository.news("opened") == ["o/r#2 T (by ann, opened) U"]
    repository.set(1, "06:00")
    assert repository.news("opened") == ["o/r#1 T (by ann, opened) U"]
    assert repository.news("opened") == []


def test_a_merge_that_moves_between_pages_is_not_lost(repository):
    repository.news("merged")
    for number in (1, 2, 3, 4):
        repository.set(number, f"0{number}:00", merged=number == 1)
    repository.before_page = lambda start: start and repository.set(1, "09:00")
    assert repository.news("merged") == ["o/r#1 T (by ann, merged) U"]


def test_old_pages_are_not_read(repository, site):
    for number in range(1, 9):
        repository.set(number, f"0{number}:00")
    repository.news("merged")
    repository.news("merged")
    assert len(site.requests) == 2
