"""Jobs, runs and messages as plain values, and the life cycle of a run. Nothing here does I/O."""
