"""The setting `heartbeat_url`."""

from runner.http import check_url
from runner.plugins.fields import Setting
from runner.registry.hooks import RegistryHooks


class HeartbeatFields(RegistryHooks):
    settings = (
        Setting("heartbeat_url", str, "Fetched every five minutes while ticks work.", check_url),
    )
