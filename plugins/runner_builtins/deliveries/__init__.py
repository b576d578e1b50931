"""Deliveries: each takes a message to one kind of target."""
