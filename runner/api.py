"""All that a plugin may import. docs/plugins.md describes it."""

from importlib import import_module
from typing import TYPE_CHECKING

from runner import __version__ as VERSION
from runner.errors import DeliveryError, JobError, RunnerError, did_you_mean
from runner.extras import import_extra
from runner.files import write_atomically
from runner.http import Reply, check_url
from runner.ledger.spending import Usage
from runner.meter import Reservation
from runner.migration.source import Candidate, Source
from runner.migration.subject import Remark, Subject
from runner.plugins.catalog import Catalog
from runner.plugins.context import Context, Input
from runner.plugins.decorators import (
    agent,
    cli_command,
    collector,
    delivery,
    executor,
    importer,
    tool,
    wrapper,
)
from runner.plugins.extensions import Command, Finding, Recipe, RunEvent
from runner.plugins.hookspecs import hookimpl
from runner.plugins.transport import Attachment, Message, Target, Transport
from runner.registry.core_fields import parse_queue
from runner.registry.fields import JobField, Setting, exact_text, trimmed, words
from runner.registry.model import Job, Problem, Settings
from runner.remote.orders import Order, Progress
from runner.times import format_duration, parse_duration, zone_named

if TYPE_CHECKING:
    from runner.remote.host import Host
    from runner.views.operator import Operator

_ON_USE = {"Host": "runner.remote.host", "Operator": "runner.views.operator"}


def __getattr__(name: str) -> object:
    if name in _ON_USE:
        return getattr(import_module(_ON_USE[name]), name)
    raise AttributeError(f"module 'runner.api' has no attribute {name!r}")


__all__ = [
    "VERSION",
    "Attachment",
    "Candidate",
    "Catalog",
    "Command",
    "Context",
    "DeliveryError",
    "Finding",
    "Host",
    "Input",
    "Job",
    "JobError",
    "JobField",
    "Message",
    "Operator",
    "Order",
    "Problem",
    "Progress",
    "Recipe",
    "Remark",
    "Reply",
    "Reservation",
    "RunEvent",
    "RunnerError",
    "Setting",
    "Settings",
    "Source",
    "Subject",
    "Target",
    "Transport",
    "Usage",
    "agent",
    "check_url",
    "cli_command",
    "collector",
    "delivery",
    "did_you_mean",
    "exact_text",
    "executor",
    "format_duration",
    "hookimpl",
    "import_extra",
    "importer",
    "parse_duration",
    "parse_queue",
    "tool",
    "trimmed",
    "words",
    "wrapper",
    "write_atomically",
    "zone_named",
]
