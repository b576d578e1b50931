"""The transcript is the agent's stderr, which the runner redacts, caps and keeps."""

import re
import sys


def note(heading: str, text: object) -> None:
    body = re.sub(r"(?m)^(?=── )", " ", str(text))  # So that a fetched page cannot forge a heading.
    print(f"── {' '.join(heading.split())}\n{body}\n", file=sys.stderr)
