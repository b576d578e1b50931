"""A home with 125 jobs and a long, made-up history, for tests and benchmarks."""

import random
import sqlite3
import time
from contextlib import closing

_KINDS = ["backup", "check", "digest", "sync", "watch"]
_THINGS = ["postgres", "photos", "mail", "wiki", "certs", "releases", "invoices", "dns", "weather"]
_SCHEDULES = {"every 15m": 900, "0 * * * *": 3600, "every 2h": 7200, "0 */6 * * *": 21600}
FAILURES = {3: "exit code 1: pg_dump: connection refused", 41: "https://shop.example answered 503"}


def fill(home, runs, last_names=()):
    rng, now = random.Random(1), int(time.time())
    names = [
        f"{_KINDS[n % 5]}-{_THINGS[(n - 3) % 9]}{f'-{n // 45 + 1}' * (n >= 45)}" for n in range(125)
    ]
    names[125 - len(last_names) :] = last_names
    jobs = [
        {"name": name, "schedule": rng.choice(list(_SCHEDULES)), "command": "true"}
        for name in names
    ]
    jobs[2] |= {
        "prompt": "Summarise.",
        "model": "anthropic:claude-sonnet-4-6",
        "context_from": [names[1]],
    }
    home.write_registry(
        [job | {"enabled": False} for job in jobs], settings={"daily_budget_usd": 2}
    )
    home.cli("tick")
    home.write_registry(jobs, settings={"daily_budget_usd": 2})

    def history():
        for back in reversed(range(runs // 125)):
            for n, job in enumerate(jobs):
                slot = now - now % (step := _SCHEDULES[job["schedule"]]) - back * step
                fails = back < 3 if n in FAILURES else back and rng.random() < 0.01
                status, reason = (
                    ("failed", FAILURES.get(n, "exit code 1")) if fails else ("ok", None)
                )
                silent, took = not fails and n % 5 == 1, rng.uniform(1, 4)
                yield (
                    n + 1,
                    slot,
                    slot,
                    status,
                    reason,
                    (fails and "exit_code") or None,
                    silent,
                    slot,
                    slot,
                    slot + took,
                )

    with closing(sqlite3.connect(home.path / "var/ledger.db")) as db, db:
        db.executemany(
            """INSERT INTO runs (job, slot, last_slot, status, reason, reason_code, silent,
                   claimed_at, started_at, finished_at, trigger, attempt)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'schedule', 1)""",
            history(),
        )
        db.executescript(
            """UPDATE jobs SET last_result = (SELECT max(id) FROM runs WHERE job = jobs.id);
               REPLACE INTO meta VALUES ('prune_after', 1e12);
               INSERT INTO messages (key, run, target, status, attempts, queued_at)
                   SELECT '', id, 'telegram:-100123', 'sent', 1, slot FROM runs
                   WHERE status = 'ok' AND NOT silent;
               INSERT INTO spending (run, job, model, day, state, turns, cost_usd)
                   SELECT id, job, 'anthropic:claude-sonnet-4-6', date(slot, 'unixepoch'),
                       'settled', 1, (finished_at - slot) / 200 FROM runs WHERE job = 3"""
        )
    return names
