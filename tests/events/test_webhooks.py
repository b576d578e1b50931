import hmac
import json
import os
import random
import shlex
import shutil
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlencode

import psutil
import pytest
import requests
from standardwebhooks import Webhook

from support.helpers import lines, sql, start, wait_until, wait_until_settled, workers

SECRET = "whsec_" + "c2VjcmV0" * 4
BEARER = {"Authorization": f"Bearer {SECRET}"}
NAME = "déploy now"


@pytest.fixture
def hooked(home):
    home.write(".env", f"HOOK={SECRET}")
    show = 'echo "$(cat "$RUNNER_EVENT" | tr -d "\\\\")" >> events'
    home.add_job(NAME, command=show, triggers=[{"webhook": {"secret": "HOOK"}}])
    home.add_job("plain", command="true")


@contextmanager
def listening(home):
    with start(home, "listen", "--port", "0") as listener:
        try:
            yield listener.stdout.readline().strip().removesuffix("JOB")
        finally:
            listener.terminate()


def post(url, body="", headers=BEARER):
    with requests.Session() as session:
        session.trust_env = False
        return session.post(url, data=body, headers=headers, timeout=20)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def github(body, delivery, secret=SECRET):
    signature = hmac.new(secret.encode(), body.encode(), "sha256").hexdigest()
    about = {"X-GitHub-Delivery": delivery, "X-GitHub-Event": "push"}
    return about | {"X-Hub-Signature-256": f"sha256={signature}"}


def standard(body, delivery, age=0):
    sent = datetime.now(UTC) - timedelta(seconds=age)
    signature = Webhook(SECRET).sign(delivery, sent, body)
    about = {"webhook-id": delivery, "webhook-timestamp": str(int(sent.timestamp()))}
    return about | {"webhook-signature": f"v1,b2xk {signature}"}


def test_each_kind_of_sender_is_heard_once_and_strangers_learn_nothing(home, hooked):
    body, form = '{"n": 1}', urlencode({"payload": '{"n": 2}'})
    with listening(home) as base:
        url = base + quote(NAME)
        sent = [
            (body, github(body, "a")),
            (form, github(form, "b")),
            (body, standard(body, "c")),
            ("text", BEARER | {"Idempotency-Key": "d"}),
        ]
        answers = [post(url, *each) for each in sent * 2]
        assert {each.status_code for each in answers} == {202}
        assert [each.json()["duplicate"] for each in answers] == [False] * 4 + [True] * 4

        refused = [
            post(url, body, {}),
            post(url, body, {"Authorization": "Bearer é"}),
            post(url, body, github(body, "e", "other")),
            post(url, '{"n": 3}', github(body, "f")),
            post(url, body, standard(body, "g", age=400)),
            post(url, body, standard(body, "h") | {"webhook-id": "i"}),
            post(base + "plain"),
            post(base + "unknown"),
        ]
        assert len({(each.status_code, each.text) for each in refused}) == 1
        assert refused[0].status_code == 401
        assert post(url, b"\xff").status_code == 415
        assert post(url, '"' * 600_000).status_code == 413
        wait_until(lambda: len(lines(home, "events")) == 4)

        home.cli("pause", NAME)
        assert post(url).status_code == 409
        home.write(".env", "")
        assert post(url, headers={"Authorization": "Bearer "}).status_code == 401
    found = [json.loads(line) for line in lines(home, "events")]
    assert {each["key"]: each["data"] for each in found} == {
        "a": {"n": 1},
        "b": {"n": 2},
        "c": {"n": 1},
        "d": "text",
    }
    home.cli("resume", NAME)
    assert ".env has no HOOK" in home.cli("status", exits=1).stdout


@pytest.mark.slow
def test_a_body_over_the_limit_is_refused_before_it_is_sent(home, hooked):
    with listening(home) as base:
        port = int(base.split(":")[2].split("/")[0])
        with socket.create_connection(("127.0.0.1", port), timeout=5) as client:
            client.sendall(b"POST /hooks/x HTTP/1.1\r\nHost: x\r\nContent-Length: 9999999\r\n\r\n")
            assert b" 413 " in client.recv(100)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("systemd-socket-activate"), reason="needs systemd")
def test_the_socket_unit_starts_a_listener_that_exits_when_idle(home, hooked, tmp_path):
    port = free_port()
    units = home.json("install", "--listen", "--port", str(port), "--print")["entries"]
    files = [tmp_path / os.path.basename(path) for path in units]
    for file, text in zip(files, units.values(), strict=True):
        file.write_text(text)
    verified = subprocess.run(["systemd-analyze", "verify", *files], capture_output=True, text=True)
    assert (verified.returncode, verified.stderr) == (0, "")

    pairs = (line.split("=", 1) for text in units.values() for line in text.splitlines())
    unit = dict(pair for pair in pairs if len(pair) == 2)
    argv = ["systemd-socket-activate", "-l", unit["ListenStream"], *shlex.split(unit["ExecStart"])]
    with subprocess.Popen([*argv, "--idle=1s"], env=home.env, stderr=subprocess.PIPE) as systemd:
        try:
            assert b"Listening" in systemd.stderr.readline()
            assert post(f"http://127.0.0.1:{port}/hooks/{quote(NAME)}").status_code == 202
            assert systemd.wait(20) == 0
        finally:
            systemd.kill()
    wait_until(lambda: lines(home, "events"))


@pytest.mark.slow
@pytest.mark.cold
@pytest.mark.timeout(400)
def test_a_thousand_events_sent_twice_among_kills_start_a_thousand_runs(home, hooked):
    rng, port, keys = random.Random(16), free_port(), [f"k{n}" for n in range(1000)]
    listeners, kills = [], 0

    def send(key):
        """As a real sender does, until it has its 202."""
        if int(key[1:]) % 50 == 0:
            key = f"by command {key}"
            return wait_until(
                lambda: not home.cli("trigger", NAME, "--key", key, exits=None).returncode
            )
        while time.monotonic() < deadline:
            with suppress(requests.RequestException):
                url = f"http://127.0.0.1:{port}/hooks/{quote(NAME)}"
                if post(url, key, BEARER | {"Idempotency-Key": key}).status_code == 202:
                    return True
            time.sleep(0.05)
        return False

    deadline, twice = time.monotonic() + 280, rng.sample(keys * 2, 2000)
    with ThreadPoolExecutor(8) as senders:
        sending = [senders.submit(send, key) for key in twice]
        try:
            while not all(each.done() for each in sending):
                listeners.append(start(home, "listen", "--port", str(port)))
                time.sleep(rng.uniform(1, 3))
                for victim in [listeners[-1], *(w for w in workers(home) if rng.random() < 0.7)]:
                    with suppress(psutil.Error):
                        victim.send_signal(signal.SIGKILL)
                        kills += 1
                listeners[-1].communicate()
                home.cli("tick")
        finally:
            listeners[-1].kill()
    assert all(each.result() for each in sending) and kills > 3
    wait_until(
        lambda: (
            home.cli("tick", "--wait")
            and not sql(home, "SELECT 1 FROM runs WHERE finished_at IS NULL")
        ),
        100,
    )
    wait_until_settled(home)

    runs = home.history()
    assert len(runs) == 1000 and {run["attempt"] for run in runs} == {1}
    assert {run["status"] for run in runs} <= {"ok", "interrupted"}
    # A run whose worker was killed may or may not have reached its script, and is not repeated.
    witnessed = [json.loads(line)["key"] for line in lines(home, "events") if line]
    assert len({*witnessed}) == len(witnessed) >= sum(run["status"] == "ok" for run in runs) > 900
