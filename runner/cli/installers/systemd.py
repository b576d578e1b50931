"""Units for the tick, a worker or webhooks: the system's for root, else the user's."""

import os
from pathlib import Path

from runner.base.errors import RunnerError
from runner.base.home import Home, account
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

SOCKET = """\
[Unit]
Description=tickrunner webhooks

[Socket]
ListenStream=127.0.0.1:{port}

[Install]
WantedBy=sockets.target
"""

LISTENER = """\
[Unit]
Description=tickrunner webhooks

[Service]
ExecStart={command}
# It exits when it is idle, and the workers that it has started must outlive it.
KillMode=process
OOMPolicy=continue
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


class SystemdListener(Systemd):
    def __init__(self, home: Home, port: int = 0) -> None:
        super().__init__(home, ["listen"])
        self._port = port

    def entries(self) -> dict[str, str]:
        socket = _unit_folder() / self._unit
        service = {str(socket.with_suffix(".service")): LISTENER.format(command=self._command())}
        return service | {str(socket): SOCKET.format(port=self._port)}

    def uninstall(self) -> None:
        _systemctl("stop", self._unit, self._service)
        super().uninstall()

    def _start(self) -> None:
        _systemctl("enable", self._unit)
        _systemctl("stop", self._service)  # It may hold a socket on another port.
        _systemctl("restart", self._unit)

    @property
    def _unit(self) -> str:
        return f"tickrunner-listen-{self.home_id}.socket"

    @property
    def _service(self) -> str:
        return self._unit.replace(".socket", ".service")


def _unit_folder() -> Path:
    if os.geteuid() == 0:
        return Path("/etc/systemd/system")
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user")


def _systemctl(*words: str) -> None:
    call("systemctl", "--system" if os.geteuid() == 0 else "--user", *words)
