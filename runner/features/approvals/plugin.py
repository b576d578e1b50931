"""The field."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from runner.base.times import DAY, MINUTE, parse_duration
from runner.model.job import Job
from runner.model.problem import Problem
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog
from runner.plugins.fields import Duration, JobField, Words, words
from runner.plugins.hookspecs import hookimpl
from runner.registry.targets import resolve_targets

Stage = Literal["run", "deliver"]


class WrittenApproval(msgspec.Struct, forbid_unknown_fields=True):
    before: Stage
    ask: Words = []
    expires: Duration = DAY


class Rule(msgspec.Struct):
    before: Stage
    ask: tuple[str, ...] = ()
    expires: float = DAY


def _parse(value: str | WrittenApproval) -> Rule:
    if isinstance(value, str):
        if (stage := value.strip().lower()) not in ("run", "deliver"):
            raise ValueError(f'"{value}" is not one of run, deliver')
        value = msgspec.convert({"before": stage}, WrittenApproval)
    if (expires := parse_duration(value.expires)) < MINUTE:
        raise ValueError('"expires" must be a minute or more')
    return Rule(value.before, words(value.ask), expires)


APPROVAL = JobField(
    "approval",
    str | WrittenApproval,
    'Wait for a person before "run" or before "deliver".',
    _parse,
    owner="approvals",
)


def rule_of(job: Job) -> Rule | None:
    return msgspec.convert(APPROVAL.of(job), Rule | None, from_attributes=True)


def targets_of(job: Job, rule: Rule, settings: Settings, plugins: Catalog) -> tuple[str, ...]:
    return resolve_targets(rule.ask, settings.channels, plugins) or job.alert


@hookimpl
def runner_check_job(job: Job, plugins: Catalog, settings: Settings) -> Iterator[Problem]:
    if not (APPROVAL.of(job) and (rule := rule_of(job))):
        return
    if job.queue:
        yield Problem(APPROVAL.name, 'cannot hold a run on another host; remove "queue"')
    try:
        if not targets_of(job, rule, settings, plugins):
            unasked = 'asks nobody, so only `runner approvals` shows what waits; set "ask"'
            yield Problem(APPROVAL.name, unasked, "warning")
        elif rule.before == "deliver" and job.alert_is_borrowed and not rule.ask:
            blind = 'asks in the chat that the draft is meant for, and cannot show it; set "ask"'
            yield Problem(APPROVAL.name, blind, "warning")
    except ValueError as error:
        yield Problem(APPROVAL.name, f"ask: {error}")
