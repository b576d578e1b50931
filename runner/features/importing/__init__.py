"""Importing jobs and auditing them. The formats themselves are known only to plugins."""
