"""No message waits behind a server or a file that has nothing to do with it."""

import os
import socket
import threading
from contextlib import suppress

import pytest

from runner.api import DeliveryError
from runner.http import Client
from support.agents import alerts
from support.chats import QUICK, texts
from support.helpers import at, lines

BEGINNINGS = {
    "headers": b"HTTP/1.1 200 OK\r\nX-Slow: ",
    "body": b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n",
}


@pytest.fixture(params=BEGINNINGS)
def trickling_url(request):
    """A server that never ends its reply, and never pauses for long."""

    def serve():
        with suppress(OSError):
            while True:
                threading.Thread(target=trickle, args=server.accept()[:1], daemon=True).start()

    def trickle(connection):
        with connection, suppress(OSError):
            connection.sendall(BEGINNINGS[request.param])
            while not ended.wait(0.02):
                connection.sendall(b"x")

    ended = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}/"
        ended.set()
        server.shutdown(socket.SHUT_RDWR)


@pytest.mark.slow
def test_every_request_has_a_total_deadline(trickling_url):
    with pytest.raises(DeliveryError, match="unconfirmed"):
        Client(0.1, {}).request("GET", trickling_url)
    for address in (None, "127.0.0.1"):
        with pytest.raises(TimeoutError):
            Client(20, {}).fetch("GET", trickling_url, timeout=0.1, address=address)


@pytest.mark.slow
def test_a_trickling_server_fails_a_check_and_raises_the_alert_for_a_message(home, trickling_url):
    jobs = [
        {"name": "a", "command": "echo news", "deliver": f"webhook:{trickling_url}"},
        {"name": "b", "collector": "http_check", "params": {"url": trickling_url, "timeout": 0.3}},
    ]
    settings = {"send_timeout": 0.3, "alert": "file:alerts"}
    home.write_registry(jobs, settings=settings, defaults={"schedule": "0 8 * * *"})
    assert home.tick(at("08:00"))[0]["reason_code"] == "unreachable"
    home.tick(at("09:01"))
    assert "is still waiting" in alerts(home)[-1]


@pytest.mark.slow
def test_a_delivery_that_never_returns_is_given_up(home):
    os.mkfifo(home.path / "pipe")
    job = {"name": "a", "schedule": "0 8 * * *", "command": "echo news", "deliver": "file:pipe"}
    home.write_registry([job], settings={"send_timeout": 0.1})
    assert "did not end within" in home.tick(at("08:00"))[0]["deliveries"][0]["error"]


def test_an_alert_does_not_queue_behind_the_targets_other_messages(home, receiver):
    receiver.fault_for = lambda request: b"news" in request.body and receiver.server_error()
    jobs = [
        {"name": "a", "schedule": "0 8 * * *", "command": "echo news"},
        {"name": "b", "schedule": "1 8 * * *", "command": "false"},
    ]
    target = f"webhook:{receiver.url}"
    home.write_registry(jobs, settings=QUICK | {"alert": target}, defaults={"deliver": target})
    home.tick(at("08:00"))
    home.tick(at("08:01"))
    [alert] = texts(receiver)
    assert '"b" failed' in alert


@pytest.mark.slow
def test_one_failing_file_holds_up_only_its_own_messages(home):
    blocker = home.write("out/a", "a file where a folder is needed")
    defaults = {"schedule": "* * * * *", "deliver": "file:out/{job}/log"}
    command = 'echo "${RUNNER_SLOT#*T08:}"'
    jobs = [{"name": name, "command": command} for name in "ab"]
    home.write_registry(jobs, defaults=defaults, settings={"alert": "file:alerts"})
    for clock in ("08:00", "09:01", "09:02"):
        home.tick(at(clock))
    assert len(lines(home, "out/b/log")) == 3 and "works again" not in home.read("alerts")
    blocker.unlink()
    home.cli("outbox", "retry", "--all")
    assert lines(home, "out/a/log") == lines(home, "out/b/log")


@pytest.mark.slow
def test_one_outage_ends_in_one_notice(home, receiver):
    job = {"name": "a", "schedule": "0 * * * *", "command": "echo news"}
    jobs = [job | {"deliver": f"webhook:{receiver.url}"}]
    home.write_registry(jobs, settings=QUICK | {"alert": "file:alerts"})
    receiver.faults.append(receiver.bad_request())
    receiver.fault_for = lambda _: receiver.server_error()
    for clock in ("08:00", "09:00", "10:01"):
        home.tick(at(clock))
    receiver.fault_for = None
    home.tick(at("10:30"))
    assert len(alerts(home)) >= 2 and home.read("alerts").count("works again") == 1
