"""Ticks of tickrunner and of Hermes, side by side. docs/performance.md describes the method.

Usage: ticks.py VENVS [CASE]...  VENVS holds the environments that `make bench` installs.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from contenders import (
    Bare,
    Hermes,
    Imports,
    Ours,
    OursEdited,
    OursListening,
    OursWatching,
    Viewing,
    Xargs,
)

FLOOD = '#!/bin/bash\necho >> "{witness}"\nyes "a line of a very long log" | head -c 1000000000\n'
KERNEL = "msgspec, pluggy, sqlite3, subprocess, pathlib, zoneinfo"


def race(what, rounds, *contenders):
    """The median for each. They take turns, so that a busy moment costs all alike."""
    costs = [[each.tick()[what] for each in contenders] for _ in range(rounds + 1)]
    return [median(column) for column in zip(*costs[1:], strict=True)]  # The first warms up.


class Bench:
    def __init__(self, venvs, scratch):
        self.venvs, self.scratch, self.missed = venvs, scratch, 0

    def contender(self, kind, venv, *jobs, **options):
        return kind(self.venvs / venv, Path(tempfile.mkdtemp(dir=self.scratch)), *jobs, **options)

    def ours(self, *jobs, **options):
        return self.contender(Ours, "ours", *jobs, **options)

    def hermes(self, *jobs):
        return self.contender(Hermes, "hermes", *jobs)

    def report(self, case, figures, target, holds):
        self.missed += not holds
        print(f"| {case} | {figures} | {target}: {'met' if holds else 'MISSED'} |", flush=True)

    def idle(self):
        bare = Bare(self.venvs / "ours")
        for total in (125, 10_000):
            start, ours = race("cpu", 100, bare, self.ours(total))
            again, peer = race("cpu", 5, bare, self.hermes(total))
            figures = (
                f"{ours * 1000:.1f} ms, {ours / start:.2f}× a bare start | {peer / again:.0f}×"
            )
            self.report(f"Idle tick, {total:,} jobs, CPU", figures, "at most 2×", ours <= 2 * start)

    def files(self):
        watching = self.contender(OursWatching, "ours", 125)
        start, ours = race("cpu", 100, Bare(self.venvs / "ours"), watching)
        case, figures = "Idle tick, 1,000 watched files, CPU", f"{ours / start:.2f}× a bare start"
        self.report(case, f"{figures} | not run", "at most 3×", ours <= 3 * start)

    def chat(self):
        from fakes.telegram import Telegram

        with Telegram() as fake:
            listening = self.contender(OursListening, "ours", 125, telegram=fake)
            start, ours = race("cpu", 40, Bare(self.venvs / "ours"), listening)
        case, figures = "A quiet minute with chat control, CPU", f"{ours / start:.1f}× a bare start"
        self.report(case, f"{figures} | not run", "at most 18×", ours <= 18 * start)

    def near_floor(self, case, contender, libraries, target, rounds=25, venv="ours"):
        venv = self.venvs / venv
        start, floor, ours = race("cpu", rounds, Bare(venv), Imports(venv, libraries), contender)
        figures = f"{ours / start:.1f}× a bare start; the floor is {floor / start:.1f}× | not run"
        self.report(f"{case}, CPU", figures, f"at most {target}×", ours <= target * start)

    def script(self):
        self.near_floor("One script due of 125", self.ours(125, 1), KERNEL, 11)

    def message(self):
        from fakes.telegram import Telegram

        with Telegram() as fake:
            fields = {"deliver": f"telegram:{fake.chat}"}
            sending = self.ours(125, 1, fields=fields, variables=fake.env)
            libraries = f"{KERNEL}, dotenv, requests"
            self.near_floor("The same, with a Telegram message", sending, libraries, 18)
            assert len(fake.messages) > 25

    def summary(self):
        from fakes.models import Models

        with Models() as fake:
            fields = {"no_agent": False, "prompt": "Sum it up.", "model": "openai:gpt-4o"}
            asking = self.contender(Ours, "agent", 125, 1, fields=fields, variables=fake.env)
            libraries = f"{KERNEL}, dotenv, pydantic_ai.models.openai"
            self.near_floor("One summary by a model", asking, libraries, 130, 7, "agent")
            assert len(fake.bodies) > 7

    def views(self):
        few = self.ours(125).with_history(10_000)
        many = self.ours(10_000).with_history(1_000_000)
        for command in ("status", "list"):
            viewing = Viewing(few, command)
            self.near_floor(
                f"`{command}`, 125 jobs and 10,000 runs", viewing, f"{KERNEL}, click", 14
            )
        for command in ("metrics", "list"):
            viewing, case = Viewing(many, command), f"`{command}`, 10,000 jobs and 1,000,000 runs"
            self.near_floor(case, viewing, f"{KERNEL}, click", 100, 3)

    def xargs(self):
        floor, ours = race("wall", 11, self.contender(Xargs, "", 100, 100), self.ours(1000, 100))
        figures = f"{ours:.2f} s, {ours / floor:.1f}× `xargs -P8` | not run"
        self.report("100 due of 1,000", figures, "at most 8×", ours <= 8 * floor)

    def versus(self, case, contender, peer, rounds, factor):
        ours, theirs = race("wall", rounds, contender, peer)
        figures = f"{ours:.2f} s, {theirs / ours:.1f}× faster | {theirs:.2f} s"
        self.report(case, figures, f"{factor}× faster".removeprefix("1× "), theirs >= factor * ours)

    def one(self):
        self.versus("One script due of 125", self.ours(125, 1), self.hermes(125, 1), 15, 3)

    def hundred(self):
        self.versus("100 due of 1,000", self.ours(1000, 100), self.hermes(1000, 100), 7, 20)

    def thousand(self):
        few, many = race("wall", 5, self.ours(1000, 100), self.ours(10_000, 1000))
        figures = f"{many:.2f} s, {many / few:.1f}× the {few:.2f} s for 100 | not run"
        self.report("1,000 due of 10,000", figures, "at most 11×", many <= 11 * few)

    def edit(self):
        edited = self.contender(OursEdited, "ours", 10_000)
        self.versus("First tick after an edit, 10,000 jobs", edited, self.hermes(10_000), 7, 1)

    def flood(self):
        [peak] = race("mib", 3, self.ours(125, 1, script=FLOOD))
        figures = f"{peak:.0f} MiB in the largest process | not run"
        self.report("A script prints 1 GB", figures, "at most 50 MiB", peak <= 50)

    def history(self):
        empty, full = race("cpu", 100, self.ours(125), self.ours(125).with_history(1_000_000))
        figures = f"{full / empty:.2f}× an empty ledger's | not run"
        self.report("Idle tick, 1,000,000 runs, CPU", figures, "within 10%", full <= 1.1 * empty)
        # An idle tick never opens the ledger, so only this would show a query that scans it.
        empty, full = race("wall", 25, self.ours(125, 1), self.ours(125, 1).with_history(1_000_000))
        figures = f"{full / empty:.2f}× an empty ledger's | not run"
        self.report("One script due, 1,000,000 runs", figures, "within 25%", full <= 1.25 * empty)

    def extra(self):
        plain, extra = race("cpu", 100, self.ours(125), self.contender(Ours, "cluster", 125))
        figures = f"{extra / plain:.2f}× that without it | not run"
        case = "Idle tick with the extra `cluster`, CPU"
        self.report(case, figures, "within 10%", extra <= 1.1 * plain)


CASES = ["idle", "files", "chat", "script", "message", "summary", "views", "xargs"]
CASES += ["one", "hundred", "thousand", "edit", "flood", "history", "extra"]

if __name__ == "__main__":
    venvs = Path(sys.argv[1]).absolute()
    # Not in /tmp, which may be memory, where a commit costs nothing.
    with tempfile.TemporaryDirectory(dir=venvs) as scratch:
        bench = Bench(venvs, scratch)
        print("| Case | tickrunner | Hermes | Target |\n|---|---|---|---|")
        for name in sys.argv[2:] or CASES:
            getattr(bench, name)()
    sys.exit(bench.missed > 0)
