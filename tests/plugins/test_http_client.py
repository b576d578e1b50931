"""The HTTP client, and the built-ins that read through it. Every server is on loopback."""

import os
import socket
import ssl
import subprocess
from shutil import which
from types import SimpleNamespace

import pytest

from runner.api import DeliveryError, JobError
from runner.http import Client
from runner_builtins.collectors.fetch import fetch
from runner_builtins.collectors.github_prs import github_prs
from runner_builtins.tools.web import fetch_url
from support.web import Site

LOOPBACK = "127.0.0.1"


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))


@pytest.fixture
def client():
    return Client(20, {})


@pytest.fixture
def ctx(client, site):
    """As much of a Context as the built-ins under test use."""
    return SimpleNamespace(
        target=lambda: SimpleNamespace(http=client),
        job=SimpleNamespace(fields={"allow_private_hosts": [LOOPBACK]}),
        env={"GITHUB_TOKEN": "hush"},
        secrets={"GITHUB_GRAPHQL_URL": site.url},
    )


@pytest.fixture
def refusing_url():
    with socket.socket() as unused:
        unused.bind((LOOPBACK, 0))
        yield f"http://{LOOPBACK}:{unused.getsockname()[1]}"


@pytest.fixture
def tls_site(tmp_path):
    """A site whose self-signed certificate names only `localhost`."""
    if not which("openssl"):
        pytest.skip("needs openssl")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    site = Site()
    site._server.socket = context.wrap_socket(site._server.socket, server_side=True)
    site.url, site.certificate = f"https://localhost:{site.port}", str(certificate)
    site.pages["/"] = (200, {}, b"secure")
    with site:
        yield site


def test_fetch_follows_a_redirect_and_request_does_not(client, site):
    site.pages = {"/": (302, {"Location": "/new"}, b""), "/new": (200, {}, b"caf\xe9")}
    reply = client.fetch("GET", site.url, timeout=20)
    assert (reply.url, reply.body, reply.text) == (f"{site.url}/new", b"caf\xe9", "caf\ufffd")
    assert client.request("POST", site.url).status == 302


@pytest.mark.parametrize(("status", "address"), [(200, None), (200, LOOPBACK), (302, LOOPBACK)])
def test_reading_stops_soon_after_the_size_limit(client, site, status, address):
    # The body is shorter than announced, so reading to its end would fail.
    site.pages["/"] = (status, {"Location": "/", "Content-Length": 1 << 30}, b"x" * 500_000)
    reply = client.fetch("GET", site.url, timeout=20, max_bytes=10, address=address)
    assert reply.status == status and 10 < len(reply.body) < 100_000


def test_a_delivery_error_names_only_the_host(client, refusing_url):
    with pytest.raises(DeliveryError) as failure:
        client.request("POST", f"{refusing_url}/hush")
    assert str(failure.value) == f"cannot reach {LOOPBACK}: Connection refused"


@pytest.mark.parametrize("address", [None, LOOPBACK])
def test_fetch_fails_with_built_in_errors(client, site, refusing_url, address):
    site.pages["/"] = site.stall
    with pytest.raises(TimeoutError):
        client.fetch("GET", site.url, timeout=0.05, address=address)
    with pytest.raises(ConnectionError) as failure:
        client.fetch("GET", refusing_url, timeout=20, address=address)
    assert failure.value.strerror == "Connection refused"


def test_only_collectors_use_the_environments_proxy(client, ctx, site, monkeypatch):
    with Site() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        fetch(ctx, f"{site.url}/collector", {}, 20)
        fetch_url(ctx, f"{site.url}/tool")
        client.request("GET", f"{site.url}/delivery")
    assert [request.path for request in proxy.requests] == [f"{site.url}/collector"]
    assert [request.path for request in site.requests] == ["/tool", "/delivery"]


def test_each_caller_takes_its_ca_bundle_from_its_own_place(client, tls_site, monkeypatch):
    configured = Client(20, {"REQUESTS_CA_BUNDLE": tls_site.certificate})
    assert configured.request("GET", tls_site.url).ok
    with pytest.raises(ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
        configured.fetch("GET", tls_site.url, timeout=20)

    monkeypatch.setenv("REQUESTS_CA_BUNDLE", tls_site.certificate)
    assert client.fetch("GET", tls_site.url, timeout=20).ok
    with pytest.raises(DeliveryError, match="CERTIFICATE_VERIFY_FAILED"):
        client.request("GET", tls_site.url)
    with pytest.raises(ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
        configured.fetch("GET", tls_site.url, timeout=20, address=LOOPBACK)


def test_tls_to_an_address_is_checked_against_the_urls_host(client, tls_site, monkeypatch):
    monkeypatch.setattr("requests.adapters.DEFAULT_CA_BUNDLE_PATH", tls_site.certificate)
    reply = client.fetch("GET", tls_site.url, timeout=20, address=LOOPBACK)
    assert (reply.text, reply.url) == ("secure", tls_site.url)
    assert tls_site.requests[0].headers["Host"] == f"localhost:{tls_site.port}"
    with pytest.raises(ConnectionError, match="mismatch"):
        client.fetch("GET", f"https://{LOOPBACK}:{tls_site.port}", timeout=20, address=LOOPBACK)


def test_fetch_url_looks_a_name_up_only_once(ctx, site, monkeypatch):
    asked, look_up = [], socket.getaddrinfo

    def to_loopback(host, *arguments, **options):
        asked.append(host)
        return look_up(LOOPBACK, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", to_loopback)
    ctx.job.fields["allow_private_hosts"] = ["site.test"]
    fetch_url(ctx, f"http://site.test:{site.port}/")
    assert asked == ["site.test", LOOPBACK]


def test_fetch_url_sends_no_login_or_cookie_and_stops_after_five_redirects(ctx, site):
    site.pages["/"] = (302, {"Location": "/", "Set-Cookie": "a=b"}, b"moved")
    assert fetch_url(ctx, f"http://me:hush@{LOOPBACK}:{site.port}/") == "[status 302]\nmoved"
    sent = [set(request.headers) for request in site.requests]
    assert sent == [{"Host", "User-Agent", "Accept-Encoding"}] * 6


def test_a_collector_quotes_its_url_with_the_variables_unfilled(ctx, refusing_url):
    url = refusing_url + "/${GITHUB_TOKEN}"
    with pytest.raises(JobError) as failure:
        fetch(ctx, url, {}, 20)
    assert str(failure.value) == f"{url} cannot be reached: Connection refused"
    assert failure.value.code == "unreachable"


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (401, "401 Client Error: Unauthorized for url: {}/"),
        (502, "502 Server Error: Bad Gateway for url: {}/"),
        (200, "Expecting value: line 1 column 1 (char 0)"),
    ],
)
def test_github_prs_says_why_github_failed(ctx, site, status, said):
    site.pages["/"] = (status, {}, b"<html>")
    with pytest.raises(JobError) as failure:
        github_prs(ctx, "owner/name")
    assert str(failure.value) == f"GitHub failed: {said.format(site.url)}"
    assert failure.value.code == "unreachable"
