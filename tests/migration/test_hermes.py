import json
import random
from datetime import UTC, datetime
from itertools import islice

import pytest
from croniter import croniter

from runner.api import Candidate
from runner.schedules.forms import parse_schedule
from runner_builtins.importers.mapping import set_cron
from support.importing import bring_in, notes, slots

TOKEN = "123456789:" + "AbC1" * 9
DAILY = {"kind": "cron", "expr": "0 8 * * *"}
JOBS = [
    {
        "id": "aaaaaaaaaaaa",
        "name": "tide",
        "script": "sub/tide.sh",
        "no_agent": True,
        "schedule": {"kind": "interval", "minutes": 90},
        "next_run_at": "2030-01-06T23:17:00.5+09:00",
        "repeat": {"times": 5, "completed": 2},
    },
    {
        "id": "bbbbbbbbbbbb",
        "name": "brief",
        "prompt": "Brief me.",
        "skills": ["terse"],
        "schedule": {"kind": "cron", "expr": "0 7 * * 1-5 30"},
        "context_from": "aaaaaaaaaaaa",
        "deliver": "origin,all",
        "origin": {"platform": "telegram", "chat_id": 5, "thread_id": 7},
        "reasoning_effort": "high",
    },
    {
        "name": "brief",
        "prompt": "Again.",
        "schedule": DAILY,
        "deliver": "discord:#ops",
        "state": "paused",
    },
    {"name": "past", "prompt": "x", "schedule": {"kind": "once", "run_at": "2020-01-01T00:00"}},
    {"name": "leaky", "script": "leaky.py", "no_agent": True, "cron": "0 1 * * *"},
    {"name": "odd", "prompt": "x", "schedule": {"kind": "interval", "minutes": []}},
    {"name": "impossible", "prompt": "x", "schedule": "0 0 31 2 *"},
    None,
]


@pytest.fixture
def hermes(home):
    config = "timezone: Asia/Tokyo\nmodel: {default: claude-x, provider: anthropic}"
    files = {"cron/jobs.json": json.dumps({"jobs": JOBS}), "config.yaml": config}
    files[".env"] = f"TELEGRAM_BOT_TOKEN={TOKEN}\nSLACK_HOME_CHANNEL=C0123ABCD9"
    files["scripts/sub/tide.sh"] = "#!/no/such/shell\necho ${BASH_VERSION:+bash} $(cat helper)"
    files |= {"scripts/sub/helper": "helped", "scripts/leaky.py": f"token = '{TOKEN}'"}
    files["skills/writing/terse/SKILL.md"] = "Be terse."
    for name, text in files.items():
        home.write(f"../old/{name}", text)
    return home.path.parent / "old"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_whole_home(home, hermes):
    before = contents(hermes)
    report, jobs = bring_in(home, hermes)
    assert [entry["result"] for entry in report.values()] == [
        *("imported", "imported", "needs_attention", "skipped"),
        *("needs_attention", "rejected", "needs_attention", "rejected"),
    ]
    assert slots(home, "tide", 9) == [
        f"2030-01-07T{t}:00+09:00" for t in ("09:47", "11:17", "12:47")
    ]
    assert home.run("tide")["output"] == "bash helped"

    brief = jobs["brief"]
    assert slots(home, "brief", 1) == ["2030-01-08T07:00:00+09:00"] and "30 s" in notes(
        report["brief"]
    )
    assert (brief["model"], brief["context_from"], brief["silence"]) == (
        "anthropic:claude-x",
        ["tide"],
        "loose",
    )
    assert (
        brief["deliver"] == ["telegram:5:7", "slack:C0123ABCD9"]
        and "terminal" in brief["enabled_toolsets"]
    )
    assert brief["meta"]["unmapped"]["reasoning_effort"] == "high"
    assert "Be terse." in home.json("run", "brief", "--dry-run")["prompt"]
    assert contents(hermes) == before
    assert not any(TOKEN.encode() in content for content in contents(home.path).values())


def test_a_preview_writes_nothing_and_a_second_import_adds_nothing(home, hermes):
    before = contents(home.path)
    said = home.cli("import", str(hermes)).stdout
    assert all(words in said for words in ("preview", "TELEGRAM_BOT_TOKEN", "Stop the old"))
    assert contents(home.path) == before

    _, jobs = bring_in(home, hermes, "--paused")
    assert {job["enabled"] for job in jobs.values()} == {False}
    [backup] = home.path.glob("var/backups/*/registry.json")
    assert backup.read_bytes() == before[home.path / "registry.json"]
    report, again = bring_in(home, hermes / "cron/jobs.json")
    assert again == jobs and {entry["result"] for entry in report.values()} == {
        "skipped",
        "rejected",
    }


def test_options_settle_in_bulk_what_a_bare_file_leaves_open(home):
    job = {"name": "a", "prompt": "x", "schedule": DAILY, "deliver": "origin"}
    file = home.write("jobs.json", json.dumps([job | {"next_run_at": "2030-01-01T08:00:00+08:00"}]))
    [entry] = home.json("import", str(file))["jobs"]
    assert all(flag in notes(entry) for flag in ("--timezone", "--model", "--deliver"))
    assert "--model" in home.cli("import", str(file), "--model", "gpt", exits=2).stderr

    bring_in(home, file)
    flags = ["--timezone", "Asia/Shanghai", "--model", "openai:m", "--deliver", "file:out"]
    report, jobs = bring_in(home, file, *flags)
    assert (report["a"]["result"], jobs["a"]["deliver"]) == ("imported", ["file:out"])
    assert slots(home, "a", 1) == ["2030-01-07T08:00:00+08:00"]


def test_a_job_without_a_model_cannot_be_resumed_until_it_has_one(home):
    bring_in(home, home.write("jobs.json", json.dumps({"x": {"prompt": "x", "schedule": DAILY}})))
    assert "model" in home.cli("resume", "x", exits=1).stderr


def test_the_day_rule_stays_that_of_croniter_which_hermes_uses():
    rng, start = random.Random(1), datetime(2030, 1, 1, tzinfo=UTC)
    for _ in range(200):
        day = rng.choice(["*", "*/2", "*/10", "*/40", "1,15", "3-9"])
        fields = ["*/90", "4", day, "*", rng.choice(["*", "*/2", "*/3", "1", "1-5"])]
        set_cron(candidate := Candidate("a", "a"), list(fields), days_are_or=True)
        ours = parse_schedule(candidate.fields["schedule"], UTC).slots_from(
            int(start.timestamp()), UTC
        )
        assert list(islice(ours, 12)) == list(islice(croniter(" ".join(fields), start), 12))


def test_a_profiles_script_keeps_its_own_text_variables_and_zone(home, hermes):
    job = {"name": "own", "script": "sub/tide.sh", "no_agent": True, "schedule": DAILY}
    files = {"cron/jobs.json": json.dumps([job]), "scripts/sub/tide.sh": "echo ${#CITY}"}
    for name, text in (files | {".env": "CITY=Oslo\nHERMES_TIMEZONE=Europe/Oslo"}).items():
        home.write(f"../old/profiles/work/{name}", text)
    home.write_registry([], defaults={"quiet_hours": "07:00-09:00"})
    home.write(".env", "CITY=Oslo")
    bring_in(home, hermes, "--timezone", "Asia/Dubai")
    assert [home.run(name)["output"] for name in ("tide", "own")] == ["bash helped", "4"]
    assert slots(home, "own", 1) == ["2030-01-07T08:00:00+01:00"]
