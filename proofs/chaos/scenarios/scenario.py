"""What the scenarios share."""

from collections import Counter
from typing import NamedTuple

from ..services import HOOK


class Note(NamedTuple):
    """A line that a job has written with `note` of scripts/common.sh."""

    what: str
    job: str
    run: int
    time: float
    detail: str


class Scenario:
    guarantee: str
    chance = 0  # Of a step in one beat.

    def __init__(self, havoc):
        self.havoc, self.world, self.rng = havoc, havoc.world, havoc.rng
        self.jobs = self.define()

    def define(self):
        """Its jobs."""
        raise NotImplementedError

    def prepare(self):
        """Before the first kill."""

    def step(self):
        """What a person or another program does in the midst of it."""

    def calm_down(self):
        """When the kills have stopped, before the last ticks."""

    def conclude(self):
        """After the last ticks."""

    def violations(self, evidence):
        raise NotImplementedError

    def exercised(self):
        """How often each case has come about. A run in which one has not proves too little."""
        raise NotImplementedError

    def job(self, name, script="noted.sh", **fields):
        env = {"NOTES": str(self.world.notes), "CHAOS_CLOCK": self.world.env["CHAOS_CLOCK"]}
        usual = {"schedule": "*/2 * * * *", "deliver": HOOK, "env": env}
        return {"name": name, "script": script, **usual, **fields}

    def notes(self, what, job=None):
        names = {job} if job else {each["name"] for each in self.jobs}
        lines = map(str.split, self.world.notes.read_text().splitlines())
        return [
            Note(what, name, int(run), float(time), detail)
            for said, name, run, time, detail in lines
            if said == what and name in names
        ]

    def offers(self, job):
        """Every request with an output of the job, even if a fault then refused it."""
        offers = self.world.fakes["hook"].offers
        return [each for each in offers if (each["job"], each["kind"]) == (job, "output")]

    def messages(self, job):
        """Those that were accepted, in order. A second try of one counts once."""
        bodies = (each.payload for each in self.world.fakes["hook"].messages)
        own = (each for each in bodies if (each["job"], each["kind"]) == (job, "output"))
        return list({each["id"]: each for each in own}.values())

    def one_message_for_each_success(self, evidence, job):
        sent = Counter(each["run"] for each in self.messages(job))
        for entry in evidence.entries_of(job):
            if sent[entry["id"]] != (entry["status"] == "ok" and not entry["silent"]):
                ending = f"is {entry['status']}, and has sent {sent[entry['id']]} messages"
                yield f"run {entry['id']} of {job} {ending}"

    def repeats(self):
        """What has happened twice. It is asked again after the restores and repairs."""
        return []
