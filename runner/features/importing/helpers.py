"""Finding the scripts that a job names, and those that they name in turn."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from runner.base.home import Home
from runner.features.importing.subject import Subject

_SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php")
_SYSTEM_FOLDERS = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/dev/", "/proc/", "/sys/")
_MAX_BYTES = 5 << 20


def add_helpers(subject: Subject, home: Home) -> None:
    """`home` is the folder that the job's relative paths start at."""
    workdir = subject.fields.get("workdir")
    folders = [_path(workdir, home, home.root)] if isinstance(workdir, str) else []
    folders += [home.root, home.root / "scripts"]
    texts = subject.texts()
    unread = [(texts.get(field, ""), folders) for field in ("command", "require")]
    unread.append((subject.prompt, folders))
    unread += [
        (texts.get(field, ""), [file.parent, *folders])
        for field, file in subject.files.items()
        if field != "prompt_file"
    ]
    seen = set(map(os.path.realpath, subject.files.values()))
    while unread:
        for file in _scripts_in(*unread.pop(), home):
            if (real := os.path.realpath(file)) in seen:
                continue
            seen.add(real)
            # The key must differ from those of the job's fields and other files.
            key = file.name if file.suffix and file.name not in subject.files else str(file)
            subject.files[key] = file
            unread.append((file.read_text(errors="replace"), [file.parent, *folders]))


def _scripts_in(text: str, folders: list[Path], home: Home) -> Iterator[Path]:
    entered = re.findall(r"\bcd +[\"']?([\w~$./{}@+-]+)", text)
    folders = [*(_path(name, home, folders[0]) for name in dict.fromkeys(entered)), *folders]
    names = [word.rstrip(".") for word in re.findall(r"[\w~$./{}@+-]+", text)]
    names += re.findall(r"[\"']([~$/.][^\"'\n]{1,300})[\"']", text)  # A path with spaces.
    names += [f"{name}.py" for name in re.findall(r"(?m)^[ \t]*(?:from|import) (\w+)", text)]
    for name in dict.fromkeys(names):
        if name.startswith("//"):  # The rest of a URL.
            continue
        places = []
        if name.endswith(_SUFFIXES) or "/" in name:
            places += [_path(name, home, folder) for folder in folders]
        if name.endswith(_SUFFIXES):  # Its folder may be computed, as in "$DIR/lib.sh".
            tails = (name.partition("/")[2].lstrip("/"), name.rpartition("/")[2])
            places += [folder / tail for tail in tails for folder in folders]
        if found := next(filter(_is_script, dict.fromkeys(places)), None):
            yield Path(os.path.normpath(found))


def _path(name: str, home: Home, folder: Path) -> Path:
    name = re.sub(r"^\$(HOME\b|\{HOME\})", "~", name)
    name = re.sub(r"^\$(RUNNER_HOME\b|\{RUNNER_HOME\})", lambda _: str(home.root), name)
    return home.resolve(name) if name.startswith("~") else folder / name


def _is_script(file: Path) -> bool:
    with suppress(OSError, ValueError):
        if str(file).startswith(_SYSTEM_FOLDERS) or not file.is_file():
            return False
        with file.open("rb") as content:
            is_code = file.suffix in _SUFFIXES or content.read(2) == b"#!"
        return is_code and file.stat().st_size <= _MAX_BYTES
    return False
