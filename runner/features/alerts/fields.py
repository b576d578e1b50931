"""The field and the setting `alert`, which say who hears of trouble."""

from collections.abc import Iterator
from typing import Any

from runner.model.problem import Problem
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog
from runner.plugins.extensions import Delivery
from runner.plugins.fields import JobField, Setting, Words, words
from runner.registry.hooks import RegistryHooks
from runner.registry.targets import resolve_targets, split_target


class AlertFields(RegistryHooks):
    job_fields = (
        JobField("alert", Words, "Where failures go; false for nowhere.", words, cleared=()),
    )
    settings = (Setting("alert", Words, "Where failures go, unless a job says otherwise.", words),)

    def complete_settings(self, values: dict[str, Any], plugins: Catalog) -> Iterator[Problem]:
        try:
            values["alert"] = resolve_targets(values.pop("alert", ()), values["channels"], plugins)
        except ValueError as error:  # That is no reason to stop every job.
            yield Problem("alert", f"is ignored: {error}", "warning")

    def complete_job(
        self, values: dict[str, Any], settings: Settings, plugins: Catalog
    ) -> Iterator[Problem]:
        if "alert" in values:
            try:
                values["alert"] = resolve_targets(values.pop("alert"), settings.channels, plugins)
            except ValueError as error:
                yield Problem("alert", str(error))
        if "alert" not in values:
            values["alert"] = settings.alert or _chats(values.get("deliver", ()), plugins)
            values["alert_is_borrowed"] = not settings.alert


def _chats(targets: tuple[str, ...], plugins: Catalog) -> tuple[str, ...]:
    deliveries = plugins.of(Delivery)
    return tuple(
        target
        for target in targets
        if (delivery := deliveries.get(split_target(target)[0]))
        and delivery.transport.reaches_people
    )
