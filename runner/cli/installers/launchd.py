"""A launchd agent, for macOS."""

import os
import plistlib
from pathlib import Path

from runner.base.errors import RunnerError
from runner.cli.installers import FileInstaller, call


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
        self._unload()
        self.write_files()
        try:
            call("launchctl", "bootstrap", f"gui/{os.geteuid()}", *self.entries())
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

    def _unload(self) -> None:
        call("launchctl", "bootout", f"gui/{os.geteuid()}/{self._label}", check=False)


class LaunchdWorker(Launchd):
    def _when(self) -> dict[str, object]:
        return {"KeepAlive": True, "RunAtLoad": True}

    @property
    def _label(self) -> str:
        return f"tickrunner.worker.{self.home_id}"
