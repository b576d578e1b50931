"""`github_prs`: a repository's open pull requests, or those opened or merged since the last run."""

from typing import Annotated, Literal

from msgspec import Meta

from runner.api import Context, collector

Kind = Literal["open", "opened", "merged"]


@collector("github_prs")
def github_prs(
    ctx: Context,
    repo: str | list[str],
    drafts: bool = False,
    show: Kind | Annotated[list[Kind], Meta(min_length=1)] = "open",
) -> str:
    """Lists open, newly opened or newly merged pull requests. Needs GITHUB_TOKEN in `secrets`.

    repo: The repositories, as owner/name.
    drafts: List drafts too.
    show: Which pull requests to list.
    """
    from runner_builtins.collectors.github_report import report

    repos = [repo] if isinstance(repo, str) else repo
    return report(ctx, repos, drafts, {show} if isinstance(show, str) else set(show))
