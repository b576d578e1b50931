"""The field, and the names under which the ledger remembers renames."""

from runner.plugins.fields import JobField, parse_name

RENAMED_FROM = JobField(
    "renamed_from",
    str,
    "The job's former name, whose history and state it keeps.",
    parse_name,
    travels=False,
    owner="renames",
)
FORMER_NAMES = "former names"  # For each job, the names that it has had.
CLAIMS = "claims to former names"  # For each job and each name that it has claimed: is it resolved?
