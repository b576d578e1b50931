"""Adding a recipe's jobs and files to a home."""

from typing import Any

from runner.base.errors import RunnerError
from runner.base.files import write_atomically
from runner.base.home import Home
from runner.engine.editing import editing
from runner.engine.runtime import Runtime
from runner.plugins.extensions import Recipe
from runner.registry.document import read_document
from runner.registry.validate import load_registry


def add_recipe(home: Home, name: str) -> list[dict[str, Any]]:
    """Returns the jobs. Whatever the home already has under the same name is kept."""
    recipes = load_registry(home).plugins.of(Recipe)
    if name not in recipes:
        raise RunnerError(f'there is no recipe "{name}"; choose from {", ".join(sorted(recipes))}')
    folder = recipes[name].folder
    document = read_document(folder / "registry.json")
    with Runtime(home) as runtime, editing(runtime) as draft:
        for job in document["jobs"]:
            draft.add(job)
    for file in folder.glob("*/*.*"):
        copy = home.root / file.relative_to(folder)
        if not copy.exists():
            write_atomically(copy, file.read_bytes())
    return list(document["jobs"])
