"""The fields that give a job a prompt, and the settings that limit what models may cost."""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta

from runner.features.agents.extensions import Agent
from runner.model.problem import Problem
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog
from runner.plugins.fields import Count, JobField, Setting, exact_text, trimmed
from runner.registry.hooks import RegistryHooks


def _prompt(value: str) -> str:
    return exact_text(value.strip())


class AgentFields(RegistryHooks):
    job_fields = (
        JobField("no_agent", bool, "Never call a model for this job."),
        JobField("prompt", str, "What the agent is asked to do.", _prompt),
        JobField(
            "prompt_file", str, "A file with the prompt, under prompts/ or at a path.", trimmed
        ),
        JobField("agent", str, "The agent that handles the prompt.", trimmed),
        JobField("max_budget_usd", Annotated[float, Meta(gt=0)], "What one run may cost."),
    )
    settings = (
        Setting("max_parallel_agents", Count, "How many of them may be agent jobs."),
        Setting(
            "daily_budget_usd", Annotated[float, Meta(ge=0)], "What all jobs may cost in a day."
        ),
        Setting("monthly_budget_usd", Annotated[float, Meta(ge=0)], "And in a calendar month."),
    )

    def work_fields(self, values: dict[str, Any]) -> tuple[str, ...]:
        return () if values.get("no_agent") else ("prompt", "prompt_file")

    def complete_job(
        self, values: dict[str, Any], settings: Settings, plugins: Catalog
    ) -> Iterator[Problem]:
        name, agents = values.pop("agent", "builtin"), plugins.of(Agent)
        if any(map(values.get, self.work_fields(values))):
            values["agent"] = name
            if name not in agents:
                yield Problem("agent", plugins.unknown("agent", name, agents))
