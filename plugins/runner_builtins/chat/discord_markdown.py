"""Discord reads every message as Markdown, so whatever is not meant as markup is escaped."""

import re
from collections.abc import Collection

from runner_builtins.chat.inline import GAP, joined, wrapped
from runner_builtins.chat.styled import Styled

_MARKERS = {"strike": "~~", "bold": "**", "italic": "*"}
_URL = r"https?://[^\s<>]*(?:\([^\s<>()]*\)|[^\s<>.,:;!?\"')\]])"
_SPECIAL = re.compile(rf"({_URL})|<@[!&]?(\d+)>|[\\*_~|`\[\]<]|:(?=//)")
_ESCAPED_TAG = re.compile(r"\\\[[A-Z]+(?:\\_[A-Z]+)*\\\]")
_HARMLESS_IN_LABEL = re.compile(r"(?<=[A-Za-z0-9])_(?=[A-Za-z0-9])|<(?= )")
_BRACKETED = re.compile(r"\[([^\[\]]*)\](?!\()")
_LINE_START = re.compile(r"^(\s*\d*)([>#-]|(?<=\d)\.(?=\s))")


def render(piece: Styled, mentions: Collection[str]) -> str:
    lines = []
    for line, block in piece.blocks():
        if block and block.kind == "pre":
            code = re.sub("`(?=``)|(?<=``)(?=`)", rf"\g<0>{GAP}", line.text)
            lines.append(f"```{block.value}\n{code}\n```")
        else:
            text = joined([_run(*run, mentions) for run in line.runs()], r"[*~`\\]")
            lines.append(("> " if block else "") + _LINE_START.sub(r"\1\\\2", text))
    message = "\n".join(lines)
    # Other bots look for tags such as [STATUS_REQUEST], which need no escape in plain company.
    if piece.marks or re.search(r"\]\(|://\S*_", piece.text):
        return message
    return _ESCAPED_TAG.sub(lambda tag: tag[0].replace("\\", ""), message)


def _run(text: str, marks: dict[str, str], mentions: Collection[str]) -> tuple[str, bool]:
    def escape(found: re.Match[str]) -> str:
        if found[1]:  # Bare, a URL would swallow the markers and backslashes that follow it.
            return f"<{found[0]}>"
        return found[0] if found[2] in mentions else f"\\{found[0]}"

    if "code" in marks and "`" not in text and text.strip():
        inner = f"`{text}`"
    elif "link" in marks and text.strip() and _can_be_label(text):
        inner = f"[{text}](<{marks['link']}>)"
    elif "link" in marks and text.strip():
        inner = f"{_SPECIAL.sub(escape, text)} (<{marks['link']}>)"
    else:
        inner = _SPECIAL.sub(escape, text)
    # In code or a URL a marker is not escaped, and would close the style around it.
    has_bare_marker = re.search(r"[*~]", text) and ("code" in marks or "://" in text)
    rendered = inner if has_bare_marker else wrapped(inner, marks, _MARKERS)
    return rendered, rendered != inner or "code" in marks


def _can_be_label(text: str) -> bool:
    """In a link's label Discord reads markup but shows backslashes, so nothing can be escaped."""
    rest = _BRACKETED.sub(r" \1 ", _HARMLESS_IN_LABEL.sub(" ", text))
    return not re.search(r"[\\*_`\[\]<]|~~|\|\|", rest)
