"""Collectors: Python functions whose result is a job's output."""
