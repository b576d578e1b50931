"""What each step of `graduate` asks and prints. A method returns the exit code."""

import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import indent
from typing import Any

import click
import msgspec

from runner.base.errors import RunnerError
from runner.base.text import count, dollars
from runner.console.options import current_home
from runner.console.output import print_json, print_table, say
from runner.engine.manual import get_ready
from runner.engine.outsider import require_outside_any_run
from runner.engine.runtime import Runtime
from runner.features.graduation import evidence, fetching, store
from runner.features.graduation.candidate import Candidate
from runner.features.graduation.cases import recorded_runs
from runner.features.graduation.proof import Proof, require_telling
from runner.features.graduation.stages import Graduate, cases_file, read_cases
from runner.features.graduation.state import SHADOW_RUNS, SPOT_CHECK_EVERY, Agree, Cost
from runner.features.graduation.views import standing_of
from runner.ledger.database import Ledger
from runner.model.job import Job
from runner.registry.validate import load_registry
from runner.views.overrides import with_overrides

DEFAULT_BUDGET = 0.5
_FLAGS = {"collect": " --collect", "script": "", "ready": " --promote"}
_MOST_SHOWN = 1500


def print_ranking(as_json: bool) -> int:
    home, rows = current_home(), []
    jobs = [job for job in load_registry(home).require_usable().jobs if job.agent]
    with Ledger(home, read_only=True) as ledger:
        for job in jobs:
            row, runs = ledger.jobs.named(job.name), recorded_runs(home, ledger, job)
            found, standing = evidence.weigh(job, runs), row and standing_of(home, ledger, row, job)
            step, words = (
                (standing["stage"], standing["in_words"])
                if standing
                else (found.step, found.in_words)
            )
            monthly = msgspec.to_builtins(
                found.monthly if step in _FLAGS or step == "shadow" else Cost()
            )
            rows.append(
                {
                    "job": job.name,
                    "step": step,
                    "runs": len(runs),
                    "evidence": words,
                    "monthly": monthly,
                }
            )
    rows.sort(key=lambda each: (-(each["monthly"]["usd"] or 0), -each["monthly"]["tokens"]))
    if as_json:
        print_json(rows)
    elif rows:
        cells = ((it["job"], it["step"], _amount(it["monthly"]), it["evidence"]) for it in rows)
        print_table(("JOB", "STEP", "SAVES A MONTH", "EVIDENCE"), cells)
        for best in [each for each in rows if each["step"] in _FLAGS][:1]:
            say(f"\nNext: `runner graduate {shlex.quote(best['job'])}{_FLAGS[best['step']]}`")
    else:
        say("No job calls a model.")
    return 0


def _amount(saved: dict[str, Any]) -> str:
    if not saved["tokens"]:
        return ""
    return f"{dollars(saved['usd'])}, " * bool(saved["usd"]) + f"{saved['tokens']:,} tokens"


class Dialogue:
    def __init__(self, runtime: Runtime, job: Job, as_json: bool) -> None:
        self._runtime, self._job, self._as_json = runtime, job, as_json
        self._graduate = Graduate(runtime, job)
        self._command = f"runner graduate {shlex.quote(job.name)}"

    @classmethod
    @contextmanager
    def about(cls, name: str, as_json: bool) -> Iterator["Dialogue"]:
        registry = load_registry(home := current_home()).require_usable()
        if not (job := registry.job(name)).agent:
            raise RunnerError(f'"{job.name}" calls no model')
        if job.queue:
            raise RunnerError(f'"{job.name}" runs on another host, and cannot graduate')
        with Runtime(home, plugins=registry.plugins) as runtime:
            get_ready(runtime)
            yield cls(runtime, job, as_json)

    def collect(self, apply: bool = False) -> int:
        found = fetching.propose(self._job, self._graduate.runs)
        saved = _amount(msgspec.to_builtins(found.saved))
        if apply:
            self._graduate.collect(found.edit)
        lines = [f"{found.alike} of {found.runs} runs made the same calls. The edit:"]
        lines.append(indent(msgspec.json.format(msgspec.json.encode(found.edit)).decode(), "  "))
        lines.append(
            f"Over those runs it would have saved about {saved}. The model is asked once a run, "
            f"and not at all in the {found.unchanged} that found nothing new."
        )
        if lost := found.unchanged_messages:
            lines.append(f"{lost} of those had a message, which would not have been sent.")
        lines.append(
            f"Applied. `{self._command} --revoke` undoes it."
            if apply
            else "Add --apply to make it."
        )
        return self._end(msgspec.to_builtins(found) | {"applied": apply}, *lines)

    def write(
        self, agree: Agree = "text", model: str | None = None, budget: float = DEFAULT_BUDGET
    ) -> int:
        graduate, job = self._graduate, self._job
        if (script := store.of_job(self._runtime.ledger, graduate.row.id).script) and not model:
            raise RunnerError(
                f"it has the script {script.path}; --revoke it, or name a --model for a new one"
            )
        require_telling(graduate.runs)
        if agree == "text" and (found := evidence.weigh(job, graduate.runs)).step == "stay":
            raise RunnerError(f"{found.in_words}. For prose, try --agree facts")
        if job.agent != "builtin" and not model:
            raise RunnerError(f"{job.agent} cannot be held to a budget; name a --model to write it")
        overrides = ({"model": model} if model else {}) | (
            {} if job.agent == "builtin" else {"agent": "builtin"}
        )
        writer = with_overrides(self._runtime.home, job, overrides)
        self._progress(f"{writer.fields['model']} writes a script, for at most {dollars(budget)}.")
        if not (proof := graduate.write(writer, budget, agree, self._progress)):
            flags = " --agree facts" * (agree == "facts")
            raise RunnerError(
                f"there is no sandbox (bubblewrap), so {graduate.draft} has not run. "
                f"`{self._command} --accept{flags}` shows it to you, and then checks it"
            )
        return self._conclude(Candidate(job, graduate.draft), proof, agree)

    def script(self, script: Path, agree: Agree = "text") -> int:
        candidate = Candidate(self._job, self._find(script))
        if candidate.is_untrusted and not self._graduate.has_sandbox:
            raise RunnerError(
                "a model wrote it, and there is no sandbox (bubblewrap); add --accept"
            )
        return self._check(candidate, agree)

    def accept(self, script: Path | None = None, agree: Agree = "text", yes: bool = False) -> int:
        file = self._find(script) if script else self._graduate.draft
        if self._graduate.has_sandbox:
            raise RunnerError("there is a sandbox, so nothing needs to be accepted")
        self._confirm(file, "Run it with no sandbox, with your own rights?", yes)
        return self._check(Candidate(self._job, file, is_accepted=True), agree)

    def promote(self, yes: bool = False) -> int:
        script = self._graduate.require_ready()
        self._confirm(
            self._runtime.home.root / script.path, "Let it answer in the place of the model?", yes
        )
        self._graduate.promote(script)
        return self._end(
            {"stage": "promoted", "script": script.path},
            f"{script.path} now answers first, and the model checks one run in {SPOT_CHECK_EVERY}.",
            f"`{self._command} --revoke` undoes it.",
        )

    def revoke(self) -> int:
        was = self._graduate.revoke()
        lines = [f'"{self._job.name}" is answered by its model alone.']
        lines += ["Its collect step is undone."] * bool(was.before_collect)
        lines += [f"{was.script.path} is no longer used, and can be deleted."] if was.script else []
        return self._end({"stage": None}, *lines)

    def test(self, script: Path | None = None) -> int:
        if script:
            candidate = Candidate(self._job, self._find(script))
        else:
            own = self._graduate.script()
            candidate = Candidate(
                self._job, self._find(self._runtime.home.root / own.path), own.is_accepted
            )
        saved = read_cases(candidate.file)
        proof = self._graduate.check(candidate, saved.cases, saved.agree)
        return self._end(_as_json(proof), *_in_words(proof), code=int(bool(proof.refusal)))

    def _check(self, candidate: Candidate, agree: Agree) -> int:
        require_telling(runs := self._graduate.runs)
        return self._conclude(candidate, self._graduate.check(candidate, runs, agree), agree)

    def _conclude(self, candidate: Candidate, proof: Proof, agree: Agree) -> int:
        if proof.refusal:
            unused = f"{candidate.file} is not used."
            return self._end(
                _as_json(proof) | {"script": str(candidate.file)}, *_in_words(proof), unused, code=1
            )
        self._graduate.begin_shadow(candidate, agree)
        path = self._graduate.script().path
        return self._end(
            _as_json(proof) | {"script": path, "stage": "shadow"},
            *_in_words(proof),
            f"{path} now runs in shadow. Its cases are in {cases_file(Path(path))}.",
            f"When it has agreed in {SHADOW_RUNS} runs, use `{self._command} --promote`.",
        )

    def _find(self, named: Path) -> Path:
        home = self._runtime.home.root
        for file in (named, home / "scripts" / named, home / named):
            if file.is_file():
                return file.resolve()
        raise RunnerError(f"the script {named} does not exist")

    def _confirm(self, file: Path, question: str, yes: bool) -> None:
        require_outside_any_run(self._runtime)
        shown = file.read_bytes()
        self._progress(f"{file}:\n\n{indent(shown.decode(errors='replace'), '    ')}")
        if not (yes or sys.stdin.isatty()):
            raise RunnerError("nothing was changed; confirm in a terminal, or pass --yes")
        with _interruptible():
            if not (yes or click.confirm(question, err=True)):
                raise RunnerError("nothing was changed")
        if file.read_bytes() != shown:
            raise RunnerError("the script has changed since it was shown")

    def _progress(self, text: str) -> None:
        say(text, err=self._as_json)

    def _end(self, result: dict[str, Any], *lines: str, code: int = 0) -> int:
        if self._as_json:
            print_json({"job": self._job.name} | result)
        else:
            say("\n".join(lines))
        return code


@contextmanager
def _interruptible() -> Iterator[None]:
    """`get_ready` has taken over Ctrl-C, for the sake of runs."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)


def _as_json(proof: Proof) -> dict[str, Any]:
    return {"passed": not proof.refusal, **msgspec.to_builtins(proof)}


def _in_words(proof: Proof) -> Iterator[str]:
    def quoted(label: str, text: str) -> str:
        shown = text.strip()[:_MOST_SHOWN] + "…" * (len(text.strip()) > _MOST_SHOWN)
        return f"  {label}:\n{indent(shown or '(nothing)', '    ')}"

    for each in proof.disagreements:
        said = (
            f"  The script {each.failure}"
            if each.failure
            else quoted("The script said", each.script)
        )
        yield "\n".join(
            [
                f"Run {each.run}",
                quoted("Input", each.input),
                quoted("The model said", each.model),
                said,
                "",
            ]
        )
    if proof.refusal:
        yield f"Refused: {proof.refusal}."
    else:
        left = f", and leaves {proof.declined} to the model" * bool(proof.declined)
        yield f"It agrees with {proof.agreed} of {count(proof.runs, 'run')}{left}."
