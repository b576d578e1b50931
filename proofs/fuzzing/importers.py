"""The importers, through the steps of `runner import --write` short of the writing."""

import re
import shutil
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import orjson

from fuzzing import sources
from fuzzing.engine import Fuzzer, check_refusal, promptly
from runner.base.errors import RunnerError
from runner.base.home import Home
from runner.features.importing.plan import Options, Plan
from runner.features.importing.reading import read_source
from runner.features.importing.source import Source
from runner.model.problem import errors_in
from runner.plugins.loading import load_plugins
from runner.registry.document import dump_document, parse_document
from runner.registry.validate import validate


@contextmanager
def _checker(format, folder):
    plugins = load_plugins(None)
    home, old = Home(folder / "home"), folder / "old"
    home.var.mkdir(parents=True)
    home.host_zone.write_text("UTC")

    def check(case):
        shutil.rmtree(old, ignore_errors=True)
        for name, text in case["files"].items():
            (old / name).parent.mkdir(parents=True, exist_ok=True)
            (old / name).write_bytes(text.encode(errors="surrogatepass"))
        path = old / "crontab" if format == "crontab" else old
        with promptly():
            try:
                _, candidates = read_source(Source(path, "UTC"), format, plugins)
            except RunnerError as error:
                assert case["jobs"] is None, f"one job stops them all: {error}"
                return check_refusal(error, RunnerError)
            plan = Plan(home, {"jobs": []}, format, candidates, Options())
        _check_report(candidates, case["jobs"])
        _check_registry(home, plan, is_intact=case["jobs"] is not None)
        return True

    # Finding the plugins anew for each validation would take most of the time.
    with patch("runner.registry.validate.load_plugins", return_value=plugins):
        yield check


def _check_report(candidates, expected):
    for each in candidates:
        causes = [each.skipped or each.rejected, *each.needs.values()]
        assert each.result == "imported" or any(causes), "a job is set aside without a cause"
        orjson.dumps([each.source, each.name, causes, each.notes, sorted(each.variables)])
    if expected is not None:
        assert len(candidates) == expected, f"{len(candidates)} of {expected} jobs are reported"
        good = candidates[0], candidates[-1]
        assert not any(each.skipped or each.rejected for each in good), "a good job is left out"


def _check_registry(home, plan, is_intact):
    content = dump_document({"jobs": list(plan.jobs())})
    registry = validate(parse_document(content, "registry.json"), home)
    assert not errors_in(registry.problems), f"it is invalid: {errors_in(registry.problems)}"
    names = [job.name for job in registry.jobs]
    assert names == [each.name for each in plan.incoming], "the registry is not as reported"
    if is_intact:
        assert registry.jobs[0].enabled or plan.incoming[0].needs.keys() == {"user"}, (
            "a good job is paused"
        )
    assert not re.search(rf"\b{sources.SECRET}", content.decode()), "a secret is copied"


FUZZERS = {
    format: Fuzzer(inputs, partial(_checker, format))
    for format, inputs in {
        "hermes": sources.HERMES,
        "openclaw": sources.OPENCLAW,
        "yaml": sources.YAML,
        "crontab": sources.CRONTAB,
    }.items()
}
