"""One poll of the channel that we share with a peer bot."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from runner.api import Context, JobError
from runner_builtins.supervisor import protocol
from runner_builtins.supervisor.channel import Channel
from runner_builtins.supervisor.checks import Criteria, Objection, Work
from runner_builtins.supervisor.findings import fails_by_escalation
from runner_builtins.supervisor.protocol import ACK, ESCALATION, REVIEW, STATUS, Post, Reply
from runner_builtins.supervisor.records import PEER, mention_of, record
from runner_builtins.supervisor.review import judged
from runner_builtins.supervisor.runs import real_runs

_SILENCE = Objection("silence", "it has not answered", "Check that the peer is running.")


def poll(
    ctx: Context,
    operator: str,
    jobs: list[str],
    criteria: Criteria,
    reviewer: str | None,
    patience: float,
    rest: float,
    ask_every: float | None,
) -> str:
    channel = _shared_channel(ctx)
    state = msgspec.convert(ctx.checkpoint.get("exchange", {}), protocol.Exchange)
    if state.cursor is None:  # What was said before we came is not for us.
        state.cursor = max((post.id for post in channel.latest()), default=0)
    rules = protocol.Rules(channel.id, channel.own_id(), channel.peer, patience, rest, ask_every)
    objections: list[Objection] = []

    def answer(marker: str, post: Post) -> Reply:
        if marker == STATUS:
            return Reply(REVIEW, _status(ctx, jobs))
        verdicts = judged(ctx, PEER, [_work_in(post)], criteria, reviewer)
        objections.extend(objection for _, objection in verdicts if objection)
        return Reply(ESCALATION if objections else ACK, "")

    reply = protocol.take_turn(state, rules, channel.after(state.cursor), ctx.now(), answer)
    ctx.checkpoint["exchange"] = msgspec.to_builtins(state)
    if not reply or reply.marker in (STATUS, REVIEW):
        return protocol.message(reply.marker, f"<@{channel.peer}>", reply.body) if reply else ""
    evidence = f"run {ctx.run_id}"
    if reply.marker == ACK:
        record(ctx, PEER, evidence, None)
        return protocol.message(ACK, f"<@{channel.peer}>", "")
    troubles = objections or [_SILENCE]
    if news := [each for each in troubles if record(ctx, PEER, evidence, each, many_jobs=True)]:
        notice = "\n".join(f"The peer's report: {it.reason}. {it.recommendation}" for it in news)
        return protocol.message(ESCALATION, mention_of(ctx, operator), notice)
    # The operator knows. A peer that is waiting must still hear that the exchange is over.
    known = f"As escalated before: {troubles[0].reason}."
    return protocol.message(ACK, f"<@{channel.peer}>", known) if objections else ""


def _shared_channel(ctx: Context) -> Channel:
    named = ctx.secrets.get("DISCORD_INTER_AGENT_CHANNEL_ID")
    channel = Channel(ctx, (named or ctx.secrets.require("DISCORD_HOME_CHANNEL")).strip())
    home_channel = "discord:${DISCORD_HOME_CHANNEL}"
    targets = [
        ctx.secrets.fill(home_channel if each == "discord" else each) for each in ctx.job.deliver
    ]
    if f"discord:{channel.id}" not in targets:
        raise JobError(
            f'"deliver" must name discord:{channel.id}, which it reads', "invalid_params"
        )
    return channel


def _work_in(post: Post) -> Work:
    """A report is as old as its "as of", if it has one."""
    at = post.at
    with suppress(ValueError):
        if stated := re.search(
            r"(?i)\bas of (\d{4}-[\d-]+[T ][\d:]+(?:Z|[+-][\d:]{4,5})?)", post.text
        ):
            moment = datetime.fromisoformat(stated[1].rstrip(":"))
            at = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return Work(str(post.id), protocol.body_of(post.text), at, is_post=True)


def _status(ctx: Context, jobs: list[str]) -> str:
    """From the ledger. With `jobs`, it is as old as the oldest of their last successes."""
    status, times = ctx.operator.status(), [ctx.now()]
    for name in jobs:
        successes = real_runs(ctx.operator, name, ("ok",), limit=1)
        times.append(
            datetime.fromisoformat(successes[0]["finished_at"]).timestamp() if successes else 0
        )
    failing = [
        run["job"]
        for run in status["failing"]
        if (run["job"] in jobs or not jobs)
        and run["job"] != ctx.job.name
        and not fails_by_escalation(ctx.operator.run(run["id"]))
    ]
    as_of = datetime.fromtimestamp(int(min(times)), UTC).isoformat()
    health = f"FAILING: {', '.join(failing)}" if failing else "none failing"
    return f"Status as of {as_of}, {status['jobs']['active']} jobs active, {health}"
