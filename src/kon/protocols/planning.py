"""What kon does with a plan: add a question for each dispute, and read its conclusion."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kon.checks.answers import is_placeholder
from kon.protocols.base import Conclusion
from kon.record.decisions import KEEP, OpenQuestion, decisions_of, highest_number, with_decisions
from kon.record.format import MAX_ROUNDS
from kon.record.headings import mentioned
from kon.record.model import Record, Thread, Turn
from kon.record.plan import Plan, read_plan
from kon.text import escape
from kon.text.markdown import Page, plain, plain_with_code
from kon.text.strings import shorten

UPHOLD = "Uphold the challenge"
_DISPUTE = re.compile(r"(?:^|[.\n])([^.\n]*\bdisput[^.\n]*)", re.IGNORECASE)
_CONCEDED = re.compile(r"\b(no longer|not|don't|withdraw|drop)\b", re.IGNORECASE)


def escalation(thread: Thread, default: str | None) -> OpenQuestion:
    """Return the question that asks a person who is right about a disputed challenge."""
    who = escape.literal(thread.raised.name)
    title = escape.literal(shorten(plain_with_code(thread.challenge.title), 120).rstrip("."))
    name = thread.challenge.id
    question = f"{who}'s challenge {name} was {thread.verdict}: “{title}”. Who is right?"
    return OpenQuestion("", question, (KEEP, UPHOLD), default, challenges=(name,))


def is_dispute(decision: OpenQuestion) -> bool:
    """Return whether this is the question that kon itself asks about a challenge."""
    return bool(decision.challenges) and plain(decision.question).endswith("Who is right?")


def escalations(record: Record) -> Iterator[OpenQuestion]:
    """Yield a question for each dispute that the last turn leaves with no round to settle it."""
    turn = record.turns[-1]
    rejected = [thread for thread in record.threads() if thread.verdict == "rejected"]
    if turn.kind == "review-responses":
        for thread in rejected:
            if thread.answered is turn:
                yield escalation(thread, None)  # a model cannot overrule a person: no default
        return
    final = next((each for each in record.of("challenges") if each.number == MAX_ROUNDS), None)
    if final is None or turn.number != MAX_ROUNDS:
        return
    # The final round ends with its responses, or with itself if it raised nothing.
    last_kind = "responses" if final.challenges else "challenges"
    if turn.kind != last_kind:
        return
    disputed = _still_disputed(final)
    for thread in rejected:
        if thread.answered is turn or thread.challenge.id in disputed:
            yield escalation(thread, KEEP)


def _still_disputed(final: Turn) -> set[str]:
    """Return the IDs that the final round says it still disputes, and does not raise again."""
    sentences = _DISPUTE.findall(f"{final.text}\n{final.closing}")
    disputed = mentioned(" ; ".join(each for each in sentences if not _CONCEDED.search(each)))
    raised_again = mentioned(" ; ".join(f"{each.title} {each.body}" for each in final.challenges))
    return set(disputed) - set(raised_again)


def with_escalations(record: Record, turn: Turn, plan: Plan) -> Plan:
    """Return the plan, with a decision for each dispute that this turn leaves open."""
    decisions = decisions_of(plan)
    highest = highest_number(decisions)
    disputes = escalations(replace(record, turns=(*record.turns, turn)))
    added = [replace(each, id=f"D{n}") for n, each in enumerate(disputes, highest + 1)]
    if not added:
        return plan
    return with_decisions(plan, decisions + added)


def conclusion(text: str) -> Conclusion:
    """Read a plan's goal, the approach that it chose, the ones that lost, and its risks."""
    plan = read_plan(text)
    approaches = points(plan.section("Approaches"))
    chosen = [each for each in approaches if re.search(r"(?<!not )\bchosen\b", each, re.I)]
    lost = [each for each in approaches if chosen and each not in chosen]
    lost += [
        f"{plain_with_code(decision.question)} {plain_with_code(option)}"
        for decision in decisions_of(plan)
        for option in decision.options
        if decision.chosen and option != decision.chosen and not is_dispute(decision)
    ]
    goal = next(iter(points(plan.section("Goal"))), "")
    return Conclusion(goal, tuple(chosen), tuple(lost), tuple(points(plan.section("Risks"))))


def points(section: str) -> list[str]:
    """Return a section's paragraphs, list items and table rows, as plain text."""
    found = []
    for block in Page(section).blocks:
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
