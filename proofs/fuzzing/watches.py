"""What a server may answer to the collectors `page`, `json` and `feed`. Nothing is fetched."""

import json
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

from hypothesis import strategies as st

from fuzzing.engine import Fuzzer, check_refusal, promptly
from fuzzing.grammar import ODD, joined, mostly, one_of, roughly, spelt
from runner.api import JobError, Reply
from runner_builtins.collectors import checks, feed_list, json_watch, page_watch

_URL = "https://e.example/a"
PATTERN = roughly(
    st.sampled_from([r"^ok \d+$", "(?i)error|fail", r"[a-z]{2,3}\b", "(?P<a>x)(?P=a)"])
)
SELECTOR = roughly(
    st.sampled_from(
        ["p", "div > p, li", "a[href^='/']", "tr:nth-child(2n+1) td", ":not(.a)", "p:has(b)"]
    )
)
JSON_PATH = roughly(
    st.sampled_from(
        [
            *["a", "b", "@"] * 3,
            *("a.b", "a[0]", "[?a > `1`].b", "a[::2]", "{x: a, y: b}", "*.a | [0]"),
            *("sum(a)", "avg(a)", "ceil(a)", "floor(to_number(a))", "length(@)", "sort_by(@, &a)"),
            *("max(a)", "merge(a, b)", "join(', ', a)", "contains(a, b)", "to_string(@)"),
        ]
    )
)
_CHARSET = st.sampled_from(["utf-8", "latin-1", "utf-16", "shift_jis", "utf-7", "hex", "idna", "x"])
_WORDS = joined(
    " ",
    st.sampled_from(
        ["news", "12", "é", "日本", "&amp;", "&#xD83D;", "&#99999999999;", "+2AA-", *ODD]
    ),
    1,
    4,
)
_LINK = st.sampled_from(["/x", "https://e.example/1", "//[", "javascript:x", "?a=\ud800", ""])
_TAG = st.sampled_from(["p", "div", "li", "td", "tr", "table", "pre", "b", "script", "svg", "body"])
_HTML = st.recursive(
    one_of(
        *(
            _WORDS,
            _WORDS,
            "<br>",
            "<img alt='a'>",
            "<!-- a -->",
            "<![CDATA[a]]>",
            "<![a]>",
            "<?a?>",
        ),
        spelt("<meta charset='{}'>", _CHARSET),
        spelt("<a href='{}'>{}</a>", _LINK, _WORDS),
    ),
    lambda inner: one_of(
        spelt("<{0}>{1}</{0}>", _TAG, inner), spelt("<{}>{}", _TAG, inner), joined("", inner, 2, 3)
    ),
    max_leaves=8,
)
_JSON = st.recursive(
    st.sampled_from(
        [
            *["1", "-2.5", "3.0", '"text"'] * 4,
            *("1e400", "NaN", "9" * 400, "9" * 5000, "null", "true", "[]"),
            *('"7"', '"a"', '"inf"', '"\\ud800"', '"a\\nb"', "[" * 900 + "]" * 900),
        ]
    ),
    lambda inner: one_of(
        spelt("[{}]", joined(",", inner, 1, 3)), *[spelt('{{"a": {}, "b": {}}}', inner, inner)] * 2
    ),
    max_leaves=5,
)
_DATE = st.sampled_from(["Mon, 07 Jan 2030 08:00:00 GMT", "2030-01-07T08:00Z", "0001-01-01", "x"])
_RSS_ITEM = "<item><title>{}</title><link>{}</link><pubDate>{}</pubDate><description>{}"
_ATOM_ITEM = '<entry><title>{}</title><link href="{}"/><updated>{}</updated><summary type="html">{}'
_FEED = one_of(
    *(
        spelt(
            '<?xml version="1.0" encoding="{}"?>' + whole,
            _CHARSET,
            joined("", spelt(item, _WORDS, _LINK, _DATE, _HTML), 0, 3),
        )
        for whole, item in [
            ('<rss version="2.0"><channel>{}</channel></rss>', f"{_RSS_ITEM}</description></item>"),
            (
                '<feed xmlns="http://www.w3.org/2005/Atom">{}</feed>',
                f"{_ATOM_ITEM}</summary></entry>",
            ),
        ]
    )
)


def _cases(kind, bodies, **params):
    content_type = mostly(kind, roughly(spelt(kind + "; charset={}", _CHARSET)), odds=2)
    versions = st.lists(roughly(bodies), min_size=2, max_size=2)
    return st.fixed_dictionaries({"type": content_type, "bodies": versions, **params})


def _page(ctx, case):
    if checks.page_problems(case):
        return None
    return page_watch.watch(ctx, _URL, case["selector"], case["ignore"], case["links"], 1, {})


def _json(ctx, case):
    if checks.json_problems(case):
        return None
    return json_watch.watch(ctx, _URL, case["path"], case["above"], None, 1, {})


def _feed(ctx, _):
    return feed_list.report(ctx, [_URL], {}, 1, 10_000, "newest", 300)


@contextmanager
def _checker(collect, _folder):
    served = []

    def check(case):
        ctx = SimpleNamespace(env={}, checkpoint={}, redact=str, seconds_left=60)
        try:
            for body in case["bodies"]:
                body, headers = body.encode(errors="surrogatepass"), {"content-type": case["type"]}
                served[:] = [Reply("e.example", _URL, 200, "OK", headers, body)]
                for is_repeat in (False, True):
                    with promptly():
                        if (report := collect(ctx, case)) is None:
                            return False
                    assert not (is_repeat and report), f"nothing has changed, and it says {report}"
                    ctx.checkpoint = json.loads(json.dumps(ctx.checkpoint))
        except JobError as error:
            return check_refusal(error, JobError)
        return True

    with (
        patch.object(page_watch, "fetch_if_changed", lambda *_: (served[0], {})),
        patch.object(feed_list, "fetch_if_changed", lambda *_: (served[0], {})),
        patch.object(json_watch, "fetch", lambda *_: served[0]),
    ):
        yield check


_PAGES = _cases(
    "text/html",
    _HTML,
    selector=mostly(None, SELECTOR, odds=2),
    ignore=st.lists(PATTERN, max_size=1),
    links=st.booleans(),
)
_OBJECT = spelt('{{"a": {}, "b": {}}}', _JSON, _JSON)
_DOCUMENTS = _cases(
    "application/json", mostly(_OBJECT, _JSON), path=JSON_PATH, above=one_of(None, None, 2)
)
FUZZERS = {
    "page": Fuzzer(_PAGES, partial(_checker, _page)),
    "json": Fuzzer(_DOCUMENTS, partial(_checker, _json)),
    "feed": Fuzzer(_cases("application/xml", _FEED), partial(_checker, _feed)),
}
