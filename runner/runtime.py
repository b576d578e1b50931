"""A process's hold on a home: its ledger, its clock and its plugins."""

from collections.abc import Callable
from threading import Thread
from typing import TYPE_CHECKING, Self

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
    stop_signal: int | None = None

    def __init__(self, home: Home, clock: Clock | None = None) -> None:
        self.home = home
        self.clock = clock or Clock()
        self.loaded_plugins: Catalog | None = None
        self.threads: list[Thread] = []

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
        return self.ledger.settings()

    @property
    def plugins(self) -> "Catalog":
        if self.loaded_plugins is None:
            from runner.plugins.loading import load_plugins

            self.loaded_plugins = load_plugins(self.home, self.settings.disabled_plugins)
        return self.loaded_plugins

    def in_background(self, work: Callable[[], object]) -> Thread:
        """For what no job should wait for. A worker waits for it before it ends."""
        thread = Thread(target=work)
        self.threads = [*filter(Thread.is_alive, self.threads), thread]
        thread.start()
        return thread

    def secrets(self) -> Secrets:
        return Secrets(self.home, self.settings)
