"""The field."""

from collections.abc import Iterator

from runner.model.job import Job
from runner.model.problem import Problem
from runner.plugins.fields import JobField, Words, words
from runner.plugins.hookspecs import hookimpl

TAG = "tag:"


def _names(value: Words) -> tuple[str, ...]:
    """Not comma-separated, since a name may have a comma."""
    return words([value] if isinstance(value, str) else value)


DIGEST_OF = JobField(
    "digest_of", Words, "Jobs, or tag:NAME, whose every output it gets.", _names, owner="digests"
)


def gathers(digest: Job, other: Job) -> bool:
    """A tag never stands for a digest, or two that share a tag would quote each other for ever."""
    named = DIGEST_OF.of(digest, ())
    is_tagged = any(f"{TAG}{tag}" in named for tag in other.tags) and not DIGEST_OF.of(other)
    return other.name in named or is_tagged


@hookimpl
def runner_check_job(job: Job) -> Iterator[Problem]:
    if not (named := DIGEST_OF.of(job)):
        return
    if job.name in named:
        yield Problem(DIGEST_OF.name, "cannot name the job itself")
    if job.queue:
        yield Problem(DIGEST_OF.name, 'needs this home\'s ledger, so the job cannot have a "queue"')
