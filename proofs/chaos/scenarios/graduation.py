"""A promoted script answers, declines, crashes or is killed, and the model steps in."""

import re
from collections import Counter

from runner.features.graduation.cases import LEAST_RUNS
from runner.features.graduation.state import SHADOW_RUNS

from .scenario import Scenario

JOB = "graduated"


class Graduation(Scenario):
    guarantee = "graduated_answers_once"

    def define(self):
        return [self.job(JOB, agent="model", prompt="Double the number.")]

    def prepare(self):
        script = str(self.world.home / "scripts/answer.sh")
        for runs, flags in (
            (LEAST_RUNS, ["--script", script]),
            (SHADOW_RUNS, ["--promote", "--yes"]),
        ):
            for _ in range(runs):
                self.world.run("run", JOB)
            done = self.world.attempt("graduate", JOB, *flags)
            assert not done.returncode, done.stdout + done.stderr
        self.world.notes.with_suffix(".promoted").touch()
        self._last_in_shadow = self.messages(JOB)[-1]["run"]

    def violations(self, evidence):
        """A run may take over the input of a failed one, so it is the inputs that are counted."""
        answered = {(each.run, each.detail) for each in self.notes("script") + self.notes("model")}
        collected, inputs = {str(each.run) for each in self.notes("end")}, Counter()
        for message in self.messages(JOB):
            run, said = message["run"], re.fullmatch(r"Twice (\d+) is (\d+)\.", message["text"])
            is_right = said and said[1] in collected and int(said[2]) == 2 * int(said[1])
            if is_right and (run, said[1]) in answered:
                inputs[said[1]] += 1
            else:
                yield f"run {run} has sent {message['text']!r}"
        yield from (f"input {each} has {n} messages" for each, n in inputs.items() if n > 1)
        for entry in evidence.entries_of(JOB):
            if entry["status"] == "ok" and entry["silent"]:
                yield f"run {entry['id']} had something to say, and was silent"
        yield from self.one_message_for_each_success(evidence, JOB)

    def exercised(self):
        runs = {each["run"] for each in self.messages(JOB) if each["run"] > self._last_in_shadow}
        by_model = runs & {each.run for each in self.notes("model")}
        return {"by the script": len(runs - by_model), "by the model": len(by_model)}
