import pytest

from fakes.models import Say, call
from support.agents import agent_jobs, alerts, ending
from support.chats import texts
from support.helpers import at, lines, slow

SHAPE = {"type": "object", "required": ["n"]}
UNMET = "failed", "expectation"


def test_an_unmet_check_holds_everything_back_and_is_retried(home):
    command = 'cat said; echo moved > "$RUNNER_CHECKPOINT"'
    job = {"name": "a", "schedule": "0 8 * * *", "command": command, "retries": 1}
    job |= {"expect": [{"matches": "^good$"}], "save_to": "saved", "deliver": "file:out"}
    home.write_registry([job, {"name": "b", "after": "a", "command": "true"}])
    home.write("said", "bad")
    assert home.tick(at("08:00"))[0]["reason_code"] == "retry"
    assert lines(home, "out") == lines(home, "saved") == home.history("b") == []
    assert home.json("show", "a")["checkpoint"] is None
    home.write("said", "\x1b[32mgood\x1b[0m\r\nand more")
    home.tick(at("08:02"))
    assert [each["status"] for each in home.history()] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"command": "true", "expect": [{"matches": "x"}, {"schema": SHAPE}]}, "ok"),
        ({"command": "echo NO_REPLY", "expect": {"lacks": "NO"}}, "ok"),
        ({"command": "true", "expect": {"file": "f"}}, "failed"),
        ({"command": "true", "expect": {"command": "false"}}, "failed"),
        ({"command": "echo a b", "expect": {"command": ["grep", "-qx", "a b"]}}, "ok"),
        ({"command": "touch f", "expect": {"file": "f", "min_bytes": 0}}, "ok"),
        ({"command": "cp old 'f[1]'", "expect": {"file": "f[1]"}}, "ok"),
        (
            {"command": "true", "require": {"command": "date > f"}, "expect": {"file": "f"}},
            "failed",
        ),
        ({"command": "echo '{\"n\": NaN}'", "expect": {"schema": SHAPE}}, "failed"),
    ],
)
def test_which_checks_hold(home, fields, status):
    home.write("old", "x")
    home.add_job("a", **fields)
    assert home.run("a")["status"] == status


def test_unchanged_output_does_not_excuse_a_stale_file(home):
    command = "echo done; [ -e f ] || date > f"
    home.add_job("a", command=command, only_if_changed=True, expect={"file": "f"})
    assert [ending(home.run("a")) for _ in range(2)] == [("ok", None), UNMET]


def test_mistakes_in_checks_are_named(home):
    agent = {"prompt": "Hi", "model": "openai:m"}
    mistakes = [
        ({"expect": {}}, "exactly one of"),
        ({"expect": {"matches": "a", "file": "b"}}, "exactly one of"),
        ({"expect": {"lacks": "("}}, "not a regular expression"),
        ({"expect": {"matches": "a", "min_bytes": 1}}, 'belongs with "file"'),
        ({"expect": {"command": []}}, "is empty"),
        ({"expect": {"schema": {"type": "objekt"}}}, "schema is invalid"),
        ({"expect": {"schema": {"$schema": []}}}, "schema is invalid"),
        ({"expect": {"schema": {"$ref": "other.json"}}}, "within the schema"),
        ({"expect": {"tool": "shell"}}, "needs a job with a prompt"),
        ({"expect": {"tool": "shell"}, **agent}, 'needs "terminal"'),
        ({"expect": {"tool": "shel"}, **agent}, 'did you mean "shell"'),
        ({"expect": {"tool": "shell"}, "agent": "codex", **agent}, "codex keeps none"),
    ]
    jobs = [{"name": f"j{n}", "command": "true"} | job for n, (job, _) in enumerate(mistakes)]
    home.write_registry(jobs)
    for job, (_, said) in zip(home.json("list"), mistakes, strict=True):
        assert job["state"] == "invalid" and said in job["problems"][0]


@pytest.mark.slow
def test_a_pattern_that_never_ends_fails_the_run(home):
    home.add_job("a", command=["echo", "a" * 60 + "!"], expect={"matches": "^(a+)+$"})
    assert "took over 10s" in home.run("a")["reason"]


@pytest.mark.parametrize("name", ["expect", *slow("success_within", "alert_after")])
def test_a_plugin_that_had_the_name_first_keeps_it(home, name):
    home.write(
        "plugins/own.py", f"from runner.api import JobField\nF = JobField({name!r}, str, '')"
    )
    job = {"name": "a", "schedule": "0 * * * *", "command": "echo hi; [ ! -e f ]", name: "theirs"}
    home.write_registry([job], settings={"alert": "file:alerts"})
    assert home.tick(at("08:00"))[0]["status"] == "ok"
    home.write("f", "")
    home.tick(at("09:00"))
    assert len(alerts(home)) == 1


@pytest.mark.parametrize(
    ("replies", "fields", "outcome", "asked"),
    [
        (["three", '```json\n{"n": 3}\n```'], {}, ("ok", None), 2),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                (["{}", "{}", '{"n": 3}'], {}, UNMET, 2),
                (["{}", '{"n": 3}'], {"max_turns": 1}, UNMET, 1),
                ([Say("{}", tokens=300), '{"n": 3}'], {"max_budget_usd": 0.008}, UNMET, 1),
                (["NO_REPLY"], {}, ("ok", "silence_marker"), 1),
            ]
        ),
    ],
)
def test_the_agent_gets_one_turn_to_repair_its_json(home, models, replies, fields, outcome, asked):
    agent_jobs(home, {"expect": {"schema": SHAPE}, "enabled_toolsets": []} | fields)
    models.script += replies
    run = home.run("a")
    assert (ending(run), len(models.bodies)) == (outcome, asked)
    assert '"required": ["n"]' in models.prompt(0)
    assert lines(home, "out") == ['{"n": 3}'] * (outcome == ("ok", None))


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ([call("shell", command="true"), "Done."], ("ok", None)),
        *(
            pytest.param(script, UNMET, marks=pytest.mark.slow)
            for script in ([call("shell", command="exit 2"), "Done."], ["NO_REPLY"])
        ),
    ],
)
def test_a_tool_must_have_worked(home, models, script, outcome):
    agent_jobs(home, {"expect": {"tool": "shell"}, "enabled_toolsets": "terminal"})
    models.script += script
    assert ending(home.run("a")) == outcome


@pytest.mark.slow
def test_a_file_is_checked_across_a_resumed_attempt(home, models):
    command = "echo ran >> log; [ ! -e works ] || date > f; echo text"
    agent_jobs(home, {"command": command, "expect": [{"file": "f"}, {"matches": "good"}]})
    models.script += ["good", "bad", "good"]
    assert ending(home.run("a")) == UNMET
    home.write("works", "")
    assert [ending(home.run("a")) for _ in range(2)] == [UNMET, ("ok", None)]
    assert lines(home, "log") == ["ran"] * 2


def test_unchanged_output_is_what_a_command_checks(home):
    home.add_job("a", command="echo v1", only_if_changed=True, expect={"command": "grep v1"})
    assert [home.run("a")["reason_code"] for _ in range(2)] == [None, "unchanged"]


def test_an_alert_quotes_neither_a_transcript_nor_to_the_chat_what_was_kept_from_it(
    home, models, telegram
):
    job = {"command": "echo fed text", "expect": {"lacks": "summary"}}
    agent_jobs(home, job)
    home.run("a")
    assert "expected output without" in home.read("alerts") and "fed" not in home.read("alerts")
    job = {"name": "b", "command": "echo summary", "expect": {"lacks": "summ"}}
    home.write_registry([job | {"deliver": f"telegram:{telegram.chat}"}])
    home.run("b")
    assert "failed" in texts(telegram)[0] and "summary" not in texts(telegram)[0]


@pytest.mark.slow
@pytest.mark.parametrize("schema", [{"multipleOf": 0.1}, {"$ref": "#/type", "type": "number"}])
def test_a_schema_that_cannot_be_applied_is_unmet(home, schema):
    home.add_job("a", command="echo 1e400", expect={"schema": schema})
    assert ending(home.run("a")) == UNMET
