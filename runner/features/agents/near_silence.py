"""A model's near misses of a silence marker. A script means what it prints, so it gets none."""

import re

_MARKER = r"(?i:NO_REPLY|NOREPLY|HEARTBEAT_OK|\[SILENT\])"
# In lower case these are ordinary words, and may be a real report: "No reply."
_IN_CAPITALS = r"NO[ -]REPLY|HEARTBEAT OK|SILENT"
_REPEATED = rf"[\W_]*?(?:(?:{_MARKER}|{_IN_CAPITALS})[\W_]*?)+"
_AS_JSON = r"""\{\s*["']?\w+["']?\s*:\s*["'](?:NO[_ ]REPLY|HEARTBEAT_OK|\[SILENT\])["']\s*\}"""
_FENCED = r"```\w*\n(.*)\n```"
_LONGEST = 100


def asks_for_silence(reply: str) -> bool:
    if fenced := re.fullmatch(_FENCED, reply := reply.strip(), re.DOTALL):
        reply = fenced[1].strip()
    return len(reply) <= _LONGEST and bool(re.fullmatch(f"{_REPEATED}|{_AS_JSON}", reply))
