"""`backfill`: running the past slots of a job that have no success."""
