"""What `why` calls a replay."""

from types import MappingProxyType

from runner.views.hooks import ViewHooks


class ReplayViews(ViewHooks):
    causes = MappingProxyType({"replay": "by `runner replay`"})
