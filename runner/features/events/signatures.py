"""Whether a request comes from someone who knows the secret, and which delivery it is."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress

Header = Callable[[str], str]
TOLERANCE = 5 * 60  # How old a Standard Webhooks signature may be.
_LEAST_KEY = 16  # Decoding drops what is not base64, and could leave a key that anyone can guess.
_IDS = ("Webhook-Id", "X-GitHub-Delivery", "Idempotency-Key")


def is_authentic(secret: str, header: Header, body: bytes, now: float) -> bool:
    github = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
    scheme, _, token = header("Authorization").partition(" ")
    proofs = [
        _equal(header("X-Hub-Signature-256"), github),
        _equal(token.strip(), secret) and scheme.lower() == "bearer",
        _has_standard_signature(secret, header, body, now),
    ]
    return any(proofs)


def delivery_id(header: Header) -> str | None:
    return next(filter(None, map(header, _IDS)), None)


def _has_standard_signature(secret: str, header: Header, body: bytes, now: float) -> bool:
    delivery, timestamp = header("Webhook-Id"), header("Webhook-Timestamp")
    with suppress(ValueError, OverflowError):
        key = b64decode(secret.removeprefix("whsec_") + "==")
        signed = f"{delivery}.{timestamp}.".encode("latin-1") + body
        expected = f"v1,{b64encode(hmac.digest(key, signed, 'sha256')).decode()}"
        # While a secret is being changed, the sender signs with both.
        is_signed = any(_equal(each, expected) for each in header("Webhook-Signature").split())
        return is_signed and len(key) >= _LEAST_KEY and abs(now - int(timestamp)) <= TOLERANCE
    return False


def _equal(given: str, expected: str) -> bool:
    """WSGI gives a header's bytes as Latin-1."""
    return hmac.compare_digest(given.encode("latin-1"), expected.encode())
