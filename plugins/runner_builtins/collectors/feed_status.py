"""A job succeeds while some of its feeds answer, so `status` has to name those that do not."""

import json
from collections.abc import Iterator

from runner.api import Finding, Job
from runner_builtins.collectors.urls import digest


def dead_feeds(job: Job, checkpoint: bytes) -> Iterator[Finding]:
    urls = job.params.get("url")
    if not isinstance(urls, list):
        return
    try:
        feeds = json.loads(checkpoint)["feeds"]
    except (ValueError, KeyError, TypeError):  # The job has not run with this list yet.
        return
    for url in dict.fromkeys(urls):
        if failure := feeds.get(digest(url), {}).get("failure"):
            yield Finding("feed", "warning", f"{job.name} cannot read a feed: {failure}", job.name)
