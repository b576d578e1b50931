"""Alerts: `events` says what is an incident, `incidents` when to speak, and `digest` how."""
