"""A model that could not answer is left alone for a while, by all jobs."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from runner.api import Context, JobError, format_duration
from runner_builtins.agents.endpoints import Endpoint

_SECONDS = {"quota": 1800, "rate_limit": 60, "provider_down": 60, "no_answer": 300}
_LONGEST = 6 * 3600


class Unavailable(JobError):
    """The next model may be asked."""

    retry_after: float | None = None


def none_could_answer(errors: Iterable[object]) -> JobError:
    failures = [each for each in errors if isinstance(each, Unavailable)]
    first = failures[0]
    return JobError("; ".join(map(str, failures)), first.code, shared_cause=first.shared_cause)


class Cooldown:
    def __init__(self, ctx: Context, endpoint: Endpoint) -> None:
        self._ctx = ctx
        self._key = (
            f"cooldown of {endpoint.model} at {urlsplit(endpoint.url).netloc.split('@')[-1]}"
        )

    def start(self, failure: Unavailable) -> None:
        seconds = min(max(failure.retry_after or 0, _SECONDS[failure.code]), _LONGEST)
        with self._ctx.meter.shared(self._key) as state:
            state.update(until=self._ctx.now() + seconds, code=failure.code)
            state.update(said=self._ctx.redact(str(failure)), shared_cause=failure.shared_cause)

    def end(self) -> None:
        with self._ctx.meter.shared(self._key) as state:
            state.clear()

    def refusal(self, has_fallback: bool) -> Unavailable | None:
        """A passing trouble only sends jobs to their fallbacks; a spent quota stops the rest too.

        A run by hand always asks, since its user may just have topped up.
        """
        with self._ctx.meter.shared(self._key) as state:
            left = state.get("until", 0) - self._ctx.now()
        applies = (has_fallback or state.get("code") == "quota") and self._ctx.trigger != "manual"
        if not (applies and 0 < left <= _LONGEST):  # Further off, the clock has jumped back.
            return None
        said = f"{state['said']} (not asked again for {format_duration(left)})"
        return Unavailable(said, "cooldown", shared_cause=state["shared_cause"])
