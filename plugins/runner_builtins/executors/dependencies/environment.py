"""A cached virtual environment, and its installation by uv.

`uv run` would ask the index on later runs too, and its failures look like the script's own.
"""

import fcntl
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from subprocess import CompletedProcess

_SANDBOX_ADVICE = (
    "a sandbox needs the network and a writable cache to install; "
    "run `runner doctor`, which installs from outside it"
)


class InstallError(Exception):
    def __init__(self, cause: str, log: str = "") -> None:
        super().__init__(f"its dependencies could not be installed: {cause}")
        self.log = log


class Environment(NamedTuple):
    folder: str
    header: str
    dependencies: list[str]
    wanted_python: str  # A path or a range of versions.
    script: str | None  # If None, uv is given a copy of the header.
    is_sandboxed: bool
    uv: str = "uv"
    wheels_only: bool = False

    @property
    def venv(self) -> Path:
        return Path(self.folder, "venv")

    @property
    def python(self) -> Path:
        return self.venv / "bin/python"

    @property
    def is_ready(self) -> bool:
        return os.path.exists(self.venv / ".installed") and os.path.exists(self.python)

    def install(self) -> None:
        """Waits for another process that is installing the same environment."""
        try:
            os.makedirs(self.folder, exist_ok=True)
            with open(Path(self.folder, "lock"), "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not self.is_ready:
                    self._sync()
        except OSError as error:
            raise self._error(f"{error.strerror}: {error.filename or self.folder}") from None

    def is_met_by_our_python(self) -> bool:
        """Whether tickrunner's own Python has each dependency, in an allowed version."""
        if not self.dependencies:
            return True
        argv = [self.uv, "pip", "install", "--dry-run", "--offline", "--no-index", "--no-build"]
        argv += ["--no-config", "--no-cache", "--break-system-packages", "--python", sys.executable]
        try:
            return "Would make no changes" in _run([*argv, "--", *self.dependencies], {}).stdout
        except OSError:
            return False

    def _sync(self) -> None:
        import shutil

        shutil.rmtree(self.venv, ignore_errors=True)  # What a killed install has left.
        copy = Path(self.folder, "header.py")
        copy.write_text(self.header, encoding="utf-8")
        self._uv("venv", "--no-project", "--python", self.wanted_python, str(self.venv))
        options = ["--active", "--python", str(self.python)]
        if self.script and os.path.isfile(f"{self.script}.lock"):
            options.append("--locked")
        if self.wheels_only:  # Compiling would start the new Python, and so its .pth files.
            options += ["--no-build", "--no-compile-bytecode"]
        self._uv("sync", "--script", self.script or str(copy), *options, VIRTUAL_ENV=str(self.venv))
        (self.venv / ".installed").touch()

    def _uv(self, *words: str, **variables: str) -> None:
        # With the root as its project, uv reads the user's settings and none from the workdir.
        argv = [self.uv, *words, "--project", "/", "--color", "never"]
        result = _run(argv, {**os.environ, **variables, "UV_NO_WRAP": "1"})
        if result.returncode:
            cause = _cause(result.stdout) or f"uv ended with code {result.returncode}"
            raise self._error(cause, result.stdout)

    def _error(self, cause: str, log: str = "") -> InstallError:
        return InstallError(f"{_SANDBOX_ADVICE} ({cause})" if self.is_sandboxed else cause, log)


def _run(argv: list[str], env: dict[str, str]) -> "CompletedProcess[str]":
    from subprocess import DEVNULL, PIPE, STDOUT, run

    return run(argv, env=env, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, errors="replace")


def _cause(log: str) -> str:
    """uv's error and its causes in one line, without the progress before and the hints after."""
    start = re.search(r"^(error:| *\u00d7)", log, re.MULTILINE)
    error = log[start.start() :].partition("\n\n")[0] if start else log.strip().rpartition("\n")[2]
    parts = re.split(r"^ *(?:error:|cause:|Caused by:|\u00d7|[├╰]─▶)", error, flags=re.MULTILINE)
    return ": ".join(" ".join(part.split()).rstrip(":") for part in parts if part.strip())
