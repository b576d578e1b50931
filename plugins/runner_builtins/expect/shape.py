"""Whether a text is JSON of the shape that a schema describes."""

import json
import re
from typing import Any, NoReturn

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

_QUOTED = 160
# The library's own check misses some mistakes, such as a "$ref" to what is not a schema.
_UNUSABLE = (AttributeError, TypeError, re.error)


def require_schema(schema: dict[str, Any]) -> None:
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"the schema is invalid at {error.json_path}: {error.message}") from None
    except (*_UNUSABLE, OverflowError, RecursionError) as error:
        raise ValueError(f"the schema is invalid: {error}") from None
    if re.search(r'"\$ref": "(?!#)', json.dumps(schema)):
        raise ValueError('a "$ref" must point within the schema, and so start with "#"')


def flaw_in(text: str, schema: dict[str, Any]) -> str | None:
    """What was found instead of that shape."""
    try:
        value = json.loads(text.removeprefix("\N{BYTE ORDER MARK}"), parse_constant=_refuse)
        # With a registry of its own, the library fetches nothing that a schema names.
        validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        error = best_match(validator.iter_errors(value))
    except ValueError as cause:
        return f'text that is not JSON ({cause}): "{_short(text)}"'
    except RecursionError:
        return "JSON or a schema that is nested too deeply"
    except ArithmeticError:
        return "JSON with a number that is too large"
    except _UNUSABLE as cause:
        return f"a schema that cannot be applied ({_short(str(cause))})"
    except Unresolvable as cause:
        return f'a schema whose "$ref" {cause.ref} leads nowhere'
    return f"that at {error.json_path}, {_short(error.message)}" if error else None


def without_fence(reply: str) -> str:
    """Models put JSON in a code block even when asked not to."""
    fenced = re.fullmatch(r"(?is)```(?:json)?[ \r]*\n(.*)\n *```", reply.strip())
    return fenced[1] if fenced else reply


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


def _short(text: str) -> str:
    """A message has the value at its start, and what is wrong with it at its end."""
    text = " ".join(text.split())
    return text if len(text) <= _QUOTED else f"{text[: _QUOTED // 2]} … {text[-_QUOTED // 2 :]}"
