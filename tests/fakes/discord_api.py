"""What the Discord fake's sending and reading sides share."""

import re

from fakes.service import Refusal, decode, json_answer, json_object

BOT = {"id": "1100000000000000001", "username": "tick", "bot": True}
GUILD = "1100000000000000002"
MIB = 1024 * 1024
NO_PREVIEWS, SILENT = 4, 4096


def refusal(status, code, message):
    return Refusal(message, json_answer(status, {"code": code, "message": message}))


def invalid(field, why):
    errors = {field: {"_errors": [{"code": "BASE_TYPE_INVALID", "message": why}]}}
    body = {"code": 50035, "message": "Invalid Form Body", "errors": errors}
    return Refusal(f"{field}: {why}", json_answer(400, body))


def read_body(request):
    try:
        fields, uploads = decode(request)
        if "payload_json" in fields:
            fields = json_object(fields["payload_json"])
    except ValueError:
        raise refusal(400, 50109, "The request body contains invalid JSON.") from None
    if len(request.body) > 25 * MIB or any(len(data) > 10 * MIB for _, data in uploads.values()):
        raise refusal(413, 40005, "Request entity too large")
    if len(uploads) > 10 or not all(re.fullmatch(r"files\[\d+\]", name) for name in uploads):
        raise invalid("files", "Must be at most 10 parts named files[n].")
    for attachment in fields.get("attachments") or []:
        part = f"files[{attachment['id']}]"
        if part not in uploads:
            raise invalid("attachments", "Attachment data not found.")
        name, data = uploads[part]
        uploads[part] = attachment.get("filename", name), data
    return fields, dict(uploads.values())


def check_message(fields, files):
    content = fields.get("content") or ""
    if fields.get("embeds"):
        raise invalid("embeds", "The fake does not read embeds.")
    if not content.strip() and not files:
        raise refusal(400, 50006, "Cannot send an empty message")
    if len(content) > 2000:
        raise invalid("content", "Must be 2000 or fewer in length.")
    if len(str(fields.get("nonce", ""))) > 25:
        raise invalid("nonce", "Must be 25 or fewer in length.")
    if int(fields.get("flags") or 0) & ~(NO_PREVIEWS | SILENT):
        raise invalid("flags", "Holds a flag that cannot be set.")
    return content


def pings_in(content, allowed):
    """Only allowed_mentions is trusted to disarm a mention; code and backslashes are not."""
    parse = allowed.get("parse") or []
    if not set(parse) <= {"everyone", "roles", "users"}:
        raise invalid("allowed_mentions", "Unknown kind of mention.")
    if any(kind in parse and allowed.get(kind) for kind in ("roles", "users")):
        raise invalid("allowed_mentions", "parse and a list of ids are mutually exclusive.")
    pings = []
    for mention in re.finditer(r"@everyone|@here|<@([!&]?)(\d+)>", content):
        kind = {None: "everyone", "&": "roles"}.get(mention[1], "users")
        if kind in parse or mention[2] in map(str, allowed.get(kind) or []):
            pings.append(mention[2] or mention[0])
    return pings
