"""Recognising the formats. Each one's reader is imported only when it is used."""

import re
from collections.abc import Iterable

from runner.api import Candidate, Source, importer
from runner_builtins.importers.sqlite_store import is_database


def _has(source: Source, *names: str) -> bool:
    return bool(source.path and any((source.path / name).exists() for name in names))


def _json_format(source: Source) -> str | None:
    from runner_builtins.importers.json_store import format_of

    if source.path and source.is_folder:
        names = [name for name in ("cron/jobs.json", "jobs.json") if _has(source, name)]
        return _json_format(source.other(source.path / names[0])) if names else None
    if is_database(source) or not re.match(r"\s*([{\[]|/[/*])", source.text):
        return None
    return format_of(source)


def _is_openclaw(source: Source) -> bool:
    is_home = _has(source, "state/openclaw.sqlite", "openclaw.json")
    return is_home or is_database(source) or _json_format(source) == "openclaw"


def _is_hermes(source: Source) -> bool:
    return _has(source, "profiles") or _json_format(source) == "hermes"


def _is_yaml(source: Source) -> bool:
    if source.path and source.is_folder:
        return _has(source, "schedules") or any(source.path.glob("*.y*ml"))
    return bool(re.search(r"^[\"']?schedules[\"']?\s*:", source.text, re.MULTILINE))


def _is_crontab(source: Source) -> bool:
    entry = r"^[ \t]*(@[a-z]+|[\d*][\d*,/-]*([ \t]+[\w*,/-]+){4})[ \t]+\S"
    return not source.is_folder and bool(re.search(entry, source.text, re.MULTILINE))


@importer("openclaw", recognises=_is_openclaw, legacy=(".openclaw",))
def openclaw(source: Source) -> Iterable[Candidate]:
    """OpenClaw's jobs.json, SQLite store, list export, or home."""
    from runner_builtins.importers.openclaw import read

    return read(source)


@importer("hermes", recognises=_is_hermes, legacy=(".hermes",))
def hermes(source: Source) -> Iterable[Candidate]:
    """Hermes Agent's jobs.json, or home."""
    from runner_builtins.importers.hermes import read

    return read(source)


@importer("yaml", recognises=_is_yaml)
def yaml(source: Source) -> Iterable[Candidate]:
    """A file, or a folder of files, with a list of `schedules`."""
    from runner_builtins.importers.yaml_schedules import read

    return read(source)


@importer("crontab", recognises=_is_crontab)
def crontab(source: Source) -> Iterable[Candidate]:
    """A user's crontab, or the system's."""
    from runner_builtins.importers.crontab import read

    return read(source)


@importer("user-crontab")
def user_crontab(source: Source) -> Iterable[Candidate]:
    """A crontab without a column of users."""
    from runner_builtins.importers.crontab import read

    return read(source, has_users=False)


@importer("system-crontab")
def system_crontab(source: Source) -> Iterable[Candidate]:
    """A crontab with a column of users."""
    from runner_builtins.importers.crontab import read

    return read(source, has_users=True)
