"""The protocols, and what they say about a record: its next step, status, disputes and result.

All of it is computed from the record. Nothing here reads a file or keeps state.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from kon.checks.answers import is_placeholder
from kon.protocols.base import Ask, Conclusion, Protocol, Step, Wave, load_protocol
from kon.record.challenges import BLOCKING, severity_of
from kon.record.decisions import KEEP, OpenQuestion, decisions_of, numbered, with_decisions
from kon.record.format import MAX_ROUNDS
from kon.record.headings import mentioned
from kon.record.model import Record, Thread, Turn
from kon.record.plan import Plan, current_plan, read_plan
from kon.text import escape
from kon.text.markdown import Page, plain, plain_with_code
from kon.text.strings import shorten

Status = Literal["open", "proposed", "accepted", "rejected"]


def protocol_of(record: Record) -> Protocol:
    """Return the protocol that a record follows."""
    return load_protocol(record.protocol)


def step(record: Record) -> Step:
    """Return what comes next. A typed, rejected or unreadable record has no next step."""
    if record.typed or record.abandoned or not record.readable:
        return None
    return protocol_of(record).step(record)


def waiting(record: Record) -> tuple[Ask, ...]:
    """Return the turns that seats owe now."""
    following = step(record)
    return following.asks if isinstance(following, Wave) else ()


def status(record: Record) -> Status:
    """Return a record's own status. `superseded` depends on other records, so it is not here."""
    if record.abandoned:
        return "rejected"
    if not record.readable or step(record):
        return "open"
    # An approval covers what it followed. Only an amendment that leaves the plan alone keeps it.
    if record.of("decision") and all(turn.keeps_approval for turn in record.since("decision")):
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
    defaults = {"rejected": None, "deferred": KEEP}
    found += [
        _escalation(t, defaults[t.verdict]) for t in record.threads() if t.verdict in defaults
    ]
    chosen = record.choices()
    return [replace(each, chosen=chosen.get(each.question)) for each in numbered(found)]


def conclusion(record: Record, plan: str | None = None) -> Conclusion:
    """Return what was decided, why, what lost and which risks were accepted."""
    if not record.has_plan:
        return protocol_of(record).conclusion(record)
    written = read_plan(current_plan(record) or plan or "")
    approaches = _points(written, "Approaches")
    chosen = [each for each in approaches if re.search(r"(?<!not )\bchosen\b", each, re.I)]
    lost = [each for each in approaches if chosen and each not in chosen]
    lost += [
        f"{plain_with_code(decision.question)} {plain_with_code(option)}"
        for decision in decisions_of(written)
        for option in decision.options
        if decision.chosen and option != decision.chosen and not is_dispute(decision)
    ]
    goal = next(iter(_points(written, "Goal")), "")
    return Conclusion(goal, tuple(chosen), tuple(lost), tuple(_points(written, "Risks")))


def _points(plan: Plan, section: str) -> list[str]:
    """Return a section's paragraphs, list items and table rows, as plain text."""
    found = []
    for block in Page(plan.section(section)).blocks:
        if block.kind == "table":
            parts = [row for body in block.children()[1:] for row in body.children()]
        elif block.is_list:
            parts = block.children()
        else:
            parts = [block]
        for part in parts:
            text = plain_with_code(" ".join(token.content for token in part.inlines()))
            if not part.level and not is_placeholder(text):
                found.append(text)
    return found


# Disputes: the challenges on which a person is asked who is right.

UPHOLD = "Uphold the challenge"
_DISPUTE = re.compile(r"(?:^|[.\n])([^.\n]*\bdisput[^.\n]*)", re.IGNORECASE)
_CONCEDED = re.compile(r"\b(no longer|not|don't|withdraw|drop)\b", re.IGNORECASE)


def _escalation(thread: Thread, default: str | None) -> OpenQuestion:
    """Return the question that asks a person who is right about a disputed challenge."""
    who = escape.literal(thread.raised.name)
    title = escape.literal(shorten(plain_with_code(thread.challenge.title), 120).rstrip("."))
    name = thread.challenge.id
    question = f"{who}'s challenge {name} was {thread.verdict}: “{title}”. Who is right?"
    return OpenQuestion("", question, (KEEP, UPHOLD), default, challenges=(name,))


def is_dispute(decision: OpenQuestion) -> bool:
    """Return whether this is the question that kon itself asks about a challenge."""
    return bool(decision.challenges) and plain(decision.question).endswith("Who is right?")


def _escalations(record: Record) -> Iterator[OpenQuestion]:
    """Yield a question for each dispute that the last turn leaves with no round to settle it."""
    turn = record.turns[-1]
    rejected = [thread for thread in record.threads() if thread.verdict == "rejected"]
    if turn.kind == "review-responses":  # a model cannot overrule a person, so there is no default
        yield from (_escalation(thread, None) for thread in rejected if thread.answered is turn)
        return
    final = next((each for each in record.of("challenges") if each.number == MAX_ROUNDS), None)
    # The final round ends with its responses, or with itself if it raised nothing.
    last_kind = "responses" if final and final.challenges else "challenges"
    if final is None or turn.number != MAX_ROUNDS or turn.kind != last_kind:
        return
    # It may say that it still disputes an earlier challenge, and not raise it again.
    sentences = _DISPUTE.findall(f"{final.text}\n{final.closing}")
    disputed = mentioned(" ; ".join(each for each in sentences if not _CONCEDED.search(each)))
    raised_again = mentioned(" ; ".join(f"{each.title} {each.body}" for each in final.challenges))
    for thread in rejected:
        if thread.answered is turn or thread.challenge.id in set(disputed) - set(raised_again):
            yield _escalation(thread, KEEP)


def with_escalations(record: Record, turn: Turn, plan: Plan) -> Plan:
    """Return the plan, with a decision for each dispute that this turn leaves open."""
    added = list(_escalations(replace(record, turns=(*record.turns, turn))))
    return with_decisions(plan, numbered(decisions_of(plan) + added)) if added else plan


def upheld(threads: Sequence[Thread], decisions: Sequence[OpenQuestion]) -> list[Thread]:
    """Return the challenges on which a person took the challenger's side against the answer."""
    won = {name for each in decisions if each.answer == UPHOLD for name in each.challenges}
    return [thread for thread in threads if thread.challenge.id in won]


def overruled(threads: Sequence[Thread], won: Sequence[Thread]) -> list[Thread]:
    """Return the challenges that were rejected and not upheld, with the blocking ones first."""
    lost = [thread for thread in threads if thread.verdict == "rejected" and thread not in won]
    return sorted(lost, key=lambda thread: severity_of(thread.challenge) != BLOCKING)
