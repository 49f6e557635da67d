"""Deriving the commitments of a record, as it was last approved."""

from collections.abc import Iterator, Sequence

from kon import protocols
from kon.checks.answers import names_a_change
from kon.protocols import planning
from kon.record.commitments import Commitment
from kon.record.decisions import OpenQuestion, as_line
from kon.record.model import Record
from kon.record.plan import current_plan, read_plan
from kon.record.steps import read_steps
from kon.text.markdown import Page, plain_with_code


def as_approved(record: Record) -> Record | None:
    """Return the record up to its last approval. None if it has none, or was rejected since."""
    decision = record.last("decision")
    if decision is None or decision.name != "accepted" or not record.readable:
        return None
    return record.as_last_decided()


def commitments_of(record: Record, plan_file: str | None = None) -> list[Commitment]:
    """Return what an accepted record asks of the code. The caller knows if it is superseded.

    `plan_file` is the text of the plan's file. Only a typed record, which holds no plan, needs it.
    """
    approved = as_approved(record)
    if approved is None:
        return []
    decisions = protocols.decisions(approved, plan_file)
    found = [
        *_result(approved, plan_file),
        *_answers(approved, decisions),
        *_choices(decisions),
        *_directions(approved),
    ]
    keys = [each.key for each in found]
    return [each._replace(repeat=keys[:n].count(keys[n])) for n, each in enumerate(found)]


def upheld_ids(decisions: Sequence[OpenQuestion]) -> set[str]:
    """Return the IDs of the challenges on which a person took the challenger's side."""
    upheld = [each for each in decisions if each.answer == planning.UPHOLD]
    return {name for decision in upheld for name in decision.challenges}


def _result(record: Record, plan_file: str | None) -> list[Commitment]:
    """Return the plan's steps, or else R1."""
    if record.has_plan:
        plan = read_plan(current_plan(record) or plan_file or "")
        if steps := read_steps(plan):
            return [Commitment(f"S{number}", step) for number, step in enumerate(steps, 1)]
        whole = "\n\n".join(part.source for part in read_plan(plan.body).sections) or plan.body
    else:
        whole = "\n\n".join(protocols.protocol_of(record).handoff(record))
    summary = protocols.conclusion(record, plan_file).decision or record.title
    return [Commitment("R1", summary, detail=whole)]


def _answers(record: Record, decisions: Sequence[OpenQuestion]) -> Iterator[Commitment]:
    upheld = upheld_ids(decisions)
    for thread in record.threads():
        challenge, response = thread.challenge, thread.response
        title = plain_with_code(challenge.title)
        if response and response.verdict == "accepted":
            change = response.change if names_a_change(response.change) else response.reason
            yield Commitment(challenge.id, plain_with_code(change) or title, title, challenge.body)
        elif challenge.id in upheld:
            yield Commitment(
                challenge.id, f"Upheld by the approver: {title}", title, challenge.body
            )


def _choices(decisions: Sequence[OpenQuestion]) -> Iterator[Commitment]:
    for decision in decisions:
        if decision.answer and not planning.is_dispute(decision):
            yield Commitment(decision.id, plain_with_code(f"{decision.question} {decision.answer}"))


def _directions(record: Record) -> Iterator[Commitment]:
    for number, turn in enumerate(record.directions(), 1):
        yield Commitment(f"U{number}", plain_with_code(as_line(Page(turn.text).blocks)))
