import json

import jsonschema
import pytest

from runner.registry.core_fields import JOB_FIELDS
from support.helpers import CHECKOUT, at, outcomes

GOOD = {"name": "good", "schedule": "* * * * *", "command": "true"}


def test_bad_jobs_are_named_with_their_place_and_stop_no_good_one(home):
    home.write("plugins/broken.py", "import no_such_module")
    bad = [
        None,
        GOOD | {"name": "minute", "schedule": "99 * * * *"},
        GOOD | {"name": "february", "schedule": "0 0 31 2 *"},
        GOOD | {"name": "zone", "timezone": "Europe/Berlim"},
        GOOD | {"name": "twin"},
        GOOD | {"name": "twin"},
        {"name": "plugin", "schedule": "* * * * *", "collector": "broken"},
    ]
    home.write_registry([*bad, GOOD])
    first = home.cli("tick", "--wait", "--now", at("08:00"))
    assert [(entry["job"], entry["status"]) for entry in home.history()] == [("good", "ok")]
    for report in (first.stderr, home.cli("validate", exits=1).stdout):
        assert all(f"jobs[{place}]" in report for place in range(len(bad)))
        assert "Europe/Berlin" in report and "no_such_module" in report
    assert home.cli("tick", "--wait", "--now", at("08:01")).stderr == ""


def test_every_mistake_is_reported_at_once_with_a_hint(home):
    job = {"name": "a", "shedule": "@daily", "command": "x", "retries": "two", "deliver": "opps"}
    home.write_registry([job], channels={"ops": "local"}, settings={"max_paralel": 2})
    problems = {each["field"]: each for each in home.json("validate", exits=1)["problems"]}
    assert problems.keys() == {"shedule", "retries", "deliver", "max_paralel"}
    assert 'did you mean "schedule"' in problems["shedule"]["message"]
    assert 'did you mean "ops"' in problems["deliver"]["message"]
    assert problems["max_paralel"]["severity"] == "warning"


def test_a_file_saved_on_windows_means_the_same(home):
    plan = ("plan", "--from", at("00:00"), "--until", at("00:00", "2030-01-14"))
    home.write_registry(
        [GOOD | {"schedule": "0 9 * * 1-5"}, GOOD | {"name": "b", "schedule": "every 30m"}]
    )
    clean = home.json(*plan)
    jobs = [
        GOOD | {"name": " good ", "schedule": " 0  9 * * MON-FRI "},
        GOOD | {"name": "b", "schedule": "Every 30 minutes"},
    ]
    home.write(
        "registry.json", "\ufeff" + json.dumps({"jobs": jobs}, indent=2).replace("\n", "\r\n")
    )
    assert home.json(*plan) == clean != []


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{\n  // note\n  "jobs": []}', ["comment", "line 2"]),
        ('{"jobs": [\n{"name": "a"},\n]}', ["trailing comma", "line 2"]),
        ('{"jobs": []}'.encode("utf-16"), ["UTF-16"]),
        ('{"jobs": [{"name": "a",\n "name": "b"}]}', ['"name"', "line 2"]),
        ('{"jobs": [{"name": "é"}]}'.encode("latin-1"), ["UTF-8", "line 1"]),
        ("", ["cut off"]),
        ("[]", ['"jobs"']),
        ('{"version": 2, "jobs": []}', ["version 2"]),
        pytest.param('{"jobs": [], "meta": ' + "[" * 10**5 + "]" * 10**5 + "}", ["32"], id="deep"),
        pytest.param('{"jobs": [' + "0," * 50_000 + "0]}", ["50,000"], id="many"),
        pytest.param(" " * (33 << 20), ["32 MiB"], id="large"),
    ],
)
def test_an_unreadable_file_gets_its_cause_and_place(home, content, said):
    home.write("registry.json", content)
    report = home.cli("validate", exits=1).stdout
    assert all(words in report for words in said), report


def test_a_truncated_registry_is_left_alone_and_the_last_good_copy_runs(home):
    home.write_registry([GOOD])
    home.tick(at("08:00"))
    damaged = home.read("registry.json")[:-25]
    home.write("registry.json", damaged)
    for words in (("tick", "--wait", "--now", at("08:01")), ("add", "b", "--command", "true")):
        said = home.cli(*words, exits=1).stderr
        assert "line " in said and "column " in said
    assert home.read("registry.json") == damaged
    assert outcomes(home) == [("08:00", "ok"), ("08:01", "ok")]


def test_nothing_runs_without_a_registry(home):
    home.write_registry([GOOD])
    home.tick(at("08:00"))
    (home.path / "registry.json").unlink()
    assert "does not exist" in home.cli("tick", "--now", at("08:01"), exits=1).stderr
    home.write_registry([GOOD])
    assert len(home.history()) == 1


def test_null_takes_the_default_and_false_or_an_empty_list_clears_it(home):
    jobs = [
        {"name": "null", "deliver": None},
        {"name": "[]", "deliver": []},
        {"name": "f", "deliver": False},
    ]
    home.write_registry(jobs, defaults={"command": "true", "deliver": "file:a, file:b"})
    assert [job["deliver"] for job in home.json("list")] == [
        ["file:a", "file:b"],
        ["local"],
        ["local"],
    ]


@pytest.mark.slow
def test_the_schema_accepts_the_example_and_refuses_mistakes(home):
    schema = home.json("schema")
    jsonschema.validate(json.loads((CHECKOUT / "registry.json").read_text()), schema)
    for mistake in ({"shedule": "@daily"}, {"overlap": "both"}, {"retries": "two"}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"jobs": [GOOD | mistake]}, schema)


@pytest.mark.parametrize(
    "name", ["../../etc/passwd", "日报 🙂", "[bold]x[/] %s {date}", "-" + "x" * 127]
)
def test_a_name_is_only_text(home, name):
    home.add_job(name, schedule="* * * * *", command='echo "$RUNNER_JOB"', save_to="state/{job}")
    assert home.tick(at("08:00"))[0]["status"] == "ok"
    [saved] = (home.path / "state").iterdir()
    assert saved.read_text().strip() == name
    home.env["COLUMNS"] = "200"
    assert name in home.cli("list").stdout


@pytest.mark.parametrize(
    ("field", "written", "meaning"),
    [
        ("retries", 2.0, 2),
        ("retries", "2", 2),
        ("enabled", "false", False),
        ("max_budget_usd", "0.5", 0.5),
        ("retries", 2.5, "expected a whole number, got 2.5"),
        ("retries", "200", "expected a whole number <= 100"),
        ("enabled", "maybe", "expected true or false, got text"),
        ("max_budget_usd", "inf", "expected a number"),
    ],
)
def test_a_value_with_only_one_meaning_is_accepted(field, written, meaning):
    [declared] = [each for each in JOB_FIELDS if each.name == field]
    if isinstance(meaning, str):
        with pytest.raises(ValueError, match=meaning):
            declared.read(written)
    else:
        assert repr(declared.read(written)) == repr(meaning)


def test_a_reference_in_env_keeps_its_meaning_and_is_warned_about(home):
    home.write(".env", "BASE=/srv\nREPORTS=${BASE}/reports\nMEANT='${BASE}'\n")
    home.add_job("a", command='echo "$REPORTS" > seen', secrets="REPORTS")
    [warning] = home.json("validate")["problems"]
    assert warning["field"] == ".env: REPORTS" and "not filled in" in warning["message"]
    home.run("a")
    assert home.read("seen") == "${BASE}/reports\n"
