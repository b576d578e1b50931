"""People type `!run JOB` in the three chats. Each command has a job of its own."""

import re
from collections import Counter

from ..services import CHATS
from .scenario import Scenario

_KILLS_FOR_EACH, _SPARE = 12, 30


class Commands(Scenario):
    guarantee = "command_acts_once"
    chance = 0.04

    def define(self):
        self._typed = {}  # For each job: the service, and whether its author may act.
        count = self.havoc.planned_kills // _KILLS_FOR_EACH + _SPARE
        return [self.job(f"errand{n}x", schedule=False, deliver="local") for n in range(count)]

    def step(self):
        if self.world.has_chat_control and (count := len(self._typed)) < len(self.jobs):
            job, service = self.jobs[count]["name"], CHATS[count % len(CHATS)]
            fake, may_act = self.world.fakes[service], count % 7 != 3
            self._typed[job] = service, may_act
            # Telegram may repeat an update, but never ahead of an earlier one.
            if service == "telegram" and count and len(fake.updates) <= 1:
                fake.replay_last()
            self.world.say(service, f"!run {job}", fake.user if may_act else fake.stranger)

    def violations(self, evidence):
        yield from self.repeats()
        replies, started = self._replies(), {each.job for each in self.notes("start")}
        for job, (_, may_act) in self._typed.items():
            runs = [f"run {each['id']}" for each in evidence.entries_of(job)]
            if not may_act and (runs or replies[job] or job in started):
                yield f"a stranger's command for {job} was heard"
            elif may_act and (len(runs) > 1 or replies[job] != set(runs or ["too old"])):
                yield f"the command for {job} has the runs {runs}, and the replies {replies[job]}"

    def repeats(self):
        starts = Counter(each.job for each in self.notes("start"))
        return [f"{job} started {count} times" for job, count in starts.items() if count > 1]

    def exercised(self):
        obeyed = Counter(self._typed[each.job][0] for each in self.notes("start"))
        strangers = sum(not may_act for _, may_act in self._typed.values())
        return {f"on {each}": obeyed[each] for each in CHATS} | {"from a stranger": strangers}

    def _replies(self):
        replies = {job: set() for job in self._typed}
        for text in (each.text for chat in CHATS for each in self.world.fakes[chat].messages):
            if started := re.match(r'Started "(errand\d+x)" as (run \d+)', text):
                replies[started[1]].add(started[2])
            elif refused := re.match(r"Not done: .*?(errand\d+x)", text):
                replies[refused[1]].add("too old" if " is up to " in text else text)
        return replies
