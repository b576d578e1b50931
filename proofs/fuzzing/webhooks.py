"""Requests to the webhooks' application, which is called without a server."""

import hmac
import io
import json
import time
from base64 import b64encode
from contextlib import contextmanager

from hypothesis import strategies as st

from fuzzing.engine import Fuzzer, promptly
from fuzzing.grammar import damaged, mostly, one_of, roughly
from fuzzing.homes import home_with
from runner.features.events.webhooks import Webhooks
from runner.ledger.database import Ledger

_KEY = b"a key of more than sixteen bytes"
_SECRET = b64encode(_KEY).decode()
_BODY = st.sampled_from(
    [
        *('{"ref": "main", "n": [1, 2.5, null]}', "plain text", "", "payload=%7B%22a%22%3A1%7D"),
        *('["\\ud800", NaN, 1e999]', '{"\\udfff": 1}', f"[{'9' * 30}]", f"[{'9' * 5000}]"),
        *("[" * 300 + "]" * 300, "[" * 5000 + "]" * 5000, "\ufeff{}", "\udcff", "payload=%ff"),
    ]
)
_REQUESTS = st.fixed_dictionaries(
    {
        "path": mostly("/hooks/a", roughly(st.sampled_from(["/hooks/b", "/hooks/a/", "/"]))),
        "body": roughly(_BODY),
        "id": roughly(st.sampled_from(["msg_1", "72d3162e-cc78", "é", ""]), odds=1),
        "sender": st.sampled_from(["github", "standard", "bearer"]),
        "age": mostly(0, st.sampled_from([200, 400, -400, 10**400])),
        # What is wrong with the proof: its secret, the body that it is for, or all of it.
        "flaw": one_of(None, None, None, "secret", "body", "proof"),
        "proof": damaged(st.sampled_from(["sha256=00", "v1,AAAA v1,", "Bearer ", "1893456000"])),
    }
)


def _headers(case, body):
    key = _KEY + b"!" * (case["flaw"] == "secret")
    secret, body = b64encode(key), body + b" " * (case["flaw"] == "body")
    delivery, sent_at = _as_sent(case["id"]), int(time.time()) - case["age"]
    if case["sender"] == "github":
        proof = {"X_HUB_SIGNATURE_256": f"sha256={hmac.digest(secret, body, 'sha256').hex()}"}
        about = {"X_GITHUB_DELIVERY": delivery, "X_GITHUB_EVENT": "push"}
    elif case["sender"] == "standard":
        signed = hmac.digest(key, f"{delivery}.{sent_at}.".encode("latin-1") + body, "sha256")
        proof = {"WEBHOOK_SIGNATURE": f"v1,old v1,{b64encode(signed).decode()}"}
        proof["WEBHOOK_TIMESTAMP"], about = str(sent_at), {"WEBHOOK_ID": delivery}
    else:
        proof, about = {"AUTHORIZATION": f"Bearer {secret.decode()}"}, {"IDEMPOTENCY_KEY": delivery}
    if case["flaw"] == "proof":
        proof = dict.fromkeys(proof, _as_sent(case["proof"]))
    return {f"HTTP_{name}": value for name, value in (proof | about).items()}


def _as_sent(text):
    """A server strips a header, and gives its bytes as Latin-1."""
    return text.encode().decode("latin-1").strip()


def _is_proven(case):
    is_late = case["sender"] == "standard" and abs(case["age"]) > 300
    harmless = (None, "body") if case["sender"] == "bearer" else (None,)
    return case["flaw"] in harmless and not is_late and case["path"] == "/hooks/a"


@contextmanager
def _checker(folder):
    hook = {"name": "a", "command": "true", "triggers": {"webhook": {"secret": "SECRET"}}}
    jobs = [hook, {"name": "b", "command": "true"}]
    home = home_with(folder / "home", jobs, f"SECRET={_SECRET}\n")
    application = Webhooks(home, lambda: None)

    def post(case):
        body, statuses = case["body"].encode(errors="surrogateescape"), []
        request = {"PATH_INFO": _as_sent(case["path"]), "REQUEST_METHOD": "POST"}
        request |= {"wsgi.input": io.BytesIO(body), **_headers(case, body)}
        with promptly():
            [answer] = application(request, lambda status, _: statuses.append(int(status[:3])))
        return statuses[0], json.loads(answer)

    def check(case):
        case = case | {"path": case["path"].strip()}
        status, answer = post(case)
        expected = (202, 400, 413, 415, 429) if _is_proven(case) else (401, 404)
        assert status in expected, f"the answer is {status} {answer}"
        if status == 202 and answer["id"]:
            with Ledger(home, read_only=True) as ledger:
                assert json.loads(ledger.runs.payload(answer["id"]))["key"] == answer["key"]
            assert not _as_sent(case["id"]) or post(case)[1]["duplicate"], "it is stored twice"
        return status == 202

    yield check


FUZZERS = {"webhooks": Fuzzer(_REQUESTS, _checker)}
