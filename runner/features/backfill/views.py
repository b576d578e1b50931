"""What `why` calls a backfill."""

from types import MappingProxyType

from runner.views.hooks import ViewHooks


class BackfillViews(ViewHooks):
    causes = MappingProxyType({"backfill": "by `runner backfill`"})
