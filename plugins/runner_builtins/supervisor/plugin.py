"""The supervisor's collectors. The runner commits each one's state together with its message."""

from collections.abc import Callable, Iterator
from pathlib import Path

from runner.api import (
    Context,
    Finding,
    Job,
    Problem,
    cli_command,
    collector,
    hookimpl,
    parse_duration,
)

Duration = str | float
_REST = "30m"
_COLLECTORS = ("supervise", "peer")


@collector("supervise")
def supervise(
    ctx: Context,
    operator: str,
    jobs: list[str] | None = None,
    channel: str | None = None,
    max_age: Duration | None = None,
    min_score: float | None = None,
    allow_repeats: bool = False,
    reviewer: str | None = None,
) -> str:
    """Reviews jobs' outputs or a bot's posts, and escalates what is not clean.

    operator: The person to mention.
    jobs: The jobs whose runs it checks.
    channel: A Discord channel in which it checks the peer's posts.
    max_age: A subject is stale if it has nothing new for this long.
    min_score: The least number that must follow the word "score".
    allow_repeats: Accept an output that is the same as the last.
    reviewer: An agent job that reads what passes the other checks.
    """
    from runner_builtins.supervisor.checks import Criteria
    from runner_builtins.supervisor.review import review

    criteria = Criteria(_seconds(max_age), min_score, allow_repeats)
    return review(
        ctx, operator, jobs or [], channel and ctx.secrets.fill(channel), criteria, reviewer
    )


@collector("peer")
def peer(
    ctx: Context,
    operator: str,
    jobs: list[str] | None = None,
    ask_every: Duration | None = None,
    patience: Duration = "15m",
    rest: Duration = _REST,
    max_age: Duration | None = None,
    min_score: float | None = None,
    allow_repeats: bool = True,
    reviewer: str | None = None,
) -> str:
    """Takes one turn in the talk with a peer bot.

    operator: The person to mention.
    jobs: The jobs to report on; by default all.
    ask_every: How often this side asks.
    patience: Escalate a peer that is silent for this long.
    rest: The least time between two exchanges that the peer opens.
    max_age: A subject is stale if it has nothing new for this long.
    min_score: The least number that must follow the word "score".
    allow_repeats: Accept an output that is the same as the last.
    reviewer: An agent job that reads what passes the other checks.
    """
    from runner_builtins.supervisor.checks import Criteria
    from runner_builtins.supervisor.peer import poll

    criteria = Criteria(_seconds(max_age), min_score, allow_repeats)
    times = parse_duration(patience), parse_duration(rest), _seconds(ask_every)
    return poll(ctx, operator, jobs or [], criteria, reviewer, *times)


@cli_command("supervisor")
def command() -> object:
    from runner_builtins.supervisor.commands import supervisor

    return supervisor


@hookimpl
def runner_check_job(job: Job) -> Iterator[Problem]:
    if job.fields.get("collector") not in _COLLECTORS:
        return
    if job.agent:
        yield Problem("prompt", "would let a model reword the supervisor's messages")
    if "operator" in job.params and str(job.params["operator"]) not in job.mentions:
        yield Problem("mentions", "must list the operator, or an escalation pings nobody")
    seconds = {"rest": parse_duration(_REST)}
    for name in {"max_age", "ask_every", "patience", "rest"} & job.params.keys():
        try:
            seconds[name] = _seconds(job.params[name]) or 0
        except ValueError as error:
            yield Problem(f"params.{name}", str(error))
    if 0 < seconds.get("ask_every", 0) <= seconds["rest"]:
        yield Problem(
            "params.ask_every",
            f'must be longer than "rest" ({_REST} unless set): a peer ignores what comes sooner',
        )


@hookimpl
def runner_status(
    jobs: list[Job], home: Path, checkpoint: Callable[[str], bytes]
) -> Iterator[Finding]:
    for job in jobs:
        if job.fields.get("collector") in _COLLECTORS:
            from runner_builtins.supervisor.findings import open_escalations

            yield from open_escalations(job.name, checkpoint(job.name), home)


def _seconds(duration: Duration | None) -> float | None:
    return None if duration is None else parse_duration(duration)
