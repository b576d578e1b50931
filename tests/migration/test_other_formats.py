import json
import os
import pwd
import sqlite3
from contextlib import closing

import pytest

from support.importing import bring_in, notes, slots

CRON = {"kind": "cron", "expr": "0 8 * * *"}
TURN = {"kind": "agentTurn", "message": "Go.", "model": "openrouter/google/gemma:free"}
OPENCLAW = """// JSON5, as OpenClaw reads it
{version: 1, jobs: [
  {id: 'one', name: 'a', schedule: {kind: 'cron', expr: '0 8 * * *'},
   payload: {kind: 'command', argv: ['true']},},
]}"""
YAML = (
    'schedules:\n  - {name: a, cron: "0 8 * * *", prompt: Go., model: "openai:m", max_turns: 3}\n'
)
HERMES = '{"jobs": [\n  {"name": "a", "cron": "0 8 * * *", "script": "a.sh", "no_agent": true}\n]}'
CRONTAB = "# note\nA=b\n0 8 * * * /opt/a.sh\n"
SOURCES = {"openclaw": OPENCLAW, "yaml": YAML, "hermes": HERMES, "crontab": CRONTAB}


def openclaw(home, *jobs):
    jobs = [{"name": str(n), "schedule": CRON, "payload": TURN} | job for n, job in enumerate(jobs)]
    report, written = bring_in(home, home.write("jobs.json", json.dumps({"jobs": jobs})))
    return [report[job["name"]] | written.get(job["name"], {}) for job in jobs]


@pytest.mark.slow
@pytest.mark.parametrize("format", SOURCES)
def test_a_source_is_recognised_and_means_the_same_saved_on_windows(home, format):
    clean = home.json("import", str(home.write("source", SOURCES[format])))
    resaved = home.write("source", "\ufeff" + SOURCES[format].replace("\n", " \r\n"))
    assert home.json("import", str(resaved)) == clean and clean["format"] == format
    bring_in(home, "-", stdin=SOURCES[format])
    assert slots(home, "a", 1) == ["2030-01-07T08:00:00+00:00"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (OPENCLAW[:-30], "line 4, column"),
        (HERMES.replace('"a",', '"a"'), "line 2, column"),
        (YAML.replace('"0 8 * * *"', "*/5 * * * *"), "line 2, column"),
        (CRONTAB.encode("utf-16"), "not UTF-8"),
        ("Dear diary", "--from"),
        ("", "is empty"),
        ("[" * 100_000, "nested"),
        (r'schedules: ["\UFFFFFFFF"]', "source: "),
    ],
    ids=range(8),
)
def test_a_damaged_source_gets_its_cause_and_place(home, content, said):
    assert said in home.cli("import", str(home.write("source", content)), exits=1).stderr


def test_openclaws_schedules(home):
    schedules = [
        {"kind": "CRON", "cron": "0 30 9 * * *", "tz": "Asia/Tokyo"},
        {"kind": "every", "everyMs": "25200000", "anchorMs": 1893974700000},
        {"kind": "at", "at": "2030-02-01T09:00:00", "tz": "Asia/Tokyo"},
        {"atMs": 1000},
        {"kind": "every", "everyMs": 5000},
        {"kind": "cron", "expr": "*/10 * * * * *"},
        {"kind": "stream"},
    ]
    jobs = openclaw(home, *({"schedule": each, "delivery": {"mode": "none"}} for each in schedules))
    assert [slots(home, name, 1)[0][:22] for name in "012"] == [
        *("2030-01-07T09:30:00+09", "2030-01-07T00:05:00+00", "2030-02-01T18:00:00+09"),
    ]
    assert [job["result"] for job in jobs[3:]] == ["skipped", *["needs_attention"] * 2, "rejected"]
    assert jobs[0]["model"] == "openrouter:google/gemma:free"


def test_openclaws_routes(home):
    routes = [
        ({"channel": "telegram", "to": "-100:topic:7"}, "telegram:-100:7"),
        ({"channel": "last", "to": "telegram:group:-100", "threadId": 7}, "telegram:-100:7"),
        ({"mode": "shout", "channel": "Telegram", "chatId": 5}, "telegram:5"),
        ({"channel": "discord", "to": "user:12"}, "discord:user:12"),
        ({"channel": "slack", "to": "channel:C0123ABCD9"}, "slack:C0123ABCD9"),
        ({"mode": "none", "channel": "telegram", "to": "5"}, "local"),
        ({"channel": "last"}, None),
        ({"channel": "feishu", "to": "room"}, None),
        ({"channel": "telegram", "to": "${CHAT}"}, None),
    ]
    older = {"payload": TURN | {"deliver": True, "provider": "telegram", "to": "9"}}
    hook = {"delivery": {"mode": "webhook", "to": "https://e.example/hush"}}
    *jobs, older, hook = openclaw(home, *({"delivery": route} for route, _ in routes), older, hook)
    assert [job["deliver"][0] if job.get("enabled", True) else None for job in jobs] == [
        to for _, to in routes
    ]
    assert older["deliver"] == ["telegram:9"]
    assert hook["deliver"][0].startswith("webhook:${") and "hush" not in home.read("registry.json")


def test_openclaws_payloads(home, tmp_path):
    command = {"kind": "command", "argv": ["sh", "-c", "pwd; echo $A; cat"], "input": "it's typed"}
    command |= {"cwd": str(tmp_path), "env": {"A": "1"}, "timeoutSeconds": 9}
    secret = {"kind": "command", "argv": ["x", "sk-" + "a1" * 12], "env": {"API_KEY": "hush-hush"}}
    limited = TURN | {"toolsAllow": ["exec", "browser"], "model": "haiku"}
    payloads = command, secret, limited, {"kind": "script", "script": "x"}
    command, secret, limited, code, own = openclaw(
        home, *({"payload": p} for p in payloads), {"declarationKey": "heartbeat:main"}
    )
    assert (home.run("0")["output"], command["timeout"]) == (f"{tmp_path}\n1\nit's typed", 9)
    assert (secret["secrets"], secret["command"], secret["enabled"]) == (
        ["API_KEY"],
        ["x", "[redacted]"],
        False,
    )
    assert limited["enabled_toolsets"] == ["terminal"] and '"haiku"' in notes(limited)
    assert (code["result"], own["result"]) == ("rejected", "skipped")


def test_only_openclaws_own_declared_jobs_are_skipped(home):
    own = ["skill-collection-review:main", "memory-core:dreams", "openclaw-backup-scheduled"]
    users = ["morning-brief", "claw:main:digest", "heartbeat-task:main:1", "heartbeat-check"]
    quiet = {"delivery": {"mode": "none"}}
    unfilled = quiet | {"payload": TURN | {"model": "openai/${MODEL}"}}
    jobs = openclaw(home, *(quiet | {"declarationKey": key} for key in own + users), unfilled)
    assert [job["result"] for job in jobs] == [
        *["skipped"] * 3,
        *["imported"] * 4,
        "needs_attention",
    ]


def test_a_preview_says_once_that_debian_ignores_cron_tz(home):
    lines = ["0 1 * * * /opt/a.sh", "CRON_TZ=Asia/Tokyo", "0 2 * * * /opt/b.sh"]
    lines += ["0 3 * * * /opt/c.sh %typed", "@reboot /opt/d.sh"]
    said = home.cli("import", "-", stdin="\n".join(lines)).stdout.splitlines()
    assert [line.split(maxsplit=1)[1] for line in said[:5]] == [
        *("a", "b  [1]", "c  [1]"),
        *("as in cron, what follows its % is its input, not its command", "d"),
    ]
    [shared] = [line for line in said if "ignore CRON_TZ" in line]
    assert shared.startswith("[1] 2 jobs: it runs in Asia/Tokyo") and "to UTC" in shared


def test_openclaws_live_database_is_read_and_left_alone(home):
    home.write("old/openclaw.json", "{agents: {defaults: {model: {primary: 'openai/m'}}}}")
    folder = home.write("old/state/openclaw.sqlite", "").parent
    job = {"name": "a", "schedule": CRON, "message": "Go.", "delivery": {"mode": "none"}}
    with closing(sqlite3.connect(folder / "openclaw.sqlite", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE cron_jobs (job_json, state_json)")
        db.executemany("INSERT INTO cron_jobs VALUES (?, '{}')", [(json.dumps(job),), ("{",)])
        before = {file: file.stat().st_mtime_ns for file in folder.iterdir()}
        report, jobs = bring_in(home, folder.parent)
        assert {file: file.stat().st_mtime_ns for file in folder.iterdir()} == before
    assert (jobs["a"]["model"], report["job 2"]["result"]) == ("openai:m", "rejected")


def test_a_folder_of_yaml(home):
    home.write("old/schedules/a.yaml", YAML)
    home.write(
        "old/schedules/b.yml",
        YAML.replace("max_turns: 3", "timezone: Asia/Tokyo, since: 2020-01-01"),
    )
    _, jobs = bring_in(home, home.path / "old", "--deliver", "file:out")
    assert (jobs["a"]["max_turns"], jobs["a"]["deliver"]) == (3, ["file:out"])
    assert (jobs["a (2)"]["timezone"], jobs["a (2)"]["meta"]["unmapped"]) == (
        "Asia/Tokyo",
        {"since": "2020-01-01"},
    )


def test_a_crontabs_commands_run_as_under_cron(home):
    crontab = f"""HOME={home.path}
        GREETING = "hello $USER"
        */90\t09 * jan 7  echo "$GREETING" 50\\% $(pwd); cat%one%two
        SHELL=/bin/bash
        CRON_TZ=Asia/Tokyo
        DB_PASSWORD=hush
        @daily date; echo ${{BASH_VERSION:+bash}}
        MAILTO=me@example.com
        @reboot /opt/mailed.sh
        @reboot /opt/quiet.sh >/dev/null 2>&1
        * * * * * /usr/bin/runner --home /x tick # tickrunner 1
        0 8 * * broken"""
    report, jobs = bring_in(home, "-", stdin=crontab)
    results = ["imported"] * 2 + ["needs_attention", "imported", "skipped", "rejected"]
    assert [entry["result"] for entry in report.values()] == results
    echo, daily, *_ = jobs
    assert home.run(echo)["output"] == f"hello $USER 50% {home.path}\none\ntwo"
    assert slots(home, echo, 1) == ["2030-01-13T09:00:00+00:00"]
    home.write(".env", "DB_PASSWORD=hush")
    assert home.run(daily)["output"].endswith("bash") and "hush" not in home.read("registry.json")
    assert (jobs[daily]["timezone"], jobs[daily]["timeout"], jobs[daily]["max_late"]) == (
        "Asia/Tokyo",
        "forever",
        0,
    )


def test_a_column_of_users_is_recognised_or_asked_about(home):
    me = pwd.getpwuid(os.geteuid()).pw_name
    report, jobs = bring_in(
        home, "-", stdin=f"0 1 * * * {me} /opt/mine.sh\n0 2 * * * nobody /opt/theirs.sh"
    )
    assert (jobs["mine"]["command"], report["mine"]["result"]) == ("/opt/mine.sh", "imported")
    assert "ran as nobody" in notes(report["theirs"])
    report, _ = bring_in(home, "-", stdin="0 3 * * * deploy /opt/unclear.sh")
    assert "--from system-crontab" in notes(report["unclear"])
    report, _ = bring_in(home, "-", stdin="0 3 * * * root /opt/mixed.sh\n0 4 * * * /opt/b.sh")
    assert report["mixed"]["result"] == "needs_attention"
