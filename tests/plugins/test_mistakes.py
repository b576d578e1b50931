"""A plugin's mistake stops only the jobs that use it, and its hooks behave as pluggy's do."""

import pytest

from support.helpers import at, lines

HEADER = "from pathlib import Path\nimport msgspec\nfrom runner.api import *\n"
NOTE = """
def note(event, word):
    with open(event.home / "log", "a") as log:
        log.write(word + "\\n")
"""


@pytest.mark.parametrize("parser", ["Path", "{}.__getitem__", "lambda value: exit(1)"])
def test_a_field_whose_parser_is_wrong_stops_only_the_jobs_that_have_it(home, parser):
    home.write("plugins/p.py", f'{HEADER}WATCH = JobField("watch", str, "A path.", {parser})')
    home.add_job("user", schedule="0 8 * * *", command="true", watch="inbox")
    home.add_job("other", schedule="0 8 * * *", command="true")
    [problem] = home.json("validate", exits=1)["problems"]
    assert (problem["job"], problem["field"]) == ("user", "watch")
    assert [(run["job"], run["status"]) for run in home.tick(at("08:00"))] == [("other", "ok")]


def test_a_field_has_one_type_by_hand_and_under_a_tick(home):
    code = """
class Box(msgspec.Struct):
    size: int
BOX = JobField("box", Box, "A box.")
@executor("show")
def show(ctx):
    return Command(["echo", repr(ctx.job.fields["box"])])
"""
    home.write("plugins/p.py", HEADER + code)
    home.add_job("a", schedule="0 8 * * *", executor="show", box={"size": 1}, deliver="file:out")
    home.run("a")
    home.tick(at("08:00"))
    assert lines(home, "out") == ["{'size': 1}"] * 2


def test_a_disabled_plugin_is_never_imported_and_offers_no_command(home):
    code = f"""
open("{home.path}/imported", "w")
@cli_command("hello")
def hello():
    import click
    return click.command()(lambda: print("hello"))
"""
    home.write("plugins/p.py", HEADER + code)
    home.write_registry([], settings={"disabled_plugins": ["p", "learning"]})
    for words in (["hello"], ["lessons", "list"]):
        assert "no command" in home.cli(*words, exits=2).stderr
    assert "hello" not in home.cli("--help").stdout + home.cli("add", "--help").stdout
    home.cli("schema")
    assert not (home.path / "imported").exists()
    home.write_registry([])
    assert home.cli("hello").stdout == "hello\n"


def test_observers_are_called_in_pluggys_order_inside_its_wrappers(home):
    hooks = {
        "a": ("tryfirst=True", "note(event, 'first')"),
        "b": ("", "1 / 0"),
        "c": ("trylast=True", "note(event, 'last')"),
        "d": ("", "note(event, 'middle')"),
        "e": ("wrapper=True", "note(event, 'in'); yield; note(event, 'out')"),
    }
    for name, (options, body) in hooks.items():
        hook = f"@hookimpl({options})\ndef runner_run_finished(event):\n    {body}"
        home.write(f"plugins/{name}.py", HEADER + NOTE + hook)
    home.add_job("a", schedule="0 8 * * *", command="true")
    home.tick(at("08:00"))
    assert lines(home, "log") == ["in", "first", "middle", "last", "out"]


@pytest.mark.parametrize("command", ["cancel", "pause", "remove"])
def test_ending_a_run_that_waits_for_a_retry_tells_the_observers(home, command):
    hook = "@hookimpl\ndef runner_run_finished(event):\n    note(event, event.run['status'])"
    home.write("plugins/p.py", HEADER + NOTE + hook)
    home.add_job("a", schedule="0 8 * * *", command="false", retries=1)
    assert home.tick(at("08:00"))[0]["reason_code"] == "retry"
    assert lines(home, "log") == []
    home.cli(command, "a")
    assert lines(home, "log") == ["cancelled"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "mistake",
    [
        "@hookimpl(wrapper=True)\ndef runner_tick():\n    yield",
        "@hookimpl(wrapper=True)\ndef runner_check_job():\n    yield",
        "@hookimpl(wrapper=True)\ndef runner_follow_up():\n    yield",
        "@hookimpl\ndef runner_tick():\n    yield Wake(path='a\\0b')",
        "@hookimpl\ndef runner_status():\n    yield Finding('x', 'error', OSError())",
    ],
)
def test_an_answer_of_the_wrong_shape_is_named_and_stops_no_other_job(home, mistake):
    home.write("plugins/p.py", HEADER + mistake)
    home.add_job("a", schedule="0 8 * * *", command="echo hi", deliver="file:out")
    home.cli("tick", "--wait", "--now", at("08:00"), exits=None)
    assert lines(home, "out") == ["hi"]
    assert any('plugin "p"' in line for line in home.json("status", exits=1)["attention"])


def test_a_plugins_command_keeps_a_name_that_the_runner_has_taken_since(home):
    code = "backup = cli_command('backup')(lambda: click.command()(lambda: print('mine')))"
    home.write("plugins/p.py", f"{HEADER}import click\n{code}")
    assert home.cli("backup").stdout == "mine\n"
