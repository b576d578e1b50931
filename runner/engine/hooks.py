"""How a feature takes part in the engine's work: by a subclass in its `hooks.py`.

These hooks are private, because they hand out the ledger. One that takes a transaction is part of
that commit. A feature uses the public hooks, in its `plugin.py`, wherever those are enough.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.base.errors import HomeFault
from runner.base.home import Home
from runner.engine.attempt import Attempt, StepOutput
from runner.engine.runtime import Runtime
from runner.ledger.database import Ledger, Transaction
from runner.ledger.jobs import JobRow
from runner.model.decisions import Event, Hold, Skip, Wake
from runner.model.job import Job
from runner.model.message import PendingMessage
from runner.model.run import Outcome, Result, Run
from runner.model.slots import Verdict
from runner.plugins.context import Input
from runner.plugins.features import feature_hooks
from runner.process.steps import Echo

if TYPE_CHECKING:
    from runner.registry.validate import Registry


class Trouble(NamedTuple):
    """Something that a person should hear of. It reads as "SUBJECT TEXT"."""

    key: str  # The same for as long as it is the same trouble.
    subject: str
    text: str
    job: Job | None = None  # None if it concerns the whole home.


class EngineHooks:
    # The home.

    def home_opened(self, runtime: Runtime) -> None:
        """Before a command acts on the runs or the messages that it finds in the ledger."""

    def home_failed(self, home: Home, fault: HomeFault) -> None:
        """A tick could not do its work, and the ledger may be out of reach."""

    def ledger_inherited(self, tx: Transaction) -> None:
        """The ledger is a copy, so whatever it has yet to do may have been done already."""

    # Reading the registry.

    def registry_read(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        """Before its jobs are matched with the ledger's, which goes by their names."""

    def registry_adopted(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        pass

    def registry_broken(self, runtime: Runtime, tx: Transaction, cause: str) -> None:
        pass

    def job_changed(self, tx: Transaction, row: JobRow) -> None:
        """`row` is the job as it was."""

    def job_renamed(self, runtime: Runtime, tx: Transaction, old: str, new: str) -> None:
        """For what a feature keeps under a job's name, and not under its id."""

    def edit_saved(self, runtime: Runtime) -> None:
        """After a command has changed the registry, and released its locks."""

    # The tick.

    def poll(self, runtime: Runtime) -> Iterable[Event | Wake]:
        """As `runner_tick`, with the ledger at hand. No transaction is open."""
        return ()

    def clock_corrected(self, tx: Transaction, now: float) -> None:
        """The clock has been set back, so a time that was worked out from it may be far off."""

    def overlap_verdict(self, tx: Transaction, earlier: Run, now: float) -> Verdict | None:
        """Replaces the verdict on a slot that would be skipped for an earlier run."""
        return None

    def slots_claimed(
        self, runtime: Runtime, tx: Transaction, run_ids: list[int], *, healthy: bool
    ) -> None:
        pass

    def events_entered(
        self, runtime: Runtime, tx: Transaction, run_ids: list[int], *, all_asked: bool
    ) -> None:
        """At every full tick. `all_asked` is false if a trigger has failed."""

    def run_missed(self, runtime: Runtime, tx: Transaction, run: Run, job: Job, why: str) -> None:
        """It was claimed in time, and then waited too long."""

    def next_wake(self, runtime: Runtime) -> float | None:
        """When ticks must stop being idle. A time in the past keeps them awake."""
        return None

    def prune(self, tx: Transaction, now: float) -> None:
        pass

    # Workers.

    def has_chore(self, runtime: Runtime) -> bool:
        """Whether `worker_started` has something to do. Any worker can do that on the side."""
        return False

    def needs_own_worker(self, runtime: Runtime) -> bool:
        """Whether `worker_drained` has something to do, for which no run should have to wait."""
        return False

    def worker_started(self, runtime: Runtime) -> None:
        pass

    def worker_drained(self, runtime: Runtime, follow_up: Callable[[], None]) -> None:
        """`follow_up` sends the messages and starts the runs that this has made due."""

    # An attempt.

    def find_inputs(self, runtime: Runtime, run: Run, job: Job) -> list[Input] | Skip:
        return []

    def prepare(self, attempt: Attempt) -> None:
        """Called when the attempt has its context and its inputs."""

    def consent(self, attempt: Attempt, result: Result | None) -> Skip | Hold | None:
        """The last word before the work; or, with its `result`, before that is released."""
        return None

    def run_held(self, runtime: Runtime, tx: Transaction, attempt: Attempt) -> None:
        """In the transaction that records the hold."""

    def resume(self, attempt: Attempt) -> StepOutput | None:
        """Text that an earlier run collected, to stand in for the collect step."""
        return None

    def collected(self, attempt: Attempt, output: StepOutput) -> None:
        """May raise AttemptEnded."""

    def judges(self, job: Job) -> bool:
        """Whether `judge` has a step for this job."""
        return False

    def feed(self, attempt: Attempt, collected: StepOutput) -> None:
        """Makes the collected text an input of the judge step, before anything answers."""

    def judge(self, attempt: Attempt) -> StepOutput:
        raise NotImplementedError

    def around_judge(self, attempt: Attempt, judge: Callable[[], StepOutput]) -> StepOutput:
        """May answer in the place of the judge step, or look at its answer."""
        return judge()

    def must_start_over(self, attempt: Attempt) -> None:
        """Its work was rejected, and `resume` must offer none of it to the next attempt."""

    def worked(self, attempt: Attempt) -> None:
        """After the work, whatever came of it. What is added to `steps.logs` is recorded too."""

    def amend_result(self, tx: Transaction, run: Run, job: Job, result: Result) -> Result:
        """Returns the result to record. It must not change `result`, as the commit may fail."""
        return result

    def attempt_ended(self, tx: Transaction, run: Run) -> None:
        """After every attempt, also one that is retried or only recorded."""

    def run_ended(
        self, runtime: Runtime, tx: Transaction, run: Run, job: Job, outcome: Outcome
    ) -> None:
        """After a run's last attempt, unless that tells nothing of how the job is now."""

    def release_time(self, job: Job, now: float) -> float | None:
        """When a message of this job may leave. None unless the job has any rule about that."""
        return None

    def output_published(self, tx: Transaction, run: Run, output: str, at: float) -> None:
        """In the transaction that queues the messages for this output."""

    def describe_run(self, ledger: Ledger, run_id: int) -> dict[str, Any]:
        """Further keys for the run's entry in `history --json`."""
        return {}

    # An attempt that is delegated to an outside queue.

    def run_by_hand(
        self, runtime: Runtime, job: Job, enter: Callable[[Transaction], Run], echo: Echo
    ) -> Run | None:
        """Takes over `runner run` for a job that does not run here."""
        return None

    def cancel_requested(self, tx: Transaction, run: Run, code: str) -> None:
        pass

    def withdrawal_requested(self, tx: Transaction, run: Run, code: str) -> None:
        """The run is to be taken back, unless it has started."""

    def await_cancellation(self, runtime: Runtime, runs: list[Run], *, force: bool) -> None:
        pass

    def export_run(
        self, runtime: Runtime, tx: Transaction, run: Run, job: Job
    ) -> dict[str, Any] | Verdict:
        """What the other home needs from this ledger, or why the run must go on waiting."""
        return {}

    def export_result(self, ledger: Ledger, run: Run) -> dict[str, Any]:
        """In the other home: what `import_result` needs from that ledger."""
        return {}

    def import_result(self, tx: Transaction, run: Run, exported: dict[str, Any]) -> None:
        """`exported` is empty if the attempt was withdrawn before it began."""

    # Messages, and telling people.

    def queue_messages(self, runtime: Runtime, *, at_once: bool) -> Iterable[str]:
        """Queues the feature's own messages, and returns their targets."""
        return ()

    def message_sent(self, runtime: Runtime, tx: Transaction, message: PendingMessage) -> None:
        pass

    def message_posted(
        self,
        runtime: Runtime,
        tx: Transaction,
        message: PendingMessage,
        inbox: str | None,
        receipt: dict[str, Any],
    ) -> None:
        """A message that has a topic has got its receipt."""

    def topic_closed(self, tx: Transaction, topic: str) -> None:
        """The actions of the messages with this topic are no longer on offer."""

    def hears(self, runtime: Runtime, target: str) -> bool:
        """Whether the readers of this target can use a message's actions."""
        return False

    def message_failed(
        self, runtime: Runtime, tx: Transaction, message: PendingMessage, cause: str, *, dead: bool
    ) -> None:
        pass

    def trouble_began(self, runtime: Runtime, tx: Transaction, trouble: Trouble) -> None:
        """May be called again and again for one key."""

    def trouble_ended(
        self, runtime: Runtime, tx: Transaction, key: str, recovery: str | None
    ) -> None:
        """Without a `recovery` to tell, it ends quietly."""

    def shared_causes_ended(self, runtime: Runtime, tx: Transaction, job_id: int) -> None:
        """The job has shown that each `shared_cause` which stopped it has passed."""


@cache
def features() -> list[EngineHooks]:
    return feature_hooks("hooks", EngineHooks)


def take_charge(runtime: Runtime) -> None:
    """Call this before acting on the runs or the messages in the ledger."""
    for feature in features():
        feature.home_opened(runtime)
