"""A ledger that is lost, damaged or put back stops the jobs loudly, and `repair` mends it."""

import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from compatibility.stored_homes import restore
from support.agents import alerts
from support.helpers import HOLD, at, held_pids, lines, outcomes, python, slow, sql, wait_until

PAGE = 4096
NOTE = 'echo "$RUNNER_JOB ${RUNNER_SLOT#*T}" >> log; echo news'
AS_IF_LARGE = """
import sys
from runner.cli import run_cli
from runner.ledger import database
database._SMALL_BYTES = 0
sys.argv[1:] = ["--home", *sys.argv[1:]]
run_cli()
"""


def ledger(home):
    return home.path / "var/ledger.db"


def overwrite(home, page):
    with open(ledger(home), "r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(random.Random(page).randbytes(PAGE))


def spoil_table(home, name):
    [(page,)] = sql(home, "SELECT rootpage FROM sqlite_schema WHERE name = ?", name)
    overwrite(home, page)


HARMS = {
    "deleted": lambda home: ledger(home).unlink(),
    "emptied": lambda home: os.truncate(ledger(home), 0),
    "no var": lambda home: shutil.rmtree(home.path / "var"),
    "halved": lambda home: os.truncate(ledger(home), ledger(home).stat().st_size // 2),
    "first page": lambda home: overwrite(home, 1),
    "logs": lambda home: spoil_table(home, "logs"),
    "jobs": lambda home: spoil_table(home, "jobs"),
    "runs": lambda home: spoil_table(home, "runs"),
    "put back": lambda home: shutil.copy(home.path / "earlier.db", ledger(home)),
}


@pytest.fixture
def used(home):
    jobs = [
        {"name": "often", "schedule": "* * * * *", "command": NOTE, "deliver": "file:box/out"},
        {"name": "once", "schedule": at("08:01"), "command": NOTE},
    ]
    home.write_registry(jobs, settings={"alert": "file:alerts"})
    home.write("box", "a file where a folder is needed")
    home.tick(at("08:00"))
    shutil.copy(ledger(home), home.path / "earlier.db")
    home.tick(at("08:01"))
    (home.path / "box").unlink()
    return home


@pytest.mark.parametrize(
    "harm", ["deleted", "logs", *slow(*sorted({*HARMS} - {"deleted", "logs"}))]
)
def test_it_is_named_everywhere_alerted_once_and_repaired_without_a_repeat(used, harm):
    home, before = used, lines(used, "log")
    HARMS[harm](home)
    for words in (
        ["tick", "--now", at("08:01:30")],
        ["tick", "--now", at("08:02")],
        ["run", "once"],
    ):
        assert "runner repair" in home.cli(*words, exits=1).stderr
    for command in ("status", "doctor"):
        assert "var/ledger.db" in home.cli(command, exits=1).stdout
    [alert] = alerts(home)
    assert "runner repair" in alert and lines(home, "log") == before

    damaged = ledger(home).read_bytes() if ledger(home).exists() else b""
    report = home.json("repair")
    assert report["lost"]
    if damaged:
        assert (home.path / report["kept"] / "ledger.db").read_bytes() == damaged
    home.tick(at("08:01:40"))
    home.tick(at("08:02"))
    assert lines(home, "log") == [*before, "often 08:02:00+00:00"]
    assert home.history()[0]["id"] > 3 and "running again" in lines(home, "alerts")[-1]
    assert home.json("repair")["repaired"] is False


def test_repair_keeps_history_and_pending_messages_that_can_be_read(used):
    spoil_table(used, "logs")
    assert used.json("repair")["lost"] == ["logs and outputs"]
    assert outcomes(used, "often") == [("08:00", "ok"), ("08:01", "ok")]
    used.tick(at("08:05"))
    assert lines(used, "box/out") == ["news"] * 3


def test_one_bad_page_costs_only_its_own_rows(used):
    sql(
        used,
        """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
           INSERT INTO runs (job, trigger, slot, last_slot, status, reason, claimed_at)
           SELECT 1, 'manual', i, i, 'ok', 'row ' || i || '.', i FROM n""",
    )
    pages = ledger(used).read_bytes()
    page = pages.index(b"row 1500.") // PAGE
    on_it = pages[page * PAGE :][:PAGE].count(b"row ")
    overwrite(used, page + 1)
    assert used.json("repair")["runs"] == 3003 - on_it


@pytest.mark.slow
def test_whichever_page_is_overwritten_nothing_is_repeated_or_lost_in_silence(used, new_home):
    for page in range(1, ledger(used).stat().st_size // PAGE + 1):
        home = new_home(f"page {page}")
        shutil.copytree(used.path, home.path, dirs_exist_ok=True)
        (home.path / "var/place").unlink()
        overwrite(home, page)
        if home.cli("tick", "--wait", "--now", at("08:01:30"), exits=None).returncode:
            home.cli("repair")
        assert [each["status"] for each in home.tick(at("08:02"))] == ["ok"], page
        assert lines(home, "log") == [*lines(used, "log"), "often 08:02:00+00:00"], page


def test_in_a_large_ledger_no_job_starts_whose_result_has_no_place(used):
    before = lines(used, "log")
    spoil_table(used, "logs")
    done = python(used, AS_IF_LARGE, "tick", "--wait", "--now", at("08:02"))
    assert "runner repair" in done.stderr and lines(used, "log") == before
    assert "damaged" in python(used, AS_IF_LARGE, "status").stdout


def test_an_idle_tick_notices_a_change_to_the_ledger(home):
    home.add_job("a", schedule="0 0 1 1 *", command="true")
    wait_until(lambda: home.cli("tick") and (home.path / "var/idle").exists())
    os.truncate(ledger(home), PAGE)
    assert "damaged" in home.cli("tick", exits=1).stderr


def test_removing_var_during_a_run_gives_no_second_copy(home):
    home.add_job("a", schedule="* * * * *", command=HOLD)
    home.tick(at("08:00"), wait=False)
    [script] = held_pids(home)
    shutil.rmtree(home.path / "var")
    home.cli("tick", "--now", at("08:01"), exits=1)
    assert f'"a" (process {script})' in home.cli("repair", exits=1).stderr
    home.write("go", "")
    wait_until(lambda: home.cli("repair", exits=None).returncode == 0)
    home.tick(at("08:01"))
    assert outcomes(home) == [("08:00", "unknown"), ("08:01", "ok")]
    assert len(held_pids(home)) == 2


def test_a_result_that_met_the_damage_is_recorded_by_the_repair(home):
    home.add_job("a", schedule="0 8 * * *", command=f"{HOLD}; echo news", deliver="file:out")
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    sql(home, "PRAGMA wal_checkpoint(TRUNCATE)")
    spoil_table(home, "messages")
    home.write("go", "")
    wait_until(lambda: home.cli("repair", exits=None).returncode == 0)
    home.tick(at("08:01"))
    assert (outcomes(home), lines(home, "out")) == ([("08:00", "ok")], ["news"])


def test_the_ledger_is_kept_as_it_was_before_a_migration(home):
    restore(home, 1)
    runs = len(home.history())
    with closing(sqlite3.connect(home.path / "var/backups/ledger-version-1.db")) as snapshot:
        assert snapshot.execute("PRAGMA user_version").fetchone() == (1,)
        assert snapshot.execute("SELECT count(*) FROM runs").fetchone() == (runs,)


def test_a_deliverys_own_broken_database_is_not_taken_for_the_ledger(home):
    send = "lambda message: sqlite3.connect(message.home / 'own.db').execute('SELECT * FROM t')"
    home.write(
        "plugins/p.py", f"import sqlite3\nfrom runner.api import *\ndb = delivery('db')({send})"
    )
    home.write("own.db", "not a database" * 100)
    home.add_job("a", schedule="* * * * *", command="echo hi", deliver="db:x")
    [delivery] = home.tick(at("08:00"))[0]["deliveries"]
    assert delivery["error"] == "DatabaseError: file is not a database"
    assert home.tick(at("08:01"))[0]["status"] == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("since", ["a retry", "a send"])
def test_an_old_copy_is_noticed_though_it_has_every_run(home, since):
    command = "echo >> tries; echo news; test -e mended" if since == "a retry" else "echo news"
    home.add_job("a", schedule="0 8 * * *", command=command, retries=1, deliver="file:box/out")
    blocker = home.write("box", "")
    home.tick(at("08:00"))
    earlier = ledger(home).read_bytes()
    blocker.unlink()
    home.write("mended", "")
    home.tick(at("08:05"))
    done = lines(home, "tries"), lines(home, "box/out")
    ledger(home).write_bytes(earlier)
    assert "old copy" in home.cli("tick", "--now", at("08:06"), exits=1).stderr
    home.cli("repair")
    home.tick(at("08:07"))
    assert (lines(home, "tries"), lines(home, "box/out")) == done


@pytest.mark.slow
def test_jobs_go_on_after_a_repair_though_the_last_tick_was_a_year_ahead(used):
    used.tick(at("08:00", "2031-01-07"))
    ledger(used).unlink()
    used.cli("repair")
    assert "ok" in [entry["status"] for entry in used.tick(at("08:10"))]


@pytest.mark.slow
def test_a_slot_whose_claim_met_the_damage_catches_up(used):
    spoil_table(used, "runs_once")
    assert python(used, AS_IF_LARGE, "tick", "--now", at("08:02")).returncode == 1
    assert used.json("repair")["unknown"] == 0
    assert [entry["status"] for entry in used.tick(at("08:02:30"))] == ["ok"]


@pytest.mark.slow
@pytest.mark.parametrize("harm", [*sorted({*HARMS} - {"put back"}), "event_keys"])
def test_a_file_that_has_had_its_run_gets_no_other_after_a_repair(home, harm):
    home.add_job("a", triggers={"file": "inbox/*"}, command="echo $RUNNER_EVENT_PATH >> log")
    first, second = home.write("inbox/first", ""), home.path / "inbox/second"
    for clock in ("08:00", "08:01"):
        home.tick(at(clock))
    HARMS.get(harm, lambda _: spoil_table(home, harm))(home)
    home.cli("repair")
    home.tick(at("08:02"))
    second.touch()
    for clock in ("08:03", "08:04"):
        home.tick(at(clock))
    assert lines(home, "log") == [str(first), str(second)]


@pytest.mark.slow
def test_what_is_kept_only_to_save_time_may_be_garbled(home):
    home.add_job("a", schedule="* * * * *", command="true")
    home.tick(at("08:00"))
    keys = "jobs without a problem", "installed plugins"
    assert (
        len(sql(home, "UPDATE meta SET value = x'7bff' WHERE key IN (?, ?) RETURNING 1", *keys))
        == 2
    )
    assert [job["name"] for job in home.json("list")] == ["a"]
    home.add_job("b", command="true")
    assert [each["status"] for each in home.tick(at("08:01"))] == ["ok"]


@pytest.mark.slow
@pytest.mark.parametrize("filling", [bytes, random.Random(1).randbytes], ids=["zeros", "noise"])
def test_a_job_whose_stored_copy_is_garbled_is_repaired(used, filling):
    home = used
    home.cli("edit", "often", "--description", f"{'long ' * 3000}THE END")
    pages = bytearray(ledger(home).read_bytes())
    start = pages.rindex(b"THE END") // PAGE * PAGE
    pages[start : start + PAGE] = filling(PAGE)
    ledger(home).write_bytes(pages)
    assert "runner repair" in home.cli("doctor", "--offline", exits=1).stdout
    assert home.json("repair")["repaired"]
    before = lines(home, "log")
    home.tick(at("08:02"))
    assert lines(home, "log") == [*before, "often 08:02:00+00:00"]


@pytest.mark.slow
def test_wherever_the_ledger_is_cut_off_it_can_be_repaired(used, new_home):
    size = ledger(used).stat().st_size
    for cut in random.Random(2).sample(range(size), 40):
        home = new_home(f"cut {cut}")
        shutil.copytree(used.path, home.path, dirs_exist_ok=True)
        (home.path / "var/place").unlink()
        os.truncate(ledger(home), cut)
        home.cli("repair")
        assert [each["status"] for each in home.tick(at("08:02"))] == ["ok"], cut
        assert lines(home, "log") == [*lines(used, "log"), "often 08:02:00+00:00"], cut
