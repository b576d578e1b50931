"""What a job takes from the Hermes home around it."""

import json

import pytest

from runner.api import Source
from runner_builtins.importers.hermes import read
from support.importing import bring_in, notes

JOB = {"name": "a", "prompt": "Go.", "cron": "0 8 * * *"}


@pytest.fixture
def convert(tmp_path):
    def converted(model=None, env="", files=None, config=None, **job):
        config = {"timezone": "UTC", "model": model or {}} | (config or {})
        given = {"cron/jobs.json": json.dumps([JOB | job]), "config.yaml": json.dumps(config)}
        for name, text in (given | {".env": env} | (files or {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        [candidate] = read(Source(tmp_path, "UTC"))
        return candidate

    return converted


@pytest.mark.parametrize(
    ("provider", "url", "model", "base_url", "key"),
    [
        ("openai-api", "https://api.openai.com/v1/", "openai:m", None, "OPENAI"),
        ("openai-api", None, "openai:m", None, "OPENAI"),
        ("auto", "https://openrouter.ai/api/v1", "openrouter:m", None, "OPENROUTER"),
        (
            "minimax",
            "https://api.minimax.io/anthropic",
            "minimax:m",
            "https://api.minimax.io/v1",
            "MINIMAX",
        ),
        ("minimax-cn", None, "minimax-cn:m", "https://api.minimaxi.com/v1", "MINIMAX_CN"),
        ("zai", "https://e.example/v4", "zai:m", "https://e.example/v4", "ZAI"),
        (None, "http://localhost:8080/v1", "custom:m", "http://localhost:8080/v1", None),
    ],
)
def test_a_provider_gets_an_endpoint_and_key_that_work(
    convert, provider, url, model, base_url, key
):
    job = convert({"default": "m", "provider": provider, "base_url": url})
    assert (job.result, job.fields["model"]) == ("imported", model)
    assert job.fields.get("base_url") == base_url
    assert job.variables == ({f"{key}_API_KEY"} if key else set())


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ({"provider": "openai-codex"}, "sign-in"),
        ({"provider": "nous"}, "sign-in"),
        ({"provider": "minimax-oauth"}, "sign-in"),
        ({"provider": "copilot"}, "sign-in"),
        ({"api_mode": "anthropic_messages"}, "Chat Completions"),
        ({"base_url": "https://e.example/anthropic"}, "Chat Completions"),
        ({"default": "${UNSET}"}, "${UNSET}"),
        ({"provider": "${UNSET}"}, "${UNSET}"),
        ({"base_url": "https://${env:UNSET}/v1"}, "${UNSET}"),
    ],
)
def test_a_model_that_cannot_work_needs_attention(convert, model, said):
    job = convert({"default": "m", "provider": "custom", "base_url": "https://e.example"} | model)
    assert said in job.needs["model"] and "model" not in job.fields and not job.variables


def test_the_model_is_chosen_and_spelt_as_hermes_does(convert):
    default = {"default": "anthropic/claude-x-4.6", "provider": "anthropic"}
    assert convert(default).fields["model"] == "anthropic:claude-x-4-6"
    assert convert(default, "HERMES_MODEL=other").fields["model"] == "anthropic:other"
    assert convert("x/m", "OPENROUTER_API_KEY=k").fields["model"] == "openrouter:x/m"
    proxied = convert("m", "OPENAI_BASE_URL=https://e.example/v1", provider="openai-api")
    assert proxied.fields["base_url"] == "https://e.example/v1"


@pytest.mark.parametrize("reference", ["${MY_MODEL}", "${env:MY_MODEL}"])
def test_references_in_the_config_are_filled_in_but_for_secrets(convert, reference):
    model = {"default": reference, "provider": "${WHO}", "base_url": "${URL}"}
    config = {"timezone": "${ZONE}", "agent": {"max_turns": "${TURNS}"}}
    env = "SIZE=small\nMY_MODEL=${SIZE}-1\nWHO=custom\nZONE=Asia/Tokyo\nTURNS=7\n"
    env += "GATE_TOKEN=hush-hush\nURL=https://e.example/${GATE_TOKEN}/v1"
    job = convert(model, env, config=config)
    assert [job.fields[key] for key in ("model", "base_url", "timezone", "max_turns")] == [
        *("custom:small-1", "https://e.example/${GATE_TOKEN}/v1", "Asia/Tokyo", 7),
    ]
    assert job.result == "imported" and "GATE_TOKEN" in job.variables


@pytest.mark.parametrize(
    ("deliver", "more", "targets"),
    [
        ("telegram", "", ["telegram:-100:3"]),
        ("telegram,telegram:5", "TELEGRAM_CRON_THREAD_ID=9", ["telegram:-100:9", "telegram:5"]),
        ("all", "", ["telegram:-100:3", "discord:11:12"]),
        ("origin", "", ["telegram:-100:3"]),
    ],
)
def test_the_home_channel_keeps_its_topic(convert, deliver, more, targets):
    env = "TELEGRAM_HOME_CHANNEL=-100\nTELEGRAM_HOME_CHANNEL_THREAD_ID=3\n"
    env += f"DISCORD_HOME_CHANNEL=11\nDISCORD_HOME_CHANNEL_THREAD_ID=12\n{more}"
    assert convert(env=env, deliver=deliver).fields["deliver"] == targets


def test_the_state_files_that_a_job_names_come_with_it(convert):
    state = ["seen.json", "notes.md", "tides/may.csv", "unseen.json", "gateway/pid", "tides/.key"]
    files = {f"state/{name}": "x" for name in state}
    files["scripts/a.py"] = "import lib\nopen(HOME / 'state' / 'tides' / month)  # for the gateway"
    files["scripts/lib.py"] = "open(f'{FOLDER}/seen.json')"
    job = convert(files=files, script="a.py", prompt="Read ~/.hermes/state/notes.md.")
    copied = {place for place in job.files if place.startswith("state/")}
    assert copied == {"state/seen.json", "state/notes.md", "state/tides/may.csv"}


def test_so_do_those_named_with_a_space_or_a_wildcard(convert):
    files = {f"state/{name}": "x" for name in ("my notes.md", "seen-1.json", "other.json")}
    job = convert(files=files, prompt="Read ~/.hermes/state/my notes.md and state/seen-*.json.")
    assert set(job.files) == {"state/my notes.md", "state/seen-1.json"}


@pytest.mark.slow
def test_an_imported_script_finds_its_state(home):
    job = {"name": "a", "script": "a.sh", "no_agent": True, "cron": "0 8 * * *"}
    home.write("../old/cron/jobs.json", json.dumps([job]))
    home.write("../old/scripts/a.sh", "cat ../state/last")
    home.write("../old/state/last", "41")
    report, _ = bring_in(home, home.path.parent / "old")
    assert "last of Hermes's state/" in notes(report["a"]) and home.run("a")["output"] == "41"
