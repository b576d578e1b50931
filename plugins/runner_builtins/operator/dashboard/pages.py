"""What each page reads from the home."""

from typing import Any, NamedTuple
from urllib.parse import urlencode

from flask import g, render_template, request

from runner.api import RunnerError
from runner_builtins.operator.dashboard import arcs, axis
from runner_builtins.operator.dashboard.numbers import number_in

Json = dict[str, Any]
PAGE = 50  # Jobs, runs, events or messages.
_PLOTTED = 60
_LIVE, _BAD = ("queued", "running"), ("failed", "timeout", "interrupted", "missed")


class Span(NamedTuple):
    """A range of the timeline."""

    label: str
    seconds_a_step: int
    past: int
    ahead: int
    hours_a_label: int


_SPANS = {
    "6h": Span("6 hours", 900, 24, 8, 1),
    "24h": Span("24 hours", 3600, 24, 8, 4),
    "7d": Span("7 days", 6 * 3600, 28, 8, 24),
}


def here(**changes: object) -> str:
    """This page's address with other arguments. A change of what is shown returns to its start."""
    arguments = {**request.args, "page": None, "before": None, **changes}
    return f"{request.path}?{urlencode({k: v for k, v in arguments.items() if v})}".rstrip("?")


def overview() -> str:
    status = _status_with_jobs()
    return render_template("overview.html", status=status, zone=status["timezone"], **_paging())


def timeline() -> str:
    status, chosen = _status_with_jobs(), request.args.get("span", "24h")
    span = _SPANS.get(chosen, _SPANS["24h"])
    names = [job["name"] for job in status["page"] if job["name"]]
    drawn = g.operator.timeline(names, span.seconds_a_step, span.past, span.ahead)
    return render_template(
        "timeline.html",
        status=status,
        zone=status["timezone"],
        timeline=drawn,
        pile_ups=[] if status["registry_fault"] else g.operator.outlook(24, 1)["pile_ups"],
        span=span,
        labels=axis.labels(drawn["steps"], span.seconds_a_step, span.hours_a_label),
        spans=_SPANS,
        **_paging(),
    )


def flow() -> str:
    paging, groups = _paging(), arcs.connected(g.operator.feeds())
    shown = groups[paging["offset"] :][:PAGE]
    return render_template("flow.html", pictures=_pictures(shown), total=len(groups), **paging)


def events() -> str:
    runs = g.operator.events(PAGE + 1, number_in(request.args, "before"))
    return render_template("events.html", runs=runs[:PAGE], has_older=len(runs) > PAGE)


def outbox() -> str:
    paging, status = _paging(), g.operator.status()
    total = status["outbox"]["pending"] + status["outbox"]["dead"]
    messages = g.operator.outbox(PAGE, paging["offset"])
    return render_template(
        "outbox.html", messages=messages, total=total, zone=status["timezone"], **paging
    )


def job() -> str:
    name, operator = request.args.get("name", ""), g.operator
    why = operator.why(name)
    try:
        details = operator.show(name)
        feeds = [each for each in operator.feeds() if why["job"] in (each["source"], each["job"])]
    except RunnerError:  # It has been removed, or the registry is broken.
        details, feeds = None, []
    statuses = _BAD if request.args.get("only") == "failures" else ()
    runs = operator.history(
        name, limit=PAGE + 1, statuses=statuses, before_id=number_in(request.args, "before")
    )
    return render_template(
        "job.html",
        job=details,
        why=why,
        zone=details and details["timezone"],
        live=why["live"],
        recent=operator.history(name, limit=_PLOTTED),
        runs=runs[:PAGE],
        has_older=len(runs) > PAGE,
        pictures=_pictures([feeds] if feeds else []),
    )


def run(run_id: int) -> str:
    entry = g.operator.run(run_id, attempt := number_in(request.args, "attempt"))
    if attempt and attempt > entry["attempt"]:
        raise RunnerError(f"run {run_id} has no attempt {attempt}")
    is_asking = entry.get("approval") and entry["status"] in _LIVE
    questions = g.operator.status()["approvals"] if is_asking else []
    return render_template(
        "run.html",
        run=entry,
        zone=entry["timezone"],
        attempt=attempt or entry["attempt"],
        questions=[each for each in questions if each["id"] == run_id],
    )


def _status_with_jobs() -> Json:
    search, group = request.args.get("q", ""), request.args.get("show") or None
    status: Json = g.operator.overview(search, group, _paging()["offset"], PAGE)
    return status


def _pictures(groups: list[list[Json]]) -> list[Json]:
    names = {feed[end] for group in groups for feed in group for end in ("source", "job")}
    jobs = {job["name"]: job for job in g.operator.jobs(names=names, brief=True)} if names else {}
    return [arcs.picture(group) | {"jobs": jobs} for group in groups]


def _paging() -> Json:
    page = number_in(request.args, "page") or 1
    return {"page": page, "offset": (page - 1) * PAGE, "page_size": PAGE}
