"""Alerts: `hooks` says what is an incident, `incidents` when to speak of it, and `digest` how."""
