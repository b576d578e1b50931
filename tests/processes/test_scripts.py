"""What a script is given, and what is made of its output."""

import json
import os

import pytest

from runner.engine.silence import apply_silence
from support.helpers import at, lines

SECRET = "s3cret-value-0123456789"


def test_only_the_bad_byte_is_replaced_in_the_c_locale(home):
    home.env["LC_ALL"] = "C"
    home.write("scripts/a.sh", "printf '🙂 日本語 \\200 end'")
    home.add_job("a", schedule="* * * * *", script="a.sh", deliver="file:out")
    assert home.tick(at("08:00"))[0]["status"] == "ok"
    assert lines(home, "out") == ["🙂 日本語 \ufffd end"]


@pytest.mark.slow
@pytest.mark.cold
def test_the_environment_is_the_same_from_any_caller(home):
    home.write_registry(
        [{"name": "a", "command": "env | sort; pwd; cat"}], settings={"timezone": "UTC"}
    )
    seen = []
    for caller in ({}, home.env | {"PYTHONPATH": "/nowhere", "LANG": "de_DE", "EDITOR": "vi"}):
        home.env = caller
        output = json.loads(
            home.cli("run", "a", "--slot", at("08:00"), "--json", stdin="typed").stdout
        )
        own = f"runs/{output['id']}/", f"RUN_ID={output['id']}"
        seen.append(output["output"].replace(own[0], "").replace(own[1], ""))
    assert seen[0] == seen[1]
    assert seen[0].endswith(str(home.path))
    assert f"RUNNER_SLOT={at('08:00')}" in seen[0]


@pytest.mark.parametrize(
    ("name", "text", "fields"),
    [
        ("a.sh", 'echo "$1"', {}),
        ("a.py", "import sys; print(sys.argv[1])", {}),
        ("a.py", '#!/usr/bin/env sh\necho "$1"', {}),
        ("a b", '#!/no/such/shell\necho "$1"', {"interpreter": "sh"}),
    ],
)
def test_the_interpreter_is_the_field_then_the_shebang_then_the_extension(home, name, text, fields):
    home.write(f"scripts/{name}", text)
    home.add_job("a", script=name, args=["$(id) 'x' *"], **fields)
    assert home.run("a")["output"] == "$(id) 'x' *"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"script": "gone.sh"}, "gone.sh"),
        ({"script": "windows.sh"}, "CRLF"),
        ({"command": ["no-such-program"]}, "no-such-program"),
        ({"command": "true", "workdir": "nowhere"}, "nowhere"),
        ({"command": "true", "secrets": ["API_KEY"]}, "API_KEY"),
        ({"command": "echo why >&2; exit 7"}, "7"),
        ({"command": "kill -SEGV $$"}, "SIGSEGV"),
        ({"command": "echo NO_REPLY; exit 1"}, "1"),
    ],
)
def test_a_failure_names_its_cause(home, fields, cause):
    home.write("scripts/windows.sh", "#!/bin/sh\r\necho hi\r\n")
    home.add_job("a", deliver="file:out", **fields)
    entry = home.run("a")
    assert (entry["status"], entry["silent"], entry["deliveries"]) == ("failed", False, [])
    assert cause in entry["reason"]


def test_a_checkpoint_is_kept_only_by_a_real_run_that_succeeds(home):
    count = (
        'n=$(($(cat "$RUNNER_CHECKPOINT") + 1)); echo $n | tee "$RUNNER_CHECKPOINT"; ! [ -e fail ]'
    )
    home.add_job("a", command=count, save_to="state/{job}-{yesterday}", deliver="file:out")
    assert home.run("a", "--slot", at("00:00"))["output"] == "1"
    assert home.run("a", "--slot", at("00:00"), "--no-deliver")["output"] == "2"
    fail = home.write("fail", "")
    assert home.run("a", "--slot", at("00:00"))["status"] == "failed"
    fail.unlink()
    assert lines(home, "state/a-2030-01-06") == lines(home, "out") == ["1"]
    assert home.run("a")["output"] == "2"
    home.cli("edit", "a", "--reset-checkpoint")
    assert home.run("a")["output"] == "1"


def test_a_dry_run_executes_nothing_and_shows_no_secret(home):
    home.write(".env", f"API_KEY={SECRET}")
    home.add_job("a", command="touch ran", secrets=["API_KEY"])
    shown = home.cli("run", "a", "--dry-run").stdout
    assert "touch ran" in shown and "API_KEY" in shown and SECRET not in shown
    assert not (home.path / "ran").exists() and home.history() == []


def test_secrets_reach_only_the_job_that_names_them_and_are_never_stored(home):
    home.write(".env", f"\ufeffAPI_KEY={SECRET}\r\nOTHER_TOKEN='other-{SECRET[::-1]}'\r\n")
    home.env["API_KEY"] = "loses to .env"
    in_two_writes = f"printf {SECRET[:9]}; sleep 0.2; echo $API_KEY | cut -c10-"
    command = f"{in_two_writes}; echo ${{#API_KEY}} ${{#OTHER_TOKEN}}; cat .env >&2"
    home.add_job("a", command=command, secrets="API_KEY", deliver="file:out", save_to="saved")
    result = home.cli("run", "a")

    assert f"{len(SECRET)} 0" in result.stdout
    written = [home.path / "out", home.path / "saved", *(home.path / "var").rglob("*")]
    everything = b"".join(file.read_bytes() for file in written if file.is_file())
    everything += (result.stdout + result.stderr).encode()
    assert SECRET.encode() not in everything and SECRET[::-1].encode() not in everything


@pytest.mark.parametrize(
    ("output", "mode", "message"),
    [
        (" \n", "strict", ""),
        ("**no_reply**.\n", "strict", ""),
        ("[SILENT]", "strict", ""),
        ("`HEARTBEAT_OK`", "strict", ""),
        ('checked\n{"wakeAgent": false}\n', "strict", ""),
        ('{"was": {"wakeAgent": false}}', "strict", '{"was": {"wakeAgent": false}}'),
        ("silent", "strict", "silent"),
        ("The night was\nsilent", "strict", "The night was\nsilent"),
        ("Answer NO_REPLY to stop.", "strict", "Answer NO_REPLY to stop."),
        ("NO_REPLY\nDisk is full", "strict", "Disk is full"),
        ("Disk is full\n[SILENT]", "strict", "Disk is full"),
        ("Disk is full\n[SILENT]", "loose", ""),
        *[(each, "loose", "") for each in ("[silent] No change\nat all", "Checked.\r\nno   reply")],
        *[(each, "loose", "") for each in ("Silent\nreport", "Checked.\u2028NO_REPLY")],
        *[(each, "loose", each) for each in ("No change. [SILENT]", "Report\nNo reply.")],
        ("[SILENT] No change", "strict", "[SILENT] No change"),
        ("\x1b[32mNO_REPLY\x1b[0m", "strict", ""),
        ("\x1b[0m", "never", ""),
        ("NO_REPLY", "never", "NO_REPLY"),
    ],
)
def test_silence(output, mode, message):
    text, reason_code = apply_silence(output, mode)
    assert (text, bool(reason_code)) == (message, not message)


def test_a_silent_run_is_ok_and_sends_and_saves_nothing(home):
    home.add_job("a", command="echo NO_REPLY", deliver="file:out", save_to="saved")
    entry = home.run("a")
    assert (entry["status"], entry["silent"], entry["deliveries"]) == ("ok", True, [])
    assert lines(home, "out") == lines(home, "saved") == []


def test_an_invalid_jobs_secrets_stay_redacted(home):
    home.write(".env", "DB=hunter2hunter2")
    home.add_job("invalid", secrets=["DB"])
    home.add_job("a", command="cat .env")
    assert home.run("a")["output"] == "DB=[redacted]"


@pytest.mark.parametrize("content", ['KEY="unclosed', "KEY=é".encode("utf-16")])
def test_a_mistake_in_env_stops_only_the_jobs_that_need_it(home, content):
    home.write(".env", content)
    home.add_job("free", command="true")
    home.add_job("needy", command="true", secrets=["KEY"])
    assert home.run("free")["status"] == "ok"
    assert "add it" not in home.run("needy")["reason"]
    assert "warning: .env" in home.cli("validate").stdout


def test_save_to_replaces_no_special_file(home):
    os.mkfifo(home.path / "pipe")
    home.add_job("a", command="echo hi", save_to="pipe")
    assert home.run("a")["reason_code"] == "save_failed" and (home.path / "pipe").is_fifo()


def test_args_are_filled_in_only_on_request(home):
    home.write("scripts/show.sh", 'printf "%s|" "$@"')
    job = {"script": "show.sh", "args": ["{date} {time}", "{job}", "${date}", "{x}"]}
    home.write_registry([job | {"name": "plain"}, job | {"name": "$(a) b", "expand_args": True}])
    assert home.run("plain")["output"] == "{date} {time}|{job}|${date}|{x}|"
    filled = home.run("$(a) b", "--slot", "2020-01-07T08:00")["output"]
    assert filled == "2020-01-07 08:00|$(a) b|${date}|{x}|"
