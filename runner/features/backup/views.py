"""What `why` advises about a slot that may have run."""

from runner.features.backup.reasons import GapReason
from runner.views.hooks import Advice, ViewHooks

_ADVICE = Advice(None, "If it did not, `runner run {job} --slot TIME` runs it now.")


class BackupViews(ViewHooks):
    advice = dict.fromkeys(map(str, GapReason), _ADVICE)
