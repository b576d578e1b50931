"""What goes wrong, and how often. The seed fixes the order of events, but not what each hits."""

import os
import random
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import count
from math import inf

from .processes import Processes
from .world import CHURNED

BEAT_SECONDS = 0.05
SHOTS = 2  # For each "kill". Most miss, as no process of the chosen kind is alive.
VICTIMS = {"worker": 9, "script": 6, "tick": 4, "command": 2, "listener": 0.3}
FAULTS = {
    "server_error": 4,
    "bad_gateway": 2,
    "hang_up": 2,
    "ok_false": 2,
    "accept_then_hang_up": 2,
    "accept_then_stall": 1,
    "bad_request": 1,
    "rate_limited": 1,
}
# The chance of each in one beat.
EVENTS = {
    "kill": 1,
    "tick": 0.06,
    "race": 0.01,
    "edit": 0.015,
    "rewrite": 0.01,
    "jump": 0.012,
    "fill": 0.006,
    "lull": 0.002,
    "stop": 0.01,
    "copy": 0.003,
}


class Havoc:
    def __init__(self, world, seed, disk_is_small, planned_kills, scenarios):
        self.world, self.rng, self.disk_is_small = world, random.Random(seed), disk_is_small
        self.processes = Processes(world)
        self.kills, self.done = Counter(), Counter()
        self._filler, self._full_until = world.home / "filler", 0
        self._order, self._endpoint_rng = random.Random(seed), random.Random(seed)
        self._next_tick_by = inf
        self.full_disks = []  # From when, until when.
        self.failed_requests = []  # The target, the fault and the body.
        self.planned_kills = planned_kills
        self.scenarios = [scenario(self) for scenario in scenarios]

    def prepare(self):
        self.world.jobs_of_scenarios = [job for each in self.scenarios for job in each.jobs]
        self.world.write_registry()
        self.world.run("tick", "--wait")
        for scenario in self.scenarios:
            scenario.prepare()

    def turn_on_chat_control(self):
        """No tick is idle from then on, so this is not how a run begins."""
        self._free_disk()
        self.wait_for_processes()
        self.world.has_chat_control = True
        self.world.write_registry()
        self.world.run("tick", "--wait")

    def rage(self, kills):
        self.world.set_hurry(False)
        for service, fake in self.world.fakes.items():
            fake.fault_for = partial(self._fault, service)
        events = self.events(EVENTS) | {each.step: each.chance for each in self.scenarios}
        opening = dict(zip(count(4, 4), events))  # So that a short run has each kind too.
        goal = self.kills.total() + kills
        for beat in count():
            if self.kills.total() >= goal and beat > max(opening):
                return
            self.beat(events, opening.get(beat))

    def events(self, chances):
        return {getattr(self, name): chance for name, chance in chances.items()}

    def beat(self, events, certain=None):
        time.sleep(BEAT_SECONDS)
        self.processes.reap()
        if time.monotonic() > self._full_until:
            self._free_disk()
        if time.monotonic() > self._next_tick_by:  # As cron would, however many ticks are waiting.
            self.processes.start("tick")
            self._next_tick_by = inf
        for event, chance in events.items():
            if self._order.random() < chance or event == certain:
                event()

    def wait_for_processes(self):
        self.world.set_hurry(True)
        telegram = self.world.fakes["telegram"]
        telegram.refuses_long_polls = True
        while self.processes.any_left():
            telegram.stop_long_polls()
            self.beat({})
        telegram.refuses_long_polls = False

    def calm_down(self):
        """Mends the world, but not the runner's files, and ticks until nothing is in flight."""
        world = self.world
        self._free_disk()
        for fake in world.fakes.values():
            fake.fault_for = None
        self.wait_for_processes()
        world.write_registry()
        for scenario in self.scenarios:
            scenario.calm_down()
        for _ in range(10):
            self.wait_for_processes()
            world.set_clock(world.latest_minute + 61)  # Past the longest wait for a retry.
            world.run("tick", "--wait")
            if not self._has_work_left():
                break
        for scenario in self.scenarios:
            scenario.conclude()
        self.wait_for_processes()

    def _has_work_left(self):
        """Revives the scenarios' dead messages, as their checks need to see each one arrive."""
        world = self.world
        own, outbox = {job["name"] for job in world.jobs}, world.run("outbox", "--json")
        dead = [each for each in outbox if each["status"] == "dead" and each["job"] not in own]
        if dead:
            world.attempt("outbox", "retry", *(str(each["id"]) for each in dead))
        # A question is always open, since each that expires makes way for the next.
        entries = [each for each in world.run("history", "--json") if each["reason_code"] != "held"]
        return {each["status"] for each in entries + outbox} & {"queued", "running", "pending"}

    def kill(self):
        alive = self.processes.by_kind()
        for kind in (_weighted(self.rng, VICTIMS) for _ in range(SHOTS)):
            if pids := alive[kind]:
                self.kills[kind] += self.processes.kill(pids.pop(self.rng.randrange(len(pids))))

    def stop(self):
        if self.processes.stop_a_worker(self.rng):
            self._next_tick_by = min(self._next_tick_by, time.monotonic() + 1)
            self.done["stopped workers"] += 1

    def resume_all(self):
        self.world.attempt("tick")

    def copy(self):
        self.world.tick_a_copy()
        self.done["copies"] += 1

    def tick(self, racing=1):
        if self.processes.ticks_running() < 4:  # Else a slow machine would only fall behind.
            self.world.set_clock(self.world.minute + (self.rng.random() < 0.9))
            for _ in range(racing):
                self.processes.start("tick")
            self.done["ticks"] += racing

    def race(self):
        self.tick(3)

    def edit(self):
        name = self.rng.choice(self.world.jobs)["name"]
        describe = ["edit", name, "--description", str(self.rng.random())]
        churn = [[command, CHURNED] for command in ("pause", "resume", "cancel")]
        self.processes.start(*self.rng.choice([describe, describe, *churn]))
        self.done["registry edits"] += 1

    def rewrite(self):
        """As an editor does: in place, and now and then cut short."""
        text = self.world.registry(without=self.rng.choice([None, None, CHURNED]))
        with suppress(OSError):
            self.world.write_registry(text[: len(text) // self.rng.choice([1, 1, 1, 2])])
        self.done["registry edits"] += 1

    def jump(self):
        world, rng = self.world, self.rng
        # Forward; back a little, which is waited out; and back so far that it is a correction.
        jumps = [rng.randint(2, 30), rng.randint(60, 400), -rng.randint(1, 8), -200]
        minutes = [world.minute + jump for jump in jumps]
        world.set_clock(rng.choice([each for each in minutes if each > world.first_minute]))
        self.done["clock jumps"] += 1

    def fill(self):
        if self.disk_is_small:
            if not self._filler.exists():
                self.full_disks.append([time.time(), inf])
            disk = os.statvfs(self.world.home)
            with suppress(OSError), open(self._filler, "ab", buffering=0) as filler:
                filler.write(bytes(disk.f_bavail * disk.f_frsize))
            self._full_until = time.monotonic() + self.rng.uniform(0.2, 2)
            self.done["full disks"] += 1

    def lull(self):
        """Lets the home fall idle, so that the idle tick has its turn."""
        self._free_disk()
        time.sleep(2)

    def _free_disk(self):
        self._filler.unlink(missing_ok=True)
        for window in self.full_disks[-1:]:
            window[1] = min(window[1], time.time())

    def _fault(self, service, request):
        if self._endpoint_rng.random() > 0.15:
            return None
        fake = self.world.fakes[service]
        self.done["endpoint faults"] += 1
        name = _weighted(self._endpoint_rng, FAULTS)
        self.failed_requests.append((self.world.targets[service], name, request.body.decode()))
        return fake.rate_limited(1) if name == "rate_limited" else getattr(fake, name)()


def _weighted(rng, weights):
    return rng.choices(list(weights), list(weights.values()))[0]
