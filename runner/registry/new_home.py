"""Creating the files of a new home."""

import os
from pathlib import Path

from runner.base.home import Home
from runner.templates import template

# File -> (template, mode)
FILES = {
    "registry.json": ("empty_registry.json", 0o644),
    ".env": ("env", 0o600),
    ".gitignore": ("gitignore", 0o644),
}
EXAMPLE = {"registry.json": ("registry.json", 0o644), "scripts/hello.sh": ("hello.sh", 0o644)}


def create_home(home: Home, *, with_example: bool) -> list[str]:
    """Returns the files that were missing."""
    home.root.mkdir(parents=True, exist_ok=True)
    home.prepare()
    for name in ("scripts", "plugins"):
        (home.root / name).mkdir(exist_ok=True)
    files = FILES | (EXAMPLE if with_example else {})
    return [name for name in files if _create(home.root / name, *files[name])]


def _create(path: Path, template_name: str, mode: int) -> bool:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except FileExistsError:
        return False
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(template(template_name))
    return True
