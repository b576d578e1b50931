"""What the fakes share: decoding requests, recording messages and injecting faults."""

import email
import email.policy
import itertools
import json
import threading
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from support.web import Site


@dataclass
class Received:
    chat: str
    thread: str | None
    raw: str
    text: str
    links: list
    styles: list
    pings: list
    files: dict
    payload: dict
    at: float = field(default_factory=time.monotonic)
    id: str | None = None
    edits: list = field(default_factory=list)


class Refusal(Exception):
    def __init__(self, reason, answer):
        super().__init__(reason)
        self.reason, self.answer = reason, answer


def json_answer(status, body, headers=None):
    return (
        status,
        {"Content-Type": "application/json", **(headers or {})},
        json.dumps(body).encode(),
    )


def html_answer(status, title):
    return status, {"Content-Type": "text/html"}, f"<html><h1>{title}</h1></html>".encode()


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


def is_true(value):
    """Forms carry booleans as words."""
    return str(value).lower() in ("true", "1")


def structured(value):
    """Forms carry lists and objects as JSON."""
    return json.loads(value) if isinstance(value, str) else value


def path_of(request):
    return urlsplit(request.path).path


def query_of(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def is_json(request):
    return request.headers.get_content_type() == "application/json"


def json_object(source):
    fields = json.loads(source)
    if not isinstance(fields, dict):
        raise ValueError("not a JSON object")
    json.dumps(fields, ensure_ascii=False).encode()  # Raises on a lone surrogate.
    return fields


def decode(request):
    """The body's fields, and its uploads as {field: (file name, bytes)}."""
    if not request.body:
        return {}, {}
    match request.headers.get_content_type():
        case "application/json":
            return json_object(request.body), {}
        case "application/x-www-form-urlencoded":
            pairs = parse_qsl(request.body.decode(), keep_blank_values=True, errors="strict")
            return dict(pairs), {}
        case "multipart/form-data":
            return decode_multipart(request)
    raise ValueError("unsupported content type")


def decode_multipart(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    form = email.message_from_bytes(head + request.body, policy=email.policy.HTTP)
    if form.defects:
        raise ValueError("broken multipart body")
    fields, uploads = {}, {}
    for part in form.iter_parts():
        name = part.get_param("name", header="Content-Disposition")
        content = part.get_payload(decode=True)
        if part.get_filename():
            uploads[name] = part.get_filename(), content
        else:
            fields[name] = content.decode()
    return fields, uploads


class Service(Site):
    """A subclass supplies `route(request)`, `malformed(reason)` and its own fault makers.

    A fault is a function that answers in the service's place. It is given the request and
    `accept`, which validates and records the message if called.
    """

    def __init__(self):
        super().__init__()
        self.messages = []
        self.refused = []
        self.faults = []
        self.fault_for = None
        self.lock = threading.RLock()
        self.serials = itertools.count(1001)

    def answer(self, request):
        try:
            return self.route(request)
        except Refusal as error:
            refusal = error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # A missing or mistyped field must not pass for a dropped connection.
            refusal = self.malformed(repr(error))
        self.refused.append((request, refusal.reason))
        return refusal.answer

    def post(self, request, handler, *arguments):
        """Answer a request that posts a message, unless a fault gets in the way."""

        def accept():
            with self.lock:
                return handler(*arguments)

        try:
            fault = self.faults.pop(0)
        except IndexError:
            fault = self.fault_for(request) if self.fault_for else None
        return fault(request, accept) if fault else accept()

    def record(self, chat, thread, raw, seen, files, payload, message_id=None):
        """Keep an accepted message and return it."""
        styles = [(kind, visible(text)) for kind, text in seen.styles]
        pings = list(dict.fromkeys(seen.pings))
        text = visible(seen.text)
        received = Received(
            chat, thread, raw, text, seen.links, styles, pings, files, payload, id=message_id
        )
        self.messages.append(received)
        return received

    def bad_gateway(self):
        return answering(html_answer(502, "502 Bad Gateway"))

    def hang_up(self):
        return answering(None)

    def accept_then_hang_up(self):
        def fault(_request, accept):
            accept()

        return fault

    def accept_then_stall(self):
        def fault(_request, accept):
            accept()
            self.closing.wait()

        return fault


def answering(answer):
    return lambda _request, _accept: answer


def visible(text):
    return text.replace("\N{ZERO WIDTH SPACE}", "").replace("\N{WORD JOINER}", "")
