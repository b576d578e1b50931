"""Metrics. All are gauges: the ledger is pruned, so no count of runs only ever grows."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from runner.api import Operator

Json = dict[str, Any]


class _Measured(Collector):
    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._metrics = list(metrics)

    def collect(self) -> list[Metric]:
        return self._metrics


def measure(operator: Operator) -> CollectorRegistry:
    registry, status = CollectorRegistry(), operator.status()
    jobs = operator.jobs(brief=True) if status["jobs"]["total"] else []  # It may be broken.
    registry.register(_Measured([*_of_home(status), *_of_jobs(jobs, status)]))
    return registry


def _gauge(
    name: str, help: str, values: float | Mapping[str, float], label: str = "name"
) -> Metric:
    """The label is not "job" by default, because Prometheus sets that one itself."""
    if not isinstance(values, Mapping):
        return GaugeMetricFamily(f"tickrunner_{name}", help, float(values))
    gauge = GaugeMetricFamily(f"tickrunner_{name}", help, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], float(value))
    return gauge


def _of_home(status: Json) -> Iterator[Metric]:
    yield _gauge("ok", "0 if something needs a person.", status["ok"])
    last_tick = _seconds(status["last_tick"])
    yield _gauge("last_tick_timestamp_seconds", "When a tick last arrived.", last_tick)
    listed = ("running", "held_up", "failing", "overdue", "invalid")
    jobs = {state: len(status.get(state, ())) for state in listed}
    jobs["stale"] = sum(each["state"] == "stale" for each in status["troubles"])
    jobs |= {state: status["jobs"][state] for state in ("active", "paused")}
    yield _gauge("jobs", "Jobs in each state.", jobs, "state")
    yield _gauge("approvals", "Runs that wait for approval.", len(status.get("approvals", ())))
    about = "Undelivered messages. The stuck are also pending."
    yield _gauge("outbox_messages", about, status["outbox"], "status")
    periods = ("today", "month") if "spending" in status else ()
    spent = {period: status["spending"][f"{period}_usd"] for period in periods}
    yield _gauge("spending_usd", "The known cost of models.", spent, "period")


def _of_jobs(listed: list[Json], status: Json) -> Iterator[Metric]:
    jobs = {job["name"]: job for job in listed if job["name"]}
    failing = {entry["job"] for entry in status["failing"]}
    is_failing = {name: name in failing for name in jobs}
    yield _gauge("job_failing", "1 if the job's last result was a failure.", is_failing)
    is_ok = {name: job["health"]["ok"] for name, job in jobs.items()}
    yield _gauge("job_ok", "0 if the job needs a person, for whatever reason.", is_ok)
    slots = {name: _seconds(job["next_run"]) for name, job in jobs.items() if job["next_run"]}
    yield _gauge("job_next_run_timestamp_seconds", "The job's next slot.", slots)
    runs = {name: job["last_run"] for name, job in jobs.items() if job["last_run"]}
    starts = {name: _seconds(run["started_at"]) for name, run in runs.items()}
    yield _gauge("job_last_run_timestamp_seconds", "When the job last started.", starts)
    ends = {name: _seconds(run["finished_at"]) for name, run in runs.items() if run["finished_at"]}
    durations = {name: end - starts[name] for name, end in ends.items()}
    yield _gauge("job_last_duration_seconds", "How long that run took, if it has ended.", durations)


def as_samples(registry: CollectorRegistry) -> str:
    samples = (sample for metric in registry.collect() for sample in metric.samples)
    return json.dumps(
        [{"name": s.name, "labels": s.labels, "value": s.value} for s in samples], indent=2
    )


def _seconds(time: str | None) -> float:
    return datetime.fromisoformat(time).timestamp() if time else 0
