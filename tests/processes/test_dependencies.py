"""Scripts with a PEP 723 header, against the real uv and an index on loopback."""

import json
import os
import socket
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from subprocess import run

import psutil
import pytest

from pipelines.test_isolation import needs_sandbox
from runner.api import JobError
from runner_builtins.executors.dependencies.header import read_header
from support.helpers import start, wait_until

pytestmark = pytest.mark.skipif(not find_spec("uv"), reason='needs the extra "uv"')
slow = pytest.mark.slow

SHOW = "import tiny; print(tiny.VERSION)"
PREFIX = "import sys; print(sys.prefix)"
MINOR = sys.version_info.minor


def script(*dependencies, code=SHOW, more=""):
    return f"# /// script\n# dependencies = {json.dumps(dependencies)}\n{more}# ///\n{code}\n"


class Index(ThreadingHTTPServer):
    """Serves versions 1 and 2 of the package `tiny`. Answers wait while `is_open` is clear."""

    def __init__(self, folder):
        self.wheels, self.asked, self.is_open = folder / "tiny", [], threading.Event()
        self.wheels.mkdir(parents=True)
        self.is_open.set()
        for version in "12":
            with zipfile.ZipFile(self.wheels / f"tiny-{version}-py3-none-any.whl", "w") as wheel:
                info = f"tiny-{version}.dist-info"
                metadata = f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n"
                wheel.writestr("tiny.py", f"VERSION = {version}")
                wheel.writestr(f"{info}/METADATA", metadata)
                wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
                wheel.writestr(f"{info}/RECORD", "")
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}"


class Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        self.server.asked.append(self.path)
        self.server.is_open.wait(60)
        return super().send_head()

    def log_message(self, *_):
        pass


@pytest.fixture
def index(tmp_path):
    with Index(tmp_path / "index") as index:
        threading.Thread(target=index.serve_forever, args=(0.01,), daemon=True).start()
        yield index
        index.is_open.set()
        index.shutdown()


@pytest.fixture
def uv_env(home, index):
    return {
        "HOME": str(home.path / "user"),
        "UV_CACHE_DIR": str(home.path / "cache"),
        "UV_DEFAULT_INDEX": index.url,
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_HTTP_RETRIES": "0",
    }


@pytest.fixture
def add(home, uv_env):
    def add(name, text, env=None, **fields):
        home.write(f"scripts/{name}.py", text)
        variables = {key: value for key, value in (uv_env | (env or {})).items() if value}
        home.add_job(name, script=f"{name}.py", env=variables, **fields)

    return add


@pytest.fixture
def without_uv(home):
    """Hides the extra from the runner, and gives jobs a PATH of their own."""
    home.write("site/uv.py", "raise ModuleNotFoundError('uv')")
    home.env["PYTHONPATH"] = str(home.path / "site")
    home.write_registry([], settings={"path": str(home.path / "bin")})


def doctor(home):
    report = home.json("doctor", exits=None)
    findings = next(each for each in report.values() if isinstance(each, list))
    lines = [each for each in findings if each["check"] == "dependencies"]
    return {each["message"].split('"')[1]: (each["status"], each["message"]) for each in lines}


def processes_in(home):
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if f"{home.path}/cache" in " ".join(each.info["cmdline"] or [])]


def test_a_script_gets_its_dependencies_and_a_second_run_asks_no_index(home, index, add):
    add("a", script("tiny"))
    assert home.run("a")["output"] == "2"
    assert index.asked
    index.asked.clear()
    assert home.run("a")["output"] == "2"
    assert not index.asked


@slow
def test_a_failed_install_has_its_own_reason(home, add):
    add("a", script("absent"), sandbox=False)
    entry = home.run("a")
    assert (entry["status"], entry["reason_code"]) == ("failed", "install_failed")
    assert "absent was not found" in entry["reason"]
    assert "Creating" not in entry["reason"] and "\n" not in entry["reason"]
    assert "sandbox" not in entry["reason"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# /// script\n# dependencies = []\nx = 1\n", 'closing "# ///" before line 3'),
        ("\n# /// script\n# dependencies = [tiny]\n# ///\n", "line 3"),
        ("# /// script\n#dependencies = []\n# ///\n", "line 2 needs a space"),
        ('# /// script\n# dependencies = "tiny"\n# ///\n', "must be a list"),
        (script("tiny=1"), "'tiny=1' is not a requirement"),
        (script(more="# requires-python = 3.11\n"), "requires-python must be"),
        (script() + script(), "second one starts on line 5"),
    ],
)
def test_a_malformed_header_names_its_mistake(text, cause):
    with pytest.raises(JobError, match=cause):
        read_header(Path("a.py"), text.encode())


@pytest.mark.parametrize(
    ("wanted", "is_allowed"),
    [
        *((each, True) for each in (f">=3.{MINOR}, <4", f"==3.{MINOR}.*", "~=3.9", "!=3.9.*")),
        *((each, False) for each in (f">=3.{MINOR + 1}", f"<3.{MINOR}", "~=3.9.0", "!=3.*")),
    ],
)
def test_requires_python_is_compared_with_our_own(wanted, is_allowed):
    text = script(more=f'# requires-python = "{wanted}"\n')
    assert read_header(Path("a.py"), text.encode()).allows_our_python == is_allowed


def test_a_script_that_python_cannot_decode_has_no_header():
    assert read_header(Path("a.py"), f"# coding: hex\n{script('tiny')}".encode()) is None


def test_a_header_inside_a_string_is_none():
    assert read_header(Path("a.py"), f"text = '''\n{script('tiny')}'''".encode()) is None


@slow
def test_validate_and_a_dry_run_install_nothing_and_report_a_malformed_header(home, index, add):
    add("a", script("tiny"))
    add("b", script("tiny tiny"))
    result = home.cli("validate", exits=None)
    assert "b.py is malformed" in result.stdout + result.stderr
    assert home.json("run", "a", "--dry-run")["argv"][-1].endswith("a.py")
    assert home.run("b")["reason_code"] == "start_failed"
    assert not index.asked and not (home.path / "cache").exists()


@slow
@pytest.mark.parametrize("code", [1, 2])
def test_the_failure_of_the_script_is_its_own(home, add, code):
    add("a", script("tiny", code=f"import tiny; raise SystemExit({code})"))
    entry = home.run("a")
    assert (entry["reason_code"], entry["reason"]) == ("exit_code", f"exit code {code}")


@slow
def test_a_changed_header_is_installed_anew(home, add):
    add("a", script("tiny==1"))
    assert home.run("a")["output"] == "1"
    home.write("scripts/a.py", script("tiny==2"))
    assert home.run("a")["output"] == "2"
    home.write("scripts/a.py", script("tiny; python_version < '3'"))
    assert "No module named 'tiny'" in home.run("a")["reason"]


@slow
@pytest.mark.parametrize(("mark", "end"), [("\ufeff", "\n"), ("", "\r\n"), ("\ufeff", " \r\n")])
def test_a_header_from_windows_is_read(home, add, mark, end):
    add("a", mark + script("tiny").replace("\n", end))
    assert home.run("a")["output"] == "2"


@slow
def test_args_workdir_and_secrets_apply_and_projects_do_not(home, index, add):
    for folder in (".", "scripts", "work"):
        home.write(f"{folder}/pyproject.toml", '[tool.uv]\nrequired-version = "<0.1"\n')
        home.write(f"{folder}/.python-version", "3.99\n")
    home.write(".env", f"UV_DEFAULT_INDEX={index.url}\n")
    code = "import os, sys, tiny; print(os.path.basename(os.getcwd()), sys.argv[1:])"
    fields = {"args": ["--help", "b c"], "workdir": "work", "secrets": ["UV_DEFAULT_INDEX"]}
    for name, more in (("a", ""), ("b", '# [tool.uv]\n# resolution = "highest"\n')):
        add(name, script("tiny", code=code, more=more), {"UV_DEFAULT_INDEX": None}, **fields)
        entry = home.run(name)
        assert entry["output"] == "work ['--help', 'b c']", entry["reason"]


@slow
def test_sources_and_a_lock_file_beside_the_script_are_used(home, index, add, uv_env):
    wheel = "tiny-1-py3-none-any.whl"
    home.write(f"scripts/{wheel}", (index.wheels / wheel).read_bytes())
    add("a", script("tiny", more=f'# [tool.uv.sources]\n# tiny = {{ path = "{wheel}" }}\n'))
    assert home.run("a")["output"] == "1"

    add("b", script("tiny"))
    newest = index.wheels / "tiny-2-py3-none-any.whl"
    newest.rename(home.path / "aside")
    argv = [sys.executable, "-m", "uv", "lock", "--no-cache", "--script", "scripts/b.py"]
    run(argv, cwd=home.path, env=uv_env, check=True)
    (home.path / "aside").rename(newest)
    assert home.run("b")["output"] == "1"


@slow
def test_a_chosen_interpreter_and_an_empty_header_run_as_before(home, index, add):
    add("a", script("absent", code=PREFIX), interpreter=sys.executable)
    add("b", f"#!{sys.executable}\n" + script("not valid", code=PREFIX))
    add("c", script(code=PREFIX, more='# requires-python = ">=3.9"\n'))
    assert [home.run(name)["output"] for name in "abc"] == [sys.prefix] * 3
    assert not index.asked


@slow
def test_our_python_stands_in_for_a_failed_install_only_if_it_has_the_versions(home, add):
    add("a", script("click>=8", code=PREFIX))
    add("b", script("click<8", code=PREFIX))
    assert home.run("a")["output"] == sys.prefix
    assert home.run("b")["reason_code"] == "install_failed"
    assert doctor(home)["a"][0] == "warning"


@slow
def test_an_unreachable_index_and_a_missing_python_are_named(home, add):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://me:s3cret-0123456789@127.0.0.1:{closed.getsockname()[1]}"
        add("a", script("tiny"), {"UV_DEFAULT_INDEX": url})
        reason = home.run("a")["reason"]
    assert "Connection refused" in reason and "s3cret" not in reason
    add("b", script("tiny", more='# requires-python = ">=3.99"\n'))
    assert "No interpreter found for Python >=3.99" in home.run("b")["reason"]


@slow
@pytest.mark.cold
def test_without_uv_only_a_script_that_cannot_run_asks_for_the_extra(home, without_uv, add):
    add("a", script("click", "absent", code=f"import click; {PREFIX}"))
    add("b", script("tiny"))
    assert home.run("a")["output"] == sys.prefix
    entry = home.run("b")
    assert entry["reason_code"] == "missing_extra" and "install it with" in entry["reason"]
    assert "install it with" in doctor(home)["a"][1]

    from uv import find_uv_bin

    (home.path / "bin").mkdir()
    os.symlink(find_uv_bin(), home.path / "bin/uv")
    assert home.run("b")["output"] == "2"


@slow
def test_two_jobs_install_one_environment_at_once(home, index, add):
    index.is_open.clear()
    for name in "ab":
        add(name, script("tiny"))
    runs = [start(home, "run", name, "--json") for name in "ab"]
    wait_until(lambda: index.asked and len(processes_in(home)) >= 3)
    index.is_open.set()
    assert [json.loads(each.communicate()[0])["output"] for each in runs] == ["2", "2"]
    assert index.asked.count("/tiny/") == 1


@slow
@pytest.mark.cold
@pytest.mark.parametrize("status", ["timeout", "cancelled"])
def test_a_stopped_install_leaves_no_process_and_is_repeated(home, index, add, status):
    index.is_open.clear()
    add("a", script("tiny"), timeout=3 if status == "timeout" else 60)
    running = start(home, "run", "a", "--json")
    wait_until(lambda: index.asked)
    assert processes_in(home)
    if status == "cancelled":
        home.cli("cancel", "a")
    assert json.loads(running.communicate()[0])["status"] == status
    assert not processes_in(home)
    index.is_open.set()
    assert home.run("a")["output"] == "2"


@slow
def test_doctor_installs_what_this_host_will_run(home, index, add):
    add("good", script("tiny"))
    add("bad", script("absent"))
    add("shebang", "#!/usr/bin/env python3\n" + script("tiny"))
    add("paused", script("absent"), enabled=False)
    add("remote", script("absent"), queue="gpu")
    found = doctor(home)
    statuses = {name: status for name, (status, _) in found.items()}
    assert statuses == {"good": "ok", "bad": "error", "shebang": "note"}
    assert "absent was not found" in found["bad"][1]
    index.asked.clear()
    assert home.run("good")["output"] == "2" and not index.asked


@slow
@pytest.mark.cold
def test_doctor_gives_up_on_a_slow_install(home, index, add):
    module = "runner_builtins.executors.dependencies"
    home.write("plugins/hurry.py", f"from {module} import doctor\ndoctor.SECONDS = 2\n")
    index.is_open.clear()
    add("a", script("tiny"))
    status, message = doctor(home)["a"]
    assert status == "warning" and "within 2s" in message
    wait_until(lambda: not processes_in(home), 5)


@slow
@needs_sandbox
def test_a_sandbox_uses_what_doctor_installed_or_installs_if_it_may(home, add):
    add("a", script("tiny"), sandbox=True)
    entry = home.run("a")
    assert entry["reason_code"] == "install_failed" and "runner doctor" in entry["reason"]
    assert doctor(home)["a"][0] == "ok"
    assert home.run("a")["output"] == "2"
    add("b", script("tiny==1"), {"UV_CACHE_DIR": "state/uv"}, sandbox={"network": True})
    assert doctor(home)["b"][0] == "note" and not (home.path / "state/uv").exists()
    assert home.run("b")["output"] == "1"
    add("c", script("click", code=PREFIX), sandbox=True)
    assert home.run("c")["output"] == sys.prefix


@slow
@needs_sandbox
def test_doctor_builds_nothing_for_a_sandboxed_job(home, index, add):
    (index.wheels / "tiny-3.tar.gz").write_bytes(b"")
    add("a", script("tiny==3"), sandbox=True)
    assert doctor(home)["a"][0] == "error"
    assert index.asked == ["/tiny/"]
