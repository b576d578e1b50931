"""Reviewing jobs' outputs, and another bot's posts."""

from datetime import datetime

from runner.api import Context, JobError, RunnerError, write_atomically
from runner_builtins.supervisor.channel import Channel
from runner_builtins.supervisor.checks import (
    Criteria,
    Objection,
    Work,
    digest,
    failure_in,
    objection_to,
)
from runner_builtins.supervisor.protocol import ESCALATION, MAX_BODY, message
from runner_builtins.supervisor.records import mention_of, record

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
    """Each new piece of work; or with none, the staleness of the last."""
    seen = ctx.checkpoint.setdefault("seen", {}).setdefault(subject, {"id": "0", "at": ctx.now()})
    verdicts = []
    for work in works:
        is_repeat = bool(work.text) and digest(work.text) == seen.get("digest")
        # Only the newest can be stale: the others have been followed by something.
        objection = objection_to(
            work, criteria, ctx.now() if work is works[-1] else work.at, is_repeat
        )
        if reviewer and work.text and not objection:
            objection = _ask_model(ctx, reviewer, work)
        seen.update(
            id=work.id, at=work.at, digest=digest(work.text) if work.text else seen.get("digest")
        )
        verdicts.append((work, objection))
    last = Work(seen["id"], "", seen["at"])
    if not works and (stale := objection_to(last, criteria, ctx.now(), is_repeat=False)):
        verdicts.append((last, stale))
    return verdicts


def _last_id(ctx: Context, subject: str) -> int:
    return int(ctx.checkpoint.get("seen", {}).get(subject, {}).get("id", 0))


def _work_of_job(ctx: Context, name: str) -> list[Work]:
    last = _last_id(ctx, name)
    try:
        runs = ctx.operator.history(
            name, statuses=_RESULTS, after_id=last, limit=None if last else 1
        )
    except RunnerError as error:
        raise JobError(f"params.jobs: {error}", "invalid_params") from None
    return [
        Work(
            str(run["id"]),
            ctx.operator.run(run["id"])["output"],
            datetime.fromisoformat(run["finished_at"]).timestamp(),
            None if run["status"] == "ok" else run["reason"],
        )
        for run in reversed(runs)
    ]


def _work_in_channel(ctx: Context, channel: Channel) -> list[Work]:
    cursor = ctx.checkpoint.get("cursor")
    posts = channel.latest() if cursor is None else channel.after(cursor)
    ctx.checkpoint["cursor"] = posts[-1].id if posts else cursor or 0
    theirs = [post for post in posts if post.author == channel.peer][-1 if cursor is None else 0 :]
    return [Work(str(post.id), post.text, post.at, failure_in(post.text)) for post in theirs]


def _ask_model(ctx: Context, reviewer: str, work: Work) -> Objection | None:
    """The reviewer is an ordinary agent job, with that job's budget and ledger entries."""
    write_atomically(
        ctx.state_dir / "supervisor/under-review.txt", work.text.encode(errors="replace")
    )
    # As a rehearsal, so that a failed review leaves no text behind for the next to resume.
    run = ctx.operator.command("run", "--no-deliver", "--", reviewer)
    verdict = (run["output"] or "").strip(" \n.*")
    if run["status"] != "ok":
        return Objection(
            "unreviewed", f"the model review failed: {run['reason']}", "Read it yourself."
        )
    if verdict != "PASS":
        return Objection(
            "model", f"the model review says: {verdict[:300]}", "Read it before it is used."
        )
    return None
