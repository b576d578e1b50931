"""Measures one contender for __main__.py, as the first process of new namespaces.

It prints an empty line when its last runs are over, and then its figures as JSON.
"""

import json
import math
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median

import process_tree as tree
from gateways import Hermes, OpenClaw
from jobs import JOBS, typical_minutes
from schedulers import Cron, Tickrunner, Yacron
from services import Chat, Model

# The slowest to start is first, since the others start during the last minute of the one before.
CONTENDERS = {
    "openclaw": OpenClaw,
    "yacron": Yacron,
    "tickrunner": Tickrunner,
    "hermes": Hermes,
    "cron": Cron,
}
LEAD = 1  # A measured minute begins this many seconds before the scheduler wakes.


def faults(what, seen, due):
    seen, due = Counter(seen), Counter(due)
    counts = {"missing": (due - seen).total(), "extra": (seen - due).total()}
    return [f"{count} {what} {word}" for word, count in counts.items() if count]


def measure_minute(scheduler, minute, jobs, is_last):
    slot, chat = minute * 60, scheduler.chat
    due = [job for job in jobs if job.is_due(minute)]
    scripts = [job.name for job in due if job.kind != "model"]
    senders = [job.name for job in due if job.kind != "script"]
    ran, sent, cpu = len(scheduler.starts()), len(chat.messages), tree.cpu()
    memory, signs = [], len(scripts) + len(senders)
    for mib in tree.samples(until=slot + 60 + scheduler.second - LEAD):
        memory.append(mib)
        if is_last and len(scheduler.starts()) - ran + len(chat.messages) - sent >= signs:
            print(flush=True)  # The next contender may start.
            is_last = False
    scheduler.check_alive()
    starts = scheduler.starts()[ran:]
    return {
        "cpu": tree.cpu() - cpu,
        "peak": max(memory),
        "resident": median(memory[-9:]),
        "delays": [at - slot for _, at in starts],
        "due": len(due),
        "faults": faults("scripts", (name for name, _ in starts), scripts)
        + faults("messages", chat.reports(sent), senders),
    }


def measure(scheduler, length):
    minutes = typical_minutes(length)
    scheduler.warm_up()
    first = math.ceil((time.time() + scheduler.notice + LEAD) / 60)
    jobs = [job.moved(first - minutes.start) for job in JOBS]
    scheduler.schedule(jobs)
    if time.time() > first * 60 - LEAD:
        raise TimeoutError("adding the jobs took until after their first slot")
    for _ in tree.samples(until=first * 60 + scheduler.second - LEAD):
        scheduler.check_alive()
    start_up, last = tree.cpu(), first + length - 1
    measured = [measure_minute(scheduler, at, jobs, at == last) for at in range(first, last + 1)]
    return {"start_up": start_up, "minutes": measured}


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("Run `make bench-day`, whose namespaces keep this off the real crontabs.")
    name, venvs, home, length = sys.argv[1:]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True, timeout=10)
    with Chat() as chat, Model() as model:
        scheduler = CONTENDERS[name](Path(venvs), Path(home), chat, model)
        try:
            result = measure(scheduler, int(length))
        except (OSError, RuntimeError, ValueError, subprocess.SubprocessError) as error:
            result = {"error": str(error)}
        print(json.dumps(result), flush=True)
