"""Which queued runs may start, how many workers that takes, and when there is nothing to do."""

from collections import Counter
from collections.abc import Iterable

from runner import idle
from runner.base.times import FOREVER
from runner.engine.hooks import features
from runner.engine.observers import has_unreported_ends
from runner.engine.runtime import Runtime
from runner.engine.troubles import has_unreported_faults
from runner.ledger.database import SIMULATED, Transaction
from runner.ledger.jobs import DEFAULT_LANE
from runner.model.decisions import Limit
from runner.model.run import Run


def lane_of(limits: Iterable[Limit]) -> str:
    return "+".join(sorted({limit.name for limit in limits})) or DEFAULT_LANE


def limit_names(lane: str) -> list[str]:
    return lane.split("+")


def can_run_here(tx: Transaction, run: Run) -> bool:
    """False if one of its job's limits leaves no room on this host at any time."""
    return all(tx.jobs.lanes()[tx.jobs.get(run.job_id).lane].values())


def startable(runtime: Runtime, spare: int = 0) -> list[Run]:
    """The queued runs that there is room for, oldest first; and `spare` more, if there is any."""
    runs, now = runtime.ledger.runs, runtime.clock.now()
    running = runs.running_by_lane()
    room = runtime.settings.max_parallel - sum(running.values())
    if room <= 0:
        return []
    used: Counter[str] = Counter()
    for lane, count in running.items():
        used.update(dict.fromkeys(limit_names(lane), count))
    ready = []
    for lane, limits in runtime.ledger.jobs.lanes().items():
        free = [at_once - used[name] for name, at_once in limits.items()]
        ready += runs.ready(now, lane, min([room + spare, *free]))
    return sorted(ready, key=lambda run: (run.slot, run.id))[: room + spare]


def workers_for_runs(runtime: Runtime) -> int:
    return len(startable(runtime)) + sum(each.needs_own_worker(runtime) for each in features())


def workers_needed(runtime: Runtime) -> int:
    """Any worker sends the messages and does the chores, so they need one only if none runs."""
    has_messages = bool(runtime.ledger.messages.due_targets(runtime.clock.now()))
    has_chore = has_unreported_ends(runtime) or any(each.has_chore(runtime) for each in features())
    return workers_for_runs(runtime) or int(has_messages or has_chore)


def declare_idle(runtime: Runtime) -> None:
    """Tells the coming ticks how long they may stay idle."""
    ledger = runtime.ledger
    if runtime.clock.simulated or ledger.runs.running():
        return
    the_file = ledger.identity_at_rest()
    with ledger.transaction():  # Its lock keeps new work from arriving while we look.
        fingerprint, since = ledger.get("fingerprint"), ledger.get("latest_tick")
        is_busy = ledger.runs.running() or has_unreported_ends(runtime)
        is_busy = is_busy or has_unreported_faults(runtime)
        if is_busy or ledger.get(SIMULATED) or not (fingerprint and since):
            return
        wakes = [ledger.jobs.next_due(), ledger.runs.next_start(), ledger.messages.next_attempt()]
        wakes += [ledger.get("wake_at"), ledger.jobs.valid().until]
        wakes += [feature.next_wake(runtime) for feature in features()]
        until = min((wake for wake in wakes if wake is not None), default=since + FOREVER)
        watched = the_file + ledger.get("watched", idle.watch([]))
        idle.declare(str(runtime.home.root), since, until, fingerprint + watched)
