"""What some models write around their answer: thoughts, a frame, or a tool call as plain text.

A tag counts only where a model would put it. In code, or amid a sentence, it is the text's subject.
"""

import re

_CODE = re.compile(r"^ {0,3}(```|~~~).*?^ {0,3}\1|``[^\n]+?``|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_THOUGHT = r"(think|thinking|thought|thoughts|reasoning|scratchpad)"
_OPENING = re.compile(rf"^[ \t]*<{_THOUGHT}>", re.IGNORECASE | re.MULTILINE)
# The server's template wrote the opening tag. A mention has a space or a quote on both sides.
_LONE_CLOSING = re.compile(rf"""(?<![ "'])</{_THOUGHT}>|</{_THOUGHT}>(?![ "'.,])""", re.IGNORECASE)
_LAST_CHANNEL = "<|channel|>final<|message|>"
_FRAME = re.compile(
    r"^[ \t]*<final>(.*?)(?:</final>)?\s*\Z", re.IGNORECASE | re.DOTALL | re.MULTILINE
)
_END_TOKEN = re.compile(r"<\|(im_end|end|return|eot_id|endoftext)\|>\s*\Z")
_CALL = r"<(tool_calls?|function_calls?|tool_use)>|<(function=|invoke name=)|\[TOOL_CALLS\]"
_TOOL_CALL = re.compile(
    rf"^[ \t]*(?:{_CALL}|<\|python_tag\|>)|<tool_call>\s*[{{<]", re.IGNORECASE | re.MULTILINE
)


def answer_in(reply: str) -> str:
    """Empty if the model did nothing but think."""
    if (at := _without_code(reply).rfind(_LAST_CHANNEL)) >= 0:
        reply = reply[at + len(_LAST_CHANNEL) :]
    reply = _without_thoughts(reply)
    if framed := _FRAME.search(_without_code(reply)):
        reply = reply[framed.start(1) : framed.end(1)]
    return _END_TOKEN.sub("", reply).strip("\r\n").rstrip()


def has_tool_call(answer: str) -> bool:
    return bool(_TOOL_CALL.search(_without_code(answer)))


def _without_thoughts(reply: str) -> str:
    plain = _without_code(reply)
    closing = _LONE_CLOSING.search(plain)
    if closing and f"<{closing[0][2:]}".lower() not in plain[: closing.start()].lower():
        reply = reply[closing.end() :].lstrip(" ")
    while opening := _OPENING.search(plain := _without_code(reply)):
        # Thoughts are not tidy Markdown, so a stray backtick in them must not hide their end.
        end = re.compile(f"</{opening[1]}>\\s*", re.IGNORECASE).search(reply, opening.end())
        if not end:
            return reply if plain[: opening.start()].strip() else ""
        reply = reply[: opening.start()] + reply[end.end() :]
    return reply


def _without_code(text: str) -> str:
    """Of the same length, so that a match in it has the same place in the text."""
    return _CODE.sub(lambda code: "x" * len(code[0]), text)
