"""Who hears of the troubles that concern a whole home."""

from collections import Counter
from collections.abc import Iterable

from runner.model.job import Job
from runner.model.settings import Settings

TOLD = "told-"  # Files of this name, in the home's anchor, say who has heard that nothing runs.


def audience(settings: Settings, jobs: Iterable[Job]) -> tuple[str, ...]:
    """`settings.alert`, or else the most common alert targets."""
    if settings.alert:
        return settings.alert
    favourites = Counter(job.alert for job in jobs if job.alert).most_common(1)
    return favourites[0][0] if favourites else ()
