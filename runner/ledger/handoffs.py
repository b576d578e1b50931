"""The `handoffs` table: the attempts that are with a queue, until their end is recorded."""

import sqlite3

import msgspec

EDITED = "edited"  # As `stop`: take it back if it still waits, and send the job as it is now.


class Handoff(msgspec.Struct, frozen=True):
    run_id: int
    key: str
    errand: bytes | None
    timeout: float
    rehearsal: bool
    stop: str | None = None
    silent_since: float | None = None


class Handoffs:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def any(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM handoffs LIMIT 1").fetchone())

    def any_to_take_back(self) -> bool:
        query = "SELECT 1 FROM handoffs WHERE stop IS NOT NULL AND errand IS NOT NULL LIMIT 1"
        return bool(self._db.execute(query).fetchone())

    def all(self) -> list[Handoff]:
        return [Handoff(*row) for row in self._db.execute("SELECT * FROM handoffs ORDER BY run")]

    def add(self, handoff: Handoff) -> None:
        query = "INSERT INTO handoffs VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._db.execute(query, msgspec.structs.astuple(handoff))

    def remove(self, run_id: int) -> None:
        self._db.execute("DELETE FROM handoffs WHERE run = ?", (run_id,))

    def note_start(self, run_id: int) -> None:
        self._db.execute("UPDATE handoffs SET errand = NULL WHERE run = ?", (run_id,))

    def note_silence(self, run_id: int, since: float | None) -> None:
        self._db.execute("UPDATE handoffs SET silent_since = ? WHERE run = ?", (since, run_id))

    def ask_to_stop(self, job_id: int, why: str) -> None:
        """Nothing takes a cancellation back, and a run by hand keeps the job that it was given."""
        self._db.execute(
            """UPDATE handoffs SET stop = :why
               WHERE (stop IS NULL OR stop != 'cancelled' AND :why != :edited) AND EXISTS (
                   SELECT 1 FROM runs WHERE id = run AND job = :job
                       AND NOT (trigger = 'manual' AND :why = :edited))""",
            {"job": job_id, "why": why, "edited": EDITED},
        )
