"""As much of a Context as a collector needs, to call one in the test's own process."""

from types import SimpleNamespace

from runner.http import Client


def context(**variables):
    target = SimpleNamespace(http=Client(20, {}))
    return SimpleNamespace(checkpoint={}, env=variables, secrets=variables, target=lambda: target)
