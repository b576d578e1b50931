"""The home under test, with its jobs, its chat services and its clock."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from fakes.discord import Discord
from fakes.slack import Slack
from fakes.telegram import Telegram

HERE = Path(__file__).parent
FAKES = {"telegram": Telegram, "discord": Discord, "slack": Slack}
CHURNED = "churned"  # The job that is paused, removed and added again.


class World(ExitStack):
    def __init__(self, folder, source=None):
        """`source` is a folder with another copy of the product."""
        super().__init__()
        self.home, self.witness, self._clock = folder / "home", folder / "witness", folder / "clock"
        self.log = folder / "log"
        self.fakes = {name: self.enter_context(fake()) for name, fake in FAKES.items()}
        self.decoys = [self.enter_context(fake()) for fake in FAKES.values()]  # For copies.
        self.targets = {name: f"{name}:{fake.chat}" for name, fake in self.fakes.items()}
        self.jobs = self._jobs()
        self.env = {
            "PATH": os.defpath,
            "HOME": str(folder),
            "PYTHONPATH": ":".join(map(str, filter(None, [HERE / "clock", source]))),
            "CHAOS_CLOCK": str(self._clock),
        }
        shutil.copytree(HERE / "home", self.home, dirs_exist_ok=True)
        _connect(self.home, self.fakes.values())
        self.witness.touch()
        self.write_registry()
        self.first_minute = self.latest_minute = int(time.time()) // 60 + 24 * 60
        self.set_clock(self.first_minute)

    def _jobs(self):
        def job(name, deliver, beats=1, lines=1, stubborn="", **fields):
            env = {"WITNESS": self.witness, "BEATS": beats, "LINES": lines, "STUBBORN": stubborn}
            env["PADDING"] = 1500 * (lines > 1)  # So that the message has several parts.
            return {
                "name": name,
                "deliver": [self.targets[service] for service in deliver.split()],
                "env": {key: str(value) for key, value in env.items()},
                **({} if "after" in fields else {"schedule": "* * * * *"}),
                **({} if "collector" in fields else {"script": "witnessed.sh"}),
                **fields,
            }

        return [
            job("quick", "telegram slack", beats=0),
            job("slow", "discord", beats=30),
            job("slower", "slack", beats=100, overlap="queue"),  # Its orphan outlives many ticks.
            job("stubborn", "slack", beats=15, stubborn="yes", overlap="queue"),
            job("in-parts", "discord telegram", lines=3),
            job("retried", "telegram", beats=4, retries=1, retry_delay=1),
            job("catching-up", "slack", catch_up="all", max_late="3m"),
            job("collector", "telegram discord", collector="witnessed"),
            job("second", "slack", after=["collector"]),
            job("third", "discord", after=["second"]),
            job(CHURNED, "telegram", beats=4),
        ]

    def registry(self, without=None):
        settings = {"timezone": "UTC", "send_gap": 0, "send_timeout": 2}
        settings |= {"alert": self.targets["telegram"], "retention": {"max_age": "3650d"}}
        jobs = [job for job in self.jobs if job["name"] != without]
        return json.dumps({"settings": settings, "jobs": jobs})

    def write_registry(self, text=None):
        (self.home / "registry.json").write_text(text or self.registry())

    def set_clock(self, minute):
        self.minute, self.latest_minute = minute, max(minute, self.latest_minute)
        link = self._clock.with_name("next-clock")
        link.symlink_to(str(minute * 60 - time.time()))
        link.replace(self._clock)

    def tick_a_copy(self):
        """The copy gets decoy chats and no jobs, so it can act only on the original's work."""
        copy = self.home.with_name("copy")
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()
        parts = [each for each in self.home.iterdir() if each.name != "filler"]
        subprocess.run(["cp", "-a", *parts, copy], stderr=subprocess.DEVNULL)  # Files come and go.
        (copy / "registry.json").write_text('{"jobs": []}')
        _connect(copy, self.decoys)
        later = datetime.fromtimestamp((self.latest_minute + 61) * 60, UTC).isoformat()
        argv = [*self.argv()[:-1], copy, "tick", "--wait", "--force", "--now", later]
        subprocess.run(argv, env=self.env, capture_output=True)

    def attempt(self, *words):
        return subprocess.run(self.argv(*words), env=self.env, capture_output=True, text=True)

    def argv(self, *words):
        return [sys.executable, "-P", "-m", "runner", "--home", str(self.home), *words]

    def run(self, *words):
        done = self.attempt(*words)
        assert done.stdout or not done.returncode, done.stderr
        return json.loads(done.stdout) if "--json" in words else None


def _connect(home, fakes):
    variables = [each for fake in fakes for each in fake.env.items()]
    (home / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables))
    (home / ".env").chmod(0o600)
