"""The `jobs` table: each job as last validated, and its position in its schedule."""

from enum import StrEnum, auto

import msgspec

from runner.base.times import Period
from runner.ledger.connection import Reader, Writer
from runner.model.job import Job
from runner.model.run import Run

UNSEEN = 0  # As `due_at`: the next tick starts the job, at `starts_at` or in its own minute.
DEFAULT_LANE = "script"  # The lane of the jobs that have no Limit.

_decode = msgspec.json.Decoder(Job).decode


class JobState(StrEnum):
    ACTIVE = auto()
    PAUSED = auto()
    INVALID = auto()
    REMOVED = auto()


class JobRow(msgspec.Struct):
    id: int
    name: str
    state: str
    spec: bytes | None = None
    timezone: str | None = None
    next_slot: int | None = None
    due_at: int | None = None
    boot: str | None = None
    runs_started: int = 0
    last_output: int | None = None
    last_result: int | None = None
    removed_at: float | None = None
    lane: str = DEFAULT_LANE  # Jobs that have the same limits share a lane.
    starts_at: float | None = None
    active_since: float | None = None
    succeeded_at: float | None = None
    output_at: float | None = None
    failures: int = 0  # In a row.

    def job(self) -> Job:
        assert self.spec
        return _decode(self.spec)


class Jobs:
    def __init__(self, db: Reader) -> None:
        self._db = db

    def _where(self, condition: str, *values: object) -> list[JobRow]:
        rows = self._db.query(f"SELECT * FROM jobs WHERE {condition}", *values)
        return [JobRow(*row) for row in rows]

    def all(self) -> list[JobRow]:
        return self._where("true")

    def active(self) -> list[JobRow]:
        return self._where("state = 'active' ORDER BY id")

    def get(self, job_id: int) -> JobRow:
        return self._where("id = ?", job_id)[0]

    def named(self, name: str) -> JobRow | None:
        return next(iter(self._where("name = ?", name)), None)

    def due(self, now: float) -> list[JobRow]:
        return self._where("state = 'active' AND due_at <= ? ORDER BY due_at, id", now)

    def awaiting_boot(self, boot: str) -> list[JobRow]:
        return self._where("boot IS NOT NULL AND boot != ? AND state = 'active'", boot)

    def next_due(self) -> float | None:
        due_at: float | None = self._db.value("SELECT min(due_at) FROM jobs WHERE state = 'active'")
        return due_at

    def valid(self) -> Period:
        """When these rows are what the registry means, as long as the file does not change."""
        return Period(self._db.get("read_since"), self._db.get("read_until"))

    def lanes(self) -> dict[str, dict[str, int]]:
        """For each lane, its limits by name."""
        return {DEFAULT_LANE: {}} | self._db.memory("lanes")

    def carried(self, job_id: int) -> dict[str, bytes]:
        """What the job carries from one run to the next, by name."""
        query = "SELECT name, value FROM carried WHERE job = ?"
        return dict(self._db.query(query, job_id).fetchall())

    def carried_into(self, run: Run) -> dict[str, bytes]:
        """All but the checkpoint is for the job's next ordinary run."""
        carried = self.carried(run.job_id)
        return {"checkpoint": carried.get("checkpoint", b"")} if run.stands_apart else carried

    def of_run(self, run: Run) -> Job:
        """The job as it is now, unless the run was given a version of its own."""
        query = """SELECT coalesce(runs.spec, jobs.spec) FROM runs CROSS JOIN jobs ON jobs.id = job
                   WHERE runs.id = ?"""
        return _decode(self._db.value(query, run.id))

    def state_before(self, job_id: int, time: float) -> str | None:
        query = "SELECT state FROM changes WHERE job = ? AND at < ? ORDER BY rowid DESC LIMIT 1"
        state: str | None = self._db.value(query, job_id, time)
        return state

    def was_rescheduled_since(self, job_id: int, time: float) -> bool:
        query = "SELECT 1 FROM changes WHERE job = ? AND at >= ? AND state = 'active'"
        return bool(self._db.value(query, job_id, time))


class JobWriter(Jobs):
    def __init__(self, tx: Writer) -> None:
        super().__init__(tx)
        self._tx = tx

    def create(self, name: str) -> JobRow:
        cursor = self._tx.execute("INSERT INTO jobs (name, state) VALUES (?, 'removed')", name)
        return JobRow(cursor.lastrowid or 0, name, JobState.REMOVED)

    def save(self, row: JobRow) -> None:
        self._tx.execute(
            """UPDATE jobs SET state = :state, spec = :spec, timezone = :timezone, boot = :boot,
                   next_slot = :next_slot, due_at = :due_at, removed_at = :removed_at,
                   starts_at = :starts_at, lane = :lane, active_since = :active_since
               WHERE id = :id""",
            **msgspec.structs.asdict(row),
        )

    def set_valid(self, period: Period) -> None:
        self._tx.put("read_since", period.since)
        self._tx.put("read_until", period.until)

    def set_lanes(self, lanes: dict[str, dict[str, int]]) -> None:
        self._tx.remember("lanes", lanes)

    def advance(self, job_id: int, next_slot: int | None, start_offset: int) -> None:
        query = """UPDATE jobs SET next_slot = :slot, due_at = :slot + :offset, starts_at = NULL
                   WHERE id = :id"""
        self._tx.execute(query, slot=next_slot, offset=start_offset, id=job_id)

    def count_as_started(self, job_id: int, slots: int) -> None:
        query = "UPDATE jobs SET runs_started = runs_started + ? WHERE id = ?"
        self._tx.execute(query, slots, job_id)

    def restart_all(self, now: float) -> None:
        """For a clock that was set back."""
        query = """UPDATE jobs SET next_slot = NULL, starts_at = NULL, due_at = :unseen,
                       active_since = min(active_since, :now), output_at = min(output_at, :now),
                       succeeded_at = min(succeeded_at, :now)"""
        self._tx.execute(query, unseen=UNSEEN, now=now)

    def rename(self, old: str, new: str) -> None:
        # A removed job may still hold the new name, and keeps its history under another.
        retire = "UPDATE jobs SET name = name || ' (removed ' || id || ')' WHERE name = ?"
        self._tx.execute(retire, new)
        self._tx.execute("UPDATE jobs SET name = ? WHERE name = ?", new, old)
        # If the job is invalid under its new name, this copy is not replaced.
        if (row := self.named(new)) and row.spec:
            row.spec = msgspec.json.encode(msgspec.structs.replace(row.job(), name=new))
            self.save(row)

    def start_afresh(self, name: str) -> None:
        """A new job under a removed one's name shares its history and nothing else."""
        if row := self.named(name):
            self._tx.execute("DELETE FROM carried WHERE job = ?", row.id)
            self._tx.execute("DELETE FROM event_keys WHERE job = ?", row.id)
            query = """UPDATE jobs SET runs_started = 0, last_output = NULL, last_result = NULL,
                           succeeded_at = NULL, output_at = NULL, failures = 0 WHERE id = ?"""
            self._tx.execute(query, row.id)

    def note_output(self, job_id: int, run_id: int, at: float) -> None:
        query = "UPDATE jobs SET last_output = ?, output_at = ? WHERE id = ?"
        self._tx.execute(query, run_id, at, job_id)

    def note_success(self, job_id: int, run_id: int, at: float) -> None:
        query = "UPDATE jobs SET last_result = ?, succeeded_at = ?, failures = 0 WHERE id = ?"
        self._tx.execute(query, run_id, at, job_id)

    def note_failure(self, job_id: int, run_id: int) -> None:
        query = "UPDATE jobs SET last_result = ?, failures = failures + 1 WHERE id = ?"
        self._tx.execute(query, run_id, job_id)

    def note_miss(self, job_id: int, run_id: int) -> None:
        self._tx.execute("UPDATE jobs SET last_result = ? WHERE id = ?", run_id, job_id)

    def log_change(self, job_id: int, at: float, state: JobState) -> None:
        self._tx.execute("INSERT INTO changes VALUES (?, ?, ?)", job_id, at, state)

    def carry(self, job_id: int, name: str, value: bytes) -> None:
        """Keeps a value for the job's next run. An empty one deletes it."""
        if value:
            self._tx.execute("REPLACE INTO carried VALUES (?, ?, ?)", job_id, name, value)
        else:
            self._tx.execute("DELETE FROM carried WHERE job = ? AND name = ?", job_id, name)
