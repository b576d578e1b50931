"""A systemd timer and its service: the system's for root, else the user's."""

import os
from pathlib import Path

from runner.errors import RunnerError
from runner.home import account
from runner.installers import FileInstaller, call

SERVICE = """\
[Unit]
Description=tickrunner tick

[Service]
Type=oneshot
ExecStart={command}
# The tick exits at once, so the timer is never blocked. Its workers must outlive it.
KillMode=process
"""

TIMER = """\
[Unit]
Description=tickrunner tick, every minute

[Timer]
OnCalendar=*-*-* *:*:00 UTC
AccuracySec=1s

[Install]
WantedBy=timers.target
"""


class Systemd(FileInstaller):
    name = "systemd"

    def entries(self) -> dict[str, str]:
        # The program's path is not subject to $ expansion, and its arguments are.
        program, *arguments = (word.replace("%", "%%").replace('"', r"\"") for word in self.argv)
        words = [program, *(word.replace("$", "$$") for word in arguments)]
        command = " ".join(f'"{word}"' for word in words)
        unit = _unit_folder() / f"tickrunner-{self.home_id}"
        return {f"{unit}.service": SERVICE.format(command=command), f"{unit}.timer": TIMER}

    def install(self) -> list[str]:
        was_installed = self.is_installed()
        self.write_files()
        try:
            _systemctl("daemon-reload")
            _systemctl("enable", "--now", self._timer)
        except RunnerError:
            if not was_installed:
                self.remove_files()
            raise
        user = account().pw_name
        if os.geteuid() == 0 or Path("/var/lib/systemd/linger", user).exists():
            return []
        return [f"The timer stops when you log out, until you run: loginctl enable-linger {user}"]

    def uninstall(self) -> None:
        _systemctl("disable", "--now", self._timer)
        self.remove_files()
        _systemctl("daemon-reload")

    @property
    def _timer(self) -> str:
        return f"tickrunner-{self.home_id}.timer"


def _unit_folder() -> Path:
    if os.geteuid() == 0:
        return Path("/etc/systemd/system")
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user")


def _systemctl(*words: str) -> None:
    call("systemctl", "--system" if os.geteuid() == 0 else "--user", *words)
