"""Getting queued messages to their targets."""
