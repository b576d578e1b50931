"""Starting detached workers when there is work, and declaring the home idle when there is none."""

import gc
import os
import subprocess
import sys
from typing import NoReturn

import msgspec

from runner import heartbeat, idle
from runner.alerts.digest import has_notices
from runner.ledger.runs import Run
from runner.runtime import Runtime
from runner.times import FOREVER


def startable(runtime: Runtime, spare: int = 0) -> list[Run]:
    """The queued runs that there is room for, oldest first; and `spare` more, if there is any."""
    runs, settings, now = runtime.ledger.runs, runtime.settings, runtime.clock.now()
    room = settings.max_parallel - len(runs.running())
    if room <= 0:
        return []
    agent_room = min(room, settings.max_parallel_agents - runs.running_agents())
    ready = runs.ready(now, "script", room + spare) + runs.ready(now, "agent", agent_room)
    return sorted(ready, key=lambda run: (run.slot, run.id))[: room + spare]


def has_remote_work(runtime: Runtime) -> bool:
    ledger = runtime.ledger
    return ledger.handoffs.any() or bool(ledger.runs.ready(runtime.clock.now(), "remote", 1))


def workers_needed(runtime: Runtime) -> int:
    has_mail = runtime.ledger.messages.due_targets(runtime.clock.now())
    has_chore = bool(has_mail or heartbeat.is_ordered(runtime))
    # One more for the queues, so that neither they nor a local run wait for the other.
    return len(startable(runtime)) + has_remote_work(runtime) or int(has_chore)


def settle(runtime: Runtime) -> None:
    """Tells the coming ticks how long they may stay idle."""
    ledger = runtime.ledger
    if runtime.clock.simulated or ledger.runs.running():
        return
    with ledger.transaction():
        fingerprint, since = ledger.get("fingerprint"), ledger.get("latest_tick")
        busy = ledger.runs.running() or ledger.handoffs.any() or has_notices(runtime)
        if fingerprint and since and not (busy or ledger.get("rehearsed")):
            wakes = [ledger.jobs.next_due(), ledger.runs.next_start()]
            wakes += [ledger.messages.next_attempt(), heartbeat.next_due(runtime)]
            until = min((wake for wake in wakes if wake is not None), default=since + FOREVER)
            idle.declare(str(runtime.home.root), since, until, fingerprint)


class Crew:
    """The workers that descend from one command.

    All hold the writing end of one pipe, so its end of file means that all have ended. They also
    report their own errors on it.
    """

    def __init__(self, runtime: Runtime, inherited_pipe: int | None = None) -> None:
        self._runtime = runtime
        self._reader, self.pipe = (-1, inherited_pipe) if inherited_pipe else os.pipe()

    def fork(self, count: int) -> None:
        """Cheaper than `spawn`, but only for a process with no thread and no open ledger."""
        if sys.platform == "darwin":  # Its system libraries do not survive a fork.
            self.spawn(count)
            return
        sys.stdout.flush()
        sys.stderr.flush()
        gc.freeze()  # Else each worker's first collection copies every page.
        for _ in range(count):
            if os.fork() == 0:
                self._become_worker()

    def spawn(self, count: int) -> None:
        home = self._runtime.home
        clock = msgspec.json.encode(self._runtime.clock)
        argv = [sys.executable, "-P", "-m", "runner.running.worker"]
        for _ in range(count):
            with open(home.worker_log, "ab") as log:
                subprocess.Popen(
                    [*argv, home.root, clock, str(self.pipe)],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=home.root,
                    pass_fds=[self.pipe],
                    start_new_session=True,
                )

    def wait(self) -> list[str]:
        """Returns, when every worker has ended, the errors that they reported."""
        os.close(self.pipe)
        with open(self._reader, errors="replace") as reports:
            return list(dict.fromkeys(reports.read().splitlines()))

    def _become_worker(self) -> NoReturn:
        try:
            from runner.running.worker import work

            os.setsid()
            os.chdir(self._runtime.home.root)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            log = os.open(
                self._runtime.home.worker_log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600
            )
            os.dup2(log, 1)
            os.dup2(log, 2)
            self._close_inherited()
            work(self._runtime, self)
        finally:
            os._exit(0)

    def _close_inherited(self) -> None:
        """Cron waits for its pipes to close, and `flock ... runner tick` for its lock."""
        for descriptor in map(int, os.listdir("/dev/fd")):
            try:
                # Python's own are not inheritable. They may belong to a plugin, so they stay.
                foreign = descriptor > 2 and os.get_inheritable(descriptor)
            except OSError:
                continue
            if foreign or descriptor == self._reader:
                os.close(descriptor)
