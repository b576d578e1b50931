"""The ledger is restored, deleted and damaged, while ticks and kills go on.

Each of these loses records, so this comes after the other guarantees have been checked. What is
left to promise is that nothing is repeated, and that nothing is kept quiet.
"""

import os
import shutil
from functools import partial

from .checker import marks_in, no_overlap, started_once, witnessed

# The clock only moves forward here. Without its records, a ledger cannot know an old slot again.
EVENTS = {"kill": 0.1, "tick": 0.15, "race": 0.01, "stop": 0.01}
PAGE = 4096


class Disasters:
    def __init__(self, world, havoc):
        self._world, self._havoc = world, havoc
        self._ledger = world.home / "var/ledger.db"
        self.jobs = {job["name"]: job for job in world.jobs}
        self.scenarios = havoc.scenarios
        self.repeats, self.silences, self.done = [], [], havoc.done

    def strike(self, rounds):
        """Yields after each disaster, when the guarantees can be checked."""
        harms = (self._overwrite_a_page, self._halve, self._delete, self._delete_var)
        for disaster in [self._restore, *(partial(self._harm, each) for each in harms)] * rounds:
            disaster()
            self.events = witnessed(self._world)
            self.starts = [event for event in self.events if event.kind == "start"]
            yield

    def _go_on(self):
        havoc = self._havoc
        self._world.set_hurry(False)
        for beat in range(25):
            havoc.beat(havoc.events(EVENTS), havoc.tick if beat == 0 else None)

    def _restore(self):
        world = self._world
        self._go_on()
        world.run("backup", archive := str(world.home.with_name("backup")))
        self._go_on()
        self._havoc.wait_for_processes()
        world.set_clock(world.minute + 1)
        world.run("tick", "--wait")  # So that a slot has surely run since the backup.
        for part in world.home.iterdir():
            if part.name != ".env":
                shutil.rmtree(part) if part.is_dir() else part.unlink()
        before = marks_in(world)
        world.run("restore", archive)
        world.run("tick", "--wait")
        self._go_on()
        self._havoc.wait_for_processes()
        after = marks_in(world)
        self.repeats += [f"{mark} came again" for mark in before if after[mark] > before[mark]]
        if "unknown" not in {entry["status"] for entry in world.run("history", "--json")}:
            self.silences.append("the slots since the backup are not entered as unknown")
        self.done["restores"] += 1

    def _harm(self, harm):
        world, name = self._world, harm.__name__.strip("_").replace("_", " ")
        self._go_on()
        alerts = self._alerts()
        harm()
        self._go_on()
        self._havoc.wait_for_processes()
        if "is sound" in world.attempt("doctor", "--offline").stdout and harm in self._may_heal():
            self.done["harms that a later write undid"] += 1
            return
        starts = len(witnessed(world))
        world.set_clock(world.minute + 1)
        said = [world.attempt(*words) for words in (["tick", "--wait"], ["status"])]
        if not all(
            each.returncode and "runner repair" in each.stdout + each.stderr for each in said
        ):
            self.silences.append(f"{name}: the tick or status does not name it")
        if self._alerts() == alerts or len(witnessed(world)) > starts:
            self.silences.append(f"{name}: no alert came, or a job started")
        world.run("repair")
        world.set_clock(world.minute + 1)
        world.run("tick", "--wait")
        if len(witnessed(world)) == starts:
            self.silences.append(f"{name}: nothing runs after the repair")
        self.done["repairs"] += 1

    def _alerts(self):
        return sum("has stopped" in each.text for each in self._world.fakes["telegram"].messages)

    def _may_heal(self):
        """SQLite may hold a newer copy of the pages in its log."""
        return self._overwrite_a_page, self._halve

    def _overwrite_a_page(self):
        with open(self._ledger, "r+b") as file:
            file.seek(self._havoc.rng.randrange(self._ledger.stat().st_size // PAGE) * PAGE)
            file.write(self._havoc.rng.randbytes(PAGE))

    def _halve(self):
        os.truncate(self._ledger, self._ledger.stat().st_size // 2)

    def _delete(self):
        self._ledger.unlink()

    def _delete_var(self):
        self._havoc.resume_all()  # The list of workers goes too, and no tick could find them.
        shutil.rmtree(self._ledger.parent, ignore_errors=True)


def disasters_repeat_nothing(disasters):
    """Nothing starts twice, no job has two live copies, and a restore sends nothing again."""
    of_scenarios = [each for scenario in disasters.scenarios for each in scenario.repeats()]
    return [*started_once(disasters), *no_overlap(disasters), *disasters.repeats, *of_scenarios]


def disasters_are_reported(disasters):
    """The tick, `status` and an alert name the harm, and jobs run only after the repair."""
    return disasters.silences


GUARANTEES = (disasters_repeat_nothing, disasters_are_reported)
