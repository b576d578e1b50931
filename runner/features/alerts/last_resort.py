"""The alert that nothing runs. It needs no ledger, and no more of the disk than an empty file."""

import os
import zlib
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from runner.base.deadline import Overdue, in_thread
from runner.base.disk import use_reserve
from runner.base.errors import EXPECTED, HomeFault, complain, explain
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
            mark = home.anchor / f"{TOLD}{fault.kind}-{zlib.crc32(target.encode()):08x}"
            if not _create(home, mark):
                continue
            try:
                send = partial(_send, home, registry, secrets, target, text)
                in_thread(2 * registry.settings.send_timeout, send)
            except Overdue:
                complain(f"the alert to {hide_credentials(target)} got no answer")
            except (Exception, SystemExit) as error:
                if not getattr(error, "unconfirmed", False):
                    mark.unlink(missing_ok=True)  # The next tick tries again.
                cause = secrets.redactor.text(explain(error))
                complain(hide_credentials(f"the alert to {target} failed: {cause}"))


def _create(home: Home, mark: Path) -> bool:
    """Returns whether we are the first. Without a mark, the alert would go out every minute."""
    for _ in range(2):
        try:
            Anchor(home).prepare()
            mark.touch(exist_ok=False)
        except FileExistsError:
            return False
        except OSError:
            use_reserve(home)
        else:
            return True
    return False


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
