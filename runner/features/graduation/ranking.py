"""`graduate` without a job: the agent jobs, by what each would save."""

import shlex

import msgspec

from runner.base.home import Home
from runner.console.output import print_json, print_table, say
from runner.features.graduation import evidence
from runner.features.graduation.cases import recorded_runs
from runner.features.graduation.state import Cost
from runner.features.graduation.views import standing_of
from runner.ledger.database import Ledger
from runner.model.job import Job
from runner.registry.validate import load_registry

_NEXT_FLAGS = {"collect": " --collect", "script": "", "ready": " --promote"}


class Ranked(msgspec.Struct):
    job: str
    step: str
    runs: int
    evidence: str
    monthly: Cost


def print_ranking(home: Home, as_json: bool) -> None:
    jobs = [job for job in load_registry(home).require_usable().jobs if job.agent]
    with Ledger(home, read_only=True) as ledger:
        ranking = [_ranked(home, ledger, job) for job in jobs]
    ranking.sort(key=lambda each: (-(each.monthly.usd or 0), -each.monthly.tokens))
    if as_json:
        print_json(msgspec.to_builtins(ranking))
    elif ranking:
        print_table(("JOB", "STEP", "SAVES A MONTH", "EVIDENCE"), map(_cells, ranking))
        if best := next((each for each in ranking if each.step in _NEXT_FLAGS), None):
            say(f"\nNext: `runner graduate {shlex.quote(best.job)}{_NEXT_FLAGS[best.step]}`")
    else:
        say("No job calls a model.")


def _ranked(home: Home, ledger: Ledger, job: Job) -> Ranked:
    row, runs = ledger.jobs.named(job.name), recorded_runs(home, ledger, job)
    found = evidence.weigh(job, runs)
    ranked = Ranked(job.name, found.step, len(runs), found.in_words, found.monthly)
    if row and (standing := standing_of(home, ledger, row, job)):
        ranked.step, ranked.evidence = standing["stage"], standing["in_words"]
    if ranked.step not in (*_NEXT_FLAGS, "shadow"):
        ranked.monthly = Cost()
    return ranked


def _cells(ranked: Ranked) -> tuple[str, ...]:
    saving = ranked.monthly.in_words() if ranked.monthly.tokens else ""
    return ranked.job, ranked.step, saving, ranked.evidence
