"""One poll of the channel that we share with a peer bot."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from runner.api import Context, JobError
from runner_builtins.supervisor import protocol
from runner_builtins.supervisor.channel import Channel
from runner_builtins.supervisor.checks import Criteria, Objection, Work, failure_in
from runner_builtins.supervisor.protocol import ACK, ESCALATION, REVIEW, STATUS, Post, Reply
from runner_builtins.supervisor.records import mention_of, record
from runner_builtins.supervisor.review import judged

_SILENCE = Objection("silence", "it has not answered", "Check that the peer is running.")


def poll(
    ctx: Context,
    operator: str,
    jobs: list[str],
    criteria: Criteria,
    patience: float,
    rest: float,
    ask_every: float | None,
) -> str:
    channel = _shared_channel(ctx)
    state = msgspec.convert(ctx.checkpoint.get("exchange", {}), protocol.Exchange)
    if state.cursor is None:  # What was said before we came is not for us.
        state.cursor = max((post.id for post in channel.latest()), default=0)
    rules = protocol.Rules(channel.id, channel.own_id(), channel.peer, patience, rest, ask_every)
    objections = []

    def answer(marker: str, post: Post) -> Reply:
        if marker == STATUS:
            return Reply(REVIEW, _status(ctx, jobs))
        [(_, objection)] = judged(ctx, "the peer", [_work_in(post)], criteria, None)
        objections.append(objection)
        return Reply(ESCALATION if objection else ACK, "")

    reply = protocol.take_turn(state, rules, channel.after(state.cursor), ctx.now(), answer)
    ctx.checkpoint["exchange"] = msgspec.to_builtins(state)
    if not reply or reply.marker in (STATUS, REVIEW):
        return protocol.message(reply.marker, f"<@{channel.peer}>", reply.body) if reply else ""
    objection = objections[0] if objections else _SILENCE
    is_news = record(ctx, "the peer", f"run {ctx.run_id}", objection, many_jobs=True)
    if not objection:
        return protocol.message(ACK, f"<@{channel.peer}>", "")
    if is_news:
        notice = f"The peer's report: {objection.reason}. {objection.recommendation}"
        return protocol.message(ESCALATION, mention_of(ctx, operator), notice)
    # The operator knows. A peer that is waiting must still hear that the exchange is over.
    known = f"As escalated before: {objection.reason}."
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
    return Work(str(post.id), post.text, at, failure_in(post.text))


def _status(ctx: Context, jobs: list[str]) -> str:
    """From the ledger. With `jobs`, it is as old as the oldest of their last successes."""
    status, times = ctx.operator.status(), [ctx.now()]
    for name in jobs:
        successes = ctx.operator.history(name, statuses=("ok",), limit=1)
        times.append(
            datetime.fromisoformat(successes[0]["finished_at"]).timestamp() if successes else 0
        )
    failing = [each["job"] for each in status["failing"] if each["job"] in jobs or not jobs]
    failing = [name for name in failing if name != ctx.job.name]
    as_of = datetime.fromtimestamp(int(min(times)), UTC).isoformat()
    health = f"FAILING: {', '.join(failing)}" if failing else "none failing"
    return f"Status as of {as_of}, {status['jobs']['active']} jobs active, {health}"
