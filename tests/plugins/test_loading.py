import subprocess
import sys

import pytest

from support.helpers import CHECKOUT, HOLD, at, held_pids, lines, release, start, wait_until

HEADER = "from runner.api import *\n"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["collector", "executor", "delivery"])
def test_new_writes_a_plugin_whose_own_test_passes(home, kind):
    written = home.json("new", kind, "fresh")
    argv = [sys.executable, "-m", "pytest", "-q", f"--basetemp={home.path}/tmp", written["test"]]
    result = subprocess.run(argv, cwd=home.path, env=home.env, capture_output=True, text=True)
    assert "1 passed" in result.stdout, result.stdout
    assert "already" in home.cli("new", kind, "fresh", exits=1).stderr


def test_params_are_checked_against_the_collectors_signature(home):
    home.add_plugin(CHECKOUT / "plugins/greet.py")
    home.add_job("a", collector="greet", params={"whom": "x"})
    home.add_job("b", collector="greet", params={"who": [3]})
    home.add_job("c", collector="gret")
    a, b, c = (each["message"] for each in home.json("validate", exits=1)["problems"])
    assert 'did you mean "who"' in a and "text" in b and 'did you mean "greet"' in c


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ("print('noise'); return 'news'", "ok", "news"),
        ("return None", "ok", None),
        ("raise JobError('too hot', 'heat')", "failed", "too hot"),
        ("return 1 / 0", "failed", "ZeroDivisionError"),
        ("import os; os._exit(3)", "failed", "3"),
        ("ctx.checkpoint['x'] = object()", "failed", "checkpoint"),
    ],
)
def test_what_a_collector_does_becomes_its_outcome(home, body, status, said):
    home.write("plugins/p.py", f"{HEADER}@collector('c')\ndef c(ctx):\n    {body}")
    home.add_job("a", collector="c")
    entry = home.run("a")
    assert entry["status"] == status
    assert entry["output"] == said if status == "ok" else said in entry["reason"]


@pytest.mark.parametrize("damage", ["def (", "raise SystemExit(0)", "import gone"])
def test_a_plugin_that_fails_to_load_stops_only_its_own_jobs(home, damage):
    home.write("plugins/bad.py", damage)
    home.add_job("good", schedule="* * * * *", command="true")
    assert home.tick(at("08:00"))[0]["status"] == "ok"
    failed = [each for each in home.json("plugins", exits=1) if each["status"] == "failed"]
    assert [each["name"] for each in failed] == ["bad"]


def test_a_built_in_can_be_disabled_or_replaced(home):
    home.write("plugins/mine.py", f"{HEADER}disk = collector('disk')(lambda ctx: 'mine')")
    jobs = [{"name": "a", "collector": "disk"}, {"name": "b", "collector": "feed"}]
    home.write_registry(jobs, settings={"disabled_plugins": ["feed"]})
    assert home.run("a")["output"] == "mine"
    assert [job["state"] for job in home.json("list")] == ["active", "invalid"]


def test_a_failed_delivery_is_resent_from_the_ledger_without_a_second_run(home):
    blocker = home.write("box", "a file where a folder is needed")
    command = "echo ran >> log; echo news"
    home.add_job("a", schedule="0 8 * * *", command=command, deliver="file:box/out,file:other")
    [entry] = home.tick(at("08:00"))
    assert entry["status"] == "ok"
    assert [each["status"] for each in entry["deliveries"]] == ["pending", "sent"]
    blocker.unlink()
    home.tick(at("08:01"))
    assert lines(home, "box/out") == lines(home, "other") == ["news"]
    assert lines(home, "log") == ["ran"]


@pytest.mark.slow
def test_an_import_that_hangs_fails_its_plugin_and_holds_no_lock_meanwhile(home):
    home.add_job("a", schedule="0 8 * * *", command=HOLD)
    home.add_job(
        "b", schedule="1 8 * * *", collector="disk", params={"max_percent": 100}, timeout=9
    )
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    home.write("plugins/hang.py", f"open('{home.path}/imports', 'a').write('x')\nwhile True: pass")
    tick = start(home, "tick", "--wait", "--now", at("08:01"))
    wait_until(lambda: lines(home, "imports"))
    release(home)
    assert tick.poll() is None
    tick.communicate()
    assert home.history("b")[0]["status"] == "ok"


def test_a_drop_in_can_import_a_helper_beside_it(home):
    home.write("plugins/_words.py", "WORD = 'hi'")
    home.write(
        "plugins/p.py", f"{HEADER}import _words\nc = collector('c')(lambda ctx: _words.WORD)"
    )
    home.add_job("a", collector="c")
    assert home.run("a")["output"] == "hi"


@pytest.mark.slow
@pytest.mark.cold
def test_what_a_plugin_has_written_to_an_open_file_outlasts_the_tick(home):
    plugin = f"log = open({str(home.path / 'log')!r}, 'a')\nlog.write('loaded\\n')\n"
    home.write("plugins/noting.py", plugin)
    home.cli("tick")
    assert lines(home, "log") == ["loaded"]
