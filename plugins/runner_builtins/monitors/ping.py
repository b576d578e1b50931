"""`ping_url`: start, success and failure, as healthchecks.io and its kin expect them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from runner.api import (
    DeliveryError,
    Finding,
    Job,
    JobField,
    RunEvent,
    RunnerError,
    check_url,
    hookimpl,
    write_atomically,
)

# healthchecks.io sends these with a 200. Each says whether the URL is at fault.
_IGNORED = {"OK (not found)": True, "OK (rate limited)": False}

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


@hookimpl
def runner_status(jobs: list[Job], home: Path) -> Iterator[Finding]:
    for job in jobs:
        if "ping_url" in job.fields:
            with suppress(FileNotFoundError, ValueError):
                status, cause = json.loads(_failure_file(home, job).read_bytes())
                yield Finding("ping", status, f'The last ping of "{job.name}" failed: {cause}.')


def _failure_file(home: Path, job: Job) -> Path:
    """Named after the URL too, so that correcting it ends the warning."""
    from hashlib import sha256

    key = json.dumps([job.name, job.fields["ping_url"]]).encode()
    return home / "var/pings" / sha256(key).hexdigest()[:16]


def _ping(event: RunEvent, suffix: str) -> None:
    file = _failure_file(event.home, event.job)
    try:
        _send(event, suffix)
    except RunnerError as error:
        will_pass = isinstance(error, DeliveryError) and not error.permanent
        failure = ["note" if will_pass else "warning", event.redact(str(error))]
        write_atomically(file, json.dumps(failure).encode())
        raise
    file.unlink(missing_ok=True)


def _send(event: RunEvent, suffix: str) -> None:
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
    if (said := reply.text.strip()) in _IGNORED:
        raise reply.error(f'"{said}", so the ping was ignored', permanent=_IGNORED[said])
