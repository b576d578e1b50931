"""From a source's candidates to jobs that are sure to validate, each with its account."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import Any
from zlib import crc32

import msgspec

from runner.base.home import Home
from runner.base.text import map_texts
from runner.features.importing.source import Candidate
from runner.features.importing.storable import storable
from runner.model.job import LOCAL
from runner.model.problem import errors_in
from runner.plugins.fields import words
from runner.registry.targets import split_target
from runner.registry.validate import validate
from runner.secrets import MASK, has_secret, looks_secret, without_secrets

_MAX_NAME = 120  # With room for a number.
# The registry's defaults for these would change when an imported job runs.
_DECIDE_WHEN = {
    "schedule",
    "jitter",
    "quiet_hours",
    "max_runs",
    "after",
    "require",
    "only_if_changed",
}


class Options(msgspec.Struct):
    model: str | None = None
    deliver: str | None = None
    timezone: str | None = None
    paused: bool = False


class Plan:
    def __init__(
        self,
        home: Home,
        document: dict[str, Any],
        format: str,
        candidates: list[Candidate],
        options: Options,
    ) -> None:
        self.candidates = candidates
        self._home = home
        self._document = document
        self._format = format
        self._options = options
        self._planned: dict[str, bytes] = {}
        for candidate in candidates:
            _make_storable(candidate)
        self.replaced = (
            self._untouched_with_needs()
            if any((options.model, options.deliver, options.timezone))
            else []
        )
        self._document = document | {
            "jobs": [job for job in document["jobs"] if job not in self.replaced]
        }
        self._name()
        for candidate in self.incoming:
            self._apply_options(candidate)
            self._keep_secrets_out(candidate)
            self._check_files(candidate)
        self._link()
        while self._unmap_invalid_fields():
            pass

    @property
    def incoming(self) -> list[Candidate]:
        return [each for each in self.candidates if not (each.skipped or each.rejected)]

    def jobs(self) -> Iterator[dict[str, Any]]:
        for each in self.incoming:
            paused = {"enabled": False} if each.needs or self._options.paused else {}
            job = {"name": each.name, **each.fields, **paused}
            record: dict[str, Any] = {"from": self._format, "id": each.source}
            record |= (
                {"needs": list(each.needs.values()), "check": _check(job)} if each.needs else {}
            )
            meta = {"imported": record} | ({"unmapped": each.unmapped} if each.unmapped else {})
            yield job | {"meta": meta}

    def _untouched_with_needs(self) -> list[dict[str, Any]]:
        """Jobs of this source that came in needing attention, and that nobody has touched since."""
        ours = {(self._format, each.source) for each in self.incoming}
        jobs = [
            job for job in self._document["jobs"] if isinstance(job, dict) and _origin(job) in ours
        ]
        return [job for job in jobs if job["meta"]["imported"].get("check") == _check(job)]

    def _name(self) -> None:
        jobs = [job for job in self._document["jobs"] if isinstance(job, dict)]
        taken = {str(job.get("name")).strip() for job in jobs}
        earlier = {_origin(job): str(job.get("name")) for job in jobs}
        self._names: dict[str, str] = {}  # Source id -> name here.
        seen: Counter[str] = Counter()
        for each in self.candidates:
            seen[each.source] += 1
            each.source += f"#{seen[each.source]}" if seen[each.source] > 1 else ""
            wanted = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", without_secrets(each.name))
            each.name = wanted = wanted.strip()[:_MAX_NAME].strip() or "job"
            if name := earlier.get((self._format, each.source)):
                each.name, each.skipped, each.needs, each.notes = name, "imported before", {}, []
            elif each.skipped or each.rejected:
                continue
            elif wanted in taken:
                each.name = next(name for n in count(2) if (name := f"{wanted} ({n})") not in taken)
                each.notes.append(f'renamed, since "{wanted}" is taken')
            taken.add(each.name)
            self._names[each.source] = each.name

    def _apply_options(self, each: Candidate) -> None:
        defaults = self._document.get("defaults") or {}
        if "model" in each.needs and (model := self._options.model or defaults.get("model")):
            each.notes.append(f"{each.needs.pop('model')}: uses {model}")
            each.fields["model"] = model
            each.fields.pop("base_url", None)  # It was the other model's.
        elif "model" in each.needs:
            each.needs["model"] += "; choose one with --model PROVIDER:NAME"
        targets = each.fields.pop("deliver", [])
        if "deliver" in each.needs and self._options.deliver:
            each.notes.append(f"{each.needs.pop('deliver')}: goes to {self._options.deliver}")
            targets += words(self._options.deliver)
        elif each.wants_route and self._options.deliver:
            targets += words(self._options.deliver)
        elif "deliver" in each.needs:
            each.needs["deliver"] += "; choose a target with --deliver TARGET"
        each.fields["deliver"] = list(dict.fromkeys(targets)) or [LOCAL]
        each.fields |= dict.fromkeys(_DECIDE_WHEN & defaults.keys() - each.fields.keys(), False)
        if set(defaults) & {"prompt", "prompt_file"} and "prompt" not in each.fields:
            each.fields["no_agent"] = True

    def _keep_secrets_out(self, each: Candidate) -> None:
        env = each.fields.pop("env", {})
        private = [name for name, value in env.items() if looks_secret(name) or has_secret(value)]
        if public := {name: value for name, value in env.items() if name not in private}:
            each.fields["env"] = public
        if private:
            each.fields["secrets"] = [*each.fields.get("secrets", ()), *private]
            each.variables.update(private)
        for field in {"deliver", "alert"} & each.fields.keys():
            each.fields[field] = each.fields[field] and [
                _by_variable(t, each) for t in each.fields[field]
            ]
        for field, value in each.fields.items():
            if (safe := map_texts(value, without_secrets)) != value:
                each.fields[field] = safe
                each.need(
                    "secret", f'a secret in {field} was left out; put it in .env and "secrets"'
                )
        each.unmapped = _masked(each.unmapped)
        each.notes = list(map(without_secrets, each.notes))
        each.needs = map_texts(each.needs, without_secrets)

    def _check_files(self, each: Candidate) -> None:
        for place, file in list(each.files.items()):
            data, copy = file.read_bytes(), self._home.root / place
            if has_secret(data.decode(errors="replace")):
                trouble = f"{file} holds a secret and was not copied; copy it to {place} without"
            elif (
                self._planned.setdefault(place, copy.read_bytes() if copy.exists() else data)
                != data
            ):
                trouble = f"{place} already exists and differs from {file}"
            else:
                continue
            del each.files[place]
            if place == f"scripts/{each.fields.get('script')}" or place.startswith("skills/"):
                each.need("files", trouble)
            else:  # It only lies beside the job's script.
                each.notes.append(trouble)

    def _link(self) -> None:
        for each in self.incoming:
            if ids := each.fields.pop("context_from", None):
                known = self._names | {"self": "self"}
                each.fields["context_from"] = [known[one] for one in ids if one in known]
                for lost in (one for one in ids if one not in known):
                    each.need("context", f"it reads the output of {lost}, which was not imported")

    def _unmap_invalid_fields(self) -> bool:
        """Moves each invalid field to `meta`. Returns whether anything changed."""
        incoming, existing = self.incoming, self._document["jobs"]
        registry = validate(self._document | {"jobs": [*existing, *self.jobs()]}, self._home)
        entries = registry.require_usable().entries[len(existing) :]
        for each, entry in zip(incoming, entries, strict=True):
            errors = errors_in(entry.problems)
            movable = {error.field: error for error in errors if error.field in each.fields}
            for field, error in movable.items():
                assert field
                each.unmapped |= _masked({field: each.fields.pop(field)})
                each.need(field, without_secrets(f"{field}: {error.message}"))
            if errors and not movable:
                causes = [*each.needs.values(), *(error.message for error in errors)]
                each.rejected, each.needs = "; ".join(causes), {}
        return not all(entry.job for entry in entries)


def _make_storable(each: Candidate) -> None:
    """An id may be made of a name, and a refusal may quote a value, so both may hold a secret."""
    each.source = without_secrets(storable(each.source))
    each.rejected = each.rejected and without_secrets(storable(each.rejected))
    each.name, each.notes, each.needs = storable([each.name, each.notes, each.needs])
    each.fields, each.unmapped = storable([each.fields, each.unmapped])


def _check(job: dict[str, Any]) -> int:
    return crc32(json.dumps({**job, "meta": None}, sort_keys=True, default=str).encode())


def _origin(job: dict[str, Any]) -> tuple[object, object]:
    meta = job.get("meta")
    record = meta.get("imported") if isinstance(meta, dict) else None
    return (record.get("from"), record.get("id")) if isinstance(record, dict) else (None, None)


def _by_variable(target: str, each: Candidate) -> str:
    """A URL that takes messages is as good as a password."""
    kind, address = split_target(target)
    if "://" not in address:
        return target
    name = f"WEBHOOK_{crc32(address.encode(errors='replace')):08X}"
    each.variables.add(name)
    each.notes.append(f"its {kind} URL was not copied; set {name} in .env")
    return f"{kind}:${{{name}}}"


def _masked(value: Any, key: str = "") -> Any:
    """Without its secrets, whether their shape or their key gives them away."""
    if isinstance(value, dict):
        return {without_secrets(name): _masked(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    if isinstance(value, str):
        return MASK.decode() if looks_secret(key) else without_secrets(value)
    return value
