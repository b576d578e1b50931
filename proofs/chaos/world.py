"""The home under test, with its jobs, its chat services and its clock."""

import ctypes
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import pairwise
from math import inf
from pathlib import Path

from .services import CHATS, FAKES, HOOK
from .startup import forks

HERE = Path(__file__).parent
CHURNED = "churned"  # The job that is paused, removed and added again.
WEBHOOK_SECRET = "known-to-the-sender-of-events"
PR_SET_CHILD_SUBREAPER = 36  # Detached workers and orphaned scripts become our children.
_DAY = 24 * 60


class World(ExitStack):
    def __init__(self, folder, source=None):
        """`source` is a folder with another copy of the product."""
        super().__init__()
        self.home, self.witness, self._clock = folder / "home", folder / "witness", folder / "clock"
        self.log, self.notes = folder / "log", folder / "notes"
        self.fakes = {name: self.enter_context(fake()) for name, fake in FAKES.items()}
        self.decoys = [self.enter_context(fake()) for fake in FAKES.values()]  # For copies.
        self.targets = {name: f"{name}:{self.fakes[name].chat}" for name in CHATS} | {"hook": HOOK}
        self.jobs, self.jobs_of_scenarios = self._jobs(), []
        self.has_chat_control = False
        self.env = {
            "PATH": os.defpath,
            "HOME": str(folder),
            "PYTHONPATH": ":".join(map(str, filter(None, [HERE / "startup", source]))),
            "CHAOS_CLOCK": str(self._clock),
            "CHAOS_FORKER": str(folder / "forker"),
        }
        shutil.copytree(HERE / "home", self.home, dirs_exist_ok=True)
        _connect(self.home, self.fakes.values())
        self.witness.touch()
        self.notes.touch()
        self.set_hurry(True)
        self._shifts, self._last_said = [], 0
        # Shortly before noon, when the held messages are released.
        self.first_minute = self.latest_minute = (int(time.time()) // 60 // _DAY + 2) * _DAY + 700
        self.set_clock(self.first_minute)
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
        self.forker = self.enter_context(self._start_forker())

    def _start_forker(self):
        with socket.create_server(self.env["CHAOS_FORKER"], family=socket.AF_UNIX) as listener:
            argv = [sys.executable, "-P", HERE / "forker.py", str(number := listener.fileno())]
            return subprocess.Popen(argv, env=self.env, stdin=subprocess.PIPE, pass_fds=[number])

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
            job("collector", "telegram discord", collector="witnessed", schedule="*/2 * * * *"),
            job("second", "slack", after=["collector"]),
            job("third", "discord", after=["second"]),
            job(CHURNED, "telegram", beats=4),
        ]

    def registry(self, without=None):
        settings = {"timezone": "UTC", "send_gap": 0, "send_timeout": 2}
        settings |= {"alert": self.targets["telegram"], "retention": {"max_age": "3650d"}}
        settings |= {"max_parallel": 12}
        if self.has_chat_control:
            settings["chat_control"] = {name: self.fakes[name].user for name in CHATS}
            settings["alert"] = [self.targets[name] for name in CHATS]  # The chats that it reads.
        jobs = [job for job in self.jobs + self.jobs_of_scenarios if job["name"] != without]
        return json.dumps({"settings": settings, "jobs": jobs})

    def write_registry(self, text=None):
        (self.home / "registry.json").write_text(text or self.registry())

    def set_hurry(self, is_on):
        """The slow jobs end early while nothing is being killed, as we would only wait for them."""
        flag = self.witness.with_suffix(".hurry")
        flag.touch() if is_on else flag.unlink(missing_ok=True)

    def set_clock(self, minute):
        self.minute, self.latest_minute = minute, max(minute, self.latest_minute)
        link = self._clock.with_name("next-clock")
        began = time.time()
        link.symlink_to(str(shift := minute * 60 - began))
        link.replace(self._clock)
        self._shifts.append((began, time.time(), shift))

    def minutes_shown(self, since, until):
        """Between two real times: what the clock showed, and on either side of each jump."""
        for (began, _, shift), (_, ended, _) in pairwise([*self._shifts, (inf, inf, 0)]):
            if began <= until and since <= ended:
                yield from (int(at + shift) // 60 for at in (max(began, since), min(ended, until)))

    def say(self, service, text, user=None):
        """A chat's clock follows the home's forward, and is never set back."""
        now = time.time() + self._shifts[-1][2]
        self._last_said = max(self._last_said + 1, self.latest_minute * 60, now)
        self.fakes[service].write(text, user, age=time.time() - self._last_said)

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
        self.attempt("tick", "--wait", "--force", "--now", later, home=copy)

    def attempt(self, *words, home=None):
        outputs = [self.log.with_name(name) for name in ("stdout", "stderr")]
        for file in outputs:
            file.unlink(missing_ok=True)
        pid = self.fork(words, *outputs, home)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return subprocess.CompletedProcess(words, code, *(file.read_text() for file in outputs))

    def fork(self, words, stdout, stderr, home=None):
        argv = ["runner.__main__", "--home", str(home or self.home), *words]
        with open(os.devnull) as nothing, open(stdout, "a") as out, open(stderr, "a") as errors:
            descriptors = dict(enumerate(each.fileno() for each in (nothing, out, errors)))
            return forks.start(self.env["CHAOS_FORKER"], argv, descriptors)

    def argv(self, *words):
        return [sys.executable, "-P", "-m", "runner", "--home", str(self.home), *words]

    def run(self, *words):
        done = self.attempt(*words)
        assert done.stdout or not done.returncode, done.stderr
        return json.loads(done.stdout) if "--json" in words else None


def _connect(home, fakes):
    variables = [each for fake in fakes for each in fake.env.items()]
    variables.append(("SECRET", WEBHOOK_SECRET))
    (home / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables))
    (home / ".env").chmod(0o600)
