import json
import os

import pytest

from support.helpers import HOLD, IS_ROOT, at, held_pids, start, wait_until_settled


def jobs(home):
    return json.loads(home.read("registry.json"))["jobs"]


@pytest.mark.slow
def test_parallel_edits_all_survive_while_jobs_finish(home):
    busy = [{"name": name, "schedule": "0 8 * * *", "command": HOLD} for name in ("x", "y", "z")]
    home.write_registry(busy)
    home.tick(at("08:00"), wait=False)
    held_pids(home, 3)
    edits = [start(home, "add", f"new{n}", "--command", "true") for n in range(20)]
    edits += [start(home, "pause", "x"), start(home, "remove", "y")]
    edits[0].wait()
    home.write("go", "")
    assert [(edit.communicate()[1], edit.returncode) for edit in edits] == [("", 0)] * 22
    wait_until_settled(home)

    assert {job["name"] for job in jobs(home)} == {"x", "z", *(f"new{n}" for n in range(20))}
    assert jobs(home)[0]["enabled"] is False
    assert [entry["status"] for entry in home.history()] == ["ok"] * 3


def test_add_says_when_the_job_will_run(home):
    said = home.cli(
        "add", "a", "--schedule", "30 8 * * MON", "--command", "true"
    ).stdout.splitlines()
    assert said[0] == 'Added "a": at 08:30, only on Monday'
    assert [line.split()[::2] for line in said[1:]] == [["Mon", "08:30"]] * 3


def test_flags_are_written_in_the_type_of_their_field(home):
    flags = "--collector disk --param max_percent=99 --param path=/ --env V=1.10 --retries 2"
    flags += " --timeout 90 --description 42 --tag x --tag y --no-agent --set meta=[1]"
    home.cli("add", "a", *flags.split())
    assert jobs(home) == [
        {
            "name": "a",
            "collector": "disk",
            "params": {"max_percent": 99, "path": "/"},
            "env": {"V": "1.10"},
            "retries": 2,
            "timeout": 90,
            "description": "42",
            "tags": ["x", "y"],
            "no_agent": True,
            "meta": [1],
        }
    ]


def test_an_edit_keeps_order_meta_other_jobs_and_the_files_mode(home):
    meta = {"z": 1, "a": ["ü", None, 1.5]}
    job = {"meta": meta, "name": "a", "env": {"A": "1", "B": "2"}, "command": "true"}
    home.write_registry([{"name": "invalid"}, job, None], meta="mine")
    (home.path / "registry.json").chmod(0o640)
    home.cli("edit", "a", "--env", "C=3", "--unset", "env.A", "--command", "false")

    edited = job | {"env": {"B": "2", "C": "3"}, "command": "false"}
    expected = {"meta": "mine", "jobs": [{"name": "invalid"}, edited, None]}
    assert json.dumps(json.loads(home.read("registry.json"))) == json.dumps(expected)
    assert (home.path / "registry.json").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["add", "a", "--command", "x"], "already a job"),
        (["add", "b", "--command", "x", "--schedule", "61 * * * *"], "minute"),
        (["add", "b", "--command", "x", "--schedule", "2001-01-01T00:00"], "passed"),
        (["add", "b"], "nothing to run"),
        (["edit", "a", "--set", "retrys=1"], '"retries"'),
        (["remove", "a", "aa"], 'no job "aa"'),
    ],
)
def test_a_refused_edit_changes_nothing(home, words, said):
    home.add_job("a", command="true")
    before = home.read("registry.json")
    assert said in home.cli(*words, exits=1).stderr
    assert home.read("registry.json") == before


def test_a_rename_carries_history_and_checkpoint(home):
    home.add_job("a", command='echo x >> "$RUNNER_CHECKPOINT"; cat "$RUNNER_CHECKPOINT"')
    home.run("a")
    home.cli("edit", "a", "--rename", "b")
    assert home.run("b")["output"] == "x\nx"
    assert len(home.history("b")) == 2


def test_a_registry_that_is_a_link_stays_one(home, tmp_path):
    link = home.path / "registry.json"
    link.rename(tmp_path / "in-git.json")
    link.symlink_to(tmp_path / "in-git.json")
    home.cli("add", "a", "--command", "true")
    assert link.is_symlink() and len(jobs(home)) == 1


@pytest.mark.skipif(not IS_ROOT, reason="only root can give a home away")
def test_root_leaves_no_file_of_its_own_in_another_users_home(home):
    home.add_job("a", command="true")
    home.run("a")
    for path in (home.path, *home.path.rglob("*")):
        os.chown(path, 54321, 54321)
    for words in (["add", "b", "--command", "true"], ["run", "a"], ["tick"], ["init"]):
        assert "belongs to" in home.cli(*words, exits=1).stderr
    assert len(home.history()) == 1
    assert {path.stat().st_uid for path in home.path.rglob("*")} == {54321}


def test_a_job_added_under_a_removed_name_starts_afresh(home):
    add = ["add", "a", "--schedule", "* * * * *", "--max-runs", "1", "--command"]
    for clock in ("08:00", "08:01"):
        home.cli(*add, 'echo x >> "$RUNNER_CHECKPOINT"; cat "$RUNNER_CHECKPOINT"')
        assert len(home.tick(at(clock))) == 1
        assert home.json("logs", "a")["stdout"] == "x\n"
        home.cli("remove", "a")


def test_a_tick_checks_only_the_jobs_that_an_edit_concerns(home):
    note = f"open('{home.path}/checked', 'a').write(job.name)"
    hook = f"@hookimpl\ndef runner_check_job(job):\n    {note}"
    home.write("plugins/p.py", f"from runner.api import *\n{hook}")

    def checked_after(command, **sections):
        jobs = [{"name": "a", "command": command}, {"name": "b", "command": "true"}]
        home.write_registry(jobs, **sections)
        home.write("checked", "")
        home.cli("tick")
        return home.read("checked")

    assert [checked_after("true"), checked_after("false")] == ["ab", "a"]
    assert checked_after("false", defaults={"timeout": 5}) == "ab"
    home.write(".env", "A=1")
    assert checked_after("false", defaults={"timeout": 5}) == "ab"
