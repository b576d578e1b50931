"""How a feature adds to what users see: by a subclass in its `views.py`."""

from collections.abc import Iterable, Mapping
from functools import cache
from types import MappingProxyType
from typing import Any, NamedTuple

from runner.base.home import Home
from runner.base.times import DAY
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobRow
from runner.model.job import Job
from runner.model.problem import Finding, Problem
from runner.model.settings import Settings
from runner.plugins.context import Context, Input
from runner.plugins.features import feature_hooks
from runner.registry.validate import Registry
from runner.secrets import Secrets
from runner.views.story import Story

READ_LOGS = "Read `runner logs {job}`, mend it, and try it with `runner run {job}`."
VALIDATE = "`runner validate` shows what is missing."
ODD_AFTER = 3 * DAY  # A job that rests over a weekend is not odd.


class Advice(NamedTuple):
    step: str | None  # The step that `why` blames.
    text: str  # What to do. `{job}` stands for the quoted name.


class Ailment(NamedTuple):
    """Something that needs a person. Without a `job`, it concerns the whole home."""

    job: str | None
    state: str
    reason: str


class Feed(NamedTuple):
    source: str
    job: str
    how: str  # The job ___ the source.


class ViewHooks:
    advice: Mapping[str, Advice] = MappingProxyType({})  # By reason code.
    causes: Mapping[str, str] = MappingProxyType({})  # By trigger: "It was started ___".

    def status(
        self, ledger: Ledger, settings: Settings, now: float
    ) -> tuple[dict[str, Any], list[str]]:
        """Further keys for `status --json`, and the sentences that ask for attention."""
        return {}, []

    def ailments(
        self, ledger: Ledger, jobs: list[tuple[JobRow, Job]], now: float
    ) -> Iterable[Ailment]:
        """What is wrong with any of these active jobs."""
        return ()

    def oddities(
        self, ledger: Ledger, jobs: list[tuple[JobRow, Job]], now: float
    ) -> Iterable[tuple[str, str]]:
        """For "Worth a look": a job's name, and what is odd about it."""
        return ()

    def costs_of_runs(self, ledger: Ledger, job: Job, run_ids: list[int]) -> dict[int, float]:
        return {}

    def needs_no_ticks(self, home: Home) -> bool:
        return False

    def starts(self, job: Job) -> str | None:
        """What starts the job, other than a schedule: "It runs only ___"."""
        return None

    def step_of(self, run: dict[str, Any]) -> str | None:
        """The step to blame, if the reason code alone would name another."""
        return None

    def explain(self, story: Story, ledger: Ledger) -> None:
        """Adds to a story that has been told."""

    def links(self, registry: Registry, name: str) -> dict[str, Any]:
        """For `show --json`."""
        return {}

    def feeds(self, registry: Registry) -> Iterable[Feed]:
        """Which job starts another, or gives it its output."""
        return ()

    def facts(self, home: Home, ledger: Ledger, row: JobRow, job: Job) -> dict[str, Any]:
        """For `facts` in `show --json`. Each value is an object with at least `in_words`."""
        return {}

    def savings(self, ledger: Ledger, first_day: str, last_day: str) -> list[dict[str, Any]]:
        """For `costs`: each `job` that did without a model, its `runs`, `tokens` and `usd`."""
        return []

    def costs_by_job(self, ledger: Ledger, first_day: str) -> dict[str, float]:
        return {}

    def example_inputs(self, job: Job, time: str) -> list[Input]:
        """Placeholders for the text that a real run would be given."""
        return []

    def runs_elsewhere(self, job: Job) -> str | None:
        """Where the job runs, if not on this host, which then cannot tell what it would start."""
        return None

    def preview(self, context: Context) -> dict[str, Any]:
        """For `run --dry-run --json`."""
        return {}

    def preview_as_registered(self, context: Context) -> dict[str, Any]:
        """As `preview`, for what does not apply to a run with overrides."""
        return {}

    def check_start(self, context: Context) -> Iterable[Problem]:
        """Warnings about a job that runs here. Raises RunnerError if it is sure to fail."""
        return ()

    def check_job(self, job: Job, registry: Registry, secrets: Secrets) -> Iterable[Problem]:
        return ()

    def check_settings(self, registry: Registry, secrets: Secrets) -> Iterable[Problem]:
        return ()

    def check_against_ledger(self, ledger: Ledger, registry: Registry) -> Iterable[Problem]:
        """Warnings for `validate` that depend on what has run in this home."""
        return ()

    def check_resumed(self, home: Home, registry: Registry, names: set[str]) -> Iterable[str]:
        """Warnings for `resume`."""
        return ()

    def diagnose(self, ledger: Ledger, registry: Registry) -> Iterable[Finding]:
        return ()

    def targets(self, registry: Registry) -> Iterable[str]:
        """Further targets for `doctor` to probe."""
        return ()


@cache
def view_hooks() -> list[ViewHooks]:
    return feature_hooks("views", ViewHooks)
