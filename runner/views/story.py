"""The answer of `why`, while it is being put together."""

import shlex
from typing import Any

import msgspec

from runner.base.times import iso
from runner.ledger.jobs import JobRow
from runner.model.job import Job


class Story(msgspec.Struct):
    name: str | None
    job: Job | None
    row: JobRow | None
    at: float | None  # The time that was asked about, or None for the latest slot.
    now: float
    verdict: str = ""
    slot: int | None = None
    run: dict[str, Any] | None = None
    step: str | None = None
    present: list[str] = []  # How the job is now, which comes before the story of the slot.
    sentences: list[str] = []
    advice: list[str] = []

    def say(self, sentence: str, advice: str | None = None) -> None:
        self.sentences.append(sentence)
        self.advice += [advice] if advice else []

    def as_json(self) -> dict[str, Any]:
        name = shlex.quote(self.name or "")
        return {
            "job": self.name,
            "slot": iso(self.slot, self.job.zone) if self.job and self.slot else None,
            "verdict": self.verdict,
            "step": self.step,
            "present": self.present,
            "story": self.present + self.sentences,
            "next": [advice.replace("{job}", name) for advice in dict.fromkeys(self.advice)],
            "run": self.run,
        }
