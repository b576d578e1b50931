"""The audit's rules about prompts and paths. They are patterns, so each only points and hints."""

import os
import re
from collections.abc import Iterator

from runner.api import Remark, Subject, hookimpl

_RUNBOOK_WORDS = 600
_SENDS = (
    r"(?<!not )(?<!n't )(?<!never )\b(send|post|deliver|notify|forward)\b[^.\n]{0,80}"
    r"\b(telegram|discord|slack|whatsapp|signal|imessage|e-?mail|channel|webhook)\b"
    r"|\bsend_message\b|\bmessage tool\b|\bmessage send\b|api\.telegram\.org|hooks\.slack\.com"
)
_RUNS_A_SCRIPT = r"\b(run|execute|exec)\b[^\n]{0,80}?([\w~./-]+\.(sh|bash|py|js|rb|pl))\b"
_NEEDS_JUDGEMENT = (
    r"\b(summar|analy[sz]|review|writ|decid|explain|compar|draft|translat|classif|investigat"
    r"|recommend|interpret|fix|diagnos|assess|rank)\w*"
)
_PATH = r"(?<![\w:/.$}-])(~?/[\w.@+/-]+\.(?:sh|bash|py|js|rb|pl))\b"


@hookimpl
def runner_audit(job: Subject) -> Iterator[Remark]:
    prompt, texts = job.prompt, job.texts()
    words = len(prompt.split())
    if found := re.search(_SENDS, prompt, re.IGNORECASE):
        yield Remark(
            "self_delivery", f'its prompt sends the message itself ("{found[0]}"); use deliver'
        )
    script = re.search(_RUNS_A_SCRIPT, prompt, re.IGNORECASE)
    if (
        script
        and words < 80
        and not re.search(_NEEDS_JUDGEMENT, prompt.replace(script[2], ""), re.IGNORECASE)
    ):
        cost = job.monthly_cost_usd
        saving = f", which would have saved ${cost:.2f} in the last 30 days" if cost else ""
        yield Remark(
            "script_only", f"its prompt only runs {script[2]}; it could be no_agent{saving}"
        )
    if words > _RUNBOOK_WORDS:
        yield Remark(
            "long_prompt", f"its prompt has {words:,} words; move fixed steps into a script"
        )

    workdir = texts.get("workdir", "")
    paths = re.findall(_PATH, f"{prompt}\n{texts.get('command', '')}")
    paths += [workdir] if workdir.startswith(("/", "~")) and "{" not in workdir else []
    for path in dict.fromkeys(paths):
        if not os.path.exists(os.path.expanduser(path)):
            yield Remark("missing", f"{path} does not exist")
