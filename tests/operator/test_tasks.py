"""Whole tasks in the dashboard, in Chromium, at the size of a desktop and of a phone."""

import pytest

from support.helpers import HOLD, at, lines, release, start, wait_until, wait_until_settled

pytestmark = pytest.mark.slow

DAY = "2024-01-08"
HOSTILE = "\"><img src=x onerror=alert(1)>{{7*7}}/../?#&'\u202e"


def test_mending_a_failing_job(home, tab):
    script = r"echo >> ran; [ -e mended ] || { printf '\033[31mno route\033[0m\n' >&2; exit 1; }"
    home.add_job("backup", schedule="0 0 1 1 *", command=script)
    home.cli("tick")
    home.run("backup")
    tab.go("/")
    tab.sees("exit code 1: no route", ".jobs .name")
    tab.follow("backup")
    assert tab.text("h1 .badge") == "failing" and "mend it" in tab.text(".story")
    home.write("mended", "")
    tab.button("Run now").dblclick(delay=60)
    tab.sees("active", "h1 .badge")
    tab.sees("It is well", ".story")
    assert "mend" not in tab.text(".story") and len(lines(home, "ran")) == 2


def test_watching_a_run_and_running_it_again_for_its_slot(home, tab):
    command = rf"printf '\033[1mfor %s\033[0m\n' $RUNNER_SLOT; {HOLD}; echo done"
    home.add_job("slow", schedule="0 8 * * *", command=command)
    home.tick(at("08:00", DAY), wait=False)
    tab.sees("1 running", ".figures")
    tab.follow("slow")
    tab.follow("Watch it")
    tab.sees(f"for {DAY}T08:00", "pre")
    tab.button("Cancel").focus()
    tab.page.evaluate("window.sameDocument = true")
    tab.look("running")
    release(home)
    tab.sees("ok", "h1 .badge")
    assert tab.text("pre").split()[-1] == "done" and "[" not in tab.text("pre")
    assert tab.page.evaluate("window.sameDocument")

    tab.press("Run again")
    tab.sees("run 2 ok", "h1")
    tab.sees("Mon 8 Jan 2024 08:00 UTC (manual)", ".facts")
    assert f"for {DAY}T08:00" in tab.text("pre") and home.history()[0]["past"]


def test_a_job_that_waits_to_retry(home, tab):
    command = "echo >> ran; echo try $(wc -l < ran); [ -e mended ]"
    home.add_job("a", schedule="* * * * *", command=command, retries=2, retry_delay="5h30m")
    home.cli("tick", "--wait")
    tab.go("/")
    tab.sees("retry in 5h2", ".jobs")
    assert home.history()[0]["retry_at"][11:16] in home.cli("list").stdout
    tab.follow("a")
    assert tab.page.locator("h1 .badge.warn").inner_text() == "retrying"
    home.write("mended", "")
    tab.press("Run now")
    tab.sees("active", "h1 .badge")
    tab.page.locator(".runs a").click()
    assert tab.text("pre") == "try 2"
    tab.follow("Attempt 1")
    tab.sees("try 1", "pre")
    assert [(each["status"], each["attempt"]) for each in home.history()] == [("ok", 2)]


def test_clearing_the_outbox(home, tab):
    home.write("says", f"</pre><script>alert(1)</script>{HOSTILE}")
    home.add_job(HOSTILE, command="cat says; cat says >&2", deliver="file:box")
    (home.path / "box").mkdir()
    for _ in range(3):
        home.run(HOSTILE)
    tab.follow("Outbox")
    tab.follow("run 1")
    assert tab.page.locator("pre").all_text_contents() == [home.read("says")] * 2
    tab.look("hostile")
    tab.follow("Outbox")
    tab.press("Retry")
    tab.sees("Message 1 did not reach file:box", "aside .banner.bad:visible")

    tab.page.locator("summary").first.press("Enter")
    tab.page.get_by_label("Another target").first.fill("file:elsewhere")
    with tab.page.expect_response(lambda answer: answer.url.endswith("/outbox")):
        pass  # What was typed outlasts a refresh.
    tab.look("outbox-open")
    tab.press("Send there")
    tab.sees("Message 1 has reached file:elsewhere", "aside .good")
    tab.page.locator("summary").first.click()
    tab.press("Drop")
    (home.path / "box").rmdir()
    tab.press("Retry")
    tab.sees("Nothing is waiting", ".empty")
    assert lines(home, "box") == lines(home, "elsewhere") == [home.read("says")]


def test_approving_and_denying_with_the_keyboard_alone(home, tab):
    jobs = [{"name": name, "command": f"echo {name} draft"} for name in ("yes", "no")]
    home.write_registry(jobs, defaults={"approval": "deliver", "deliver": "file:out"})
    home.run("yes")
    home.run("no")
    tab.sees("no draft", "main")
    for wanted, notice in (("Approve", "Run 1 is approved"), ("Deny", "Run 2 is denied")):
        for _ in range(20):
            tab.page.keyboard.press("Tab")
            if tab.page.evaluate("document.activeElement.textContent") == wanted:
                break
        tab.page.keyboard.press("Enter")
        tab.sees(notice, "aside")
    wait_until_settled(home)
    assert wait_until(lambda: lines(home, "out")) == ["yes draft"]


def test_pausing_a_failing_job_and_removing_it(home, tab):
    home.add_job("a", schedule="0 0 1 1 *", command="echo no disk >&2; false")
    home.run("a")
    tab.go("/job?name=a")
    tab.press("Pause")
    tab.follow("Overview")
    tab.follow("Paused 1")
    assert (
        "1 paused" in tab.text(".figures") and "it was failing: exit code 1: no disk" in tab.text()
    )
    tab.follow("a")
    tab.press("Resume")
    assert tab.text("h1 .badge") == "failing"

    good = home.read("registry.json")
    home.write("registry.json", "{")
    tab.follow("Overview")
    assert "The registry is broken" in tab.text("h1") and tab.all(".jobs bdi") == ["a"]
    tab.look("broken")
    home.write("registry.json", good)
    home.cli("remove", "a")
    tab.go("/run/1")
    tab.follow("a")
    assert "has been removed" in tab.text(".story") and "no disk" in tab.text(".runs")
    tab.look("removed")


def test_getting_back_in_after_a_restart(home, blank_tab):
    tab = blank_tab
    home.add_job("a b", command="true")
    with start(home, "web", "--port", "0") as server:
        tab.enter(server.stdout.readline().strip())
        tab.follow("a b")
        server.terminate()
    tab.sees("does not answer", "#offline")
    with start(home, "web", "--port", tab.base.rpartition(":")[2]) as server:
        try:
            address = server.stdout.readline()
            tab.sees("This tab needs the token", "h1")
            assert tab.all("a") == []
            tab.look("locked")
            tab.page.get_by_label("Address or token").fill(address)
            tab.press("Open")
            assert tab.page.url == f"{tab.base}/job?name=a+b" and "a b" in tab.text("h1")
        finally:
            server.terminate()
