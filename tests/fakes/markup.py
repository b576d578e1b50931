"""Turn marked-up text into what a reader sees.

A dialect is a list of (pattern, action). At each position the first pattern that matches wins,
and `action(match, dialect)` says what is seen there.
"""

import html
import re
from dataclasses import dataclass, field

BARE_URL = r"https?://[^\s<>]*[^\s<>.,:;!?\"')\]]"


@dataclass
class Seen:
    text: str = ""
    links: list = field(default_factory=list)
    styles: list = field(default_factory=list)
    pings: list = field(default_factory=list)

    def add(self, other):
        self.text += other.text
        self.links += other.links
        self.styles += other.styles
        self.pings += other.pings

    def styled(self, kind):
        if kind:
            self.styles.insert(0, (kind, self.text))
        return self


def joined(parts, separator=""):
    whole = Seen()
    for index, part in enumerate(parts):
        whole.text += separator if index else ""
        whole.add(part)
    return whole


def render(source, dialect):
    seen, position = Seen(), 0
    while position < len(source):
        for pattern, action in dialect:
            if match := pattern.match(source, position):
                seen.add(action(match, dialect))
                position = match.end()
                break
        else:
            seen.text += source[position]
            position += 1
    return seen


def rule(pattern, action):
    return re.compile(pattern, re.DOTALL | re.MULTILINE), action


def span(pattern, kind=None):
    """The group `body` holds more markup."""

    def action(match, dialect):
        # No style holds itself, and the start of a span is not the start of a line.
        inner = [entry for entry in dialect if entry[1] is not action]
        if not pattern.startswith("^"):
            inner = [entry for entry in inner if not entry[0].pattern.startswith("^")]
        return render(match["body"], inner).styled(kind)

    return rule(pattern, action)


def literal(pattern, kind=None):
    return rule(pattern, lambda match, _: Seen(match["body"]).styled(kind))


def quote(marker):
    def action(match, dialect):
        body = re.sub(f"(?m)^{marker}", "", match[0])
        flat = [entry for entry in dialect if entry[1] is not action]  # Quotes do not nest.
        return render(body, flat).styled("quote")

    return rule(rf"^{marker}[^\n]*(?:\n{marker}[^\n]*)*", action)


def address(match, _dialect):
    return Seen(match["url"], links=[match["url"]])


def labelled_link(match, dialect):
    # Discord has no escapes in a label: it shows the backslash.
    label = render(match["label"], [entry for entry in dialect if entry is not DISCORD_ESCAPE])
    label.links = [match["url"] or match["bracketed"]]
    return label


def code_span(match, _dialect):
    body = match["body"]
    if "`" in body:  # Spaces that only keep a backtick off the delimiter are not shown.
        body = re.sub(r"^ (?= *`)|(?<=`) $", "", body)
    return Seen(body).styled("code")


ESCAPABLE = r"(?:\\.|[^\\])"
COMMON_MARKDOWN = [
    rule(r"(?P<ticks>`++)(?P<body>.*?[^`])(?P=ticks)(?!`)", code_span),
    rule(
        r"\[(?P<label>(?:\\.|\[[^\[\]]*\]|[^\\\[\]])+)\]"
        r"\((?:<(?P<bracketed>https?://[^\s>]+)>|(?P<url>https?://(?:\([^\s()]*\)|[^\s()])+))\)",
        labelled_link,
    ),
    rule(r"<(?P<url>https?://[^\s>]+)>", address),
    rule(f"(?P<url>{BARE_URL})", address),
    rule(r"^(?P<indent> *)[-*] +(?=\S)", lambda match, _: Seen(match["indent"] + "• ")),
    span(r"\*(?P<body>\*\*[^*]+\*\*[^*]+)\*(?!\*)", "italic"),
    span(rf"\*\*(?P<body>{ESCAPABLE}+?)\*\*(?!\*)", "bold"),
    span(r"\*(?=\S)(?P<body>(?:\\.|\*\*|[^\\*])+?)(?<!\s)\*(?!\*)", "italic"),
    span(rf"~~(?P<body>{ESCAPABLE}+?)~~", "strike"),
]

DISCORD_ESCAPE = literal(r"\\(?P<body>[^0-9A-Za-z\s])")
DISCORD = [
    DISCORD_ESCAPE,
    # The first three backticks close a block, wherever they stand.
    literal(r"```(?:[\w+.#-]+\n)?\n*(?P<body>[^\n].*?)\n*```", "pre"),
    span(r"^ *>>> (?P<body>.*)", "quote"),
    quote(" *> "),
    span(r"^ *#{1,3} +(?P<body>[^\n]+)", "bold"),
    span(r"^-# +(?P<body>[^\n]+)"),
    *COMMON_MARKDOWN,
    span(rf"__(?P<body>{ESCAPABLE}+?)__(?!_)"),
    span(r"_(?P<body>(?:\\.|__|[^\\_])+?)_\b", "italic"),
    span(r"\|\|(?P<body>.+?)\|\|"),
]

STANDARD_MARKDOWN = [
    literal(r"\\(?P<body>[!-/:-@\[-`{-~])"),
    literal(r"^(?P<fence>`{3,})[^`\n]*\n(?P<body>.*?)(?:\n?^(?P=fence)`* *$|\Z)", "pre"),
    quote("> ?"),
    span(r"^#{1,6} +(?P<body>[^\n]+)", "bold"),
    *COMMON_MARKDOWN,
    span(rf"\b__(?P<body>{ESCAPABLE}+?)__\b", "bold"),
    span(rf"\b_(?=\S)(?P<body>{ESCAPABLE}+?)_\b", "italic"),
    rule(r"&#?\w+;", lambda match, _: Seen(html.unescape(match[0]))),
]
