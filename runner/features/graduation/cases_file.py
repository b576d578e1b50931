"""The file of cases beside a script, which `--test` runs."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from runner.base.errors import RunnerError
from runner.base.files import write_atomically
from runner.base.home import Home
from runner.features.graduation.cases import Case
from runner.features.graduation.state import Agree
from runner.registry.draft import back_up


class Cases(msgspec.Struct):
    agree: Agree
    cases: list[Case]


def cases_file(script: Path) -> Path:
    return script.with_name(f"{script.stem}.cases.json")


def read_cases(script: Path) -> Cases:
    file = cases_file(script)
    try:
        found = msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=Cases)
    except ValueError as error:
        raise RunnerError(f"{file}: {error}") from None
    if not found.cases:
        raise RunnerError(f"{file}: it has no cases")
    return found


def write_cases(home: Home, script: Path, agree: Agree, runs: Sequence[Case]) -> None:
    """Replaces the recorded cases, and keeps those that a person has added."""
    cases = [Case(run=it.run, slot=it.slot, input=it.input, output=it.output) for it in runs]
    if (file := cases_file(script)).exists():
        back_up(home, file)
        with suppress(RunnerError):
            cases += [each for each in read_cases(script).cases if not each.run]
    write_atomically(file, msgspec.json.format(msgspec.json.encode(Cases(agree, cases))) + b"\n")
