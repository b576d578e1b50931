"""The dashboard. With TICKRUNNER_SCREENSHOTS set to a folder, the browser test also fills it."""

import os
import shutil

import pytest
import requests

from support.busy_home import fill
from support.helpers import HOLD, lines, start, wait_until

HOSTILE = "\"><img src=x onerror=alert(1)>{{7*7}}/../?#&'\u202e"


@pytest.fixture
def address(home):
    with start(home, "web", "--port", "0") as server:
        yield server.stdout.readline().strip()
        server.terminate()


def test_only_the_token_the_right_host_and_our_own_forms_get_in(home, address):
    base, browser = address.partition("/?")[0], requests.Session()
    assert [requests.get(url).status_code for url in (base, f"{base}/?token=é")] == [401, 401]
    assert requests.get(address, headers={"Host": "rebound.example"}).status_code == 400
    assert "runner import" in browser.get(address).text
    assert all("Nothing" in browser.get(f"{base}/{page}").text for page in ("outbox", "timeline"))
    home.add_job("a", command="true")
    form = {"action": "pause", "subject": "a"}
    assert [
        browser.post(f"{base}/act", form | csrf).status_code for csrf in ({}, {"csrf": "x"})
    ] == [403] * 2
    assert [browser.get(f"{base}/{page}").status_code for page in ("act", "run/9", "job")] == [
        405,
        404,
        404,
    ]
    home.write("registry.json", "{")
    assert "registry is broken" in browser.get(base).text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.slow
def test_in_chromium_with_125_jobs_and_100_000_runs(home, address):
    from playwright.sync_api import expect, sync_playwright

    names = fill(home, 100_000, [HOSTILE, "x" * 128, "slow"])
    home.write("says", f"</pre><script>alert(1)</script>{HOSTILE}")
    home.cli("edit", "--command", "cat says; cat says >&2", "--deliver", "file:box", "--", HOSTILE)
    home.cli("edit", "slow", "--command", HOLD)
    (home.path / "box").mkdir()

    with sync_playwright() as playwright:
        # Chromium's own background requests must not leave the machine.
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=offline
        ).new_page()
        surprises = []
        page.on("dialog", surprises.append)
        page.on("console", lambda message: surprises.append(message.text))

        def look(name):
            assert page.locator("script, img").count() == 0
            for width, height, scheme in ((375, 740, "dark"), (1120, 720, "light")):
                page.set_viewport_size({"width": width, "height": height})
                page.emulate_media(color_scheme=scheme)
                assert page.evaluate("document.documentElement.scrollWidth") <= width, name
                if folder := os.environ.get("TICKRUNNER_SCREENSHOTS"):
                    page.screenshot(path=f"{folder}/{name}-{scheme}.png")

        def click(name, role="link"):
            page.get_by_role(role, name=name, exact=True).first.click()

        page.goto(address)
        assert "token" not in page.url and page.locator(".jobs tbody tr").count() == 125
        assert page.locator(".jobs bdi").all_inner_texts()[:2] == [names[3], names[41]]
        look("overview")
        click("Timeline")
        look("timeline")
        click(names[2])
        expect(page.locator("svg")).to_have_count(2)
        look("job")
        click(names[1])
        click("Pause", "button")
        assert home.json("show", names[1])["state"] == "paused"
        click("Resume", "button")
        expect(page.locator("h1 .badge")).to_have_text("active")

        for name in ("slow", HOSTILE):
            click("Overview")
            page.locator(".jobs a", has_text=name).click()
            click("Run now", "button")
            if name == "slow":
                click("Cancel", "button")
                assert home.history("slow")[0]["status"] == "cancelled"
        wait_until(lambda: [each["status"] for each in home.json("outbox")] == ["dead"])
        page.locator("td.time a").first.click()
        assert page.locator("pre").all_text_contents() == [home.read("says")] * 2
        look("run")
        click("Outbox")
        look("outbox")
        (home.path / "box").rmdir()
        click("Retry", "button")
        expect(page.locator(".empty")).to_contain_text("Nothing is waiting")
        assert (lines(home, "box"), surprises) == ([home.read("says")], [])
