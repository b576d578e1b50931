"""Choosing the importer for a source."""

from runner.base.errors import RunnerError
from runner.features.importing.extensions import Importer
from runner.features.importing.source import Candidate, Source
from runner.plugins.catalog import Catalog


def read_source(
    source: Source, format: str | None, plugins: Catalog
) -> tuple[str, list[Candidate]]:
    """Returns the format too."""
    importers = plugins.of(Importer)
    if source.path and not source.path.exists():
        raise RunnerError(f"{source} does not exist")
    if not (source.is_folder or format or source.size):
        raise RunnerError(f"{source} is empty")
    format = format or next((name for name, it in importers.items() if it.recognises(source)), None)
    if not format:
        raise RunnerError(
            f"{source} is in no format that is recognised; name it: --from {'|'.join(importers)}"
        )
    if format not in importers:
        raise RunnerError(plugins.unknown("format", format, importers))
    return format, list(importers[format](source))
