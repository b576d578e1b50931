"""The transcript is the agent's stderr, which the runner redacts, caps and keeps."""

import sys


def note(heading: str, text: object) -> None:
    print(f"── {heading}\n{text}\n", file=sys.stderr)
