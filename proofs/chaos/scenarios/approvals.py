"""A person answers the questions that reach the chat: yes, no, or not at all."""

import re
import time
from collections import Counter
from math import inf

from .scenario import Scenario

TO_RUN, TO_DELIVER = "asks-to-run", "asks-to-deliver"
_QUESTION = re.compile(r'❓ May "(\S+)" .*? Run (\d+),')
# Only "approve" lets a run go on. The others leave the question to expire, or deny it.
_ANSWERS = ("approve", "deny", "approve", "ignore", "approve", "stranger")


class Approvals(Scenario):
    guarantee = "nothing_unapproved"
    chance = 0.2

    def define(self):
        self._chat, self._read = self.world.fakes["telegram"], 0
        self._answers = {}  # For each run: the answer, and when it was given.
        self._asked = Counter()
        return [
            self.job(TO_RUN, approval={"before": "run", "expires": "20m"}),
            self.job(TO_DELIVER, approval={"before": "deliver", "expires": "20m"}),
        ]

    def step(self):
        for message in self._chat.messages[self._read :]:
            self._read += 1
            if (asked := _QUESTION.match(message.text)) and int(asked[2]) not in self._answers:
                answer = _ANSWERS[self._asked[asked[1]] % len(_ANSWERS)]
                self._asked[asked[1]] += 1
                self._answers[int(asked[2])] = answer, time.time()
                self._give(answer, asked[2], message)

    def violations(self, evidence):
        for start in self.notes("start", TO_RUN):
            if start.time < self._approved_at(start.run):
                yield f"run {start.run} started unapproved"
        for offer in self.offers(TO_RUN) + self.offers(TO_DELIVER):
            if offer["time"] < self._approved_at(offer["run"]):
                yield f"the output of run {offer['run']} went out unapproved"
        for run, count in Counter(each.run for each in self.notes("start")).items():
            if count > 1:
                yield f"run {run} started {count} times"
        for job in (TO_RUN, TO_DELIVER):
            yield from self.one_message_for_each_success(evidence, job)

    def exercised(self):
        answers = Counter(answer for answer, _ in self._answers.values())
        return {
            "approved runs": len(self.notes("start", TO_RUN)),
            "approved outputs": len(self.messages(TO_DELIVER)),
            "denied": answers["deny"],
            "unanswered": answers["ignore"],
            "left to a stranger": answers["stranger"],
        }

    def _approved_at(self, run):
        answer, at = self._answers.get(run, (None, inf))
        return at if answer == "approve" else inf

    def _give(self, answer, run, question):
        has_buttons = self._chat.buttons(question)
        way = self.rng.choice(["button", "typed", "command"]) if has_buttons else "command"
        if answer == "stranger" and has_buttons:
            self._chat.press(question, "Approve", self._chat.stranger)
        elif answer in ("stranger", "ignore"):
            return
        elif way == "button":
            self._chat.press(question, answer.title())
        elif way == "typed":
            self.world.say("telegram", f"/{answer} {run}")
        else:
            self.havoc.processes.start(answer, run)
