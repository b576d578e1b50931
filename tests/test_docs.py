import json
import re
import shlex
import sys
from subprocess import run

import pytest

from runner.registry.core_fields import JOB_FIELDS, SETTINGS
from support.command_reference import reference
from support.helpers import CHECKOUT, at, lines
from support.warm.home import warmed

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_command_reference_is_current():
    assert (CHECKOUT / "docs/commands.md").read_text() == reference(), "run `make docs`"


def test_every_field_and_setting_is_documented(home):
    text = "".join(page.read_text() for page in PAGES)
    provided = [each for plugin in home.json("plugins") for each in plugin["provides"]]
    names = [field.name for field in (*JOB_FIELDS, *SETTINGS)] + [each["name"] for each in provided]
    assert [name for name in names if not re.search(f"`(runner )?{name}[`: ]", text)] == []


def test_links_lead_somewhere():
    links = [(p, link) for p in PAGES for link in re.findall(r"\]\(([\w./-]+)[)#]", p.read_text())]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


def test_example_registries_are_valid(home):
    examples = [block for page in PAGES for block in blocks(page, "json") if '"jobs"' in block]
    assert examples
    for example in examples:
        home.write("registry.json", example)
        home.cli("validate")


@pytest.mark.slow
def test_the_example_collector_works_as_a_drop_in_and_as_a_package(home, tmp_path):
    page = CHECKOUT / "docs/plugins.md"
    drop_in = home.write("plugins/greet.py", blocks(page, "python")[0])
    home.cli("add", "greeting", "--collector", "greet", "--param", "who=Ada")
    assert home.run("greeting")["output"] == "hello Ada #1"

    package = home.write("package/pyproject.toml", blocks(page, "toml")[0]).parent
    drop_in.rename(package / "greet.py")
    home.cli("validate", exits=1)
    environment = tmp_path / "venv"
    run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    [site] = environment.glob("lib/*/site-packages")
    ours = [path for path in sys.path if path.endswith("-packages")]
    (site / "ours.pth").write_text("".join(f"import site; site.addsitedir({p!r})\n" for p in ours))
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    run([*pip, "--target", site, package], env=home.env, check=True)
    home.argv[0] = str(environment / "bin/python")
    assert home.run("greeting")["output"] == "hello Ada #2"


def added_from_the_page(home, name, block):
    """Installs an example of docs/plugins.md, and runs the command that follows it."""
    page = CHECKOUT / "docs/plugins.md"
    home.write(f"plugins/{name}.py", blocks(page, "python")[block])
    home.cli(*shlex.split(blocks(page, "console")[block])[2:])


def test_the_example_trigger_runs_a_job_once_for_each_file(home):
    added_from_the_page(home, "inbox", 1)
    for minute, name in enumerate(["a b.pdf", "c.pdf"]):
        file = home.write(f"state/invoices/{name}", "")
        [entry] = home.tick(at(f"08:0{minute}"))
        assert json.loads(home.json("logs", "invoices")["stdout"])["data"] == {"path": str(file)}
        assert (entry["trigger"], entry["status"]) == ("inbox", "ok")
    assert home.tick(at("08:02")) == []


@pytest.mark.parametrize(("word", "status", "posted"), [("yes", "ok", 1), ("no", "skipped", 0)])
def test_the_example_hold_keeps_the_output_back_until_it_is_signed_off(home, word, status, posted):
    added_from_the_page(home, "sign_off", 2)
    [entry] = home.tick(at("09:00"))
    assert "state/1.yes" in entry["reason"] and lines(home, "posted") == []
    assert "runner logs post" in home.json("why", "post", "--at", at("09:00"))["story"][-1]
    assert home.cli("logs", "post").stdout == "draft\n"
    home.write(f"state/1.{word}", "")
    home.tick(at("09:01"))
    assert (home.history()[0]["status"], lines(home, "posted")) == (status, ["draft"] * posted)


@pytest.mark.slow
def test_the_tutorials_commands_print_what_it_shows(home, tmp_path):
    runner = shlex.join(warmed(home, home.argv[:4]))
    crontab = f'test "$1" = -l && exec cat {tmp_path}/tab; exec cat > {tmp_path}/tab'
    for name, line in (("runner", f'exec {runner} "$@"'), ("crontab", crontab)):
        home.write(f"bin/{name}", f"#!/bin/sh\n{line}\n").chmod(0o755)
    (tmp_path / "tab").touch()
    env = home.env | {"PATH": f"{home.path}/bin:{home.env['PATH']}", "HOME": str(tmp_path)}
    transcript = "".join(blocks(CHECKOUT / "docs/tutorial.md", "console"))
    install, *steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", transcript, re.MULTILINE)
    assert install[0].startswith("pipx install") and len(steps) > 15
    failed = []
    for command, shown in steps:
        done = run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert shown.strip() in done.stdout, f"{command}\n{done.stdout}{done.stderr}"
        failed += [command] * bool(done.returncode)
    assert failed == ["runner run shopping", "runner status"]
    assert " tick" in (tmp_path / "tab").read_text()
