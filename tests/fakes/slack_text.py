"""Slack's text: mrkdwn, standard Markdown and blocks, with their limits."""

import re

from fakes.markup import STANDARD_MARKDOWN, Seen, joined, quote, render, rule, span
from fakes.service import is_true, structured, utf16_length

PING = r"<(?:!(?:channel|here|everyone|group)|!subteam\^\w+|@[UW]\w+)(?:\|[^<>]*)?>"
RICH_CONTAINERS = {
    "rich_text_section": None,
    "rich_text_preformatted": "pre",
    "rich_text_quote": "quote",
}


class SlackError(Exception):
    """The arguments are Slack's error code and, optionally, an explanation."""


def require(condition, why):
    if not condition:
        raise SlackError("invalid_blocks", why)


def unescape(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def pings_in(source):
    targets = (re.split(r"[|>]", ping)[0][1:] for ping in re.findall(PING, source))
    return [re.sub(r"^@|^!subteam\^", "", target).replace("!", "@") for target in targets]


def control_sequence(match, _dialect):
    target, _, label = unescape(match[1]).partition("|")
    if target[0] in "!@#":
        return Seen(label or target.replace("!", "@"))
    return Seen(label or target, links=[target])


def bare_url(match, _dialect):
    url = unescape(match[0])
    return Seen(url, links=[url])


def code(pattern, kind):
    return rule(pattern, lambda match, _: render(match["body"], IN_CODE).styled(kind))


def emphasis(mark, kind):
    """Marks count only at the edges of words and within one line."""
    piece = r"(?><[^<>\n]*>|`[^`\n]+`|[^\n])"  # A mark inside a link or code closes nothing.
    body = rf"(?P<body>(?![\s{mark}]){piece}+?)(?<!\s)"
    return span(rf"(?<![^\W_])[{mark}]{body}[{mark}](?![^\W_])", kind)


IN_CODE = [
    rule(r"<((?:[!@#]|[a-z]+:)[^<>\n]+)>", control_sequence),
    rule(r"&(?:amp|lt|gt);", lambda match, _: Seen(unescape(match[0]))),
]
UNSTYLED = [*IN_CODE, rule(r"https?://(?:&amp;|[^\s<>&])*[\w/=#-]", bare_url)]
MRKDWN = [
    code(r"```\n?(?P<body>.+?)\n?```", "pre"),
    code(r"`(?P<body>[^`\n]+)`", "code"),
    quote("(?:>|&gt;) ?"),
    emphasis("*", "bold"),
    emphasis("_", "italic"),
    emphasis("~", "strike"),
    *UNSTYLED,
]


def read_mrkdwn(source, styled=True, link_names=False):
    seen = render(source, MRKDWN if styled else UNSTYLED)
    seen.pings = pings_in(source)
    if link_names:
        seen.pings += re.findall(r"(?<![\w<])@(?:channel|here|everyone)\b", source)
    return seen


def read_markdown(source):
    seen = render(source, STANDARD_MARKDOWN)
    seen.pings = pings_in(source)  # Undocumented, so assume the worst.
    return seen


def read_text_object(item, limit):
    source = item["text"]
    require(item["type"] in ("mrkdwn", "plain_text"), "unknown type of text")
    require(0 < utf16_length(source) <= limit, f"text must hold 1 to {limit} characters")
    if item["type"] == "plain_text":
        return source, Seen(unescape(source))
    return source, read_mrkdwn(source, link_names=not item.get("verbatim"))


def read_rich(element):
    kind = element["type"]
    if kind in ("rich_text", "rich_text_list"):
        require(element["elements"], f"empty {kind}")
        parts = [read_rich(child) for child in element["elements"]]
        for part in parts:
            part.text = ("• " if kind == "rich_text_list" else "") + part.text
        for part in parts[:-1]:
            part.text = part.text.removesuffix("\n")
        return joined(parts, "\n")
    if kind in RICH_CONTAINERS:
        return joined(map(read_rich_leaf, element["elements"])).styled(RICH_CONTAINERS[kind])
    raise SlackError("invalid_blocks", f"{kind} cannot stand here")


def read_rich_leaf(element):
    match element:
        case {"type": "text", "text": str(text)} if text:
            seen = Seen(text)
        case {"type": "link", "url": str(url)} if url:
            seen = Seen(element.get("text") or url, links=[url])
        case {"type": "broadcast", "range": who}:
            seen = Seen(f"@{who}", pings=[f"@{who}"])
        case {"type": "user", "user_id": who} | {"type": "usergroup", "usergroup_id": who}:
            seen = Seen(f"@{who}", pings=[who])
        case {"type": "emoji", "name": name}:
            seen = Seen(f":{name}:")
        case _:
            raise SlackError("invalid_blocks", f"bad rich text element {element}")
    for kind, wanted in element.get("style", {}).items():
        require(kind in ("bold", "italic", "strike", "code"), f"unknown style {kind}")
        seen.styled(kind if wanted else None)
    return seen


def read_block(block):
    """A (source, seen) pair for each piece of text in the block."""
    match block:
        case {"type": "section"} if block.get("text") or block.get("fields"):
            fields = block.get("fields", [])
            require(len(fields) <= 10, "more than 10 fields")
            body = [read_text_object(block["text"], 3000)] if "text" in block else []
            return body + [read_text_object(item, 2000) for item in fields]
        case {"type": "header", "text": {"type": "plain_text"} as item}:
            source, seen = read_text_object(item, 150)
            return [(source, seen.styled("bold"))]
        case {"type": "context", "elements": list(items)} if 0 < len(items) <= 10:
            return [read_text_object(item, 3000) for item in items]
        case {"type": "markdown", "text": str(source)} if source.strip():
            return [(source, read_markdown(source))]
        case {"type": "rich_text"}:
            seen = read_rich(block)
            return [(seen.text, seen)]
        case {"type": "divider"}:
            return []
    raise SlackError("invalid_blocks", f"bad or unsupported {block.get('type')} block")


def read_blocks(blocks):
    require(len(blocks) <= 50, "more than 50 blocks")
    try:
        pieces = [piece for block in blocks for piece in read_block(block)]
    except (AttributeError, KeyError, TypeError) as error:
        raise SlackError("invalid_blocks", repr(error)) from None
    if sum(utf16_length(each["text"]) for each in blocks if each["type"] == "markdown") > 12000:
        raise SlackError("msg_blocks_too_long")
    return "\n".join(raw for raw, _ in pieces), joined([seen for _, seen in pieces], "\n")


def read_message(fields):
    """The message's source and what is seen of it."""
    text, blocks = fields.get("text") or "", structured(fields.get("blocks") or [])
    if fields.get("attachments"):
        raise SlackError("invalid_attachments", "the fake does not read attachments")
    if markdown := fields.get("markdown_text"):
        if text or blocks:
            raise SlackError("markdown_text_conflict")
        blocks = [{"type": "markdown", "text": markdown}]
    if utf16_length(text) > 4000:
        raise SlackError("msg_too_long", "Slack would split this text")
    if not text.strip() and not blocks:
        raise SlackError("no_text")
    link_names = is_true(fields.get("link_names")) or fields.get("parse") == "full"
    seen = read_mrkdwn(text, is_true(fields.get("mrkdwn", True)), link_names)
    if not blocks:
        return text, seen
    raw, seen_in_blocks = read_blocks(blocks)
    seen_in_blocks.pings += seen.pings  # Beside blocks, `text` is only the notification.
    return raw, seen_in_blocks
