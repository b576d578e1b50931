"""`settings.heartbeat_url`. A healthy tick orders a beat and a worker sends it: both must work."""

from runner.errors import RunnerError, explain
from runner.http import Client
from runner.runtime import Runtime
from runner.times import MINUTE, start_of_minute

INTERVAL = 5 * MINUTE


def order(runtime: Runtime, healthy: bool) -> None:
    """Needs the tick's transaction."""
    ledger, now, due = runtime.ledger, runtime.clock.now(), next_due(runtime)
    if due is None:
        if is_ordered(runtime):
            ledger.put("heartbeat_ordered", False)
        return
    is_due = not now < due <= now + INTERVAL  # Further ahead, the clock has jumped back.
    ledger.put("heartbeat_ordered", healthy and (is_due or is_ordered(runtime)))
    if healthy and is_due:
        ledger.put("heartbeat_due", start_of_minute(now) + INTERVAL)


def next_due(runtime: Runtime) -> float | None:
    return runtime.ledger.get("heartbeat_due", 0) if runtime.settings.heartbeat_url else None


def is_ordered(runtime: Runtime) -> bool:
    return bool(runtime.ledger.get("heartbeat_ordered"))


def take_order(runtime: Runtime) -> bool:
    if not is_ordered(runtime):
        return False
    with runtime.ledger.transaction():
        ordered = is_ordered(runtime)
        runtime.ledger.put("heartbeat_ordered", False)
    return ordered


def beat(runtime: Runtime) -> None:
    with runtime:
        settings, failure = runtime.settings, None
        try:
            secrets = runtime.secrets()
            url = secrets.fill(settings.heartbeat_url or "")
            reply = Client(settings.send_timeout, secrets.values).request("GET", url)
            failure = None if reply.ok else f"{reply.host} answered {reply.status}"
        except RunnerError as error:
            failure = explain(error)
        with runtime.ledger.transaction():
            runtime.ledger.put("heartbeat_error", failure)
            if failure:
                runtime.ledger.put("heartbeat_due", 0)
