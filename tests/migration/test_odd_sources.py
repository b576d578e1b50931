"""One odd job, between two good ones that must come in whatever becomes of it."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.importing import bring_in, notes

SECRET = "sk-" + "a1" * 12
JOB = {"schedule": "0 8 * * *", "prompt": "Go.", "model": "m", "provider": "openai"}
LAUGHS = ", ".join(f"&l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(9))


def the_odd_one(home, source, format):
    """Its entry in the report, with its fields in the registry."""
    report, jobs = bring_in(home, source, "--from", format)
    first, odd, last = report.values()
    assert (first["result"], last["result"]) == ("imported", "imported")
    return odd | jobs.get(odd["name"], {})


def from_hermes(home, **fields):
    jobs = [JOB | {"name": "first"}, JOB | {"name": "odd"} | fields, JOB | {"name": "last"}]
    home.write("old/skills/terse/SKILL.md", "Be terse.")
    home.write("old/scripts/a.sh", "true")
    home.write("old/cron/jobs.json", json.dumps(jobs))
    return the_odd_one(home, home.path / "old", "hermes")


def from_yaml(home, field):
    job = '- {{name: {}, cron: "0 8 * * *", prompt: Go., model: "openai:m", {}}}\n'.format
    text = "schedules:\n" + job("first", "") + job("odd", field) + job("last", "")
    return the_odd_one(home, home.write("old.yaml", text), "yaml")


def from_crontab(home, lines):
    text = f"0 8 * * * /opt/first.sh\n{lines}\n0 9 * * * /opt/last.sh"
    return the_odd_one(home, home.write("crontab", text), "crontab")


@pytest.mark.parametrize(
    "value",
    [
        pytest.param("&loop [*loop]", id="list in itself"),
        pytest.param("&ring {a: *ring}", id="mapping in itself"),
        pytest.param(f"[&l0 [x], {LAUGHS}]", id="millions of values"),
        pytest.param("[" * 40 + "]" * 40, id="deep"),
        pytest.param("0x" + "f" * 5000, id="unprintable number"),
    ],
)
def test_an_outsize_job_is_rejected(home, value):
    odd = from_yaml(home, f"extra: {value}")
    assert (odd["name"], odd["result"]) == ("odd", "rejected")
    assert "too large, or nested too deeply" in notes(odd)


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        ("{1: a, 2030-01-01: b}", {"1": "a", "2030-01-01": "b"}),
        ("[{2030-01-01: b}]", [{"2030-01-01": "b"}]),
        ("[.inf, .nan, 1.5, true, null]", ["inf", "nan", 1.5, True, None]),
        (f"[7, {10**30}]", [7, str(10**30)]),
        ("!!binary aGn/", "hi\ufffd"),
        ("!!set {a}", ["a"]),
        ("!!pairs [a: 1]", [["a", 1]]),
    ],
)
def test_what_json_cannot_hold_is_kept_in_a_form_that_it_can(home, value, kept):
    assert from_yaml(home, f"extra: {value}")["meta"]["unmapped"] == {"extra": kept}


@pytest.mark.parametrize(("value", "kept"), [(".inf", "inf"), (10**30, str(10**30))])
def test_so_is_the_value_of_a_known_field(home, value, kept):
    odd = from_yaml(home, f"max_turns: {value}")
    assert (odd["result"], odd["meta"]["unmapped"]) == ("needs_attention", {"max_turns": kept})


def test_half_an_emoji_is_replaced_wherever_it_is(home):
    cut, mended = "a\ud83d", "a\ufffd"
    odd = from_hermes(home, id=cut, name=cut, prompt=cut, deliver=cut, extra={cut: cut})
    assert (odd["name"], odd["prompt"], odd["meta"]["imported"]["id"]) == (mended,) * 3
    assert odd["meta"]["unmapped"]["extra"] == {mended: mended}
    assert f'no delivery for "{mended}"' in notes(odd)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fields",
    [
        pytest.param({"name": SECRET}, id="name, and so id"),
        pytest.param({"extra": {SECRET: 1}}, id="key"),
        pytest.param({"workdir": {SECRET: 1}}, id="key in an invalid field"),
        pytest.param({"workdir": {"token": "hush"}}, id="value in an invalid field"),
        pytest.param({"schedule": {"kind": "cron?", SECRET: 1}}, id="key in a schedule"),
        pytest.param({"schedule": {"kind": "interval", "minutes": SECRET}}, id="refusal"),
    ],
)
def test_a_secret_in_an_odd_place_is_neither_copied_nor_shown(home, fields):
    told = json.dumps(from_hermes(home, **fields)) + home.read("registry.json")
    assert "[redacted]" in told and SECRET not in told and "hush" not in told


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        pytest.param("a" + " " * 100_000 + "b", id="spaces"),
        pytest.param("a" * 100_000, id="one word"),
        pytest.param("a " + ">" * 100_000, id="redirections"),
        pytest.param("runner --home x " * 20_000, id="nearly a tick"),
    ],
)
def test_a_very_long_crontab_command_is_read_whole(home, command):
    assert from_crontab(home, f"0 7 * * * {command}")["command"] == command.strip()


def test_so_is_a_very_long_crontab_variable(home):
    value = "a" + " " * 100_000 + "b"
    assert from_crontab(home, f" A = {value} \n0 7 * * * /opt/odd.sh")["env"] == {"A": value}


def test_the_end_of_a_long_command_says_whether_cron_mailed_its_output(home):
    lines = f"MAILTO=me@e.example\n0 7 * * * /opt/odd.sh {'a' * 5000} >/dev/null 2>&1\nMAILTO="
    assert from_crontab(home, lines)["result"] == "imported"


@pytest.mark.parametrize(
    ("step", "result", "said"),
    [("99999", "imported", "respelt"), ("9" * 40_000, "needs_attention", "the minute step")],
    ids=["5 digits", "40,000 digits"],
)
def test_a_huge_step(home, step, result, said):
    odd = from_crontab(home, f"*/{step} 7 * * * /opt/odd.sh")
    assert odd["result"] == result and said in notes(odd)


@pytest.mark.parametrize(
    "fields",
    [{"skills": ["x" * 300]}, {"script": "x" * 300}, {"skills": ["a/" * 2000 + "a"]}],
    ids=["long skill", "long script", "deep skill"],
)
@pytest.mark.slow
def test_a_name_that_no_file_can_have_rejects_its_job(home, fields):
    assert from_hermes(home, **fields)["result"] == "rejected"


def test_a_skills_name_is_no_pattern(home):
    assert "its skill is not with the source" in notes(from_hermes(home, skills=["t*"]))
    assert not list(home.path.glob("skills/*"))


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        ("[!!int '', !!float '', !!bool x, !!timestamp x]", ["", "", "x", "x"]),
        ("2030-13-01", "2030-13-01"),
        pytest.param("9" * 5000, "9" * 5000, id="long number"),
    ],
)
def test_a_yaml_value_that_is_not_of_its_type_stays_text(home, value, kept):
    assert from_yaml(home, f"extra: {value}")["meta"]["unmapped"] == {"extra": kept}


def test_a_row_of_openclaws_store_that_is_nested_too_deeply_is_rejected(home):
    first, last = (
        json.dumps({"name": name, "schedule": "0 8 * * *", "command": "true"}) for name in "ab"
    )
    with closing(sqlite3.connect(store := home.path / "old.sqlite")) as db, db:
        db.execute("CREATE TABLE cron_jobs (job_json)")
        db.execute("INSERT INTO cron_jobs VALUES (?), (?), (?)", (first, "[" * 100_000, last))
    assert the_odd_one(home, store, "openclaw")["result"] == "rejected"
