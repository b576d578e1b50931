"""Ordering a beat in the tick, and sending it from a worker."""

from runner.base.errors import RunnerError, explain
from runner.base.times import MINUTE, start_of_minute
from runner.engine.hooks import EngineHooks
from runner.engine.runtime import Runtime
from runner.http import Client
from runner.ledger.database import Transaction

INTERVAL = 5 * MINUTE
_IGNORED = ("OK (not found)", "OK (rate limited)")  # healthchecks.io sends these with a 200.


class Heartbeat(EngineHooks):
    def slots_claimed(
        self, runtime: Runtime, tx: Transaction, run_ids: list[int], *, healthy: bool
    ) -> None:
        now, due, is_ordered = runtime.clock.now(), self.next_wake(runtime), self.has_chore(runtime)
        if due is None:
            if is_ordered:
                tx.put("heartbeat_ordered", False)
            return
        is_due = not now < due <= now + INTERVAL  # If it is further ahead, the clock went back.
        tx.put("heartbeat_ordered", healthy and (is_due or is_ordered))
        if healthy and is_due:
            tx.put("heartbeat_due", start_of_minute(now) + INTERVAL)

    def next_wake(self, runtime: Runtime) -> float | None:
        return runtime.ledger.get("heartbeat_due", 0) if runtime.settings.heartbeat_url else None

    def has_chore(self, runtime: Runtime) -> bool:
        return bool(runtime.ledger.get("heartbeat_ordered"))

    def worker_started(self, runtime: Runtime) -> None:
        if not self.has_chore(runtime):
            return
        with runtime.ledger.transaction() as tx:
            is_ours = self.has_chore(runtime)  # Another worker may have been quicker.
            tx.put("heartbeat_ordered", False)
        if is_ours:
            runtime.in_background(lambda: _beat(Runtime(runtime.home)))


def _beat(runtime: Runtime) -> None:
    with runtime:
        settings, failure = runtime.settings, None
        try:
            secrets = runtime.secrets()
            url = secrets.fill(settings.heartbeat_url or "")
            reply = Client(settings.send_timeout, secrets.values).request("GET", url)
            failure = None if reply.ok else f"{reply.host} answered {reply.status}"
            if (said := reply.text.strip()) in _IGNORED:
                failure = f'{reply.host} ignored the beat: it answered "{said}"'
        except RunnerError as error:
            failure = explain(error)
        with runtime.ledger.transaction() as tx:
            tx.put("heartbeat_error", failure)
            if failure:
                tx.put("heartbeat_due", 0)
