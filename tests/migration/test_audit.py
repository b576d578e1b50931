import json

import pytest

from fakes.models import Say
from runner.secrets import has_secret
from support.agents import agent_jobs


def kinds(report):
    return {(finding["job"], finding["kind"]) for finding in report["findings"]}


def test_paused_legacy_jobs_are_hygiene_until_one_is_resumed(home):
    home.write("scripts/old.sh", "cat ~/.openclaw/notes")
    home.write("prompts/old.md", "Read ~/.openclaw/notes and ~/.openclaw/more.")
    ways = [
        {"prompt": "See ~/.openclaw/x"},
        {"script": "old.sh"},
        {"prompt_file": "old.md"},
        {"command": "ls .openclaw"},
    ]
    jobs = [{"name": f"old {n}", "enabled": False} | ways[n % 4] for n in range(41)]
    jobs += [{"name": f"script {n}", "command": "true", "no_agent": True} for n in range(2)]
    jobs += [{"name": f"new {n}", "prompt": "Go.", "meta": ".openclaw"} for n in range(82)]
    home.write_registry(jobs, defaults={"model": "openai:m"})

    report = home.json("audit")
    assert (report["jobs"], report["no_agent"]) == (125, 2)
    assert report["legacy"] == {"total": 41, "enabled": 0, "paused": 41}
    assert "refers to .openclaw in script" in home.cli("resume", "old 1").stderr
    assert home.json("audit", exits=1)["legacy"] == {"total": 41, "enabled": 1, "paused": 40}
    assert home.json("audit", "--legacy", "notes and")["legacy"]["total"] == 10


def test_prompts_that_do_a_scripts_or_the_runners_work_are_flagged(home, models):
    script = home.write("backup.sh", "true")
    prompts = {
        "sends": "Check the weather and send it to the Telegram group.",
        "wraps": f"Run `bash {script}` and report its output.",
        "judges": f"Run {script} and summarise what changed. Do not send it to Slack.",
        "runbook": "Step. " * 700,
        "lost": "Explain what /no/such/tool.py prints.",
    }
    jobs = [{"name": name, "prompt": prompt} for name, prompt in prompts.items()]
    others = [
        {"name": "gone", "script": "gone.sh"},
        {"name": "audit", "command": "runner audit --legacy .hermes"},
    ]
    agent_jobs(home, *jobs, *(job | {"no_agent": True} for job in others))
    models.script.append(Say("done", tokens=8000))
    home.run("wraps")

    report = home.json("audit")
    assert kinds(report) == {
        *[("sends", "self_delivery"), ("wraps", "script_only"), ("runbook", "long_prompt")],
        *[("lost", "missing"), ("gone", "missing")],
    }
    assert "saved $0.12" in json.dumps(report)


def test_a_literal_secret_fails_the_audit_and_is_not_repeated(home):
    home.add_job("a", command="curl -H 'Authorization: Bearer abcdef0123456789abcdef' x")
    result = home.cli("audit", exits=1)
    assert "secret in command" in result.stdout and "abcdef" not in result.stdout


@pytest.mark.parametrize(
    "text",
    [
        "token = os.environ['TOKEN']",
        "API_KEY=${API_KEY}",
        "https://u:${PASS}@h",
        "task-management-for-beginners",
        "max_tokens: 100000",
        "/srv/sk-backup-2024-daily-archive-01",
        'PGPASSWORD="$PASS" mysql -p$PASS',
    ],
)
def test_what_only_names_a_secret_is_none(text):
    assert not has_secret(text) and has_secret(f"{text} password=hunter2hunter2")


def test_a_foreign_store_is_audited_in_place_with_its_scripts(home):
    jobs = [
        {"name": "a", "script": "a.sh", "no_agent": True},
        {"prompt": "~/.openclaw", "enabled": False},
    ]
    home.write("old/cron/jobs.json", json.dumps([job | {"cron": "0 8 * * *"} for job in jobs]))
    home.write("old/scripts/a.sh", "ls ~/.openclaw")
    report = home.json("audit", str(home.path / "old"), exits=1)
    assert (report["no_agent"], report["legacy"]) == (1, {"total": 2, "enabled": 1, "paused": 1})


def test_a_rewrite_is_a_diff_until_it_is_written(home):
    script = home.write("scripts/a.sh", b"cat ~/.openclaw/x # \xe9\r\n")
    script.chmod(0o750)
    home.add_job("a", script="a.sh", env={"DATA": "~/.openclaw/y"}, meta="~/.openclaw")
    rewrite = ("audit", "--rewrite", "~/.openclaw=/srv")
    shown = home.cli(*rewrite, exits=1).stdout
    assert (
        "+cat /srv/x" in shown
        and '"DATA": "/srv/y"' in shown
        and b"/srv" not in script.read_bytes()
    )
    home.cli(*rewrite, "--write")
    assert (script.read_bytes(), script.stat().st_mode & 0o777) == (b"cat /srv/x # \xe9\r\n", 0o750)
    assert home.json("show", "a")["fields"]["meta"] == "~/.openclaw"
    assert {file.name for file in home.path.glob("var/backups/*/*")} == {"a.sh", "registry.json"}


@pytest.mark.parametrize(
    "line",
    ["mysqldump -uroot -phush", "curl -u me:hush x", "b --password hush", "PGPASSWORD='hush !' x"],
)
def test_a_password_on_a_command_line_is_not_imported(home, line):
    home.cli("import", "-", "--write", stdin=f"0 3 * * * {line}")
    assert "hush" not in home.read("registry.json") and home.json("list")[0]["state"] == "paused"


def test_skills_and_a_scripts_helpers_are_audited(home):
    for name in ("skills/old/SKILL.md", "scripts/lib.sh"):
        home.write(name, "cat ~/.hermes/x")
    home.write("scripts/a.sh", ". ./lib.sh")
    agent_jobs(home, {"skills": ["old"]}, {"name": "b", "script": "a.sh"})
    assert home.json("audit", exits=1)["legacy"]["enabled"] == 2


def test_scripts_that_only_a_command_or_prompt_names_are_audited(home):
    old = "#!/bin/sh\ncat ~/.hermes/x"
    for name in ("scripts/old.py", "tools/old.sh", "tools/bare", "my tools/old.rb", "deep/lib.sh"):
        home.write(name, old)
    home.write("tools/outer.sh", ". $RUNNER_HOME/deep/lib.sh; . outer.sh")
    home.write("tools/data", "~/.hermes")
    home.write("prompts/task.md", "Explain what scripts/old.py prints.")
    found = {
        "relative": {"command": "python3 scripts/old.py --all"},
        "argv": {"command": ["sh", f"{home.path}/tools/old.sh"]},
        "workdir": {"command": "./bare", "workdir": "tools"},
        "cd": {"command": "cd tools && sh old.sh"},
        "spaces": {"command": f"ruby '{home.path}/my tools/old.rb'"},
        "nested": {"command": "sh tools/outer.sh"},
        "prompt": {"prompt": "Explain the output of `old.py`."},
        "prompt_file": {"prompt_file": "task.md"},
    }
    clean = {
        "data": {"command": f"wc tools/data {'x' * 300}.sh"},
        "url": {"command": "curl https://e.example/old.py"},
        "note": {"command": "true", "prompt": "Replaces scripts/old.py.", "no_agent": True},
    }
    jobs = [{"name": name} | job for name, job in (found | clean).items()]
    home.write_registry(jobs, defaults={"model": "openai:m"})
    assert {job for job, kind in kinds(home.json("audit", exits=1)) if kind == "legacy"} == {*found}


def test_a_sources_helper_is_audited_and_its_copy_is_rewritten(home):
    job = {"name": "a", "prompt": "Explain ~/.old-home/scripts/a.py", "cron": "0 8 * * *"}
    store = home.write("../old/cron/jobs.json", json.dumps([job]))
    home.write("../old/scripts/a.py", "open('~/.old-home/x'); open('~/.openclaw/y')")
    assert ".openclaw in a.py" in home.cli("audit", str(store), exits=1).stdout
    home.cli("import", str(store), "--write")
    home.cli("audit", "--rewrite", f"~/.old-home={home.path}", "--write")
    assert f"open('{home.path}/x')" in home.read("scripts/a.py")
