"""The `page` and `json` collectors."""

import json
import random
import subprocess
import sys

import pytest

from fakes.context import context
from runner.api import JobError
from runner_builtins.collectors import checks, diff, snapshot
from runner_builtins.collectors.json_value import json_value
from runner_builtins.collectors.page import page
from support.web import Site, tagged


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        yield site


@pytest.fixture
def ctx():
    ctx = context()
    ctx.redact = str
    return ctx


@pytest.fixture
def look(site, ctx):
    def look(body, kind="text/html; charset=utf-8", **params):
        site.pages["/p"] = body if callable(body) or isinstance(body, tuple) else tagged(body, kind)
        output = page(ctx, f"{site.url}/p", **params)
        ctx.checkpoint = json.loads(json.dumps(ctx.checkpoint))
        return output.replace(site.url, "").splitlines()

    return look


@pytest.fixture
def read(site, ctx):
    def read(value, path="v", **params):
        site.pages["/j"] = (200, {}, json.dumps({"v": value}).encode())
        output = json_value(ctx, f"{site.url}/j", path, **params)
        ctx.checkpoint = json.loads(json.dumps(ctx.checkpoint))
        return output.replace(f" at {site.url}/j", "")

    return read


def test_a_change_is_reported_once_with_its_surroundings(look, site):
    body = "<h1>Shop</h1><h2>Tea</h2><p>Now <b>{}</b> €</p><p>In stock</p><p>Bye</p>".format
    assert look(body(4)) == []
    assert look(body(5)) == [
        "/p changed (1 line added, 1 removed)",
        *("  Tea", "- Now 4 €", "+ Now 5 €", "  In stock"),
    ]
    assert look(body(5)) == []
    assert "If-None-Match" in site.requests[-1].headers


@pytest.mark.parametrize(
    ("old", "new", "params"),
    [
        ("a<script>1</script><style>1</style><!--1-->", "a<script>2</script><!--2-->", {}),
        ("<p>a b</p>", "<p>\n  a\r\n&nbsp;b </p>", {}),
        ("<b>a</b> <b>b</b>", "<b>a</b><b>b</b>", {}),
        ("<p>a b</p>", "<p>a<br>b</p>", {}),
        ("<p>a at 10:00<p>1 views", "<p>a at 11:30", {"ignore": [r"\d+:\d+", r"^\d+ views$"]}),
        ("<ul><li>a<li>b</ul>", "<ul><li>a<li>c</ul>", {"selector": "li:first-child"}),
        ("<a href=/1>a</a>", "<a href=/2>a</a>", {}),
    ],
)
def test_what_is_not_a_change(look, old, new, params):
    assert look(old, **params) + look(new, **params) == []


@pytest.mark.parametrize(
    ("body", "params", "line"),
    [
        ("<table><tr><td>a<td>{}<tr><td>b</table>", {}, "a | 2"),
        ("<div>a<div>{}</div></div>", {"selector": "div"}, "2"),
        ("<pre>a\n{}</pre>", {}, "2"),
        ("<a href=/{}>a</a>", {"links": True}, "a (/2)"),
        ("<img alt='stock {}'>", {}, "stock 2"),
        ("<script id=d>[{}]</script>", {"selector": "#d"}, "[2]"),
        ("a\n<b> {}", {"kind": "text/plain"}, "<b> 2"),
        ("<div>" * 1500 + "{}", {}, "2"),
    ],
    ids=range(8),
)
def test_how_a_change_reads(look, body, params, line):
    look(body.format(1), **params)
    assert [each for each in look(body.format(2), **params) if each[0] == "+"] == [f"+ {line}"]


@pytest.mark.parametrize(
    ("head", "encoding", "kind"),
    [
        ("", "koi8-r", "text/html; charset=koi8-r"),
        ("<meta charset=windows-1251>", "cp1251", "text/html"),
        ("", "utf-8", "text/html"),
        ("", "utf-16", "text/html"),
    ],
)
def test_a_page_is_read_in_its_encoding(look, head, encoding, kind):
    look("<p>old")
    assert look(f"{head}<p>Новая цена".encode(encoding), kind)[-1] == "+ Новая цена"


@pytest.mark.parametrize("edit", [{"selector": "p"}, {"ignore": "menu"}])
def test_an_edit_starts_afresh_despite_a_304(look, edit):
    look("<h1>menu</h1><p>1")
    assert look("<h1>menu</h1><p>1", **edit) == []
    assert look("<h1>menu</h1><p>2", **edit)[1:] == ["- 1", "+ 2"]


def test_a_redirect_to_an_older_page_is_not_hidden_by_a_304(look, site):
    def dated(text):
        whole = (200, {"Last-Modified": "Mon, 05 Jan 2026 08:00:00 GMT"}, text)
        return lambda asked: (304, {}, b"") if asked.headers["If-Modified-Since"] else whole

    site.pages |= {"/1": dated(b"one"), "/2": dated(b"two")}
    look((302, {"Location": "/1"}, b""))
    assert look((302, {"Location": "/2"}, b""))[1:] == ["- one", "+ two"]


@pytest.mark.parametrize(
    ("body", "params", "said"),
    [
        ("<p>a", {"selector": "#price"}, "finds nothing"),
        ("<div id=app></div>", {"selector": "#app"}, "no text to watch"),
        ("<p>a", {"ignore": ".*"}, "removes all"),
        ("%PDF", {"kind": "application/pdf"}, "not text"),
        ((503, {}, b"busy"), {}, "answered 503"),
    ],
)
def test_a_page_that_cannot_be_watched_fails(look, body, params, said):
    with pytest.raises(JobError, match=said):
        look(body, **params)


def test_text_that_goes_away_is_a_change(look):
    look("<ul><li>a</ul>", selector="ul")
    assert look("<ul></ul>", selector="ul")[1:] == ["- a"]


def test_a_page_too_large_to_keep_is_still_watched(look, monkeypatch):
    monkeypatch.setattr(snapshot, "_MAX_BYTES", 1)
    assert look("a") + look("<p>a") == []
    assert "too large to keep" in look("b")[0]


def test_a_large_diff_is_short_and_a_long_line_shows_where_it_differs():
    old = [f"row {n}" for n in range(20_000)]
    said = diff.describe("p", old, [row + "!" * (n % 2) for n, row in enumerate(old)])
    assert "10000 lines added" in said and "- row 1\n+ row 1!" in said and len(said) < 4000
    said = diff.describe("p", ["a " * 5000 + "old"], ["a " * 5000 + "new"])
    assert "a old\n" in said and said.endswith("a new") and len(said) < 300


def test_the_quick_diff_turns_the_old_lines_into_the_new():
    chance = random.Random(1)
    for _ in range(300):
        old, new = (chance.choices("abcde", k=chance.randrange(9)) for _ in range(2))
        patched = list(old)
        for i, i_end, j, j_end in reversed(list(diff._in_one_pass(old, new))):
            patched[i:i_end] = new[j:j_end]
        assert patched == new


def test_half_of_a_character_on_a_page_is_a_question_mark(look):
    look(b"tea", "text/html; charset=utf-7")
    assert look(b"+2AA- tea", "text/html; charset=utf-7")[-1] == "+ ? tea"


def test_a_threshold_is_reported_on_crossing_and_on_return(read):
    assert [read(each, above=10, below=2) for each in (5, 10, "10.5", 12, [1], " 3 ", 4)] == [
        *("", "", "v is 10.5, now above 10 (it was 10)", ""),
        *("v is 1, now below 2 (it was 12)", "v is 3, no longer below 2 (it was 1)", ""),
    ]


def test_a_value_that_starts_past_its_threshold_is_reported_once(read):
    assert [read(1, above=0), read(2, above=0)] == ["v is 1, already above 0", ""]


def test_without_a_threshold_any_change_is_reported(read):
    assert [read(each) for each in (0, 0.0, False, [])] == [
        *("", "", "v changed from 0 to false", "v changed from false to []")
    ]
    read({"a": 1, "b": 2})
    assert read({"b": 2, "a": 1}) == ""
    assert read({"a": 1, "b": 2, "c": 3}).splitlines()[2] == '+   "c": 3'
    assert read({"a": 9}, path="v.a") == ""


@pytest.mark.parametrize(
    ("value", "params", "said"),
    [
        (1, {"path": "w"}, "finds nothing"),
        ([{"a": 1}], {"path": "v[*].b"}, "finds nothing"),
        (1, {"path": "{a: w}"}, "finds nothing"),
        (1, {"path": "length(w)"}, "cannot take null"),
        ("inf", {"path": "floor(to_number(v))"}, "cannot be worked out"),
        *((each, {"above": 1}, "not a plain number") for each in ("1,234", "NaN", True, [1, 2])),
    ],
)
def test_a_value_that_cannot_be_watched_fails(read, value, params, said):
    with pytest.raises(JobError, match=said):
        read(value, **params)


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        (checks.page_problems, {"selector": "a:has(b)"}, {"selector": "a["}),
        (checks.page_problems, {"selector": "a"}, {"selector": "a::before"}),
        (checks.page_problems, {"ignore": "a"}, {"ignore": ["a", "("]}),
        (checks.page_problems, {"url": "${URL}"}, {"url": "example.com"}),
        (checks.json_problems, {"path": "a[0:2]"}, {"path": "a["}),
        (checks.json_problems, {"path": "not_null(a, b)"}, {"path": "a.lenght(b)"}),
        (checks.json_problems, {"path": "length(a)"}, {"path": "length(a, b)"}),
        (checks.json_problems, {"path": "sort_by(a, &b)"}, {"path": "&b"}),
        (checks.json_problems, {"path": "map(&a, b)"}, {"path": "not_null(a, &b)"}),
        (checks.json_problems, {"path": "max_by(a, &[b])"}, {"path": "max_by(a, &[&b])"}),
        (checks.json_problems, {"path": "(a)"}, {"path": "(" * 2000}),
        (checks.json_problems, {"above": 2, "below": 1}, {"above": 1, "below": 2}),
        (checks.certificate_problems, {"host": "[::1]:8443"}, {"host": "a:b"}),
        (checks.certificate_problems, {"host": "https://a/b"}, {"host": ""}),
    ],
)
def test_mistakes_are_found(check, good, bad):
    assert (len(check(good)), len(check(bad))) == (0, 1)


@pytest.mark.slow
def test_validate_names_each_mistake(home, site):
    home.add_job("a", collector="page", params={"url": site.url, "selector": "a[", "ignore": "("})
    home.add_job("b", collector="json", params={"url": site.url, "path": "a..b"})
    home.add_job("c", collector="certificate", params={"host": "localhost:tls"})
    result = home.cli("validate", exits=None)
    assert result.returncode
    for name in ("selector", "ignore", "path", "host"):
        assert f"params.{name}" in result.stdout + result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("collector", "params"), [("page", {}), ("json", {"path": "@"})])
def test_a_renewed_secret_neither_restarts_the_watch_nor_shows(home, site, collector, params):
    params = {"url": f"{site.url}/s?t=${{CODE}}", "headers": {"X-Code": "${CODE}"}, **params}
    home.add_job("a", collector=collector, params=params, secrets=["CODE"])
    outputs = []
    for code, price in (("sesame-one", 1), ("sesame-two", 1), ("sesame-two", 2)):
        home.write(".env", f"CODE={code}")
        site.pages[f"/s?t={code}"] = tagged(f'"{code} costs {price}"')
        outputs.append(home.run("a")["output"] or "")
        assert site.requests[-1].headers["X-Code"] == code
    assert outputs[:2] == ["", ""] and "[redacted] costs 2" in outputs[2]
    assert "sesame" not in outputs[2]


@pytest.mark.slow
def test_loading_the_collectors_imports_none_of_their_work():
    names = {"page", "json_value", "certificate", "feed", "github_prs"}
    code = "".join(f"import runner_builtins.collectors.{name};" for name in names)
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}import sys;print(*sys.modules)"]
    )
    modules = set(loaded.decode().split())
    assert {each.split(".")[2] for each in modules if ".collectors." in each} == names
    assert not modules & {"bs4", "soupsieve", "jmespath", "ssl"}
