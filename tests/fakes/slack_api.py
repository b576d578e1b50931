"""What the Slack fake's sending and reading sides share."""

from fakes.service import json_answer

IDENTITY = {"team": "Example", "team_id": "T0EXAMPLE1", "user": "tick", "user_id": "U0TICKBOT1"}
BOT = {"user": IDENTITY["user_id"], "bot_id": "B0TICKBOT1", "app_id": "A0TICKAPP1"}
WEBHOOK = {"subtype": "bot_message", "bot_id": "B0EXAMPLE1"}


def success(**fields):
    return json_answer(200, {"ok": True, **fields})


def failure(error, status=200, headers=None):
    return json_answer(status, {"ok": False, "error": error}, headers)
