"""Two tables: `handoffs` in a job's home, and `visits` in the home that performs its runs."""

import msgspec

from runner.ledger.connection import Reader, Writer

HOST_LOCK = "host"  # A home has one Host at a time.
GIVEN_UP = "attempts given up"  # Those whose queue has yet to be told to stop them.
EDITED = "edited"  # As `stop`: take it back if it still waits, and send the job as it is now.


class Handoff(msgspec.Struct, frozen=True):
    """An attempt that is with a queue, until its end is recorded."""

    run_id: int
    key: str
    errand: bytes | None
    timeout: float
    stop: str | None = None
    silent_since: float | None = None


def handoffs(db: Reader) -> list[Handoff]:
    return [Handoff(*row) for row in db.query("SELECT * FROM handoffs ORDER BY run")]


def has_handoffs(db: Reader) -> bool:
    return bool(db.value("SELECT 1 FROM handoffs LIMIT 1"))


def has_handoffs_to_take_back(db: Reader) -> bool:
    return bool(db.value("SELECT 1 FROM handoffs WHERE stop IS NOT NULL AND errand IS NOT NULL"))


def add_handoff(tx: Writer, handoff: Handoff) -> None:
    tx.execute("INSERT INTO handoffs VALUES (?, ?, ?, ?, ?, ?)", *msgspec.structs.astuple(handoff))


def remove_handoff(tx: Writer, run_id: int) -> None:
    tx.execute("DELETE FROM handoffs WHERE run = ?", run_id)


def mark_started(tx: Writer, run_id: int) -> None:
    tx.execute("UPDATE handoffs SET errand = NULL WHERE run = ?", run_id)


def mark_silent(tx: Writer, run_id: int, since: float | None) -> None:
    tx.execute("UPDATE handoffs SET silent_since = ? WHERE run = ?", since, run_id)


def ask_to_stop(tx: Writer, run_id: int, why: str) -> None:
    """Nothing takes a cancellation back, and a run by hand keeps the job that it was given."""
    tx.execute(
        """UPDATE handoffs SET stop = :why
           WHERE run = :run AND (stop IS NULL OR stop != 'cancelled' AND :why != :edited)
               AND (:why != :edited OR (SELECT trigger FROM runs WHERE id = run) != 'manual')""",
        run=run_id,
        why=why,
        edited=EDITED,
    )


def ask_to_withdraw(tx: Writer, run_id: int, why: str) -> None:
    tx.execute("UPDATE handoffs SET stop = ? WHERE run = ? AND stop IS NULL", why, run_id)


def ledger_identity(tx: Writer) -> str:
    """Tells this ledger from other homes'."""
    tx.execute("INSERT OR IGNORE INTO meta VALUES ('identity', lower(hex(randomblob(6))))")
    return str(tx.get("identity"))


def add_guest_run(tx: Writer, key: str, run_id: int) -> None:
    tx.execute("INSERT INTO visits (key, run) VALUES (?, ?)", key, run_id)


def guest_run(db: Reader, key: str) -> int | None:
    run_id: int | None = db.value("SELECT run FROM visits WHERE key = ?", key)
    return run_id


def kept_report(db: Reader, key: str) -> bytes | None:
    report: bytes | None = db.value("SELECT report FROM visits WHERE key = ?", key)
    return report


def keep_report(tx: Writer, key: str, report: bytes | None) -> None:
    tx.execute("UPDATE visits SET report = ? WHERE key = ?", report, key)
