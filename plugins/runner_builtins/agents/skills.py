"""`skills`: each `skills/<name>/SKILL.md` becomes part of the agent's instructions."""

import re
from collections.abc import Iterator

from runner.api import Context, JobField, hookimpl, words

SKILLS = JobField("skills", str | list[str], "Folders under skills/ to load.", words)


@hookimpl
def runner_prompt(ctx: Context) -> Iterator[str]:
    from runner_builtins.agents.prompt import read_text

    for name in ctx.job.fields.get("skills", ()):
        folder = ctx.home / "skills" / name
        text = read_text(ctx, folder / "SKILL.md")
        body = re.sub(r"\A---\n.*?\n---\n", "", text, flags=re.DOTALL).strip()
        yield f'# The skill "{name}" (its files are in {folder})\n\n{body}'
