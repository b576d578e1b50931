"""The field `triggers`."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from runner.base.home import Home
from runner.model.job import Job
from runner.model.problem import Finding
from runner.model.settings import Settings
from runner.plugins.fields import JobField, trimmed
from runner.plugins.hookspecs import hookimpl
from runner.secrets import Secrets


class Webhook(msgspec.Struct, forbid_unknown_fields=True):
    secret: str


class Trigger(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    file: str | None = None
    webhook: Webhook | None = None


def _parse(value: Trigger | list[Trigger]) -> list[Trigger]:
    triggers = value if isinstance(value, list) else [value]
    for each in triggers:
        if (each.file is None) == (each.webhook is None):
            raise ValueError('a trigger has either "file" or "webhook"')
        if each.file is not None:
            each.file = trimmed(each.file)
        # It is not quoted, since it may be the secret itself.
        elif each.webhook and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", each.webhook.secret):
            raise ValueError('"secret" must be the name of a variable in .env')
    return triggers


TRIGGERS = JobField(
    "triggers",
    Trigger | list[Trigger],
    'Also run for each {"file": PATTERN} or {"webhook": {"secret": NAME}}.',
    _parse,
    travels=False,
    owner="events",
)


def patterns_of(job: Job) -> list[str]:
    return [each["file"] for each in TRIGGERS.of(job, ()) if "file" in each]


def secret_names_of(job: Job) -> list[str]:
    return [each["webhook"]["secret"] for each in TRIGGERS.of(job, ()) if "webhook" in each]


@hookimpl
def runner_status(jobs: list[Job], home: Path, settings: Settings) -> Iterator[Finding]:
    """The sender is told no more than any stranger, so the cause must show here."""
    names = {job.name: names for job in jobs if (names := secret_names_of(job))}
    secrets = Secrets(Home(home), settings) if names else None
    for job, own in names.items():
        for name in (each for each in own if secrets and not secrets.get(each)):
            message = f'"{job}" refuses its webhooks, since .env has no {name}.'
            yield Finding("webhook", "error", message, job)
