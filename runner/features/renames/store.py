"""Joining the two rows of a job that had begun anew before its rename was declared."""

from msgspec.structs import replace

from runner.ledger.database import Transaction
from runner.ledger.jobs import JobRow

_REFERENCES = """SELECT tables.name, keys."from" FROM sqlite_schema AS tables,
                     pragma_foreign_key_list(tables.name) AS keys
                 WHERE tables.type = 'table' AND keys."table" = 'jobs'"""


def absorb(tx: Transaction, old: JobRow, new: JobRow) -> None:
    """`old` gets the runs of `new` and its place in the schedule, and keeps its own checkpoint."""
    for table, column in tx.query(_REFERENCES).fetchall():
        tx.execute(f"UPDATE OR IGNORE {table} SET {column} = ? WHERE {column} = ?", old.id, new.id)
    tx.jobs.save(replace(new, id=old.id))
    tx.jobs.count_as_started(old.id, new.runs_started)
    # A slot that both have run has stayed behind.
    moved = "(SELECT id FROM runs WHERE id = ? AND job = jobs.id)"
    tx.execute(
        f"""UPDATE jobs SET last_output = coalesce({moved}, last_output),
                last_result = coalesce({moved}, last_result), failures = ?,
                output_at = coalesce(?, output_at), succeeded_at = coalesce(?, succeeded_at)
            WHERE id = ?""",
        new.last_output,
        new.last_result,
        new.failures + (0 if new.succeeded_at else old.failures),
        new.output_at,
        new.succeeded_at,
        old.id,
    )
