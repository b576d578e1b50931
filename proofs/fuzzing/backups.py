"""Archives for `runner restore`: a real backup, with odd members, an odd manifest or damage."""

import io
import json
import shutil
import tarfile
from contextlib import contextmanager

from hypothesis import strategies as st

from fuzzing.engine import Fuzzer, promptly
from fuzzing.grammar import mostly, one_of, roughly
from fuzzing.homes import home_with
from fuzzing.sources import mutated, record
from runner.base.errors import EXPECTED
from runner.base.home import Home
from runner.features.backup.archive import write_backup
from runner.features.backup.restore import restore

# Every path that tries to leave the home ends in the fuzzer's own folder.
_NAME = st.sampled_from(
    [
        *("state", "state/a", "state/a/b", "state/./a", "state/\udcff", f"state/{'x' * 300}"),
        *("state/../../../outside/x", "../../outside/x", "{outside}/x", "", ".env", "var/x"),
        *("registry.json", "backup.json", "scripts/a", "state/a\0b"),
    ]
)
_MEMBER = record(
    {
        "name": _NAME,
        "type": (*[tarfile.REGTYPE, tarfile.SYMTYPE] * 3, tarfile.DIRTYPE, tarfile.LNKTYPE, b"6"),
        "linkname": ("{outside}", "../../../outside", "a", "", "é" * 200 + "\0"),
        "mode": (0o644, 0o4777, 0),
        "mtime": (0, 0, 1.9e9, -1, 10**30, 1e300),
    }
)
_MANIFEST = st.just({"format": 1, "taken_at": 1.9e9, "written_by": "1.0"})
_ARCHIVES = record(
    {
        "manifest": mostly(
            _MANIFEST.map(json.dumps), roughly(mutated(_MANIFEST).map(json.dumps)), 1
        ),
        "members": one_of([], st.lists(_MEMBER, max_size=3)),
        "damage_at": mostly(None, st.floats(0, 0.999)),
    }
)


@contextmanager
def _checker(folder):
    file, target, outside = folder / "backup", folder / "target", folder / "outside"
    outside.mkdir()
    write_backup(
        home_with(folder / "home", [{"name": "a", "command": "true"}]), file, with_env=False
    )
    with tarfile.open(file) as archive:
        sound = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}

    def write(case):
        files = sound | {"backup.json": case["manifest"].encode()}
        members = [({"name": name}, content) for name, content in files.items()]
        with tarfile.open(file, "w:gz", compresslevel=1) as archive:
            for fields, content in members + [(each, b"") for each in case["members"]]:
                member = tarfile.TarInfo()
                member.size = len(content)
                for key, value in fields.items():
                    is_path = isinstance(value, str)
                    setattr(member, key, value.format(outside=outside) if is_path else value)
                archive.addfile(member, io.BytesIO(content))
        if case["damage_at"] is not None:
            content = bytearray(file.read_bytes())
            content[int(case["damage_at"] * len(content))] ^= 0x55
            file.write_bytes(content)

    def check(case):
        write(case)
        shutil.rmtree(target, ignore_errors=True)
        try:
            with promptly():
                restore(Home(target), file, catch_up=False)
        except EXPECTED:
            assert not any(target.iterdir()), "a refusal leaves files behind"
            return False
        finally:
            assert not any(outside.iterdir()), "it writes outside the home"
        assert (target / "registry.json").read_bytes() == sound["registry.json"]
        return True

    yield check


FUZZERS = {"backups": Fuzzer(_ARCHIVES, _checker)}
