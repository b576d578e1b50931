"""The field."""

from runner.plugins.fields import JobField, parse_name

RENAMED_FROM = JobField(
    "renamed_from",
    str,
    "The job's former name, whose history and state it keeps.",
    parse_name,
    travels=False,
    owner="renames",
)
