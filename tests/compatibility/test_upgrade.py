"""The first release, taken from git, beside this one."""

import io
import os
import signal
import subprocess
import tarfile
import tomllib
from collections import Counter

import pytest

from support.chats import QUICK, connect, texts
from support.helpers import CHECKOUT, HOLD, at, held_pids, is_alive, lines, ps, sql, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.cold]

FIRST_RELEASE = "96be5ed"
SIDE_FILES = (".db-wal", ".db-shm")
NOTED = 'echo "$RUNNER_JOB $RUNNER_SLOT" >> starts; '
COUNT = 'n=$(($(cat "$RUNNER_CHECKPOINT") + 1)); echo $n >"$RUNNER_CHECKPOINT"; echo "count $n"'
JOBS = [
    {"name": "counter", "schedule": "* * * * *", "command": NOTED + COUNT, "catch_up": "all"},
    {
        "name": "retrying",
        "command": NOTED + "test -e mended && echo mended",
        "retries": 1,
        "retry_delay": "5m",
    },
    {"name": "in-flight", "schedule": "1 8 * * *", "command": f"{NOTED}{HOLD}; echo landed"},
]


@pytest.fixture(scope="module")
def old_code(tmp_path_factory):
    parts = ["runner", "plugins/runner_builtins", "pyproject.toml"]
    try:
        done = subprocess.run(
            ["git", "archive", FIRST_RELEASE, *parts], cwd=CHECKOUT, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"it needs git, and the commit {FIRST_RELEASE} in this checkout's history")
    folder = tmp_path_factory.mktemp("old")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            file = folder / member.name.removeprefix("plugins/")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(archive.extractfile(member).read())

    # Its own list of plugins, which hides that of the installed release.
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    points = [f"{name} = {to}" for name, to in project["entry-points"]["tickrunner"].items()]
    (about := folder / "tickrunner-0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: tickrunner\nVersion: 0\n")
    (about / "entry_points.txt").write_text("\n".join(["[tickrunner]", *points]))
    return folder


@pytest.fixture
def new_code(tmp_path):
    (folder := tmp_path / "new").mkdir()
    for package in ("runner", "plugins/runner_builtins"):
        (folder / os.path.basename(package)).symlink_to(CHECKOUT / package)
    return folder


def install(home, code):
    """At one path, as pip would. A worker that is running loses the files that it came from."""
    link = home.path.with_name("installed")
    link.unlink(missing_ok=True)
    link.symlink_to(code)
    home.env["PYTHONPATH"] = str(link)


def version(home):
    return sql(home, "PRAGMA user_version")[0][0]


@pytest.mark.parametrize("worker_dies", [False, True])
def test_a_busy_home_upgrades_between_two_ticks_and_loses_and_repeats_nothing(
    home, receiver, old_code, new_code, worker_dies
):
    install(home, old_code)
    connect(home, receiver, HOOK=f"{receiver.url}/hook")
    defaults = {"schedule": "0 8 * * *", "deliver": "webhook:${HOOK}"}
    home.write_registry(JOBS, defaults=defaults, settings=QUICK | {"alert": "file:alerts"})
    receiver.fault_for = lambda _: receiver.rate_limited(200)
    home.tick(at("08:00"))
    home.tick(at("08:01"), wait=False)
    [script] = held_pids(home)
    live = "SELECT status, attempt FROM runs WHERE status != 'ok' ORDER BY id"
    wait_until(lambda: sql(home, live) == [("queued", 1), ("running", 1)])
    assert version(home) == 1 and texts(receiver) == []
    assert sql(home, "SELECT status FROM messages WHERE target LIKE 'web%'") == [("pending",)] * 2

    install(home, new_code)
    receiver.fault_for = None
    home.write("mended", "")
    for minute in ("08:02", "08:03"):
        assert "must be upgraded" in home.cli("tick", "--now", at(minute), exits=1).stderr
    assert version(home) == 1 and len(lines(home, "starts")) == 4
    worker = int(ps(script, "ppid"))
    os.kill(worker, signal.SIGKILL) if worker_dies else home.write("go", "")
    wait_until(lambda: not is_alive(worker))
    for minute in range(4, 9):
        home.tick(at(f"08:0{minute}"))

    assert version(home) > 1 and not is_alive(script)
    slots = [("counter", at(f"08:0{minute}")) for minute in range(9)]
    slots += [("retrying", at("08:00")), ("in-flight", at("08:01"))]
    starts = Counter(tuple(line.split()) for line in lines(home, "starts"))
    assert starts == Counter([*slots, ("retrying", at("08:00"))])
    endings = [(*slot, "ok") for slot in slots[:-1]]
    endings.append((*slots[-1], "interrupted" if worker_dies else "ok"))
    assert sorted((e["job"], e["slot"], e["status"]) for e in home.history()) == sorted(endings)
    counts = [f"count {number}" for number in range(1, 10)]
    assert [text for text in texts(receiver) if text.startswith("count")] == counts
    assert sorted(texts(receiver)) == [*counts, *["landed"] * (not worker_dies), "mended"]
    assert home.json("outbox") == []


def test_the_old_release_refuses_a_newer_ledger_and_changes_nothing(home, old_code):
    def files():
        """SQLite's two side files come and go with any reader."""
        found = (each for each in home.path.rglob("*") if each.is_file())
        return {each: each.read_bytes() for each in found if each.suffix not in SIDE_FILES}

    home.add_job("a", schedule="* * * * *", command=NOTED + "echo news", deliver="file:out")
    home.tick(at("08:00"))
    before = files()
    install(home, old_code)
    commands = ["tick", f"tick --wait --now {at('08:01')}", "run a", "status", "history"]
    for words in [*commands, "outbox retry --all", "pause a", "remove a"]:
        assert "newer tickrunner" in home.cli(*words.split(), exits=1).stderr, words
        assert files() == before, words

    del home.env["PYTHONPATH"]
    assert [entry["status"] for entry in home.tick(at("08:01"))] == ["ok"]
