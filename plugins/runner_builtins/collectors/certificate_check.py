"""Shakes hands with a TLS server, and judges its certificate."""

import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

from runner.api import Context, JobError
from runner_builtins.collectors.urls import fill, host_and_port, shown

_DAY = 86400


def check(ctx: Context, host: str, days: float, ca_file: str | None, timeout: float) -> None:
    try:
        address = host_and_port(fill(ctx, host))
    except ValueError as error:
        raise JobError(f"params.host: {error}", "invalid_params") from None
    trust, name = _trust(ctx, ca_file), shown(host)
    # In a thread, because a socket's timeout does not cover looking up the name.
    pool = ThreadPoolExecutor(1)
    try:
        expiry = pool.submit(_expiry, trust, address, timeout).result(timeout)
    except ssl.SSLCertVerificationError as error:
        cause = error.verify_message.rstrip(".")
        raise JobError(f"the certificate of {name} is invalid: {cause}", "check_failed") from None
    except TimeoutError:
        raise JobError(f"{name} did not answer within {timeout:g}s", "unreachable") from None
    except ssl.SSLError as error:
        cause = (error.reason or "no reason given").lower().replace("_", " ")
        raise JobError(f"the TLS handshake with {name} failed: {cause}", "check_failed") from None
    except OSError as error:
        raise JobError(f"{name} cannot be reached: {error.strerror}", "unreachable") from None
    finally:
        pool.shutdown(wait=False)
    left = (expiry - time.time()) / _DAY
    date = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(expiry))
    fact = f"the certificate of {name} expires in {left:.1f} days, on {date}"
    if left < days:
        raise JobError(f"{fact} (minimum {days:g} days)", "check_failed")
    print(fact)


def _trust(ctx: Context, ca_file: str | None) -> ssl.SSLContext:
    path = str(ctx.path(fill(ctx, ca_file))) if ca_file else ctx.env.get("REQUESTS_CA_BUNDLE")
    try:
        trust = ssl.create_default_context(cafile=path)
    except OSError as error:
        cause = "it has no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise JobError(f"cannot use the CA file {path}: {cause}", "invalid_params") from None
    if not path:  # Python on macOS may know no authority at all.
        from requests.utils import DEFAULT_CA_BUNDLE_PATH

        trust.load_verify_locations(DEFAULT_CA_BUNDLE_PATH)
    # The defaults differ by Python's version. Strict rejects private CAs that browsers accept.
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    trust.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return trust


def _expiry(trust: ssl.SSLContext, address: tuple[str, int], timeout: float) -> float:
    with (
        socket.create_connection(address, timeout) as plain,
        trust.wrap_socket(plain, server_hostname=address[0]) as secure,
    ):
        return ssl.cert_time_to_seconds(str((secure.getpeercert() or {})["notAfter"]))
