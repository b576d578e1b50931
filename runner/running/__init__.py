"""From a queued run to its outcome: workers, processes, output and recovery."""
