"""What a process needs to work in a home: its ledger, its clock and its plugins."""

import signal
import time
from collections.abc import Callable
from threading import Thread
from typing import Self

from runner import idle
from runner.base.files import timestamp_resolution
from runner.base.home import Home
from runner.base.times import Clock
from runner.ledger.database import Ledger
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog, EntryPoint
from runner.plugins.loading import load_plugins
from runner.secrets import Secrets


class Runtime:
    """The ledger is open inside `with`, which may be entered again after a fork."""

    ledger: Ledger
    stop_signal: int | None = None
    installed: list[EntryPoint] | None = None  # Set where they are known not to have changed.
    may_linger = False  # True in the workers of a tick that nobody waits for.
    has_ticks = True  # Otherwise nobody would end the jobs that a killed worker leaves behind.

    def __init__(
        self, home: Home, clock: Clock | None = None, plugins: Catalog | None = None
    ) -> None:
        self.home = home
        self.clock = clock or Clock()
        self._plugins = plugins
        self._secrets: tuple[object, Secrets] | None = None
        self._threads: list[Thread] = []

    def __enter__(self) -> Self:
        self.home.require_registry()
        self.home.prepare()
        self.ledger = Ledger(self.home)
        return self

    def __exit__(self, kind: object, error: BaseException | None, *_: object) -> None:
        self.ledger.__exit__(kind, error)

    @property
    def settings(self) -> Settings:
        """As last validated. They are read anew each time, as a worker may outlive many edits."""
        return self.ledger.settings()

    @property
    def plugins(self) -> Catalog:
        return self._plugins or self.load_plugins()

    @plugins.setter
    def plugins(self, plugins: Catalog) -> None:
        self._plugins = plugins

    def load_plugins(self) -> Catalog:
        """Call this before a transaction that needs them, or a slow import would hold the lock."""
        disabled = self.settings.disabled_plugins
        self._plugins = self._plugins or load_plugins(self.home, disabled, installed=self.installed)
        return self._plugins

    def secrets(self) -> Secrets:
        """They are read again when `.env` or the settings have changed."""
        file, settings = idle.identity(bytes(self.home.env_file)), self.settings
        # A second edit within the resolution of its timestamp would not show.
        is_stable = not file or time.time_ns() - file[-1] > timestamp_resolution(file[-1])
        if self._secrets and self._secrets[0] == (file, settings):
            return self._secrets[1]
        secrets = Secrets(self.home, settings)
        self._secrets = ((file, settings), secrets) if is_stable else None
        return secrets

    def in_background(self, work: Callable[[], object]) -> Thread:
        """For work that no job should wait for."""
        thread = Thread(target=work)
        self._threads = [*filter(Thread.is_alive, self._threads), thread]
        thread.start()
        return thread

    def wait_for_background(self) -> None:
        for thread in self._threads:
            thread.join()

    def stop_on_signals(self) -> None:
        """From now on a signal only sets `stop_signal`, so that the run in hand is recorded."""

        def note(number: int, _: object) -> None:
            self.stop_signal = number

        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:
                signal.signal(number, note)
