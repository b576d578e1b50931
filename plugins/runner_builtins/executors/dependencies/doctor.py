"""The lines of `doctor` about dependencies. It installs them, which is the only sure check."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from runner.api import Context, Finding, JobError
from runner_builtins.executors.dependencies.environment import Environment
from runner_builtins.executors.dependencies.header import read_header
from runner_builtins.executors.dependencies.plan import environment_for, launcher

SECONDS = 45.0  # The hook has a minute.
_AT_ONCE = 4
_PLAIN_SHEBANG = re.compile(rb"(\xef\xbb\xbf)?#! ?/usr/bin/(env +)?python[\d.]*\s")

_Status = Literal["ok", "note", "warning", "error"]
_STATUSES: dict[str, _Status] = {"ok": "ok", "warning": "warning", "error": "error"}


def diagnose(scripts: list[tuple[Context, Path]]) -> Iterator[Finding]:
    deadline = time.monotonic() + SECONDS
    waiting: deque[tuple[Context, Environment]] = deque()
    for ctx, script in scripts:
        found = _examine(ctx, script)
        if isinstance(found, Environment):
            waiting.append((ctx, found))
        elif found:
            yield found
    running: list[_Install] = []
    try:
        while (waiting or running) and time.monotonic() < deadline:
            if waiting and len(running) < _AT_ONCE:
                running.append(_Install(*waiting.popleft()))
            time.sleep(0.02)
            findings = [each.finding() for each in running]
            running = [each for each, found in zip(running, findings, strict=True) if not found]
            yield from filter(None, findings)
    finally:
        for each in running:
            each.stop()
    late = f"its dependencies were not installed within {SECONDS:g}s; try again, or run the job"
    for ctx in [each.ctx for each in running] + [ctx for ctx, _ in waiting]:
        yield _finding(ctx, "warning", late)


def _examine(ctx: Context, script: Path) -> Finding | Environment | None:
    """Returns the environment if it has yet to be installed."""
    source, fields = script.read_bytes(), ctx.job.fields
    try:
        header = read_header(script, source)
    except JobError as malformed:
        return _finding(ctx, "warning", str(malformed))
    if not (header and header.needs_environment) or fields.get("interpreter"):
        return None
    if _PLAIN_SHEBANG.match(source):
        return _finding(ctx, "note", "its #! line picks the Python; remove it to use the header")
    if re.match(rb"(\xef\xbb\xbf)?#![ \t]*\S", source):
        return None
    try:
        environment = environment_for(ctx, script, header)
    except JobError as no_uv:
        return _finding(ctx, "warning", f"its header is not used, because {no_uv}")
    if environment.is_ready:
        return _finding(ctx, "ok", "its dependencies are installed")
    if "wrapper" in fields:
        return _finding(ctx, "note", "not checked, since it installs inside its wrapper")
    if environment.is_sandboxed and _sandbox_may_write(ctx, Path(environment.folder)):
        return _finding(ctx, "note", "not checked, since it installs inside its sandbox")
    # No package's code may run outside of the job's sandbox, and uv builds editable sources.
    if environment.is_sandboxed and "sources" in header.uv_settings:
        return _finding(ctx, "note", "not checked, since its sources need building in its sandbox")
    return environment._replace(wheels_only=environment.is_sandboxed, is_sandboxed=False)


def _sandbox_may_write(ctx: Context, folder: Path) -> bool:
    """What the job has left in such a cache cannot be trusted outside of its sandbox."""
    writable = [ctx.state_dir, *map(ctx.path, ctx.job.fields["sandbox"]["write"])]
    places = (folder, *folder.parents)
    return any(
        place.resolve().is_relative_to(each.resolve()) for place in places for each in writable
    )


class _Install:
    def __init__(self, ctx: Context, environment: Environment) -> None:
        self.ctx = ctx
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            launcher("check", environment),
            cwd=ctx.workdir,
            env=ctx.env,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def finding(self) -> Finding | None:
        """None while it runs."""
        if self._process.poll() is None:
            return None
        with self._output:
            self._output.seek(0)
            said = self._output.read().decode(errors="replace").strip().rpartition("\n")[2]
        status, _, message = said.partition(" ")
        if status in _STATUSES:
            return _finding(self.ctx, _STATUSES[status], message)
        return _finding(self.ctx, "error", f"the check ended early: {said or 'it was killed'}")

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._output.close()


def _finding(ctx: Context, status: _Status, message: str) -> Finding:
    return Finding("dependencies", status, f'"{ctx.job.name}": {message}', ctx.job.name)
