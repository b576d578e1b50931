"""The ticking host's side: putting attempts in their queues, and reading how they stand."""

from collections import defaultdict

from procrastinate import App, SyncPsycopgConnector

from runner.api import Order, Progress, Target
from runner_builtins.cluster.database import (
    SILENCE,
    TASK,
    Connection,
    address_of,
    connect,
    fetch_all,
    transaction,
)

_app = App(connector=SyncPsycopgConnector())  # Never opened: it defers in our transaction.

# An attempt that was withdrawn never started, so its key may come again.
_OFFER = """
    INSERT INTO attempts (key, queue, state, errand) VALUES (%s, %s, 'waiting', %s)
    ON CONFLICT (key) DO UPDATE SET queue = excluded.queue, errand = excluded.errand,
        state = 'waiting', job = NULL, must_stop = false
    WHERE attempts.state = 'withdrawn'"""

_WITHDRAW = """
    UPDATE attempts SET state = 'withdrawn', errand = NULL
    WHERE key = ANY(%s) AND state = 'waiting'"""

# New ones, and those whose job was taken by a worker that died or stopped before its claim.
_UNANNOUNCED = f"""
    SELECT key, queue FROM attempts LEFT JOIN procrastinate_jobs ON id = job
    WHERE key = ANY(%s) AND state = 'waiting'
        AND (id IS NULL OR status != 'todo' AND deferred_at < now() - {SILENCE})"""

_STANDING = f"""
    WITH alive AS (SELECT * FROM workers WHERE heard_at > now() - {SILENCE})
    SELECT key,
        CASE WHEN state = 'waiting' AND NOT EXISTS (SELECT FROM alive WHERE queue = ANY(queues))
                THEN 'no_worker'
            WHEN state = 'running' AND worker NOT IN (SELECT identity FROM alive) THEN 'unknown'
            ELSE state END,
        host, coalesce(extract(epoch FROM now() - started_at), 0)::float, report
    FROM attempts WHERE key = ANY(%s)"""

_NOTE_ASKING = """
    UPDATE attempts SET asked_at = now(), read_at = CASE WHEN key = ANY(%(done)s) THEN now() END
    WHERE key = ANY(%(done)s) OR key = ANY(%(all)s) AND asked_at < now() - interval '1 hour'"""

# The row outlives its report, so that a ledger restored from a backup starts nothing again.
_TIDY = """
    UPDATE attempts SET report = NULL
    WHERE report IS NOT NULL AND read_at < now() - interval '1 day';
    WITH gone AS (DELETE FROM attempts WHERE asked_at < now() - interval '30 days' RETURNING key)
    DELETE FROM procrastinate_jobs WHERE args->>'key' IN (SELECT key FROM gone);
    DELETE FROM workers WHERE heard_at < now() - interval '30 days'"""


def dispatch(orders: list[Order], target: Target) -> dict[str, Progress]:
    keys = [order.key for order in orders]
    with connect(address_of(target)) as db, transaction(db):
        _place(db, orders)
        for key, queue in db.execute(_UNANNOUNCED, (keys,)).fetchall():
            job = _app.configure_task(TASK, queue=queue, connection=db).defer(key=key)
            query = "UPDATE attempts SET job = %s, deferred_at = now() WHERE key = %s"
            db.execute(query, (job, key))
        found = {key: Progress(*facts) for key, *facts in db.execute(_STANDING, (keys,))}
        done = [key for key, progress in found.items() if progress.state == "done"]
        db.execute(_NOTE_ASKING, {"done": done, "all": keys})
        db.execute(_TIDY)
    return {order.key: _progress(order, found.get(order.key)) for order in orders}


def _place(db: Connection, orders: list[Order]) -> None:
    query = "SELECT key FROM attempts WHERE key = ANY(%s) AND state != 'withdrawn'"
    known = {key for (key,) in db.execute(query, ([order.key for order in orders],))}
    new = [each for each in orders if each.errand and not each.stop and each.key not in known]
    db.cursor().executemany(_OFFER, [(each.key, each.queue, each.errand) for each in new])
    # One that waits although it has started comes from a backup of the database.
    db.execute(_WITHDRAW, ([each.key for each in orders if each.stop or not each.errand],))
    query = "UPDATE attempts SET must_stop = true WHERE key = ANY(%s) AND NOT must_stop"
    db.execute(query, ([each.key for each in orders if each.stop == "now"],))


def _progress(order: Order, found: Progress | None) -> Progress:
    if found and found.state != "withdrawn":
        return found
    return Progress("withdrawn" if order.errand else "unknown")


def listeners(target: Target) -> dict[str, list[str]]:
    """The hosts that listen to each queue."""
    query = f"SELECT unnest(queues), host FROM workers WHERE heard_at > now() - {SILENCE}"
    hosts = defaultdict(list)
    with connect(address_of(target)) as db:
        for queue, host in fetch_all(db, f"{query} ORDER BY host"):
            hosts[queue].append(host)
    return dict(hosts)
