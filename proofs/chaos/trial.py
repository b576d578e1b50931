"""One run in one home: kills in rounds, the checks, and the report."""

import time
from collections import Counter

from . import checker, disasters
from .havoc import Havoc
from .scenarios import SCENARIOS

ROUND = 100  # Kills.
MOST_ROUNDS = 15


class Trial:
    def __init__(self, world, seed, disk_is_small, kills, only=None):
        """With `only`, the scenarios of the other guarantees are left out."""
        scenarios = [each for each in SCENARIOS if only in (None, each.guarantee)]
        self._world, self._seed, self._kills, self._began = world, seed, kills, time.monotonic()
        self._havoc = Havoc(world, seed, disk_is_small, kills, scenarios)
        self._havoc.prepare()
        self._evidence, self.violations, self.exercised = None, {}, {}

    def prove(self):
        """Returns whether every guarantee was put to the test, and held."""
        havoc = self._havoc
        havoc.rage(self._kills // 5)
        havoc.turn_on_chat_control()
        self._round(self._kills - havoc.kills.total())
        for _ in range(MOST_ROUNDS):
            if self._unexercised() and not any(self.violations.values()):
                self._round(ROUND)
        for _ in self._disasters(1 + self._kills // 1000):
            pass
        return not (self._unexercised() or any(self.violations.values()))

    def catch(self, guarantee):
        """Returns whether the guarantee was seen to break. It stops as soon as it is."""
        if guarantee in (each.__name__ for each in disasters.GUARANTEES):
            rounds = self._disasters(2)
        else:
            if self._havoc.scenarios:
                self._havoc.turn_on_chat_control()
            rounds = map(self._round, [ROUND] * MOST_ROUNDS)
        return any(self.violations[guarantee] for _ in rounds)

    def _round(self, kills):
        self._havoc.rage(kills)
        self._havoc.calm_down()
        self._evidence = evidence = checker.Evidence(self._world, self._havoc)
        self.violations = {check.__name__: list(check(evidence)) for check in checker.GUARANTEES}
        for scenario in self._havoc.scenarios:
            self.violations[scenario.guarantee] = list(scenario.violations(evidence))
            self.exercised[scenario.guarantee] = scenario.exercised()

    def _disasters(self, rounds):
        aftermath = disasters.Disasters(self._world, self._havoc)
        for _ in aftermath.strike(rounds):
            self.violations |= {check.__name__: check(aftermath) for check in disasters.GUARANTEES}
            yield

    def _unexercised(self):
        cases = ((name, *case) for name, each in self.exercised.items() for case in each.items())
        return [f"{name} ({case})" for name, case, count in cases if not count]

    def report(self):
        havoc, evidence = self._havoc, self._evidence
        print(f"Seed {self._seed}. {havoc.kills.total()} kills: {_counts(havoc.kills)}.")
        print(f"Also {_counts(havoc.done)}.")
        print(f"Entries: {_counts(Counter(entry['status'] for entry in evidence.all_entries))}.")
        print(f"{len(evidence.starts)} starts, {len(evidence.undisturbed())} undisturbed, ", end="")
        print(f"{len(evidence.arrived)} lines delivered, {len(evidence.dead)} messages dead.")
        for name, found in self.violations.items():
            cases = f" ({_counts(self.exercised[name])})" if name in self.exercised else ""
            print(f"{name}: {len(found)} violations{cases}", *found[:3], sep="\n    ")
        if never := self._unexercised():
            print(f"Never exercised: {', '.join(never)}.")
        print(f"It took {time.monotonic() - self._began:.0f} s.\n")

    def report_catch(self, sabotage, guarantee):
        effort = f"{self._havoc.kills.total()} kills and {time.monotonic() - self._began:.0f} s"
        if found := self.violations[guarantee]:
            print(f"{sabotage}: caught after {effort} by {guarantee}: {found[0]}")
        else:
            print(f"{sabotage}: NOT CAUGHT after {effort}")

    def totals(self):
        """For a sum over several seeds."""
        havoc, violations = self._havoc, sum(map(len, self.violations.values()))
        counts = {"kills": havoc.kills.total(), "violations": violations}
        return {"In all": counts | havoc.done, **self.exercised}


def _counts(counter):
    return ", ".join(f"{count} {name}" for name, count in Counter(counter).most_common())


def report_totals(trials):
    for name in trials[0]:
        sums = Counter()
        for trial in trials:
            sums.update(trial[name])
        print(f"{name}: {_counts(sums)}.")
