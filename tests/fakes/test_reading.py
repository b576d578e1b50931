"""The Discord and Slack fakes are read as the services are."""

import time

import pytest
import requests

from fakes.discord import Discord
from fakes.discord_api import BOT
from fakes.slack import Slack

TICK = "\N{WHITE HEAVY CHECK MARK}"


@pytest.fixture
def discord():
    with Discord() as fake:
        yield fake


@pytest.fixture
def slack():
    with Slack() as fake:
        yield fake


def rest(fake, method="GET", path="", body=None, **query):
    url = f"{fake.env['DISCORD_API_URL']}/channels/{fake.chat}/messages{path}"
    headers = {"Authorization": f"Bot {fake.token}", "User-Agent": "DiscordBot (test, 1)"}
    return requests.request(method, url, params=query, json=body, headers=headers, timeout=5)


def api(fake, method, **fields):
    fields |= {"token": fake.token, "channel": fake.chat}
    return requests.post(f"{fake.env['SLACK_API_URL']}/{method}", data=fields, timeout=5).json()


def contents(fake, **query):
    return [message["content"] for message in rest(fake, **query).json()]


def texts(answer):
    return [message["text"] for message in answer["messages"]]


def test_discord_pages_newest_first(discord):
    ids = [discord.write(text, age=60).id for text in "abcd"]
    assert (int(ids[0]) >> 22) / 1000 + 1420070400 == pytest.approx(time.time() - 60, abs=5)
    discord.read_faults = [discord.rate_limited(2)]
    assert rest(discord).json()["retry_after"] == 2
    assert contents(discord, after=ids[0], limit=2) == ["c", "b"]
    assert contents(discord, before=ids[3], limit=2) == ["c", "b"]
    assert rest(discord, limit=101).status_code == 400


def test_discord_replies_forwards_and_the_content_intent(discord):
    rest(discord, "POST", body={"content": "own"})
    discord.write("reply", reply_to=discord.messages[0])
    discord.write("plain")
    discord.write("shared", forwarded=True)
    forward, _, reply, own = rest(discord).json()
    assert forward["message_snapshots"][0]["message"]["content"] == "shared"
    assert [each["message_reference"]["type"] for each in (forward, reply)] == [1, 0]
    assert reply["referenced_message"] == own
    discord.has_content_intent = False
    assert contents(discord) == ["", "", "reply", "own"]


def test_discord_edits_and_reactions(discord):
    path = "/" + rest(discord, "POST", body={"content": "a"}).json()["id"]
    [own], theirs = discord.messages, f"/{discord.write('b').id}"
    edits = [(path, "**c**"), (path, "c" * 2001), (theirs, "c")]
    answers = [rest(discord, "PATCH", at, {"content": text}) for at, text in edits]
    assert ([answer.status_code for answer in answers], own.edits) == ([200, 400, 403], ["c"])
    assert rest(discord, "PUT", f"{path}/reactions/{TICK}/@me").status_code == 204
    assert rest(discord, "PUT", f"{path}/reactions/tick/@me").json()["code"] == 10014
    discord.react(own, TICK)
    [reaction] = rest(discord, path=path).json()["reactions"]
    assert (reaction["count"], reaction["me"], discord.reactions(own)) == (2, True, [TICK])
    users = rest(discord, path=f"{path}/reactions/{TICK}", after=BOT["id"]).json()
    assert [user["id"] for user in users] == [discord.user]


def test_slack_pages_from_the_end_that_was_named(slack):
    a, _, _, d = (slack.write(text).id for text in "abcd")
    first = api(slack, "conversations.history", oldest=a, limit=2)
    cursor = first["response_metadata"]["next_cursor"]
    second = api(slack, "conversations.history", oldest=a, limit=2, cursor=cursor)
    assert (texts(first), first["has_more"]) == (["c", "b"], True)
    assert (texts(second), second["has_more"]) == (["d"], False)
    both = api(slack, "conversations.history", oldest=a, latest=d, inclusive=1, limit=2)
    assert texts(both) == ["d", "c"]


def test_slack_keeps_replies_out_of_the_history(slack):
    ts = api(slack, "chat.postMessage", text="a")["ts"]
    reply = slack.write("b & <@U1>", reply_to=slack.messages[0])
    slack.write("c", forwarded=True)
    shared, parent = api(slack, "conversations.history", limit=2)["messages"]
    assert (shared["text"], shared["attachments"][0]["is_share"]) == ("", True)
    assert (parent["reply_count"], parent["latest_reply"]) == (1, reply.id)
    assert texts(api(slack, "conversations.replies", ts=ts)) == ["a", "b &amp; <@U1>"]
    slack.reads_threads, slack.missing_scopes = False, {"conversations.history"}
    assert api(slack, "conversations.replies", ts=ts)["error"] == "not_allowed_token_type"
    assert api(slack, "conversations.history")["error"] == "missing_scope"


def test_slack_edits_and_reactions(slack):
    ts = api(slack, "chat.postMessage", text="a")["ts"]
    [own], theirs = slack.messages, slack.write("b").id
    errors = [api(slack, "chat.update", ts=at, text="*c*").get("error") for at in (ts, theirs)]
    assert (errors, own.edits) == ([None, "cant_update_message"], ["c"])
    errors = [api(slack, "reactions.add", timestamp=ts, name="+1").get("error") for _ in "ab"]
    assert errors == [None, "already_reacted"]
    slack.react(own, "thumbsup")
    [reaction] = api(slack, "reactions.get", timestamp=ts)["message"]["reactions"]
    assert (reaction["users"], slack.reactions(own)) == (["U0TICKBOT1", slack.user], ["+1"])
