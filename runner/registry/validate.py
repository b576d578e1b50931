"""From a JSON document to typed jobs, with every mistake reported at once."""

import time
from collections import defaultdict
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec.structs import replace

from runner import idle
from runner.base.errors import BrokenRegistry, RunnerError, did_you_mean
from runner.base.home import Home
from runner.base.times import Period
from runner.model.decisions import Limit
from runner.model.job import Job
from runner.model.problem import Problem, errors_in
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog, EntryPoint
from runner.plugins.fields import Field, Setting, Words, words
from runner.plugins.loading import load_plugins
from runner.registry.core_fields import SETTINGS
from runner.registry.document import read_document
from runner.registry.entry import Entry
from runner.registry.field_reader import as_stored, placed, read_fields, without_cleared
from runner.registry.hooks import registry_hooks
from runner.registry.job_reader import JobReader
from runner.registry.targets import resolve_targets
from runner.secrets import VARIABLE

Checked = tuple[Job, list[Limit]]
VERSION = 1
TOP_LEVEL_KEYS = ("$schema", "version", "meta", "settings", "channels", "defaults", "jobs")

_CORE_SETTINGS = {field.name: field for field in SETTINGS}
_CHANNEL = Field("channel", Words, "One or more targets.", words)


class Registry(msgspec.Struct):
    settings: Settings
    plugins: Catalog
    entries: list[Entry]
    file_problems: list[Problem]  # Outside any job. An error here makes the file unusable.
    valid: Period = Period()  # Outside it, the same file means something else.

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


class Known(msgspec.Struct):
    """What an earlier reading has found, and need not be found again."""

    checked: Mapping[str, Checked] = {}  # The jobs without a problem, by their entries' digests.
    installed: list[EntryPoint] | None = None


def load_registry(home: Home, known: Known | None = None, now: float | None = None) -> Registry:
    home.require_registry()
    return validate(read_document(home.registry), home, known, now)


def validate(
    document: dict[str, Any], home: Home, known: Known | None = None, now: float | None = None
) -> Registry:
    known = known or Known()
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
    settings, plugins, unread = _read_settings(document, home, known, problems)
    reader = JobReader(settings, plugins, unread)
    problems += placed(reader.take_defaults(_section(document, "defaults", problems)), "defaults")
    entries = _read_jobs(reader, document, home, settings.timezone, known.checked)
    _invalidate_duplicates(entries)
    _check_links(entries)
    now = time.time() if now is None else now
    changes = [at for feature in registry_hooks() for at in feature.apply_time(entries, now)]
    registry = Registry(settings, plugins, entries, problems, Period.around(now, changes))
    registry.settings = replace(
        settings, fields=as_stored(settings.fields), **_derived_settings(registry, document)
    )
    return registry


def _read_jobs(
    reader: JobReader,
    document: dict[str, Any],
    home: Home,
    zone: str,
    checked: Mapping[str, Checked],
) -> list[Entry]:
    """A job is read again only if it has changed, or anything else that its meaning depends on."""
    root, surroundings = str(home.root), {**document, "jobs": None}
    common = blake2b(idle.code_fingerprint(root), digest_size=12)
    common.update(msgspec.json.encode([surroundings, zone, idle.identity(f"{root}/.env")]))
    entries = []
    for at, written in enumerate(document["jobs"]):
        (own := common.copy()).update(msgspec.json.encode(written))
        place, digest = f"jobs[{at}]", own.hexdigest()
        if digest in checked:
            job, limits = checked[digest]
            entries.append(Entry(place, written, job.name, job, [], job, limits))
        else:
            entries.append(reader.read(place, written))
        entries[-1].digest = digest
    return entries


def _derived_settings(registry: Registry, document: dict[str, Any]) -> dict[str, Any]:
    # The invalid jobs count too, or a typo in one would unmask its secrets.
    secrets = {name for each in registry.entries if each.as_read for name in each.as_read.secrets}
    variables = set(VARIABLE.findall(msgspec.json.encode(document).decode()))
    derived = {"secret_names": tuple(sorted(secrets)), "target_variables": tuple(sorted(variables))}
    for feature in registry_hooks():
        derived |= feature.derive_settings([e.as_read for e in registry.entries if e.as_read])
    return derived


def _section(document: dict[str, Any], name: str, problems: list[Problem]) -> dict[str, Any]:
    section = document.get(name) or {}
    if isinstance(section, dict):
        return section
    problems.append(Problem(name, "expected an object"))
    return {}


def _read_settings(
    document: dict[str, Any], home: Home, known: Known, problems: list[Problem]
) -> tuple[Settings, Catalog, list[Problem]]:
    """Also returns a Problem for each setting that its plugin failed to read."""
    written = _section(document, "settings", problems)
    core, mistakes, _ = read_fields(written, _CORE_SETTINGS)
    core = without_cleared(core)
    plugins = load_plugins(home, core.get("disabled_plugins", ()), installed=known.installed)
    declared, more_mistakes, unread = read_fields(written, plugins.of(Setting))
    names = [*_CORE_SETTINGS, *plugins.of(Setting)]
    mistakes += more_mistakes + [replace(each, severity="warning") for each in unread]
    mistakes += [
        Problem(key, plugins.unknown("setting", key, names), "warning")
        for key in written
        if key not in names
    ]
    problems += placed(mistakes, "settings")
    problems += [Problem(None, note, "warning", "plugins") for note in plugins.notes]

    core["channels"] = _read_channels(_section(document, "channels", problems), plugins, problems)
    core["timezone"] = core.get("timezone") or home.host_zone_name()
    for feature in registry_hooks():
        problems += placed(list(feature.complete_settings(core, plugins)), "settings")
    fields = {plugins.of(Setting)[name].key: each for name, each in declared.items()}
    return Settings(**core, fields=without_cleared(fields)), plugins, unread


def _read_channels(
    written: dict[str, Any], plugins: Catalog, problems: list[Problem]
) -> dict[str, tuple[str, ...]]:
    channels, mistakes, _ = read_fields(written, dict.fromkeys(written, _CHANNEL))
    channels = {name.strip(): targets or () for name, targets in channels.items()}
    for name, targets in channels.items():
        try:
            resolve_targets(targets, {}, plugins)
        except ValueError as error:  # It is an error only for the jobs that use the channel.
            mistakes.append(Problem(name, str(error), "warning"))
    problems += placed(mistakes, "channels")
    return channels


def _check_links(entries: list[Entry]) -> None:
    jobs = {entry.as_read.name: entry.as_read for entry in entries if entry.as_read}
    by_name = {entry.name: entry for entry in entries if entry.name}
    for feature in registry_hooks():
        for name, problem in feature.check_links(jobs):
            if entry := by_name.get(name):
                entry.problems += placed([problem], entry.place, name)
                entry.job = None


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
