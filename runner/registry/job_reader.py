"""From one element of `jobs` to a Job."""

from typing import Any

import msgspec
from msgspec.structs import replace

from runner.base.times import zone_named
from runner.model.decisions import Limit
from runner.model.job import Job
from runner.model.problem import Problem, errors_in
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog
from runner.plugins.extensions import Executor
from runner.plugins.fields import JobField, Setting
from runner.registry.core_fields import JOB_FIELDS
from runner.registry.entry import Entry
from runner.registry.field_reader import as_stored, placed, read_fields, without_cleared
from runner.registry.hooks import registry_hooks
from runner.registry.job_checks import check_job
from runner.registry.targets import resolve_targets
from runner.schedules.forms import parse_schedule

_CORE_JOB_FIELDS = {field.name: field for field in JOB_FIELDS}


class JobReader:
    def __init__(
        self, settings: Settings, plugins: Catalog, unread_settings: list[Problem]
    ) -> None:
        self._settings = settings
        self._plugins = plugins
        self._known = {**plugins.of(JobField), **_CORE_JOB_FIELDS}
        self._selectors = [name for name in plugins.of(Executor) if name in plugins.of(JobField)]
        self._defaults: dict[str, Any] = {}
        # What a plugin failed to read stops the jobs that depend on it, and not the registry.
        self._unread_defaults: list[Problem] = []
        self._unread_settings = [
            (plugin, replace(problem, field=f"settings.{problem.field}"))
            for problem in unread_settings
            for plugin in plugins.plugins
            if plugins.of(Setting)[problem.field or ""] in plugin.provides
        ]

    def take_defaults(self, written: dict[str, Any]) -> list[Problem]:
        self._defaults, problems, self._unread_defaults = read_fields(written, self._known)
        if self._defaults.pop("name", None):
            problems.append(Problem("name", "cannot have a default"))
        return problems + self._unknown_fields(written)

    def read(self, place: str, written: Any) -> Entry:
        if not isinstance(written, dict):
            found = msgspec.json.encode(written).decode()[:40]
            problem = Problem(None, f"a job must be an object, not {found}", place=place)
            return Entry(place, written, None, None, [problem])

        own, problems, unread = read_fields(written, self._known)
        problems += unread + self._unknown_fields(written)
        problems += [each for each in self._unread_defaults if written.get(each.field) is None]
        values = without_cleared({**self._defaults, **own})
        name = values.get("name")
        if not name and not any(problem.field == "name" for problem in problems):
            problems.append(Problem("name", "is required"))

        has_work = self._find_work(values, problems)
        job, limits = self._build(values, problems), list[Limit]()
        problems += [each for plugin, each in self._unread_settings if plugin.is_used_by(job)]
        if has_work:
            found_problems, limits = check_job(job, self._settings, self._plugins)
            problems += found_problems
        try:
            job = replace(job, fields=as_stored(job.fields))
        except (TypeError, ValueError) as error:
            problems.append(Problem(None, f"a plugin has put a bad value in its fields: {error}"))
        valid = None if errors_in(problems) else job
        return Entry(place, written, name, valid, placed(problems, place, name), job, limits)

    def _unknown_fields(self, written: dict[str, Any]) -> list[Problem]:
        return [
            Problem(key, self._plugins.unknown("field", key, self._known))
            for key in written
            if key not in self._known
        ]

    def _build(self, values: dict[str, Any], problems: list[Problem]) -> Job:
        """As much of a job as the values allow, so that later checks can report too."""
        values.setdefault("name", "")
        settings, plugins = self._settings, self._plugins
        zone = zone_named(values.setdefault("timezone", settings.timezone))
        for key, resolve in (
            ("schedule", lambda written: parse_schedule(written, zone)),
            ("deliver", lambda written: resolve_targets(written, settings.channels, plugins)),
        ):
            if key in values:
                try:
                    values[key] = resolve(values.pop(key))
                except ValueError as error:
                    problems.append(Problem(key, str(error)))
        names = [name for name in values if name not in _CORE_JOB_FIELDS]
        declared = {self._known[name].key: values.pop(name) for name in names}
        for feature in registry_hooks():
            problems += feature.complete_job(values, settings, plugins)
        return Job(**values, fields=declared)

    def _find_work(self, values: dict[str, Any], problems: list[Problem]) -> bool:
        """Chooses the executor, and returns whether the job has anything to do."""
        values["executor"] = self._executor(values, problems)
        if values["executor"]:
            return True
        others = [names for feature in registry_hooks() if (names := feature.work_fields(values))]
        if any(values.get(name) for names in others for name in names):
            return True
        if not problems:  # Otherwise a misspelt or mistyped field is the likely cause.
            options = ", ".join([*self._selectors, "executor", *(names[0] for names in others)])
            problems.append(Problem(None, f"has nothing to run; give it one of {options}"))
        return False

    def _executor(self, values: dict[str, Any], problems: list[Problem]) -> str:
        """The one named by `executor`, or the one whose own field the job has."""
        executors = self._plugins.of(Executor)
        selectors = self._selectors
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
        return ""
