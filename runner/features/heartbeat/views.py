"""What `status`, `validate` and `doctor` say about the heartbeat."""

from collections.abc import Iterator
from typing import Any

from runner.base.errors import MissingSecret
from runner.ledger.database import Ledger
from runner.model.problem import Finding, Problem
from runner.model.settings import Settings
from runner.registry.validate import Registry
from runner.secrets import Secrets
from runner.views.hooks import ViewHooks


class HeartbeatViews(ViewHooks):
    def status(
        self, ledger: Ledger, settings: Settings, now: float
    ) -> tuple[dict[str, Any], list[str]]:
        error = settings.heartbeat_url and ledger.get("heartbeat_error")
        return {}, [f"The heartbeat fails: {error}."] if error else []

    def check_settings(self, registry: Registry, secrets: Secrets) -> Iterator[Problem]:
        try:
            secrets.fill(registry.settings.heartbeat_url or "")
        except MissingSecret as error:
            yield Problem("heartbeat_url", str(error))

    def diagnose(self, ledger: Ledger, registry: Registry) -> Iterator[Finding]:
        if ledger.settings().heartbeat_url and (error := ledger.get("heartbeat_error")):
            yield Finding("heartbeat", "error", error)
