"""One line in the user's crontab. The other lines are kept byte for byte."""

import shlex
import shutil

from runner.cli.installers import Installer, call, failure_of


class Cron(Installer):
    name = "cron"

    def entries(self) -> dict[str, str]:
        # To cron, a bare % ends the command.
        line = shlex.join(self.argv).replace("%", r"\%")
        return {"crontab": f"* * * * * {line} {self._marker}\n"}

    def is_installed(self) -> bool:
        return bool(shutil.which("crontab")) and any(map(self._is_ours, _read()))

    def install(self) -> list[str]:
        lines, ours = _read(), self.entries()["crontab"].encode()
        place = next((at for at, line in enumerate(lines) if self._is_ours(line)), len(lines))
        wanted = [line for line in lines if not self._is_ours(line)]
        wanted.insert(place, ours)
        if wanted != lines:
            _write(wanted)
        return []

    def uninstall(self) -> None:
        _write([line for line in _read() if not self._is_ours(line)])

    @property
    def _marker(self) -> str:
        return f"# tickrunner {self.home_id}"

    def _is_ours(self, line: bytes) -> bool:
        commented_out = line.lstrip().startswith(b"#")
        return line.rstrip().endswith(self._marker.encode()) and not commented_out


def _read() -> list[bytes]:
    result = call("crontab", "-l", check=False)
    # Any other failure must not pass for an empty crontab, which we would then overwrite.
    none_yet = b"no crontab" in result.stderr or b"No such file" in result.stderr
    if result.returncode and not none_yet:
        raise failure_of(result)
    lines = result.stdout.removesuffix(b"\n").split(b"\n") if result.stdout else []
    return [line + b"\n" for line in lines]


def _write(lines: list[bytes]) -> None:
    call("crontab", "-", stdin=b"".join(lines))
