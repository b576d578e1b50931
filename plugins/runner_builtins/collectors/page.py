"""`page`: what has changed in the text of a web page."""

from typing import Annotated

from msgspec import Meta

from runner.api import Context, Job, Problem, collector, hookimpl


@collector("page")
def page(
    ctx: Context,
    url: str,
    selector: str | None = None,
    ignore: str | list[str] | None = None,
    links: bool = False,
    timeout: Annotated[float, Meta(gt=0)] = 20,
    headers: dict[str, str] | None = None,
) -> str:
    """Reports the changes in a web page's text.

    url: The page.
    selector: A CSS selector for the parts to watch.
    ignore: Regular expressions for text to leave out.
    links: Count the addresses of links as text.
    timeout: The seconds to wait for an answer.
    headers: Request headers; ${NAME} comes from the job's secrets.
    """
    from runner_builtins.collectors.page_watch import watch

    patterns = [ignore] if isinstance(ignore, str) else ignore or []
    return watch(ctx, url, selector, patterns, links, timeout, headers or {})


@hookimpl
def runner_check_job(job: Job) -> list[Problem]:
    if job.fields.get("collector") != "page":
        return []
    from runner_builtins.collectors.checks import page_problems

    return page_problems(job.params)
