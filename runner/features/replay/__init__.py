"""Each run keeps what it was given, so that `replay` can try today's job on the same input."""
