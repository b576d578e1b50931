"""All that a plugin may import. docs/plugins.md describes it."""

from runner import __version__ as VERSION
from runner.errors import DeliveryError, JobError
from runner.extras import import_extra
from runner.http import Reply, check_url
from runner.plugins.catalog import Catalog
from runner.plugins.context import Context
from runner.plugins.extensions import Command, Finding, RunEvent, collector, delivery, executor
from runner.plugins.hookspecs import hookimpl
from runner.plugins.transport import Attachment, Message, Target, Transport
from runner.registry.fields import JobField, Setting, exact_text, trimmed
from runner.registry.model import Job, Problem
from runner.times import format_duration, parse_duration

__all__ = [
    "VERSION",
    "Attachment",
    "Catalog",
    "Command",
    "Context",
    "DeliveryError",
    "Finding",
    "Job",
    "JobError",
    "JobField",
    "Message",
    "Problem",
    "Reply",
    "RunEvent",
    "Setting",
    "Target",
    "Transport",
    "check_url",
    "collector",
    "delivery",
    "exact_text",
    "executor",
    "format_duration",
    "hookimpl",
    "import_extra",
    "parse_duration",
    "trimmed",
]
