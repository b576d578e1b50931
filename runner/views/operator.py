"""A home as its operator sees it, for the commands and for plugins that add their own."""

import json
import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import cached_property
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

from runner.base.errors import BrokenRegistry, RunnerError
from runner.base.home import Home
from runner.base.text import map_texts
from runner.base.times import HOUR, parse_duration, parse_instant
from runner.engine.history import entry_of, history
from runner.ledger.database import Ledger
from runner.model.lifecycle import LIVE, Status
from runner.plugins.boundary import failure_of, handling_failures
from runner.plugins.catalog import Plugin
from runner.process.scratch import Scratch
from runner.registry.entry import Entry
from runner.registry.validate import Registry
from runner.secrets import Secrets
from runner.views import jobs as job_views
from runner.views.commands import Commands
from runner.views.health import Health
from runner.views.hooks import view_hooks
from runner.views.outlook import outlook
from runner.views.overview import Selection, page_of_jobs
from runner.views.present import lead_with_broken_registry, lead_with_present
from runner.views.reading import RegistryReader
from runner.views.status import status
from runner.views.story import Story
from runner.views.timeline import timeline
from runner.views.why import why

Json = dict[str, Any]


class Operator:
    """Each method gives what the command of its name gives with `--json`.

    It reads the registry once, so make one for each request, with `fresh`.
    """

    def __init__(self, home: Home) -> None:
        home.require_registry()
        self._reader = RegistryReader(home)
        self._home = home
        self.home = home.root
        self._now = time.time()

    def fresh(self) -> "Operator":
        later = Operator(self._home)
        later._reader = self._reader
        return later

    def status(self) -> Json:
        return status(self._home, self._registry_or_fault(), self._now)

    def overview(
        self, search: str = "", group: str | None = None, offset: int = 0, limit: int = 50
    ) -> Json:
        """As `status`, with one `page` of the jobs."""
        read, wanted = self._registry_or_fault(), Selection(search, group, offset, limit)
        registry = read if isinstance(read, Registry) else None

        def page(ledger: Ledger, health: Health) -> Json:
            return page_of_jobs(ledger, health, registry, wanted, self._now)

        return status(self._home, read, self._now, page)

    def jobs(
        self, recent: int = 0, *, names: Collection[str] | None = None, brief: bool = False
    ) -> list[Json]:
        """As `list`. With `recent`, each has that many of its last outcomes.

        A `brief` one has only the id, the status and the times of its last run.
        """
        entries = [each for each in self._registry.entries if names is None or each.name in names]
        with self._ledger() as ledger:
            health = Health(self._home, ledger, self._registry, self._now)
            summaries = job_views.Summaries(ledger, health.rows, self._now, brief=brief)
            jobs: list[Json] = [
                summaries.of(each) | {"health": health.of(each)} for each in entries
            ]
            for job, entry in zip(jobs, entries, strict=True) if recent else ():
                job["recent"] = job_views.recent_runs(ledger, entry, recent)
        return jobs

    def show(self, job: str) -> Json:
        with self._ledger() as ledger:
            details = job_views.job_details(self._home, self._registry, job, ledger, self._now)
            health = Health(self._home, ledger, self._registry, self._now)
            return details | {"health": health.of(self._registry.entry(job))}

    def why(self, job: str, at: str | None = None) -> Json:
        with self._ledger() as ledger:
            entry = self._entry_or_last_copy(job, ledger)
            read = self._registry_or_fault()
            zone = entry.job.zone if entry.job else self._registry.settings.zone
            moment = self._moment(at, zone) if at else None
            story = why(self._home, ledger, entry, moment, self._now)
            if moment is None:
                registry = read if isinstance(read, Registry) else None
                health = Health(self._home, ledger, registry, self._now)
                lead_with_present(story, ledger, health, entry)
                if not registry:
                    lead_with_broken_registry(story)
        with suppress(BrokenRegistry):
            self._ask_plugins(story)
        return story.as_json()

    def history(
        self,
        job: str | None = None,
        *,
        limit: int | None = None,
        statuses: Sequence[str] = (),
        tag: str | None = None,
        since: str | None = None,
        until: str | None = None,
        after_id: int = 0,
        before_id: int | None = None,
    ) -> list[Json]:
        with self._ledger() as ledger:
            rows = [job_views.job_row(self._home, ledger, job)] if job else None
            if tag:
                tagged = {each.name for each in self._registry.jobs if tag in each.tags}
                rows = [row for row in rows or ledger.jobs.all() if row and row.name in tagged]
            ids = None if rows is None else [row.id for row in rows if row]
            zone = ledger.settings().zone
            start, end = (self._moment(text, zone) if text else None for text in (since, until))
            return history(
                ledger,
                job_ids=ids,
                ids=range(after_id + 1, before_id or 2**62) if after_id or before_id else None,
                statuses=statuses,
                since=start,
                until=end,
                limit=limit,
            )

    def run(self, run_id: int, attempt: int | None = None) -> Json:
        """A history entry, with its `stdout`, `stderr`, `output`, `event` and `timezone`."""
        so_far = Scratch(self._home, run_id).logs()
        with self._ledger() as ledger:
            if not (0 < run_id < 2**62 and (entry := entry_of(ledger, run_id))):
                raise RunnerError(f"there is no run {run_id}; it may have been pruned")
            attempt = min(attempt or entry["attempt"], 2**62)
            is_live = (entry["status"], entry["attempt"]) == (Status.RUNNING, attempt)
            logs = so_far if is_live else ledger.runs.logs(run_id, attempt)
            row = ledger.jobs.named(entry["job"])
            entry |= {"event": self._event(ledger, run_id), "timezone": row and row.timezone}
        return entry | {name: logs.get(name, "") for name in ("stdout", "stderr", "output")}

    def events(self, limit: int = 50, before_id: int | None = None) -> list[Json]:
        """The history entries of the runs that had an `event`, other than another run's end."""
        with self._ledger() as ledger:
            runs = history(ledger, with_event=True, ids=range(before_id or 2**62), limit=limit)
            return [run | {"event": self._event(ledger, run["id"])} for run in runs]

    def feeds(self) -> list[Json]:
        found = (each for feature in view_hooks() for each in feature.feeds(self._registry))
        return [each._asdict() for each in found]

    def outbox(self, limit: int | None = None, offset: int = 0) -> list[Json]:
        with self._ledger() as ledger:
            return job_views.undelivered(ledger, limit, offset)

    def timeline(self, names: Collection[str], seconds_a_step: int, past: int, ahead: int) -> Json:
        read = self._registry_or_fault()
        entries = {each.name: each for each in read.entries} if isinstance(read, Registry) else {}
        with self._ledger() as ledger:
            chosen = {name: entries.get(name) for name in names}
            return timeline(ledger, chosen, self._now, seconds_a_step, past, ahead)

    def outlook(
        self, hours_a_cell: int, cells: int, start: float | None = None, job: str | None = None
    ) -> Json:
        jobs = [self._registry.job(job)] if job else self._registry.jobs
        with self._ledger() as ledger:
            first = int(self._now if start is None else start)
            return outlook(ledger, self._registry, jobs, first, hours_a_cell * HOUR, cells)

    def past_hours(self, hours: int) -> dict[str, list[dict[str, int]]]:
        """For each job and hour, oldest first: how many slots ended in each status."""
        with self._ledger() as ledger:
            return job_views.past_hours(ledger, self._now, hours)

    def redact(self, text: str) -> str:
        with self._ledger() as ledger:
            return Secrets(self._home, ledger.settings()).redactor.text(text)

    def command(self, *words: str) -> Any:
        """Runs a command with `--json`, so that every change takes the one tested way."""
        return Commands(self.home).run(words)

    def start(self, job: str, again: int | None = None) -> int:
        """Starts a run by hand, which outlives this process, and returns its id."""
        words = ["run", *([f"--again={again}"] if again else []), "--", job]

        def newest() -> set[tuple[int, int]]:
            runs = self.history(job, limit=1) + ([self.run(again)] if again else [])
            return {(run["id"], run["attempt"]) for run in runs}

        before = newest()
        live = self.history(self._registry.job(job).name, statuses=LIVE, limit=1)
        if live and not (again and self.run(again)["retry_at"]):
            raise RunnerError(f'"{job}" is already {live[0]["status"]}')
        return Commands(self.home).start(words, lambda: max(newest() - before, default=None))[0]

    def _event(self, ledger: Ledger, run_id: int) -> Any:
        event = json.loads(ledger.runs.payload(run_id) or b"null")
        return event and map_texts(event, Secrets(self._home, ledger.settings()).redactor.text)

    def _ask_plugins(self, story: Story) -> None:
        def on_failure(plugin: Plugin, error: BaseException) -> None:
            story.say(self.redact(f"There may be more to say, but {failure_of(plugin, error)}"))

        hook = self._registry.plugins.hook.runner_explain
        with handling_failures(on_failure):
            answers = hook(job=story.job, run=story.run, home=self.home) if story.job else []
        story.sentences += map(self.redact, chain(*answers))

    def _entry_or_last_copy(self, name: str, ledger: Ledger) -> Entry:
        """A removed job has a story too, and so has one of a broken registry."""
        try:
            return self._registry.entry(name)
        except RunnerError:
            if not ((row := ledger.jobs.named(name.strip())) and row.spec):
                raise
            return Entry("", None, row.name, row.job(), [])

    def _moment(self, text: str, zone: ZoneInfo) -> float:
        """An ISO time; or, in the past, a time of day such as 08:30 or an age such as 2h."""
        try:
            if clock := re.fullmatch(r"\s*(\d\d?):(\d\d)\s*", text):
                now = datetime.fromtimestamp(self._now, zone)
                today = now.replace(
                    hour=int(clock[1]), minute=int(clock[2]), second=0, microsecond=0
                )
                return (today - timedelta(days=today > now)).timestamp()
            if re.fullmatch(r"(\d+\s*[smhd])+", text.strip()):
                return self._now - parse_duration(text)
            return parse_instant(text, zone)
        except ValueError as error:
            raise RunnerError(str(error)) from None

    def _registry_or_fault(self) -> Registry | BrokenRegistry:
        try:
            return self._registry
        except BrokenRegistry as error:
            return error

    @cached_property
    def _registry(self) -> Registry:
        return self._reader.read()

    @contextmanager
    def _ledger(self) -> Iterator[Ledger]:
        with Ledger(self._home, read_only=True) as ledger:
            yield ledger
