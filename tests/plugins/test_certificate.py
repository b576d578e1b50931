"""The `certificate` collector, against real TLS servers."""

import socket
import ssl
import threading
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fakes.context import context
from runner.api import JobError
from runner_builtins.collectors.certificate import certificate

PEM = serialization.Encoding.PEM


def issue(name, days, key, authority_key):
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
        .issuer_name(x509.Name.from_rfc4514_string("CN=authority"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=30))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.BasicConstraints(key is authority_key, None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(authority_key, hashes.SHA256())
        .public_bytes(PEM)
    )


@pytest.fixture
def serve(tmp_path):
    """Gives the `host:port` of a server for one handshake. Its authority is in ca.pem."""
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    (tmp_path / "ca.pem").write_bytes(issue("authority", 999, authority_key, authority_key))
    private = key.private_bytes(
        PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )

    def serve(days, name="localhost"):
        (tmp_path / "server.pem").write_bytes(private + issue(name, days, key, authority_key))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(tmp_path / "server.pem")
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(30)

        def shake_hands():
            with suppress(OSError):
                tls.wrap_socket(listener.accept()[0], server_side=True).close()

        threading.Thread(target=shake_hands, daemon=True).start()
        return f"localhost:{listener.getsockname()[1]}"

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def failure(tmp_path):
    def failure(host, ca_file="ca.pem", **params):
        ctx = context()
        ctx.path = tmp_path.joinpath
        with pytest.raises(JobError) as raised:
            certificate(ctx, host, ca_file=ca_file, **params)
        return f"{raised.value.code}: {raised.value}"

    return failure


@pytest.mark.parametrize(
    ("served", "params", "said"),
    [
        ((10,), {}, "expires in 10.0 days"),
        ((20,), {"days": 30}, "(minimum 30 days)"),
        ((-1,), {}, "certificate has expired"),
        ((90, "other.test"), {}, "not valid for 'localhost'"),
        ((90,), {"ca_file": None}, "unable to get local issuer"),
    ],
)
def test_a_bad_certificate_fails(serve, failure, served, params, said):
    message = failure(serve(*served), **params)
    assert message.startswith("check_failed") and said in message


@pytest.mark.usefixtures("serve")
def test_a_host_that_cannot_be_checked_fails(failure):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        assert failure(host, timeout=0.05) == f"unreachable: {host} did not answer within 0.05s"
    assert failure(host) == f"unreachable: {host} cannot be reached: Connection refused"
    assert failure(host, ca_file="none.pem").startswith("invalid_params: cannot use the CA file")


@pytest.mark.slow
def test_a_good_certificate_is_silent(serve, home, tmp_path):
    home.write("ca.pem", (tmp_path / "ca.pem").read_bytes())
    home.add_job("a", collector="certificate", params={"host": serve(15), "ca_file": "ca.pem"})
    entry = home.run("a")
    assert entry["status"] == "ok" and not entry["output"]
