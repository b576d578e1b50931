"""Snoozing a job's alerts, for the command and for `/snooze`."""

from runner.base.errors import RunnerError
from runner.base.times import parse_duration, wall_time
from runner.engine.operations import Operation, Person, job_named
from runner.engine.runtime import Runtime
from runner.features.alerts.incidents import SNOOZES
from runner.ledger.database import Transaction


def snooze(runtime: Runtime, tx: Transaction, name: str, duration: str) -> tuple[float, str]:
    """Returns until when, and that in words."""
    job = job_named(tx, name)
    try:
        seconds = 0 if duration.lower() == "off" else parse_duration(duration)
    except ValueError as error:
        raise RunnerError(str(error)) from None
    until = runtime.clock.now() + seconds
    tx.remember(SNOOZES, tx.memory(SNOOZES) | {job.name: until})
    state = f"snoozed until {wall_time(until, job.zone)}" if seconds else "on again"
    return until, f'The alerts of "{job.name}" are {state}.'


def _snooze(runtime: Runtime, tx: Transaction, words: str, _: Person) -> str:
    name, _space, duration = words.rpartition(" ")
    if not name or tx.jobs.named(words) or duration.isdigit():
        raise RunnerError("give a job and a time with its unit, as in /snooze backup 4h")
    return snooze(runtime, tx, name, duration)[1]


OPERATIONS = {"snooze": Operation("JOB 4h", _snooze)}
