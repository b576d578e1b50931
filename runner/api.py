"""All that a plugin may import. docs/plugins.md describes it."""

from runner import __version__ as VERSION
from runner.errors import DeliveryError, JobError, did_you_mean
from runner.extras import import_extra
from runner.http import Reply, check_url
from runner.ledger.spending import Usage
from runner.meter import Reservation
from runner.plugins.catalog import Catalog
from runner.plugins.context import Context, Input
from runner.plugins.extensions import (
    Command,
    Finding,
    Recipe,
    RunEvent,
    agent,
    collector,
    delivery,
    executor,
    tool,
    wrapper,
)
from runner.plugins.hookspecs import hookimpl
from runner.plugins.transport import Attachment, Message, Target, Transport
from runner.registry.fields import JobField, Setting, exact_text, trimmed, words
from runner.registry.model import Job, Problem, Settings
from runner.times import format_duration, parse_duration

__all__ = [
    "VERSION",
    "Attachment",
    "Catalog",
    "Command",
    "Context",
    "DeliveryError",
    "Finding",
    "Input",
    "Job",
    "JobError",
    "JobField",
    "Message",
    "Problem",
    "Recipe",
    "Reply",
    "Reservation",
    "RunEvent",
    "Setting",
    "Settings",
    "Target",
    "Transport",
    "Usage",
    "agent",
    "check_url",
    "collector",
    "delivery",
    "did_you_mean",
    "exact_text",
    "executor",
    "format_duration",
    "hookimpl",
    "import_extra",
    "parse_duration",
    "tool",
    "trimmed",
    "words",
    "wrapper",
]
