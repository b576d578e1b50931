"""`audit --rewrite`: replacing text in the registry, and in the home's scripts and prompts."""

from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path
from typing import Any

from runner.base.home import Home
from runner.base.text import map_texts
from runner.features.importing.audit import own_subjects
from runner.features.importing.subject import NOT_EXECUTED
from runner.registry.document import dump_document
from runner.secrets import without_secrets

Changes = dict[Path, tuple[bytes, bytes]]  # Before and after.


def rewrite(home: Home, document: dict[str, Any], pairs: list[tuple[str, str]]) -> Changes:
    """Changes the document in place, and writes nothing."""

    def replaced(text: str) -> str:
        for old, new in pairs:
            text = text.replace(old, new)
        return text

    subjects = own_subjects(home, document)
    before = dump_document(document)
    for job in [document.get("defaults") or {}, *document["jobs"]]:
        for field in job.keys() - NOT_EXECUTED if isinstance(job, dict) else ():
            job[field] = map_texts(job[field], replaced)
    subjects += own_subjects(home, document)  # A rewritten path may now name a script of the home.
    changes = {}
    for file in dict.fromkeys(file for subject in subjects for file in subject.files.values()):
        if file.is_file() and file.resolve().is_relative_to(home.root):
            text = (content := file.read_bytes()).decode(errors="surrogateescape")
            changes[file] = content, replaced(text).encode(errors="surrogateescape")
    changes[home.registry] = before, dump_document(document)
    return {file: pair for file, pair in changes.items() if pair[0] != pair[1]}


def diff(home: Home, changes: Changes) -> Iterator[str]:
    for file, versions in changes.items():
        name = str(file.relative_to(home.root) if file.is_relative_to(home.root) else file)
        before, after = (each.decode(errors="replace").splitlines() for each in versions)
        yield from map(without_secrets, unified_diff(before, after, name, name, lineterm="", n=1))
