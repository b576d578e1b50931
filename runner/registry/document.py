"""From the bytes of `registry.json` to JSON values, or to an error with its line and column."""

import re
from pathlib import Path
from typing import Any

import orjson

from runner.base.errors import BrokenRegistry, RunnerError

MAX_BYTES = 32 * 1024 * 1024
MAX_JOBS = 50_000
MAX_VALUES = 3_000_000  # Parsing takes up to a hundred bytes of memory for each.
MAX_DEPTH = 32

_NOT_UTF8 = "the file is not UTF-8 (was it saved as UTF-16 or in a code page?); save it as UTF-8"
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_CAUSES = {
    r"//|/\*|#": 'JSON has no comments; use "description" or "meta"',
    r",\s*[\]}]": "a trailing comma; remove it",
    "['‘’“”]": 'JSON needs straight double quotes (")',
    "\xa0": "a non-breaking space; use an ordinary one",
    "<<<<<<<": "an unresolved merge conflict",
    "\0": _NOT_UTF8,
    r"\s*\Z": "the file ends too early; is it cut off?",
}
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|([\[{])|([\]}])|(-?[0-9][0-9.eE+-]{18,})')


def read_document(path: Path) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BrokenRegistry(f"{path}: {error.strerror}") from None
    return parse_document(data, path.name)


def parse_document(data: bytes, name: str) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise BrokenRegistry(f"{name} is larger than {MAX_BYTES >> 20} MiB")
    if _has_too_many_values(data):
        limits = f"{MAX_JOBS:,} jobs, and {MAX_VALUES:,} values in all"
        raise BrokenRegistry(f"{name} has too many values; it may have {limits}")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode()
        raise _error_at(name, before, len(before), _NOT_UTF8) from None
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise _error_at(name, text, *_cause(text, error)) from None

    if not (isinstance(document, dict) and isinstance(document.get("jobs"), list)):
        raise BrokenRegistry(f'{name} must be an object with a list of jobs: {{"jobs": []}}')
    if len(document["jobs"]) > MAX_JOBS:
        raise BrokenRegistry(f"{name} has more than {MAX_JOBS:,} jobs")
    if not _is_surely_flawless(data, document) and (flaw := _silent_flaw(text)):
        raise _error_at(name, text, *flaw)
    return document


def dump_document(document: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError as error:
        raise RunnerError(f"this cannot be written as JSON: {error}") from None


def _has_too_many_values(data: bytes) -> bool:
    """Counts without parsing. Each value follows a comma, or is the first in its brackets."""
    if sum(map(data.count, (b",", b"[", b"{"))) <= MAX_VALUES:
        return False
    up_to_a_value = rb'(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+")*+[,\[{]'  # It passes over texts.
    return bool(re.match(b"(?:%b){%d}+" % (up_to_a_value, MAX_VALUES + 1), data))


def _cause(text: str, error: orjson.JSONDecodeError) -> tuple[int, str]:
    if "depth" in error.msg or "recursion" in error.msg:
        return error.pos, _TOO_DEEP
    before = text[: error.pos].rstrip()
    # The parser may stop at a comma or just after it.
    for at in (error.pos, len(before) - 1) if before.endswith(",") else (error.pos,):
        for pattern, cause in _CAUSES.items():
            if re.compile(pattern).match(text, at):
                return at, cause
    return error.pos, error.msg


def _is_surely_flawless(data: bytes, document: object) -> bool:
    """Ten times quicker than `_silent_flaw`. A key that was lost has taken its colon along."""
    try:
        again = orjson.dumps(document, option=orjson.OPT_INDENT_2)
    except orjson.JSONEncodeError:
        return False
    has_all_keys = again.count(b":") == data.count(b":") and b"\\u003" not in data
    is_shallow = b"  " * MAX_DEPTH not in again
    return has_all_keys and is_shallow and b"0" * 18 not in data.translate(_DIGITS_TO_ZERO)


def _silent_flaw(text: str) -> tuple[int, str] | None:
    """In valid JSON, the first thing that the parser would lose without a word, or a limit."""
    open_keys: list[set[str]] = []
    for token in _TOKEN.finditer(text):
        string, colon, opening, closing, long_number = token.groups()
        if colon:
            key = orjson.loads(string) if "\\" in string else string[1:-1]
            if key in open_keys[-1]:
                return token.start(), f"duplicate key {string}; keep one of them"
            open_keys[-1].add(key)
        elif opening:
            open_keys.append(set())
            if len(open_keys) > MAX_DEPTH:
                return token.start(), _TOO_DEEP
        elif closing:
            open_keys.pop()
        elif long_number and _loses_digits(long_number):
            return token.start(), "this number is too large to keep exactly; put it in quotes"
    return None


def _loses_digits(number: str) -> bool:
    return number.lstrip("-").isdigit() and isinstance(orjson.loads(number), float)


def _error_at(name: str, text: str, at: int, cause: str) -> BrokenRegistry:
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    return BrokenRegistry(f"{name}, line {line}, column {column}: {cause}")
