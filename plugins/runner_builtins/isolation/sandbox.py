"""`sandbox`: bubblewrap, with a read-only root, secrets hidden, and no network unless asked."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import msgspec

from runner.api import Context, JobError, JobField, wrapper

# In the user's own folder.
_CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config", ".netrc", ".pgpass"),
    *(".git-credentials", ".npmrc", ".pypirc", ".claude", ".claude.json", ".codex", ".hermes"),
    *(".openclaw", ".runner", ".bash_history", ".zsh_history"),
)


class Options(msgspec.Struct, forbid_unknown_fields=True):
    network: bool = False
    write: list[str] = []


def _options(value: bool | Options) -> Any:
    return msgspec.to_builtins(value if isinstance(value, Options) else Options())


SANDBOX = JobField("sandbox", bool | Options, 'true, or {"network", "write": [paths]}.', _options)


@wrapper("sandbox")
def confine(ctx: Context, argv: list[str]) -> list[str]:
    """Runs a command in bubblewrap."""
    bwrap, options = shutil.which("bwrap", path=ctx.env["PATH"]), ctx.job.fields["sandbox"]
    if not bwrap:
        raise JobError("the sandbox needs bubblewrap (bwrap), which is missing", "no_sandbox")
    scratch, user = ctx.scratch, Path(ctx.env["HOME"])
    if scratch.folder.exists():
        scratch.failure.touch()
    # Collectors run on our own code, which an editable install keeps outside the prefix.
    code = [sys.prefix, *sys.modules["runner"].__path__, *sys.modules["runner_builtins"].__path__]
    needed = [ctx.home, ctx.workdir, *map(Path, code), Path("/etc/resolv.conf")]
    writable = [ctx.state_dir, *map(ctx.path, options["write"])]
    # Later mounts cover earlier ones. /run and /tmp hold sockets, which work even when read-only.
    return [
        *(bwrap, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
        *("--tmpfs", "/tmp", "--tmpfs", "/run"),
        *_hidden([user / name for name in _CREDENTIALS]),
        *_mounts(
            "--ro-bind-try",
            [path for path in needed if path not in (user, Path("/"), Path("/tmp"))],
        ),
        *_mounts("--bind-try", writable),
        *_hidden(
            [*(ctx.home / name for name in (".env", "var", ".tickrunner")), ctx.workdir / ".env"]
        ),
        *_mounts("--ro-bind-try", [scratch.context, scratch.event]),
        *_mounts("--bind-try", [scratch.checkpoint, scratch.failure, scratch.output]),
        *("--chdir", str(ctx.workdir), "--unshare-all", *(["--share-net"] * options["network"])),
        *("--cap-drop", "ALL", "--die-with-parent", "--new-session", "--", *argv),
    ]


def _mounts(flag: str, paths: list[Path]) -> list[str]:
    return [
        word for path in dict.fromkeys(map(os.path.realpath, paths)) for word in (flag, path, path)
    ]


def _hidden(paths: list[Path]) -> list[str]:
    words = []
    for path in filter(os.path.exists, dict.fromkeys(map(os.path.realpath, paths))):
        words += ["--tmpfs", path] if os.path.isdir(path) else ["--dev-bind", os.devnull, path]
    return words
