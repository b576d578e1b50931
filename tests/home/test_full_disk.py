"""A home on a small disk of its own, which only a namespace that we made can see."""

import os
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from runner.testing import ScratchHome
from support.chats import QUICK, Receiver, texts
from support.helpers import HOLD, at, held_pids, outcomes, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def home(tmp_path):
    mount = 'mount -t tmpfs -o size=64m small "$0" && echo ready && read -r end'
    argv, pipe = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount], subprocess.PIPE
    with subprocess.Popen([*argv, tmp_path], stdin=pipe, stdout=pipe) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a disk of its own")
        with closing(ScratchHome(Path(f"/proc/{holder.pid}/root{tmp_path}"))) as home:
            inside = ["nsenter", "-t", str(holder.pid), "-U", "-m", "--preserve-credentials"]
            home.argv = [*inside, *home.argv[:-1], str(tmp_path)]
            home.close = lambda: None
            yield home


@pytest.fixture
def chat():
    with Receiver() as chat:
        yield chat


def fill(home, leaving=0):
    disk = os.statvfs(home.path)
    with suppress(OSError), open(home.path / "filler", "ab", buffering=0) as filler:
        filler.write(bytes(max(0, disk.f_bavail * disk.f_frsize - leaving)))


def job(home, chat, command):
    target = f"webhook:{chat.url}"
    jobs = [{"name": "a", "schedule": "0 8 * * *", "command": command, "deliver": target}]
    home.write_registry(jobs, settings=QUICK | {"alert": target})


@pytest.mark.parametrize("leaving", [0, 44 << 10])
def test_a_pending_message_is_not_sent_again_and_again(home, chat, leaving):
    job(home, chat, "echo news")
    chat.faults.append(chat.server_error())
    home.tick(at("08:00"))
    fill(home, leaving)
    for minute in range(1, 4):
        assert "is full" in home.cli("tick", "--wait", "--now", at(f"08:0{minute}"), exits=1).stderr
    for command in ("status", "doctor"):
        assert "is full" in " ".join(home.cli(command, exits=1).stdout.split())
    [alert] = texts(chat)
    assert "is full" in alert
    (home.path / "filler").unlink()
    home.tick(at("08:04"))
    assert texts(chat)[1:] == ["🟢 Jobs are running again.", "news"]


def test_a_run_that_ends_on_a_full_disk_is_recorded_and_delivered(home, chat):
    home.write("go", "")
    job(home, chat, f"{HOLD.replace('go', 'on')}; seq 100000")
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    fill(home)
    (home.path / "go").rename(home.path / "on")
    wait_until(lambda: texts(chat))
    assert texts(chat)[0].endswith("\n100000") and outcomes(home) == [("08:00", "ok")]


def test_a_result_that_finds_no_room_at_all_is_put_down_to_the_disk(home, chat):
    job(home, chat, f"{HOLD}; seq 100000")
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    (home.path / "var/reserve").unlink()
    fill(home)
    home.write("go", "")
    wait_until((home.path / "var/runs/1/result").exists, 60)
    (home.path / "filler").unlink()
    wait_until(lambda: home.tick(at("08:01")) or outcomes(home) == [("08:00", "interrupted")])
    assert "disk was too full" in " ".join(home.json("why", "a")["story"])
