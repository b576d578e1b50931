"""Prints docs/commands.md, from the commands' own help."""

import re

import click

from runner.cli import cli
from runner.plugins.loading import load_plugins

INTRODUCTION = """\
# Commands

`make docs` writes this page from the commands' own help. Every command takes `--home DIR`, and
those that report take `--json`. Exit 0 is success, 1 a failure or a finding, 2 wrong usage.
"""


def reference():
    root = click.Context(cli, info_name="runner", terminal_width=100)
    root.meta["plugins"] = load_plugins(None)
    parts = [INTRODUCTION]
    for title, names in cli.sections(root).items():
        parts.append(f"## {title}\n")
        parts += [_describe(cli.get_command(root, name), root) for name in names]
    return "\n".join(parts)


def _describe(command, root):
    ctx = click.Context(command, root, command.name)
    usage = " ".join([ctx.command_path, *command.collect_usage_pieces(ctx)[1:]])
    shared = ("home", "as_json")
    options = [each for each in command.params if each.name not in shared]
    records = [each.get_help_record(ctx) for each in options if isinstance(each, click.Option)]
    if command.name == "edit":
        of_add = {each.name for each in cli.get_command(root, "add").params}
        records = [each.get_help_record(ctx) for each in options if each.name not in of_add]
        records.insert(0, ("--schedule, …", "All the flags of `add`."))
    text = command.get_short_help_str(200)
    flags = "".join(_flag(*record) for record in filter(None, records))
    own = f"### `{usage}`\n\n{text}\n" + (f"\n{flags}" if flags else "")
    return "\n".join(
        [own, *(_describe(each, ctx) for each in getattr(command, "commands", {}).values())]
    )


def _flag(flag, help):
    """In words, where click has a notation of its own."""
    help = re.sub(r" +\[(\d+)<=x<=(\d+)\]", r" From \1 to \2.", help)
    help = re.sub(r" +\[0<x<=(\d+)\]", r" At most \1.", help).replace("  [required]", " Required.")
    return f"- `{flag.replace('INTEGER RANGE', 'N')}`: {help}\n"


if __name__ == "__main__":
    print(reference(), end="")
