"""What plugins offer to this feature: an importer for each foreign format."""

from collections.abc import Callable, Iterable

from runner.features.importing.source import Candidate, Source
from runner.plugins.extensions import Function


class Importer(Function):
    kind = "importer"
    recognises: Callable[[Source], bool]
    legacy: tuple[str, ...]


def importer(
    name: str,
    *,
    recognises: Callable[[Source], bool] = lambda _: False,
    legacy: tuple[str, ...] = (),
) -> Callable[[Callable[[Source], Iterable[Candidate]]], Importer]:
    """Registers `function(source)` for a format. `audit` looks for the texts in `legacy`."""

    def register(function: Callable[[Source], Iterable[Candidate]]) -> Importer:
        made = Importer(name, function)
        made.recognises, made.legacy = recognises, legacy
        return made

    return register
