"""The one definition of a job's health, which `status` and every other surface share."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from runner.base.errors import explain
from runner.base.home import Home
from runner.base.tick_log import LATE_AFTER
from runner.base.times import MINUTE, wall_time
from runner.engine.history import entry_of
from runner.engine.watchdog import is_overdue
from runner.ledger.database import Ledger
from runner.ledger.history import last_results
from runner.ledger.jobs import JobRow, JobState
from runner.model.job import Job
from runner.model.lifecycle import FAILURES, Status
from runner.model.problem import Finding
from runner.model.run import Reason, Run
from runner.plugins.boundary import handling_failures
from runner.registry.entry import Entry
from runner.registry.validate import Registry
from runner.secrets import Secrets
from runner.views.hooks import Ailment, view_hooks

LONG_WAIT = 15 * MINUTE
_BAD_RESULTS = (*FAILURES, Status.MISSED)
_WAITS: dict[str | None, str] = {Reason.RETRY: "retrying", Reason.HELD: "held"}


class Health:
    """Of the registry's jobs; or, if that is broken, of those in its last good copy."""

    def __init__(self, home: Home, ledger: Ledger, registry: Registry | None, now: float) -> None:
        self._home, self._ledger, self._now = home, ledger, now
        self._entries = registry.entries if registry else []
        self.rows = {row.name: row for row in ledger.jobs.all()}
        jobs = [each.job for each in self._entries if each.job and each.job.enabled]
        if not registry:
            jobs = [row.job() for row in self.rows.values() if row.state == JobState.ACTIVE]
        self.active = [(self.rows[job.name], job) for job in jobs if job.name in self.rows]
        self.live: dict[int, list[Run]] = {}
        for run in ledger.runs.all_live():
            self.live.setdefault(run.job_id, []).append(run)

        self._bad = last_results(ledger, _BAD_RESULTS)
        self.failing = list(self._bad_results())
        self.overdue = {job.name: slot for row, job in self.active if (slot := self._overdue(row))}
        self.findings = self._ask_plugins(registry, jobs) if registry else []
        self.ailments = list(self._ailments())
        self._worst = {each.job: each for each in reversed(self.ailments)}

    def of(self, entry: Entry) -> dict[str, Any]:
        """The `health` of an element of `list --json`."""
        if ailment := self._worst.get(entry.name or entry.place):
            return {"ok": False, "state": ailment.state, "reason": ailment.reason}
        row = self.rows.get(entry.name or "")
        for run in self.live.get(row.id, [])[:1] if row else ():
            reason = (entry_of(self._ledger, run.id) or {}).get("reason")
            return {"ok": True, "state": _WAITS.get(run.reason_code, run.status), "reason": reason}
        is_paused = entry.is_paused or (entry.job and not entry.job.enabled)
        if is_paused and row and row.last_result in self._bad:
            result = entry_of(self._ledger, row.last_result) or {}
            reason = f"it was failing: {result['reason'] or result['status']}"
            return {"ok": True, "state": "paused", "reason": reason}
        return {"ok": True, "state": "paused" if is_paused else "well", "reason": None}

    def _ailments(self) -> Iterator[Ailment]:
        """The most telling first."""
        for each in self._entries:
            if not (each.job or each.is_paused):
                yield Ailment(each.name or each.place, "invalid", str(each.problems[0]))
        for result in self.failing:
            yield Ailment(result["job"], "failing", result["reason"] or result["status"])
        for feature in view_hooks():
            yield from feature.ailments(self._ledger, self.active, self._ledger.present(self._now))
        for _, job in self.active:
            if slot := self.overdue.get(job.name):
                yield Ailment(job.name, "overdue", f"it was due at {wall_time(slot, job.zone)}")
        for run, *_ in self.live.values():
            if run.status is Status.RUNNING and is_overdue(self._home, run):
                name = self._ledger.jobs.get(run.job_id).name
                yield Ailment(name, "stuck", "it is far past its timeout")
        dead = self._ledger.messages.newest_dead_by_job()
        for _, job in self.active:
            if message := dead.get(job.name):
                reason = f"its message {message['id']} is dead ({message['error']})"
                yield Ailment(job.name, "undelivered", reason)
        for finding in self.findings:
            if finding.status in ("warning", "error"):
                yield Ailment(finding.job, "flagged", finding.message)

    def _bad_results(self) -> Iterator[dict[str, Any]]:
        """A slot that was skipped since then says nothing about whether the job works."""
        results = (row.last_result for row, _ in self.active if row.last_result in self._bad)
        return filter(None, (entry_of(self._ledger, run_id) for run_id in results if run_id))

    def _overdue(self, row: JobRow) -> int | None:
        """A slot that no tick has claimed, or that has long waited for room."""
        if row.due_at and self._now - row.due_at > LATE_AFTER:
            return row.next_slot
        for run in self.live.get(row.id, [])[:1]:
            waits_outside = run.attempt == 1 and run.reason_code == Reason.HANDED_OVER
            waits_here = run.attempt == 0 and run.reason_code != Reason.HELD
            waited = self._now - self._ledger.runs.claimed_at(run.id)
            if (waits_here or waits_outside) and waited > LONG_WAIT:
                return run.slot
        return None

    def _ask_plugins(self, registry: Registry, jobs: list[Job]) -> list[Finding]:
        home, settings, failures = self._home, registry.settings, dict[str, str]()

        def checkpoint(name: str) -> bytes:
            row = self.rows.get(name)
            with Ledger(home, read_only=True) as ledger:  # A hook may run in another thread.
                return ledger.jobs.carried(row.id).get("checkpoint", b"") if row else b""

        with handling_failures(lambda each, error: failures.update({each.name: explain(error)})):
            answers = registry.plugins.hook.runner_status(
                jobs=jobs, home=home.root, settings=settings, now=self._now, checkpoint=checkpoint
            )
        findings = list(chain(*answers))
        for name, cause in (failures | registry.plugins.troubles()).items():
            findings.append(Finding(name, "error", f'The plugin "{name}" fails: {cause}'))
        for finding in findings:
            finding.message = Secrets(home, settings).redactor.text(finding.message)
        return findings
