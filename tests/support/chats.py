"""Each built-in way of delivering, wired to its fake."""

import json
from base64 import b64decode
from types import SimpleNamespace

from fakes.discord import Discord
from fakes.service import Service, answering, json_answer
from fakes.slack import Slack
from fakes.telegram import Telegram

QUICK = {"send_gap": 0, "send_timeout": 5}


class Receiver(Service):
    """Takes the JSON that `webhook:` and Apprise's `json://` post."""

    env = {}  # noqa: RUF012
    chat, thread = "hook", None

    def answer(self, request):
        return self.post(request, self._take, request)

    def _take(self, request, *_):
        body = json.loads(request.body)
        files = body.get("files") or body.get("attachments") or []
        files = {each.get("name") or each["filename"]: b64decode(each["base64"]) for each in files}
        text = body.get("text", body.get("message"))
        seen = SimpleNamespace(text=text, links=[], styles=[], pings=[])
        self.record(self.chat, None, text, seen, files, body)
        return json_answer(200, {"ok": True})

    def server_error(self):
        return answering(json_answer(500, {}))

    def ok_false(self):
        return answering(json_answer(200, {"ok": False}))

    def bad_request(self):
        return answering(json_answer(400, {"error": "no"}))

    def rate_limited(self, seconds):
        return answering(json_answer(429, {}, {"Retry-After": seconds}))


# Name -> (fake, target, whether it is in the fake's thread)
CHATS = {
    "telegram": (Telegram, "telegram:{0.chat}:{0.thread}", True),
    "discord": (Discord, "discord:{0.chat}:{0.thread}", True),
    "discord webhook": (Discord, "discord:${{HOOK}}?thread_id={0.thread}", True),
    "slack": (Slack, "slack:{0.chat}:{0.thread}", True),
    "slack webhook": (Slack, "slack:${{HOOK}}", False),
}
SERVICES = CHATS | {"webhook": (Receiver, "webhook:{0.url}/hook", False)}
EVERY_REMOTE = SERVICES | {"apprise": (Receiver, "apprise:json://127.0.0.1:{0.port}/hook", False)}


def connect(home, fake, **more):
    """Adds the fake's token and endpoint to the home's .env."""
    hook = {"HOOK": fake.webhook_url} if hasattr(fake, "webhook_url") else {}
    with open(home.path / ".env", "a") as env:
        env.writelines(f"{name}={value}\n" for name, value in (fake.env | hook | more).items())
    (home.path / ".env").chmod(0o600)


def reporting(home, output, deliver, settings=None, **fields):
    """A registry whose job "a" prints `output` at 08:00."""
    home.write("output", output)
    job = {"name": "a", "schedule": "0 8 * * *", "command": "echo >> ran; cat output"}
    home.write_registry([job | {"deliver": deliver} | fields], settings=QUICK | (settings or {}))


def texts(fake):
    return [message.text for message in fake.messages]


def statuses(home, job="a"):
    return [delivery["status"] for delivery in home.history(job)[0]["deliveries"]]
