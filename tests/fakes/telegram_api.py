"""What the Telegram fake's sending and reading sides share."""

from fakes import telegram_entities
from fakes.service import Refusal, json_answer, structured

BOT = {"id": 7123456789, "is_bot": True, "first_name": "Tick", "username": "tick_test_bot"}


def success(result):
    return json_answer(200, {"ok": True, "result": result})


def failure(status, description, headers=None, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return json_answer(status, body | ({"parameters": parameters} if parameters else {}), headers)


def invalid(reason, **parameters):
    return Refusal(reason, failure(400, f"Bad Request: {reason}", **parameters))


def read_text(raw, parse_mode, listed_entities):
    if len(raw.encode()) > 32768:
        raise invalid("text is too long")
    try:
        if not parse_mode:
            text = raw
            entities = telegram_entities.from_json(raw, structured(listed_entities or []))
        elif parse_mode.lower() == "html":
            text, entities = telegram_entities.from_html(raw)
        else:
            raise invalid(f"unsupported parse_mode: the fake does not read {parse_mode}")
        telegram_entities.check(entities)
    except telegram_entities.BadEntities as error:
        raise invalid(str(error)) from None
    return telegram_entities.show(text, entities)


def read_message(fields):
    """The message's source and what is seen of it."""
    raw = fields.get("text", "")
    if not raw:
        raise invalid("message text is empty")
    seen = read_text(raw, fields.get("parse_mode"), fields.get("entities"))
    if not seen.text.replace("\N{ZERO WIDTH SPACE}", "").strip():
        raise invalid("text must be non-empty")
    if len(seen.text) > 4096:
        raise invalid("message is too long")
    return raw, seen


def read_keyboard(fields):
    """The rows of the inline keyboard."""
    markup = structured(fields.get("reply_markup") or {})
    if not isinstance(markup, dict):
        raise invalid("object expected as reply markup")
    if markup.keys() - {"inline_keyboard"}:
        raise invalid("the fake reads only inline keyboards")
    rows = markup.get("inline_keyboard", [])
    if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        raise invalid('field "inline_keyboard" must be an Array of Arrays')
    if any(len(row) > 8 for row in rows) or sum(map(len, rows)) > 100:
        raise invalid("reply markup is too long")
    for row in rows:
        for button in row:
            check_button(button)
    return [row for row in rows if row]


def check_button(button):
    unparsable = "can't parse inline keyboard button"
    if not isinstance(button.get("text"), str) or not button["text"]:
        raise invalid(f'{unparsable}: Can\'t find field "text"')
    actions = button.keys() & {"callback_data", "url"}
    if not actions:
        raise invalid(f"{unparsable}: Text buttons are unallowed in the inline keyboard")
    if len(actions) > 1:
        raise invalid(f"{unparsable}: Exactly one action must be given")
    if "callback_data" in button and not 1 <= len(button["callback_data"].encode()) <= 64:
        raise invalid("BUTTON_DATA_INVALID")
