"""Checks that a record's decision is valid, and that its plan's status lines are true."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from kon import protocols
from kon.checks.context import CheckContext, Stricter, plan_page
from kon.protocols.base import counted
from kon.record.approval import HOWS, YOLO, Approval
from kon.record.decisions import KEEP, decisions_of, with_decisions
from kon.record.finding import Finding
from kon.record.format import plan_path, record_path
from kon.record.headings import title_of
from kon.record.model import Record, Turn
from kon.record.plan import (
    current_plan,
    from_file,
    is_file_of,
    plan_of,
    read_plan,
    to_file,
    version_number,
    versions,
)
from kon.text import escape
from kon.text.markdown import plain, same_text
from kon.text.strings import plural

# `invalid-decision`: a Decision turn must be one that `approve` or `reject` would write.
#
# It is here, and not in `kon.checks`, because only a protocol knows when a debate is ready for one.

_INVALID = "invalid-decision"
_CHOSEN = " [**chosen**]"


def invalid_decisions(record: Record, context: CheckContext) -> Iterator[Finding]:
    """Each Decision turn is one that `approve` or `reject` would write."""
    if not record.of("decision"):
        return
    approval = standing_approval(record)
    if record.typed:
        if approval and record.has_plan:
            yield from _left_open_in_typed(record, approval, from_file(context.plan or ""))
        return
    for number, turn in enumerate(record.of("decision"), 1):
        fault = _fault_in_itself(record, turn)
        # An approval that was reopened may well not fit what an amendment or a merge put before it.
        if not fault and turn is approval:
            fault = _fault_in_what_it_accepts(record, context, turn)
        if fault:
            command = "approve" if turn.name == "accepted" else "reject"
            name = f"'{title_of(turn)}'"
            if number > 1:
                name += f" (Decision turn {number})"
            message = f"{name} {fault}. Remove it, and use `kon {command} {record.id}`."
            yield Stricter(_INVALID, message, turn.line, record.path)


def standing_approval(record: Record) -> Turn | None:
    """Return the Decision turn by which the record is accepted now, if it is."""
    return record.last("decision") if protocols.status(record) == "accepted" else None


def standing_decisions(record: Record) -> list[Turn]:
    """Return the rejection that stands, or else each person's approval that does, oldest first."""
    last = record.last("decision")
    if last is None or protocols.status(record) != last.name:
        return []
    if last.name == "rejected":
        return [last]
    by_name: dict[str, Turn] = {}
    for turn in reversed(record.turns):
        if turn.keeps_approval:
            continue
        if (turn.kind, turn.name, turn.choices) != (last.kind, last.name, last.choices):
            break
        if turn is last or turn.how != YOLO:  # once a person has approved, it was reviewed
            by_name.setdefault(turn.by.casefold(), turn)
    return list(reversed(by_name.values()))


def _fault_in_itself(record: Record, turn: Turn) -> str | None:
    if not turn.meta:
        return "has no marker, so it does not say who decided"
    if turn.name == "rejected":
        if turn.changes_plan or turn.choices:
            return "changes the plan or makes a choice, which a rejection cannot"
    elif not turn.by or turn.how not in HOWS:
        return "has a marker that does not say who approved it, and how"
    elif turn.plan is not None or (turn.diff is not None and not _only_marks_choices(record, turn)):
        return "changes more of the plan than the marks on its choices"
    return None


def _only_marks_choices(record: Record, turn: Turn) -> bool:
    for old, new in pairwise(versions(record)):
        if new.turn is not turn:
            continue
        if not new.intact:
            return True  # that is for `plan-edited` to report
        if old.text.replace(_CHOSEN, "") == new.text.replace(_CHOSEN, ""):
            return True
        # Marking a choice also tidies a list of questions that was typed in another style.
        plan = read_plan(old.text)
        chosen = {each.id: each.chosen for each in decisions_of(read_plan(new.text))}
        made = [replace(each, chosen=chosen.get(each.id)) for each in decisions_of(plan)]
        return same_text(with_decisions(plan, made).text, new.text)
    return False


def _fault_in_what_it_accepts(record: Record, context: CheckContext, turn: Turn) -> str | None:
    before = record.first_turns(turn.index)
    status = protocols.status(before)
    if status == "open":
        return "comes while the debate has turns left"
    if status == "rejected":
        return "follows a rejection, with nothing to reopen the debate"
    # The plan's file is parsed already, so the questions are read from it if it is untouched.
    page = is_file_of(context.plan or "", current_plan(record)) and plan_page(record, context)
    questions = decisions_of(plan_of(page)) if page else protocols.decisions(record)
    if left_open := [each.id for each in questions if not each.chosen]:
        return f"leaves {', '.join(left_open)} unanswered"
    rows = {row.id: plain(row.choice) for row in turn.choices}
    if rows != {each.id: plain(each.chosen or "") for each in questions}:
        return "lists other choices than those that were made"
    # Most approvals take the defaults and move no mark, which shows without parsing another plan.
    took_defaults = all(each.chosen == each.default for each in questions)
    if turn.diff is not None and (not took_defaults or re.search("(?im)^-.*chosen", turn.diff)):
        for question in protocols.decisions(before):
            if rows.get(question.id) != plain(question.answer or KEEP):
                return f"departs from the plan in {question.id}, and the plan was not revised"
    return None


def _left_open_in_typed(record: Record, turn: Turn, plan: str) -> Iterator[Finding]:
    """A typed approval takes the defaults. It must name each question that has none."""
    named = re.findall(r"\bD\d+\b", "\n".join(each.source for each in record.turns[turn.index :]))
    for question in protocols.decisions(record, plan):
        if not question.answer and question.id not in named:
            message = (
                f"'{title_of(turn)}' leaves {question.id} unanswered, and it has no default. "
                "Mark an option in the plan with `[**chosen**]`, or answer it there by its ID."
            )
            yield Stricter(_INVALID, message, turn.line, record.path)


# The lines that a plan's file opens with, and the check that they are true.
#
# They are compared with those that a plan holds, so a new wording needs a new `layout`.

_UNDECIDED = {"open": "The debate is not over.", "proposed": "Nobody has approved this version."}
_SUCCESSOR = re.compile(r"> \*\*Status: superseded\*\* by (\[.+\]\(\S+\))\. Before that")


def plan_file(record: Record, successor: str = "") -> str:
    """Write the whole of the plan's file."""
    return to_file(current_plan(record), status_lines(record, successor))


def status_lines(record: Record, successor: str = "") -> str:
    """Write the status, who decided, the count of verdicts, and a link to the debate.

    `successor` is a link to the decision that supersedes it, which only the other files can tell.
    """
    if not record.is_signposted or not version_number(record):
        return ""
    status = protocols.status(record)
    decided = standing_decisions(record)
    who = " ".join(
        Approval(escape.literal(turn.by), turn.how, escape.literal(turn.at[:10]), status).sentence()
        for turn in decided
    ) or _UNDECIDED.get(status, "")
    address = record_path(record.protocol, record.id).rpartition("/")[2]
    links = f"[the debate]({address})"
    if decided:
        # GitHub numbers the anchors of headings that repeat.
        earlier = [turn.name for turn in record.of("decision")].count(status) - 1
        anchor = f"decision--{status}-{earlier}".removesuffix("-0")
        links = f"[the decision]({address}#{anchor}) or {links}"
    argued = f"This is plan v{version_number(record)}. {verdict_count(record)}"
    opening = f"**Status: {status}.**"
    if successor:
        opening = f"**Status: superseded** by {successor}. Before that it was {status}."
    return f"> {opening} {who}\n>\n> {argued} Read {links}."


def successor_in(lines: str | None) -> str:
    """Return the link by which a plan's status says that it is superseded, or nothing."""
    found = _SUCCESSOR.match(lines or "")
    return found[1] if found else ""


def verdict_count(record: Record) -> str:
    """Return a sentence such as "3 challenges: 2 accepted, 1 rejected."."""
    verdicts = [escape.literal(thread.verdict) for thread in record.threads()]
    noun = "finding" if record.format.plan_answers_findings else "challenge"
    if not verdicts:
        return f"No {noun} has been raised."
    return f"{plural(len(verdicts), noun)}: {counted(verdicts)}."


def was_ever_true(record: Record, lines: str) -> bool:
    """Whether kon wrote these lines, for the record as it stood after any of its turns."""
    earlier = (record.first_turns(n) for n in range(len(record.turns), 0, -1))
    return any(same_text(lines, status_lines(each, successor_in(lines))) for each in earlier)


def untrue_status(record: Record, context: CheckContext) -> Iterator[Finding]:
    """The lines that the plan's file opens with are those that kon would write."""
    lines = context.plan_status
    if lines is not None and not same_text(lines, status_lines(record, successor_in(lines))):
        message = (
            "The status at the top of the plan is not what the record says. "
            f"Run `kon resume {record.id}` to write it again."
        )
        yield Finding("plan-status", message, path=plan_path(record.path))
