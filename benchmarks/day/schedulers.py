"""What the contenders of the typical day share, and the three that need no gateway."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from jobs import WEEK, Job
from process_tree import wait_for

# Run once beforehand, so that what a program loads on first use counts as start-up.
WARM_UP = [Job("warmmessage", "message", WEEK, 0), Job("warmmodel", "model", WEEK, 0)]


class Scheduler:
    """A subclass has `needs`, the files that it runs, and `schedule(jobs)`."""

    notice = 2  # The seconds that `schedule` may take.
    second = 0  # Of each minute, before which it starts nothing.

    def __init__(self, venvs, home, chat, model):
        self.venvs, self.home, self.chat, self.model = venvs, home, chat, model
        self.env = {"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(home), "TZ": "UTC"}
        self.scripts, self.log = home / "scripts", home / "log"
        self.witness = self.write("witness", "")

    def warm_up(self):
        pass

    def write(self, name, content):
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
        path.chmod(0o600)
        return path

    def write_env(self, name, variables):
        self.write(name, "".join(f"{key}={value}\n" for key, value in variables.items()))

    def script(self, job):
        """It notes when it started, without starting another process."""
        text = f'#!/bin/bash\necho "{job.name} $EPOCHREALTIME" >> "{self.witness}"\n'
        if job.kind == "message":
            text += f'echo "This is the {job.report}."\n'
        path = self.write(self.scripts / f"{job.name}.sh", text)
        path.chmod(0o700)
        return path

    def starts(self):
        lines = map(str.split, self.witness.read_text().splitlines())
        return [(name, float(at)) for name, at in lines]

    def launch(self, *argv):
        """It ends with the PID namespace."""
        with self.log.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(argv, env=self.env, cwd=self.home, **streams)

    def call(self, *argv):
        options = {"env": self.env, "cwd": self.home, "capture_output": True, "text": True}
        done = subprocess.run(argv, timeout=120, **options)
        if done.returncode:
            raise RuntimeError(f"{Path(argv[0]).name} failed: {done.stderr or done.stdout}")
        return done.stdout

    def check_alive(self):
        if self.process.poll() is not None:
            raise RuntimeError("it exited")

    def wait_for_warm_up(self):
        def has_reported():
            self.check_alive()
            return {job.name for job in WARM_UP} <= set(self.chat.reports())

        wait_for("its first messages", has_reported)

    def with_curl(self, job):
        """A shell command for the job, for a scheduler that knows neither chats nor models."""
        if job.kind == "script":
            return str(self.script(job))
        url = f"{self.chat.url}/bot{self.chat.token}/sendMessage"
        send = f"curl -fsS -o /dev/null -d chat_id={self.chat.chat} --data-urlencode text@- {url}"
        if job.kind == "message":
            return f"{self.script(job)} | {send}"
        body = {"model": self.model.name, "messages": [{"role": "user", "content": job.prompt}]}
        ask = ["curl", "-fsS", "-H", f"Authorization: Bearer {self.model.key}"]
        ask += ["-d", json.dumps(body), f"{self.model.url}/v1/chat/completions"]
        return f"{shlex.join(ask)} | {send}"


class Cron(Scheduler):
    needs = ("/usr/sbin/cron", "/usr/bin/curl")

    def schedule(self, jobs):
        self.start_cron("".join(f"{job.cron} {self.with_curl(job)}\n" for job in jobs))

    def start_cron(self, lines):
        """The mounts are this namespace's own, so cron sees none of the machine's crontabs."""
        self.write("spool/crontabs/root", f'HOME={self.home}\nMAILTO=""\n{lines}')
        covers = {"/etc/crontab": self.write("crontab", ""), "/var/spool/cron": self.home / "spool"}
        for folder in ("/etc/cron.d", "/run"):
            covers[folder] = self.home / Path(folder).name
            covers[folder].mkdir()
        for place, cover in covers.items():
            self.call("mount", "--bind", cover, place)
        self.launch("/usr/sbin/cron", "-f")


class Tickrunner(Cron):
    """The same cron, with the one line that `runner install` writes."""

    needs = ("/usr/sbin/cron", "bench/agent/bin/runner")
    notice = 6

    def runner(self, *words):
        return self.call(self.venvs / self.needs[1], "--home", self.home, *words)

    def warm_up(self):
        self.write_env(".env", self.chat.env | self.model.env)
        self.write_registry(WARM_UP)
        for job in WARM_UP:
            self.runner("run", job.name)

    def schedule(self, jobs):
        self.write_registry(jobs)
        self.runner("tick")  # Reading a new registry is start-up.
        self.start_cron(self.runner("install", "--cron", "--print"))

    def write_registry(self, jobs):
        self.write("registry.json", {"jobs": [self.entry(job) for job in jobs]})

    def entry(self, job):
        entry = {"name": job.name, "schedule": job.cron}
        if job.kind != "script":
            entry["deliver"] = f"telegram:{self.chat.chat}"
        if job.kind == "model":
            return entry | {"prompt": job.prompt, "model": f"openai:{self.model.name}"}
        return entry | {"script": self.script(job).name}


class Yacron(Scheduler):
    needs = ("bench/yacron/bin/yacron", "/usr/bin/curl")
    notice = 15  # It has to have read its file by then, and does not say when it has.

    def schedule(self, jobs):
        # Its YAML has no flow style, so only the strings can be written as JSON.
        entry = "  - name: {}\n    schedule: {}\n    command: {}\n"
        fields = (map(json.dumps, (job.name, job.cron, self.with_curl(job))) for job in jobs)
        config = self.write("jobs.yaml", "jobs:\n" + "".join(entry.format(*f) for f in fields))
        self.launch(self.venvs / self.needs[0], "-c", config)
