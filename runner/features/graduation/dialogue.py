"""What each step of `graduate` asks and prints. A method returns the exit code."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from runner.base.errors import RunnerError
from runner.base.text import dollars
from runner.console.options import current_home
from runner.console.output import print_json, say
from runner.engine.manual import get_ready
from runner.engine.runtime import Runtime
from runner.features.graduation import evidence, fetching, store
from runner.features.graduation.candidate import Candidate
from runner.features.graduation.cases_file import cases_file, read_cases
from runner.features.graduation.confirming import confirm
from runner.features.graduation.proof import Proof, require_telling
from runner.features.graduation.reports import proof_lines, proposal_lines
from runner.features.graduation.stages import Graduate
from runner.features.graduation.state import SHADOW_RUNS, SPOT_CHECK_EVERY, Agree
from runner.features.graduation.writing import writing_job
from runner.model.job import Job
from runner.registry.validate import load_registry

DEFAULT_BUDGET = 0.5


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
        ending = "Add --apply to make it."
        if apply:
            self._graduate.collect(found.edit)
            ending = f"Applied. `{self._command} --revoke` undoes it."
        result = msgspec.to_builtins(found) | {"applied": apply}
        return self._end(result, *proposal_lines(found), ending)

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
        writer = writing_job(self._runtime.home, job, model)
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
        if self._graduate.has_sandbox:
            raise RunnerError("there is a sandbox, so nothing needs to be accepted")
        file = self._find(script) if script else self._graduate.draft
        if not file.exists():
            raise RunnerError(f"no script waits to be accepted; `{self._command}` writes one")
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
        return self._end(_as_json(proof), *proof_lines(proof), code=int(bool(proof.refusal)))

    def _check(self, candidate: Candidate, agree: Agree) -> int:
        require_telling(runs := self._graduate.runs)
        return self._conclude(candidate, self._graduate.check(candidate, runs, agree), agree)

    def _conclude(self, candidate: Candidate, proof: Proof, agree: Agree) -> int:
        if proof.refusal:
            unused = f"{candidate.file} is not used."
            return self._end(
                _as_json(proof) | {"script": str(candidate.file)},
                *proof_lines(proof),
                unused,
                code=1,
            )
        self._graduate.begin_shadow(candidate, agree)
        path = self._graduate.script().path
        return self._end(
            _as_json(proof) | {"script": path, "stage": "shadow"},
            *proof_lines(proof),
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
        confirm(self._runtime, file, question, yes=yes, on_stderr=self._as_json)

    def _progress(self, text: str) -> None:
        say(text, err=self._as_json)

    def _end(self, result: dict[str, Any], *lines: str, code: int = 0) -> int:
        if self._as_json:
            print_json({"job": self._job.name} | result)
        else:
            say("\n".join(lines))
        return code


def _as_json(proof: Proof) -> dict[str, Any]:
    return {"passed": not proof.refusal, **msgspec.to_builtins(proof)}
