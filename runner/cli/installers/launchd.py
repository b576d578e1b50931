"""A launchd agent, for macOS."""

import os
import plistlib
import time
from pathlib import Path

from runner.base.errors import RunnerError
from runner.cli.installers import FileInstaller, call, failure_of

_NOT_LOADED = (3, 113)  # Exit codes of `launchctl bootout`.
_STILL_LOADED = (5, 37)  # Exit codes of `launchctl bootstrap`.
_UNLOAD_SECONDS = 30  # launchd kills an agent that has not ended after 20.


class Launchd(FileInstaller):
    name = "launchd"

    def entries(self) -> dict[str, str]:
        agent = {
            "Label": self._label,
            "ProgramArguments": self.argv,
            **self._when(),
            "AbandonProcessGroup": True,  # Workers must outlive the tick.
            "StandardErrorPath": str(self.home.worker_log),
        }
        path = Path.home() / f"Library/LaunchAgents/{self._label}.plist"
        return {str(path): plistlib.dumps(agent).decode()}

    def install(self) -> list[str]:
        was_loaded = self._unload()
        self.write_files()
        try:
            self._load(_UNLOAD_SECONDS if was_loaded else 0)
        except RunnerError:
            self.remove_files()
            raise
        return ["The agent runs while you are logged in and the Mac is awake."]

    def uninstall(self) -> None:
        self._unload()
        self.remove_files()

    def _when(self) -> dict[str, object]:
        return {"StartCalendarInterval": {}}  # No field set: every minute, on the minute.

    @property
    def _label(self) -> str:
        return f"tickrunner.{self.home_id}"

    def _load(self, patience: float) -> None:
        """`bootout` returns before the old agent has gone, and until then `bootstrap` fails."""
        argv = ("launchctl", "bootstrap", f"gui/{os.geteuid()}", *self.entries())
        deadline = time.monotonic() + patience
        while (result := call(*argv, check=False)).returncode:
            if result.returncode not in _STILL_LOADED or time.monotonic() >= deadline:
                raise failure_of(result)
            time.sleep(0.5)

    def _unload(self) -> bool:
        """Returns whether there was an agent to unload."""
        result = call("launchctl", "bootout", f"gui/{os.geteuid()}/{self._label}", check=False)
        return result.returncode not in _NOT_LOADED


class LaunchdWorker(Launchd):
    def _when(self) -> dict[str, object]:
        return {"KeepAlive": True, "RunAtLoad": True}

    @property
    def _label(self) -> str:
        return f"tickrunner.worker.{self.home_id}"
