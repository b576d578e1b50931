"""The dashboard's server and its routes."""

import logging
import secrets
from collections.abc import Iterable

from flask import Flask, g, render_template
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from runner.api import Operator, RunnerError
from runner_builtins.operator import dashboard
from runner_builtins.operator.dashboard import access, display, pages
from runner_builtins.operator.dashboard.actions import Actions


def serve(operator: Operator, port: int, more_hosts: Iterable[str]) -> None:
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)  # Its access log would hold the token.
    server = make_server("127.0.0.1", port, make_app(operator, token, more_hosts), threaded=True)
    print(f"http://127.0.0.1:{server.server_port}/?token={token}", flush=True)
    server.serve_forever()


def make_app(operator: Operator, token: str, more_hosts: Iterable[str] = ()) -> Flask:
    app = Flask(__name__, root_path=dashboard.__path__[0])
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(display.FILTERS)
    app.jinja_env.globals.update(here=pages.here, once=secrets.token_urlsafe)
    access.guard(app, token, more_hosts)

    @app.before_request
    def read_afresh() -> None:
        g.operator = operator.fresh()

    app.register_error_handler(HTTPException, lambda error: _error(error.description, error.code))
    app.register_error_handler(RunnerError, lambda error: _error(str(error), 404))
    app.add_url_rule("/", view_func=pages.overview)
    for page in (pages.timeline, pages.flow, pages.events, pages.outbox, pages.job):
        app.add_url_rule(f"/{page.__name__}", view_func=page)
    app.add_url_rule("/run/<int:run_id>", view_func=pages.run)
    app.add_url_rule("/act", view_func=Actions().act, methods=["POST"])
    return app


def _error(message: str, code: int) -> tuple[str, int]:
    return render_template("error.html", message=message), code
