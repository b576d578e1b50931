"""What a person can ask for from afar. A feature lists its `OPERATIONS` in `operations.py`."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from runner.base.errors import RunnerError, did_you_mean
from runner.engine.runtime import Runtime
from runner.ledger.database import Ledger, Transaction
from runner.ledger.jobs import JobState
from runner.model.job import Job
from runner.plugins.features import feature_modules


class Person(NamedTuple):
    name: str
    via: str  # Such as a chat service.
    at: float  # When they asked, by the real clock.
    target: str = ""  # Where a later answer can reach them.


class Operation(NamedTuple):
    """`carry_out` gets the rest of the line, and returns the reply or raises RunnerError."""

    usage: str
    carry_out: Callable[[Runtime, Transaction, str, Person], str]
    may_be_late: bool = False  # Whether it is still carried out when it is heard late.
    takes_reason: bool = False  # Whether free text may follow its number.


def job_named(ledger: Ledger | Transaction, name: str) -> Job:
    """As it was last validated."""
    rows = [row for row in ledger.jobs.all() if row.spec and row.state != JobState.REMOVED]
    if not (row := next((each for each in rows if each.name == name.strip()), None)):
        hint = did_you_mean(name, [each.name for each in rows])
        raise RunnerError(f'there is no job "{name}"{hint}' if name else "name a job")
    return row.job()


@cache
def feature_operations() -> dict[str, Operation]:
    modules = feature_modules("operations")
    return {name: operation for module in modules for name, operation in module.OPERATIONS.items()}
