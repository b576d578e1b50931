"""YAML files with a list of `schedules`."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import yaml

from runner.api import Candidate, RunnerError, Source
from runner_builtins.importers.mapping import converted, move, set_cron, set_model


def read(source: Source) -> Iterator[Candidate]:
    source.notes.append("This format has no routes: without --deliver, output stays in the ledger.")
    files = [source]
    if source.path and source.is_folder:
        found = [*source.path.glob("*.y*ml"), *source.path.glob("schedules/*.y*ml")]
        files = list(map(source.other, sorted(found)))
    for file in files:
        document = parse_yaml(file)
        schedules = document.get("schedules") if isinstance(document, dict) else None
        if isinstance(schedules, list):
            for number, raw in enumerate(schedules, 1):
                yield converted(raw, f"schedule {number}", partial(_convert, source))
        elif source.is_folder:
            source.notes.append(f'{file} has no list of "schedules", and was passed over.')
        else:
            raise RunnerError(f'{file} has no list of "schedules"')


class _Loader(yaml.SafeLoader):
    def typed_or_text(self, node: yaml.ScalarNode) -> Any:
        """A date such as 2030-13-01 in one job must not stop the rest."""
        with suppress(Exception):
            return yaml.SafeLoader.yaml_constructors[node.tag](self, node)
        return self.construct_scalar(node)


for _type in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_type}", _Loader.typed_or_text)


def parse_yaml(source: Source) -> Any:
    text = source.text
    try:
        return yaml.load(text, _Loader)
    except Exception as error:  # PyYAML lets Python's own errors through.
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        hint = "; a value that starts with * needs quotes" if "alias" in str(error) else ""
        raise RunnerError(f"{source}{place}: {getattr(error, 'problem', error)}{hint}") from None


def _convert(source: Source, candidate: Candidate, job: dict[str, Any]) -> None:
    if "cron" in job:
        set_cron(candidate, str(job.pop("cron")).split(), days_are_or=False)
    else:
        candidate.need("schedule", 'it has no "cron"')
    candidate.fields["timezone"] = job.pop("timezone", source.timezone or source.host_zone)
    for key, number in (("max_turns", int), ("max_budget_usd", float)):
        with suppress(ValueError):  # Validation reports it.
            job |= {key: number(job[key])} if isinstance(job.get(key), str) else {}
    move(job, candidate, "prompt", "max_turns", "max_budget_usd")
    model = str(job.pop("model", ""))
    cut = min((model.index(sign) for sign in ":/" if sign in model), default=-1)
    set_model(candidate, model[: max(cut, 0)], model[cut + 1 :])
    candidate.wants_route = True
