"""The table of transitions, driven at random against a real ledger."""

import random
import sqlite3
from collections import Counter

import pytest
from msgspec.structs import replace

from runner.base.home import Home
from runner.ledger.database import Ledger
from runner.model.lifecycle import RULES, IllegalTransition, Status, Transition
from runner.model.run import Outcome, Result
from runner.model.slots import SlotRange, Verdict

NOW = 1_900_000_000
WRITES = {
    "start": lambda runs, run, _: runs.start(run, NOW),
    "delegate": lambda runs, run, _: runs.delegate(run, "gpu"),
    "start delegated": lambda runs, run, _: runs.start_delegated(run, "host", NOW),
    "undo": lambda runs, run, _: runs.undo_attempt(run),
    "hold": lambda runs, run, _: runs.hold(run, "why", NOW, "p"),
    "hold result": lambda runs, run, _: runs.hold(run, "why", NOW, "p", Result(Outcome(Status.OK))),
    "retry": lambda runs, run, _: runs.retry(run, Outcome(Status.FAILED), NOW),
    "finish": lambda runs, run, status: runs.finish(run, Outcome(status), NOW),
    "write off": lambda runs, run, status: runs.write_off(run, Verdict(status), NOW),
    "drop": lambda runs, run, status: runs.drop(run, Verdict(status), NOW),
}


def expected(write, status, attempt, target):
    """The life cycle in other words than the table's: the new status and attempt, or None."""
    waits, is_under_way = status == "queued", status in ("queued", "running") and attempt > 0
    match write:
        case "start" if waits:
            return "running", attempt + 1
        case "delegate" if waits:
            return "queued", attempt + 1
        case "start delegated" if waits and attempt:
            return "running", attempt
        case "undo" | "hold" if is_under_way:
            return "queued", attempt - 1
        case "retry" | "hold result" if is_under_way:
            return "queued", attempt
        case "finish" if is_under_way and target not in ("queued", "running", "missed", "unknown"):
            return target, attempt
        case "drop" if waits and target in ("cancelled", "skipped", "missed"):
            return target, attempt
        case "write off" if status in ("queued", "running") and target == "unknown":
            return target, attempt
    return None


@pytest.fixture
def ledger(tmp_path):
    Home(tmp_path).prepare()
    with Ledger(Home(tmp_path)) as ledger:
        with ledger.transaction() as tx:
            tx.jobs.create("a")
        yield ledger


def enter(tx, slot, status=Status.QUEUED):
    return tx.runs.enter(1, "schedule", SlotRange(slot, slot, 1, Verdict(status)), NOW)


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_writes_follows_the_life_cycle_or_changes_nothing(ledger, seed):
    rng, model, legal, refused = random.Random(seed), {}, Counter(), Counter()
    with ledger.transaction() as tx:
        for step in range(2000):
            if step % 10 == 0:
                model[enter(tx, step)] = ("queued", 0)
            run_id = rng.choice(list(model)[-3:])
            write, target = rng.choice(list(WRITES)), rng.choice(list(Status))
            run, wanted = tx.runs.get(run_id), expected(write, *model[run_id], target)
            if wanted:
                assert WRITES[write](tx.runs, run, target) == tx.runs.get(run_id)
                assert bool(tx.runs.held_result(run_id)) == (write == "hold result")
                model[run_id] = wanted
            else:
                with pytest.raises(IllegalTransition):
                    WRITES[write](tx.runs, run, target)
            (legal if wanted else refused)[write] += 1
            rows = tx.query(
                "SELECT id, status, attempt, finished_at FROM runs WHERE id = ?", run_id
            )
            [(_, status, attempt, finished_at)] = rows
            assert (status, attempt) == model[run_id]
            assert (finished_at is None) == (status in ("queued", "running"))
    assert legal.keys() == refused.keys() == WRITES.keys()
    assert {run.id: (run.status, run.attempt) for run in map(ledger.runs.get, model)} == model
    assert ledger.jobs.get(1).runs_started == sum(attempt > 0 for _, attempt in model.values())


def test_every_transition_has_a_rule_and_none_leaves_an_ended_run():
    assert RULES.keys() == set(Transition)
    sources = {source for rule in RULES.values() for source in rule.sources}
    assert sources == {None, Status.QUEUED, Status.RUNNING}


@pytest.mark.parametrize("status", ["running", "ok", "failed", "cancelled"])
def test_a_run_cannot_be_entered_as_if_it_had_started(ledger, status):
    with pytest.raises(IllegalTransition), ledger.transaction() as tx:
        enter(tx, 0, Status(status))


def test_a_slot_is_entered_once(ledger):
    with ledger.transaction() as tx:
        assert [enter(tx, 60), enter(tx, 60)] == [1, None]


def test_a_write_from_an_outdated_reading_rolls_its_transaction_back(ledger):
    with ledger.transaction() as tx:
        queued = tx.runs.get(enter(tx, 0))
        running = tx.runs.start(queued, NOW)
    for outdated in (queued, replace(running, attempt=2)):
        with pytest.raises(IllegalTransition), ledger.transaction() as tx:
            enter(tx, 60)
            tx.runs.undo_attempt(outdated) if outdated.attempt else tx.runs.start(outdated, NOW)
    assert ledger.runs.live(1) == [running]


def test_nothing_can_be_written_outside_a_transaction(ledger):
    assert not any(hasattr(ledger.runs, name) for name in ("enter", "start", "finish"))
    assert not any(hasattr(ledger, name) for name in ("execute", "put", "remember"))
    with pytest.raises(RuntimeError, match="needs a transaction"):
        ledger.query("DELETE FROM jobs")
    with pytest.raises(sqlite3.Error):
        ledger.query("SELECT 1; DELETE FROM jobs")
    with ledger.transaction() as ended:
        pass
    with ledger.transaction(), pytest.raises(RuntimeError, match="has ended"):
        enter(ended, 0)
    assert len(ledger.jobs.all()) == 1 and ledger.runs.ids_given() == 0
