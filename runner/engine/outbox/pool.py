"""One thread for each target that has messages due, so that a slow target delays nothing else."""

import threading
import time
import zlib
from collections.abc import Callable, Collection
from typing import Self

from runner.base.locks import try_named_lock
from runner.base.times import MINUTE
from runner.engine.hooks import features
from runner.engine.outbox.sender import Sender
from runner.engine.runtime import Runtime

_PAUSE = 0.1
_PATIENCE = int(MINUTE / _PAUSE)  # How often we look whether another sender has let go.


def queue_feature_messages(runtime: Runtime, *, at_once: bool = False) -> list[str]:
    """Retries the targets that have a new message."""
    return [
        target for each in features() for target in each.queue_messages(runtime, at_once=at_once)
    ]


class SenderPool:
    """Leaving the `with` block waits for every thread."""

    def __init__(self, runtime: Runtime, report: Callable[[BaseException], object]) -> None:
        self._runtime = runtime
        self._report = report
        self._busy: set[str] = set()
        self._threads: list[threading.Thread] = []
        self._guard = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for thread in self._threads:
            thread.join()

    def dispatch(self, only: Collection[str] | None = None) -> None:
        runtime = self._runtime
        with self._guard:
            for target in runtime.ledger.messages.due_targets(runtime.clock.now()):
                if target not in self._busy and (only is None or target in only):
                    own = Runtime(runtime.home, runtime.clock, runtime.plugins)
                    self._busy.add(target)
                    self._threads.append(threading.Thread(target=self._serve, args=(own, target)))
                    self._threads[-1].start()

    def _serve(self, runtime: Runtime, target: str) -> None:
        try:
            with runtime:
                name, patience = f"target-{zlib.crc32(target.encode()):08x}", _PATIENCE
                while self._has_messages(runtime, target, give_up=not patience):
                    if lock := try_named_lock(runtime.home, name):
                        try:
                            self._send_all(runtime, target)
                        finally:
                            lock.release()
                        patience = _PATIENCE
                    else:
                        patience -= 1
                        time.sleep(_PAUSE)
        except Exception as error:
            self._report(error)

    def _has_messages(self, runtime: Runtime, target: str, give_up: bool) -> bool:
        """It frees the target under the guard, so `dispatch` never counts on an ending thread."""
        with self._guard:
            stop = give_up or self._runtime.stop_signal
            if not stop and runtime.ledger.messages.next_for(target, runtime.clock.now()):
                return True
            self._busy.remove(target)
            return False

    def _send_all(self, runtime: Runtime, target: str) -> None:
        sender = Sender(runtime, target)
        while not self._runtime.stop_signal and sender.send_next_part():
            pass
