"""A job's way from its model to a script and back: what `graduate` does, apart from printing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from runner.base.errors import RunnerError
from runner.base.files import write_atomically
from runner.base.placeholders import slug
from runner.engine.editing import editing
from runner.engine.runtime import Runtime
from runner.features.graduation import proof, sandbox, store
from runner.features.graduation.candidate import Candidate
from runner.features.graduation.cases import Case, Recorded, recorded_runs, usual_cost
from runner.features.graduation.cases_file import write_cases
from runner.features.graduation.digests import digest_of, follow_edit
from runner.features.graduation.fetching import COLLECTOR, undo
from runner.features.graduation.proof import Proof
from runner.features.graduation.state import SHADOW_RUNS, Agree, Graduation, Script
from runner.features.graduation.writing import Writer, split
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.registry.draft import back_up

ROUNDS = 3


class Graduate:
    def __init__(self, runtime: Runtime, job: Job) -> None:
        if not (row := runtime.ledger.jobs.named(job.name)):
            raise RunnerError(f'"{job.name}" has just been removed')
        self.job, self.row = job, row
        self._runtime, self._home = runtime, runtime.home

    @cached_property
    def runs(self) -> list[Recorded]:
        return recorded_runs(self._home, self._runtime.ledger, self.job)

    @property
    def draft(self) -> Path:
        """Where a model's script waits until it has passed. The id outlasts a rename."""
        return self._home.var / "drafts" / f"job-{self.row.id}.py"

    @property
    def has_sandbox(self) -> bool:
        return sandbox.works(Candidate(self.job, self.draft).context(self._runtime).env["PATH"])

    def script(self) -> Script:
        """As it stands with today's prompt and file."""
        if not (script := store.of_job(self._runtime.ledger, self.row.id).script):
            raise RunnerError(f'"{self.job.name}" has no script yet; see `runner graduate`')
        follow_edit(script, digest_of(self._home, self.job, script.path))
        return script

    def check(self, candidate: Candidate, cases: Sequence[Case], agree: Agree) -> Proof:
        return proof.check(partial(candidate.answer_case, self._runtime), cases, agree)

    def write(
        self, model: Job, budget: float, agree: Agree, report: Callable[[str], None]
    ) -> Proof | None:
        """Leaves the script in `draft`. None if there is no sandbox to check it in."""
        seen, kept_back = split(self.runs)
        if not kept_back:
            raise RunnerError("the record has too few different inputs to keep any back")
        writer, candidate = (
            Writer(self._runtime, model, seen, budget),
            Candidate(self.job, self.draft),
        )
        program, found = None, None
        for round in range(1, ROUNDS + 1):
            program = writer.write(program, found)
            write_atomically(self.draft, program.encode())
            if not self.has_sandbox:
                return None
            found = self.check(candidate, seen, agree)
            report(f"Round {round}: {found.refusal or 'it agrees with the runs that were shown'}.")
            if not found.refusal:
                break
        if found and not found.refusal:  # Whatever comes of this, the writer does not hear of it.
            found = self.check(candidate, kept_back, agree)
            report(f"On the runs that were kept back, {found.refusal or 'it agrees too'}.")
        return found if found and found.refusal else self.check(candidate, self.runs, agree)

    def begin_shadow(self, candidate: Candidate, agree: Agree) -> None:
        scripts, file = self._home.root / "scripts", candidate.file
        if not file.is_relative_to(scripts):
            file = scripts / f"{slug(self.job.name)}-graduated{file.suffix}"
            if file.exists():
                back_up(self._home, file)
            write_atomically(file, candidate.file.read_bytes())
            file.chmod(candidate.file.stat().st_mode)
        write_cases(self._home, file, agree, self.runs)
        path = str(file.relative_to(self._home.root))
        with self._changing() as graduation:
            digest, usual = digest_of(self._home, self.job, path), usual_cost(self.runs)
            graduation.script = Script(path, digest, agree, usual, candidate.is_accepted)

    def require_ready(self) -> Script:
        script = self.script()
        if script.is_promoted:
            raise RunnerError(f'the script of "{self.job.name}" is promoted already')
        if script.agreed < SHADOW_RUNS:
            since = f" since {script.setback}" if script.setback else ""
            raise RunnerError(
                f"it takes {SHADOW_RUNS} agreeing shadow runs, and there are {script.agreed}{since}"
            )
        return script

    def promote(self, shown: Script) -> None:
        usual = usual_cost(self.runs) if self.runs else shown.usual
        with self._changing() as graduation:
            script = graduation.script = self.require_ready()
            if script.digest != shown.digest:
                raise RunnerError("the script has changed since it was shown")
            script.is_promoted, script.usual = True, usual
            script.unchecked, script.setback = 0, None

    def collect(self, edit: dict[str, Any]) -> None:
        with editing(self._runtime) as draft:
            written = draft.one(self.job.name)
            before = {name: written.get(name) for name in edit}
            written.update(edit)
            changed = Graduation(before_collect=before, after_collect=edit)
            draft.also.append(lambda tx: store.save(tx, self.row.id, changed))

    def revoke(self) -> Graduation:
        """Returns what there was. A field that has been edited since `--collect` stays."""
        graduation = store.of_job(self._runtime.ledger, self.row.id)
        if graduation == Graduation():
            raise RunnerError(f'"{self.job.name}" has nothing to revoke')
        if graduation.before_collect and self.job.fields.get("collector") == COLLECTOR:
            with editing(self._runtime) as draft:
                undo(draft.one(self.job.name), graduation)
                draft.also.append(self._forget)
        else:
            with self._runtime.ledger.transaction() as tx:
                self._forget(tx)
        return graduation

    def _forget(self, tx: Transaction) -> None:
        store.delete(tx, self.row.id)

    @contextmanager
    def _changing(self) -> Iterator[Graduation]:
        with self._runtime.ledger.transaction() as tx:
            yield (graduation := store.of_job(tx, self.row.id))
            store.save(tx, self.row.id, graduation)
