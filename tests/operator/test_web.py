"""The dashboard over plain HTTP, as a browser without JavaScript uses it."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from html import unescape
from zoneinfo import ZoneInfo

import pytest
import requests

from runner_builtins.operator.dashboard.axis import labels
from support.chats import reporting, texts
from support.graduating import DiskJob
from support.helpers import HOLD, at, held_pids, lines, release, sql, wait_until_settled


class Browser(requests.Session):
    def __init__(self, address):
        super().__init__()
        self.base = address.partition("/?")[0]
        self.get(address)

    def page(self, path):
        return unescape(self.get(self.base + path).text)

    def form(self, path, label):
        forms = re.findall(r"<form.*?</form>", self.get(self.base + path).text, re.DOTALL)
        form = next(each for each in forms if f"<button>{label}</button>" in each)
        return {k: unescape(v) for k, v in re.findall(r'name="(\w+)" value="([^"]*)"', form)}

    def submit(self, form):
        """The tone and the text of the notice."""
        page = self.post(f"{self.base}/act", form).text
        return tuple(map(unescape, re.search(r'<p class="banner (\w+)">(.*?)</p>', page).groups()))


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


@pytest.mark.slow
def test_a_link_with_the_token_keeps_its_page_and_never_leads_away(home, address):
    base, _, token = address.partition("/?")
    home.add_job("a b", command="true")
    assert requests.get(f"{base}/job?name=a+b&{token}").url == f"{base}/job?name=a+b"
    away = requests.get(f"{base}/\\elsewhere.invalid/?{token}", allow_redirects=False)
    assert away.headers["Location"] == "/"


@pytest.mark.slow
def test_a_form_that_comes_twice_acts_once(home, address):
    home.add_job("a", command="echo >> ran")
    browser = Browser(address)
    form = browser.form("/job?name=a", "Run now")
    with ThreadPoolExecutor() as pool:
        notices = list(pool.map(browser.submit, [form] * 2))
    wait_until_settled(home)
    assert {*notices, browser.submit(form)} == {("busy", "Started run 1.")}
    assert browser.submit(browser.form("/job?name=a", "Run now")) == ("busy", "Started run 2.")
    wait_until_settled(home)
    assert len(lines(home, "ran")) == 2


@pytest.mark.slow
def test_cancel_acts_only_on_the_run_that_the_page_showed(home, address):
    home.add_job("a", command=HOLD)
    for _ in range(3):
        home.cli("trigger", "a")
    held_pids(home)
    browser = Browser(address)
    first, stale = browser.form("/run/1", "Cancel"), browser.form("/job?name=a", "Cancel run 1")
    assert browser.submit(browser.form("/run/3", "Cancel")) == ("good", "Run 3 ended as cancelled.")
    assert [each["status"] for each in home.history()] == ["cancelled", "queued", "running"]
    browser.submit(first)
    home.cli("tick")
    held_pids(home, 2)
    assert browser.submit(stale) == ("warn", "It had ended already, so nothing was cancelled.")
    release(home)
    assert [each["status"] for each in home.history()] == ["cancelled", "ok", "cancelled"]


@pytest.mark.slow
@pytest.mark.parametrize("service", ["telegram", "discord", "slack"], indirect=True)
def test_retry_goes_on_at_the_part_that_failed_and_says_if_it_fails_again(home, service, address):
    parts = [str(number) * (1900 if service.name == "discord" else 3900) for number in range(4)]
    service.faults += [None, service.forbidden(), None, service.forbidden()]
    reporting(home, "\n".join(parts), service.target, {"alert": "file:alerts"})
    home.tick(at("08:00"))
    browser = Browser(address)
    assert "1 of 4 parts sent" in browser.page("/outbox")
    tone, notice = browser.submit(browser.form("/outbox", "Retry"))
    assert (tone, texts(service)) == ("bad", parts[:2]) and "did not reach" in notice
    form = browser.form("/outbox", "Retry")
    assert [browser.submit(form)[0] for _ in "ab"] == ["good", "good"]
    assert (texts(service), home.json("outbox"), lines(home, "ran")) == (parts, [], [""])


@pytest.mark.slow
def test_odd_arguments_get_a_page_and_no_crash(home, address):
    home.write_registry([{"name": "a", "command": "true"}, {"name": "b", "timout": 1}, 7, {}])
    home.run("a")
    browser = Browser(address)
    pages = ["/?", "/timeline?", "/flow?", "/events?", "/outbox?", "/run/1?"]
    for page in [*pages, "/job?name=a&", "/job?name=b&"]:
        for value in ("", "-1", "7", "9" * 30, "x%00"):
            keys = ("page", "before", "attempt", "show", "span", "only", "q")
            answer = browser.get(browser.base + page + "&".join(f"{key}={value}" for key in keys))
            assert answer.status_code == (404 if (page, value) == ("/run/1?", "7") else 200), page


@pytest.mark.slow
def test_behind_a_long_queue_the_job_page_offers_the_run_that_goes_on(home, address):
    home.add_job("a", command=HOLD)
    for _ in range(2):
        home.cli("trigger", "a")
    held_pids(home)
    columns = "job, slot, last_slot, trigger, status, claimed_at"
    for _ in range(6):
        sql(home, f"INSERT INTO runs ({columns}) SELECT {columns} FROM runs WHERE id > 1")
    page = Browser(address).page("/job?name=a")
    home.cli("cancel", "a")
    assert "Cancel run 1<" in page and '"/run/1">Watch it' in page


@pytest.mark.slow
def test_a_stale_page_does_not_repeat_a_run_whose_retry_is_over(home, address):
    command = "echo >> ran; [ -e mended ]"
    home.add_job("a", schedule="* * * * *", command=command, retries=1, retry_delay="1h")
    home.cli("tick", "--wait")
    browser = Browser(address)
    stale = [browser.form("/job?name=a", "Run now"), browser.form("/run/1", "Try now")]
    home.write("mended", "")
    assert browser.submit(browser.form("/run/1", "Try now")) == ("busy", "Started run 1.")
    wait_until_settled(home)
    refusal = "warn", "Run 1 no longer waits to retry, so nothing was started."
    assert [browser.submit(form) for form in stale] == [refusal] * 2
    assert len(lines(home, "ran")) == 2


@pytest.mark.slow
def test_nothing_looks_well_without_a_ledger_or_a_registry(home, address):
    home.add_job("a", schedule="@daily", command="true")
    home.cli("tick", "--wait")
    browser = Browser(address)
    home.write("var/ledger.db", "no database " * 1000)
    page = browser.page("/")
    assert "Nothing can run" in page and "good" not in page and "undelivered" not in page
    (home.path / "registry.json").unlink()
    assert re.search(r'banner bad">\S+registry.json does not exist', browser.page("/"))
    assert browser.get(f"{browser.base}/static/style.css").ok


@pytest.mark.slow
def test_pages_keep_a_jobs_backticks_and_tell_of_its_zone_and_its_pause(home, address):
    home.add_job("a", command="echo 'expected `;` or `' >&2; false")
    home.add_job("b", schedule="0 9 * * *", command="true", timezone="Asia/Kolkata")
    home.add_job("c", schedule="61 * * * *", command="true")
    home.run("a")
    home.cli("pause", "b", "--until", "3h")
    browser = Browser(address)
    story = browser.page("/job?name=a").partition("card story")[2].partition("</section>")[0]
    assert "expected `;` or `." in story and "<code>runner logs a</code>" in story
    assert "at 09:00 (Asia/Kolkata)" in browser.page("/")
    assert all(re.search("resumes <time.*>in 2h5", browser.page(p)) for p in ("/", "/timeline"))
    assert "Run now" not in browser.page("/job?name=c")


@pytest.mark.parametrize("first", ["2026-03-27T00:00+01:00", "2026-10-23T00:00+02:00"])
def test_the_timeline_names_every_day_across_a_change_of_the_clocks(first):
    start, zone = datetime.fromisoformat(first).timestamp(), ZoneInfo("Europe/Berlin")
    steps = [datetime.fromtimestamp(start + n * 21600, zone).isoformat() for n in range(17)]
    assert labels(steps, 21600, 24)[::4] == ["Fri", "Sat", "Sun", "Mon", "Tue"]
    assert labels(steps, 21600, 24).count("") == 12
    hours = [f"2026-01-01T{hour:02}:00+05:30" for hour in range(3, 9)]
    assert labels(hours, 3600, 4) == ["", "04:00", "", "", "", "08:00"]


@pytest.mark.slow
def test_the_runs_that_a_script_has_answered_count_as_free(home, models, address):
    job = DiskJob(home, models)
    job.promote()
    browser = Browser(address)
    assert ", $0.0005" in browser.page("/")
    job.record(range(20, 36))
    page = browser.page("/job?name=a")
    assert "typically $0.00, at most $0.0005" in page and "it has answered 16 runs" in page
    overview = browser.page("/")
    assert ", $0.0005" not in overview and "Saved by scripts" in overview
