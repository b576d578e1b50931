import pytest

from support.helpers import HOLD, at, held_pids, outcomes, python, release, sql, wait_until

NEXT_RELEASE = """
import sys
from runner.ledger.schema import MIGRATIONS
from runner.cli import run_cli
MIGRATIONS.append("ALTER TABLE runs ADD COLUMN mood TEXT;")
sys.argv[1:] = ["--home", *sys.argv[1:]]
run_cli()
"""


def test_a_newer_ledger_is_refused_untouched(home):
    home.add_job("a", schedule="* * * * *", command="true")
    home.tick(at("08:00"))
    [(version,)] = sql(home, "PRAGMA user_version")
    sql(home, "PRAGMA user_version = 999")
    before = (home.path / "var/ledger.db").read_bytes()
    for words in (["tick"], ["history"], ["pause", "a"]):
        assert "newer tickrunner" in home.cli(*words, exits=1).stderr
    assert (home.path / "var/ledger.db").read_bytes() == before
    sql(home, f"PRAGMA user_version = {version}")


@pytest.mark.slow
def test_a_migration_waits_for_live_workers_and_nothing_starts_meanwhile(home):
    home.add_job("slow", schedule="0 8 * * *", command=HOLD)
    home.add_job("next", schedule="1 8 * * *", command="true")
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    [(version,)] = sql(home, "PRAGMA user_version")

    assert "upgrade" in python(home, NEXT_RELEASE, "tick", "--now", at("08:01")).stderr
    assert outcomes(home) == [("08:00", "running")]
    release(home)
    tick = ("tick", "--wait", "--now", at("08:02"))
    wait_until(lambda: python(home, NEXT_RELEASE, *tick).returncode == 0)
    assert sql(home, "SELECT status, mood FROM runs") == [("ok", None)] * 2
    assert sql(home, "PRAGMA user_version") == [(version + 1,)]
    sql(home, f"PRAGMA user_version = {version}")


def test_a_damaged_ledger_is_named_and_left_as_it_is(home):
    ledger = home.write("var/ledger.db", "not a database" * 100)
    assert "ledger" in home.cli("tick", exits=1).stderr
    assert ledger.read_text() == "not a database" * 100
    ledger.unlink()
