"""`renamed_from`: a job that is renamed in the file stays the same job."""
