"""Writing the `runs` table. Every change of state is checked against `model.lifecycle`."""

import sqlite3

import msgspec
from msgspec.structs import replace

from runner.base.times import DAY
from runner.ledger.connection import Writer
from runner.ledger.jobs import JobWriter
from runner.ledger.runs import Runs
from runner.model.decisions import Event
from runner.model.lifecycle import LIVE, IllegalTransition, Status, Transition, attempts_after
from runner.model.run import Outcome, Reason, Result, Run, Trigger
from runner.model.slots import RUN, SlotRange, Verdict

_RUN_FIELDS = set(Run.__struct_fields__)
_NO_REASON = {"reason_code": None, "reason": None}
_NEW_ATTEMPT = {**_NO_REASON, "exit_code": None, "host": None}


class RunWriter(Runs):
    def __init__(self, tx: Writer) -> None:
        super().__init__(tx)
        self._tx = tx

    def enter(
        self, job_id: int, trigger: str, slots: SlotRange, now: float, **columns: object
    ) -> int | None:
        """The new entry's id, or None if the scheduled slot has one already."""
        status, code, reason = slots.verdict
        attempts_after(Transition.ENTER, None, status, 0)
        columns |= {"job": job_id, "trigger": trigger, "claimed_at": now}
        columns |= {"slot": slots.first, "last_slot": slots.last, "slots": slots.slots}
        columns |= {"status": status, "reason_code": code, "reason": reason}
        columns["finished_at"] = None if status in LIVE else now
        cursor = self._tx.execute(
            f"""INSERT INTO runs ({", ".join(columns)}) VALUES ({", ".join("?" * len(columns))})
                ON CONFLICT DO NOTHING""",
            *columns.values(),
        )
        return cursor.lastrowid if cursor.rowcount else None

    def enter_unscheduled(
        self, job_id: int, trigger: str, slot: int, now: float, **columns: object
    ) -> Run:
        """Always makes an entry, since only a scheduled slot is unique."""
        run_id = self.enter(job_id, trigger, SlotRange(slot, slot, 1, RUN), now, **columns)
        assert run_id
        return self.get(run_id)

    def enter_event(
        self, job_id: int, event: Event, now: float, upstream: Run | None
    ) -> int | None:
        """The new entry's id, or None if the job has had this event before."""
        key = job_id, event.kind, event.key
        insert = "INSERT OR IGNORE INTO event_keys VALUES (?, ?, ?, ?)"
        if not self._tx.execute(insert, *key, now).rowcount:
            # Once a day is often enough for retention, and spares a write at every tick.
            self._tx.execute(
                """UPDATE event_keys SET offered_at = ?
                   WHERE job = ? AND kind = ? AND key = ? AND offered_at < ?""",
                *(now, *key, now - DAY),
            )
            return None
        inherited = {"upstream": upstream.id, "is_past": upstream.is_past} if upstream else {}
        slot = upstream.slot if upstream else int(now)
        run = self.enter_unscheduled(job_id, event.kind, slot, now, **inherited)
        self.keep_payload(run.id, event.payload())
        return run.id

    def forget_event(self, run: Run) -> None:
        """If its event is offered again, it gets a new run."""
        if payload := self.payload(run.id):
            event = msgspec.json.decode(payload)
            query = "DELETE FROM event_keys WHERE job = ? AND kind = ? AND key = ?"
            self._tx.execute(query, run.job_id, event["kind"], event["key"])

    def start(self, run: Run, now: float) -> Run:
        return self._apply(Transition.START, run, Status.RUNNING, started_at=now, **_NEW_ATTEMPT)

    def delegate(self, run: Run, queue: str) -> Run:
        """The attempt counts from here, since we cannot know when the queue starts it."""
        columns = {"queue": queue, "started_at": None, **_NEW_ATTEMPT}
        columns["reason_code"] = Reason.HANDED_OVER
        columns["reason"] = f'on its way to the queue "{queue}"'
        return self._apply(Transition.DELEGATE, run, Status.QUEUED, **columns)

    def start_delegated(self, run: Run, host: str, at: float) -> Run:
        columns = {"host": host, "started_at": at}
        return self._apply(Transition.START_DELEGATED, run, Status.RUNNING, **columns)

    def undo_attempt(self, run: Run) -> Run:
        columns = {"queue": None, "started_at": None, **_NO_REASON}
        return self._apply(Transition.UNDO, run, Status.QUEUED, **columns)

    def hold(
        self, run: Run, reason: str, until: float, by: str | None, result: Result | None = None
    ) -> Run:
        """Holds a run before its work, or, with a `result`, before that is released."""
        waiting = {"reason_code": Reason.HELD, "reason": reason, "not_before": until}
        waiting |= {"held_by": by}
        if not result:
            return self._apply(Transition.UNDO, run, Status.QUEUED, started_at=None, **waiting)
        held = self._apply(Transition.REQUEUE, run, Status.QUEUED, **waiting)
        self._tx.execute(
            "REPLACE INTO held_results VALUES (?, ?)", run.id, msgspec.json.encode(result)
        )
        self._keep_logs(run, result.outcome)
        return held

    def retry(self, run: Run, outcome: Outcome, not_before: float) -> Run:
        queued = self._apply(
            Transition.REQUEUE,
            run,
            Status.QUEUED,
            reason_code=Reason.RETRY,
            reason=f"waiting to retry after: {outcome.reason}",
            exit_code=outcome.exit_code,
            not_before=not_before,
            queue=None,
            held_by=None,
        )
        self._keep_logs(run, outcome)
        return queued

    def finish(self, run: Run, outcome: Outcome, now: float) -> Run:
        finished = self._apply(
            Transition.FINISH,
            run,
            outcome.status,
            reason_code=outcome.code,
            reason=outcome.reason,
            exit_code=outcome.exit_code,
            silent=outcome.status is Status.OK and not outcome.output,
            output_bytes=len(outcome.output.encode(errors="replace")),
            finished_at=now,
        )
        self._keep_logs(run, outcome)
        return finished

    def drop(self, run: Run, verdict: Verdict, now: float) -> Run:
        columns = {"reason_code": verdict.code, "reason": verdict.reason, "exit_code": None}
        return self._apply(Transition.DROP, run, verdict.status, finished_at=now, **columns)

    def write_off(self, run: Run, verdict: Verdict, now: float) -> Run:
        columns = {"reason_code": verdict.code, "reason": verdict.reason, "finished_at": now}
        return self._apply(Transition.WRITE_OFF, run, verdict.status, **columns)

    def _apply(self, transition: Transition, run: Run, status: Status, **columns: object) -> Run:
        """The only place where an entry's status or count of attempts changes."""
        attempt = attempts_after(transition, run.status, status, run.attempt)
        columns |= {"status": status, "attempt": attempt}
        if status not in LIVE:
            columns["spec"] = None  # It may hold a secret that was typed for this one run.
        changed = self._tx.execute(
            f"""UPDATE runs SET {", ".join(f"{name} = ?" for name in columns)}
                WHERE id = ? AND status = ? AND attempt = ?""",
            *(*columns.values(), run.id, run.status, run.attempt),
        )
        if not changed.rowcount:
            raise IllegalTransition(f"run {run.id} has changed since it was read as {run.status}")
        if attempt > run.attempt:
            self._tx.count_step()
        if run.attempt:
            self._tx.execute("DELETE FROM held_results WHERE run = ?", run.id)
        if run.trigger == Trigger.SCHEDULE and (starts := bool(attempt) - bool(run.attempt)):
            JobWriter(self._tx).count_as_started(run.job_id, starts)
        return replace(run, **{name: columns[name] for name in columns.keys() & _RUN_FIELDS})

    def _keep_logs(self, run: Run, outcome: Outcome) -> None:
        logs = {**outcome.logs, "output": outcome.output}
        rows = [(run.id, run.attempt, name, text) for name, text in logs.items() if text]
        self._tx.execute_many("REPLACE INTO logs VALUES (?, ?, ?, ?)", rows)

    def make_record_only(self, run_ids: list[int]) -> None:
        query = "UPDATE runs SET record_only = true WHERE id = ?"
        self._tx.execute_many(query, [(run_id,) for run_id in run_ids])

    def wake(self, run_id: int) -> None:
        """A held run is looked at again as soon as there is room."""
        query = "UPDATE runs SET not_before = 0 WHERE id = ? AND reason_code = 'held'"
        self._tx.execute(query, run_id)

    def keep_payload(self, run_id: int, event: bytes) -> None:
        self._tx.execute("INSERT INTO payloads VALUES (?, ?)", run_id, event)

    def set_reason(self, run_id: int, code: str | None, reason: str | None) -> None:
        """Says what a live run waits for."""
        query = "UPDATE runs SET reason_code = ?, reason = ? WHERE id = ? AND finished_at IS NULL"
        self._tx.execute(query, code, reason, run_id)

    def delete_unstarted_from(self, start: int) -> list[sqlite3.Row]:
        """For a clock that was set back. Returns the entries that span `start`."""
        unstarted = "trigger = 'schedule' AND attempt = 0 AND status != 'unknown'"
        self._tx.execute(f"DELETE FROM runs WHERE {unstarted} AND slot >= ?", start)
        self._tx.execute("UPDATE runs SET not_before = 0 WHERE status = 'queued'")
        spanning = f"SELECT id, job, slot FROM runs WHERE {unstarted} AND last_slot >= ?"
        return self._tx.query(spanning, start).fetchall()

    def shorten(self, run_id: int, last_slot: int, slots: int, now: float) -> None:
        query = "UPDATE runs SET last_slot = ?, slots = ?, finished_at = ? WHERE id = ?"
        self._tx.execute(query, last_slot, slots, now, run_id)
