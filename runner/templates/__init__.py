"""The files that `init` and `new` write."""

from importlib.resources import files


def template(name: str) -> str:
    return (files(__name__) / f"{name}.txt").read_text(encoding="utf-8")
