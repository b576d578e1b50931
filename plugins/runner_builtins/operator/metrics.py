"""Metrics. All are gauges: the ledger is pruned, so no count of runs only ever grows."""

import json
from datetime import datetime

from prometheus_client import CollectorRegistry, Gauge

from runner.api import Operator


def measure(operator: Operator) -> CollectorRegistry:
    registry, status = CollectorRegistry(), operator.status()

    def gauge(name: str, help: str, *labels: str) -> Gauge:
        return Gauge(f"tickrunner_{name}", help, labels, registry=registry)

    gauge("ok", "0 if something needs a person.").set(status["ok"])
    gauge("last_tick_timestamp_seconds", "When a tick last arrived.").set(
        _seconds(status["last_tick"])
    )
    jobs = gauge("jobs", "Jobs in each state.", "state")
    for state in ("running", "held_up", "failing", "overdue", "invalid"):
        jobs.labels(state).set(len(status.get(state, ())))
    jobs.labels("stale").set(sum(each["state"] == "stale" for each in status["troubles"]))
    for state in ("active", "paused"):
        jobs.labels(state).set(status["jobs"][state])
    gauge("approvals", "Runs that wait for approval.").set(len(status.get("approvals", ())))
    messages = gauge(
        "outbox_messages", "Undelivered messages. The stuck are also pending.", "status"
    )
    for state, number in status["outbox"].items():
        messages.labels(state).set(number)
    spent = gauge("spending_usd", "The known cost of models.", "period")
    for period in ("today", "month") if "spending" in status else ():
        spent.labels(period).set(status["spending"][f"{period}_usd"])

    # Not "job": Prometheus sets that label itself.
    is_failing = gauge("job_failing", "1 if the job's last result was a failure.", "name")
    is_ok = gauge("job_ok", "0 if the job needs a person, for whatever reason.", "name")
    next_run = gauge("job_next_run_timestamp_seconds", "The job's next slot.", "name")
    last_run = gauge("job_last_run_timestamp_seconds", "When the job last started.", "name")
    duration = gauge(
        "job_last_duration_seconds", "How long that run took, if it has ended.", "name"
    )
    failing = {entry["job"] for entry in status["failing"]}
    for job in (
        operator.jobs() if status["jobs"]["total"] else ()
    ):  # None while the registry is broken.
        name, last = job["name"], job["last_run"] or {}
        if name:
            is_failing.labels(name).set(name in failing)
            is_ok.labels(name).set(job["health"]["ok"])
        if job["next_run"]:
            next_run.labels(name).set(_seconds(job["next_run"]))
        if last:
            last_run.labels(name).set(_seconds(last["started_at"]))
        if last.get("finished_at"):
            duration.labels(name).set(_seconds(last["finished_at"]) - _seconds(last["started_at"]))
    return registry


def as_samples(registry: CollectorRegistry) -> str:
    samples = (sample for metric in registry.collect() for sample in metric.samples)
    return json.dumps(
        [{"name": s.name, "labels": s.labels, "value": s.value} for s in samples], indent=2
    )


def _seconds(time: str | None) -> float:
    return datetime.fromisoformat(time).timestamp() if time else 0
