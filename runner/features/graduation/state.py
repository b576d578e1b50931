"""How far a job has graduated, and what its script did in one run."""

from enum import StrEnum, auto
from typing import Literal

import msgspec

from runner.base.text import count, dollars

SHADOW_RUNS = 10  # That must agree in a row before a promotion.
SPOT_CHECK_EVERY = 20
NOTE = "graduation"  # The name of the log that holds a run's Note.

Agree = Literal["text", "facts"]


class Cost(msgspec.Struct):
    tokens: int = 0
    usd: float | None = 0

    def in_words(self) -> str:
        tokens = count(self.tokens, "token")
        return f"{dollars(self.usd)} and {tokens}" if self.usd else tokens


class Script(msgspec.Struct):
    path: str  # From the home.
    digest: str  # Of the script and the prompt that `agreed` and `is_promoted` hold for.
    agree: Agree
    usual: Cost  # Of a run that the model answers.
    is_accepted: bool = False  # A person has let it run without a sandbox.
    is_promoted: bool = False
    agreed: int = 0  # In a row.
    unchecked: int = 0  # Its answers since the last spot check.
    fallbacks: int = 0  # In a row: runs that it left to the model.
    setback: str | None = None  # Why it last went back to the start of its shadow runs.

    def start_over(self, why: str) -> None:
        self.is_promoted, self.agreed, self.unchecked, self.setback = False, 0, 0, why


class Graduation(msgspec.Struct):
    script: Script | None = None
    # The fields that `--collect` has set. None stands for one that the job did not have.
    before_collect: dict[str, object] = {}
    after_collect: dict[str, object] = {}


class Verdict(StrEnum):
    ANSWERED = auto()  # In the model's place.
    AGREED = auto()
    DISAGREED = auto()
    DECLINED = auto()
    FAILED = auto()


class Note(msgspec.Struct, omit_defaults=True):
    """Kept among the logs of each run that gets as far as its prompt."""

    prompt: str  # A digest.
    digest: str = ""
    verdict: Verdict | None = None
    was_promoted: bool = False
    detail: str = ""  # Why the script gave no answer; or the answer that disagreed.
    saved: Cost | None = None  # If no model was asked.

    def in_words(self) -> str:
        role = "spot check" if self.was_promoted else "in shadow"
        if self.verdict is Verdict.ANSWERED:
            saving = f", saving {self.saved.in_words()}" if self.saved else ""
            return f"answered by its script{saving}"
        if self.verdict in (Verdict.AGREED, Verdict.DISAGREED):
            return f"its script {self.verdict} ({role})"
        return f"its script{'' if self.was_promoted else ', in shadow,'} {self.detail}"
