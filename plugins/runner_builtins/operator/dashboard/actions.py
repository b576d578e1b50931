"""What the buttons do. Each is a command of the runner, and each form acts once."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from functools import cache, partial
from threading import Lock
from typing import NamedTuple

from flask import abort, flash, g, redirect, request, url_for
from werkzeug import Response

from runner.api import RunnerError
from runner_builtins.operator.dashboard.numbers import number_in

Form = Mapping[str, str]
_FORMS_REMEMBERED = 1000


class Done(NamedTuple):
    notice: str
    tone: str = "good"
    page: str | None = None  # Where to go, if not back to the page of the form.


class Actions:
    def __init__(self) -> None:
        self._submitted: OrderedDict[str, tuple[Lock, Callable[[], Done]]] = OrderedDict()

    def act(self) -> Response:
        """A form that comes twice gets the same answer twice."""
        form = request.form.to_dict()
        if form.get("action") not in _ACTIONS:
            abort(400, "There is no such action.")
        first = Lock(), cache(partial(_carry_out, form))
        lock, answer = self._submitted.setdefault(form["once"], first) if "once" in form else first
        if len(self._submitted) > _FORMS_REMEMBERED:
            self._submitted.popitem(last=False)
        with lock:
            done = answer()
        flash(done.notice, done.tone)
        return redirect(done.page or _page_of(form), 303)


def _carry_out(form: Form) -> Done:
    try:
        return _ACTIONS[form["action"]](form.get("subject", ""), form)
    except RunnerError as error:
        return Done(str(error), "bad")


def _page_of(form: Form) -> str:
    if form["action"] in ("retry", "drop"):
        return url_for("outbox", page=form.get("page"))
    if run_id := number_in(form, "run"):
        return url_for("run", run_id=run_id)
    if form["action"] in ("approve", "deny"):
        return url_for("overview")
    return url_for("job", name=form.get("subject", ""))


def _run_shown(form: Form) -> int | None:
    """That of a run's page, or the live one of a job's page."""
    return number_in(form, "run") or number_in(form, "live")


def _run(job: str, form: Form) -> Done:
    run_id = g.operator.start(job, number_in(form, "run"))
    page = url_for("run", run_id=run_id) if "run" in form else None
    return Done(f"Started run {run_id}.", "busy", page)


def _try_now(job: str, form: Form) -> Done:
    """On a stale page it must not repeat a run that has ended since."""
    run_id = _run_shown(form) or 0
    if not g.operator.run(run_id)["retry_at"]:
        return Done(f"Run {run_id} no longer waits to retry, so nothing was started.", "warn")
    return Done(f"Started run {g.operator.start(job, run_id)}.", "busy")


def _cancel(job: str, form: Form) -> Done:
    only = _run_shown(form)
    ended = g.operator.command("cancel", *([f"--run={only}"] if only else []), "--", job)
    if not ended:
        return Done("It had ended already, so nothing was cancelled.", "warn")
    return Done(" ".join(f"Run {run['id']} ended as {run['status']}." for run in ended))


def _pause(job: str, _: Form) -> Done:
    g.operator.command("pause", "--", job)
    return Done("Paused.")


def _resume(job: str, _: Form) -> Done:
    g.operator.command("resume", "--", job)
    return Done("Resumed.")


def _decide(run_id: str, form: Form) -> Done:
    question = f"--question={form.get('question', '')}"
    run = g.operator.command(form["action"], "--via=dashboard", question, "--", run_id)
    return Done(f"Run {run_id} is {run['approval']['decision']}.")


def _retry(message_id: str, form: Form) -> Done:
    target = [f"--to={to}"] if (to := form.get("to", "").strip()) else []
    [message] = g.operator.command("outbox", "retry", *target, "--", message_id)
    if message["status"] == "sent":
        return Done(f"Message {message_id} has reached {message['target']}.")
    cause = (message["error"] or "it waits behind an earlier one").rstrip(".")
    later = " Ticks will keep trying." * (message["status"] == "pending")
    return Done(f"Message {message_id} did not reach {message['target']}: {cause}.{later}", "bad")


def _drop(message_id: str, _: Form) -> Done:
    g.operator.command("outbox", "drop", "--", message_id)
    return Done(f"Dropped message {message_id}.")


_ACTIONS: dict[str | None, Callable[[str, Form], Done]] = {
    "run": _run,
    "try": _try_now,
    "cancel": _cancel,
    "pause": _pause,
    "resume": _resume,
    "approve": _decide,
    "deny": _decide,
    "retry": _retry,
    "drop": _drop,
}
