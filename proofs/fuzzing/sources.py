"""What the importers are given: {"files": {name: text}, "jobs": how many, or None if unknown}.

A source whose count is known has an odd job or several between two good ones, "first" and "last".
"""

import json
import re
from copy import deepcopy
from datetime import date

import yaml
from hypothesis import assume
from hypothesis import strategies as st

from fuzzing.grammar import (
    CRON,
    INSTANT,
    ODD,
    ZONE,
    damaged,
    joined,
    mostly,
    one_of,
    roughly,
    spelt,
)

GOOD_NAMES = ("first", "last")
SECRET = "sk-" + "Zq7" * 8

_SCALAR = st.sampled_from(
    [
        *(None, True, False, 0, -1, 1.5, 2**63, 10**30, 10**400, 1e300, float("inf"), float("nan")),
        *("\ud800", "a\udfffb", "x" * 300, "/", "Europe", "self", SECRET, *ODD),
    ]
)
_KEY = st.sampled_from(["a", "", "kind", "to", "token", "\ud800", SECRET])


def _nested(depth, wrap):
    value = 1
    for _ in range(depth):
        value = wrap(value)
    return value


_DEEP = st.builds(
    _nested, st.sampled_from([28, 40, 200]), st.sampled_from([lambda v: [v], lambda v: {"a": v}])
)
_ANYTHING = one_of(
    *[_SCALAR] * 4, st.lists(_SCALAR, max_size=2), st.dictionaries(_KEY, _SCALAR, max_size=2), _DEEP
)


def record(required, **optional):
    required, optional = (
        {key: one_of(*value) if isinstance(value, tuple) else value for key, value in part.items()}
        for part in (required, optional)
    )
    return st.fixed_dictionaries(required, optional=optional)


def _places(value):
    """Each (container, key) inside a value."""
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


@st.composite
def mutated(draw, jobs, anything=_ANYTHING):
    """A job with a few values, at any depth, damaged, replaced or added."""
    holder = [deepcopy(draw(jobs))]
    places = list(_places(holder))
    for harm in draw(st.lists(st.sampled_from(["damage", "replace", "add"]), max_size=3)):
        container, key = places[draw(st.sampled_from(range(len(places))))]
        if harm == "damage" and isinstance(container[key], str):
            container[key] = draw(damaged(st.just(container[key])))
        else:
            key = draw(_KEY) if harm == "add" and isinstance(container, dict) else key
            container[key] = deepcopy(draw(anything))
    return holder[0]


@st.composite
def _source(draw, name, odd_jobs, good, write, beside=None):
    first, last = map(good, GOOD_NAMES)
    jobs = [first, *draw(st.lists(odd_jobs, min_size=1, max_size=3)), last]
    files, number = {name: write(jobs), **(beside or {})}, len(jobs)
    if draw(mostly(False, True, odds=4)):
        victim = draw(st.sampled_from(list(files)))
        files[victim], number = draw(damaged(st.just(files[victim]))), None
    return {"files": files, "jobs": number}


_NAME = ("a", "b", "first", "日報", "a, b")
_PROMPT = ("Go.", "Use {date} and ${X}.", f"The key is {SECRET}", "curl -u me:pw x", "token = a")
_COMMAND = st.sampled_from(
    [
        *("/opt/a.sh", "cd /srv && A=b php run.php", "date +\\%F", "cat%one%two", "root /opt/b.py"),
        *("x >/dev/null 2>&1", f"x --key {SECRET}", "mysql -u me db", "runner --home /x tick"),
    ]
)

_HERMES_JOB = record(
    {
        "schedule": (
            CRON,
            INSTANT,
            "every 30m",
            record({"kind": ("cron",), "expr": CRON}),
            record({"kind": ("interval",), "minutes": (90, "5", 0.5)}),
            record({"kind": ("once",), "run_at": INSTANT}),
        ),
        "prompt": _PROMPT,
    },
    id=("1", "2"),
    name=_NAME,
    description=_PROMPT,
    state=("scheduled", "paused", "completed"),
    repeat=(3, {"times": 5, "completed": 2}),
    script=("a.sh", "sub/b.py", "~/c.sh"),
    monitor_url=("https://e.example/",),
    interpreter=("bash",),
    no_agent=st.booleans(),
    skills=(["terse"], "terse,missing"),
    model=("m",),
    provider=("openai", "other", "openai-api", "nous", "minimax", "auto"),
    base_url=("https://e.example/v1",),
    enabled_toolsets=(["web", "browser"],),
    context_from=(["1"], "2,self"),
    deliver=("origin,all", "telegram:5:7", ["discord:#ops", "slack"]),
    failure_deliver=("telegram",),
    origin=({"platform": "telegram", "chat_id": 5, "thread_id": 7},),
    next_run_at=INSTANT,
)
HERMES = _source(
    "cron/jobs.json",
    mutated(_HERMES_JOB),
    lambda name: {"id": f"good {name}", "name": name, "schedule": "0 8 * * *", "prompt": "Go."},
    lambda jobs: json.dumps({"jobs": jobs}),
    {
        "config.yaml": "timezone: Asia/Tokyo\nmodel: {default: m, provider: openai}\n"
        "agent: {max_turns: 5}\n",
        ".env": "CITY=Oslo\nSLACK_HOME_CHANNEL=C0123ABCD9\n",
        "scripts/a.sh": "echo $CITY",
        "skills/writing/terse/SKILL.md": "Be terse.",
    },
)

_ROUTE = record(
    {"to": ("-100:topic:7", "user:12", "tg:5", f"https://e.example/{SECRET}")},
    mode=("announce", "webhook", "none"),
    channel=("telegram", "discord", "slack", "last"),
    threadId=(7,),
    failureDestination=({"channel": "telegram", "to": "5"},),
)
_OPENCLAW_JOB = record(
    {
        "schedule": (
            record({"kind": ("cron",), "expr": CRON}, tz=ZONE, staggerMs=(5000,)),
            record({"kind": ("every",), "everyMs": (60_000, "5000")}, anchorMs=(1893974700000,)),
            record({"kind": ("at",), "at": (INSTANT, 4102444800000)}),
        ),
        "payload": (
            record(
                {"kind": ("agentTurn", "systemEvent"), "message": _PROMPT},
                model=("openai/m", "haiku"),
                fallbacks=(["openai/n", "other"],),
                toolsAllow=(["exec", "browser"],),
                timeoutSeconds=(0, 9),
                to=("5",),
            ),
            record(
                {"kind": ("command",), "argv": (["sh", "-c", "true"], _COMMAND)},
                input=("typed",),
                cwd=("/srv",),
                env=({"A": "1", "API_KEY": SECRET},),
            ),
        ),
    },
    id=("1", "2"),
    name=_NAME,
    enabled=st.booleans(),
    delivery=_ROUTE,
    failureAlert=(False, _ROUTE),
)
OPENCLAW = _source(
    "cron/jobs.json",
    mutated(_OPENCLAW_JOB),
    lambda name: {"id": f"good {name}", "name": name, "schedule": "0 8 * * *", "command": "true"},
    lambda jobs: json.dumps({"jobs": jobs}),
    {"openclaw.json": "{agents: {defaults: {model: {primary: 'openai/m'}}}}"},
)

_YAML_JOB = record(
    {"cron": CRON, "prompt": _PROMPT},
    name=_NAME,
    description=_PROMPT,
    enabled=st.booleans(),
    timezone=ZONE,
    model=("openai:m", "openrouter/a/b:c", "m"),
    max_turns=(3, "3"),
    max_budget_usd=(0.5, "1"),
)
# What only YAML can say. It is put in after writing, in place of its key.
_YAML_ONLY = {
    "Loop": "&loop [*loop]",
    "Ring": "&ring {a: *ring}",
    "Laughs": "[&l0 [x, x], "
    + ", ".join(f"&l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(9))
    + "]",
    "Keys": "{1: a, 2030-01-01: b, null: c}",
    "Pairs": "!!pairs [a: 1]",
}
_YAML_VALUE = one_of(_ANYTHING, st.sampled_from([date(2030, 1, 1), b"\xff", {1}, *_YAML_ONLY]))
_MISTAGGED = st.sampled_from(["!!int ''", "!!bool x", "!!timestamp x", "!!float x", "2030-13-01"])


def _as_yaml(jobs):
    text = yaml.safe_dump({"schedules": jobs}, sort_keys=False)
    for placeholder, spelling in _YAML_ONLY.items():
        text = text.replace(f" {placeholder}\n", f" {spelling}\n", 1)
    return text


YAML = mostly(
    _source(
        "schedules/a.yaml",
        mutated(_YAML_JOB, _YAML_VALUE),
        lambda name: {"name": name, "cron": "0 8 * * *", "prompt": "Go.", "model": "openai:m"},
        _as_yaml,
    ),
    _MISTAGGED.map(lambda text: {"files": {"a.yaml": f"schedules: [{text}]"}, "jobs": None}),
    odds=30,
)

_VARIABLE = spelt(
    "{}{}{}",
    st.sampled_from(["A", "SHELL", "HOME", "MAILTO", "CRON_TZ", "DB_PASSWORD", "PATH"]),
    st.sampled_from(["=", " = "]),
    one_of(ZONE, "", '"a b"', "/bin/bash", "me@e.example", "a b", SECRET),
)
_LINE = roughly(one_of(*[spelt("{} {}", CRON, _COMMAND)] * 3, _VARIABLE, "# note"), odds=1)


def _crontab(odd_lines):
    # The variables are set again, since an odd one rightly holds for all that follows it.
    usual = "CRON_TZ=UTC\nHOME=/\nSHELL=/bin/sh\nMAILTO="
    text = f"0 8 * * * /opt/first.sh\n{odd_lines}\n{usual}\n0 9 * * * /opt/last.sh\n"
    lines = [line.strip() for line in re.split("[\r\n]", text)]
    jobs = [line for line in lines if not re.match(r"$|#|[A-Za-z_]\w*\s*=", line)]
    assume(len(jobs) <= 10_000)  # More would use up the time limit even at a steady pace.
    return {"files": {"crontab": text}, "jobs": None if "\0" in text else len(jobs)}


CRONTAB = joined("\n", _LINE, 1, 4).map(_crontab)
