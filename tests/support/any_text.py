"""Sending a text to a strict fake, and comparing what a reader sees with what was meant."""

import re
from datetime import UTC, datetime
from secrets import token_hex

from runner.api import Message
from runner_builtins.chat.markdown import read_markdown
from runner_builtins.chat.styled import for_display

FRAGMENTS = [
    *"*_~`|\\[]()<>&#-!:.",
    *("**", "***", "__", "~~", "``", "```", "||", "\\\\", "1.", "&lt;", "<b>", "</b>"),
    *(
        "@everyone",
        "@some_user",
        "<!channel>",
        "<@123456789012345678>",
        "🙂",
        "👩‍👩‍👧",
        "é",
        "日本",
    ),
    *("\n", "\n", "\n\n", " ", " ", " ", " ", "    ", "\n> ", "\n- ", "\n# ", "\n1. ", "\n```\n"),
    *(" https://e.example/a_b ", "](https://e.example/x)", "](http://localhost)"),
    "\n| a | b |\n|-|-|\n|",
]


def send(home, service, transport, text, format):
    service.messages.clear()
    fields = {"id": 1, "kind": "output", "job": "a", "run_id": 1, "mentions": (), "files": []}
    fields |= {"key": token_hex(8), "slot": datetime.now(UTC), "home": home.path}
    message = Message(text=text, format=format, target=transport.target, **fields)
    for part in transport.split(message):
        transport.send(message, part)
    assert service.refused == [], "the service refused a part"
    assert not any(each.pings for each in service.messages), "somebody was pinged"
    if files := [each.files for each in service.messages if each.files]:
        return next(iter(files[0].values())).decode()
    return "".join(each.text for each in service.messages)


def without_spaces(text):
    return re.sub(r"[\s\u200b]", "", text)


def check_arrives_whole(home, service, transport, text, format):
    seen = send(home, service, transport, text, format)
    if seen == text:  # Perhaps as a file.
        return
    text = for_display(text)
    if format == "text":
        assert without_spaces(seen) == without_spaces(text), "the text changed"
        return
    meant = read_markdown(text)
    languages = " ".join(mark.value for mark in meant.marks if mark.kind == "pre")
    lost = [word for word in re.findall(r"w\d+w", text) if word not in seen + languages]
    assert lost == [], "words were lost"
    # No marker of ours may show. Slack may have to spell a link's URL out.
    shown, text = without_spaces(seen), without_spaces(meant.text)
    for spelt_out in {f"({mark.value})" for mark in meant.marks if mark.kind == "link"}:
        shown, text = shown.replace(spelt_out, ""), text.replace(spelt_out, "")
    assert shown == text, "the text changed, or a marker shows"
