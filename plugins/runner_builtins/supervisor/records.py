"""Verdicts. They live in the job's checkpoint, so each is committed together with its notice."""

import re
from pathlib import Path
from typing import Any

from runner.api import Context
from runner_builtins.supervisor.checks import Objection

_KEPT = 100
PEER = "the peer"


def resolved_ids(home: Path) -> set[str]:
    return {file.name for file in home.glob("state/supervisor/resolved/*")}


def mention_of(ctx: Context, operator: str) -> str:
    who = ctx.secrets.fill(operator).strip()
    is_id = re.fullmatch(r"\d+|[UW][A-Z0-9]{6,}", who)
    return f"<@{who}>" if is_id else who if who.startswith(("@", "<@")) else f"@{who}"


def record(
    ctx: Context,
    subject: str,
    evidence: str,
    objection: Objection | None,
    *,
    many_jobs: bool = False,
) -> bool:
    """Returns whether a person must be told: not twice of one trouble, nor of one piece of work.

    If the subject speaks for `many_jobs`, a failure in other words is another trouble. So is any
    proposal in other words. Clean work closes every trouble but a proposal, which needs a person.
    """
    records: list[dict[str, Any]] = ctx.checkpoint.setdefault("verdicts", [])
    kind, resolved = objection.kind if objection else "ok", resolved_ids(ctx.home)
    own = [each for each in records if each["subject"] == subject]
    for each in own:
        has_recovered = not objection and each["kind"] != "proposal"
        if each["status"] == "open" and (each["id"] in resolved or has_recovered):
            each["status"] = "resolved" if each["id"] in resolved else "recovered"
    same = [
        each
        for each in own
        if each["kind"] == kind and (each["status"] == "open" or each["evidence"] == evidence)
    ]
    if objection and (kind == "proposal" or (kind == "failure" and many_jobs)):
        same = [each for each in same if _words(each["reason"]) == _words(objection.reason)]
    if same:
        same[-1]["evidence"] = evidence
        return False
    number = ctx.checkpoint["count"] = ctx.checkpoint.get("count", 0) + 1
    about = {
        "id": f"{ctx.run_id}-{number}",
        "at": ctx.slot.isoformat(),
        "subject": subject,
        "evidence": evidence,
    }
    verdict = (
        {"status": "open", **objection._asdict()} if objection else {"status": "ack", "kind": kind}
    )
    records.append(about | verdict)
    records[:] = [each for each in records[:-_KEPT] if each["status"] == "open"] + records[-_KEPT:]
    return bool(objection)


def _words(reason: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d][\w-]*", reason))
