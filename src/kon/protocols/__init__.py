"""The protocols, and what they say about a record: its next step, its status and its conclusion.

All of it is computed from the record. Nothing here reads a file or keeps state.
"""

from dataclasses import replace
from typing import Literal

from kon.protocols import planning
from kon.protocols.base import Ask, Conclusion, Done, Protocol, Step, Wave, load_protocol
from kon.record.decisions import KEEP, OpenQuestion, decisions_of, numbered
from kon.record.model import Record
from kon.record.plan import current_plan, read_plan

Status = Literal["open", "proposed", "accepted", "rejected"]


def protocol_of(record: Record) -> Protocol:
    """Return the protocol that a record follows."""
    return load_protocol(record.protocol)


def step(record: Record) -> Step:
    """Return what comes next. A typed, rejected or unreadable record has no next step."""
    if record.typed or record.abandoned or not record.readable:
        return Done()
    return protocol_of(record).step(record)


def waiting(record: Record) -> tuple[Ask, ...]:
    """Return the turns that seats owe now."""
    following = step(record)
    if isinstance(following, Wave):
        return following.asks
    return ()


def status(record: Record) -> Status:
    """Return a record's own status. `superseded` depends on other records, so it is not here."""
    if record.abandoned:
        return "rejected"
    if not record.readable or not isinstance(step(record), Done):
        return "open"
    # An approval covers what it followed. Only an amendment that leaves the plan alone keeps it.
    after = record.since("decision")
    if record.of("decision") and all(turn.keeps_approval for turn in after):
        return "accepted"
    if record.typed and any(thread.response is None for thread in record.threads()):
        return "open"
    return "proposed"


def decisions(record: Record, plan: str | None = None) -> list[OpenQuestion]:
    """Return every question that is, or was, left to a person.

    `plan` is the text of the plan's file. Only a typed record, which holds no plan, needs it.
    """
    if record.has_plan:
        return decisions_of(read_plan(current_plan(record) or plan or ""))
    found = protocol_of(record).questions(record)
    for thread in record.threads():
        if thread.verdict == "rejected":
            found.append(planning.escalation(thread, default=None))
        elif thread.verdict == "deferred":
            found.append(planning.escalation(thread, default=KEEP))
    chosen = record.choices()
    return [replace(each, chosen=chosen.get(each.question)) for each in numbered(found)]


def conclusion(record: Record, plan: str | None = None) -> Conclusion:
    """Return what was decided, why, what lost and which risks were accepted."""
    if record.has_plan:
        return planning.conclusion(current_plan(record) or plan or "")
    return protocol_of(record).conclusion(record)
