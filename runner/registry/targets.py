"""Targets as the registry names them: `local`, a channel, or `delivery:address`."""

from collections.abc import Iterable, Mapping

from runner.errors import RunnerError
from runner.plugins.catalog import Catalog
from runner.plugins.transport import Target, Transport
from runner.registry.model import LOCAL, Settings
from runner.secrets import Secrets


def split_target(target: str) -> tuple[str, str]:
    kind, _, address = target.partition(":")
    return kind.strip().lower(), address.strip()


def resolve_targets(
    written: Iterable[str], channels: Mapping[str, tuple[str, ...]], plugins: Catalog
) -> tuple[str, ...]:
    """Replaces channels by their targets and checks each one. Raises ValueError."""
    targets = [target for name in written for target in channels.get(name, (name,))]
    return tuple(dict.fromkeys(_checked(target, channels, plugins) for target in targets))


def chat_targets(targets: Iterable[str], plugins: Catalog) -> tuple[str, ...]:
    kinds = [name for name, each in plugins.deliveries.items() if each.transport.reaches_people]
    return tuple(target for target in targets if split_target(target)[0] in kinds)


def open_transport(
    target: str, plugins: Catalog, settings: Settings, secrets: Secrets
) -> Transport:
    """Raises RunnerError for what the home lacks: a plugin, a token, a good address."""
    kind, address = split_target(target)
    if kind not in plugins.deliveries:
        raise RunnerError(plugins.unknown("target", kind, plugins.deliveries))
    transport, filled = plugins.deliveries[kind].transport, Target(address, settings, secrets)
    try:
        transport.check(filled.address)
        return transport(filled)
    except ValueError as error:
        raise RunnerError(str(error)) from None


def _checked(target: str, channels: Iterable[str], plugins: Catalog) -> str:
    kind, address = split_target(target)
    if kind == LOCAL and not address:
        return LOCAL
    if kind not in plugins.deliveries:
        raise ValueError(plugins.unknown("target", kind, [LOCAL, *channels, *plugins.deliveries]))
    if "${" not in address:  # Otherwise it is checked when sending.
        plugins.deliveries[kind].transport.check(address)
    return f"{kind}:{address}" if address else kind
