"""The field `alert_after`."""

from runner.plugins.fields import Count, JobField

ALERT_AFTER = JobField(
    "alert_after", Count, "Alert at this many failures in a row.", travels=False, owner="alerts"
)
