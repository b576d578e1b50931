"""Other formats can say more than the registry's JSON can hold."""

import re
from math import isfinite
from typing import Any

_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")  # As JavaScript leaves when it cuts an emoji.


def storable(value: Any) -> Any:
    """As plain JSON. What that has no exact form for becomes text."""
    match value:
        case dict():
            return {storable(str(key)): storable(each) for key, each in value.items()}
        case list() | tuple() | set():
            return list(map(storable, value))
        case None:
            return None
        case int() if abs(value) < 10**18:
            return value
        case float() if isfinite(value):
            return value
        case bytes():
            return value.decode(errors="replace")
    return _HALF_A_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", str(value))
