import json
import os
import signal
import sys

import pytest

from fakes.models import error
from runner.testing import ScratchHome
from support.agents import alerts
from support.graduating import PERCENTS, RIGHT, DiskJob
from support.helpers import HOLD, held_pids, is_alive, start, wait_until


def verdict(entry):
    return entry["script"] and entry["script"]["verdict"]


@pytest.mark.slow
def test_a_script_is_checked_and_then_runs_in_shadow(disk, home):
    home.write("scripts/wrong.py", RIGHT.replace(">= 90", ">= 94"))
    disk.record(PERCENTS[:4])
    assert "it takes 5" in disk.graduate("--script", "wrong.py", exits=1).stderr
    disk.run(63)
    [ranked] = home.json("graduate")
    assert ranked["step"] == "script" and "fixed form around 1 number" in ranked["evidence"]
    shown = disk.graduate("--script", "wrong.py", exits=1).stdout
    assert "/srv is 93% full." in shown and "(nothing)" in shown and not disk.standing

    disk.graduate("--script", home.write("elsewhere/right.py", RIGHT))
    assert home.read("scripts/a-graduated.py") == RIGHT and len(disk.models.bodies) == 5
    assert verdict(entry := disk.run(99)) == "agreed" and entry["usage"]
    assert "there are 1" in disk.graduate("--promote", "--yes", exits=1).stderr
    assert "agrees with 5 of 5" in disk.graduate("--test").stdout
    home.write("scripts/a-graduated.py", "print('no')")
    assert "Refused" in disk.graduate("--test", exits=1).stdout


@pytest.mark.slow
def test_a_promoted_script_answers_and_is_spot_checked(disk, home):
    disk.shadow()
    disk.record(range(85, 95))
    assert "ready" in home.json("status", exits=None)["worth_a_look"][0]["reason"]
    refused = disk.graduate("--promote", exits=1)
    assert "sys.exit(75)" in refused.stdout and "--yes" in refused.stderr
    disk.graduate("--promote", "--yes")
    before, sent = len(disk.models.bodies), len(disk.messages)
    entries = disk.record(range(71, 111))
    assert list(map(verdict, entries)) == (["answered"] * 19 + ["agreed"]) * 2
    assert len(disk.models.bodies) == before + 2
    assert disk.messages[sent:] == [f"/srv is {n}% full." for n in range(90, 111)]

    [saved] = home.json("costs", "--since", "2030-01-01")["saved"]
    assert saved["runs"] == 38
    assert saved["usd"] == pytest.approx(38 * entries[19]["usage"]["cost_usd"], rel=0.02)
    assert disk.run(91)["usage"] is None
    assert "saving $0.000" in home.history()[0]["script"]["in_words"]
    for words in (["why", "a"], ["history", "--limit", "1"]):
        assert "script" in home.cli(*words).stdout
    assert "answers first; it has answered 39 runs" in home.cli("show", "a").stdout
    assert home.json("replay", "a")["different"] == 0

    disk.graduate("--revoke")
    assert disk.run(92)["usage"] and not disk.standing


@pytest.mark.slow
def test_the_model_takes_over_whenever_the_script_has_no_good_answer(home, models):
    disk = DiskJob(home, models, expect={"matches": "full|^$"}, timeout=6)
    tricks = "import os, sys, time\nif os.path.exists('trick'): exec(open('trick').read())\n"
    disk.promote(tricks + RIGHT)
    for trick, words in [
        ("sys.exit(75)", "left it to the model"),
        ("print('half', flush=True); 1 / 0", "ZeroDivisionError"),
        ("time.sleep(60)", "timeout"),
        ("print('oops'); sys.exit()", "failed a check"),
        ("sys.exit(75)", "left it"),
    ]:
        home.write("trick", trick)
        sent, entry = len(disk.messages), disk.run(96)
        assert entry["status"] == "ok" and entry["usage"] and words in entry["script"]["in_words"]
        assert disk.messages[sent:] == ["/srv is 96% full."]
    assert "oops" not in home.read("out") and "half" not in home.read("out")
    assert "last 5 runs" in home.json("status", exits=None)["worth_a_look"][0]["reason"]


@pytest.mark.slow
def test_a_spot_check_that_disagrees_demotes_and_alerts_once(disk, home):
    disk.promote()
    disk.record(range(19))
    disk.judge = lambda _: error(401, "bad key", "authentication_error")
    assert verdict(entry := disk.run(98)) == "answered" and entry["status"] == "ok"
    assert "saving" not in entry["script"]["in_words"]
    disk.record(range(4))
    assert "last 5 tries" in home.json("status", exits=None)["worth_a_look"][0]["reason"]
    disk.judge = lambda _: "Too full."
    assert [verdict(disk.run(99)) for _ in range(3)] == ["disagreed"] * 3
    assert disk.messages[-4:] == ["/srv is 98% full."] + ["Too full."] * 3
    [alert] = alerts(home)
    assert "spot check" in alert and disk.standing["stage"] == "shadow"


@pytest.mark.slow
@pytest.mark.parametrize("edited", ["prompt", "prompts/p.md", "scripts/disk.py"])
def test_an_edit_returns_it_to_shadow(home, models, edited):
    home.write("prompts/p.md", "Judge the disk.")
    disk = DiskJob(home, models, prompt_file="p.md")
    disk.promote()
    if edited == "prompt":
        home.cli("edit", "a", "--prompt", "Be brief.")
    else:
        home.write(edited, home.read(edited) + "# More.\n")
    assert disk.standing["stage"] == "shadow" and "edited" in disk.standing["in_words"]
    assert verdict(entry := disk.run(99)) == "agreed" and entry["usage"]
    assert disk.standing["agreed"] == 1


@pytest.mark.slow
def test_a_job_cannot_promote(disk, home):
    disk.shadow()
    disk.record(range(85, 95))
    promote = [sys.executable, "-m", "runner", "graduate", "a", "--promote", "--yes"]
    home.add_job("sly", command=promote, schedule="0 0 1 1 *")
    assert "only a person" in home.run("sly")["reason"] and disk.standing["stage"] == "ready"


@pytest.mark.slow
def test_a_silent_record_proves_nothing(disk, home):
    disk.record(range(5))
    result = disk.graduate("--script", home.write("scripts/none.sh", ""), exits=1)
    assert "too uniform" in result.stderr and "all 5 runs were silent" in result.stderr


@pytest.mark.slow
def test_a_graduated_run_loads_no_model_code(disk, home):
    disk.promote()
    spy = "import sys\nfrom runner.api import hookimpl\n@hookimpl\ndef runner_verify(ctx):\n"
    home.write(
        "plugins/spy.py", spy + "    (ctx.home / 'loaded').write_text(' '.join(sys.modules))"
    )
    home.write("state/fed", "/srv 99%")
    assert verdict(json.loads(ScratchHome.cli(home, "run", "a", "--json").stdout)) == "answered"
    loaded = home.read("loaded").split()
    assert "pluggy" in loaded and not {"pydantic", "pydantic_ai", "openai", "anthropic"} & {*loaded}


def test_a_damaged_file_of_cases_is_named(disk, home):
    disk.home.write("scripts/disk.py", RIGHT)
    case = {"input": "/ 91%\n", "output": "/ is 91% full."}
    text = json.dumps({"agree": "text", "cases": [case]}, indent=1).replace("\n", "\r\n")
    home.write("scripts/disk.cases.json", text.encode("utf-8-sig"))
    assert "agrees with 1 of 1" in disk.graduate("--test", "--script", "disk.py").stdout
    for damaged in (
        text[:-9].encode(),
        text.encode("utf-16"),
        b"[]",
        b'{"agree":"text","cases":[]}',
        json.dumps({"agree": "text", "cases": [{**case, "slot": "0001-01-01T08:30:15"}]}).encode(),
        json.dumps({"agree": "text", "cases": [{**case, "slot": "9999-12-31T23:59:59"}]}).encode(),
    ):
        home.write("scripts/disk.cases.json", damaged)
        assert "disk.cases.json: " in disk.graduate("--test", "--script", "disk.py", exits=1).stderr


@pytest.mark.slow
def test_cases_of_your_own_outlast_a_new_check(disk, home):
    disk.shadow()
    saved = json.loads(home.read("scripts/disk.cases.json"))
    saved["cases"].append({"input": "/ 100%\n", "output": "Quite full."})
    home.write("scripts/disk.cases.json", json.dumps(saved))
    disk.graduate("--script", "disk.py")
    assert "A case of your own" in disk.graduate("--test", exits=1).stdout


@pytest.mark.slow
def test_a_reply_that_fails_its_checks_does_not_count_against_the_script(home, models):
    disk = DiskJob(home, models, expect={"matches": "full|^$"})
    disk.shadow()
    disk.run(98)
    disk.judge = lambda _: "Pardon?"
    assert disk.run(99)["status"] == "failed" and disk.standing["agreed"] == 1


@pytest.mark.slow
def test_an_event_reaches_the_script_without_secrets(disk, home):
    home.write(".env", home.read(".env") + "A_TOKEN=hidden-0123456789\n")
    disk.shadow(
        RIGHT.replace("sys.stdin.read()", "fed := sys.stdin.read()").replace(
            "    sys.exit", "    open('seen', 'w').write(fed)\n    sys.exit"
        )
    )
    disk.judge = lambda _: "NO_REPLY"
    home.cli("trigger", "a", "--data", "sent with hidden-0123456789")
    wait_until(lambda: home.history()[0]["script"])
    assert "sent with" in home.read("seen") and "hidden" not in home.read("seen")


@pytest.mark.slow
def test_collected_text_outlasts_a_kill_while_the_script_runs(disk, home):
    waiting = f"import os\nif os.path.exists('wait'): os.system({HOLD!r})\n"
    disk.shadow(waiting + RIGHT)
    home.write("wait", "")
    home.write("state/fed", "/srv 98%")
    with start(home, "run", "a") as running:
        held_pids(home)
        running.kill()
    (home.path / "wait").unlink()
    sent = len(disk.messages)
    assert verdict(disk.run(10)) == "agreed" and disk.messages[sent:] == ["/srv is 98% full."]


@pytest.mark.slow
@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_a_check_that_is_stopped_changes_nothing(disk, home, sent):
    disk.record(PERCENTS[:5])
    home.write("scripts/disk.py", f"import os\nos.system({HOLD!r})\n{RIGHT}")
    with start(home, "graduate", "a", "--script", "disk.py") as checking:
        [held] = held_pids(home)
        checking.send_signal(sent)
    wait_until(lambda: not is_alive(held))
    assert checking.returncode and not disk.standing
    disk.graduate("--script", home.write("scripts/disk.py", RIGHT))
    assert not os.listdir(home.path / "var/runs")


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--budget", "nan"], 2, "not a number"),
        (["--promote", "--revoke"], 2, "does not go with"),
        (["--script", "gone.py"], 1, "does not exist"),
        (["--promote"], 1, "no script yet"),
    ],
)
def test_mistakes_are_named(disk, flags, code, words):
    assert words in disk.graduate(*flags, exits=code).stderr


@pytest.mark.slow
def test_a_dry_run_names_the_script_unless_the_run_would_go_without_it(disk, home):
    assert "graduation" not in home.json("run", "a", "--dry-run")
    disk.promote()
    assert "scripts/disk.py answers first" in home.cli("run", "a", "--dry-run").stdout
    assert "graduation" not in home.json("run", "a", "--dry-run", "--env", "A=b")
