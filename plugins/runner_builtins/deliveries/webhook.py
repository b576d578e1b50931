"""`webhook:URL`: each message as JSON, signed as the Standard Webhooks specification says."""

import json
import time

from runner.api import Message, check_url, delivery, without_terminal_codes


@delivery("webhook", check=check_url)
def post(message: Message) -> None:
    """Posts JSON to a URL."""
    import hmac
    from base64 import b64decode, b64encode

    files = [{"name": file.name, "base64": b64encode(file.data).decode()} for file in message.files]
    about = {"id": message.key, "kind": message.kind, "job": message.job, "run": message.run_id}
    text = message.target.redact(without_terminal_codes(message.text))
    content = {"format": message.format, "text": text, "files": files}
    body = json.dumps(about | {"slot": message.slot.isoformat()} | content).encode()

    now = str(int(time.time()))
    headers = {"Content-Type": "application/json", "webhook-id": message.key}
    headers["webhook-timestamp"] = now
    if secret := message.target.variable("WEBHOOK_SECRET"):
        encoded = secret.removeprefix("whsec_")
        key = secret.encode() if encoded == secret else b64decode(encoded + "==")
        signature = hmac.digest(key, f"{message.key}.{now}.".encode() + body, "sha256")
        headers["webhook-signature"] = f"v1,{b64encode(signature).decode()}"
    reply = message.target.http.request("POST", message.address, data=body, headers=headers)
    if not reply.ok or reply.json.get("ok") is False:
        raise reply.error()
