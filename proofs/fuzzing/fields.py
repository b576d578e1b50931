"""The fields of checks, events, digests, approvals and watches, as a registry may have them."""

import json
from contextlib import contextmanager
from datetime import datetime
from types import SimpleNamespace
from unittest.mock import patch

from hypothesis import strategies as st

from fuzzing.engine import Fuzzer, check_refusal, promptly
from fuzzing.grammar import DURATION, ZONE, mostly, one_of, roughly, spelt
from fuzzing.sources import mutated, record
from fuzzing.watches import JSON_PATH, PATTERN, SELECTOR
from runner.base.errors import BrokenRegistry
from runner.base.home import Home
from runner.base.times import DAY
from runner.features.events.files import matching_files
from runner.features.events.plugin import patterns_of
from runner.features.held_messages.hooks import HeldMessages
from runner.model.problem import errors_in
from runner.plugins.loading import load_plugins
from runner.registry.document import parse_document
from runner.registry.validate import validate
from runner_builtins.expect.checks import unmet
from runner_builtins.expect.field import expectations_of

_SCHEMA = st.recursive(
    st.sampled_from(
        [
            *({"type": "object", "required": ["a"]}, {"enum": [1, "a"]}, {"multipleOf": 0.1}),
            *({"$ref": "#"}, {"$ref": "#/$defs/a"}, {"$ref": "#/type", "type": "object"}),
            *({"$ref": "other.json"}, {"$id": "a", "$dynamicRef": "#b"}, {"format": "date"}),
            {"$schema": "http://json-schema.org/draft-04/schema#", "maximum": 3},
            *({"$schema": []}, {"pattern": "a{99999999999}"}),
        ]
    )
    | record({"pattern": PATTERN})
    | st.dictionaries(PATTERN, st.just({}), max_size=1).map(lambda v: {"patternProperties": v}),
    lambda inner: one_of(
        record({"items": inner}),
        record({"anyOf": st.lists(inner, min_size=1, max_size=2)}),
        record({"properties": record({"a": inner})}, **{"$defs": record({"a": inner})}),
    ),
    max_leaves=3,
)
_CHECK = one_of(
    record({"matches": PATTERN}),
    record({"lacks": PATTERN}),
    *[record({"schema": _SCHEMA})] * 3,
    record({"file": ("state/{date}.gz", "out/*.csv")}, min_bytes=(0, 1000)),
    record({"command": ("test -s x", ["grep", "-q", "a"])}),
    record({"tool": ("shell",)}),
)
_OUTPUTS = ("text\nERROR", '{"a": [1, 2.5, "x"]}', '"abc"', "[[], {}]", "1e400", "9" * 400)
_TRIGGER = one_of(
    record({"file": ("in/*.csv", "in/**", "in/**/[a-c]?.txt", "in/", "in/a.csv", "in/*/**/x")}),
    record({"webhook": record({"secret": ("SECRET", "a b")})}),
)
_CLOCK = spelt("{}:{}", st.integers(0, 24), st.sampled_from(["00", "00", "30", "59"]))
_URL = ("https://e.example/a", "https://me:pw@e.example/${X}")
_FIELDS = one_of(
    *[record({"expect": (_CHECK, st.lists(_CHECK, max_size=3))})] * 3,
    record({"triggers": (_TRIGGER, st.lists(_TRIGGER, max_size=3))}),
    record({"digest_of": ("first", "odd", "tag:news", ["first", "tag:", "last"])}),
    record({"hold_messages": roughly(spelt("{}-{}", _CLOCK, _CLOCK)), "timezone": ZONE}),
    record(
        {"approval": ("run", record({"before": ("deliver",)}, expires=DURATION, ask=("local",)))}
    ),
    record({}, success_within=roughly(DURATION), output_within=DURATION),
)
_WATCH = one_of(
    *(
        record({"collector": (name,), "params": record({"url": _URL} | required, **optional)})
        for name, required, optional in [
            ("page", {}, {"selector": SELECTOR, "ignore": (PATTERN, st.lists(PATTERN))}),
            ("json", {"path": JSON_PATH}, {"above": (1, 2.5), "below": (0, 9)}),
            ("feed", {"url": st.lists(st.sampled_from(_URL))}, {"limit": (1, 0)}),
        ]
    ),
    record(
        {"collector": ("certificate",), "params": record({"host": ("e.example:8443", "[::1]")})}
    ),
)
_WATCH = one_of(_WATCH, mutated(_WATCH))
_JOBS = mostly(one_of(_FIELDS, mutated(_FIELDS)), _WATCH, odds=3)
# The night on which Europe's clocks go back.
_NOW = datetime.fromisoformat("2030-10-27T00:30Z").timestamp()


@contextmanager
def _checker(folder):
    home, plugins = Home(folder), load_plugins(None)
    (folder / "in/b").mkdir(parents=True)
    (folder / "in/a.csv").touch()

    @promptly()
    def check(fields):
        if not isinstance(fields, dict):
            return False
        good = [{"name": name, "command": "true", "tags": ["news"]} for name in ("first", "last")]
        odd = {"name": "odd", **({} if "collector" in fields else {"command": "true"}), **fields}
        text = json.dumps({"settings": {"timezone": "UTC"}, "jobs": [*good, odd]})
        try:
            registry = validate(parse_document(text.encode(), "registry.json"), home)
        except BrokenRegistry as error:  # JSON as Python writes it has NaN, and lone surrogates.
            return check_refusal(error, BrokenRegistry)
        assert all(each.job for each in registry.entries[:2]), "one job spoils the others"
        for problem in map(str, registry.problems):
            assert "plugin" not in problem or "failed" not in problem, problem
        if not (job := registry.entries[-1].job):
            assert errors_in(registry.problems), "it is invalid without a cause"
            return False
        _use(home, job)
        return True

    # Finding the plugins anew for each validation would take most of the time.
    with patch("runner.registry.validate.load_plugins", return_value=plugins):
        yield check


def _use(home, job):
    """What has been accepted must not fail later, in a run or in a tick."""
    for each in expectations_of(job):
        for output in () if each.file or each.command or each.tool else _OUTPUTS:
            unmet(SimpleNamespace(), each, output, {}, None)
    for pattern in patterns_of(job):
        if pattern.startswith("in/") and ".." not in pattern:  # Only our own folder is searched.
            matching_files(home, pattern)
    if release := HeldMessages().release_time(job, _NOW):
        assert _NOW <= release < _NOW + 2 * DAY, "its messages are held for days"
        assert HeldMessages().release_time(job, release) == release, "the release is in the span"


FUZZERS = {"fields": Fuzzer(_JOBS, _checker)}
