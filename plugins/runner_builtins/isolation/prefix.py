"""`wrapper`: a prefix for the job's commands, such as `docker run …` or `ssh host`."""

import os
import shlex

from runner.api import Context, JobField, exact_text, wrapper


def _argv(value: str | list[str]) -> list[str]:
    return list(map(exact_text, shlex.split(value) if isinstance(value, str) else value))


WRAPPER = JobField("wrapper", str | list[str], "A prefix for the job's commands.", _argv)


@wrapper("wrapper")
def prefix(ctx: Context, argv: list[str]) -> list[str]:
    """Puts the job's `wrapper` before a command."""
    words = ctx.job.fields["wrapper"]
    # ssh joins its arguments with spaces and hands them to a shell.
    return [*words, *([shlex.join(argv)] if os.path.basename(words[0]) == "ssh" else argv)]
