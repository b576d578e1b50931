"""Which folder is the home. Part of the idle tick, so it imports almost nothing."""

import os


def find_home(named: str | None = None) -> str:
    named = named or os.environ.get("RUNNER_HOME")
    if not named:
        named = "." if _current_folder_is_a_home() else "~/.runner"
    return os.path.realpath(os.path.expanduser(named))


def _current_folder_is_a_home() -> bool:
    try:
        # A home's plugins are code, so standing in a stranger's folder must not load them.
        if os.stat(".").st_uid != os.geteuid():
            return False
        if os.path.exists("var/ledger.db"):
            return True
        with open("registry.json", encoding="utf-8-sig", errors="replace") as file:
            text = file.read(1 << 20)  # A larger one is judged by its start, as if damaged.
    except OSError:
        return False

    import json

    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        # A damaged registry is still ours: falling back to ~/.runner would hide the damage.
        return '"jobs"' in text.replace("\0", "")
    return isinstance(document, dict) and "jobs" in document
