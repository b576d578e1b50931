"""`ping_url`: start, success and failure, as healthchecks.io and its kin expect them."""

from runner.api import Job, JobField, RunEvent, check_url, hookimpl

ping_url = JobField(
    "ping_url", str, "Pinged at each start, success and failure.", check_url, travels=False
)


@hookimpl
def runner_observes(job: Job) -> bool:
    return "ping_url" in job.fields


@hookimpl
def runner_run_started(event: RunEvent) -> None:
    _ping(event, "/start")


@hookimpl
def runner_run_finished(event: RunEvent) -> None:
    _ping(event, "" if event.run["status"] in ("ok", "skipped") else "/fail")


def _ping(event: RunEvent, suffix: str) -> None:
    from uuid import NAMESPACE_URL, uuid5

    target = event.target(event.job.fields["ping_url"])
    base, mark, query = target.address.partition("?")
    run = uuid5(
        NAMESPACE_URL, f"{event.run['id']} {event.run['slot']}"
    )  # Pairs a start with its end.
    url = (base.rstrip("/") + suffix if suffix else base) + mark + query
    body = (event.run["reason"] or "").encode()
    reply = target.http.request("POST", url, params={"rid": str(run)}, data=body)
    if not reply.ok:
        raise reply.error("the ping was refused")
