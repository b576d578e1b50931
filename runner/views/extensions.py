"""What `plugins NAME` tells about something that a plugin provides."""

import inspect
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import inspect as shapes

from runner.plugins.catalog import BUILT_IN, Extension, Plugin
from runner.plugins.extensions import Function, TakesParams
from runner.plugins.fields import Field

_PLAIN = {
    shapes.AnyType: "any value",
    shapes.BoolType: "true or false",
    shapes.IntType: "whole number",
    shapes.FloatType: "number",
    shapes.DictType: "object",
    shapes.StructType: "object",
    shapes.DataclassType: "object",
    shapes.TypedDictType: "object",
}
_BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def describe(plugin: Plugin | None, extension: Extension) -> dict[str, Any]:
    about: dict[str, Any] = {"kind": extension.kind, "name": extension.name, "help": ""}
    about |= {"plugin": plugin and plugin.name, "source": plugin.source if plugin else BUILT_IN}
    about |= {"type": None, "params": None}
    if isinstance(extension, Field):
        shape = ", ".join(f'"{each}"' for each in extension.choices) or _in_words(extension.type)
        return about | {"help": extension.help, "type": shape}
    text = inspect.getdoc(extension.function) or "" if isinstance(extension, Function) else ""
    if isinstance(extension, TakesParams):
        about["params"] = []
        for parameter in extension.parameters:
            # A line of the docstring that starts with a param's name is about that param.
            line = re.compile(rf"^ *{parameter.name}: +(.+)\n?", re.MULTILINE)
            found, text = line.search(text), line.sub("", text)
            about["params"].append(_param(parameter) | {"help": found[1] if found else ""})
    return about | {"help": text.strip()}


def _param(parameter: inspect.Parameter) -> dict[str, Any]:
    takes_rest = parameter.kind is parameter.VAR_KEYWORD
    has_default = parameter.default is not parameter.empty
    shape = Any if parameter.annotation is parameter.empty else parameter.annotation
    return {
        "name": "*" if takes_rest else parameter.name,
        "type": _in_words(shape),
        "required": not (has_default or takes_rest),
        "default": msgspec.to_builtins(parameter.default, enc_hook=str) if has_default else None,
    }


def _in_words(annotation: Any) -> str:
    with suppress(TypeError):  # msgspec refuses some unions.
        return _shape_in_words(shapes.type_info(annotation))
    return str(annotation)


def _shape_in_words(shape: shapes.Type) -> str:
    match shape:
        case shapes.Metadata(type=inner):
            return _shape_in_words(inner)
        case shapes.UnionType(types=options):
            named = (_shape_in_words(each) for each in options if each != shapes.NoneType())
            return " or ".join(dict.fromkeys(named))
        case shapes.LiteralType(values=values):
            return ", ".join(msgspec.json.encode(each).decode() for each in values)
        case shapes.EnumType(cls=choices):
            return ", ".join(msgspec.json.encode(each).decode() for each in choices)
        case shapes.CollectionType(item_type=item):
            words = _shape_in_words(item)
            return (
                f"list of ({words})" if isinstance(item, shapes.UnionType) else f"list of {words}"
            )
    bounds = ((sign, getattr(shape, key, None)) for key, sign in _BOUNDS.items())
    limits = (f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
    return " ".join([_PLAIN.get(type(shape), "text"), *limits])
