"""A process's hold on a home: its ledger, its clock and its plugins."""

from typing import TYPE_CHECKING, Self

import msgspec

from runner.home import Home
from runner.ledger.database import Ledger
from runner.registry.model import Settings
from runner.secrets import Secrets
from runner.times import Clock

if TYPE_CHECKING:
    from runner.plugins.catalog import Catalog


class Runtime:
    """The ledger is open inside `with`, which may be entered again after a fork."""

    ledger: Ledger

    def __init__(self, home: Home, clock: Clock | None = None) -> None:
        self.home = home
        self.clock = clock or Clock()
        self.loaded_plugins: Catalog | None = None
        self.stop_signal: int | None = None

    def __enter__(self) -> Self:
        self.home.require_registry()
        self.home.prepare()
        self.ledger = Ledger(self.home)
        return self

    def __exit__(self, *_: object) -> None:
        self.ledger.close()

    @property
    def settings(self) -> Settings:
        """As last validated, and read anew each time: a worker may outlive many edits."""
        return msgspec.json.decode(self.ledger.get("settings", b"{}"), type=Settings)

    @property
    def plugins(self) -> "Catalog":
        if self.loaded_plugins is None:
            from runner.plugins.loading import load_plugins

            self.loaded_plugins = load_plugins(self.home, self.settings.disabled_plugins)
        return self.loaded_plugins

    def secrets(self) -> Secrets:
        return Secrets(self.home, self.settings.secret_names)
