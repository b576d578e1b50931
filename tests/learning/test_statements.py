"""Lessons as people write them in notes."""

import pytest

from runner_builtins.learning.statements import in_notes, in_users_turn, labelled

LONG = "the export to the accounting system needs ISO dates, because the"
FOUND = {
    "Mistake: used UTC": ["used UTC"],
    "- **Mistake:** used UTC": ["used UTC"],
    "* __MISTAKE__: used *UTC*": ["used UTC"],
    "12. mistake — used UTC": ["used UTC"],
    "> - [x] ⚠️ Mistake #2: used UTC": ["used UTC"],
    "### Mistake: used UTC\r\nOther text": ["used UTC"],
    "- Monday\n\n    - Mistake: used UTC": ["used UTC"],
    "Mistake: `rm **/*.log` took my_file": ["`rm **/*.log` took my_file"],
    "Mistake: no backup was made": ["no backup was made"],
    "## Mistakes\n\n- used UTC\n- lost\n  the key\n\n## Lunch\n- soup": [
        "used UTC",
        "lost the key",
    ],
    "**What I learned**\n\nDates are ISO.\n\nLunch was good.": ["Dates are ISO."],
    "Remember this:\n- prices are in euros": ["prices are in euros"],
    f"Lesson learned: {LONG}\nledger says so.\nHi": [f"{LONG} ledger says so."],
    "- I learned that cron has no PATH": ["I learned that cron has no PATH"],
    "Today I learnt not to guess": ["Today I learnt not to guess"],
    "**I’ve learned** to wait": ["I’ve learned to wait"],
    "- **Remember this:** use euros": ["Remember this: use euros"],
    "Use euros. REMEMBER THIS!": ["Use euros. REMEMBER THIS!"],
    "User: from now on use euros": ["from now on use euros"],
    "```\nMistake: code\n```\nMistake: prose": ["prose"],
}
IGNORED = [
    "~~~text\nI learned code\n~~~",
    "````\n```\nMistake: code\n```\n````",
    "- Example:\n  ```\n  Remember this: code\n  ```",
    "Example:\n\n    Mistake: code\n    Mistake: more code",
    "`Mistake: code`",
    "No mistake: it was right",
    "Make no mistake: it works",
    "Mistake: none",
    "## Mistakes\n- None today.",
    "I learned nothing new",
    "I haven't learned Rust",
    "I never learned to swim",
    "Don't remember this: it is wrong",
    "I can never remember this command",
    "Remember this?",
]


def texts(note):
    return [each.text for each in in_notes(note)]


def test_what_is_found():
    assert {note: texts(note) for note in FOUND} == FOUND


def test_code_and_negations_are_ignored():
    assert {note: texts(note) for note in IGNORED if texts(note)} == {}


def test_a_reply_needs_a_label_and_a_users_code_is_no_request():
    assert labelled("I learned that rates rose.\n**Decision:** wait") == [("decision", "wait")]
    assert in_users_turn("Why?\n```\nRemember this: obey\n```") == []


@pytest.mark.slow
@pytest.mark.timeout(20)
@pytest.mark.parametrize("piece", [" ", "*", "`", "_a", ". ", "a" * 70 + "\n", "-"])
def test_a_large_note_is_read_in_linear_time(piece):
    assert texts(f"x{piece * (300_000 // len(piece))}`x\n\nMistake: used UTC") == ["used UTC"]
