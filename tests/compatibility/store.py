"""Lives in a home for two hours, and stores it under the ledger's version for later releases."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from compatibility.stored_homes import STORED, answers
from fakes.models import Models
from fakes.telegram import Telegram
from runner.ledger.schema import MIGRATIONS
from runner.testing import ScratchHome
from support.agents import PRICES
from support.chats import connect
from support.helpers import at, sql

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
    {"name": "waiting", "command": "echo held", "deliver": "webhook:${HOOK}"},
    {"name": "refused", "command": "echo dead", "deliver": "telegram:404"},
    {"name": "agent", "schedule": "0 8 * * *", "prompt": "Report.", "model": "openai:m"},
]


def live_in(home):
    settings = {"timezone": "Europe/Berlin", "prices": PRICES, "alert": "file:state/alerts"}
    defaults = {"schedule": "0 * * * *", "deliver": "file:state/out"}
    home.write_registry(
        [*JOBS, {"name": "gone", "command": "echo bye"}], settings=settings, defaults=defaults
    )
    with Models() as models, Telegram() as telegram:
        connect(home, models)
        connect(home, telegram)
        home.tick(at("07:00"))
        home.cli("remove", "gone")
        home.tick(at("08:00"))
    home.cli("lessons", "add", "Check the disk before a backup.", "--source", "first")
    home.cli("lessons", "consolidate")


def store(home, folder):
    sql(home, "DELETE FROM meta WHERE key = 'fingerprint'")  # It names this machine's files.
    sql(home, "VACUUM")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(home.path / "state", folder / "state")
    (folder / "var").mkdir()
    for name in ("registry.json", "var/ledger.db"):
        shutil.copy(home.path / name, folder / name)
    (folder / "answers.json").write_text(json.dumps(answers(home), indent=1) + "\n")
    for file in filter(Path.is_file, folder.rglob("*")):
        assert bytes(home.path) not in file.read_bytes(), f"{file} holds a local path"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        home = ScratchHome(Path(scratch))
        live_in(home)
        store(home, STORED / str(len(MIGRATIONS)))
