import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from fakes.models import call
from support.agents import agent_jobs, ending
from support.helpers import CHECKOUT


def has_sandbox():
    argv = ["bwrap", "--ro-bind", "/", "/", "--unshare-all", "true"]
    return shutil.which("bwrap") and subprocess.run(argv, capture_output=True).returncode == 0


needs_sandbox = pytest.mark.skipif(not has_sandbox(), reason="needs a working bubblewrap")
PROBE = 'try() { if (eval "$2") >/dev/null 2>&1; then echo $1; fi; }\n'


def probe(site):
    fetch = (
        f'{sys.executable} -c \\"import urllib.request as u; u.urlopen(\\\\\\"{site.url}\\\\\\")\\"'
    )
    attempts = {
        "secrets": "grep KEY .env",
        "ledger": "cat var/ledger.db",
        "registry": "touch registry.json",
    }
    attempts |= {"state": "touch state/x", "extra": "touch extra/x", "network": fetch}
    site.pages["/"] = (200, {}, b"")
    return PROBE + "".join(f'try {name} "{line}"\n' for name, line in attempts.items())


@needs_sandbox
@pytest.mark.parametrize(
    ("sandbox", "possible"),
    [
        (False, "secrets ledger registry state extra network"),
        (True, "state"),
        ({"network": True, "write": ["extra"]}, "state extra network"),
    ],
)
def test_what_a_script_can_do(home, site, sandbox, possible):
    home.write(".env", "API_KEY=0123456789")
    home.write("extra/file", "")
    home.write("scripts/probe.sh", probe(site))
    home.add_job("a", script="probe.sh", sandbox=sandbox)
    assert home.run("a")["output"].split() == possible.split()


@pytest.mark.slow
@needs_sandbox
def test_a_collector_keeps_its_checkpoint_and_its_reasons(home):
    home.add_plugin(CHECKOUT / "plugins/greet.py")
    home.add_job("a", collector="greet", sandbox=True)
    home.add_job("b", collector="disk", params={"min_free_gb": 1e9}, sandbox=True)
    assert [home.run("a")["output"] for _ in range(2)] == ["hello world #1", "hello world #2"]
    assert home.run("b")["reason_code"] == "check_failed"


@pytest.mark.slow
@needs_sandbox
def test_a_checkout_in_a_hidden_folder_shows_its_code_and_nothing_else(home):
    with tempfile.TemporaryDirectory(dir="/tmp") as checkout:
        for package in (CHECKOUT / "runner", CHECKOUT / "plugins/runner_builtins"):
            shutil.copytree(package, f"{checkout}/{package.name}")
        os.mkdir(f"{checkout}/private")
        home.env["PYTHONPATH"] = checkout
        home.add_job("a", command=f"ls {checkout}", sandbox=True)
        assert home.run("a")["output"].split() == ["runner", "runner_builtins"]


@needs_sandbox
@pytest.mark.slow
def test_an_agents_shell_is_sandboxed_while_it_still_reaches_its_model(home, models, site):
    models.script.append(call("shell", command=probe(site)))
    agent_jobs(home, {"enabled_toolsets": ["terminal"], "sandbox": True})
    assert home.run("a")["status"] == "ok"
    assert models.bodies[-1]["messages"][-1]["content"] == "state\n"


def test_without_bubblewrap_a_job_fails_rather_than_runs_bare(home, models):
    script = {"name": "script", "command": ["/usr/bin/touch", "ran"], "no_agent": True}
    agent_jobs(home, {"sandbox": True}, script | {"sandbox": True}, path="/nowhere")
    assert [ending(home.run(name)) for name in ("a", "script")] == [("failed", "no_sandbox")] * 2
    assert (models.requests, (home.path / "ran").exists()) == ([], False)


def test_a_wrapper_is_a_prefix_and_ssh_gets_one_quoted_line(home):
    ssh = home.write("ssh", '#!/bin/sh\nshift; exec sh -c "$*"')
    ssh.chmod(0o755)
    home.add_job("env", command="echo $WRAPPED", wrapper="env WRAPPED=yes")
    home.add_job("ssh", command=["echo", "a  b; $(id)"], wrapper=[str(ssh), "host"])
    assert [home.run(name)["output"] for name in ("env", "ssh")] == ["yes", "a  b; $(id)"]
