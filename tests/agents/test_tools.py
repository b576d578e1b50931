import os
import sys

import pytest

from fakes.models import Say, call
from runner_builtins.tools.web import is_public
from support.agents import agent_jobs, ending
from support.helpers import held_pids, is_alive

MCP_SERVER = """
import os
from mcp.server.mcpserver import MCPServer
open("pids", "w").write(str(os.getpid()))
server = MCPServer("test")
@server.tool()
def add(a: int, b: int) -> str:
    return f"{a + b} {os.environ['UNIT']} for {os.environ['RUNNER_JOB']}"
server.run()
"""


def results(home, models, *calls):
    """What the model is told for each of its calls."""
    models.script.append(Say(calls=[each.calls[0] for each in calls]))
    assert ending(home.run("a")) == ("ok", None)
    return [each["content"] for each in models.bodies[-1]["messages"] if each["role"] == "tool"]


def test_the_shell_has_the_jobs_environment_and_its_output_is_capped_and_redacted(home, models):
    agent_jobs(home, {"enabled_toolsets": ["terminal"], "env": {"MINE": "1"}})
    commands = ["env", "cat .env", "seq 2000000", "sleep 5 & echo oops >&2; exit 4"]
    env, secret, flood, failure = results(
        home, models, *(call("shell", command=c) for c in commands)
    )
    assert "MINE=1" in env and "RUNNER_JOB=a" in env and "API_KEY" not in env
    assert "API_KEY=[redacted]" in secret and models.key not in home.json("logs", "a")["stderr"]
    assert len(flood) < 17_000 and flood.endswith("2000000\n")
    assert failure == "oops\n\n[exit code 4]"


@pytest.mark.cold
@pytest.mark.slow
def test_the_timeout_ends_a_tool_too(home, models):
    models.script.append(call("shell", command="echo $$ > pids; sleep 600"))
    agent_jobs(home, {"enabled_toolsets": ["terminal"], "timeout": 20})
    assert home.run("a")["status"] == "timeout" and not is_alive(*held_pids(home))


def test_files_are_confined(home, models, tmp_path):
    agent_jobs(home, {}, {"name": "b", "script": "jobs/b.py"})
    registry, script = home.read("registry.json"), home.write("scripts/a.sh", "true")
    (tmp_path / "outside").write_text("private")
    home.write("state/notes", "one ")
    (home.path / "state/out").symlink_to(tmp_path)
    os.link(home.path / ".env", home.path / "state/hard")
    unreadable = [".env", "var/ledger.db", "../outside", str(tmp_path / "outside"), "state/hard"]
    unreadable += ["state/out/outside", "state/../var/zone"]
    unwritable = [
        *unreadable,
        "registry.json",
        "scripts/a.sh",
        "plugins/new.py",
        "jobs/b.py",
        ".git/hooks/x",
    ]

    _, notes, listing, *refused = results(
        home,
        models,
        call("write_file", path="state/notes", content="two", append=True),
        call("read_file", path="state/notes"),
        call("list_files", path="state"),
        *(call("read_file", path=path) for path in unreadable),
        *(call("write_file", path=path, content="x") for path in unwritable),
    )
    assert (notes, listing) == ("one two", "hard\nnotes\nout/")
    assert [
        each
        for each in refused
        if not any(map(each.count, ("private", "outside the", "not writable")))
    ] == []
    assert (home.read("registry.json"), script.read_text()) == (registry, "true")


def test_the_web_tool_reaches_a_private_host_only_if_allowed_even_by_redirect(home, models, site):
    page = b"<script>x()</script><p>Hello <a href='/more'>more</a></p>"
    site.pages["/"] = (200, {"Content-Type": "text/html"}, page)
    site.pages["/jump"] = (302, {"Location": f"http://localhost:{site.port}/"}, b"")
    agent_jobs(home, {"allow_private_hosts": ["127.0.0.1"]})
    urls = [
        site.url,
        f"{site.url}/jump",
        f"http://localhost:{site.port}/",
        f"file://{home.path}/.env",
    ]
    text, jump, direct, file = results(home, models, *(call("fetch_url", url=url) for url in urls))
    assert text == f"Hello <{site.url}/more> more"
    assert "private address" in jump and "private address" in direct and "only http" in file
    assert [request.path for request in site.requests] == ["/", "/jump"]


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "169.254.1.1",
        "100.64.0.1",
        "::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ],
)
def test_which_addresses_are_private(address):
    assert not is_public(address) and is_public("93.184.215.14")


@pytest.mark.slow
def test_tools_come_from_plugins_and_mcp_servers(home, models):
    plugin = "@tool('maths')\ndef double(ctx, n: int) -> list:\n    'Doubles.'\n    return [n * 2]"
    home.write("plugins/maths.py", f"from runner.api import tool\n{plugin}")
    server = {"command": sys.executable, "args": ["-c", MCP_SERVER], "env": {"UNIT": "apples"}}
    agent_jobs(home, {"enabled_toolsets": ["maths", "calc"]}, mcp_servers={"calc": server})
    doubled, added = results(home, models, call("double", n=4), call("calc_add", a=1, b=2))
    assert (doubled, models.tools()) == ("[8]", {"double", "calc_add"})
    assert "3 apples for a" in added and not is_alive(*held_pids(home))
