"""The installers, against stand-ins for `crontab`, `systemctl` and `launchctl`."""

import os
import plistlib
import shutil
import subprocess
from itertools import count
from types import SimpleNamespace

import pytest

from runner.base.errors import RunnerError
from runner.base.home import Home
from runner.cli.installers import launchd, systemd

CRONTAB = """#!/bin/sh
[ -e "$HOME/denied" ] && { echo "You are not allowed to use this program" >&2; exit 1; }
[ "$1" = - ] && exec cat > "$HOME/crontab"
cat "$HOME/crontab" 2>/dev/null || { echo "no crontab for you" >&2; exit 1; }
"""
RECORDER = '#!/bin/sh\necho "$@" >> "$HOME/calls"\n'


@pytest.fixture
def home(new_home):
    home = new_home("it's 100% my $home")
    for name, text in {"crontab": CRONTAB, "systemctl": RECORDER, "launchctl": RECORDER}.items():
        home.write(f"bin/{name}", text).chmod(0o755)
    home.env["PATH"] = f"{home.path}/bin:{home.env['PATH']}"
    return home


def test_cron_keeps_other_lines_byte_for_byte_and_installs_once(home):
    others = b"MAILTO=me\r\n# caf\xe9\n\n0 3 * * * backup # tickrunner 00000000"
    crontab = home.write("crontab", others)
    home.cli("install", "--cron")
    once = crontab.read_bytes()
    home.cli("install", "--cron")
    ours = home.cli("install", "--cron", "--print").stdout.encode()
    assert crontab.read_bytes() == once == others + b"\n" + ours
    assert home.json("uninstall", "--cron") == {"removed": ["cron"]}
    assert crontab.read_bytes() == others + b"\n"
    assert home.json("uninstall", "--cron") == {"removed": []}


def test_the_cron_line_ticks_the_home_from_an_empty_environment(home):
    home.add_job("a", schedule="* * * * *", command="true")
    home.cli("install", "--cron")
    command = home.read("crontab").split(maxsplit=5)[5]
    assert "%" not in command.replace(r"\%", "")
    subprocess.run(["/bin/sh", "-c", command.replace(r"\%", "%")], env={}, cwd="/", check=True)
    assert len(home.history()) == 1


def test_a_crontab_that_cannot_be_read_is_not_overwritten(home):
    home.write("crontab", "0 3 * * * backup\n")
    home.write("denied", "")
    assert "not allowed" in home.cli("install", "--cron", exits=1).stderr
    assert home.read("crontab") == "0 3 * * * backup\n"


def test_systemd_units_are_enabled_and_removed(home, monkeypatch):
    for name in ("PATH", "HOME"):
        monkeypatch.setenv(name, home.env[name])
    monkeypatch.setattr(systemd, "_unit_folder", lambda: home.path / "units")
    installer = systemd.Systemd(Home(home.path))
    installer.install()
    service, timer = sorted((home.path / "units").iterdir())
    assert "KillMode=process" in service.read_text() and "100%% my $$home" in service.read_text()
    assert f"enable --now {timer.name}" in home.read("calls")
    installer.uninstall()
    assert os.listdir(home.path / "units") == [] and "disable --now" in home.read("calls")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_units(home, tmp_path):
    units = home.json("install", "--systemd", "--print")["entries"]
    units |= home.json("install", "--systemd", "--worker", "--queue", "a", "--print")["entries"]
    for path, text in units.items():
        (tmp_path / os.path.basename(path)).write_text(text)
    files = [str(tmp_path / os.path.basename(path)) for path in units]
    result = subprocess.run(["systemd-analyze", "verify", *files], capture_output=True, text=True)
    assert result.returncode == 0 and "tickrunner" not in result.stderr


def test_the_launchd_agent_lets_workers_outlive_the_tick(home):
    [path] = home.json("install", "--launchd")["entries"]
    agent = plistlib.loads(home.read(path).encode())
    assert agent["ProgramArguments"][-3:] == ["--home", str(home.path), "tick"]
    assert agent["AbandonProcessGroup"] and "bootstrap" in home.read("calls")
    home.cli("uninstall", "--launchd")
    assert not os.path.exists(path)


def test_a_workers_service_restarts_and_is_apart_from_the_tick(home, monkeypatch):
    monkeypatch.setenv("PATH", home.env["PATH"])
    monkeypatch.setenv("HOME", home.env["HOME"])
    monkeypatch.setattr(systemd, "_unit_folder", lambda: home.path / "units")
    systemd.SystemdWorker(Home(home.path), ["worker", "--queue=gpu"]).install()
    [unit] = (home.path / "units").iterdir()
    assert '"worker" "--queue=gpu"\nRestart=always' in unit.read_text()
    assert f"restart {unit.name}" in home.read("calls")

    [tick] = home.json("install", "--launchd")["entries"]
    [path] = home.json("install", "--launchd", "--worker", "--queue", "gpu")["entries"]
    agent = plistlib.loads(home.read(path).encode())
    assert agent["KeepAlive"] and agent["ProgramArguments"][-2:] == ["worker", "--queue=gpu"]
    home.cli("uninstall", "--launchd", "--worker")
    assert os.path.exists(tick) and not os.path.exists(path)
    for wrong in (["--worker"], ["--queue", "a"], ["--cron", "--worker", "--queue", "a"]):
        home.cli("install", "--print", *wrong, exits=2)


def test_one_job_that_runs_out_of_memory_does_not_stop_the_worker(home):
    [unit] = systemd.SystemdWorker(Home(home.path), ["worker"]).entries().values()
    assert "\nOOMPolicy=continue\n" in unit.partition("[Service]")[2].partition("[Install]")[0]


@pytest.mark.parametrize(
    ("bootout", "refusals", "tries", "is_installed"),
    [(0, 2, 3, True), (0, 99, 6, False), (3, 99, 1, False)],
)
def test_launchd_is_given_time_to_unload(home, monkeypatch, bootout, refusals, tries, is_installed):
    launchctl = f"""#!/bin/sh
        [ "$1" = bootout ] && exit {bootout}
        echo >> "$HOME/tries"
        [ $(wc -l < "$HOME/tries") -gt {refusals} ] || {{ echo "Bootstrap failed: 5" >&2; exit 5; }}
    """
    home.write("bin/launchctl", launchctl).chmod(0o755)
    for name in ("PATH", "HOME"):
        monkeypatch.setenv(name, home.env[name])
    clock = SimpleNamespace(monotonic=count(step=5).__next__, sleep=lambda _: None)
    monkeypatch.setattr(launchd, "time", clock, raising=False)
    installer = launchd.LaunchdWorker(Home(home.path), ["worker"])
    if is_installed:
        installer.install()
    else:
        with pytest.raises(RunnerError, match="Bootstrap failed"):
            installer.install()
    assert (len(home.read("tries")), installer.is_installed()) == (tries, is_installed)
