import os

from support.helpers import at, sql

LATER = "2030-04-07"


def pile_up_runs(home, job, count, log_bytes):
    """Copies of the job's newest run, as weeks of ticks would leave them."""
    sql(
        home,
        """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
        INSERT INTO runs
            (job, trigger, slot, last_slot, status, attempt, silent, claimed_at, finished_at)
        SELECT job, 'manual', slot, slot, 'ok', 1, 1, claimed_at, finished_at FROM n, runs
        WHERE runs.id = (
            SELECT max(runs.id) FROM runs JOIN jobs ON jobs.id = job WHERE name = ?)""",
        count,
        job,
    )
    noise = "SELECT id, 1, 'stderr', hex(zeroblob(?)) FROM runs WHERE trigger = 'manual'"
    sql(home, f"INSERT OR IGNORE INTO logs {noise}", log_bytes // 2)


def megabytes(home):
    """Of `var/`, apart from the reserve, whose size is fixed."""
    files = (file for file in (home.path / "var").rglob("*") if file.name != "reserve")
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e6


def test_old_runs_go_but_undelivered_and_latest_outputs_and_the_users_files_stay(home):
    home.write("blocked", "a file where a folder is needed")
    for name, deliver in (("busy", "local"), ("stuck", "file:blocked/out"), ("gone", "local")):
        home.add_job(name, schedule=at("08:00"), command=f"echo from {name}", deliver=deliver)
    home.tick(at("08:00"))
    for name, count in (("busy", 9000), ("stuck", 500), ("gone", 500)):
        pile_up_runs(home, name, count, log_bytes=2000)
    home.write_registry([{"name": name, "command": "true"} for name in ("busy", "stuck")])
    home.tick(at("08:01"))
    own_files = [home.write(name, "mine") for name in ("state/old.txt", "scripts/old.sh")]
    for file in own_files:
        os.utime(file, (0, 0))
    assert megabytes(home) > 20

    home.tick(at("08:00", LATER))
    assert megabytes(home) < 1
    assert all(file.exists() for file in own_files)
    assert {entry["job"] for entry in home.history()} == {"busy", "stuck"}
    oldest = home.history("busy")[-1]
    assert len(home.history("busy")) == 11
    assert home.json("logs", "busy", "--run", str(oldest["id"]))["stdout"] == "from busy\n"
    assert home.history("stuck")[-1]["deliveries"][0]["status"] != "sent"


def test_the_size_limit_takes_the_oldest_runs_whatever_their_age(home):
    job = {"name": "a", "schedule": at("08:00"), "command": "true"}
    home.write_registry([job], settings={"retention": {"max_mb": 3}})
    home.tick(at("08:00"))
    pile_up_runs(home, "a", 1000, log_bytes=10_000)
    home.tick(at("08:00", "2030-01-09"))
    assert megabytes(home) < 3.5
    assert 10 < len(home.history()) < 320 and home.history()[0]["id"] == 1001
