"""The dashboard: server-rendered pages without a line of JavaScript."""

import logging
import secrets
import time
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, abort, flash, g, redirect, render_template, request, session, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from runner.api import Operator, RunnerError
from runner_builtins.operator import display

_HOURS = 24
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_ORDER = ("invalid", "held up", "failing", None, "active", "done", "paused")  # None: the rest.


def serve(operator: Operator, port: int, more_hosts: Iterable[str]) -> None:
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)  # Its access log would hold the token.
    server = make_server("127.0.0.1", port, make_app(operator, token, more_hosts), threaded=True)
    print(f"http://127.0.0.1:{server.server_port}/?token={token}", flush=True)
    server.serve_forever()


def make_app(operator: Operator, token: str, more_hosts: Iterable[str] = ()) -> Flask:
    app = Flask(__name__)
    # Cookies ignore ports, so two homes' dashboards need a name each.
    name = f"tickrunner-{secrets.token_hex(4)}"
    app.config.update(
        SECRET_KEY=secrets.token_bytes(), SESSION_COOKIE_NAME=name, SESSION_COOKIE_SAMESITE="Lax"
    )
    app.jinja_env.filters.update(display.FILTERS)
    app.jinja_options |= {"trim_blocks": True}
    hosts = {"127.0.0.1", "localhost", *map(str.lower, more_hosts)}

    @app.before_request
    def admit() -> Any:
        if urlsplit(f"//{request.host}").hostname not in hosts:
            abort(400, "This host name is not allowed; see --allow-host.")
        if _equal(request.args.get("token"), token):
            session.setdefault("csrf", secrets.token_urlsafe())
            return redirect(url_for("overview"))
        if "csrf" not in session and request.endpoint != "static":
            abort(401, "Open the address that `runner web` printed.")
        if request.method == "POST" and not _equal(request.form.get("csrf"), session.get("csrf")):
            abort(403, "This form is not from the dashboard. Reload the page.")
        g.operator = operator.fresh()
        return None

    @app.after_request
    def guard(response: Any) -> Any:
        response.headers.update(_HEADERS)
        return response

    app.register_error_handler(HTTPException, lambda error: _error(error.description, error.code))
    app.register_error_handler(RunnerError, lambda error: _error(str(error), 404))
    for rule, view in {
        "/": overview,
        "/timeline": timeline,
        "/job": job,
        "/outbox": outbox,
    }.items():
        app.add_url_rule(rule, view_func=view)
    app.add_url_rule("/run/<int:run_id>", view_func=run)
    app.add_url_rule("/act", view_func=act, methods=["POST"])
    return app


def _equal(given: str | None, expected: str | None) -> bool:
    return bool(given and expected and secrets.compare_digest(given.encode(), expected.encode()))


def _error(message: str, code: int) -> tuple[str, int]:
    return render_template("error.html", message=message), code


def overview() -> str:
    status, wanted = g.operator.status(), request.args.get("q", "").strip().casefold()
    jobs = g.operator.jobs(recent=20) if status["jobs"]["total"] else []
    jobs = [
        each for each in jobs if wanted in f"{each['name']} {' '.join(each['tags'])}".casefold()
    ]
    jobs.sort(key=lambda each: (each["health"]["ok"], _place(display.state_of(each))))
    return render_template("overview.html", status=status, jobs=jobs)


def _place(state: str) -> int:
    return _ORDER.index(state if state in _ORDER else None)


def timeline() -> str:
    past, ahead = g.operator.past_hours(_HOURS), g.operator.outlook(1, _HOURS)
    coming = {each["job"]: each["cells"] for each in ahead["jobs"]}
    rows = [
        (name, past.get(name, [{}] * _HOURS), coming.get(name, [0] * _HOURS))
        for name in coming | past
    ]
    rows.sort(key=lambda row: not any(display.worst(hour) == "bad" for hour in row[1]))
    return render_template("timeline.html", rows=rows, ahead=ahead, hours=_HOURS)


def job() -> str:
    name = request.args.get("name", "")
    details, runs = g.operator.show(name), g.operator.history(name, limit=60)
    return render_template("job.html", job=details, runs=runs, why=g.operator.why(name))


def run(run_id: int) -> str:
    return render_template("run.html", run=g.operator.run(run_id))


def outbox() -> str:
    return render_template("outbox.html", messages=g.operator.outbox())


def act() -> Any:
    action, subject = request.form.get("action"), request.form.get("subject", "")
    try:
        if action == "run":
            _start(subject)
        elif action in ("pause", "resume", "cancel"):
            g.operator.command(action, "--", subject)
        elif action in ("approve", "deny"):
            question = f"--question={request.form.get('question', '')}"
            run = g.operator.command(action, "--via=dashboard", question, "--", subject)
            flash(f"Run {subject} is {run['approval']['decision']}.")
        elif action == "retry":
            [message] = g.operator.command("outbox", "retry", "--", subject)
            flash(f"Message {subject} is {message['status']}.")
        else:
            abort(400, "There is no such action.")
    except RunnerError as error:
        flash(str(error))
    page = {"retry": "outbox", "approve": "overview", "deny": "overview"}.get(action or "")
    return redirect(url_for(page) if page else url_for("job", name=subject), 303)


def _start(name: str) -> None:
    """Waits a little, so that the next page shows the run."""
    before = [each["id"] for each in g.operator.history(name, limit=1)]
    g.operator.start(name)
    for _ in range(100):
        if [each["id"] for each in g.operator.history(name, limit=1)] != before:
            return
        time.sleep(0.05)
