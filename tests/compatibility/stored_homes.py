"""Homes as each version of the ledger left them."""

import shutil
from pathlib import Path

STORED = Path(__file__).parent / "stored"
VERSIONS = sorted(int(folder.name) for folder in STORED.glob("*"))
QUESTIONS = [
    "history",
    "outbox list",
    "costs --since 2030-01-01 --until 2030-12-31",
    "logs broken",
    "logs agent",
    "lessons list",
]


def restore(home, version):
    shutil.copytree(STORED / str(version), home.path, dirs_exist_ok=True)


def answers(home):
    return {words: home.json(*words.split(), exits=None) for words in QUESTIONS}
