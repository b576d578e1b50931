"""Ready-made jobs, one folder for each recipe."""

from pathlib import Path

from runner.api import Recipe, hookimpl


@hookimpl
def runner_register() -> list[Recipe]:
    registries = sorted(Path(__file__).parent.glob("*/registry.json"))
    return [Recipe(registry.parent.name, registry.parent) for registry in registries]
