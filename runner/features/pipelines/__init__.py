"""Pipelines: jobs that start each other, read each other's output, or wait for a condition."""
