import io
import os
import shutil
import tarfile
from datetime import UTC, datetime, timedelta

import pytest

from support.helpers import HOLD, held_pids, lines, release

COUNT = 'n=$(($(cat "$RUNNER_CHECKPOINT") + 1)); echo $n | tee "$RUNNER_CHECKPOINT" >> state/log'
EVENTS = """
from runner.api import Event, Wake, hookimpl
@hookimpl
def runner_tick(home):
    yield Wake(path="state/in")
    yield from (Event("event", "file", file.name) for file in home.glob("state/in/*"))
"""


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).strftime("%Y-%m-%dT00:00+00:00")


@pytest.fixture
def archive(tmp_path):
    return str(tmp_path / "backup.tar.gz")


@pytest.fixture
def fresh(new_home):
    fresh = new_home("fresh")
    shutil.rmtree(fresh.path)
    return fresh


def test_a_restored_home_has_its_files_and_repeats_nothing(home, fresh, archive):
    home.write("scripts/count.sh", COUNT).chmod(0o755)
    old = home.write("state/é \n.txt", "kept")
    os.utime(old, (1000, 1000))
    (home.path / "state/link").symlink_to("/etc/hostname")
    home.write(".env", "TOKEN=hush-hush-hush")
    home.write("box", "a file where a folder is needed")
    home.add_job("count", schedule="0 0 * * *", script="count.sh", max_late="forever")
    home.add_job("news", schedule=days_ago(3), command="echo news", deliver="file:box/out")
    home.add_job("once", schedule=days_ago(1), command="echo once >> state/log", max_late="9d")
    home.tick(days_ago(3))
    assert home.json("backup", archive)["left_out"] == ["box"]
    assert os.stat(archive).st_mode & 0o077 == 0

    report = fresh.json("restore", archive)
    assert (report["unknown_slots"], report["has_env"]) == (4, False)
    assert [(each["job"], each["preview"]) for each in report["withheld"]] == [("news", "news")]
    assert fresh.cli("tick", "--wait").stderr == ""
    assert (lines(fresh, "state/log"), lines(fresh, "box/out")) == (["1"], [])
    gap = fresh.history("count")[0]
    assert (gap["status"], gap["reason_code"], gap["slots"]) == ("unknown", "restored", 3)
    assert "restored from a backup" in " ".join(fresh.json("why", "count")["story"])

    assert (fresh.path / old.relative_to(home.path)).stat().st_mtime == 1000
    assert os.readlink(fresh.path / "state/link") == "/etc/hostname"
    assert os.access(fresh.path / "scripts/count.sh", os.X_OK)
    fresh.cli("run", "count")
    fresh.cli("outbox", "retry", str(report["withheld"][0]["id"]))
    assert (lines(fresh, "state/log"), lines(fresh, "box/out")) == (["1", "2"], ["news"])


def test_with_catch_up_the_time_since_the_backup_is_downtime(home, fresh, archive):
    home.add_job("a", schedule="0 0 * * *", command=COUNT, catch_up="all", max_late="forever")
    home.tick(days_ago(2))
    home.cli("backup", archive)
    fresh.cli("restore", archive, "--catch-up")
    fresh.cli("tick", "--wait")
    assert lines(fresh, "state/log") == ["1", "2", "3"]


def test_a_backup_is_taken_while_a_job_runs_and_that_run_is_unknown(home, fresh, archive):
    home.add_job("a", schedule=days_ago(1), command=HOLD, retries=1)
    home.tick(days_ago(1), wait=False)
    held_pids(home)
    home.cli("backup", archive)
    fresh.cli("restore", archive)
    fresh.cli("tick", "--wait")
    release(home)
    assert [each.history()[0]["status"] for each in (home, fresh)] == ["ok", "unknown"]


def test_events_that_wait_at_a_restore_may_have_run_and_later_ones_run(home, fresh, archive):
    home.write("plugins/events.py", EVENTS)
    home.add_job("event", command="true")
    home.cli("tick", "--wait")
    home.write("state/in/early", "")
    home.cli("backup", archive)
    fresh.cli("restore", archive)
    fresh.cli("tick", "--wait")
    fresh.write("state/in/late", "")
    fresh.cli("tick", "--wait")
    assert [entry["status"] for entry in fresh.history()] == ["ok", "unknown"]


def test_env_goes_along_only_when_asked_and_never_replaces_the_users(home, fresh, archive):
    home.write(".env", "A=old").chmod(0o600)
    home.cli("backup", archive, "--with-env")
    fresh.cli("init")
    fresh.cli("doctor", "--offline", exits=1)
    fresh.cli("restore", archive)
    assert fresh.read(".env") == "A=old" and not (fresh.path / "scripts/hello.sh").exists()
    assert (fresh.path / ".env").stat().st_mode & 0o077 == 0
    shutil.rmtree(fresh.path)
    fresh.write(".env", "A=new")
    fresh.cli("restore", archive)
    assert fresh.read(".env") == "A=new"


def test_neither_command_overwrites_what_is_not_its_own(home, archive):
    home.add_job("a", command="true")
    before = home.read("registry.json")
    assert "not a backup" in home.cli("backup", f"{home.path}/registry.json", exits=1).stderr
    for _ in range(2):
        home.cli("backup", archive)
    assert "is in use" in home.cli("restore", archive, exits=1).stderr
    assert home.read("registry.json") == before


def test_a_broken_registry_does_not_replace_a_good_backup(home, archive):
    home.cli("backup", archive)
    good = os.stat(archive)
    home.write("registry.json", "")
    assert "registry.json, line 1" in home.cli("backup", archive, exits=1).stderr
    assert os.stat(archive).st_ino == good.st_ino


def with_member(archive, name, **attributes):
    with tarfile.open(archive) as old:
        members = [(each, each.isfile() and old.extractfile(each).read()) for each in old]
    extra = tarfile.TarInfo(name)
    for key, value in attributes.items():
        setattr(extra, key, value)
    with tarfile.open(archive, "w:gz") as new:
        for member, data in [*members, (extra, b"")]:
            new.addfile(member, io.BytesIO(data or b""))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: os.truncate(file, os.path.getsize(file) // 2),
        lambda file: os.truncate(file, os.path.getsize(file) - 4),
        lambda file: os.truncate(file, 0),
        lambda file: with_member(file, "state/../../outside"),
        lambda file: with_member(file, "skills", type=tarfile.SYMTYPE, linkname=".."),
    ],
    ids=["half", "no checksum", "empty", "a path outside", "a link as a folder"],
)
@pytest.mark.slow
def test_a_spoilt_archive_restores_nothing(home, fresh, archive, spoil):
    home.cli("backup", archive)
    spoil(archive)
    assert "not a whole backup" in fresh.cli("restore", archive, exits=1).stderr
    assert list(fresh.path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("odd", [{"mtime": 10**30}, {"type": b"2", "linkname": "é\0"}])
def test_a_member_that_cannot_be_a_file_restores_nothing(home, fresh, archive, odd):
    home.cli("backup", archive)
    with_member(archive, "state/odd", **odd)
    assert "not a whole backup" in fresh.cli("restore", archive, exits=1).stderr
    assert list(fresh.path.iterdir()) == []
