"""Reading the `runs` table: one entry for each slot or event, from its claim to its outcome."""

import msgspec

from runner.ledger.connection import Reader
from runner.model.lifecycle import Status
from runner.model.run import Result, Run

_SELECT = """SELECT runs.id, job, trigger, slot, status, attempt, upstream, queue, reason_code,
                 record_only, held_by, is_past, is_muted, overrides IS NOT NULL FROM runs"""
_WITH_JOBS = "CROSS JOIN jobs ON jobs.id = job"
_IS_LIVE = "status IN ('queued', 'running')"  # As the index runs_live spells it.
# A paused job can be run by hand, and a plugin may hold that run.
_MAY_START = """(jobs.state = 'active' OR jobs.state = 'paused'
                 AND (trigger = 'manual' OR is_past AND upstream IS NULL))"""


class Runs:
    def __init__(self, db: Reader) -> None:
        self._db = db

    def _select(self, clauses: str, *values: object) -> list[Run]:
        rows = self._db.query(f"{_SELECT} {clauses}", *values)
        return [Run(*row[:4], Status(row[4]), *row[5:]) for row in rows]  # type: ignore[call-arg]

    def get(self, run_id: int) -> Run:
        (run,) = self._select("WHERE id = ?", run_id)
        return run

    def exists(self, run_id: int) -> bool:
        return bool(self._select("WHERE id = ?", run_id))

    def live(self, job_id: int) -> list[Run]:
        """The job's queued and running runs, oldest first."""
        clauses = f"INDEXED BY runs_live WHERE job = ? AND {_IS_LIVE} ORDER BY id"
        return self._select(clauses, job_id)

    def running(self) -> list[Run]:
        """Those that workers of this home are in charge of."""
        return self._select("WHERE status = 'running' AND queue IS NULL")

    def delegated(self) -> list[Run]:
        clauses = f"INDEXED BY runs_live WHERE {_IS_LIVE} AND queue IS NOT NULL ORDER BY id"
        return self._select(clauses)

    def waiting_for(self, *reason_codes: str) -> list[Run]:
        marks = ", ".join("?" * len(reason_codes))
        clauses = f"INDEXED BY runs_live WHERE {_IS_LIVE} AND reason_code IN ({marks})"
        return self._select(clauses, *reason_codes)

    def running_by_lane(self) -> dict[str, int]:
        query = f"""SELECT lane, count(*) FROM runs {_WITH_JOBS}
                    WHERE status = 'running' AND queue IS NULL GROUP BY lane"""
        return dict(self._db.query(query).fetchall())

    def ready(self, now: float, lane: str, limit: int = 2**62) -> list[Run]:
        """The queued runs that nothing holds back but a lack of room, oldest first."""
        clauses = f"""
            INDEXED BY runs_queued {_WITH_JOBS}
            WHERE status = 'queued' AND not_before <= ? AND {_MAY_START} AND lane = ?
                AND queue IS NULL AND NOT EXISTS (
                    SELECT 1 FROM runs AS earlier INDEXED BY runs_live
                    WHERE earlier.job = runs.job AND earlier.id < runs.id AND earlier.{_IS_LIVE})
            ORDER BY slot, runs.id LIMIT ?"""
        return self._select(clauses, now, lane, limit) if limit > 0 else []

    def next_start(self) -> float | None:
        """When the first queued run may start. A run behind another of its job waits for that."""
        start: float | None = self._db.value(
            f"""SELECT min(not_before) FROM runs WHERE id IN (
                    SELECT min(runs.id) FROM runs INDEXED BY runs_live {_WITH_JOBS}
                    WHERE {_IS_LIVE} AND {_MAY_START} GROUP BY job)"""
        )
        return start

    def has_backlog(self, job_id: int, lateness: float) -> bool:
        """Whether a live run was at least this late when it was claimed."""
        clauses = f"INDEXED BY runs_live WHERE job = ? AND {_IS_LIVE} AND claimed_at - slot >= ?"
        return bool(self._select(f"{clauses} LIMIT 1", job_id, lateness))

    def spans_entered(self, job_id: int, first: int, last: int) -> list[tuple[int, int]]:
        """The first and the last slot of each scheduled entry that reaches into this span."""
        scheduled = "runs INDEXED BY runs_once WHERE job = :job AND trigger = 'schedule'"
        query = f"""SELECT slot, last_slot FROM {scheduled} AND last_slot >= :first AND slot BETWEEN
                        coalesce((SELECT max(slot) FROM {scheduled} AND slot <= :first), :first)
                        AND :last"""
        return self._db.query(query, job=job_id, first=first, last=last).fetchall()

    def all_live(self) -> list[Run]:
        return self._select(f"INDEXED BY runs_live WHERE {_IS_LIVE} ORDER BY id")

    def unstarted(self, slot_before: float) -> list[Run]:
        """The scheduled runs that wait for their first start, other than by a plugin's hold."""
        clauses = """INDEXED BY runs_queued WHERE status = 'queued' AND slot < ?
            AND trigger = 'schedule' AND attempt = (queue IS NOT NULL)
            AND reason_code IS NOT 'held'"""
        return self._select(clauses, slot_before)

    def ids_given(self) -> int:
        """The highest id that a run has ever had."""
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'runs'") or 0)

    def claimed_at(self, run_id: int) -> float:
        return float(self._db.value("SELECT claimed_at FROM runs WHERE id = ?", run_id))

    def started_at(self, run_id: int) -> float:
        query = "SELECT coalesce(started_at, claimed_at) FROM runs WHERE id = ?"
        return float(self._db.value(query, run_id))

    def duration(self, run_id: int) -> float:
        query = "SELECT max(0, finished_at - started_at) FROM runs WHERE id = ?"
        return float(self._db.value(query, run_id))

    def logs(self, run_id: int, attempt: int) -> dict[str, str]:
        query = "SELECT name, text FROM logs WHERE run = ? AND attempt = ?"
        return dict(self._db.query(query, run_id, attempt).fetchall())

    def last_with_output(self, job_id: int, latest_slot: float) -> Run | None:
        """The run that had real output for the latest slot up to this one."""
        clauses = """INDEXED BY runs_of_job
            WHERE job = ? AND slot <= ? AND status = 'ok' AND NOT silent AND NOT record_only
            ORDER BY slot DESC, id DESC LIMIT 1"""
        return next(iter(self._select(clauses, job_id, latest_slot)), None)

    def payload(self, run_id: int) -> bytes | None:
        """The event that caused the run, as JSON."""
        event: bytes | None = self._db.value("SELECT event FROM payloads WHERE run = ?", run_id)
        return event

    def held_result(self, run_id: int) -> Result | None:
        stored = self._db.value("SELECT result FROM held_results WHERE run = ?", run_id)
        return msgspec.json.decode(stored, type=Result) if stored else None
