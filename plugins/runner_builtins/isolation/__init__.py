"""Wrappers around a job's commands."""
