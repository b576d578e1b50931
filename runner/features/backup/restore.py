"""Making a home from a backup. It is prepared aside, so that no tick sees half of it."""

import os
import shutil
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo

from runner.base.errors import RunnerError
from runner.base.home import Home
from runner.base.times import host_zone_name, iso, zone_named
from runner.engine.runtime import Runtime
from runner.features.backup import gap
from runner.features.backup.archive import unpack
from runner.features.backup.reasons import GapReason
from runner.ledger.anchor import Anchor
from runner.registry.document import read_document
from runner.registry.new_home import EXAMPLE, FILES
from runner.templates import template
from runner.views.jobs import undelivered

_STAGING = ".restoring-"


def restore(home: Home, file: Path, *, catch_up: bool) -> dict[str, Any]:
    """Returns the result of `restore --json`."""
    home.root.mkdir(parents=True, exist_ok=True)
    home.require_ownership()
    _require_empty(home)
    with TemporaryDirectory(prefix=_STAGING, dir=home.root) as folder:
        staged = Home(folder)
        taken_at = unpack(file, staged.root).taken_at
        staged.var.chmod(0o700)
        with Runtime(staged) as runtime:
            runtime.ledger.check(whatever_its_size=True)
            report = _enter_gap(runtime, catch_up)
            zone = runtime.settings.zone
        if home.env_file.exists() and not _is_as_created(home, home.env_file):
            staged.env_file.unlink(missing_ok=True)
        _move_in(staged, home)
    return {
        "home": str(home.root),
        "taken_at": iso(taken_at, zone),
        "has_env": home.env_file.exists() and not _is_as_created(home, home.env_file),
        "old_timezone": zone.key if _changes_zone(home, zone) else None,
        **report,
    }


def _changes_zone(home: Home, old: ZoneInfo) -> bool:
    """Whether the jobs follow the host's zone, and this host's is another."""
    settings = read_document(home.registry).get("settings")
    if isinstance(settings, dict) and settings.get("timezone"):
        return False
    new, seasons = zone_named(host_zone_name()), (datetime(2030, month, 1) for month in (1, 7))
    return any(old.utcoffset(day) != new.utcoffset(day) for day in seasons)


def _require_empty(home: Home) -> None:
    """What `init` and `doctor` have made may be there, and so may `.env`."""
    is_unused = not Anchor(home).was_ticked
    for path in home.root.rglob("*"):
        is_ours = path.relative_to(home.root).parts[0].startswith(_STAGING) or path == home.env_file
        is_folder = path.is_dir() and not path.is_symlink()
        is_ours |= is_unused and path.is_relative_to(home.var)
        if not (is_ours or is_folder or _is_as_created(home, path)):
            raise RunnerError(
                f"{home.root} is in use: it has {path.relative_to(home.root)}. "
                "Move that home away, or name a new one with --home"
            )


def _enter_gap(runtime: Runtime, catch_up: bool) -> dict[str, Any]:
    now = runtime.clock.now()
    with runtime.ledger.transaction() as tx:
        pending = [each for each in undelivered(runtime.ledger) if each["status"] == "pending"]
        unfinished, slots = len(tx.runs.all_live()), 0
        gap.inherit(tx, GapReason.RESTORED, now)
        if not catch_up:
            slots = gap.enter_unknown_slots(tx, GapReason.RESTORED, now, now)
            gap.doubt_events(tx, GapReason.RESTORED)
        tx.put("served_for_real", None)  # Or it would pass for a copy of the home that it is from.
    withheld = [{key: each[key] for key in ("id", "job", "target", "preview")} for each in pending]
    return {"unknown_slots": slots, "unfinished_runs": unfinished, "withheld": withheld}


def _move_in(staged: Home, home: Home) -> None:
    """The registry goes first and comes last, since no tick runs without it."""
    for name in EXAMPLE:
        (home.root / name).unlink(missing_ok=True)
    for source in sorted(staged.root.iterdir(), key=staged.registry.__eq__):
        if (place := home.root / source.name).is_dir():
            shutil.rmtree(place)
        os.replace(source, place)


def _is_as_created(home: Home, path: Path) -> bool:
    """Whether this is a file that `create_home` has made, and nobody has changed."""
    name = str(path.relative_to(home.root))
    templates = [files[name][0] for files in (FILES, EXAMPLE) if name in files]
    return any(path.read_bytes() == template(each).encode() for each in templates)
