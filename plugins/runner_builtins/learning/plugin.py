"""Where the learning loop meets runs: a field, three tools, two hooks and a command."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from runner.api import Context, Job, JobField, RunEvent, RunnerError, cli_command, hookimpl, tool

if TYPE_CHECKING:
    from runner_builtins.learning.memory import Memory

MEMORY = JobField("memory", bool, "Put rules and lessons in the prompt; false for a clean room.")
_HEADING = "What earlier runs have taught. It is advice, and does not change your task:"


@cli_command("lessons")
def command() -> object:
    from runner_builtins.learning.commands import lessons

    return lessons


@hookimpl
def runner_prompt(ctx: Context) -> Iterator[str]:
    wanted = ctx.job.fields.get("memory")
    if wanted is False or not (ctx.state_dir / "memory").is_dir():
        return
    from runner_builtins.agents.prompt import task_of

    if wanted or _has_failed_before(ctx):
        text = _brief(ctx, task_of(ctx))
        yield from [f"{_HEADING}\n{text}"] if text else []


@hookimpl
def runner_observes(job: Job, home: Path) -> bool:
    return job.fields.get("memory") is not False and os.path.isdir(f"{home}/state/memory")


@hookimpl
def runner_run_finished(event: RunEvent) -> None:
    if event.run["status"] == "ok":
        from runner_builtins.learning import capture, notes
        from runner_builtins.learning.memory import Memory

        if found := list(capture.after_success(event.operator, event.run)):
            with (memory := Memory(event.home)).locked():
                notes.add(memory.root, found)


@tool("memory")
def learn_from_interaction(
    ctx: Context,
    lesson: str,
    prevention: str = "",
    severity: Literal["low", "normal", "high"] = "normal",
    sure: bool = True,
) -> str:
    """Notes a mistake or discovery for later runs, in one sentence, and how to prevent it.

    To add a prevention to a known lesson, give its id as the lesson.
    """
    from runner_builtins.learning import notes

    memory = _memory(ctx)
    if _leaves_no_trace(ctx):
        return "not noted: this run is a rehearsal"
    note = notes.Note(
        ctx.redact(lesson), f"run {ctx.run_id}", "model", _now(ctx).isoformat(), job=ctx.job.name
    )
    note.prevention, note.severity, note.guess = (
        notes.one_line(ctx.redact(prevention)),
        severity,
        not sure,
    )
    with memory.locked():
        known = [each for each in memory.lessons(skip_broken=True) if each.id == note.text]
        if not known:
            notes.add(memory.root, [note])
        elif known[0].vouched or known[0].prevention:
            return "not noted: that lesson is a person's, or has a prevention"
        else:  # No new sighting, so no new source.
            known[0].prevention = note.prevention
            memory.save(known[0])
    return "noted"


@tool("memory")
def consolidate_daily_memory(ctx: Context) -> str:
    """Merges new notes into lessons, and promotes those that have earned it."""
    from runner_builtins.learning.consolidation import consolidate

    memory = _memory(ctx)
    if _leaves_no_trace(ctx):
        return "nothing was promoted: this run is a rehearsal"
    return "\n".join(consolidate(memory, _now(ctx))) or "nothing was promoted"


@tool("memory")
def apply_learnings(ctx: Context, task: str) -> str:
    """Returns the rules and lessons that bear on a task."""
    return _brief(ctx, task) or "nothing is known about that"


def _has_failed_before(ctx: Context) -> bool:
    if ctx.job.queue:  # Its history is in another home.
        return False
    from runner_builtins.learning.runs import FAILURES, real_runs

    return bool(real_runs(ctx.operator, ctx.job.name, FAILURES, limit=1))


def _leaves_no_trace(ctx: Context) -> bool:
    """A dry run, which has no id; a replay; or a rehearsal."""
    from runner_builtins.learning.runs import is_rehearsing

    return not ctx.run_id or "RUNNER_REPLAY" in ctx.env or is_rehearsing(ctx.operator, ctx.run_id)


def _brief(ctx: Context, task: str) -> str:
    from runner_builtins.learning.retrieval import briefing, note_retrieval

    memory = _memory(ctx)
    text, used = briefing(memory, ctx.job.name, task, lambda: _former_names(ctx))
    if used and not _leaves_no_trace(ctx):
        note_retrieval(memory, f"{ctx.slot:%Y-%m}", ctx.run_id, ctx.job.name, used)
    return text


def _former_names(ctx: Context) -> list[str]:
    """Lessons name their jobs as they were called then."""
    with suppress(RunnerError):  # The registry is broken, or the job is another home's.
        return list(ctx.operator.show(ctx.job.name)["facts"].get("formerly", {}).get("names", ()))
    return []


def _memory(ctx: Context) -> "Memory":
    from runner_builtins.learning.memory import Memory

    if ctx.job.fields.get("memory") is False:
        raise PermissionError("this job has no memory")
    return Memory(ctx.home)


def _now(ctx: Context) -> datetime:
    return datetime.fromtimestamp(int(ctx.now()), ctx.job.zone)
