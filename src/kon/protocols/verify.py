"""What an accepted record commits to, and `verify`, which asks whether the code keeps it."""

from collections.abc import Iterator

from kon import protocols
from kon.checks.answers import names_a_change
from kon.proof import Commitment
from kon.protocols.base import Ask, Motion, Protocol, Schedule, Step, Wave
from kon.protocols.seats import Seating
from kon.record.decisions import as_line
from kon.record.format import VERIFY
from kon.record.listing import WHOLE_DESIGN, listed
from kon.record.model import Record, Settings
from kon.record.plan import LISTED, Plan, current_plan, read_plan
from kon.record.steps import read_document, read_steps
from kon.record.verification import states_of
from kon.text import escape
from kon.text.markdown import Page, plain_with_code

# Deriving the commitments of a record, as it was last approved.

# In the marker of a document's approval. One from 0.2.0 lacks it, and its proofs are filed under
# the steps that `read_steps` gives, so those stay its commitments until a list replaces them.
READING = "reading"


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
    return proposed_by(approved, plan_file) if approved else []


def proposed_by(record: Record, plan_file: str | None = None) -> list[Commitment]:
    """Return what the record would commit to, were it approved as it stands."""
    found = [*_result(record, plan_file), *_settled(record, plan_file)]
    keys = [each.key for each in found]
    return [each._replace(repeat=keys[:n].count(keys[n])) for n, each in enumerate(found)]


def _result(record: Record, plan_file: str | None) -> Iterator[Commitment]:
    """Yield the plan's steps, and R1 unless they are all that it says."""
    label = ""
    if record.has_plan:
        plan = read_plan(current_plan(record) or plan_file or "")
        steps, says_more = _steps(record, plan)
        yield from (Commitment(f"S{number}", step) for number, step in enumerate(steps, 1))
        if says_more:
            label = f"{WHOLE_DESIGN}: "
        elif steps:
            return
        whole = "\n\n".join(part.source for part in read_plan(plan.body).sections) or plan.body
    else:
        whole = "\n\n".join(protocols.protocol_of(record).handoff(record))
    summary = protocols.conclusion(record, plan_file).decision or record.title
    yield Commitment("R1", label + summary, detail=whole)


def _steps(record: Record, plan: Plan) -> tuple[list[str], bool]:
    """Return the steps or the listed commitments, and whether a document says more than them."""
    if plan.document:
        if rows := [plain_with_code(sentence) for sentence, _ in listed(plan.section(LISTED))]:
            return [row for row in rows if row != WHOLE_DESIGN], WHOLE_DESIGN in rows
        if all(READING in turn.meta for turn in record.of("decision") if turn.name == "accepted"):
            return read_document(plan.document)
    return read_steps(plan), False


def _settled(record: Record, plan_file: str | None) -> Iterator[Commitment]:
    """Yield the challenges that were accepted or upheld, the choices, and the directions."""
    decisions, threads = protocols.decisions(record, plan_file), record.threads()
    upheld = protocols.upheld(threads, decisions)
    for thread in threads:
        challenge, _, response, _ = thread
        title = plain_with_code(challenge.title)
        if response and response.verdict == "accepted":
            change = response.change if names_a_change(response.change) else response.reason
            yield Commitment(challenge.id, plain_with_code(change) or title, title, challenge.body)
        elif thread in upheld:
            text = f"Upheld by the approver: {title}"
            yield Commitment(challenge.id, text, title, challenge.body)
    for decision in decisions:
        if decision.answer and not protocols.is_dispute(decision):
            yield Commitment(decision.id, plain_with_code(f"{decision.question} {decision.answer}"))
    for number, turn in enumerate(record.directions(), 1):
        yield Commitment(f"U{number}", plain_with_code(as_line(Page(turn.text).blocks)))


# `verify`: one fresh seat says, for each commitment of a decision, whether the code keeps it.

VERIFIER = "Verifier"
UNAFFECTED = "unaffected"  # an answer that is never recorded

_LONGEST_PLAN = 20_000  # characters; a longer one would crowd out the code


def choices(record: Record, commitment_id: str) -> list[str]:
    """What the Verifier may answer now. No branch can turn a verified ADR into a mere fact."""
    inquiry = record.inquiry
    assert inquiry
    states = [UNAFFECTED] * inquiry.is_near + list(states_of(record, commitment_id))
    if commitment_id == "R1" and inquiry.base and any(inquiry.earlier):
        return [state for state in states if state != "fact"]
    return states


class Verify(Protocol):
    """One turn for each inquiry. The seat is shown no earlier turn, so it owes them nothing."""

    one_seat_at_a_time = True

    def settings(self, motion: Motion, seating: Seating) -> Settings:
        return Settings("", VERIFY, seats=(seating.named(VERIFIER),))

    def step(self, record: Record) -> Step:
        inquiry = record.inquiry
        if inquiry is None or any(turn.inquiry_id == inquiry.id for turn in record.turns):
            return None
        ask = Ask("verification", "verification", inquiry.seat, (), commitments=inquiry.commitments)
        return Wave((ask,))

    def schedule(self, record: Record) -> Schedule:
        return [[("verification", seat)] for seat in record.settings.seats]

    def prompt_values(self, record: Record, ask: Ask) -> dict[str, object]:
        inquiry = record.inquiry
        assert inquiry
        commitments = [c._asdict() | {"states": choices(record, c.id)} for c in ask.commitments]
        has_plan = 0 < len(inquiry.plan) <= _LONGEST_PLAN
        return super().prompt_values(record, ask) | {
            "commitments": commitments,
            "approved_plan": escape.fence(inquiry.plan, "markdown") if has_plan else "",
            "on_branch": bool(inquiry.base),
            "is_near": inquiry.is_near,
        }

    def can_auto_accept(self, record: Record) -> bool:
        return False


PROTOCOL = Verify()
