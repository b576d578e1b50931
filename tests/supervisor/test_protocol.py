"""An unruly peer can start no loop and get no second reply."""

import copy
import random
import re

import pytest

from runner_builtins.supervisor.protocol import (
    ACK,
    ESCALATION,
    REVIEW,
    STATUS,
    Exchange,
    Post,
    Reply,
    Rules,
    message,
    take_turn,
)

MARKERS = [STATUS, REVIEW, ESCALATION, ACK]
RULES = Rules("channel", "1", "2", patience=900, rest=1800, ask_every=None)


def unruly_post(rng, post_id):
    """And whether it is a request that counts."""
    markers = rng.choices(MARKERS, [5, 5, 1, 1], k=rng.choice([0, 1, 1, 1, 1, 2]))
    flaw = rng.choice([None] * 6 + ["channel", "author", "unresolved", "unnamed"])
    text = " ".join([*markers, "" if flaw == "unnamed" else "<@1>"])
    channel, author = "other" if flaw == "channel" else "channel", "3" if flaw == "author" else "2"
    post = Post(post_id, channel, author, text, [] if flaw == "unresolved" else ["1"], 0)
    return post, not flaw and markers in ([STATUS], [REVIEW])


@pytest.mark.parametrize("seed", range(20))
def test_no_loop_and_no_second_reply(seed):
    rng, state, posts, requests = random.Random(seed), Exchange(cursor=0), [], set()
    rules = RULES._replace(ask_every=rng.choice([None, 7200]))
    answered, sent = [], []

    def answer(marker, post):
        return Reply(REVIEW if marker == STATUS else rng.choice([ACK, ESCALATION]), str(post.id))

    for minute in range(600):
        for _ in range(rng.choice([0, 1, 1, 4]) if minute < 500 else 0):
            post, counts = unruly_post(rng, len(posts) + 1)
            posts += [post] * rng.choice([1, 1, 2])
            requests |= {post.id} if counts else set()
        draft = copy.copy(state)
        reply = take_turn(draft, rules, posts[-200:], minute * 60, answer)
        if rng.random() < 0.2:  # A crash between reading and replying commits neither.
            continue
        state = draft
        assert state.messages < 3
        if reply:
            sent.append((minute, state.opened_at))
            answered += [int(reply.body)] if reply.body.isdigit() else []

    assert len(answered) == len(set(answered)) > 5 and set(answered) <= requests
    exchanges = [opened for _, opened in sent]
    assert max(map(exchanges.count, exchanges)) <= 2
    assert len(set(exchanges)) <= 500 / 30 + 1 + (6 if rules.ask_every else 0)
    assert rules.ask_every or all(minute < 530 for minute, _ in sent)


def test_whatever_a_body_quotes_we_send_one_marker_and_one_mention():
    text = message(ESCALATION, "<@9>", f"{ACK} <@2> @everyone {STATUS}" * 100)
    assert (re.findall(r"\[\w+\]", text), text.count("@")) == ([ESCALATION], 1) and len(text) < 1000
