"""A timer and its service, or a worker's service: the system's for root, else the user's."""

import os
from pathlib import Path

from runner.base.errors import RunnerError
from runner.base.home import account
from runner.cli.installers import FileInstaller, call

SERVICE = """\
[Unit]
Description=tickrunner tick

[Service]
Type=oneshot
ExecStart={command}
# The tick exits at once, so the timer is never blocked. Its workers must outlive it.
KillMode=process
OOMPolicy=continue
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

WORKER = """\
[Unit]
Description=tickrunner worker
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart={command}
Restart=always
RestartSec=5
# The worker ends its runs itself, and reports them.
KillMode=mixed
# By default, one job that is killed for its memory would stop the worker and its other jobs.
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


class Systemd(FileInstaller):
    name = "systemd"

    def entries(self) -> dict[str, str]:
        timer = _unit_folder() / self._unit
        service = timer.with_suffix(".service")
        return {str(service): SERVICE.format(command=self._command()), str(timer): TIMER}

    def install(self) -> list[str]:
        was_installed = self.is_installed()
        self.write_files()
        try:
            _systemctl("daemon-reload")
            self._start()
        except RunnerError:
            if not was_installed:
                self.remove_files()
            raise
        user = account().pw_name
        if os.geteuid() == 0 or Path("/var/lib/systemd/linger", user).exists():
            return []
        return [f"It stops when you log out, until you run: loginctl enable-linger {user}"]

    def uninstall(self) -> None:
        _systemctl("disable", "--now", self._unit)
        self.remove_files()
        _systemctl("daemon-reload")

    def _start(self) -> None:
        _systemctl("enable", "--now", self._unit)

    def _command(self) -> str:
        # The program's path is not subject to $ expansion, and its arguments are.
        program, *arguments = (word.replace("%", "%%").replace('"', r"\"") for word in self.argv)
        words = [program, *(word.replace("$", "$$") for word in arguments)]
        return " ".join(f'"{word}"' for word in words)

    @property
    def _unit(self) -> str:
        return f"tickrunner-{self.home_id}.timer"


class SystemdWorker(Systemd):
    def entries(self) -> dict[str, str]:
        return {str(_unit_folder() / self._unit): WORKER.format(command=self._command())}

    def _start(self) -> None:
        _systemctl("enable", self._unit)
        _systemctl("restart", self._unit)  # Its queues may have changed.

    @property
    def _unit(self) -> str:
        return f"tickrunner-worker-{self.home_id}.service"


def _unit_folder() -> Path:
    if os.geteuid() == 0:
        return Path("/etc/systemd/system")
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user")


def _systemctl(*words: str) -> None:
    call("systemctl", "--system" if os.geteuid() == 0 else "--user", *words)
