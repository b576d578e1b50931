"""From one element of `jobs` to a Job."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from runner.plugins.catalog import Catalog
from runner.registry.core_fields import JOB_FIELDS
from runner.registry.fields import Field
from runner.registry.model import Job, Problem, Settings, errors_in
from runner.registry.targets import chat_targets, resolve_targets
from runner.schedules.forms import parse_schedule
from runner.times import zone_named

_CORE_JOB_FIELDS = {field.name: field for field in JOB_FIELDS}


class Entry(msgspec.Struct):
    """One element of `jobs`. `job` is None if it has an error."""

    place: str
    written: Any
    name: str | None
    job: Job | None
    problems: list[Problem]
    alert: tuple[str, ...] | None = None  # Known even of most invalid jobs.

    @property
    def is_paused(self) -> bool:
        return isinstance(self.written, dict) and self.written.get("enabled") is False


class JobReader:
    def __init__(self, settings: Settings, plugins: Catalog) -> None:
        self._settings = settings
        self._plugins = plugins
        self._known = {**plugins.job_fields, **_CORE_JOB_FIELDS}
        self._defaults: dict[str, Any] = {}
        self.built: list[Job] = []  # The invalid ones too, as far as they could be read.

    def take_defaults(self, written: dict[str, Any]) -> list[Problem]:
        self._defaults, problems = self._read(written)
        if self._defaults.pop("name", None):
            problems.append(Problem("name", "cannot have a default"))
        return problems

    def read(self, place: str, written: Any) -> Entry:
        if not isinstance(written, dict):
            found = msgspec.json.encode(written).decode()[:40]
            problem = Problem(None, f"a job must be an object, not {found}", place=place)
            return Entry(place, written, None, None, [problem])

        own, problems = self._read(written)
        values = without_cleared({**self._defaults, **own})
        name = values.get("name")
        if not name and not any(problem.field == "name" for problem in problems):
            problems.append(Problem("name", "is required"))
        job = self._build(values, problems)
        self.built.append(job)
        if job.executor or job.agent:
            problems += self._plugins.check_job(job, self._settings)
        valid = not errors_in(problems)
        problems = placed(problems, place, name)
        alert = None if job.alert_is_borrowed and not job.alert else job.alert
        return Entry(place, written, name, job if valid else None, problems, alert)

    def _read(self, written: dict[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
        values, problems = read_fields(written, self._known)
        return values, problems + [
            Problem(key, self._plugins.unknown("field", key, self._known))
            for key in written
            if key not in self._known
        ]

    def _build(self, values: dict[str, Any], problems: list[Problem]) -> Job:
        """As much of a job as the values allow, so that later checks can report too."""
        values.setdefault("name", "")
        zone = zone_named(values.setdefault("timezone", self._settings.timezone))
        values["agent"] = self._agent(values, problems)
        values["executor"] = self._executor(values, problems)
        for key, resolve in (
            ("schedule", lambda written: parse_schedule(written, zone)),
            ("deliver", self._targets),
            ("alert", self._targets),
        ):
            if key in values:
                try:
                    values[key] = resolve(values[key])
                except ValueError as error:
                    del values[key]
                    problems.append(Problem(key, str(error)))
        declared = {key: values.pop(key) for key in list(values) if key not in _CORE_JOB_FIELDS}
        if "alert" not in values:
            chats = chat_targets(values.get("deliver", ()), self._plugins)
            values["alert"] = self._settings.alert or chats
            values["alert_is_borrowed"] = not self._settings.alert
        return Job(**values, fields=declared)

    def _targets(self, written: tuple[str, ...]) -> tuple[str, ...]:
        return resolve_targets(written, self._settings.channels, self._plugins)

    def _agent(self, values: dict[str, Any], problems: list[Problem]) -> str | None:
        agents, name = self._plugins.agents, values.get("agent", "builtin")
        if values.get("no_agent") or not (values.get("prompt") or values.get("prompt_file")):
            return None
        if name not in agents:
            problems.append(Problem("agent", self._plugins.unknown("agent", name, agents)))
        return str(name)

    def _executor(self, values: dict[str, Any], problems: list[Problem]) -> str:
        """The one named by `executor`, or the one whose own field the job has."""
        executors = self._plugins.executors
        selectors = [name for name in executors if name in self._plugins.job_fields]
        named: str | None = values.get("executor")
        chosen = {
            name for name in (*selectors, named) if name and (name in values or name == named)
        }
        if named and named not in executors:
            unknown = self._plugins.unknown("executor", named, executors)
            problems.append(Problem("executor", unknown))
        elif named in selectors and named not in values:
            problems.append(Problem("executor", f'"{named}" needs the field "{named}"'))
        elif len(chosen) == 1:
            return chosen.pop()
        elif chosen:
            problems.append(Problem(None, f"has {' and '.join(sorted(chosen))}; keep one"))
        elif values["agent"]:
            if values.get("only_if_changed"):
                problems.append(Problem("only_if_changed", "needs a step that collects text"))
        elif not problems:  # Otherwise a misspelt or mistyped field is the likely cause.
            options = ", ".join(
                [*selectors, "executor", *(() if values.get("no_agent") else ["prompt"])]
            )
            problems.append(Problem(None, f"has nothing to run; give it one of {options}"))
        return ""


def read_fields(
    written: Mapping[str, Any], known: Mapping[str, Field]
) -> tuple[dict[str, Any], list[Problem]]:
    """The values of the keys that are known and set. A cleared one is UNSET."""
    values, problems = {}, []
    for key, value in written.items():
        if key in known and value is not None:
            try:
                values[key] = known[key].read(value)
            except ValueError as error:
                problems.append(Problem(key, str(error)))
    return values, problems


def without_cleared(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not UNSET}


def placed(problems: list[Problem], place: str, job: str | None = None) -> list[Problem]:
    return [replace(problem, place=place, job=job) for problem in problems]
