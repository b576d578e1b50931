"""A proposal and a proof, as lines for a person to read."""

from collections.abc import Iterator
from textwrap import indent

import msgspec

from runner.base.text import count
from runner.features.graduation.fetching import Proposal
from runner.features.graduation.proof import Proof

_MOST_SHOWN = 1500


def proposal_lines(proposal: Proposal) -> Iterator[str]:
    yield f"{proposal.alike} of {proposal.runs} runs made the same calls. The edit:"
    yield indent(msgspec.json.format(msgspec.json.encode(proposal.edit)).decode(), "  ")
    yield (
        f"Over those runs it would have saved about {proposal.saved.in_words()}. The model is "
        f"asked once a run, and not at all in the {proposal.unchanged} that found nothing new."
    )
    if lost := proposal.unchanged_messages:
        yield f"{lost} of those had a message, which would not have been sent."


def proof_lines(proof: Proof) -> Iterator[str]:
    for each in proof.disagreements:
        yield f"Run {each.run}" if each.run else "A case of your own"
        yield _quoted("Input", each.input)
        yield _quoted("The model said", each.model)
        if each.failure:
            yield f"  The script {each.failure}\n"
        else:
            yield _quoted("The script said", each.script) + "\n"
    if proof.refusal:
        yield f"Refused: {proof.refusal}."
    else:
        left = f", and leaves {proof.declined} to the model" if proof.declined else ""
        yield f"It agrees with {proof.agreed} of {count(proof.runs, 'run')}{left}."


def _quoted(label: str, text: str) -> str:
    text = text.strip()
    shown = f"{text[:_MOST_SHOWN]}…" if len(text) > _MOST_SHOWN else text
    return f"  {label}:\n{indent(shown or '(nothing)', '    ')}"
