"""Deciding whether a script needs an environment, and which one. Nothing is installed here."""

import ast
import hashlib
import json
import os
import shutil
import sys
from codecs import BOM_UTF8
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from runner.api import Context, JobError, import_extra
from runner_builtins.executors.dependencies import launch
from runner_builtins.executors.dependencies.environment import Environment
from runner_builtins.executors.dependencies.header import Header, read_header

# The variables that change what is installed. A new password or timeout does not.
_DECISIVE = (
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"),
    *("UV_INDEX_STRATEGY", "UV_EXCLUDE_NEWER", "UV_PRERELEASE", "UV_RESOLUTION", "UV_NO_SOURCES"),
    *("UV_PYTHON", "UV_CONFIG_FILE"),
)


def python_for(ctx: Context, script: Path, source: bytes) -> list[str]:
    """The words that go before the script's path."""
    try:
        header = read_header(script, source)
    except JobError:
        if _missing_import(ctx, script, source):
            raise
        return [sys.executable]  # It may well run there, and `doctor` names the mistake.
    if not (header and header.needs_environment):
        return [sys.executable]
    try:
        return [*launcher("run", environment_for(ctx, script, header)), str(ctx.scratch.failure)]
    except JobError as no_uv:
        if header.dependencies and (module := _missing_import(ctx, script, source)):
            message = f'{script.name} imports "{module}", and {no_uv}'
            raise JobError(message, "missing_extra") from None
        return [sys.executable]


def launcher(action: str, environment: Environment) -> list[str]:
    return [sys.executable, "-P", "-m", launch.__name__, action, json.dumps(environment._asdict())]


def environment_for(ctx: Context, script: Path, header: Header) -> Environment:
    """Raises JobError if it has yet to be installed, and uv is missing."""
    lock = Path(f"{script}.lock")
    locked = lock.read_text(errors="replace") if lock.is_file() else None
    # uv needs the script itself for what lies beside it, but finds no header after a BOM.
    in_place = (header.uv_settings or locked) and not script.read_bytes().startswith(BOM_UTF8)
    settings = {name: ctx.env[name] for name in _DECISIVE if name in ctx.env}
    inputs = [header.text, str(script) if in_place else None, locked, settings]
    inputs += [sys.base_prefix, sys.version, str(ctx.workdir) if settings else None]
    key = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:20]
    environment = Environment(
        folder=str(_cache(ctx) / "tickrunner" / key),
        header=header.text,
        dependencies=header.dependencies,
        wanted_python=ctx.env.get("UV_PYTHON")
        or (sys.executable if header.allows_our_python else header.requires_python),
        script=str(script) if in_place else None,
        is_sandboxed="sandbox" in ctx.job.fields,
    )
    return environment if environment.is_ready else environment._replace(uv=_find_uv(ctx))


def _cache(ctx: Context) -> Path:
    caches = ctx.env.get("XDG_CACHE_HOME") or f"{ctx.env['HOME']}/.cache"
    return ctx.workdir / (ctx.env.get("UV_CACHE_DIR") or f"{caches}/uv")


def _find_uv(ctx: Context) -> str:
    """The extra comes first, since its version is known to be new enough."""
    on_path = shutil.which("uv", path=ctx.env["PATH"])
    try:
        return str(import_extra("uv", "uv").find_uv_bin())
    except (JobError, FileNotFoundError) as error:
        if not on_path:
            raise JobError(str(error), "missing_extra") from None
        return os.path.abspath(on_path)


def _missing_import(ctx: Context, script: Path, source: bytes) -> str | None:
    """A module whose import is sure to fail on tickrunner's own Python."""
    if b"sys.path" in source:
        return None
    modules = []
    with suppress(SyntaxError, ValueError):
        for node in ast.parse(source).body:
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules.append(node.module)
    added = filter(None, ctx.env.get("PYTHONPATH", "").split(":"))
    folders = [str(script.resolve().parent), *(str(ctx.workdir / each) for each in added)]
    for name in (module.partition(".")[0] for module in modules):
        if not (name in sys.modules or PathFinder.find_spec(name, folders) or find_spec(name)):
            return name
    return None
