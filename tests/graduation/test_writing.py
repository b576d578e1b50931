import json
import subprocess

import pytest

from runner.features.graduation import sandbox
from support.graduating import PERCENTS, RIGHT, DiskJob, data_in, fenced

pytestmark = pytest.mark.slow
needs_sandbox = pytest.mark.skipif(not sandbox.works("/usr/bin:/bin"), reason="needs bubblewrap")


@needs_sandbox
def test_a_model_writes_and_repairs_a_script_without_seeing_what_judges_it(disk, home, models):
    disk.record()
    models.script = [fenced("print('x')\n"), fenced(RIGHT)]
    said = disk.graduate().stdout
    assert "at most $0.5" in said and "Round 2: it agrees" in said and "agrees too" in said
    shown = "".join(models.prompt(place) for place in (-2, -1))
    assert sum(f"/srv {each}%" in shown for each in PERCENTS) == 6
    assert "print('x')" in models.prompt() and not models.tools()
    assert home.read("scripts/a-graduated.py").endswith(RIGHT)
    assert disk.standing["saved"]["usd"] == pytest.approx(-sum(models.bill[-2:]))
    assert disk.run(99)["script"]["verdict"] == "agreed"
    assert len(home.history("a")) == len(PERCENTS) + 1


@needs_sandbox
@pytest.mark.parametrize("otherwise", ["sys.exit(75)", "print()"])
def test_a_script_that_memorises_its_examples_is_refused(disk, models, otherwise):
    def memorise(_):
        shown = (
            each.removeprefix("Input:\n") for each in data_in(models.prompt()) if "Input" in each
        )
        table = dict(each.replace("(nothing)", "").split("\nRight output:\n")[:2] for each in shown)
        lookup = f"import sys\nknown, fed = {json.dumps(table)}, sys.stdin.read()\n"
        return fenced(f"{lookup}print(known[fed]) if fed in known else {otherwise}\n")

    disk.record()
    models.reply = memorise
    assert "Refused" in disk.graduate(exits=1).stdout and not disk.standing


def test_writing_stays_within_its_budget(disk, models):
    disk.record()
    asked = len(models.bodies)
    assert "max_budget_usd" in disk.graduate("--budget", "0.001", exits=1).stderr
    assert len(models.bodies) == asked


@needs_sandbox
def test_a_models_script_has_no_network_no_secrets_and_cannot_write(disk, home, models, site):
    disk.record()
    port = site.url.rpartition(":")[2]
    attempts = [
        f"socket.create_connection(('127.0.0.1', {port}), 1)",
        *(f"open({str(home.path / name)!r})" for name in (".env", "registry.json", "state/fed")),
        *(f"open({str(path)!r}, 'w')" for path in (home.path / "state/x", "/x", "/script.py")),
        "os.environ['OPENAI_API_KEY']",
    ]
    tries = f"""import os, socket
for attempt in {attempts!r}:
    try: eval(attempt)
    except (OSError, KeyError): continue
    print("could", attempt)
"""
    models.script = [fenced(tries + RIGHT)]
    disk.graduate()
    assert disk.run(99)["script"]["verdict"] == "agreed"


def test_without_a_sandbox_it_waits_for_a_person(disk, home, models):
    registry = json.loads(home.read("registry.json"))
    registry["settings"]["path"] = str(home.path / "bin")
    registry["jobs"][0]["command"] = ["/bin/cat", "state/fed"]
    home.write("registry.json", json.dumps(registry))
    disk.record()
    assert "no script waits" in disk.graduate("--accept", exits=1).stderr
    witness = home.path / "ran"
    models.script = [fenced(f"open({str(witness)!r}, 'w')\n{RIGHT}")]
    assert "--accept" in disk.graduate(exits=1).stderr
    assert "--accept" in disk.graduate("--script", "var/drafts/job-1.py", exits=1).stderr
    assert "sys.exit(75)" in disk.graduate("--accept", exits=1).stdout
    assert not witness.exists()
    disk.graduate("--accept", "--yes")
    assert disk.run(99)["script"]["verdict"] == "agreed" and witness.exists()


@needs_sandbox
def test_a_home_within_a_system_folder_is_hidden(home, tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox, "_SYSTEM", (*sandbox._SYSTEM, str(tmp_path)))
    path = str(home.path)
    program = f"import os\nprint(os.listdir({path!r}), os.access({path!r}, os.W_OK))"
    argv = sandbox.confined(home.write("scripts/x.py", program), "/usr/bin:/bin", home.path)
    assert subprocess.check_output(argv, text=True) == "[] False\n"


@needs_sandbox
def test_a_writer_at_another_provider_is_not_sent_to_the_jobs_endpoint(home, models, site):
    disk = DiskJob(home, models)
    disk.record()
    home.cli("edit", "a", "--base-url", site.url)
    models.script = [fenced(RIGHT)]
    disk.graduate("--model", "anthropic:m")
    assert not site.requests and disk.standing["stage"] == "shadow"
    assert "yet to earn back $0.00" in disk.standing["in_words"]


@needs_sandbox
def test_a_script_runs_as_it_reads(disk, models):
    disk.record()
    models.script = [fenced(f"# coding: unicode_escape\n# \\nprint('hidden')\n{RIGHT}")]
    assert "Round 1: it agrees" in disk.graduate().stdout
