"""Replacing a damaged, lost or outdated ledger by a sound one, from which nothing is repeated."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import psutil

from runner import idle
from runner.base.disk import require_writable
from runner.base.errors import HomeFault, RunnerError
from runner.base.home import Home
from runner.base.tick_log import last_tick
from runner.engine.recovery import recover
from runner.engine.runtime import Runtime
from runner.engine.sync import adopt
from runner.features.backup import gap, store
from runner.features.backup.reasons import GapReason
from runner.ledger.anchor import Anchor
from runner.ledger.connection import STEPS
from runner.ledger.database import Ledger
from runner.process.scratch import Scratch
from runner.registry.validate import Registry, load_registry

_PARTS = ("", "-wal", "-shm")
_LOSSES = {
    "runs": "history of runs",
    "logs": "logs and outputs",
    "messages": "messages that had not been sent",
    "attachments": "files of messages that had not been sent",
    "carried": "checkpoints, so a job may report old items again",
    "jobs": 'counts of runs, so "max_runs" starts again',
    "spending": "records of spending, so budgets count too little",
    "incidents": "open incidents, so an alert may come again",
    "notices": "alerts that had not been sent",
    "event_keys": "keys of events, so one that a sender repeats runs again",
    "payloads": "data of events",
    "digest_items": "outputs that waited for a digest",
    "graduations": "standing of graduated scripts, so their jobs ask the model again",
}


def repair(home: Home, *, force: bool) -> dict[str, Any]:
    """Returns the result of `repair --json`."""
    home.require_registry()
    require_writable(home)
    report: dict[str, Any] = {"repaired": False, "kept": None, "lost": []}
    report |= {"runs": 0, "unknown": 0, "withheld": 0}
    if _is_sound(home):
        return report
    registry = load_registry(home).require_usable()
    identity = idle.identity(bytes(home.ledger))
    with _alone(home, force), TemporaryDirectory(prefix="repair-", dir=home.var) as folder:
        if identity != idle.identity(bytes(home.ledger)) and not Anchor(home).damage:
            raise RunnerError("the ledger has changed meanwhile; run this again")
        kept = _keep_damaged(home)
        draft = _home_for_draft(home, Path(folder))
        for part in kept.iterdir() if kept else ():  # Even reading may change a damaged file.
            shutil.copy(part, Path(folder, f"old-{part.name}"))
        harmed = store.salvage(Path(folder, f"old-{home.ledger.name}"), draft.ledger)
        report |= _close_gap(home, draft, registry, lacks_keys="event_keys" in harmed)
        is_old = report.pop("is_old") and "meta" not in harmed
        for suffix in _PARTS[1:]:
            Path(f"{home.ledger}{suffix}").unlink(missing_ok=True)
        os.replace(draft.ledger, home.ledger)
        Anchor(home).forget_damage()
    with Runtime(home) as runtime:
        recover(runtime)  # It records the results that workers could only leave in a file.
    lost = [words for table, words in _LOSSES.items() if table in harmed]
    lost += ["all that was recorded after this copy of the ledger was made"] * is_old
    return report | {"repaired": True, "kept": kept and str(kept), "lost": lost}


def _is_sound(home: Home) -> bool:
    try:
        with Ledger(home, read_only=True) as ledger:
            ledger.check(whatever_its_size=True)
    except HomeFault as fault:
        if fault.kind != "ledger":
            raise
        return False
    return True


@contextmanager
def _alone(home: Home, force: bool) -> Iterator[None]:
    """Every process that writes to the ledger shares this lock."""
    with open(home.locks / "schema.lock", "ab") as lock:
        is_free = _take(lock)
        jobs = "" if force and is_free else ", ".join(_live_jobs(home))
        if jobs or not is_free:
            remedy = "Repair when they have ended, or end them first"
            remedy += "; add --force if they are only children that a run left behind" * is_free
            raise RunnerError(f"jobs are still running: {jobs or 'a worker'}. {remedy}")
        yield


def _take(lock: IO[bytes]) -> bool:
    deadline = time.monotonic() + 5  # A tick is gone in a moment.
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.05)
    return False


def _live_jobs(home: Home) -> Iterator[str]:
    """Found by their environment, since their records may be gone with `var/`."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == process.pid != os.getsid(0):
                variables = process.environ()
                if variables.get("RUNNER_HOME") == str(home.root) and "RUNNER_RUN_ID" in variables:
                    yield f'"{variables.get("RUNNER_JOB")}" (process {process.pid})'


def _keep_damaged(home: Home) -> Path | None:
    parts = [part for suffix in _PARTS[:2] if (part := Path(f"{home.ledger}{suffix}")).exists()]
    if not any(part.stat().st_size for part in parts):
        return None
    (folder := home.new_backup_folder()).mkdir(parents=True)
    for part in parts:
        shutil.copy2(part, folder)
    return folder


def _home_for_draft(home: Home, folder: Path) -> Home:
    """The same home, but for a ledger that nothing is known against, with locks of its own."""
    draft = copy(home)
    draft.ledger, draft.anchor = folder / "new.db", folder / "anchor"
    draft.ticks, draft.locks = folder / "ticks", folder / "locks"
    return draft


def _close_gap(home: Home, draft: Home, registry: Registry, *, lacks_keys: bool) -> dict[str, Any]:
    anchor = Anchor(home)
    newest_run, steps = anchor.progress
    known = store.reserve_run_ids(draft.ledger, newest_run)
    with Runtime(draft, plugins=registry.plugins) as runtime, runtime.ledger.transaction() as tx:
        now, live = runtime.clock.now(), tx.runs.all_live()
        until = anchor.claimed_until or last_tick(home) or now
        pending = tx.messages.counts(0)["pending"]
        tx.put("latest_tick", until)  # If the clock was wrong then, the next tick corrects it.
        if is_behind := known < newest_run or tx.get(STEPS, 0) < steps:
            tx.put(STEPS, steps)
            gap.inherit(tx, GapReason.REPAIRED, now)
        for run in tx.runs.running():
            if not Scratch(home, run.id).result.exists():
                gap.write_off(tx, run, GapReason.REPAIRED, now)
        if is_behind or lacks_keys or not known:
            gap.doubt_events(tx, GapReason.REPAIRED)
        unknown = len(live) - len(tx.runs.all_live())
        adopt(runtime, tx, registry, home.registry.stat().st_ctime)
        unknown += gap.enter_unknown_slots(tx, GapReason.REPAIRED, until, now)
        return {
            "runs": store.count_runs(tx),
            "unknown": unknown,
            "withheld": pending if is_behind else 0,
            "is_old": bool(is_behind),
        }
