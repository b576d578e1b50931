"""One notification through Apprise, in this process or in one of its own."""

import json
import os
import subprocess
import sys

from runner.api import DeliveryError, import_extra

_START_SECONDS = 10
_SLOWEST_UPLOAD = 100_000  # Bytes a second.


def notify(address: str, text: str, attached: str | None) -> str | None:
    """Returns why it failed, or None."""
    library = import_extra("apprise", "apprise")
    with library.LogCapture(level=30, fmt="%(message)s") as log:
        if library.Apprise([address]).notify(text, body_format="text", attach=attached):
            return None
        return " ".join(log.getvalue().split()) or "Apprise could not send it"


def notify_with(
    variables: dict[str, str], seconds: float, address: str, text: str, attached: str | None
) -> str | None:
    """Apprise takes a proxy only from the environment, and ours is shared with other threads."""
    inherited = {key: each for key, each in os.environ.items() if key.upper() not in variables}
    seconds += _START_SECONDS + (os.path.getsize(attached) / _SLOWEST_UPLOAD if attached else 0)
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps([address, text, attached]).encode(),  # The address is a secret.
            env=inherited | variables,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        silence = f"unconfirmed: Apprise did not finish within {seconds:.0f}s"
        raise DeliveryError(silence, unconfirmed=True) from None
    if not child.returncode:
        return None
    said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return said or f"Apprise ended with exit code {child.returncode}"


if __name__ == "__main__":
    sys.exit(notify(*json.load(sys.stdin)))
