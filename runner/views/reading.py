"""Reading the registry for the views, without checking again what is known to be sound."""

import time
from contextlib import suppress

from msgspec.structs import replace

from runner import idle
from runner.base.errors import EXPECTED
from runner.base.home import Home
from runner.engine.sync import has_stable_timestamp, known_to_ticks
from runner.ledger.database import Ledger
from runner.plugins.loading import load_plugins
from runner.registry.validate import Registry, load_registry


class RegistryReader:
    """One that is asked again and again, as by the dashboard, reads only after a change."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._last: tuple[bytes, Registry] | None = None

    def read(self) -> Registry:
        home, now = self._home, time.time()
        fingerprint = idle.fingerprint(str(home.root))
        if (
            self._last
            and self._last[0] == fingerprint
            and (last := self._last[1]).valid.includes(now)
        ):
            # A catalog notes its plugins' faults, so each look needs its own.
            disabled, installed = last.settings.disabled_plugins, last.plugins.installed
            return replace(last, plugins=load_plugins(home, disabled, installed=installed))
        known = None
        with suppress(*EXPECTED), Ledger(home, read_only=True) as ledger:  # `status` says why not.
            ledger.require_no_known_fault()
            known = known_to_ticks(home, ledger)
        home.require_registry()
        is_stable = has_stable_timestamp(home)
        registry = load_registry(home, known).require_usable()
        # A plugin may have failed for a passing reason.
        if is_stable and not registry.plugins.troubles():
            self._last = fingerprint, registry
        return registry
