"""The `visits` table: the attempts that this home has made for other homes."""

import sqlite3


class Visits:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, key: str, run_id: int) -> None:
        self._db.execute("INSERT INTO visits (key, run) VALUES (?, ?)", (key, run_id))

    def run_of(self, key: str) -> int | None:
        rows = self._db.execute("SELECT run FROM visits WHERE key = ?", (key,)).fetchall()
        return rows[0][0] if rows else None

    def report_of(self, key: str) -> bytes | None:
        rows = self._db.execute("SELECT report FROM visits WHERE key = ?", (key,)).fetchall()
        return rows[0][0] if rows else None

    def keep_report(self, key: str, report: bytes | None) -> None:
        self._db.execute("UPDATE visits SET report = ? WHERE key = ?", (report, key))
