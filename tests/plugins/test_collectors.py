import pytest

XML = {"Content-Type": "application/xml"}


def rss(*numbers, title="Item"):
    item = "<item><guid>id{0}</guid><title>{1} {0}</title><link>/p/{0}</link></item>"
    items = "".join(item.format(number, title) for number in numbers)
    return f'<rss version="2.0"><channel><title>t</title>{items}</channel></rss>'


def test_feed_reports_each_item_once_and_loses_none_past_the_limit(home, site):
    home.add_job("a", collector="feed", params={"url": f"{site.url}/rss", "limit": 2})

    def news(*numbers):
        site.pages["/rss"] = (200, XML, rss(*numbers).encode())
        output = home.run("a")["output"] or ""
        return [number for number in range(10) if f"Item {number}" in output]

    assert news(1) == [1]
    assert news(1) == []
    assert news(4, 3, 2, 1) == [2, 3]
    assert news(4, 3, 2) == [4]
    assert news(4, 3, 2, 1) == []


def test_feed_reads_atom_in_its_declared_encoding(home, site):
    atom = """<?xml version="1.0" encoding="iso-8859-1"?><feed xmlns="http://www.w3.org/2005/Atom">
        <entry><id>1</id><title>Café &amp; co</title><link href="/p/1"/>
        <summary type="html">&lt;b&gt;Bold&lt;/b&gt; news</summary></entry></feed>"""
    site.pages["/atom"] = (200, XML, atom.encode("latin-1"))
    home.add_job("a", collector="feed", params={"url": f"{site.url}/atom"})
    output = home.run("a")["output"]
    assert all(text in output for text in ("Café & co", f"{site.url}/p/1", "Bold news"))


@pytest.mark.parametrize(
    ("page", "said"),
    [((200, {}, b"<html>Log in</html>"), "not a readable"), ((503, XML, rss(1).encode()), "503")],
)
def test_feed_fails_rather_than_falls_silent(home, site, page, said):
    site.pages["/rss"] = page
    home.add_job("a", collector="feed", params={"url": f"{site.url}/rss"})
    entry = home.run("a")
    assert entry["status"] == "failed" and said in entry["reason"]


@pytest.mark.parametrize(
    ("params", "page", "status"),
    [
        ({"contains": "wél"}, (200, {}, "all is wéll".encode()), "ok"),
        ({"contains": "well"}, (200, {}, b"down"), "failed"),
        ({}, (500, {}, b""), "failed"),
        ({"status": 401}, (401, {}, b""), "ok"),
        ({"timeout": 0.3}, "stall", "failed"),
    ],
)
def test_http_check_is_silent_or_fails(home, site, params, page, status):
    site.pages["/"] = site.stall if page == "stall" else page
    home.add_job("a", collector="http_check", params={"url": site.url, **params})
    entry = home.run("a")
    assert (entry["status"], entry["silent"]) == (status, status == "ok")


def test_disk_fails_only_past_its_threshold(home):
    home.add_job("fine", collector="disk", params={"max_percent": 100})
    home.add_job("full", collector="disk", params={"max_percent": 100, "min_free_gb": 1e9})
    assert (home.run("fine")["silent"], home.run("full")["reason_code"]) == (True, "check_failed")
