"""Feeds as they are in the wild: ids that repeat or change, and bad characters."""

import hashlib
import json

import pytest
from feedparser import FeedParserDict

from fakes.context import context
from runner_builtins.collectors.feed import feed
from runner_builtins.collectors.feed_identity import recognise, trace_of

MONDAY, TUESDAY = "Mon, 05 Jan 2026 08:00:00 GMT", "Tue, 06 Jan 2026 08:00:00 GMT"


def item(title, link=None, guid=None, date=None, text=None, more=""):
    parts = {"title": title, "guid": guid, "link": link, "pubDate": date, "description": text}
    return f"<item>{''.join(f'<{k}>{v}</{k}>' for k, v in parts.items() if v)}{more}</item>"


def rss(*items, declared="utf-8"):
    head = f'<?xml version="1.0" encoding="{declared}"?><rss version="2.0"><channel>'
    return f"{head}{''.join(items)}</channel></rss>"


class Reader:
    def __init__(self, site):
        self.site, self.url, self.ctx = site, f"{site.url}/feed", context()

    def output(self, body, at="/feed", kind="application/rss+xml"):
        body = body if isinstance(body, bytes) else body.encode()
        self.site.pages["/feed"] = (302, {"Location": at}, b"")
        self.site.pages[at] = (200, {"Content-Type": kind}, body)
        output = feed(self.ctx, self.url)
        self.ctx.checkpoint = json.loads(json.dumps(self.ctx.checkpoint))
        return output

    def titles(self, body, **how):
        return [each.split("\n")[0] for each in self.output(body, **how).split("\n\n") if each]


@pytest.fixture
def reader(site):
    return Reader(site)


A, B, C = (item(name, f"/{name}", "post") for name in "ABC")
SOUP, STEW, PIE = (item(name, "/menu") for name in ("Soup", "Stew", "Pie"))
# Each run is the feed's items, and the titles that are sent.
HISTORIES = {
    "one guid": [([C, B, A], "C B A"), ([C, B, A], "")],
    "one guid, found out later": [([A], "A"), ([B, A], "B"), ([C], "C"), ([A, B], "")],
    "one guid, title corrected": [([B, A], "B A"), ([item("Be", "/B", "post"), A], "")],
    "one link": [([SOUP, STEW], "Soup Stew"), ([PIE, SOUP, STEW], "Pie"), ([PIE, SOUP], "")],
    "one link, the oldest drops out": [([STEW, SOUP], "Stew Soup"), ([PIE, STEW], "Pie")],
    "listed twice": [([A, A], "A"), ([A], "")],
    "rebuilt": [
        ([item("A", "/a", "build1-a", MONDAY)], "A"),
        ([item("A", "/a", "build2-a", MONDAY)], ""),
        ([item("A", "/a", "build3-a", MONDAY, "edited")], ""),
    ],
    "guids that are places": [
        ([item("A", "/a", "1", MONDAY)], "A"),
        ([item("B", "/b", "1", TUESDAY), item("A", "/a", "2", MONDAY)], "B"),
    ],
    "corrected": [([item("Teh", "/teh", "1")], "Teh"), ([item("The", "/the", "1")], "")],
    "corrected, no guid": [([item("Teh", "/a")], "Teh"), ([item("The", "/a")], "")],
    "recurring": [
        ([item("Up", "/status", "1", MONDAY)], "Up"),
        ([item("Up", "/status", "2", TUESDAY)], "Up"),
    ],
    "recurring, no date": [([item("Up", "/s", "1")], "Up"), ([item("Up", "/s", "2")], "Up")],
}


@pytest.mark.parametrize("history", HISTORIES)
def test_each_item_is_sent_once(reader, history):
    runs = HISTORIES[history]
    assert [" ".join(reader.titles(rss(*items))) for items, _ in runs] == [s for _, s in runs]


def test_a_feed_that_moves_sends_nothing_again(reader):
    body = rss(item("A", guid="101"), item("B", "b.html", "102"), item("C", "c.html"))
    assert f"{reader.site.url}/v1/b.html" in reader.output(body, at="/v1/rss")
    assert reader.output(body, at="/v2/rss") == ""


def test_a_checkpoint_of_bare_keys_sends_no_old_item_again(reader):
    base = reader.site.url
    keys = [f"{base}/v1/101", f"{base}/v1/post", f"{base}/menu", "tag:away", "Itâ€™s\nNone"]
    seen = [hashlib.sha256(key.encode()).hexdigest()[:16] for key in keys]
    reader.ctx.checkpoint = {"url": reader.url, "seen": seen}
    old = [item("N", guid="101"), B, A, SOUP, STEW, item("It’s", more="<!-- STRAY -->")]

    def titles(*new, at="/v1/rss"):
        return reader.titles(rss(*new, *old).encode().replace(b"STRAY", b"\xc3"), at=at)

    assert titles(item("New", guid="102")) == ["New"]
    assert titles(item("Back", guid="tag:away")) == []
    assert titles(C, PIE, at="/v2/rss") == ["C", "Pie"]


@pytest.mark.parametrize(
    ("good", "declared", "kind"),
    [
        ("It’s here — today", "utf-8", "application/rss+xml; charset=utf-8"),
        ("It’s here", "utf-8", "text/xml"),
        ("服务正常", "gbk", "application/xml"),
    ],
)
def test_a_stray_byte_spoils_only_itself(reader, good, declared, kind):
    body = rss(item(good), item("Cut STRAY"), declared=declared).encode(declared)
    assert reader.titles(body.replace(b"STRAY", b"\xc3"), kind=kind) == [good, "Cut \ufffd"]


@pytest.mark.parametrize(
    ("title", "declared", "real"),
    [("Café’s", "utf-8", "cp1252"), ("服务器", "gb2312", "utf-8"), ("Café 🎉", "utf-16", "utf-16")],
)
def test_a_whole_feed_in_another_encoding_is_read(reader, title, declared, real):
    assert reader.titles(rss(item(title), declared=declared).encode(real)) == [title]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("&#55357;", "\ufffd"),
        ("&#55356;&#57225;", "🎉"),
        ("&#60;&#xD83C;&#xdf89;&#233;", "<🎉é"),
        ("&amp;#55356;&amp;#57225;", "🎉"),
        ("&#99999999999;", "\ufffd"),
    ],
)
def test_a_reference_to_no_character_spoils_only_itself(reader, written, shown):
    assert reader.titles(rss(item(f"A {written} b"), item("C"))) == [f"A {shown} b", "C"]


@pytest.mark.parametrize(
    ("parts", "link"),
    [
        ('<guid isPermaLink="false">ep-4</guid>', "/4.mp3"),
        ("<guid>ep-4</guid>", "/4.mp3"),
        ("<guid>ep-4</guid><link>/four</link>", "/four"),
    ],
)
def test_an_item_without_a_link_shows_its_enclosure(reader, parts, link):
    episode = item("Four", more=f'{parts}<enclosure url="/4.mp3" type="audio/mpeg"/>')
    assert reader.output(rss(episode)) == f"Four\n{reader.site.url}{link}"


@pytest.mark.parametrize(
    ("before", "after", "is_known"),
    [
        (
            {"id": "p", "link": "/a", "summary": "A"},
            {"id": "p", "link": "/b", "summary": "B"},
            False,
        ),
        ({"link": "/menu", "summary": "Leeks"}, {"link": "/menu", "summary": "Apples"}, False),
        ({"id": "1", "link": "/a"}, {"id": "1", "link": "/a"}, True),
        ({"link": "/a", "summary": "Leeks"}, {"link": "/a", "summary": "Leeks"}, True),
        ({"id": "1"}, {"id": "1"}, True),
    ],
)
def test_a_new_title_under_an_old_name_is_a_correction_only_if_something_stays(
    before, after, is_known
):
    old = trace_of(FeedParserDict(before | {"title": "Soup"}))
    new = trace_of(FeedParserDict(after | {"title": "Pie"}))
    assert recognise([new], [old])[0] == ({new} if is_known else set())


def test_ids_that_only_count_places_hide_no_new_item():
    def feed(titles):
        items = (
            {"id": str(at), "title": each, "link": f"/{each}"} for at, each in enumerate(titles)
        )
        return [trace_of(FeedParserDict(item)) for item in items]

    assert feed("BA")[0] not in recognise(feed("BA"), feed("AZ"))[0]
