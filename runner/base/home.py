"""The layout of a home."""

import os
import pwd
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from runner.base.errors import RunnerError
from runner.base.times import host_zone_name


class Home:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root)
        self.registry = self.root / "registry.json"
        self.env_file = self.root / ".env"
        self.plugins = self.root / "plugins"
        self.state = self.root / "state"
        self.var = self.root / "var"
        self.ledger = self.var / "ledger.db"
        self.locks = self.var / "locks"
        self.scratch = self.var / "runs"
        self.ticks = self.var / "ticks"
        self.host_zone = self.var / "zone"  # As ticks see it: a shell may have another $TZ.
        self.faults = self.var / "faults"
        self.workers = self.var / "workers"
        self.backups = self.var / "backups"
        self.reserve = self.var / "reserve"
        self.anchor = self.root / ".tickrunner"  # What must outlive the loss of `var/`.
        self.worker_log = self.var / "worker.log"

    def resolve(self, path: str) -> Path:
        """A path from the registry: `~` is the user's folder, and relative paths start here."""
        if path == "~" or path.startswith("~/"):
            # Not $HOME, which may differ between cron and a shell.
            return Path(account().pw_dir + path[1:])
        return self.root / path

    def new_backup_folder(self) -> Path:
        return self.backups / datetime.now().strftime("%Y%m%d-%H%M%S-%f")

    def host_zone_name(self) -> str:
        with suppress(OSError):
            return self.host_zone.read_text() or host_zone_name()
        return host_zone_name()

    def require_registry(self) -> None:
        if not self.registry.exists():
            raise RunnerError(
                f"{self.registry} does not exist; "
                "create it with `runner init`, or name another home with --home"
            )

    def require_ownership(self) -> None:
        """Files that we left in another user's home would lock that user out."""
        owner = self.root.stat().st_uid
        if owner != os.geteuid():
            name = account(owner).pw_name
            raise RunnerError(f"{self.root} belongs to {name}; run this as that user (sudo -u)")

    def prepare(self) -> None:
        self.require_ownership()
        self.var.mkdir(mode=0o700, exist_ok=True)
        for folder in (self.state, self.locks, self.scratch, self.workers):
            folder.mkdir(exist_ok=True)


@cache  # Each run asks, and each answer is a search of /etc/passwd.
def account(uid: int | None = None) -> pwd.struct_passwd:
    uid = os.geteuid() if uid is None else uid
    try:
        return pwd.getpwuid(uid)
    except KeyError:  # Containers often run under a bare number.
        return pwd.struct_passwd((str(uid), "x", uid, uid, "", "/", "/bin/sh"))
