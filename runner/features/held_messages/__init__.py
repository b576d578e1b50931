"""`hold_messages`: a span of the day in which a job runs, and its messages wait."""
