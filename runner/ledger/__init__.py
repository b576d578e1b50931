"""The ledger: one SQLite file that holds every job's position, run, log and message."""
