"""What `status`, `why`, `validate` and a dry run say about agents and their cost."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from runner.features.agents import store
from runner.features.agents.extensions import Agent, prepare_agent
from runner.features.agents.reasons import AgentReason
from runner.ledger.database import Ledger
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.problem import Problem
from runner.model.settings import Settings
from runner.plugins.context import Context
from runner.views.hooks import READ_LOGS, VALIDATE, Advice, ViewHooks

_ADVICE: dict[str, Advice] = {
    AgentReason.BUDGET_HELD: Advice(
        None, 'Give the jobs that have a queue a smaller "max_budget_usd".'
    ),
    AgentReason.BUDGET: Advice(
        "model", "`runner costs` shows the spending. Raise that budget, or shorten the input."
    ),
    AgentReason.EMPTY_REPLY: Advice("model", READ_LOGS),
    # The built-in agents fail with the rest.
    **dict.fromkeys(("request_refused", "bad_reply", "agent_failed"), Advice("model", READ_LOGS)),
    **dict.fromkeys(("bad_prompt", "unpriced_model"), Advice("model", VALIDATE)),
    **dict.fromkeys(
        ("quota", "cooldown"),
        Advice(
            "model", "Top up the provider's account; `runner run {job}` then ends the cooldown."
        ),
    ),
    **dict.fromkeys(
        ("rate_limit", "provider_down", "no_answer"),
        Advice("model", 'Give it "fallback_models" or "retries".'),
    ),
    "max_turns": Advice(
        "model", '`runner logs {job}` shows what it tried. Narrow the prompt, or raise "max_turns".'
    ),
    "bad_key": Advice("model", "Check the provider's key in .env."),
    "tool_denied": Advice("model", 'Add the tool to "enabled_toolsets".'),
}


class AgentViews(ViewHooks):
    advice = _ADVICE

    def status(
        self, ledger: Ledger, settings: Settings, now: float
    ) -> tuple[dict[str, Any], list[str]]:
        today = datetime.fromtimestamp(now, settings.zone).date().isoformat()
        first = f"{today[:8]}01"
        spending = {
            "today_usd": round(store.between(ledger, today, today)[0], 6),
            "month_usd": round(store.between(ledger, first, today)[0], 6),
            "daily_budget_usd": settings.daily_budget_usd,
            "monthly_budget_usd": settings.monthly_budget_usd,
            "some_unknown": store.has_unpriced(ledger, first, today),
        }
        return {"spending": spending}, []

    def step_of(self, run: dict[str, Any]) -> str | None:
        return "model" if run["status"] == Status.TIMEOUT and run["usage"] else None

    def costs_by_job(self, ledger: Ledger, first_day: str) -> dict[str, float]:
        rows = store.totals(ledger, "job", first_day, "9999-12-31")
        return {row["job"]: row["known_usd"] for row in rows}

    def costs_of_runs(self, ledger: Ledger, job: Job, run_ids: list[int]) -> dict[int, float]:
        return store.of_runs(ledger, run_ids) if job.agent else {}

    def preview(self, context: Context) -> dict[str, Any]:
        name = context.job.agent
        return {"agent": name, **(context.plugins.of(Agent)[name].preview(context) if name else {})}

    def check_start(self, context: Context) -> Iterator[Problem]:
        if name := context.job.agent:
            yield from context.plugins.of(Agent)[name].advise(context)
            prepare_agent(context)
