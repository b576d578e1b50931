"""The toolset `file`, confined to the job's workdir and `state/`."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.api import Context, tool

_MAX_READ = 4 << 20
_PAGE = 12_000
# What the runner executes or obeys. A model that could write these could do anything.
_OURS = (
    "registry.json",
    "scripts",
    "plugins",
    "prompts",
    "skills",
    "state/memory",
    "state/supervisor",
)


@tool("file")
def read_file(ctx: Context, path: str, offset: int = 0) -> str:
    """Returns a text file's content, from a character offset."""
    real = _allowed(ctx, path)
    source = copy if (copy := _in_scratch(ctx, real)) and copy.exists() else real
    with open(_regular(source), encoding="utf-8-sig", errors="replace") as file:
        text = ctx.redact(file.read(_MAX_READ))  # Before paging, which could halve a secret.
    end = max(0, offset) + _PAGE
    more = f"\n[continues at offset {end} of {len(text)}]" if end < len(text) else ""
    return text[max(0, offset) : end] + more


@tool("file")
def list_files(ctx: Context, path: str = ".") -> str:
    """Lists a folder."""
    entries = sorted(_allowed(ctx, path).iterdir())
    return "\n".join(each.name + "/" * each.is_dir() for each in entries) or "[empty]"


@tool("file")
def write_file(ctx: Context, path: str, content: str, append: bool = False) -> str:
    """Writes a text file. Files that are to last belong in state/."""
    real = _allowed(ctx, path, writing=True)
    file = _in_scratch(ctx, real) or real
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(_regular(file), "a" if append else "w", encoding="utf-8") as opened:
        return f"wrote {opened.write(content)} characters to {path}"


def stays_in_scratch(ctx: Context, name: str, arguments: dict[str, Any]) -> bool:
    """Whether a replay can make this call itself: a write, or a read of what it has written."""
    called = ctx.plugins.offered("tool").get(name)
    if called is read_file:
        with suppress(OSError, ValueError):
            copy = _in_scratch(ctx, _allowed(ctx, arguments["path"]))
            return bool(copy and copy.exists())
    return called is write_file and "RUNNER_REPLAY" in ctx.env


def _in_scratch(ctx: Context, path: Path) -> Path | None:
    if not (scratch := ctx.env.get("RUNNER_REPLAY")):
        return None
    home = ctx.home.resolve()
    return Path(scratch, path.relative_to(home if path.is_relative_to(home) else path.anchor))


def _allowed(ctx: Context, named: str, *, writing: bool = False) -> Path:
    base = ctx.home if Path(named).parts[:1] == ("state",) else ctx.workdir
    path = (base / named).resolve()
    root = next((each for each in (ctx.state_dir, ctx.workdir) if _within(path, each)), None)
    if not root:
        raise PermissionError(f"{named} is outside the job's workdir and state/")
    runners_own = (ctx.home / name for name in ("var", ".env", ".tickrunner"))
    if path.name.lower().startswith(".env") or _within(path, *runners_own):
        raise PermissionError(f"{named} is private")
    if writing:
        is_hidden = any(part.startswith(".") for part in path.parts[len(root.resolve().parts) :])
        is_program = path.is_file() and os.access(path, os.X_OK)
        ours = [ctx.home / name for name in _OURS]
        if is_hidden or is_program or _within(path, *ours, *_registered(ctx)):
            raise PermissionError(f"{named} is not writable; write under state/")
    return path


def _registered(ctx: Context) -> list[Path]:
    """Scripts and prompts may lie anywhere, and need no run bit."""
    registry = (ctx.home / "registry.json").read_text(encoding="utf-8-sig")
    names = re.findall(r'"(?:script|prompt_file)"\s*:\s*("(?:[^"\\]|\\.)+")', registry)
    return [ctx.path(json.loads(name).strip()) for name in names]


def _within(path: Path, *places: Path) -> bool:
    """By identity too, which sees through hard links and file systems that ignore case."""
    existing = [each for each in (path, *path.parents) if each.exists()]
    return any(
        path.is_relative_to(place.resolve())
        or (place.exists() and any(map(place.samefile, existing)))
        for place in places
    )


def _regular(path: Path) -> Path:
    if path.exists() and not path.is_file():
        raise OSError(f"{path.name} is not a regular file")
    return path
