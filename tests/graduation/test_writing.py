import json

import pytest

from runner.features.graduation import sandbox
from support.graduating import PERCENTS, RIGHT, data_in, fenced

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
    witness = home.path / "ran"
    models.script = [fenced(f"open({str(witness)!r}, 'w')\n{RIGHT}")]
    assert "--accept" in disk.graduate(exits=1).stderr
    assert "--accept" in disk.graduate("--script", "var/drafts/a.py", exits=1).stderr
    assert "sys.exit(75)" in disk.graduate("--accept", exits=1).stdout
    assert not witness.exists()
    disk.graduate("--accept", "--yes")
    assert disk.run(99)["script"]["verdict"] == "agreed" and witness.exists()
