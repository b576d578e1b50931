"""A secret stays hidden however the shell reshapes it."""

import random
from base64 import b64decode, b64encode
from textwrap import wrap

import pytest

from runner.secrets import Redactor

BODY = wrap(b64encode(random.Random(1).randbytes(196)).decode(), 64)
KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *BODY, "-----END PRIVATE KEY-----"])
RESHAPINGS = [
    "echo $KEY",
    'echo "$KEY" | tail -2',
    'echo "$KEY" | sed -n 3p',
    'echo "$KEY" | tr -d "\\n"',
    'echo "$KEY" | base64',
    "echo $KEY | base64",
    'echo "user:$KEY" | base64',
    'echo "$KEY" | sed -n 2p | base64',
    'printf %s "$KEY" | base64 | tr -d "\\n"',
    "python3 -c 'import json, os; print(json.dumps(dict(key=os.environ[\"KEY\"])))'",
    "python3 -c 'import os, urllib.parse as u; print(u.quote(os.environ[\"KEY\"]))'",
]


def test_no_line_of_a_key_is_stored_or_delivered(home):
    home.write(".env", f'KEY="{KEY}"\n')
    ordinary = "echo -----BEGIN PRIVATE KEY----- is how such a file begins"
    home.write("scripts/a.sh", "\necho\n".join([ordinary, *RESHAPINGS]))
    home.add_job("a", script="a.sh", secrets="KEY", deliver="file:out")
    assert home.run("a")["status"] == "ok"
    first, *rest = home.read("out").splitlines()
    assert first == "-----BEGIN PRIVATE KEY----- is how such a file begins"
    left = "".join(rest)
    for known in ("[redacted]", "-----END PRIVATE KEY-----", "-----BEGIN PRIVATE KEY-----"):
        left = left.replace(known, "")
    assert len(left) < 40 and '{"key": ""}' in left  # What is too short to tell stays.
    stored = b"".join(file.read_bytes() for file in home.path.glob("var/ledger.db*"))
    assert [line for line in BODY if line.encode() in stored] == []


@pytest.mark.parametrize("user", ["", "a:", "ab:", "abc:"])
def test_a_secret_is_found_inside_longer_base64(user):
    secret = "correct-horse-battery"
    masked = Redactor([secret]).text(b64encode(f"{user}{secret}!".encode()).decode())
    before = masked.partition("[redacted]")[0]
    assert "[redacted]" in masked and len(b64decode(before)) <= len(user) + 2


def test_a_key_in_one_line_of_json_is_hidden_when_its_lines_are_printed():
    redactor = Redactor(['{"type": "service", "key": "' + KEY.replace("\n", r"\n") + '"}'])
    assert redactor.text(f"a service {BODY[1]}") == "a service [redacted]"


def test_a_secret_value_in_a_file_of_settings_is_hidden_on_its_own():
    redactor = Redactor(['{\n  "project": "greenhouse",\n  "api_key": "0a1b2c3d4e5f"\n}'])
    assert redactor.text("greenhouse 0a1b2c3d4e5f") == "greenhouse [redacted]"
