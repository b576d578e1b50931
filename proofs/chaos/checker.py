"""The guarantees. What the runner says is a claim; the jobs and the fakes are the evidence."""

import os
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import unquote

from .world import CHURNED

NEVER_RAN = ("skipped", "missed")
UNANSWERED = ("hang_up", "accept_then_hang_up", "accept_then_stall")
TIME_TO_RECORD = 5  # After a run's end, a full disk can still cost it its checkpoint.


class Event(NamedTuple):
    kind: str
    job: str
    slot: str
    pid: str
    worker: str
    time: str
    checkpoint: str


def witnessed(world):
    return [Event(*line.split()) for line in world.witness.read_text().splitlines()]


def marks_in(world):
    """How often each line of each run has reached each target."""
    return Counter(
        (world.targets[service], *mark)
        for service, fake in world.fakes.items()
        for message in fake.messages
        if not re.search("🔴|🟠", message.text)  # An alert quotes what a killed script has printed.
        for mark in re.findall(r"<(\S+) (\S+) (\d+)>", message.text)
    )


class Evidence:
    def __init__(self, world, havoc):
        self._havoc = havoc
        self.jobs = {job["name"]: job for job in world.jobs}
        self.minutes = range(world.first_minute, world.minute + 1)
        self.events = witnessed(world)
        self.starts = [event for event in self.events if event.kind == "start"]
        self.arrived = set(marks_in(world))
        self.sent_by_copies = [each.text for decoy in world.decoys for each in decoy.messages]
        self.all_entries = world.run("history", "--json")
        self.entries = [entry for entry in self.all_entries if entry["job"] in self.jobs]
        run_names = {entry["id"]: (entry["job"], entry["slot"]) for entry in self.entries}
        outbox = world.run("outbox", "--json")
        self.pending = [message for message in outbox if message["status"] == "pending"]
        self.dead = {
            (message["target"], *run_names[message["run"]])
            for message in outbox
            if message["status"] == "dead"
            and message["run"] in run_names
            and self._had_cause(message, *run_names[message["run"]])
        }

    def entries_of(self, job):
        return [entry for entry in self.all_entries if entry["job"] == job]

    def _had_cause(self, dead, job, slot):
        """A passing fault, such as a 5xx, is no cause to give up."""
        if "cut off" in dead["error"]:  # We killed its sender three times.
            return True
        causes = UNANSWERED if dead["error"].startswith("unconfirmed") else ("bad_request",)
        # Each service's markup escapes other signs, so only letters and digits are compared.
        mark = _plain(job + slot)
        return any(
            target == dead["target"] and fault in causes and mark in _plain(body)
            for target, fault, body in self._havoc.failed_requests
        )

    def undisturbed(self):
        """The runs that reached their end, and that neither a kill nor a full disk can have hit."""
        killed = self._havoc.processes.killed | {str(os.getpid())}  # An orphan's parent is us.
        # In a long run a process id comes round again.
        began = {(event.pid, event.slot): float(event.time) for event in self.starts}
        return {
            (event.job, event.slot)
            for event in self.events
            if event.kind == "end"
            and event.job != CHURNED
            and not {event.pid, event.worker} & killed
            and not any(
                began[event.pid, event.slot] < until and since < float(event.time) + TIME_TO_RECORD
                for since, until in self._havoc.full_disks
            )
        }

    def succeeded(self):
        return {(each["job"], each["slot"]) for each in self.entries if each["status"] == "ok"}

    def targets_lacking(self, job, slot):
        lines = range(1, int(self.jobs[job]["env"]["LINES"]) + 1)
        return [
            target
            for target in self.jobs[job]["deliver"]
            if (target, job, slot) not in self.dead
            and not all((target, job, slot, str(line)) in self.arrived for line in lines)
        ]


def one_outcome(evidence):
    """Every slot has one outcome, and it fits what the job saw."""
    outcomes = defaultdict(list)
    for entry in evidence.entries:
        step = _minutes_apart(evidence.jobs[entry["job"]])
        for minute in range(_minute(entry["slot"]), _minute(entry["last_slot"]) + 1, step):
            outcomes[entry["job"], _slot(minute)].append(entry["status"])
    succeeded = evidence.succeeded()
    owed = {(event.job, event.slot) for event in evidence.starts}
    for name, job in evidence.jobs.items():
        if "after" in job:
            owed |= {(name, slot) for upstream, slot in succeeded if upstream in job["after"]}
        elif name != CHURNED:
            due = (minute for minute in evidence.minutes if minute % _minutes_apart(job) == 0)
            owed |= {(name, _slot(minute)) for minute in due}
    for job, slot in sorted(owed | set(outcomes)):
        statuses = outcomes[job, slot]
        if len(statuses) != 1 or statuses[0] in ("queued", "running"):
            yield f"{job} {slot} has the outcomes {statuses}"
    for event in evidence.starts:
        if set(outcomes[event.job, event.slot]) & set(NEVER_RAN):
            yield f"{event.job} {event.slot} started, and is said not to have"
    ended = {(event.job, event.slot) for event in evidence.events if event.kind == "end"}
    for job, slot in succeeded - ended:
        yield f"{job} {slot} is said to be ok, and never reached its end"
    for job, slot in evidence.undisturbed() - succeeded:
        yield f"{job} {slot} ended undisturbed, and is said to be {outcomes[job, slot]}"


def started_once(evidence):
    """No slot starts twice, except for the retries that its job asks for."""
    for (job, slot), count in Counter((each.job, each.slot) for each in evidence.starts).items():
        if count > 1 + evidence.jobs[job].get("retries", 0):
            yield f"{job} {slot} started {count} times"


def no_overlap(evidence):
    """Once a run has started, no earlier run of its job gives a sign of life."""
    newest = {}
    for event in evidence.events:
        if event.kind == "start":
            newest[event.job] = event
        elif newest[event.job].pid != event.pid:
            yield f"{event.job} {event.slot} was alive after {newest[event.job].slot} started"


def checkpoint_with_message(evidence):
    """A run is handed the checkpoint of the last run that had a message, and of no other."""
    announced = {(job, slot) for _, job, slot, *_ in evidence.arrived}
    since_announced = {}  # A later run's message may be dead, and its checkpoint stands too.
    last_try = {(event.job, event.slot): event for event in evidence.starts}
    for event in evidence.starts:
        if event.checkpoint != "-" and evidence.targets_lacking(event.job, event.checkpoint):
            yield f"{event.job} {event.checkpoint} left its checkpoint, and not its message"
        if due := since_announced.get(event.job):
            if event.checkpoint not in due:
                yield f"{event.job} {due[0]} left its message, and not its checkpoint"
            due.append(event.slot)
        if (event.job, event.slot) in announced and event is last_try[event.job, event.slot]:
            since_announced[event.job] = [event.slot]


def message_arrives(evidence):
    """Every message reaches all of its targets whole, or was refused and is listed as dead."""
    queued = evidence.succeeded() | {(job, slot) for _, job, slot, _ in evidence.arrived}
    for job, slot in sorted(queued):
        for target in evidence.targets_lacking(job, slot):
            yield f"the message of {job} {slot} never reached {target}"
    for message in evidence.pending:
        yield f"message {message['id']} is still waiting for {message['target']}"
    for job in evidence.jobs.keys() - {job for _, job, *_ in evidence.arrived}:
        yield f"nothing ever came from {job}"


def copies_send_nothing(evidence):
    """A copy that ended one of the original's jobs would show in `one_outcome`."""
    return [f"a copy sent {text[:60]!r}" for text in evidence.sent_by_copies]


GUARANTEES = (one_outcome, started_once, no_overlap, checkpoint_with_message, message_arrives)
GUARANTEES += (copies_send_nothing,)


def _minutes_apart(job):
    return 2 if job.get("schedule") == "*/2 * * * *" else 1


def _plain(text):
    return re.sub(r"[^A-Za-z0-9]", "", unquote(text))


def _minute(slot):
    return int(datetime.fromisoformat(slot).timestamp()) // 60


def _slot(minute):
    return datetime.fromtimestamp(minute * 60, UTC).isoformat()
