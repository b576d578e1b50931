"""Several feeds in one job, and conditional requests."""

import json
import time

import pytest

from fakes.context import context
from runner.api import JobError
from runner_builtins.collectors.feed import feed
from support.web import tagged

DEAD = (503, {}, b"")


def rss(*titles):
    item = '<item><guid isPermaLink="false">id-{0}</guid><title>{0}</title></item>'
    items = "".join(map(item.format, titles))
    return tagged(f'<rss version="2.0"><channel>{items}</channel></rss>', "application/rss+xml")


@pytest.fixture
def ctx():
    ctx = context()
    ctx.seconds_left = 60
    return ctx


@pytest.fixture
def news(ctx, site):
    def news(*paths, **params):
        output = feed(ctx, [site.url + path for path in paths], **params)
        ctx.checkpoint = json.loads(json.dumps(ctx.checkpoint))
        return output.replace(site.url, "").split("\n\n") if output else []

    return news


def test_a_dead_feed_is_told_once_and_loses_nothing(news, site):
    site.pages |= {"/a": rss("A1"), "/b": rss("B1")}
    assert news("/a", "/b") == ["A1", "B1"]
    site.pages |= {"/a": DEAD, "/b": rss("B2", "B1")}
    assert news("/a", "/b") == ["Feed 1 of 2 cannot be read: /a answered 503", "B2"]
    assert news("/a", "/b") == []
    site.pages["/a"] = rss("A1")  # It comes back with a 304.
    assert news("/a", "/b") == ["Feed 1 of 2 can be read again: /a"]
    site.pages["/a"] = rss("A2", "A1")
    assert news("/a", "/b") == ["A2"]


def test_a_feed_that_starts_dead_still_has_its_first_run(news, site):
    site.pages["/b"] = rss()
    news("/a", "/b", first_run="silent")
    site.pages["/a"] = rss("Old")
    assert news("/a", "/b", first_run="silent") == ["Feed 1 of 2 can be read again: /a"]


def test_all_feeds_dead_is_a_failure(news):
    with pytest.raises(JobError, match=r"no feed can be read: .*/a answered 404; .*/b answered"):
        news("/a", "/b")


def test_slow_feeds_leave_time_for_the_others(news, site, ctx):
    ctx.seconds_left = 0.5
    site.pages |= {"/a": site.stall, "/b": site.stall, "/c": rss("C")}
    started = time.monotonic()
    *notes, item = news("/a", "/b", "/c")
    assert item == "C" and all("did not answer" in note for note in notes) and len(notes) == 2
    assert time.monotonic() - started < 10


def test_a_304_hides_no_item_that_waits(news, site):
    site.pages["/a"] = rss()
    news("/a")
    site.pages["/a"] = rss("3", "2", "1")
    assert [news("/a", limit=2) for _ in range(3)] == [["2", "1"], ["3"], []]
    assert "If-None-Match" in site.requests[-1].headers


def test_a_stored_checkpoint_carries_over_to_a_list(news, site, ctx):
    # As the release with one URL for each job stored it, after it had read the item A1.
    ctx.checkpoint = {"url": f"{site.url}/a", "items": ["0f7e71100f6850e6,,16a36e86,,"], "seen": []}
    site.pages |= {"/a": rss("A2", "A1"), "/b": rss("B1")}
    assert news("/b", "/a") == ["B1", "A2"]


def test_secrets_in_a_url_reach_neither_output_nor_checkpoint(site, ctx):
    body = "<item><title>T</title><link>#top</link><description>sesame-open</description></item>"
    site.pages["/a?token=sesame-open"] = tagged(f"<rss><channel>{body}</channel></rss>")
    base = site.url.replace("//", "//ann:sesame@")
    output = feed(ctx, [f"{base}/a?token=sesame-open", f"{base}/sesame0123456789abcdef?key=sesame"])
    assert f"{site.url}/a#top" in output and "answered 404" in output
    assert "sesame" not in output + json.dumps(ctx.checkpoint)


@pytest.mark.slow
def test_status_warns_for_as_long_as_a_feed_is_dead(home, site):
    site.pages |= {"/a": rss("A"), "/b": DEAD}
    home.add_job("news", collector="feed", params={"url": [f"{site.url}/a", f"{site.url}/b"]})
    assert home.run("news")["status"] == "ok"
    assert "/b answered 503" in home.cli("status", "--json", exits=1).stdout
    site.pages["/b"] = rss("B")
    assert "can be read again" in home.run("news")["output"]
    assert "answered 503" not in home.cli("status", "--json", exits=None).stdout
