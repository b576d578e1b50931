"""What some models write around their answer: thoughts, a frame, or a tool call as plain text.

A tag counts only where a model would put it. In code, or amid a sentence, it is the text's subject.
"""

import re

_CODE = re.compile(r"^ {0,3}(```|~~~).*?^ {0,3}\1|``[^\n]+?``|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_THOUGHT = r"(?:\w+:)?(?:think|thinking|thought|thoughts|reasoning|scratchpad)"
_OPENING = re.compile(rf"(?im)^ {{0,3}}(?:<({_THOUGHT})>|\[(THINK)\])")
# The server's template wrote the opening tag. This one must stand between two sentences.
_LONE_CLOSING = re.compile(rf"(?:\A|[.!?。！？…\n])\s*</((?i:{_THOUGHT}))>(?! *[a-z,.)]) *")
_LAST_CHANNEL = "<|channel|>final<|message|>"
_FRAME = re.compile(r"(?ims)^ {0,3}<final>(.*?)</final>[ \t]*$|\A\s*<final>(?! )(.*)")
_END_TOKEN = re.compile(r"<\|(im_end|end|return|eot_id|endoftext)\|>\s*\Z")
_CALL = r"<(tool_calls?|function_calls?|tool_use)>(?! \w)|<(function=|invoke name=)"
_TOOL_CALL = re.compile(
    rf'(?im)^ {{0,3}}(?:{_CALL}|\[TOOL_CALLS\]|<\|python_tag\|>)|<tool_call>\s*{{\s*"name"'
)


def answer_in(reply: str) -> str:
    """Empty if the model did nothing but think."""
    if (at := _without_code(reply).rfind(_LAST_CHANNEL)) >= 0:
        reply = reply[at + len(_LAST_CHANNEL) :]
    reply = _without_thoughts(reply)
    if framed := _FRAME.search(_without_code(reply)):
        start, end = framed.span(framed.lastindex or 0)
        reply = reply[: framed.start()] + reply[start:end] + reply[framed.end() :]
    return _END_TOKEN.sub("", reply).strip("\r\n").rstrip()


def has_tool_call(answer: str) -> bool:
    return bool(_TOOL_CALL.search(_without_code(answer)))


def _without_thoughts(reply: str) -> str:
    plain = _without_code(reply)
    closing = _LONE_CLOSING.search(plain)
    if closing and f"<{closing[1]}>".lower() not in plain[: closing.end()].lower():
        reply = reply[closing.end() :]
    while opening := _OPENING.search(plain := _without_code(reply)):
        tag = f"</{opening[1]}>" if opening[1] else f"[/{opening[2]}]"
        # Thoughts are not tidy Markdown, so a stray backtick in them must not hide their end.
        end = re.compile(rf"(?i){re.escape(tag)}\s*").search(reply, opening.end())
        if not end:
            return reply if plain[: opening.start()].strip() else ""
        reply = reply[: opening.start()] + reply[end.end() :]
    return reply


def _without_code(text: str) -> str:
    """Of the same length, so that a match in it has the same place in the text."""
    return _CODE.sub(lambda code: "x" * len(code[0]), text)
