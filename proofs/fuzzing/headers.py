"""The `# /// script` header, in which a script names its dependencies."""

import tomllib
from contextlib import contextmanager
from pathlib import Path

from hypothesis import strategies as st

from fuzzing.engine import Fuzzer, check_refusal, promptly
from fuzzing.grammar import joined, roughly, spelt
from runner.api import JobError
from runner_builtins.executors.dependencies.header import read_header

_LINE = st.sampled_from(
    [
        *('# dependencies = ["rich>=13", "a[b] ; os_name == \'x\'"]\n', "# dependencies = [[]]\n"),
        *('# requires-python = ">=3.11, !=3.12.*"\n', '# requires-python = "~=3"\n', "#\n"),
        *("# [tool.uv]\n", "# a = {b = 2030-01-07}\n", "#a\n", "# ///\n"),
    ]
)
_CODE = st.sampled_from(
    [
        "",
        "#!/usr/bin/env python\n",
        "# coding: latin-1\n",
        "# coding: hex\n",
        '"""\n',
        "if a:\n\tb\n",
    ]
)
_SCRIPT = spelt("{}# /// script\n{}# ///\n{}", _CODE, joined("", _LINE, 0, 3), _CODE)


@contextmanager
def _checker(_folder):
    @promptly()
    def check(source):
        try:
            header = read_header(Path("a.py"), source.encode())
        except JobError as error:
            return check_refusal(error, JobError)
        if header:
            table = tomllib.loads("\n".join(line[2:] for line in header.text.split("\n")[1:-2]))
            assert table.get("dependencies", []) == header.dependencies, "uv would read another"
        return bool(header)

    yield check


FUZZERS = {"headers": Fuzzer(roughly(_SCRIPT, odds=1), _checker)}
