import json

import pytest

from fakes.models import Say
from support.agents import agent_jobs, ending


def text(body):
    return 200, {"Content-Type": "text/plain"}, body.encode()


def fetching_job(home, models, site, days):
    def reply(body):
        if "<data" in models.prompt() or body["messages"][-1]["role"] == "tool":
            return "It is down." if "down" in models.prompt() else "NO_REPLY"
        day = models.prompt().split("It is ")[1].split()[1]
        fetches = [("fetch_url", {"url": f"{site.url}/{path}"}) for path in ("now", f"log/{day}")]
        return Say(calls=fetches)

    models.reply = reply
    agent_jobs(home, {"schedule": "@daily", "allow_private_hosts": "127.0.0.1"})
    site.pages |= {"/now": text("up")} | {
        f"/log/2030-01-{day:02}": text("calm") for day in range(1, 12)
    }
    for day in range(1, days + 1):
        home.tick(f"2030-01-{day:02}T00:00")


@pytest.mark.slow
def test_repeated_fetches_move_to_a_collect_step_and_back(home, models, site):
    fetching_job(home, models, site, 5)
    [ranked] = home.json("graduate")
    assert ranked["evidence"].startswith("5 of 5 runs made the same 2 read-only calls, and 5")
    assert "--collect" in home.cli("graduate", "a", exits=1).stderr
    before = json.loads(home.read("registry.json"))
    proposal = home.json("graduate", "a", "--collect")
    assert proposal["unchanged"] == 4 and "/log/{date}" in str(proposal["edit"])
    assert json.loads(home.read("registry.json")) == before

    home.cli("graduate", "a", "--collect", "--apply")
    asked = len(models.bodies)
    for day, page in ((6, "up"), (7, "up"), (8, "down")):
        site.pages["/now"] = text(page)
        home.tick(f"2030-01-{day:02}T00:00")
    assert ending(home.history()[1]) == ("skipped", "unchanged")
    assert len(models.bodies) == asked + 2 and not models.tools()
    assert home.read("out").count("It is down.") == 1
    home.cli("graduate", "a", "--revoke")
    assert json.loads(home.read("registry.json")) == before


@pytest.mark.slow
def test_the_collect_step_keeps_the_limits_of_the_tools(home, site):
    site.pages["/"] = text("x" * 50_000)
    home.write(".env", "A_TOKEN=hidden-0123456789")

    def job(name, tool, allowed=(), **arguments):
        params = {"calls": [{"tool": tool, "arguments": arguments}]}
        return {"name": name, "collector": "tool_calls", "params": params, **dict(allowed)}

    home.write_registry(
        [
            job("private", "fetch_url", url=site.url),
            job("secret", "read_file", path=".env"),
            job("write", "write_file", path="state/x", content=""),
            job("long", "fetch_url", {"allow_private_hosts": "*"}, url=site.url),
        ]
    )
    assert "private address" in home.run("private")["reason"] and not site.requests
    assert "is private" in home.run("secret")["reason"]
    assert "write_file" in home.cli("run", "write", exits=1).stderr
    assert 15_000 < len(home.run("long")["output"]) < 17_000


@pytest.mark.parametrize(
    ("calls", "words"),
    [
        ([], "calls"),
        ([{"tool": "fetch_url", "arguments": {"uri": "x"}}], "uri"),
        ([{"tool": "read_file", "arguments": {"path": 3}}], "path"),
    ],
)
def test_a_mistake_in_the_calls_is_reported(home, calls, words):
    home.add_job("a", collector="tool_calls", params={"calls": calls})
    assert words in home.cli("validate", exits=1).stdout


@pytest.mark.slow
def test_files_are_listed_and_read(home):
    home.write("state/in/note", "hello")
    reading = {"tool": "read_file", "arguments": {"path": "state/in/note", "offset": 1}}
    home.add_job("a", collector="tool_calls", params={"calls": [{"tool": "list_files"}, reading]})
    output = home.run("a")["output"]
    assert output.startswith("## list_files\n") and output.endswith("state/in/note 1\nello")


@pytest.mark.slow
def test_revoking_keeps_an_edit_of_the_prompt_without_the_added_sentence(home, models, site):
    fetching_job(home, models, site, 5)
    prompt = home.json("graduate", "a", "--collect", "--apply")["edit"]["prompt"]
    home.cli("edit", "a", "--prompt", f"Be brief. {prompt}")
    home.cli("graduate", "a", "--revoke")
    assert json.loads(home.read("registry.json"))["jobs"][0]["prompt"] == "Be brief. Report."


@pytest.mark.slow
def test_a_job_that_expects_the_call_is_not_broken(home, models, site):
    fetching_job(home, models, site, 5)
    home.cli("edit", "a", "--expect", '{"tool": "fetch_url"}')
    before = home.read("registry.json")
    assert "expect" in home.cli("graduate", "a", "--collect", "--apply", exits=1).stderr
    assert home.read("registry.json") == before
