"""The alert that nothing runs. It needs no ledger, and no more of the disk than an empty file."""

import fcntl
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from runner.base.deadline import Overdue, in_thread
from runner.base.disk import use_reserve
from runner.base.errors import EXPECTED, DeliveryError, HomeFault, complain, explain
from runner.base.home import Home
from runner.features.alerts.audience import TOLD, audience
from runner.ledger.anchor import Anchor
from runner.model.job import LOCAL
from runner.plugins.transport import Message
from runner.registry.targets import open_transport
from runner.registry.validate import Registry, load_registry
from runner.secrets import Secrets, hide_credentials


def alert_once(home: Home, fault: HomeFault) -> None:
    with suppress(*EXPECTED):  # The tick is about to report the fault itself.
        registry = load_registry(home)
        secrets = Secrets(home, registry.settings)
        text = secrets.redactor.text(f"🔴 tickrunner has stopped in {home.root}: {fault}.")
        jobs = (job for job in registry.jobs if job.enabled)
        for target in set(audience(registry.settings, jobs)) - {LOCAL}:
            told = home.anchor / f"{TOLD}{fault.kind}-{zlib.crc32(target.encode()):08x}"
            send = partial(_send, home, registry, secrets, target, text)
            try:
                _once(home, told, partial(in_thread, 2 * registry.settings.send_timeout, send))
            except (Exception, SystemExit) as error:
                cause = secrets.redactor.text(explain(error))
                complain(hide_credentials(f"the alert to {target} failed: {cause}"))


def _once(home: Home, told: Path, send: Callable[[], object]) -> None:
    """The mark is made first and renamed afterwards, since a rename needs no room on the disk."""
    if told.exists():
        return
    mark = told.with_name(f"not-{told.name}")
    try:
        Anchor(home).prepare()
        mark.touch()
    except OSError:
        use_reserve(home)
        mark.touch()
    with open(mark) as lock, suppress(BlockingIOError):  # Then another tick is sending it.
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        try:
            if not told.exists():
                send()
        except DeliveryError as error:
            if error.unconfirmed < 1:  # Otherwise it may come every minute.
                raise
        except Overdue:
            pass
        mark.replace(told)


def _send(home: Home, registry: Registry, secrets: Secrets, target: str, text: str) -> None:
    transport = open_transport(target, registry.plugins, registry.settings, secrets)
    message = Message(
        id=0,
        key=os.urandom(8).hex(),
        kind="alert",
        text=text,
        format="text",
        mentions=(),
        files=[],
        job="alerts",
        run_id=None,
        slot=datetime.now(registry.settings.zone),
        home=home.root,
        target=transport.target,
    )
    for part in transport.split(message):
        transport.send(message, part)
