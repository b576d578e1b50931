"""Executors: each says which process a job starts."""
