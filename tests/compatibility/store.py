"""Lives in a home for two hours, and stores it under the ledger's version for later releases."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from compatibility.stored_homes import STORED, answers
from fakes.models import Models
from fakes.telegram import Telegram
from runner.ledger.schema import MIGRATIONS
from runner.testing import ScratchHome
from support.agents import PRICES
from support.chats import connect
from support.graduating import PERCENTS, RIGHT, judge
from support.helpers import HOLD, at, held_pids, ps, sql, wait_until

COUNT = 'n=$(($(cat "$RUNNER_CHECKPOINT") + 1)); echo $n >"$RUNNER_CHECKPOINT"; echo "count $n ✓"'
UNTIL_MENDED = "test -e mended || { echo 'disk on fire' >&2; exit 3; }; echo mended"
JOBS = [
    {"name": "counter", "command": COUNT, "tags": ["a"], "meta": {"owner": "ops"}},
    {"name": "chained", "schedule": False, "after": "counter", "command": "cat $RUNNER_CONTEXT"},
    {"name": "steady", "command": "echo same", "only_if_changed": True},
    {"name": "broken", "command": UNTIL_MENDED},
    {"name": "retrying", "command": UNTIL_MENDED, "retries": 1, "retry_delay": "3h"},
    {"name": "twice", "command": "true", "max_runs": 2},
    {"name": "punctual", "schedule": "*/20 * * * *", "command": "true", "max_late": "5m"},
    {"name": "paused", "command": "true", "enabled": False},
    {
        "name": "waiting",
        "command": "echo held; echo data > state/x; echo MEDIA:state/x",
        "deliver": "webhook:${HOOK}",
    },
    {"name": "refused", "command": "echo dead", "deliver": "telegram:404"},
    {
        "name": "half-sent",
        "schedule": "0 9 * * *",
        "command": "seq 1500",
        "deliver": f"telegram:{Telegram.chat}",
    },
    {"name": "orphan", "schedule": "1 9 * * *", "command": HOLD},
    {"name": "abroad", "schedule": "0 9 * * *", "command": "true", "queue": "gpu"},
    {"name": "legacy", "schedule": False, "command": "ls ~/.hermes"},
    {
        "name": "review",
        "schedule": "1 9 * * *",
        "collector": "supervise",
        "params": {"jobs": ["broken"], "operator": "ops"},
        "mentions": "ops",
    },
    {"name": "agent", "schedule": "0 8 * * *", "prompt": "Report.", "model": "openai:m"},
    {"name": "post", "schedule": "0 8 * * *", "command": "echo draft", "approval": "deliver"},
    {"name": "hooked", "schedule": False, "command": "cat $RUNNER_EVENT"},
    {
        "name": "digest",
        "schedule": "0 10 * * *",
        "digest_of": "counter",
        "deliver": "file:state/digest",
    },
    {
        "name": "night",
        "schedule": "0 9 * * *",
        "command": "echo later",
        "hold_messages": "07:30-10:30",
    },
    {
        "name": "disk",
        "schedule": False,
        "command": "cat state/fed",
        "prompt": "Full?",
        "model": "openai:m",
    },
]


QUEUE = """
from runner.api import Progress, hookimpl


@hookimpl
def runner_dispatch(orders):
    return {order.key: Progress("no_worker") for order in orders}
"""


def live_in(home):
    settings = {"timezone": "Europe/Berlin", "prices": PRICES, "alert": "file:state/alerts"}
    settings |= {"disabled_plugins": ["cluster"], "send_gap": 0}
    defaults = {"schedule": "0 * * * *", "deliver": "file:state/out"}
    jobs = [*JOBS, {"name": "gone", "command": "echo bye"}]
    home.write_registry(jobs, settings=settings, defaults=defaults)
    home.write("plugins/stand_in.py", QUEUE.lstrip())
    home.cli("validate")
    with Models() as models, Telegram() as telegram:
        connect(home, models)
        connect(home, telegram)
        telegram.fault_for = lambda _: telegram.rate_limited(30) if telegram.messages else None
        home.tick(at("07:00"))
        home.cli("remove", "gone")
        _graduate(home, models)
        home.cli("trigger", "hooked", "--key", "first", "--data", "payload")
        wait_until(lambda: home.history("hooked")[0]["status"] == "ok")
        # A command goes by the real clock, and retention by that of the ticks.
        sql(home, "UPDATE event_keys SET offered_at = unixepoch(?)", at("07:00"))
        home.tick(at("08:00"))
        home.tick(at("08:01"), wait=False)
        [script] = held_pids(home)
        wait_until(lambda: home.history("review")[0]["deliveries"][:1] and not _is_sending(home))
        os.kill(int(ps(script, "ppid")), signal.SIGKILL)
        home.write("go", "")
    home.cli("lessons", "add", "Check the disk before a backup.", "--source", "first")
    home.cli("lessons", "consolidate")


def _graduate(home, models):
    def run(percents):
        for percent in percents:
            models.script.append(judge(fed := f"/srv {percent}%"))
            home.write("state/fed", fed)
            home.run("disk")

    run(PERCENTS[:5])
    home.write("scripts/disk.py", RIGHT)
    home.cli("graduate", "disk", "--script", str(home.path / "scripts/disk.py"))
    run(range(85, 95))
    home.cli("graduate", "disk", "--promote", "--yes")
    home.run("disk")


def _is_sending(home):
    waiting = home.json("outbox", exits=None)
    return any(each["target"].startswith("file:") and each["job"] != "night" for each in waiting)


def store(home, folder):
    sql(home, "DELETE FROM meta WHERE key = 'fingerprint'")  # It names this machine's files.
    sql(home, "VACUUM")
    for name in ("state", "plugins", "scripts"):
        shutil.copytree(home.path / name, folder / name)
    (folder / "var").mkdir()
    for name in ("registry.json", "var/ledger.db"):
        shutil.copy(home.path / name, folder / name)
    (folder / "answers.json").write_text(json.dumps(answers(home), indent=1) + "\n")
    for file in filter(Path.is_file, folder.rglob("*")):
        assert bytes(home.path) not in file.read_bytes(), f"{file} holds a local path"


if __name__ == "__main__":
    if (folder := STORED / str(len(MIGRATIONS))).exists():
        sys.exit(f"{folder} exists. If it has been released, a change needs a new migration.")
    with TemporaryDirectory() as scratch:
        home = ScratchHome(Path(scratch))
        live_in(home)
        store(home, folder)
