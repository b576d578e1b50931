"""Warnings for jobs that are resumed, since imported jobs wait paused until someone has looked."""

from collections.abc import Iterator
from contextlib import suppress

from runner.base.home import Home
from runner.registry.document import read_document
from runner.registry.validate import Registry
from runner.views.hooks import ViewHooks


class ImportViews(ViewHooks):
    def check_resumed(self, home: Home, registry: Registry, names: set[str]) -> Iterator[str]:
        from runner.features.importing.audit import audit, own_subjects

        everyone = own_subjects(home, read_document(home.registry))
        resumed = [subject for subject in everyone if subject.name in names]
        for finding in audit(resumed, (), registry.plugins)["findings"]:
            yield f'"{finding["job"]}": {finding["message"]}'
        for subject in resumed:
            with suppress(LookupError, TypeError):
                for need in subject.fields["meta"]["imported"]["needs"]:
                    yield f'"{subject.name}": when it was imported, {need}'
