"""A job's outputs go out by themselves, and in a digest."""

import re
from collections import Counter

from .scenario import Scenario


class Digests(Scenario):
    guarantee = "digest_has_each_once"

    def define(self):
        return [
            self.job("source", schedule="* * * * *", tags=["news"]),
            self.job("digest", "digest.sh", schedule="*/3 * * * *", digest_of="tag:news"),
        ]

    def conclude(self):
        self.world.run("run", "digest")  # For the source's last output.

    def violations(self, evidence):
        made, digested = Counter(self._outputs("source")), Counter(self._outputs("digest"))
        for output in sorted(made | digested):
            if (made[output], digested[output]) != (1, 1):
                yield f"output {output}: {made[output]} sent, {digested[output]} in digests"
        if list(digested) != sorted(digested):
            yield "the digests have the outputs out of order"
        for job in ("source", "digest"):
            yield from self.one_message_for_each_success(evidence, job)

    def exercised(self):
        return {"digests": len(self.messages("digest")), "outputs": len(self._outputs("digest"))}

    def _outputs(self, job):
        messages = sorted(self.messages(job), key=lambda each: each["run"])
        return [int(run) for each in messages for run in re.findall(r"output-(\d+)", each["text"])]
