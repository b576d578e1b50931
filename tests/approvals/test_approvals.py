import re

import pytest

from support.agents import ending
from support.helpers import at, lines, sql, wait_until, wait_until_settled

DRAFT = 'echo ran >> log; echo moved > "$RUNNER_CHECKPOINT"; echo draft'


def asking(home, approval, **fields):
    home.write("scripts/a.sh", DRAFT)
    job = {"name": "a", "schedule": "0 * * * *", "script": "a.sh", "approval": approval}
    job |= {"deliver": "file:out", "save_to": "saved"} | fields
    after = {"name": "b", "after": "a", "command": "true"}
    home.write_registry([job, after], settings={"alert": "file:asked", "max_parallel": 1})


def questions(home):
    return home.read("asked").count("❓")


def effects(home):
    checkpoint = home.json("show", "a")["checkpoint"]
    return lines(home, "out"), lines(home, "saved"), len(home.history("b")), checkpoint


NOTHING, ALL = ([], [], 0, None), (["draft"], ["draft"], 1, "moved\n")


@pytest.mark.parametrize("before", ["run", "deliver"])
def test_a_run_waits_as_a_row_and_goes_on_once_when_approved(home, before):
    asking(home, before)
    home.tick(at("08:00"))
    assert home.tick(at("09:00"))[0]["reason_code"] == "overlap"
    assert (effects(home), questions(home)) == (NOTHING, 1)
    assert lines(home, "log") == ["ran"] * (before == "deliver")
    assert ("script: a.sh" if before == "run" else "\ndraft\n") in home.read("asked")
    assert [each["id"] for each in home.json("approvals")] == [1]
    assert "runner approve 1" in home.cli("why", "a").stdout
    assert len(home.json("status")["approvals"]) == 1

    approval = home.json("approve", "1")["approval"]
    assert (approval["decision"], approval["via"]) == ("approved", "command line")
    assert "is settled: approved by" in home.cli("deny", "1", exits=1).stderr
    wait_until(lambda: lines(home, "out"))
    wait_until_settled(home)
    assert (effects(home), lines(home, "log"), home.json("approvals")) == (ALL, ["ran"], [])


def test_a_denial_moves_the_checkpoint_and_an_expiry_does_not(home):
    asking(home, {"before": "deliver", "expires": "30m"})
    home.tick(at("08:00"))
    home.tick(at("08:31"))
    assert (ending(home.history()[0]), effects(home)) == (("skipped", "approval_expired"), NOTHING)
    assert "expired, which counts as a refusal" in home.read("asked")
    home.cli("approve", "1", exits=1)

    home.tick(at("09:00"))
    home.cli("deny", "2", "--reason", "too soon")
    wait_until_settled(home)
    assert home.history()[0]["reason"].endswith("(command line): too soon")
    assert effects(home) == ([], [], 0, "moved\n")


def test_a_silent_run_or_a_shut_gate_asks_nothing(home):
    asking(home, "deliver", script=None, command="true")
    assert home.tick(at("08:00"))[0]["silent"]
    asking(home, "run", require={"file": "never"})
    assert home.tick(at("09:00"))[0]["reason_code"] == "gate_unmet" and lines(home, "asked") == []


@pytest.mark.parametrize(
    "change",
    [
        lambda home: home.write("scripts/a.sh", f"{DRAFT} # changed"),
        lambda home: home.cli("edit", "a", "--env", "X=1"),
        lambda home: home.cli("edit", "a", "--unset", "approval"),
    ],
    ids=["script", "field", "approval removed"],
)
@pytest.mark.parametrize("is_noticed", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_an_approval_covers_only_what_was_shown(home, change, is_noticed):
    asking(home, "run")
    home.tick(at("08:00"))
    change(home)
    if is_noticed:
        home.tick(at("08:01"))
    else:
        home.cli("approve", "1")
    wait_until(lambda: questions(home) == 2)
    assert "has changed" in home.cli("approve", "1", "--question=1", exits=1).stderr
    assert lines(home, "log") == []
    home.cli("approve", "1")
    wait_until_settled(home)
    assert lines(home, "log") == ["ran"]


def test_scripts_are_found_however_a_command_names_them(home):
    forms = ["$RUNNER_HOME/scripts/1.sh", "(cd scripts && ./2.sh)", "sh scripts/3"]
    forms += ["sh -c 'scripts/4.sh now'", "scripts/5+.sh", 'sh "scripts/6 b.sh"', "cat data"]
    names = ["1.sh", "2.sh", "3", "4.sh", "5+.sh", "6 b.sh"]
    for name in (*names, "../data"):
        home.write(f"scripts/{name}", "")
    asking(home, "run", script=None, command="; ".join(forms))
    home.tick(at("08:00"))
    covered = home.json("approvals")[0]["text"].partition("covers: ")[2]
    assert covered == ", ".join(f"scripts/{name}" for name in names)


def test_a_run_gets_the_upstream_text_that_was_shown(home):
    source = {"name": "source", "schedule": "0,2 8 * * *", "command": "echo $RUNNER_SLOT"}
    job = {"name": "a", "context_from": "source", "command": 'cat "$RUNNER_CONTEXT" > got'}
    job |= {"schedule": "1 8 * * *", "approval": "run"}
    home.write_registry([source, job], settings={"alert": "file:asked"})
    for minute in "012":
        home.tick(at(f"08:0{minute}"))
    home.cli("approve", str(home.json("approvals")[0]["id"]))
    wait_until(lambda: lines(home, "got"))
    assert "T08:00" in lines(home, "got")[1] and questions(home) == 1


def test_a_question_hides_nothing_that_would_go_out(home):
    command = r'printf "pay X\rfine\n"; cd $RUNNER_OUTPUT_DIR; echo 12 > x; echo MEDIA:$PWD/x'
    asking(home, "deliver", script=None, command=command)
    home.tick(at("08:00"))
    text = home.json("approvals")[0]["text"]
    assert "It attaches x (3 bytes)" in text and r"pay X\rfine" in text
    home.add_job("tweet", after="a", command="true")
    home.cli("approve", "1")
    wait_until(lambda: questions(home) == 2)
    assert 'the job "tweet"' in home.read("asked") and effects(home) == NOTHING


def test_a_draft_is_not_shown_to_its_audience_by_the_question(home, telegram):
    job = {"name": "a", "command": "echo secret plan", "approval": "deliver"}
    home.write_registry([job | {"deliver": f"telegram:{telegram.chat}"}])
    home.run("a")
    [question] = telegram.messages
    assert "secret plan" not in question.text and "runner approvals" in question.text
    assert "secret plan" in home.cli("approvals").stdout


def test_an_ignored_question_does_not_cost_the_next_slot(home):
    asking(home, {"before": "deliver", "expires": "1h"})
    for moment in ("07:59", "08:02", "09:00"):
        home.tick(at(moment))
    assert [each["id"] for each in home.json("approvals")] == [2]
    assert home.history("a")[1]["reason_code"] == "approval_expired"


def test_a_script_that_a_command_names_is_covered_and_a_touch_changes_nothing(home):
    asking(home, "run", script=None, command="sh scripts/a.sh>>output")
    home.tick(at("08:00"))
    for minute, (script, asked) in enumerate([(DRAFT, 1), ("rm everything", 2)], 1):
        home.write("scripts/a.sh", script)
        home.tick(at(f"08:0{minute}"))
        assert questions(home) == asked


def test_a_retry_needs_no_second_approval(home):
    asking(home, "run", script=None, command="echo ran >> log; [ -e mended ]", retries=1)
    home.tick(at("08:00"))
    home.cli("approve", "1")
    wait_until(lambda: home.history()[0]["reason_code"] == "retry")
    home.write("mended", "")
    home.tick(at("08:05"))
    assert (home.history("a")[0]["status"], questions(home)) == ("ok", 1)


@pytest.mark.slow
def test_no_way_of_running_passes_by_the_question(home):
    asking(home, "run")
    assert ending(home.run("a", "--no-deliver")) == ("skipped", "not_admitted")
    assert ending(home.run("a")) == ("queued", "held") and questions(home) == 1
    home.cli("approve", "2")
    wait_until_settled(home)
    assert home.json("replay", "a", exits=1)["runs"][0]["now"]["status"] == "skipped"
    home.cli("backfill", "a", "--from", "2020-01-01", "--to", "2020-01-01", exits=1)
    home.cli("cancel", "a")
    home.tick(at("08:30"))
    assert lines(home, "log") == ["ran"] and home.json("approvals") == []
    assert sql(home, "SELECT count(*) FROM questions WHERE is_open") == [(0,)]


@pytest.mark.slow
@pytest.mark.cold
@pytest.mark.parametrize("prefix", ["", "env -u RUNNER_RUN_ID setsid -w "])
def test_a_job_cannot_approve(home, prefix):
    asking(home, "run")
    home.tick(at("08:00"))
    home.add_job("sly", command=f"echo /approve 1; {prefix}runner approve 1")
    assert "only a person can decide" in home.run("sly")["reason"]
    assert len(home.json("approvals")) == 1


@pytest.mark.slow
def test_the_dashboard_decides_on_the_question_that_it_shows(home):
    from runner.base.home import Home
    from runner.views.operator import Operator
    from runner_builtins.operator.web import make_app

    asking(home, "deliver", script=None, command="echo '<b>draft'")
    home.tick(at("08:00"))
    browser = make_app(Operator(Home(home.path)), "t").test_client()
    page = browser.get("/?token=t", follow_redirects=True).text
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))
    assert "&lt;b&gt;draft" in page
    said = [browser.post("/act", data=form | {"once": tab}, follow_redirects=True) for tab in "ab"]
    assert "Run 1 is denied" in said[0].text and "is settled" in said[1].text
    assert home.history("a")[0]["approval"]["via"] == "dashboard"
    wait_until_settled(home)


def test_a_snooze_delays_what_is_still_wrong(home):
    jobs = [{"name": name, "command": f"[ -e {name} ]"} for name in ("a", "b")]
    home.write_registry(jobs, defaults={"schedule": "0 * * * *"}, settings={"alert": "file:alerts"})
    for name in "ab":
        home.cli("snooze", name, "10000d")
    home.tick(at("08:00"))
    home.write("b", "")
    home.tick(at("09:00"))
    assert lines(home, "alerts") == [] and "snoozed" in home.cli("status", exits=1).stdout
    for name in "ab":
        home.cli("snooze", name, "off")
    home.tick(at("09:01"))
    assert [line[:7] for line in lines(home, "alerts") if '"' in line] == ['🔴 "a" f']
    home.write("a", "")
    home.tick(at("10:00"))
    assert "working again" in home.read("alerts")


def test_a_question_that_reached_nobody_shows_on_its_job(home, telegram):
    telegram.fault_for = lambda _: telegram.bad_request()
    asking(home, "run", alert=f"telegram:{telegram.chat}")
    home.tick(at("08:00"))
    assert home.json("show", "a")["health"]["state"] == "undelivered"
    assert "runner outbox" in home.cli("why", "a").stdout
