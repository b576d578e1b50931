"""Queues on procrastinate and PostgreSQL. Only `plugin` is imported until a job has a `queue`."""
