"""Events come by `runner trigger`, as files and as webhooks, and senders repeat themselves."""

import socket
from collections import Counter
from contextlib import suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from threading import Thread

from ..world import WEBHOOK_SECRET
from .scenario import Scenario

KINDS = ("trigger", "file", "webhook")


class Events(Scenario):
    guarantee = "event_runs_once"
    chance = 0.06

    def define(self):
        self._inbox = self.world.home.with_name("inbox")
        self._inbox.mkdir()
        # We hold the socket, as systemd would, so a request waits for the next listener.
        self._socket = self.world.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._sent = {kind: [] for kind in KINDS}
        self._requests, self._accepted = [], set()
        self._steps = self._sent_again = 0
        return [
            self.job("on-trigger", schedule=False),
            self.job("on-file", schedule=False, triggers={"file": f"{self._inbox}/*"}),
            self.job("on-webhook", schedule=False, triggers={"webhook": {"secret": "SECRET"}}),
        ]

    def step(self):
        self._steps += 1
        kind = KINDS[self._steps % len(KINDS)]
        sent = self._sent[kind]
        if kind != "file" and sent and self.rng.random() < 0.35:
            self._send(kind, self.rng.choice(sent[-3:]))
            self._sent_again += 1
        else:
            sent.append(f"event-{self._steps}")
            self._send(kind, sent[-1])

    def calm_down(self):
        """Only what was never confirmed is sent again, so a confirmed event that is lost shows."""
        self._wait()
        for kind in ("trigger", "webhook"):
            for key in set(self._sent[kind]) - self._accepted:
                self._send(kind, key)
        self._wait()
        self.world.run("tick", "--wait")  # A file must be seen by two ticks.

    def violations(self, evidence):
        yield from self.repeats()
        for kind, keys in self._sent.items():
            job = f"on-{kind}"
            entries, started = evidence.entries_of(job), self.notes("start", job)
            if len(entries) != len(keys):
                yield f"{len(keys)} events for {job} have {len(entries)} entries"
            # A run may be killed before its first note, but then it must say so.
            runs = {each.run for each in started}
            killed = [e for e in entries if e["status"] in ("interrupted", "failed", "timeout")]
            unstarted = set(keys) - {each.detail for each in started}
            if len(unstarted) != sum(each["id"] not in runs for each in killed):
                yield f"not all of {sorted(unstarted)} have a run that was killed"
            yield from self.one_message_for_each_success(evidence, job)

    def repeats(self):
        starts = Counter(each.detail for each in self.notes("start"))
        return [f"{key} started {count} times" for key, count in starts.items() if count > 1]

    def exercised(self):
        ran = {f"{kind} events": len(self.notes("start", f"on-{kind}")) for kind in KINDS}
        return ran | {"sent again": self._sent_again}

    def _send(self, kind, key):
        processes = self.havoc.processes
        if kind == "file":
            (self._inbox / key).write_text(key)
        elif kind == "trigger":
            confirm = partial(self._accepted.add, key)
            processes.start("trigger", "on-trigger", "--key", key, on_success=confirm)
        else:
            processes.listen_on(self._socket)
            self._requests.append(Thread(target=self._post, args=[key]))
            self._requests[-1].start()

    def _post(self, key):
        headers = {"Authorization": f"Bearer {WEBHOOK_SECRET}", "Idempotency-Key": key}
        connection = HTTPConnection(*self._socket.getsockname(), timeout=120)
        with suppress(OSError, HTTPException):  # The listener was killed.
            connection.request("POST", "/hooks/on-webhook", key, headers)
            if connection.getresponse().status == 202:
                self._accepted.add(key)
        connection.close()

    def _wait(self):
        processes = self.havoc.processes
        while any(each.is_alive() for each in self._requests):
            processes.listen_on(self._socket)
            self.havoc.beat({})
        self.havoc.wait_for_processes()
