"""Other agents' command lines, with a stand-in that replays what the real programs answered.

test_real_programs.py makes the recordings.
"""

import json

import pytest

from support.agents import agent_jobs
from support.programs import RECORDINGS

STAND_IN = """#!/bin/sh
pwd > "$RUNNER_HOME/started_in"; cd "$RUNNER_HOME"
printf '%s\\n' "$@" > argv; env > env; cat > stdin; cat printed
cp usage.json "$RUNNER_OUTPUT_DIR"; exit $(cat exit_code)
"""
JOINER = "\N{WORD JOINER}"


def replay(home, recording, edit=str, **job):
    """`edit` changes the recorded output, for cases that the real program will not act out."""
    name, kept = recording.split("-")[0], json.loads((RECORDINGS / f"{recording}.json").read_text())
    home.write(f"bin/{name}", STAND_IN).chmod(0o755)
    home.write("printed", edit("\n".join(kept["stdout"])))
    home.write("usage.json", json.dumps(kept.get("usage_file")))
    home.write("exit_code", str(kept["exit_code"]))
    agent_jobs(home, {"agent": name, "model": False} | job, path=f"{home.path}/bin:/usr/bin:/bin")
    return home.run("a")


def argv(home):
    return " ".join(home.read("argv").split())


@pytest.mark.parametrize(
    ("recording", "output", "input_tokens", "cost"),
    [
        ("claude-tool", "news", 280, 0.000924),
        ("claude-continued", "one, two, three", 420, 0.001386),
        ("codex-news", "news", 140, None),
        ("hermes-news", "news", 140, None),
    ],
)
def test_a_success_gives_its_text_and_usage(home, recording, output, input_tokens, cost):
    entry = replay(home, recording, prompt="--help; $(id)")
    assert (entry["output"], entry["usage"]["input_tokens"]) == (output, input_tokens)
    assert entry["usage"]["cost_usd"] == pytest.approx(cost)
    assert "\n--help; $(id)" in home.read("argv" if "hermes" in recording else "stdin")


@pytest.mark.parametrize(
    ("recording", "edit", "said"),
    [
        ("claude-refused", str, "no such thing"),
        ("claude-denied", str, "denied Bash"),
        ("claude-max-turns", str, "maximum number of turns"),
        ("claude-news", lambda text: text.replace('"news"', '""'), "empty"),
        ("claude-news", lambda _: "Please log in", "no result"),
        ("codex-refused", str, "no such thing"),
        ("codex-news", lambda text: text.rpartition("\n")[0], "no result"),
        ("hermes-refused", str, "no such thing"),
        ("hermes-unstarted", str, "Unknown provider"),
        ("openclaw-refused", str, "provider rejected"),
        ("openclaw-media", lambda text: text.replace('"text"', '"isError":true,"text"'), "news"),
    ],
)
def test_a_failure_is_told_from_a_success(home, recording, edit, said):
    entry = replay(home, recording, edit)
    assert (entry["status"], entry["deliveries"]) == ("failed", []) and said in entry["reason"]


def test_claude_is_given_the_caps_and_no_tools_or_files_for_collected_text(home):
    job = {"command": "echo page", "max_turns": 3, "max_budget_usd": 0.4}
    assert replay(home, "claude-news", "an update is ready\n{}".format, **job)["output"] == "news"
    assert "--tools= --max-turns 3 --max-budget-usd 0.4000" in argv(home)
    assert "CLAUDE_CODE_DISABLE_ATTACHMENTS=1" in home.read("env")


@pytest.mark.parametrize("has_login", [False, True])
def test_codex_gets_the_openai_key_unless_it_has_a_login(home, has_login):
    home.write(".env", "OPENAI_API_KEY=the-key\n")
    home.write("codex/auth.json" if has_login else "codex/other", "{}")
    replay(home, "codex-news", env={"CODEX_HOME": f"{home.path}/codex"})
    assert ("CODEX_API_KEY=the-key" in home.read("env")) != has_login


def test_references_are_broken_in_fed_text_only_and_mended_in_the_reply(home):
    home.write("fed", "$deploy ./a.png costs $5 at https://example.com/b.png, /var/log")
    job = {"command": "cat fed", "prompt": "Use $mine on ./mine.png."}
    entry = replay(home, "openclaw-media", lambda t: t.replace("news", f"${JOINER}deploy"), **job)
    sent = home.read("stdin").replace(JOINER, "|")
    assert "$|deploy |./a.png costs $5 at https://example.com/b.png, /var/log" in sent
    assert job["prompt"] in sent and entry["output"].startswith("$deploy\n")


def test_openclaw_has_the_timeout_and_gives_its_media_and_cached_tokens(home):
    entry = replay(home, "openclaw-media", timeout="2h")
    assert entry["output"] == f"news\nMEDIA:{home.path}/state/chart.txt\nhttps://example.com/a.png"
    assert (entry["usage"]["input_tokens"], entry["usage"]["cost_usd"]) == (280, 0.00098)
    assert "--timeout=7200" in argv(home) and home.read("started_in") == "/\n"


def test_openclaw_has_a_silence_marker_of_its_own(home):
    assert replay(home, "openclaw-silent")["silent"]
    assert "NO_REPLY" not in home.read("stdin")
