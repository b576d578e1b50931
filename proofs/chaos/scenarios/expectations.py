"""A script exits 0, and notes which of its job's checks it has failed on purpose."""

from .scenario import Scenario

JOB = "checked"
CHECKS = [
    {"matches": "^output-"},
    {"lacks": "ERROR"},
    {"file": "state/result", "min_bytes": 5},
    {"command": "grep -q fine"},
]


class Expectations(Scenario):
    guarantee = "unmet_is_never_ok"

    def define(self):
        return [self.job(JOB, "flawed.sh", expect=CHECKS)]

    def violations(self, evidence):
        flaws = {each.run: each.detail for each in self.notes("end")}
        succeeded = {each["id"] for each in evidence.entries_of(JOB) if each["status"] == "ok"}
        for run in sorted(succeeded | {each["run"] for each in self.offers(JOB)}):
            if (flaw := flaws.get(run, "unfinished")) != "none":
                yield f"run {run} is ok or has sent its output, despite the flaw: {flaw}"
        yield from self.one_message_for_each_success(evidence, JOB)

    def exercised(self):
        unmet = sum(each.detail != "none" for each in self.notes("end"))
        return {"unmet": unmet, "met": len(self.messages(JOB))}
