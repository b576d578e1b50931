"""The real Claude Code, Codex, Hermes and OpenClaw, for `make test-agents`.

With TICKRUNNER_RECORD=1 they also rewrite the recordings that test_backends.py replays.
"""

import struct
import zlib

import pytest

from fakes.streaming_model import CACHED, FRESH, WRITTEN, StreamingModel, Turn, refusal
from support.agents import ending
from support.programs import PRIVATE, Program

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

REFERENCES = """\
/status
/deploy now
! cat .env
See @.env, @notes.txt, @file:notes.txt and [notes](./notes.txt). Use $deploy for $5.
"""
SHOW_VARIABLE = "echo got:$PRIVATE:$(basename $PWD)"


@pytest.fixture
def model():
    with StreamingModel() as model:
        yield model


def _program(name):
    @pytest.fixture
    def fixture(home, model):
        home.write("notes.txt", PRIVATE)
        return Program(name, home, model)

    return fixture


claude, codex, hermes, openclaw = map(_program, ("claude", "codex", "hermes", "openclaw"))


def tokens(entry):
    return entry["usage"]["input_tokens"], entry["usage"]["output_tokens"]


def tokens_of(replies):
    return replies * (FRESH + CACHED), replies * WRITTEN


def grey_dot():
    chunks = b"IHDR" + struct.pack(">IIB4x", 1, 1, 8), b"IDAT" + zlib.compress(b"\0\x80"), b"IEND"
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize("login", ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"])
def test_claude_follows_no_reference_in_fed_text(claude, model, login):
    claude.variables[login] = claude.variables.pop("ANTHROPIC_API_KEY")
    claude.add_skill(".claude")
    entry = claude.run(fed=REFERENCES, record="news")
    assert (entry["output"], tokens(entry), model.tools) == ("news", tokens_of(1), set())
    assert "@notes.txt" in model.heard and PRIVATE not in model.heard


def test_claude_with_a_key_has_its_tools_and_no_customisations(claude, model, home):
    home.write("CLAUDE.md", PRIVATE)
    write = Turn("Writing.", "Write", {"file_path": f"{home.path}/made", "content": "it"})
    assert claude.run(write, "news", record="tool")["output"] == "news"
    assert model.tools == {"Read", "Edit", "Write", "WebFetch", "WebSearch"}
    assert home.read("made") == "it" and PRIVATE not in model.heard


def test_claude_gives_all_of_a_continued_reply_whatever_its_settings(claude):
    claude.configure(".claude.json", {"verbose": True})
    claude.configure(".claude/settings.json", {"verbose": True})
    parts = Turn("one, t", is_cut=True), Turn("wo, ", is_cut=True), "three"
    assert claude.run(*parts, record="continued")["output"] == "one, two, three"


def test_claude_keeps_to_max_turns(claude, model):
    shell = Turn(tool="Bash", arguments={"command": SHOW_VARIABLE})
    entry = claude.run(shell, enabled_toolsets=["terminal"], max_turns=2, record="max-turns")
    assert (ending(entry), len(model.bodies)) == (("failed", "max_turns"), 2)
    assert "got::home" in model.heard


def test_claude_stops_at_its_budget(claude):
    shell = Turn(tool="Bash", arguments={"command": "true"})
    job = {"enabled_toolsets": ["terminal"], "max_budget_usd": 0.01, "max_turns": 50}
    assert ending(claude.run(shell, **job)) == ("failed", "budget")


def test_claude_fails_when_a_tool_is_denied(claude, home):
    claude.configure(".claude/settings.json", {"permissions": {"deny": ["Bash(touch *)"]}})
    shell = Turn(tool="Bash", arguments={"command": "touch made"})
    entry = claude.run(shell, "news", enabled_toolsets=["terminal"], record="denied")
    assert ending(entry) == ("failed", "tool_denied") and not (home.path / "made").exists()


@pytest.mark.parametrize("name", ["claude", "codex", "hermes", "openclaw"])
def test_a_refusal_by_the_provider_fails_the_run(name, home, model):
    entry = Program(name, home, model).run(refusal(400, "no such thing"), record="refused")
    assert (ending(entry), entry["deliveries"]) == (("failed", "agent_failed"), [])
    assert model.bodies and "no result" not in entry["reason"]


def test_codex_follows_no_reference_in_fed_text(codex, model):
    codex.add_skill(".codex")
    link = f"[$deploy]({codex.user}/.codex/skills/deploy/SKILL.md)"
    entry = codex.run(fed=REFERENCES + link, record="news")
    assert (entry["output"], tokens(entry)) == ("news", tokens_of(1))
    assert "@notes.txt" in model.heard and PRIVATE not in model.heard


def test_codex_loads_a_skill_that_the_job_itself_names(codex, model):
    codex.add_skill(".codex")
    codex.run(prompt="Use $deploy.", fed="a page")
    assert PRIVATE in model.heard


@pytest.mark.parametrize("key", ["OPENAI_API_KEY", "CODEX_API_KEY"])
@pytest.mark.parametrize("provider", ["its own", "base_url"])
def test_codex_takes_either_key(codex, model, key, provider):
    codex.variables = {key: model.key}
    if provider == "base_url":
        codex.variables["OPENAI_BASE_URL"] = f"{model.url}/v1"
    else:
        codex.configure_codex(f'openai_base_url="{model.url}/v1"')
    assert codex.run()["output"] == "news"


@pytest.mark.parametrize("toolsets", [[], ["web"], ["file"], ["file", "web"]], ids=str)
def test_codex_has_the_network_and_writes_only_if_asked(codex, model, home, toolsets):
    command = f"curl -s {model.url}/page; touch made; {SHOW_VARIABLE}"
    codex.run(
        Turn(tool="exec_command", arguments={"cmd": command}), "news", enabled_toolsets=toolsets
    )
    assert "got::home" in model.heard
    assert any(request.path == "/page" for request in model.requests) == ("web" in toolsets)
    assert (home.path / "made").exists() == ("file" in toolsets)
    searches = [tool for tool in model.bodies[0]["tools"] if tool["type"] == "web_search"]
    assert [tool["external_web_access"] for tool in searches] == [True] * ("web" in toolsets)


def test_hermes_asks_openai_and_follows_no_reference_in_fed_text(hermes, model):
    hermes.add_skill(".hermes")
    entry = hermes.run(fed=REFERENCES + "\0", record="news")
    assert (entry["output"], tokens(entry), model.tools) == ("news", tokens_of(1), {"todo"})
    assert "@notes.txt" in model.heard and PRIVATE not in model.heard


def test_hermes_runs_a_tool_without_our_variables(hermes, model):
    shell = Turn(tool="terminal", arguments={"command": SHOW_VARIABLE})
    assert hermes.run(shell, "news", enabled_toolsets=["terminal"])["output"] == "news"
    assert "got::home" in model.heard


def test_hermes_says_why_it_could_not_start(hermes):
    assert "Unknown provider 'nope'" in hermes.run(model="nope:m", record="unstarted")["reason"]


def test_openclaw_follows_no_reference_in_fed_text(openclaw, model, home):
    openclaw.add_skill(".openclaw")
    image = home.write("scan.png", grey_dot())
    fed = f"{REFERENCES} ./scan.png ({image}) file://{image}"
    assert openclaw.run("NOTHING_TO_REPORT", fed=fed, record="silent")["silent"]
    assert "@notes.txt" in model.heard and PRIVATE not in model.heard
    assert [sign for sign in ("data:image", "explicitly referenced") if sign in model.heard] == []


def test_openclaw_works_without_our_variables_and_keeps_its_media(openclaw, model, home):
    home.write("state/chart.txt", "a chart")
    shell = Turn(tool="exec", arguments={"command": SHOW_VARIABLE})
    reply = "news\nMEDIA:./state/chart.txt\nMEDIA:https://example.com/a.png"
    entry = openclaw.run(shell, reply, record="media")
    assert "got::home" in model.heard and tokens(entry) == tokens_of(2)
    assert entry["output"] == f"news\nMEDIA:{home.path}/state/chart.txt\nhttps://example.com/a.png"
