"""The lists that a `github_prs` job asks for, for each of its repositories."""

from runner.api import Context
from runner_builtins.collectors.github_events import list_events
from runner_builtins.collectors.github_open import list_open


def report(ctx: Context, repos: list[str], drafts: bool, kinds: set[str]) -> str:
    lines, memories = [], {}
    for repo in repos:
        if kinds - {"open"}:
            name = repo.lower()  # GitHub ignores case.
            memory = ctx.checkpoint.get("repos", {}).get(name)
            news, memories[name] = list_events(ctx, repo, drafts, kinds, memory)
            lines += news
        if "open" in kinds:
            lines += list_open(ctx, repo, drafts)
    if memories:
        ctx.checkpoint = {"repos": memories}
    return "\n".join(lines)
