"""Each feature is a folder that can be deleted."""

import shutil

import pytest

from runner.plugins.features import FOLDER
from support.helpers import at, lines, python, slow

FEATURES = sorted(file.parent.name for file in FOLDER.glob("*/__init__.py"))


@pytest.mark.parametrize("removed", [*slow(*([name] for name in FEATURES)), FEATURES], ids="+".join)
def test_a_script_job_ticks_records_and_delivers(home, tmp_path, removed):
    copy = shutil.copytree(FOLDER.parent, tmp_path / "source/runner")
    for name in removed:
        shutil.rmtree(copy / "features" / name)
    home.env["PYTHONPATH"] = str(copy.parent)
    home.write("scripts/news.sh", "echo news")
    home.add_job("a", schedule="0 8 * * *", script="news.sh", deliver="file:out")
    [entry] = home.tick(at("08:00"))
    assert (entry["status"], lines(home, "out")) == ("ok", ["news"])
    if removed == FEATURES:
        assert str(copy) in python(home, "import runner; print(runner.__file__)").stdout
        assert home.json("why", "a", "--at", at("08:00"))["verdict"] == "ok"
        assert home.json("status", exits=None)["failing"] == []
        assert "costs" not in home.cli("--help").stdout
