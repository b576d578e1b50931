"""Which plugins a command must not load, found without running any plugin's code."""

from contextlib import suppress

from runner.base.errors import EXPECTED
from runner.base.home import Home
from runner.ledger.database import Ledger
from runner.plugins.fields import words
from runner.registry.document import read_document


def disabled_plugins(home: Home) -> tuple[str, ...]:
    """From the registry; or, while that is broken, from its last good copy."""
    with suppress(*EXPECTED, AttributeError, TypeError, ValueError):
        settings = read_document(home.registry).get("settings") or {}
        return words(settings.get("disabled_plugins") or [])
    with suppress(*EXPECTED), Ledger(home, read_only=True) as ledger:
        return ledger.settings().disabled_plugins
    return ()
