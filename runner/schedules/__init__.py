"""The forms of a schedule, and the instants that each one names."""
