"""Having the system's scheduler call `runner tick` once a minute, or keep a worker alive."""

import os
import re
import subprocess
import sys
import sysconfig
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from runner.base.errors import RunnerError
from runner.base.home import Home

_PATIENCE = 180  # Seconds. systemd gives a service 90 to stop, and as many to start.


class Installer(ABC):
    """Each home has its own entry, so several homes can be installed side by side."""

    name: str

    def __init__(self, home: Home, command: Sequence[str] = ("tick",)) -> None:
        self.home = home
        self.argv = [*_runner_command(), "--home", str(home.root), *command]
        self.home_id = f"{zlib.crc32(os.fsencode(home.root)):08x}"
        for word in self.argv:
            if re.search(r"[\x00-\x1f\\\ud800-\udfff]", word):
                raise RunnerError(
                    f"a scheduler cannot be given the path {word!r}: "
                    "it has a backslash, a control character or bytes that are not UTF-8"
                )

    @abstractmethod
    def entries(self) -> dict[str, str]:
        """What `install` writes, by where it goes."""

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def install(self) -> list[str]:
        """Returns notes for the user."""

    @abstractmethod
    def uninstall(self) -> None: ...


class FileInstaller(Installer):
    def is_installed(self) -> bool:
        return any(map(os.path.exists, self.entries()))

    def write_files(self) -> None:
        for path, text in self.entries().items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(text, encoding="utf-8")

    def remove_files(self) -> None:
        for path in self.entries():
            Path(path).unlink(missing_ok=True)


def _runner_command() -> list[str]:
    for script in (Path(sys.argv[0]), Path(sysconfig.get_path("scripts"), "runner")):
        if script.name == "runner" and script.is_file():
            return [os.path.abspath(script)]
    return [sys.executable, "-P", "-m", "runner"]


def call(*argv: str, stdin: bytes = b"", check: bool = True) -> subprocess.CompletedProcess[bytes]:
    try:
        env = os.environ | {"LC_ALL": "C"}
        result = subprocess.run(argv, input=stdin, capture_output=True, env=env, timeout=_PATIENCE)
    except subprocess.TimeoutExpired:
        raise RunnerError(f"`{' '.join(argv)}` did not finish within {_PATIENCE}s") from None
    except FileNotFoundError:
        raise RunnerError(f"there is no `{argv[0]}` command on this machine") from None
    if check and result.returncode:
        raise failure_of(result)
    return result


def failure_of(result: subprocess.CompletedProcess[bytes]) -> RunnerError:
    said = (result.stderr or result.stdout).decode(errors="replace").strip()
    return RunnerError(f"`{' '.join(result.args)}` failed: {said}")
