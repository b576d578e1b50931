"""`registry.json`: reading it, checking it, and editing it."""
