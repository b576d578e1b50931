"""The gateways of Hermes and OpenClaw, each with a Telegram bot, a model and the day's jobs."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection

from process_tree import wait_for
from schedulers import WARM_UP, Scheduler

# The functions behind `hermes cron`, whose own start would cost a second for each job.
HERMES_JOBS = """
import json, sys
from cron import jobs
for old in jobs.list_jobs(include_disabled=True):
    jobs.remove_job(old["id"])
for fields in json.loads(sys.argv[1]):
    job = jobs.create_job(**fields)
    if sys.argv[2:] == ["now"]:
        jobs.trigger_job(job["id"])
"""


class Hermes(Scheduler):
    needs = ("bench/gateway/bin/hermes",)
    notice = 10
    # It ticks every 60 s from its start, at whatever second that was. Starting here puts the tick
    # near the middle of the minute, which is the average over many starts.
    starting_second = 22

    def warm_up(self):
        self.scripts = self.home / ".hermes/scripts"
        variables = {
            "TELEGRAM_BOT_TOKEN": self.chat.token,
            "TELEGRAM_ALLOWED_USERS": self.chat.user,
            "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1",
        }
        self.write_env(".hermes/.env", variables)
        model = {"provider": "custom", "default": self.model.name, "context_length": 128_000}
        model |= {"base_url": f"{self.model.url}/v1", "api_key": self.model.key}
        telegram = {"enabled": True, "extra": {"base_url": f"{self.chat.url}/bot"}}
        # Both would download something.
        security = {"tirith_enabled": False, "allow_lazy_installs": False}
        settings = {"model": model, "platforms": {"telegram": telegram}, "security": security}
        self.write(".hermes/config.yaml", settings)
        self.schedule(WARM_UP, "now")
        time.sleep((self.starting_second - time.time()) % 60)
        self.launch(self.venvs / self.needs[0], "gateway", "run")
        self.wait_for_warm_up()
        [(_, first_tick)] = self.starts()
        self.second = first_tick % 60 - 2  # The script started a little after the tick did.

    def schedule(self, jobs, *when):
        python = (self.venvs / self.needs[0]).with_name("python")
        self.call(python, "-c", HERMES_JOBS, json.dumps([self.entry(job) for job in jobs]), *when)

    def entry(self, job):
        entry = {"name": job.name, "schedule": job.cron}
        entry["deliver"] = "local" if job.kind == "script" else f"telegram:{self.chat.chat}"
        if job.kind == "model":
            return entry | {"prompt": job.prompt}
        return entry | {"prompt": None, "script": self.script(job).name, "no_agent": True}


class OpenClaw(Scheduler):
    needs = ("agents/openclaw/node_modules/.bin/openclaw", "agents/node/bin/node")
    notice = 265  # It accepts 30 new jobs a minute.
    port, token = 18789, "a-token-for-a-loopback-gateway"

    def warm_up(self):
        self.env["PATH"] = f"{(self.venvs / self.needs[1]).parent}:{self.env['PATH']}"
        self.env |= {"OPENCLAW_NO_AUTO_UPDATE": "1", "OPENCLAW_DISABLE_BONJOUR": "1"}
        self.write(".openclaw/openclaw.json", self.settings())
        self.launch(self.venvs / self.needs[0], "gateway", "run")
        wait_for("the gateway", self.is_ready)
        for job in WARM_UP:
            soon = datetime.fromtimestamp(time.time() + 3, UTC).isoformat(timespec="seconds")
            self.add(self.entry(job) | {"schedule": {"kind": "at", "at": soon}})
        self.wait_for_warm_up()

    def schedule(self, jobs):
        # The frequent jobs go last, so that few run before the measured minutes.
        for job in sorted(jobs, key=lambda job: -job.period):
            self.add(self.entry(job))

    def settings(self):
        local = {"baseUrl": f"{self.model.url}/v1", "apiKey": self.model.key}
        local |= {"api": "openai-completions", "models": [{"id": self.model.name, "name": "Model"}]}
        auth = {"mode": "token", "token": self.token}
        # The heartbeat is a model job of its own, which the other contenders are not given.
        agent = {"model": {"primary": f"local/{self.model.name}"}, "heartbeat": {"every": "0m"}}
        return {
            "gateway": {"mode": "local", "bind": "loopback", "port": self.port, "auth": auth},
            "models": {"providers": {"local": local}, "catalogRefresh": {"enabled": False}},
            "agents": {"defaults": agent},
            "channels": {"telegram": {"botToken": self.chat.token, "apiRoot": self.chat.url}},
            # What `openclaw cron add` asks for, without starting it for each job.
            "plugins": {"entries": {"admin-http-rpc": {"enabled": True}}},
            "logging": {"file": str(self.home / "openclaw.log")},
            "update": {"checkOnStart": False},
        }

    def entry(self, job):
        if job.kind == "model":
            payload = {"kind": "agentTurn", "message": job.prompt}
        else:
            payload = {"kind": "command", "argv": [str(self.script(job))]}
        announce = {"mode": "announce", "channel": "telegram", "to": self.chat.chat}
        return {
            "name": job.name,
            # By default it spreads the jobs that are due on the hour over five minutes.
            "schedule": {"kind": "cron", "expr": job.cron, "staggerMs": 0},
            "sessionTarget": "isolated",
            "payload": payload,
            "delivery": {"mode": "none"} if job.kind == "script" else announce,
        }

    def is_ready(self):
        self.check_alive()
        return self.chat.was_polled

    def add(self, entry):
        """Waits for as long as its rate limit asks."""
        for _ in range(3):
            answer = self.rpc("cron.add", entry)
            if answer["ok"]:
                return
            if "retryAfterMs" not in answer["error"]:
                break
            time.sleep(min(answer["error"]["retryAfterMs"] / 1000, 60) + 0.1)
        raise RuntimeError(f"it refused a job: {answer['error']}")

    def rpc(self, method, params):
        request = json.dumps({"method": method, "params": params})
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as gateway:
            gateway.request("POST", "/api/v1/admin/rpc", request, headers)
            return json.load(gateway.getresponse())
