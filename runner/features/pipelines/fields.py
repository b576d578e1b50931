"""The fields that link a job to other jobs, or make it conditional."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from runner.base.times import parse_duration
from runner.features.pipelines.links import dependants, link_problems
from runner.model.job import Gate, Job
from runner.model.problem import Problem
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog
from runner.plugins.fields import Duration, JobField, Words, exact_text, trimmed, words
from runner.registry.hooks import RegistryHooks


def _names(value: Words) -> tuple[str, ...]:
    """Not comma-separated, since a name may have a comma."""
    return words([value] if isinstance(value, str) else value)


class WrittenGate(msgspec.Struct, forbid_unknown_fields=True):
    file: str | None = None
    equals: str | None = None
    max_age: Duration | None = None
    newer_than: str | None = None
    command: str | list[str] | None = None
    report: bool = False


def _gates(value: WrittenGate | list[WrittenGate]) -> tuple[Gate, ...]:
    return tuple(map(_gate, value if isinstance(value, list) else [value]))


def _gate(gate: WrittenGate) -> Gate:
    about_a_file = (gate.file, gate.equals, gate.max_age, gate.newer_than) != (None,) * 4
    if gate.command and not about_a_file:
        argv = ["/bin/sh", "-c", gate.command] if isinstance(gate.command, str) else gate.command
        return Gate(command=list(map(exact_text, argv)), report=gate.report)
    if gate.command or not gate.file:
        raise ValueError('a gate has either "command", or "file" and conditions on it')
    max_age = None if gate.max_age is None else parse_duration(gate.max_age)
    return Gate(trimmed(gate.file), gate.equals, max_age, gate.newer_than, None, gate.report)


class PipelineFields(RegistryHooks):
    job_fields = (
        JobField("after", Words, "Run when one of these jobs has real output.", _names),
        JobField(
            "context_from", Words, 'Jobs, or "self", whose last output this one gets.', _names
        ),
        JobField("context_max_age", Duration, "Skip if that output is older.", parse_duration),
        JobField("require", WrittenGate | list[WrittenGate], "Skip unless these hold.", _gates),
        JobField("only_if_changed", bool, "Skip if the collected text is as it was last time."),
    )
    link_fields = ("after", "context_from")

    def complete_job(
        self, values: dict[str, Any], settings: Settings, plugins: Catalog
    ) -> Iterator[Problem]:
        if values.get("only_if_changed") and values.get("agent") and not values["executor"]:
            yield Problem("only_if_changed", "needs a step that collects text")

    def check_links(self, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Problem]]:
        return link_problems(jobs)

    def derive_settings(self, jobs: list[Job]) -> dict[str, Any]:
        return {"dependants": dependants(jobs)}
