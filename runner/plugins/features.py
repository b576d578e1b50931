"""Finding the features: the folders under `runner/features/`, none of which the kernel names.

A feature attaches to a layer by having the module that this layer asks for. Deleting the folder
removes the feature.
"""

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TypeVar

Hooks = TypeVar("Hooks")

FOLDER = Path(__file__).parents[1] / "features"


@cache
def feature_modules(name: str) -> list[ModuleType]:
    """`features/*/NAME.py`, in the order of the folders' names."""
    features = sorted(file.parent.name for file in FOLDER.glob(f"*/{name}.py"))
    return [import_module(f"runner.features.{feature}.{name}") for feature in features]


def feature_hooks(name: str, base: type[Hooks]) -> list[Hooks]:
    """An instance of each subclass of `base` that those modules define."""
    return [
        value()
        for module in feature_modules(name)
        for value in vars(module).values()
        if isinstance(value, type) and base in value.__bases__
    ]
