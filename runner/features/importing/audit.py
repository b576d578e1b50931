"""Looking through jobs' prompts, commands and scripts. Plugins add rules of their own."""

import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from runner.base.home import Home
from runner.base.times import DAY, iso
from runner.features.importing.extensions import Importer
from runner.features.importing.helpers import add_helpers
from runner.features.importing.source import Candidate
from runner.features.importing.subject import Remark, Subject
from runner.ledger.database import Ledger
from runner.plugins.catalog import Catalog
from runner.secrets import has_secret
from runner.views.hooks import view_hooks

_FOLDERS = {"script": "scripts", "prompt_file": "prompts"}
_OWN_FLAGS = re.compile(r"--(legacy|rewrite)[= ]\S+")  # `audit` may itself be a job.


def own_subjects(home: Home, document: dict[str, Any]) -> list[Subject]:
    with Ledger(home, read_only=True) as ledger:
        month_ago = iso(time.time() - 30 * DAY, ledger.settings().zone)[:10]
        costs: dict[str, float] = {}
        for feature in view_hooks():
            costs |= feature.costs_by_job(ledger, month_ago)
    subjects = []
    for job in (job for job in document["jobs"] if isinstance(job, dict)):
        fields = (document.get("defaults") or {}) | {k: v for k, v in job.items() if v is not None}
        named = {field: fields[field] for field in _FOLDERS if isinstance(fields.get(field), str)}
        files = {field: _find(home, _FOLDERS[field], name.strip()) for field, name in named.items()}
        skills = fields.get("skills") or []
        for skill in skills if isinstance(skills, list) else str(skills).split(","):
            files[f"skill {str(skill).strip()}"] = (
                home.root / "skills" / str(skill).strip() / "SKILL.md"
            )
        name = str(job.get("name")).strip()
        subjects.append(Subject(name, fields, files, costs.get(name) or None))
        add_helpers(subjects[-1], home)
    return subjects


def foreign_subjects(candidates: list[Candidate], folder: Path) -> list[Subject]:
    """`folder` is where the source's relative paths start."""
    subjects = []
    for each in candidates:
        script = each.files.get(f"scripts/{each.fields.get('script')}")
        fields = each.fields | ({"enabled": False} if each.skipped else {})
        files = {place: file for place, file in each.files.items() if place.endswith("SKILL.md")}
        files |= {"script": script} if script else {}
        subjects.append(Subject(each.name, fields, files))
        add_helpers(subjects[-1], Home(folder))
    return subjects


def _find(home: Home, folder: str, name: str) -> Path:
    places = [home.root / folder / name, home.resolve(name)]
    return next((place for place in places if place.is_file()), places[name.startswith("~")])


def audit(subjects: list[Subject], legacy: Iterable[str], plugins: Catalog) -> dict[str, Any]:
    """The result of `audit --json`."""
    legacy = list(legacy) or [
        text for each in plugins.of(Importer).values() for text in each.legacy
    ]
    findings = [
        {
            "job": subject.name,
            "enabled": subject.enabled,
            "kind": remark.kind,
            "severity": "safety" if remark.safety and subject.enabled else "hygiene",
            "message": remark.message,
        }
        for subject in subjects
        for remark in _remarks(subject, legacy, plugins)
    ]
    states = [each["enabled"] for each in findings if each["kind"] == "legacy"]
    return {
        "jobs": len(subjects),
        "no_agent": sum(subject.fields.get("no_agent") is True for subject in subjects),
        "legacy": {
            "total": len(states),
            "enabled": states.count(True),
            "paused": states.count(False),
        },
        "findings": findings,
    }


def _remarks(subject: Subject, legacy: list[str], plugins: Catalog) -> Iterator[Remark]:
    texts = subject.texts()
    places = [
        f"{text} in {field}"
        for field, content in texts.items()
        for text in legacy
        if text in _OWN_FLAGS.sub("", content)
    ]
    if places:
        yield Remark("legacy", f"refers to {', '.join(places)}", safety=True)
    if exposed := [field for field, content in texts.items() if has_secret(content)]:
        yield Remark(
            "secret", f"has a secret in {', '.join(exposed)}; move it to .env", safety=True
        )
    for field, file in subject.files.items():
        if not (file.is_file() or subject.fields.get("queue")):  # Then it is on another host.
            yield Remark("missing", f"its {field} does not exist: {file}")
    for remarks in plugins.hook.runner_audit(job=subject):
        yield from remarks
