"""Targets as the registry names them: `local`, a channel, or `delivery:address`."""

from collections.abc import Iterable, Mapping

from runner.plugins.catalog import Catalog
from runner.registry.model import LOCAL


def split_target(target: str) -> tuple[str, str]:
    kind, _, address = target.partition(":")
    return kind.strip().lower(), address.strip()


def resolve_targets(
    written: Iterable[str], channels: Mapping[str, tuple[str, ...]], plugins: Catalog
) -> tuple[str, ...]:
    """Replaces channels by their targets and checks each one. Raises ValueError."""
    targets = [target for name in written for target in channels.get(name, (name,))]
    return tuple(dict.fromkeys(_checked(target, channels, plugins) for target in targets))


def _checked(target: str, channels: Iterable[str], plugins: Catalog) -> str:
    kind, address = split_target(target)
    if kind == LOCAL and not address:
        return LOCAL
    if kind not in plugins.deliveries:
        raise ValueError(plugins.unknown("target", kind, [LOCAL, *channels, *plugins.deliveries]))
    if check := plugins.deliveries[kind].check:
        check(address)
    return f"{kind}:{address}" if address else kind
