"""All that a plugin may import. docs/plugins.md describes it."""

from runner.errors import DeliveryError, JobError
from runner.plugins.catalog import Catalog
from runner.plugins.context import Context
from runner.plugins.extensions import Command, Message, collector, delivery, executor
from runner.plugins.hookspecs import hookimpl
from runner.registry.fields import JobField, Setting, exact_text, trimmed
from runner.registry.model import Job, Problem
from runner.times import format_duration, parse_duration

__all__ = [
    "Catalog",
    "Command",
    "Context",
    "DeliveryError",
    "Job",
    "JobError",
    "JobField",
    "Message",
    "Problem",
    "Setting",
    "collector",
    "delivery",
    "exact_text",
    "executor",
    "format_duration",
    "hookimpl",
    "parse_duration",
    "trimmed",
]
