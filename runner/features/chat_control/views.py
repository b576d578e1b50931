"""What `status`, `validate` and `doctor` say about chat control."""

import re
from collections.abc import Iterator
from typing import Any

from runner.features.chat_control import store
from runner.features.chat_control.plugin import CHAT_CONTROL, users_by_service
from runner.ledger.database import Ledger
from runner.model.problem import Finding, Problem
from runner.model.settings import Settings
from runner.plugins.extensions import Delivery
from runner.plugins.transport import Transport
from runner.registry.validate import Registry
from runner.secrets import Secrets
from runner.views.hooks import ViewHooks


class ChatControlViews(ViewHooks):
    def status(
        self, ledger: Ledger, settings: Settings, now: float
    ) -> tuple[dict[str, Any], list[str]]:
        return {}, [f"Chat control on {name} fails: {error}." for name, error in _errors(ledger)]

    def check_settings(self, registry: Registry, secrets: Secrets) -> Iterator[Problem]:
        deliveries = registry.plugins.of(Delivery)
        for service, users in users_by_service(registry.settings).items():
            if service not in deliveries:
                cause = registry.plugins.unknown("service", service, deliveries)
                yield Problem(CHAT_CONTROL.name, cause)
            elif (transport := deliveries[service].transport).listen is Transport.listen:
                yield Problem(CHAT_CONTROL.name, f"{service} cannot be listened to")
            else:
                for user in (each for each in users if not re.fullmatch(transport.user_id, each)):
                    yield Problem(CHAT_CONTROL.name, f'"{user}" is not the id of a {service} user')

    def diagnose(self, ledger: Ledger, registry: Registry) -> Iterator[Finding]:
        for name, error in _errors(ledger):
            yield Finding("chat control", "error", f"{name}: {error}")


def _errors(ledger: Ledger) -> list[tuple[str, str]]:
    return [(name, each.error) for name, each in store.inboxes(ledger).items() if each.error]
