"""Who gets in: the holder of the token, under an allowed host name, with our own forms."""

import secrets
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode, urlsplit

from flask import Flask, Response, abort, redirect, render_template, request, session

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "script-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(app: Flask, token: str, more_hosts: Iterable[str]) -> None:
    hosts = {"127.0.0.1", "localhost", *map(str.lower, more_hosts)}
    # Cookies ignore ports, so two homes' dashboards need a name each.
    name = f"tickrunner-{secrets.token_hex(4)}"
    app.config.update(
        SECRET_KEY=secrets.token_bytes(), SESSION_COOKIE_NAME=name, SESSION_COOKIE_SAMESITE="Lax"
    )

    @app.before_request
    def admit() -> Any:
        if urlsplit(f"//{request.host}").hostname not in hosts:
            abort(400, "This host name is not allowed; see --allow-host.")
        # A person may paste the whole address where the token is asked for.
        if _equal(request.args.get("token", "").strip().rpartition("token=")[2], token):
            session.setdefault("csrf", secrets.token_urlsafe())
        if "csrf" not in session and request.endpoint != "static":
            return render_template("locked.html", path=_path(), kept=_kept_arguments()), 401
        if "token" in request.args:
            return redirect("?".join(filter(None, (_path(), urlencode(_kept_arguments())))))
        if request.method == "POST" and not _equal(request.form.get("csrf"), session.get("csrf")):
            abort(403, "This form is not from the dashboard. Reload the page.")
        return None

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response


def _path() -> str:
    """Only that of one of our pages, since a path such as //example.com leads elsewhere."""
    return request.path if request.endpoint and request.method == "GET" else "/"


def _kept_arguments() -> dict[str, str]:
    return {key: value for key, value in request.args.items() if key != "token"}


def _equal(given: str | None, expected: str | None) -> bool:
    return bool(given and expected and secrets.compare_digest(given.encode(), expected.encode()))
