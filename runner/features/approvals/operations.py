"""`/approve` and `/deny`."""

import re
from functools import partial

from runner.base.errors import RunnerError
from runner.engine.operations import Operation, Person
from runner.engine.runtime import Runtime
from runner.features.approvals.questions import decide
from runner.features.approvals.store import APPROVED, DENIED
from runner.ledger.database import Transaction


def _decide(decision: str, runtime: Runtime, tx: Transaction, words: str, person: Person) -> str:
    found = re.fullmatch(r"([0-9]{1,15})(?:#([0-9]{1,15}))?(\s.*)?", words, re.DOTALL)
    # "/approve 12 but only if…" is no plain yes.
    if not found or (decision == APPROVED and found[3]):
        raise RunnerError("give the number of one run, which its question names")
    run_id, question_id = int(found[1]), int(found[2]) if found[2] else None
    decide(runtime, tx, run_id, decision, person, found[3] or "", question_id)
    return f"Run {run_id} is {decision}."


OPERATIONS = {
    "approve": Operation("ID", partial(_decide, APPROVED), may_be_late=True),
    "deny": Operation("ID [REASON]", partial(_decide, DENIED), may_be_late=True, takes_reason=True),
}
