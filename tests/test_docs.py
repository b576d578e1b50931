import re
import sys
from subprocess import run

import pytest

from runner.registry.core_fields import JOB_FIELDS, SETTINGS
from support.command_reference import reference
from support.helpers import CHECKOUT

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
def test_the_tutorial_works_as_a_drop_in_and_as_a_package(home, tmp_path):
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
