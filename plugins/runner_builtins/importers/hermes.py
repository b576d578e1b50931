"""Hermes Agent's jobs."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from runner.api import Candidate, RunnerError, Source, zone_named
from runner_builtins.importers import hermes_models, mapping
from runner_builtins.importers.hermes_files import HomeFiles, files_under
from runner_builtins.importers.hermes_home import HermesHome
from runner_builtins.importers.json_store import jobs_in
from runner_builtins.importers.mapping import as_list

_TOOLS = {"terminal": "terminal", "file": "file", "web": "web", "search": "web"}
_SCRIPT_TIMEOUT = 3600


def read(source: Source) -> Iterator[Candidate]:
    stores = [source]
    if source.path and source.is_folder:
        patterns = ("jobs.json", "cron/jobs.json", "profiles/*/cron/jobs.json")
        stores = [
            source.other(file) for each in patterns for file in sorted(source.path.glob(each))
        ]
        if not stores:
            raise RunnerError(f"{source} has no cron/jobs.json")
    for store in stores:
        reader = _Reader(store)
        for number, raw in enumerate(jobs_in(store), 1):
            yield mapping.converted(raw, f"job {number}", reader.convert)


class _Reader:
    def __init__(self, store: Source) -> None:
        self._store = store
        self._home = home = HermesHome(store)
        self._files = HomeFiles(home)
        named = home.variable("HERMES_TIMEZONE") or os.environ.get("HERMES_TIMEZONE")
        self._zone = named or home.setting("timezone") or store.timezone

    def convert(self, candidate: Candidate, job: dict[str, Any]) -> None:
        if (state := job.pop("state", None)) == "paused":
            candidate.fields["enabled"] = False
        self._schedule(candidate, job)
        repeat = job.pop("repeat", {})
        times, done = (
            (repeat.get("times"), repeat.get("completed", 0))
            if isinstance(repeat, dict)
            else (repeat, 0)
        )
        if state == "completed" or (times and int(times) <= int(done)):
            candidate.skipped = "it has had all its runs"
        elif times:
            candidate.fields["max_runs"] = int(times) - int(done)

        self._collect_step(candidate, job)
        mapping.move(job, candidate, "prompt", "workdir")
        if mapping.truth(job.pop("no_agent", False)):
            candidate.fields |= {"no_agent": True, "timeout": _SCRIPT_TIMEOUT}
        else:
            self._agent(candidate, job)
        self._files.add_named(candidate)
        if ids := as_list(job.pop("context_from", [])):
            candidate.fields["context_from"] = ids
        candidate.fields["silence"] = "loose"
        origin = job.get("origin", {})
        self._routes(
            candidate, job.pop("deliver", "origin" if origin else "local"), origin, "deliver"
        )
        self._routes(candidate, job.pop("failure_deliver", []), origin, "alert")

    def _schedule(self, candidate: Candidate, job: dict[str, Any]) -> None:
        schedule = job.pop("schedule", None) or job.pop("cron", "")
        if isinstance(schedule, str):
            is_cron = re.fullmatch(r"[\d*]\S*(\s+\S+){4,5}", schedule.strip())
            schedule = {"kind": "cron", "expr": schedule} if is_cron else {"text": schedule}
        kind = str(schedule.get("kind", "")).strip().lower()
        zone = candidate.fields["timezone"] = self._zone or self._zone_by_offset(
            candidate, job, kind
        )
        phase = _next_run(job, zone)
        if kind == "cron":
            fields = schedule["expr"].split()
            mapping.note_seconds(candidate, fields.pop() if len(fields) == 6 else "0")
            mapping.set_cron(candidate, fields, days_are_or=True)
        elif kind == "interval":
            mapping.set_interval(candidate, float(schedule["minutes"]), phase)
        elif kind == "once":
            mapping.set_once(candidate, mapping.instant(schedule["run_at"], _zone(zone)))
        elif every := re.fullmatch(
            r"(?i)\s*every\s+(\d+)\s*([mhd])[a-z]*\s*", schedule.get("text", "")
        ):
            minutes = int(every[1]) * {"m": 1, "h": 60, "d": 1440}[every[2].lower()]
            mapping.set_interval(candidate, minutes, phase)
        elif re.match(r"\s*\d{4}-\d\d-\d\d", schedule.get("text", "")):
            mapping.set_once(candidate, mapping.instant(schedule["text"], _zone(zone)))
        elif schedule.get("text") or kind:  # Validation has the last word on it.
            candidate.fields["schedule"] = schedule.get("text") or schedule
        else:
            candidate.need("schedule", "it has no schedule")

    def _zone_by_offset(self, candidate: Candidate, job: dict[str, Any], kind: str) -> str:
        """A job has no zone of its own. The offset of its next run says whether the host's fits."""
        host = self._store.host_zone
        hint = _next_run(job, host)
        if kind == "cron" and hint and hint.utcoffset() != hint.astimezone(_zone(host)).utcoffset():
            candidate.need("timezone", f"it ran at UTC{hint:%z}, unlike this host; give --timezone")
        elif kind == "cron":
            candidate.notes.append(f"no zone is named, so it takes this host's, {host}")
        return host

    def _collect_step(self, candidate: Candidate, job: dict[str, Any]) -> None:
        fields = candidate.fields
        monitors = [key for key in ("monitor_script", "monitor_url") if key in job]
        if len(monitors) + ("script" in job) > 1:
            candidate.need("script", f"{monitors[-1]} needs a job of its own, with only_if_changed")
        elif monitors == ["monitor_url"]:
            fields |= {
                "command": ["curl", "-fsSL", "--", job.pop("monitor_url")],
                "only_if_changed": True,
            }
        elif monitors:
            job["script"], fields["only_if_changed"] = job.pop("monitor_script"), True
        if "script" not in job:
            return
        script = Path(job.pop("script").strip())
        root = self._home.path
        if root and script.is_relative_to(root / "scripts"):
            script = script.relative_to(root / "scripts")
        is_ours = not (script.is_absolute() or str(script).startswith("~"))
        # Hermes goes by the extension, and ignores a shebang.
        usual = "bash" if script.suffix.lower() in (".sh", ".bash") else self._python()
        place = Path(self._home.profile, script) if is_ours else script
        fields |= {"script": str(place), "interpreter": [job.pop("interpreter", usual)]}
        fields["workdir"] = str(Path("scripts", place).parent if is_ours else script.parent)
        if is_ours and root and ".." not in script.parts and self._home.file(f"scripts/{script}"):
            candidate.files |= self._files.scripts
            # Hermes gives a script its whole .env. Here it gets the names that it mentions.
            text = (root / "scripts" / script).read_text(errors="replace")
            names = self._home.env
            if used := [name for name in names if re.search(rf"\b{re.escape(name)}\b", text)]:
                fields["secrets"] = used
                candidate.variables.update(used)
        elif is_ours:
            self._missing(candidate, "script", f"scripts/{place}")

    def _missing(self, candidate: Candidate, kind: str, place: str) -> None:
        """A bare jobs.json never has them, so only in a whole home is this a surprise."""
        said = f"its {kind} is not with the source; copy it to {place}"
        if self._home.path:
            candidate.need("files", said)
        else:
            candidate.notes.append(said)

    def _python(self) -> str:
        own = self._home.file("hermes-agent/venv/bin/python")
        return str(own) if own else "python3"

    def _agent(self, candidate: Candidate, job: dict[str, Any]) -> None:
        hermes_models.set_model(candidate, job, self._home)
        if turns := self._home.setting("agent", "max_turns"):
            candidate.fields["max_turns"] = int(turns) if turns.isdecimal() else turns
        tools = job.pop("enabled_toolsets", None)
        mapping.set_tools(candidate, as_list(tools) if tools else None, _TOOLS)

        skills = as_list(job.pop("skills", [])) or as_list(job.get("skill", []))
        job.pop("skill", None)
        for skill in skills:
            pattern = f"**/{glob.escape(skill)}/SKILL.md"
            found = self._home.path and next((self._home.path / "skills").glob(pattern), None)
            if found and ".." not in skill:
                candidate.files |= files_under(found.parent, f"skills/{skill}")
            else:
                self._missing(candidate, "skill", f"skills/{skill}")
        if skills:
            candidate.fields["skills"] = skills
            candidate.fields.setdefault("prompt", "Carry out the skills above.")

    def _routes(
        self, candidate: Candidate, routes: Any, origin: dict[str, Any], field: str
    ) -> None:
        there = ":".join(str(origin[key]) for key in ("chat_id", "thread_id") if key in origin)
        homes = [name for name in mapping.CHATS if self._home.chat(name)]
        for route in as_list(routes):
            platform, _, address = route.partition(":")
            match platform.lower():
                case "local":
                    pass
                case "origin" if there:
                    mapping.add_route(candidate, origin.get("platform", ""), there, field)
                # Hermes falls back to the first home channel, and asks Matrix before these.
                case "origin" if homes and not self._home.variable("MATRIX_HOME_ROOM"):
                    mapping.add_route(candidate, homes[0], self._home.chat(homes[0]), field)
                    candidate.notes.append("it has no origin chat, so it goes to the home channel")
                case "origin":
                    candidate.need(
                        field, "it answers the chat that made it, which was not recorded"
                    )
                case "all":
                    for name in homes:
                        mapping.add_route(candidate, name, self._home.chat(name), field)
                    if not homes:
                        candidate.need(field, '"all" means the home channels, which are not known')
                case name:
                    fallback = there if name == origin.get("platform") else self._home.chat(name)
                    mapping.add_route(candidate, name, address or fallback, field)


def _next_run(job: dict[str, Any], zone: str) -> datetime | None:
    with suppress(KeyError, ValueError):
        return mapping.instant(job["next_run_at"], _zone(zone))
    return None


def _zone(name: str) -> ZoneInfo:
    try:
        return zone_named(name)
    except ValueError:  # Validation reports it.
        return zone_named("UTC")
