"""The `jobs` table: each job as last validated, and its position in its schedule."""

import sqlite3

import msgspec

from runner.registry.model import Job

UNSEEN = 0  # As `due_at`: the next tick starts the job, at `starts_at` or its own minute.

_decode = msgspec.json.Decoder(Job).decode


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
    lane: str = "script"
    starts_at: float | None = None

    def job(self) -> Job:
        assert self.spec
        return _decode(self.spec)


class Jobs:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def _where(self, condition: str, *values: object) -> list[JobRow]:
        rows = self._db.execute(f"SELECT * FROM jobs WHERE {condition}", values)
        return [JobRow(*row) for row in rows]

    def all(self) -> list[JobRow]:
        return self._where("true")

    def get(self, job_id: int) -> JobRow:
        return self._where("id = ?", job_id)[0]

    def named(self, name: str) -> JobRow | None:
        return next(iter(self._where("name = ?", name)), None)

    def due(self, now: float) -> list[JobRow]:
        return self._where("state = 'active' AND due_at <= ? ORDER BY due_at, id", now)

    def awaiting_boot(self, boot: str) -> list[JobRow]:
        return self._where("boot IS NOT NULL AND boot != ? AND state = 'active'", boot)

    def next_due(self) -> float | None:
        query = "SELECT min(due_at) FROM jobs WHERE state = 'active'"
        return self._db.execute(query).fetchone()[0]  # type: ignore[no-any-return]

    def create(self, name: str) -> JobRow:
        query = "INSERT INTO jobs (name, state) VALUES (?, 'removed')"
        return JobRow(self._db.execute(query, (name,)).lastrowid or 0, name, "removed")

    def save(self, row: JobRow) -> None:
        self._db.execute(
            """UPDATE jobs SET state = :state, spec = :spec, timezone = :timezone, boot = :boot,
                   next_slot = :next_slot, due_at = :due_at, removed_at = :removed_at,
                   starts_at = :starts_at, lane = :lane
               WHERE id = :id""",
            msgspec.structs.asdict(row),
        )

    def advance(self, job_id: int, next_slot: int | None, start_offset: int) -> None:
        query = """UPDATE jobs SET next_slot = :slot, due_at = :slot + :offset, starts_at = NULL
                   WHERE id = :id"""
        self._db.execute(query, {"slot": next_slot, "offset": start_offset, "id": job_id})

    def restart_all(self) -> None:
        self._db.execute(
            "UPDATE jobs SET next_slot = NULL, starts_at = NULL, due_at = ?", (UNSEEN,)
        )

    def rename(self, old: str, new: str) -> None:
        # A removed job may still hold the name; it keeps its history under another.
        retire = "UPDATE jobs SET name = name || ' (removed ' || id || ')' WHERE name = ?"
        self._db.execute(retire, (new,))
        self._db.execute("UPDATE jobs SET name = ? WHERE name = ?", (new, old))

    def start_afresh(self, name: str) -> None:
        """A new job under a removed one's name shares its history and nothing else."""
        if row := self.named(name):
            self._db.execute("DELETE FROM carried WHERE job = ?", (row.id,))
            query = "UPDATE jobs SET runs_started = 0, last_output = NULL, last_result = NULL"
            self._db.execute(f"{query} WHERE id = ?", (row.id,))

    def note_output(self, job_id: int, run_id: int) -> None:
        self._db.execute("UPDATE jobs SET last_output = ? WHERE id = ?", (run_id, job_id))

    def note_result(self, job_id: int, run_id: int) -> None:
        self._db.execute("UPDATE jobs SET last_result = ? WHERE id = ?", (run_id, job_id))

    def note_change(self, job_id: int, at: float, state: str) -> None:
        self._db.execute("INSERT INTO changes VALUES (?, ?, ?)", (job_id, at, state))

    def carried(self, job_id: int) -> dict[str, bytes]:
        query = "SELECT name, value FROM carried WHERE job = ?"
        return dict(self._db.execute(query, (job_id,)).fetchall())

    def carry(self, job_id: int, name: str, value: bytes) -> None:
        if value:
            self._db.execute("REPLACE INTO carried VALUES (?, ?, ?)", (job_id, name, value))
        else:
            self._db.execute("DELETE FROM carried WHERE job = ? AND name = ?", (job_id, name))
