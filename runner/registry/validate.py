"""From a JSON document to typed jobs, with every mistake reported at once."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from runner.errors import BrokenRegistry, RunnerError, did_you_mean
from runner.home import Home
from runner.plugins.catalog import Catalog
from runner.plugins.loading import load_plugins
from runner.registry.document import read_document
from runner.registry.fields import JOB_FIELDS, SETTINGS, Field, Words, words
from runner.registry.model import Job, Problem, Settings, errors_in
from runner.registry.targets import chat_targets, resolve_targets
from runner.schedules.forms import parse_schedule
from runner.secrets import VARIABLE
from runner.times import zone_named

VERSION = 1
TOP_LEVEL_KEYS = ("$schema", "version", "meta", "settings", "channels", "defaults", "jobs")

_CORE_JOB_FIELDS = {field.name: field for field in JOB_FIELDS}
_CORE_SETTINGS = {field.name: field for field in SETTINGS}
_CHANNEL = Field("channel", Words, "One or more targets.", words)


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


class Registry(msgspec.Struct):
    settings: Settings
    plugins: Catalog
    entries: list[Entry]
    file_problems: list[Problem]  # Outside any job. An error here makes the file unusable.

    @property
    def jobs(self) -> list[Job]:
        return [entry.job for entry in self.entries if entry.job]

    @property
    def problems(self) -> list[Problem]:
        return self.file_problems + [found for entry in self.entries for found in entry.problems]

    def require_usable(self) -> "Registry":
        if errors := errors_in(self.file_problems):
            raise BrokenRegistry("registry.json: " + "\n  ".join(map(str, errors)))
        return self

    def entry(self, name: str) -> Entry:
        for entry in self.entries:
            if entry.name == name.strip():
                return entry
        raise no_such_job(name, [entry.name for entry in self.entries if entry.name])

    def job(self, name: str) -> Job:
        entry = self.entry(name)
        if not entry.job:
            raise RunnerError("\n  ".join(["the job is invalid:", *map(str, entry.problems)]))
        return entry.job


def no_such_job(name: str, known: list[str]) -> RunnerError:
    return RunnerError(f'there is no job "{name}"{did_you_mean(name, known)}')


def load_registry(home: Home) -> Registry:
    home.require_registry()
    return validate(read_document(home.registry), home)


def validate(document: dict[str, Any], home: Home) -> Registry:
    version = document.get("version", VERSION)
    if version != VERSION:
        raise BrokenRegistry(
            f"registry.json has version {version!r}, and this release reads version {VERSION}"
        )
    problems = [
        Problem(key, f"unknown key{did_you_mean(key, TOP_LEVEL_KEYS)}", "warning")
        for key in document
        if key not in TOP_LEVEL_KEYS
    ]
    settings, plugins = _read_settings(document, home, problems)
    reader = _JobReader(settings, plugins)
    problems += _placed(reader.take_defaults(_section(document, "defaults", problems)), "defaults")
    entries = [reader.read(f"jobs[{at}]", written) for at, written in enumerate(document["jobs"])]
    _invalidate_duplicates(entries)
    registry = Registry(settings, plugins, entries, problems)
    secret_names = sorted(reader.secret_names)
    variables = sorted(set(VARIABLE.findall(msgspec.json.encode(document).decode())))
    registry.settings = replace(
        settings, secret_names=tuple(secret_names), target_variables=tuple(variables)
    )
    return registry


def _section(document: dict[str, Any], name: str, problems: list[Problem]) -> dict[str, Any]:
    section = document.get(name) or {}
    if isinstance(section, dict):
        return section
    problems.append(Problem(name, "expected an object"))
    return {}


def _read_fields(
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


def _without_cleared(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not UNSET}


def _placed(problems: list[Problem], place: str, job: str | None = None) -> list[Problem]:
    return [replace(problem, place=place, job=job) for problem in problems]


def _read_settings(
    document: dict[str, Any], home: Home, problems: list[Problem]
) -> tuple[Settings, Catalog]:
    written = _section(document, "settings", problems)
    core, mistakes = _read_fields(written, _CORE_SETTINGS)
    core = _without_cleared(core)
    plugins = load_plugins(home, core.get("disabled_plugins", ()))
    declared, more_mistakes = _read_fields(written, plugins.settings)
    known = [*_CORE_SETTINGS, *plugins.settings]
    unknown = [
        Problem(key, plugins.unknown("setting", key, known), "warning")
        for key in written
        if key not in known
    ]
    problems += _placed(mistakes + more_mistakes + unknown, "settings")
    problems += [Problem(None, note, "warning", "plugins") for note in plugins.notes]

    written = _section(document, "channels", problems)
    channels, mistakes = _read_fields(written, dict.fromkeys(written, _CHANNEL))
    channels = {name.strip(): targets or () for name, targets in channels.items()}
    for name, targets in channels.items():
        try:
            resolve_targets(targets, {}, plugins)
        except ValueError as error:  # An error only for the jobs that use the channel.
            mistakes.append(Problem(name, str(error), "warning"))
    problems += _placed(mistakes, "channels")

    try:
        core["alert"] = resolve_targets(core.pop("alert", ()), channels, plugins)
    except ValueError as error:  # No reason to stop every job.
        problems.append(Problem("alert", f"is ignored: {error}", "warning", "settings"))

    core["timezone"] = core.get("timezone") or home.host_zone_name()
    return Settings(**core, channels=channels, fields=_without_cleared(declared)), plugins


class _JobReader:
    def __init__(self, settings: Settings, plugins: Catalog) -> None:
        self._settings = settings
        self._plugins = plugins
        self._known = {**plugins.job_fields, **_CORE_JOB_FIELDS}
        self._defaults: dict[str, Any] = {}
        self.secret_names: set[str] = set()  # Of invalid jobs too: a typo must unmask nothing.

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
        values = _without_cleared({**self._defaults, **own})
        name = values.get("name")
        if not name and not any(problem.field == "name" for problem in problems):
            problems.append(Problem("name", "is required"))
        job = self._build(values, problems)
        self.secret_names.update(job.secrets)
        if job.executor:
            problems += self._plugins.check_job(job)
        valid = not errors_in(problems)
        problems = _placed(problems, place, name)
        alert = None if job.alert_is_borrowed and not job.alert else job.alert
        return Entry(place, written, name, job if valid else None, problems, alert)

    def _read(self, written: dict[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
        values, problems = _read_fields(written, self._known)
        return values, problems + [
            Problem(key, self._plugins.unknown("field", key, self._known))
            for key in written
            if key not in self._known
        ]

    def _build(self, values: dict[str, Any], problems: list[Problem]) -> Job:
        """As much of a job as the values allow, so that later checks can report too."""
        values.setdefault("name", "")
        zone = zone_named(values.setdefault("timezone", self._settings.timezone))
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
        elif not problems:  # Otherwise a misspelt or mistyped field is the likely cause.
            options = ", ".join([*selectors, "executor"])
            problems.append(Problem(None, f"has nothing to run; give it one of {options}"))
        return ""


def _invalidate_duplicates(entries: list[Entry]) -> None:
    by_name = defaultdict(list)
    for entry in entries:
        if entry.name:
            by_name[entry.name].append(entry)
    for name, twins in by_name.items():
        for entry in twins if len(twins) > 1 else ():
            other = twins[1] if entry is twins[0] else twins[0]
            message = f"duplicate name: {other.place} has it too"
            entry.problems.append(Problem("name", message, place=entry.place, job=name))
            entry.job = None
