"""Reviewing jobs' outputs, and another bot's posts."""

from datetime import datetime
from typing import Any

from runner.api import Context, JobError, RunnerError
from runner_builtins.supervisor.channel import Channel
from runner_builtins.supervisor.checks import (
    Criteria,
    Objection,
    Work,
    digest,
    objection_to,
    proposal_in,
)
from runner_builtins.supervisor.findings import fails_by_escalation, without_findings
from runner_builtins.supervisor.protocol import (
    ESCALATION,
    MAX_BODY,
    body_of,
    is_about_the_talk,
    message,
)
from runner_builtins.supervisor.records import mention_of, record
from runner_builtins.supervisor.reviewer import ask_reviewer
from runner_builtins.supervisor.runs import real_runs

_RESULTS = ("ok", "failed", "timeout", "interrupted")
_FOOTER_ROOM = 100


def review(
    ctx: Context,
    operator: str,
    jobs: list[str],
    channel: str | None,
    criteria: Criteria,
    reviewer: str | None,
) -> str:
    subjects = {name: _work_of_job(ctx, name) for name in jobs}
    if channel:
        subjects[f"channel {channel}"] = _work_in_channel(ctx, Channel(ctx, channel))
    notices = []
    for subject, works in subjects.items():
        for work, objection in judged(ctx, subject, works, criteria, reviewer):
            if (
                record(ctx, subject, work.id, objection, many_jobs=subject not in jobs)
                and objection
            ):
                notices.append(f"{subject}: {objection.reason}. {objection.recommendation}")
    return message(ESCALATION, mention_of(ctx, operator), _fitted(notices)) if notices else ""


def _fitted(notices: list[str]) -> str:
    """Whole lines, and a count of those that one message has no room for."""
    shown = [notices[0][: MAX_BODY - _FOOTER_ROOM]]
    for notice in notices[1:]:
        if len("\n".join([*shown, notice])) <= MAX_BODY - _FOOTER_ROOM:
            shown.append(notice)
    rest = len(notices) - len(shown)
    return "\n".join(shown + [f"And {rest} more: see runner supervisor list"] * bool(rest))


def judged(
    ctx: Context, subject: str, works: list[Work], criteria: Criteria, reviewer: str | None
) -> list[tuple[Work, Objection | None]]:
    """One or two verdicts on each new piece of work; or with none, the staleness of the last."""
    seen = ctx.checkpoint.setdefault("seen", {}).setdefault(subject, {"id": "0", "at": ctx.now()})
    verdicts: list[tuple[Work, Objection | None]] = []
    for work in works:
        is_repeat = bool(work.text) and digest(work.text) == seen.get("digest")
        # Only the newest can be stale: the others have been followed by something.
        objection = objection_to(
            work, criteria, ctx.now() if work is works[-1] else work.at, is_repeat
        )
        proposal = proposal_in(work)
        if reviewer and work.text and not (objection or proposal):
            objection = ask_reviewer(ctx, reviewer, work.text)
        seen.update(
            id=work.id, at=work.at, digest=digest(work.text) if work.text else seen.get("digest")
        )
        verdicts += [(work, each) for each in (objection, proposal) if each] or [(work, None)]
    last = Work(seen["id"], "", seen["at"])
    if not works and (stale := objection_to(last, criteria, ctx.now(), is_repeat=False)):
        verdicts.append((last, stale))
    return verdicts


def _last_id(ctx: Context, subject: str) -> int:
    return int(ctx.checkpoint.get("seen", {}).get(subject, {}).get("id", 0))


def _work_of_job(ctx: Context, name: str) -> list[Work]:
    last = _last_id(ctx, name)
    try:
        runs = real_runs(ctx.operator, name, _RESULTS, after_id=last, limit=None if last else 1)
    except RunnerError as error:
        raise JobError(f"params.jobs: {error}", "invalid_params") from None
    return [_work_of_run(ctx.operator.run(run["id"])) for run in reversed(runs)]


def _work_of_run(run: dict[str, Any]) -> Work:
    """What only repeats an escalation is left out, or that escalation would cause another."""
    is_fine = run["status"] == "ok" or fails_by_escalation(run)
    return Work(
        str(run["id"]),
        "" if run["output"].startswith(ESCALATION) else without_findings(run["output"]),
        datetime.fromisoformat(run["finished_at"]).timestamp(),
        None if is_fine else run["reason"],
    )


def _work_in_channel(ctx: Context, channel: Channel) -> list[Work]:
    cursor = ctx.checkpoint.get("cursor")
    posts = channel.latest() if cursor is None else channel.after(cursor)
    ctx.checkpoint["cursor"] = posts[-1].id if posts else cursor or 0
    theirs = [
        Work(str(post.id), body_of(post.text), post.at, is_post=True)
        for post in posts
        if post.author == channel.peer and not is_about_the_talk(post.text)
    ]
    return theirs[-1:] if cursor is None else theirs
