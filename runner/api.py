"""All that a plugin may import. docs/api.md describes it."""

from importlib import import_module
from typing import TYPE_CHECKING

from runner import __version__ as VERSION
from runner.base.errors import DeliveryError, JobError, RunnerError, did_you_mean
from runner.base.extras import import_extra
from runner.base.files import write_atomically
from runner.base.text import dollars, without_terminal_codes
from runner.base.times import format_duration, parse_duration, zone_named
from runner.http import Reply, check_url
from runner.meter import Reservation, Usage
from runner.model.decisions import Event, Hold, Limit, Skip, Wake
from runner.model.job import Job
from runner.model.message import Action
from runner.model.problem import Finding, Problem
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog
from runner.plugins.context import Command, Context, Input, RunEvent
from runner.plugins.decorators import cli_command, collector, delivery, executor, wrapper
from runner.plugins.extensions import Recipe
from runner.plugins.features import FOLDER
from runner.plugins.fields import JobField, Setting, exact_text, trimmed, words
from runner.plugins.hookspecs import hookimpl
from runner.plugins.transport import Attachment, Heard, Message, Post, Target, Transport

if TYPE_CHECKING:
    from runner.features.agents.extensions import agent, tool
    from runner.features.importing.extensions import importer
    from runner.features.importing.source import Candidate, Source
    from runner.features.importing.subject import Remark, Subject
    from runner.features.remote.fields import parse_queue
    from runner.features.remote.host import Host
    from runner.features.remote.orders import Order, Progress
    from runner.views.operator import Operator

# These are imported on use, since they are slow to load or their feature may have been deleted.
_ON_USE = {
    "Operator": "views.operator",
    **dict.fromkeys(("agent", "tool"), "features.agents.extensions"),
    "importer": "features.importing.extensions",
    **dict.fromkeys(("Candidate", "Source"), "features.importing.source"),
    **dict.fromkeys(("Remark", "Subject"), "features.importing.subject"),
    "parse_queue": "features.remote.fields",
    "Host": "features.remote.host",
    **dict.fromkeys(("Order", "Progress"), "features.remote.orders"),
}


def __getattr__(name: str) -> object:
    if name in _ON_USE:
        return getattr(import_module(f"runner.{_ON_USE[name]}"), name)
    raise AttributeError(f"module 'runner.api' has no attribute {name!r}")


__all__ = [
    "VERSION",
    "Action",
    "Attachment",
    "Candidate",
    "Catalog",
    "Command",
    "Context",
    "DeliveryError",
    "Event",
    "Finding",
    "Heard",
    "Hold",
    "Host",
    "Input",
    "Job",
    "JobError",
    "JobField",
    "Limit",
    "Message",
    "Operator",
    "Order",
    "Post",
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
    "Skip",
    "Source",
    "Subject",
    "Target",
    "Transport",
    "Usage",
    "Wake",
    "agent",
    "check_url",
    "cli_command",
    "collector",
    "delivery",
    "did_you_mean",
    "dollars",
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
    "without_terminal_codes",
    "words",
    "wrapper",
    "write_atomically",
    "zone_named",
]

if not TYPE_CHECKING:  # `import *` must still work when a feature's folder has been deleted.
    for _name, _module in _ON_USE.items():
        if not (FOLDER.parent / f"{_module.replace('.', '/')}.py").exists():
            __all__.remove(_name)
