"""The files of a Hermes home that come with a job."""

import re
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from runner.api import Candidate
from runner_builtins.importers.hermes_home import HermesHome

_MAX_FILE_BYTES = 5 << 20


def files_under(folder: Path, place: str) -> dict[str, Path]:
    """A script may call its neighbours, so they come too."""
    return {f"{place}/{name}": file for name, file in _visible(folder).items() if _fits(file)}


class HomeFiles:
    def __init__(self, home: HermesHome) -> None:
        self._home = home

    @cached_property
    def scripts(self) -> dict[str, Path]:
        place = str(Path("scripts", self._home.profile))
        return files_under(self._home.path / "scripts", place) if self._home.path else {}

    @cached_property
    def _state(self) -> dict[Path, Path]:
        return _visible(self._home.path / "state") if self._home.path else {}

    def add_named(self, candidate: Candidate) -> None:
        """The scripts and state files that the job's prompt, skills and scripts name."""
        fields = candidate.fields
        texts = ["" if fields.get("no_agent") else str(fields.get("prompt", ""))]
        own = f"scripts/{fields.get('script')}"
        for place, file in candidate.files.items():
            if place == own or (place.startswith("skills/") and file.name == "SKILL.md"):
                texts.append(file.read_text(errors="replace"))
        unread = list(self.scripts.values())
        for text in texts:  # It grows, since a helper may name another.
            words = _words(text)
            words |= {f"{name}.py" for name in re.findall(r"\b(?:from|import) (\w+)", text)}
            if named := [file for file in unread if file.suffix and file.name in words]:
                candidate.files |= self.scripts
                unread = [file for file in unread if file not in named]
                texts += [file.read_text(errors="replace") for file in named]
        self._add_state(candidate, "\n".join(texts))

    def _add_state(self, candidate: Candidate, text: str) -> None:
        if not (self._state and "state" in text.lower()):
            return
        # Scripts build paths in pieces: "state" / "tides", or "$STATE/seen.json".
        after_state = re.findall(r"(?i)state(?:_dir)?[\"'})]{0,2} ?[/,] ?[\"']?([\w.*-]+)", text)
        entries, words = {name.rstrip(".") for name in after_state}, _words(text)
        copied = []
        for name, file in self._state.items():
            is_named = any(fnmatchcase(name.parts[0], entry) for entry in entries)
            if is_named or f"state/{name}" in text or (name.suffix and name.name in words):
                place = Path("state", self._home.profile, name)
                if _fits(file):
                    candidate.files[str(place)] = file
                    copied.append(place.parts[2 if self._home.profile else 1])
                else:
                    candidate.notes.append(f"{file} is over 5 MiB; copy it to {place} yourself")
        if copied:
            names, folder = ", ".join(dict.fromkeys(copied)), Path("state", self._home.profile)
            candidate.notes += [
                f"it uses {names} of Hermes's state/; the copy goes to {folder}/",
                "a path into the Hermes home stays as it is until `runner audit --rewrite OLD=NEW`",
            ]


def _words(text: str) -> set[str]:
    return {word.rstrip(".") for word in re.findall(r"[\w.-]+", text)}


def _visible(folder: Path) -> dict[Path, Path]:
    """Hidden files may be credentials."""
    files = {file.relative_to(folder): file for file in sorted(folder.rglob("*")) if file.is_file()}
    return {
        name: file
        for name, file in files.items()
        if not any(re.match(r"\.|__pycache__|node_modules|venv$", part) for part in name.parts)
    }


def _fits(file: Path) -> bool:
    return file.stat().st_size <= _MAX_FILE_BYTES
