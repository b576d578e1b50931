"""OpenClaw's jobs."""

import json
import re
import shlex
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from runner.api import Candidate, RunnerError, Source
from runner_builtins.importers import mapping
from runner_builtins.importers.json_store import jobs_in, parse
from runner_builtins.importers.sqlite_store import is_database

_TOOLS = {
    **dict.fromkeys(("exec", "bash", "process", "group:runtime"), "terminal"),
    **dict.fromkeys(("read", "write", "edit", "apply_patch", "group:fs"), "file"),
    **dict.fromkeys(("web_fetch", "web_search", "group:web"), "web"),
}
# Users declare jobs too, and "heartbeat-task:" marks a task that the user wrote.
_OWN_KEYS = re.compile(
    r"(heartbeat|skill-collection-review|memory-core):|openclaw-backup-scheduled$"
)
_STORES = ("state/openclaw.sqlite", "cron/jobs.json", "jobs.json", "cron/jobs.json.migrated")


def read(source: Source) -> Iterator[Candidate]:
    store = source
    if source.path and source.is_folder:
        found = [source.path / name for name in _STORES if (source.path / name).exists()]
        if not found:
            raise RunnerError(f"{source} has none of {', '.join(_STORES)}")
        store = source.other(found[0])
    jobs = _stored_jobs(store.path) if store.path and is_database(store) else _listed_jobs(store)
    convert = partial(_convert, source, _default_model(store))
    for number, raw in enumerate(jobs, 1):
        yield mapping.converted(raw, f"job {number}", convert)


def _listed_jobs(store: Source) -> list[Any]:
    jobs, document = jobs_in(store), parse(store)
    if isinstance(document, dict) and document.get("hasMore"):
        store.notes.append(f"This export has only {len(jobs)} of {document.get('total')} jobs.")
    return jobs


def _stored_jobs(database: Path) -> list[Any]:
    # From a copy: even a read-only connection would create files beside a database in WAL mode.
    with TemporaryDirectory() as folder:
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{database}{suffix}", f"{folder}/copy{suffix}")
        try:
            with closing(sqlite3.connect(f"{folder}/copy")) as db:
                rows = db.execute("SELECT job_json FROM cron_jobs").fetchall()
        except sqlite3.Error as error:
            raise RunnerError(f"{database} cannot be read as OpenClaw's store: {error}") from None
    return [_json_or_none(text) for (text,) in rows]


def _json_or_none(text: Any) -> Any:
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(text)
    return None


def _default_model(store: Source) -> str:
    config = store.path and store.path.parent.parent / "openclaw.json"
    with suppress(LookupError, TypeError):
        if config and config.is_file():
            model = parse(store.other(config))["agents"]["defaults"]["model"]
            return str(model if isinstance(model, str) else model["primary"])
    return ""


def _convert(source: Source, default_model: str, candidate: Candidate, job: dict[str, Any]) -> None:
    payload = job.setdefault("payload", {})
    for key in {"message", "text", "model", "timeoutSeconds", "command"} & job.keys():
        payload.setdefault(key, job.pop(key))
    _schedule(source, candidate, job)
    is_agent = _payload(candidate, payload, default_model)
    if (seconds := payload.pop("timeoutSeconds", None)) is not None:
        candidate.fields["timeout"] = int(float(seconds)) or "forever"
    candidate.fields["silence"] = "loose"
    _delivery(candidate, job, payload, announces=is_agent)
    if "trigger" in job:
        candidate.need("trigger", 'its trigger is OpenClaw code; put a "require" gate in its place')
    if _OWN_KEYS.match(str(job.get("declarationKey", ""))):
        candidate.skipped = "it belongs to OpenClaw itself"


def _schedule(source: Source, candidate: Candidate, job: dict[str, Any]) -> None:
    schedule = job.pop("schedule", {})
    schedule = {"expr": schedule} if isinstance(schedule, str) else schedule
    known = ("kind", "expr", "cron", "tz", "at", "atMs", "everyMs", "anchorMs", "staggerMs")
    job["schedule"] = {key: value for key, value in schedule.items() if key not in known}
    zone = candidate.fields["timezone"] = schedule.get("tz") or source.timezone or source.host_zone
    kind = str(schedule.get("kind", "")).strip().lower()
    if kind in ("on-exit", "stream"):
        candidate.rejected = f'an "{kind}" schedule needs a daemon'
    elif kind in ("at", "") and (at := schedule.get("at") or schedule.get("atMs")):
        mapping.set_once(candidate, mapping.instant(at))
    elif kind in ("every", "") and "everyMs" in schedule:
        anchor = schedule.get("anchorMs", job.get("createdAtMs"))
        phase = None if anchor is None else mapping.instant(anchor)
        mapping.set_interval(candidate, float(schedule["everyMs"]) / 60_000, phase)
    elif fields := str(schedule.get("expr") or schedule.get("cron") or "").split():
        if len(fields) == 7 and (year := fields.pop()) != "*":
            candidate.need("schedule", f"it ran only in {year}; here it runs every year")
        mapping.note_seconds(candidate, fields.pop(0) if len(fields) == 6 else "0")
        mapping.set_cron(candidate, fields, days_are_or=True)
        if stagger := int(schedule.get("staggerMs", 0)) // 1000:
            candidate.fields["jitter"] = stagger
        if "tz" not in schedule and not source.timezone:
            candidate.notes.append(f"no zone is named, so it takes this host's, {zone}")
            if (other := job.get("timezone") or schedule.get("timezone") or zone) != zone:
                ignored = f'OpenClaw ignores its "timezone" of {other}'
                candidate.need("timezone", f"{ignored}; give --timezone")
    else:
        job["schedule"] = schedule
        candidate.need("schedule", "it has no schedule that is known here")


def _payload(candidate: Candidate, payload: dict[str, Any], default_model: str) -> bool:
    """Returns whether it is for a model."""
    fields, kind = candidate.fields, str(payload.pop("kind", "")).strip().lower()
    if kind == "script":
        candidate.rejected = "its script is in OpenClaw's own code mode, which only it can run"
    elif command := payload.pop("argv", None) or payload.pop("command", None):
        if "input" in payload:
            line = command if isinstance(command, str) else shlex.join(command)
            command = f"printf %s {shlex.quote(payload.pop('input'))} | {line}"
        fields |= {"command": command, "no_agent": True}
        fields |= {"workdir": payload.pop("cwd")} if "cwd" in payload else {}
        fields["env"] = {name: str(value) for name, value in payload.pop("env", {}).items()}
        if kind != "command":
            candidate.notes.append(
                "its command is not in OpenClaw's form, so it may never have run"
            )
    elif prompt := payload.pop("message", None) or payload.pop("text", None):
        fields["prompt"] = prompt
        mapping.set_model(candidate, *_provider_and_name(payload.pop("model", default_model)))
        for fallback in payload.pop("fallbacks", ()):
            if model := mapping.model_name(candidate, *_provider_and_name(fallback)):
                fields.setdefault("fallback_models", []).append(model)
            else:
                candidate.notes.append(f'its fallback "{fallback}" is at no known provider')
        mapping.set_tools(candidate, payload.pop("toolsAllow", None), _TOOLS)
        if kind == "systemevent":
            candidate.notes.append("it spoke into the main chat; a plain reminder could be an echo")
        return True
    else:
        candidate.rejected = f'its payload "{kind}" has neither a message nor a command'
    return False


def _provider_and_name(model: str) -> tuple[str, str]:
    provider, slash, name = model.partition("/")
    return (provider, name) if slash else ("", model)


def _delivery(
    candidate: Candidate, job: dict[str, Any], payload: dict[str, Any], announces: bool
) -> None:
    delivery = job.pop("delivery", {})
    delivery = delivery if isinstance(delivery, dict) else {"mode": delivery}
    older = {key: payload.pop(key) for key in ("channel", "provider", "to") if key in payload}
    mode = (
        str(delivery.pop("mode", "announce" if announces or delivery else "none")).strip().lower()
    )
    if "deliver" in payload or "to" in older:
        mode = "announce" if mapping.truth(payload.pop("deliver", True)) else "none"
    if failures := delivery.pop("failureDestination", None):
        _route(candidate, failures, "alert")
    if mode != "none":
        _route(candidate, delivery | older | {"mode": mode}, "deliver")
        job["delivery"] = _besides_route(delivery)
    elif "to" in delivery:
        candidate.unmapped["delivery"] = delivery
        candidate.notes.append("it names a chat, but its delivery is off, and stays off")
    if (alert := job.get("failureAlert")) is False:
        candidate.fields["alert"] = job.pop("failureAlert")
    elif isinstance(alert, dict) and "to" in alert:
        _route(candidate, {"channel": delivery.get("channel", "")} | alert, "alert")
        job["failureAlert"] = _besides_route(alert)
        candidate.notes.append("it alerts once, at its first failure")


def _besides_route(route: dict[str, Any]) -> dict[str, Any]:
    mapped = ("mode", "channel", "provider", "to", "chatId", "threadId")
    return {key: value for key, value in route.items() if key not in mapped}


def _route(candidate: Candidate, route: dict[str, Any], field: str) -> None:
    to = str(route.get("to") or route.get("chatId") or "").strip()
    platform = str(route.get("provider") or route.get("channel") or "").strip().lower()
    if prefix := re.match(r"(?i)(telegram|tg|discord|slack):(group:)?", to):
        platform, to = prefix[1].lower().replace("tg", "telegram"), to[prefix.end() :]
    if route.get("mode") == "webhook" and "://" in to:
        candidate.fields.setdefault(field, []).append(f"webhook:{to}")
        candidate.notes.append("its webhook gets another body than OpenClaw's; see the docs")
    elif not to or platform in ("", "last"):
        candidate.unmapped[field] = route
        candidate.need(field, "it goes to the last chat used, which the source does not hold")
    else:
        to = re.sub(r"^channel:|(?<=:)topic:", "", to)
        to = to.removeprefix("user:") if platform == "slack" else to
        thread = f":{route['threadId']}" if "threadId" in route and ":" not in to else ""
        mapping.add_route(candidate, platform, to + thread, field)
