"""The `runs` and `logs` tables: one entry for each slot, from its claim to its outcome."""

import sqlite3
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from runner.schedules.due import RUN, Stretch

LIVE = ("queued", "running")
GUEST = "guest"  # As a trigger: another home has sent the run, and draws its consequences.


class Run(msgspec.Struct, frozen=True):
    id: int
    job_id: int
    trigger: str
    slot: int
    status: str
    attempt: int
    upstream: int | None
    queue: str | None
    reason_code: str | None

    @property
    def is_abroad(self) -> bool:
        return bool(self.queue) and self.status in LIVE


class Output(msgspec.Struct):
    job: str
    finished_at: float
    text: str


class Outcome(msgspec.Struct):
    """How an attempt ended."""

    status: str
    code: str | None = None
    reason: str | None = None
    exit_code: int | None = None
    output: str = ""  # What is delivered; empty if the run was silent or did not succeed.
    logs: dict[str, str] = {}
    carry: dict[str, bytes] = {}
    shared_cause: str | None = None
    permanent: bool = False  # A retry would end the same way.
    in_agent: bool = False  # Then stderr is a transcript, which no alert may quote.


_SELECT = (
    "SELECT runs.id, job, trigger, slot, status, attempt, upstream, queue, reason_code FROM runs"
)
_ALL = 2**62
_WITH_JOBS = "CROSS JOIN jobs ON jobs.id = job"


class Runs:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def _select(self, clauses: str, *values: object) -> Iterator[Run]:
        return (Run(*row) for row in self._db.execute(f"{_SELECT} {clauses}", values))

    def get(self, run_id: int) -> Run:
        (run,) = self._select("WHERE id = ?", run_id)
        return run

    def running(self) -> list[Run]:
        """On this host."""
        return list(self._select("WHERE status = 'running' AND queue IS NULL"))

    def abroad(self) -> list[Run]:
        return list(self._select("WHERE id IN (SELECT run FROM handoffs)"))

    def waiting_for(self, *reason_codes: str) -> list[Run]:
        clauses = f"""INDEXED BY runs_live WHERE status IN ('queued', 'running')
                      AND reason_code IN ({", ".join("?" * len(reason_codes))})"""
        return list(self._select(clauses, *reason_codes))

    def newest_id(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) FROM runs").fetchone()[0])

    def started_at(self, run_id: int) -> float:
        query = "SELECT coalesce(started_at, claimed_at) FROM runs WHERE id = ?"
        return float(self._db.execute(query, (run_id,)).fetchone()[0])

    def duration(self, run_id: int) -> float:
        query = "SELECT max(0, finished_at - started_at) FROM runs WHERE id = ?"
        return float(self._db.execute(query, (run_id,)).fetchone()[0])

    def live(self, job_id: int) -> list[Run]:
        clauses = "INDEXED BY runs_live WHERE job = ? AND status IN ('queued', 'running')"
        return list(self._select(f"{clauses} ORDER BY id", job_id))

    def has_backlog(self, job_id: int, lateness: float) -> bool:
        """Whether a live run was at least this late when it was claimed."""
        clauses = "INDEXED BY runs_live WHERE job = ? AND status IN ('queued', 'running')"
        return any(self._select(f"{clauses} AND claimed_at - slot >= ?", job_id, lateness))

    def running_agents(self) -> int:
        clauses = f"{_WITH_JOBS} WHERE status = 'running' AND lane = 'agent'"
        return len(list(self._select(clauses)))

    def ready(self, now: float, lane: str, limit: int = _ALL) -> list[Run]:
        """Queued runs that nothing holds back but a lack of room, oldest first."""
        clauses = f"""
            INDEXED BY runs_queued {_WITH_JOBS}
            WHERE status = 'queued' AND not_before <= ? AND jobs.state = 'active' AND lane = ?
                AND queue IS NULL AND NOT EXISTS (
                    SELECT 1 FROM runs AS earlier INDEXED BY runs_live
                    WHERE earlier.job = runs.job AND earlier.id < runs.id
                        AND earlier.status IN ('queued', 'running'))
            ORDER BY slot, runs.id LIMIT ?"""
        return list(self._select(clauses, now, lane, limit)) if limit > 0 else []

    def next_start(self) -> float | None:
        """When the first queued run may start. A run behind another of its job waits for that."""
        query = """
            SELECT min(not_before) FROM runs WHERE id IN (
                SELECT min(runs.id) FROM runs INDEXED BY runs_live CROSS JOIN jobs ON jobs.id = job
                WHERE status IN ('queued', 'running') AND jobs.state = 'active' GROUP BY job)"""
        return self._db.execute(query).fetchone()[0]  # type: ignore[no-any-return]

    def enter(self, job_id: int, trigger: str, stretch: Stretch, now: float) -> int | None:
        """The new entry's id, or None if the scheduled slot has one already."""
        status, code, reason = stretch.verdict
        cursor = self._db.execute(
            """INSERT INTO runs (job, trigger, slot, last_slot, slots, status, reason_code, reason,
                                 claimed_at, finished_at)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
            (
                job_id,
                trigger,
                *stretch[:3],
                status,
                code,
                reason,
                now,
                None if status in LIVE else now,
            ),
        )
        return cursor.lastrowid if cursor.rowcount else None

    def slots_entered(self, job_id: int, first: int, last: int) -> set[int]:
        query = """SELECT slot FROM runs INDEXED BY runs_once
                   WHERE job = ? AND trigger = 'schedule' AND slot BETWEEN ? AND ?"""
        return {slot for (slot,) in self._db.execute(query, (job_id, first, last))}

    def enter_unscheduled(self, job_id: int, trigger: str, slot: int, now: float) -> int:
        """Always makes an entry, since only a scheduled slot is unique."""
        run_id = self.enter(job_id, trigger, Stretch(slot, slot, 1, RUN), now)
        assert run_id
        return run_id

    def enter_after(self, job_id: int, upstream: Run, now: float) -> None:
        run_id = self.enter_unscheduled(job_id, "after", upstream.slot, now)
        self._db.execute("UPDATE runs SET upstream = ? WHERE id = ?", (upstream.id, run_id))

    def output_of(self, run_id: int) -> Output | None:
        row = self._db.execute(
            f"""SELECT jobs.name, finished_at, text FROM runs {_WITH_JOBS}
                JOIN logs ON run = runs.id AND logs.attempt = runs.attempt AND logs.name = 'output'
                WHERE runs.id = ?""",
            (run_id,),
        ).fetchone()
        return Output(*row) if row else None

    def start(self, run: Run, now: float) -> Run:
        self._db.execute(
            """UPDATE runs SET status = 'running', attempt = attempt + 1, started_at = ?,
                   reason = NULL, reason_code = NULL, exit_code = NULL, host = NULL
               WHERE id = ?""",
            (now, run.id),
        )
        self._count_start(run, 1)
        return replace(run, status="running", attempt=run.attempt + 1)

    def hand_over(self, run: Run, queue: str) -> Run:
        """The attempt counts from here, since we cannot know when a host starts it."""
        self._db.execute(
            """UPDATE runs SET attempt = attempt + 1, queue = :queue, host = NULL, exit_code = NULL,
                   started_at = NULL, reason_code = 'handed_over',
                   reason = 'on its way to the queue "' || :queue || '"'
               WHERE id = :id""",
            {"queue": queue, "id": run.id},
        )
        self._count_start(run, 1)
        return replace(run, attempt=run.attempt + 1, queue=queue)

    def take_back(self, run: Run) -> Run:
        query = "UPDATE runs SET attempt = attempt - 1, queue = NULL WHERE id = ?"
        self._db.execute(query, (run.id,))
        self.note(run.id, None, None)
        run = replace(run, attempt=run.attempt - 1, queue=None)
        self._count_start(run, -1)
        return run

    def start_abroad(self, run_id: int, host: str, at: float) -> None:
        query = "UPDATE runs SET status = 'running', host = ?, started_at = ? WHERE id = ?"
        self._db.execute(query, (host, at, run_id))

    def note(self, run_id: int, code: str | None, reason: str | None) -> None:
        """What a live run waits for."""
        query = "UPDATE runs SET reason_code = ?, reason = ? WHERE id = ?"
        self._db.execute(query, (code, reason, run_id))

    def _count_start(self, run: Run, change: int) -> None:
        if run.trigger == "schedule" and run.attempt == 0:
            query = "UPDATE jobs SET runs_started = runs_started + ? WHERE id = ?"
            self._db.execute(query, (change, run.job_id))

    def finish(self, run: Run, outcome: Outcome, now: float) -> None:
        silent = outcome.status == "ok" and not outcome.output
        self._db.execute(
            """UPDATE runs SET status = ?, reason_code = ?, reason = ?, exit_code = ?, silent = ?,
                   finished_at = ?
               WHERE id = ?""",
            (outcome.status, outcome.code, outcome.reason, outcome.exit_code, silent, now, run.id),
        )
        self._keep_logs(run, {**outcome.logs, "output": outcome.output})

    def requeue(self, run: Run, outcome: Outcome, not_before: float) -> None:
        reason = f"waiting to retry after: {outcome.reason}"
        self._db.execute(
            """UPDATE runs SET status = 'queued', reason_code = 'retry', reason = ?, exit_code = ?,
                   not_before = ?, queue = NULL
               WHERE id = ?""",
            (reason, outcome.exit_code, not_before, run.id),
        )
        self._keep_logs(run, outcome.logs)

    def _keep_logs(self, run: Run, logs: dict[str, str]) -> None:
        rows = [(run.id, run.attempt, name, text) for name, text in logs.items() if text]
        self._db.executemany("REPLACE INTO logs VALUES (?, ?, ?, ?)", rows)

    def logs(self, run_id: int, attempt: int) -> dict[str, str]:
        query = "SELECT name, text FROM logs WHERE run = ? AND attempt = ?"
        return dict(self._db.execute(query, (run_id, attempt)).fetchall())

    def cancel(self, run: Run, code: str, now: float) -> None:
        reason = "cancelled by hand" if code == "cancelled" else f"the job was {code}"
        self.finish(run, Outcome("cancelled", code, reason), now)

    def void_from(self, start: int) -> list[sqlite3.Row]:
        """Deletes the unstarted entries from `start` on. Returns those that span it."""
        unstarted = "trigger = 'schedule' AND attempt = 0"
        self._db.execute(f"DELETE FROM runs WHERE {unstarted} AND slot >= ?", (start,))
        self._db.execute("UPDATE runs SET not_before = 0 WHERE status = 'queued'")
        spanning = f"SELECT id, job, slot FROM runs WHERE {unstarted} AND last_slot >= ?"
        return self._db.execute(spanning, (start,)).fetchall()

    def shorten(self, run_id: int, last_slot: int, slots: int, now: float) -> None:
        query = "UPDATE runs SET last_slot = ?, slots = ?, finished_at = ? WHERE id = ?"
        self._db.execute(query, (last_slot, slots, now, run_id))
