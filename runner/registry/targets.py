"""Targets as the registry names them: `local`, a channel, or `delivery:address`."""

from collections.abc import Iterable, Mapping

from runner.base.errors import RunnerError, explain
from runner.model.job import LOCAL
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog
from runner.plugins.extensions import Delivery
from runner.plugins.transport import Target, Transport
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


def open_transport(
    target: str, plugins: Catalog, settings: Settings, secrets: Secrets
) -> Transport:
    """Raises RunnerError for what the home lacks: a plugin, a token, a good address."""
    kind, address = split_target(target)
    deliveries = plugins.of(Delivery)
    if kind not in deliveries:
        raise RunnerError(plugins.unknown("target", kind, deliveries))
    transport, filled = deliveries[kind].transport, Target(address, settings, secrets)
    try:
        deliveries[kind].check(filled.address)
        return transport(filled)
    except ValueError as error:
        raise RunnerError(str(error)) from None


def _checked(target: str, channels: Iterable[str], plugins: Catalog) -> str:
    kind, address = split_target(target)
    if kind == LOCAL and not address:
        return LOCAL
    deliveries = plugins.of(Delivery)
    if kind not in deliveries:
        unknown = plugins.unknown("target", kind, [LOCAL, *channels, *deliveries])
        raise ValueError(f"{unknown} (the form is KIND:ADDRESS; kinds: {', '.join(deliveries)})")
    if "${" not in address:  # Otherwise it is checked when sending.
        try:
            deliveries[kind].check(address)
        except ValueError:
            raise
        except (Exception, SystemExit) as error:
            raise ValueError(
                f'the delivery "{kind}" failed to check it: {explain(error)}'
            ) from None
    return f"{kind}:{address}" if address else kind
