"""`after`, `context_from`, `require` and `only_if_changed`, between scripts."""

import os

import pytest

from support.agents import ending
from support.helpers import HOLD, at, held_pids, lines, outcomes, release

SOURCE = {"name": "up", "schedule": "0 * * * *", "command": "cat says; [ ! -e fails ]"}
SHOW = 'echo $RUNNER_SLOT $(cat "$RUNNER_CONTEXT") >> got'


def test_after_runs_on_real_output_only_with_that_output_and_slot(home):
    down = {"name": "down", "after": "up", "command": f"cat saved >> got; {SHOW}"}
    home.write_registry([SOURCE | {"save_to": "saved"}, down])
    for clock, says in (("08:00", "one"), ("09:00", "NO_REPLY")):
        home.write("says", says)
        home.tick(at(clock))
    home.write("says", "two")
    home.run("up", "--no-deliver")
    home.write("fails", "")
    home.tick(at("10:00"))
    assert lines(home, "got") == ["one", f"{at('08:00')} one"]
    assert [entry["trigger"] for entry in home.history("down")] == ["after"]


def test_dependants_start_together_and_a_busy_one_queues_each_output(home):
    downs = [{"name": name, "after": ["up"], "command": f"{HOLD}; {SHOW}"} for name in "ab"]
    home.write_registry([SOURCE, *downs])
    home.write("says", "one")
    home.tick(at("08:00"), wait=False)
    held_pids(home, 2)
    for clock, says in (("09:00", "two"), ("10:00", "three")):
        home.write("says", says)
        home.tick(at(clock))
    release(home)
    assert sorted(line.split()[1] for line in lines(home, "got")) == sorted(
        ["one", "two", "three"] * 2
    )


def test_context_is_the_last_real_output_with_its_time_unless_it_is_too_old(home):
    down = {"name": "down", "schedule": "30 * * * *", "command": "cat $RUNNER_CONTEXT"}
    home.write_registry([SOURCE, down | {"context_from": ["up"], "context_max_age": "3h"}])
    assert ending(home.tick(at("07:30"))[0]) == ("skipped", "context_too_old")
    for clock, says in (("08:00", "real"), ("09:00", "")):
        home.write("says", says)
        home.tick(at(clock))
    home.write("fails", "")
    home.tick(at("10:00"))
    home.tick(at("10:30"))
    heading, text = home.json("logs", "down")["stdout"].splitlines()
    assert heading.startswith("## up (2030-01-07T08:00:0") and text == "real"
    home.tick(at("11:30"))
    assert outcomes(home, "down")[-1] == ("11:30", "skipped")


def test_cycles_and_unknown_names_are_invalid_and_a_rename_follows_links(home):
    afters = {"a": ["b"], "b": ["c"], "c": ["a"], "d": ["a"], "e": ["dd"], "f": ["f"]}
    home.write_registry(
        [{"name": n, "after": after, "command": "true"} for n, after in afters.items()]
    )
    problems = {each["job"]: each["message"] for each in home.json("validate", exits=1)["problems"]}
    assert problems.keys() == set("abcef") and "a after b after c after a" in problems["a"]
    home.write_registry([SOURCE, {"name": "down", "after": "up", "command": "true"}])
    home.cli("edit", "up", "--rename", "source")
    assert home.json("show", "down")["fields"]["after"] == "source"


@pytest.mark.parametrize(
    ("gate", "reason"),
    [
        ({"file": "new", "equals": "GO", "newer_than": "old", "max_age": "1h"}, None),
        ({"command": "[ $RUNNER_JOB = a ]"}, None),
        ({"file": "gone"}, "gone does not exist"),
        ({"file": "old", "equals": "GO"}, 'old says "NOT GO", not "GO"'),
        ({"file": "old", "max_age": "1h"}, "over its 1h"),
        ({"file": "old", "newer_than": "new"}, "old is not newer than new"),
        ({"file": "new", "newer_than": "gone"}, "gone does not exist"),
        ({"command": "echo offline >&2; exit 2"}, "exit code 2: offline"),
    ],
)
def test_an_unmet_gate_skips_the_run_and_can_report_it(home, gate, reason):
    home.write("new", "\ufeffGO\r\n")
    os.utime(home.write("old", "NOT GO"), (1, 1))
    home.add_job("a", command="echo ran", require=[gate | {"report": True}], deliver="file:out")
    entry = home.run("a")
    assert ending(entry) == (("skipped", "gate_unmet") if reason else ("ok", None))
    [message] = lines(home, "out")
    assert reason in message if reason else message == "ran"


def test_silence_resets_the_comparison_and_a_rehearsal_leaves_it(home):
    home.add_job("a", command="cat says", only_if_changed=True)
    seen = []
    for says, *flags in (["x", "--no-deliver"], ["x"], ["x"], [""], ["x"]):
        home.write("says", says)
        seen.append(home.run("a", *flags)["reason_code"])
    assert seen == [None, None, "unchanged", "no_output", None]
