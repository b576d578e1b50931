"""The fields and settings that come with the runner: the kernel's own, then its features'."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from runner.base.times import FOREVER, HOUR, MINUTE, parse_duration, parse_span, zone_named
from runner.model.job import LOCAL
from runner.model.settings import Retention
from runner.plugins.fields import (
    Count,
    Duration,
    JobField,
    Setting,
    Words,
    exact_text,
    parse_name,
    trimmed,
    words,
)
from runner.registry.hooks import registry_hooks
from runner.schedules.forms import WrittenSchedule


def _zone(value: str) -> str:
    zone_named(name := trimmed(value))
    return name


def _duration_or_forever(value: Duration) -> float:
    return FOREVER if str(value).strip().lower() == "forever" else parse_duration(value)


def _timeout(value: Duration) -> float:
    if seconds := _duration_or_forever(value):
        return seconds
    raise ValueError('must be above 0; "forever" sets no limit')


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f'"{name.partition("=")[0]}" must be the name of a variable, and no more')
    return name


def _env(value: dict[str, str | int | float]) -> dict[str, str]:
    return {_variable(name.strip()): exact_text(text) for name, text in value.items()}


def _secrets(value: Words) -> tuple[str, ...]:
    return tuple(map(_variable, words(value)))


class WrittenRetention(msgspec.Struct, forbid_unknown_fields=True):
    max_age: Duration = Retention().max_age
    max_mb: Annotated[float, Meta(gt=0)] = Retention().max_mb


def _retention(value: WrittenRetention) -> Retention:
    return Retention(_duration_or_forever(value.max_age), value.max_mb)


def _path(value: Words) -> str:
    return trimmed(value if isinstance(value, str) else ":".join(value))


def _send_timeout(value: Duration) -> float:
    if 0 < (seconds := parse_duration(value)) <= HOUR:
        return seconds
    raise ValueError("must be above 0, and an hour at most")


def _send_gap(value: Duration) -> float:
    if (seconds := parse_duration(value)) <= MINUTE:
        return seconds
    raise ValueError("must be a minute at most")


def _ids(value: "_Ids") -> tuple[str, ...]:
    return words(list(map(str, value)) if isinstance(value, list) else str(value))


_Ids = str | int | list[str | int]

JOB_FIELDS = (
    JobField("name", str, "The job's identity: unique text in any language.", parse_name),
    JobField("description", str, "A note for people."),
    JobField("tags", Words, "Labels to select jobs by.", words),
    JobField("enabled", bool, "False pauses the job."),
    JobField("meta", Any, "Anything you like; the runner only keeps it."),
    JobField(
        "schedule",
        WrittenSchedule,
        'Cron, "@daily", "every 30m" or an ISO time; as a flag, also "in 2h" or "tomorrow 9am".',
    ),
    JobField("timezone", str, "The zone of the schedule, such as Europe/Berlin.", _zone),
    JobField("jitter", Duration, "Start up to this much after each slot.", parse_duration),
    JobField("quiet_hours", str, 'Skip slots in this span, as "22:00-07:00".', parse_span),
    JobField("max_runs", Count, "Stop after this many scheduled slots have started."),
    JobField("catch_up", str, "Which passed-over slots run.", choices=("latest", "all")),
    JobField("max_late", Duration, "A slot later than this is missed.", _duration_or_forever),
    JobField("overlap", str, "What a slot does while the job is live.", choices=("skip", "queue")),
    JobField("timeout", Duration, "Kill a run after this long.", _timeout, cleared=FOREVER),
    JobField("retries", Annotated[int, Meta(ge=0, le=100)], "Further attempts after a failure."),
    JobField("retry_delay", Duration, "The wait before a retry; it doubles.", parse_duration),
    JobField("executor", str, "The executor plugin that starts the job.", trimmed),
    JobField("params", dict[str, Any], "Arguments for the collector or executor."),
    JobField("workdir", str, "The working folder.", trimmed),
    JobField("env", dict[str, str | int | float], "Extra environment variables.", _env),
    JobField("secrets", Words, "Names of variables to pass from .env.", _secrets),
    JobField("silence", str, "How markers silence output.", choices=("strict", "loose", "never")),
    JobField("save_to", str, "A file to replace with each real output.", trimmed),
    JobField("deliver", Words, "Where output goes.", lambda value: words(value) or (LOCAL,)),
    JobField("format", str, "How chats are to read the output.", choices=("text", "markdown")),
    JobField("template", str, "Wraps the message; {output} is the job's output.", exact_text),
    JobField("mentions", _Ids, "The users and roles that the output may ping.", _ids),
    *(field for feature in registry_hooks() for field in feature.job_fields),
)

SETTINGS = (
    Setting("timezone", str, "The zone of jobs that name none.", _zone),
    Setting("path", Words, "PATH for jobs.", _path),
    Setting("max_parallel", Count, "How many jobs may run at once."),
    Setting("retention", WrittenRetention, "How much history to keep.", _retention),
    Setting("disabled_plugins", Words, "Plugins that are not loaded.", words),
    Setting("send_timeout", Duration, "How long a service may take to answer.", _send_timeout),
    Setting("send_gap", Duration, "The pause between messages to a chat.", _send_gap),
    *(setting for feature in registry_hooks() for setting in feature.settings),
)
