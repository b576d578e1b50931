"""`settings` and `channels`: changing the rest of the registry without an editor."""
