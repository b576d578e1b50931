"""The field `queue`."""

import re
from collections.abc import Iterator
from typing import Any

from runner.model.problem import Problem
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog
from runner.plugins.fields import JobField
from runner.registry.hooks import RegistryHooks


def parse_queue(value: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", value.strip()):
        raise ValueError("a queue's name is up to 64 letters, digits, dots and dashes")
    return value.strip()


class RemoteFields(RegistryHooks):
    job_fields = (
        JobField("queue", str, "Run it on a host whose worker takes this queue.", parse_queue),
    )

    def complete_job(
        self, values: dict[str, Any], settings: Settings, plugins: Catalog
    ) -> Iterator[Problem]:
        if "queue" in values and not plugins.hook.runner_dispatch.get_hookimpls():
            yield Problem("queue", 'needs a plugin that dispatches, such as "cluster"')
