"""Whether a change of a setting or a channel may be saved, and what may be shown of it."""

from typing import Any

from runner.base.home import Home
from runner.base.text import map_texts
from runner.model.problem import errors_in
from runner.registry.validate import Registry, validate
from runner.secrets import Secrets, fields_without_secrets, hide_credentials
from runner.views.warnings import settings_warnings, unsendable

_SHOWN = 5


def as_it_is(document: dict[str, Any], home: Home) -> Registry:
    """Also if the host's zone is unclear, since the cure for that is to set one."""
    settings = document.get("settings") or {}
    if isinstance(settings, dict) and not settings.get("timezone"):
        document = document | {"settings": settings | {"timezone": "UTC"}}
    return validate(document, home)


def refusals(before: Registry, after: Registry, section: str, name: str) -> list[str]:
    """What is only a warning in the file, such as a mistyped target, is refused when typed."""
    found = [
        problem
        for problem in after.file_problems
        if problem.severity == "error"
        or (problem.place, problem.field) == (section, name)
        or (problem.place in ("settings", "channels") and problem not in before.file_problems)
    ]
    for old, new in zip(before.entries, after.entries, strict=True):
        found += errors_in(new.problems) if old.job else []
    more = [f"and {len(found) - _SHOWN:,} more"] * (len(found) > _SHOWN)
    return [*map(str, found[:_SHOWN]), *more]


def warnings(
    registry: Registry, secrets: Secrets, section: str, name: str, value: Any
) -> list[str]:
    if section == "channels":
        found = list(unsendable(name, registry.settings.channels.get(name, ()), registry, secrets))
    else:
        found = [each for each in settings_warnings(registry, secrets) if each.field == name]
    lines = [str(masked(str(problem), secrets)) for problem in found]
    if masked_section(section, {name: value}, secrets) != {name: value}:
        lines.append("this seems to hold a secret; keep that in .env, and write ${NAME} for it")
    return lines


def masked(value: Any, secrets: Secrets) -> Any:
    return map_texts(fields_without_secrets(value, secrets.redactor), hide_credentials)


def masked_section(section: str, written: dict[str, Any], secrets: Secrets) -> dict[str, Any]:
    """A setting's name may tell that it is a secret. A channel's, such as "webhook", does not."""
    if section == "settings":
        return dict(masked(written, secrets))
    return {name: masked(targets, secrets) for name, targets in written.items()}
