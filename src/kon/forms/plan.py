"""The forms that write a plan, and that answer challenges by revising it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.forms import document_changes, plan_json, response_table
from kon.forms.base import Form, JsonObject, Schema, array, evidence_field, line, shape
from kon.forms.options import checked_ruling
from kon.protocols.base import Ask
from kon.protocols.planning import with_escalations
from kon.record.decisions import (
    OpenQuestion,
    carry_over,
    decisions_of,
    read_decisions,
    with_decisions,
)
from kon.record.finding import Finding
from kon.record.headings import visible
from kon.record.model import Record, Turn
from kon.record.plan import (
    DECISIONS,
    ORDER,
    REVISIONS,
    Plan,
    Section,
    current_plan,
    diff,
    document_of,
    from_file,
    read_plan,
    section_name,
    version_number,
)
from kon.record.reader import read_answers
from kon.record.ruling import read_ruling
from kon.text import escape
from kon.text.markdown import Block, Page
from kon.text.words import takes_up

# The forms that write a plan.
#
# `plan` is the first draft, `phased-plan` is a draft that also answers analysts' findings, and
# `revision` changes a plan after a person's direction.

_WRAPPER_HEADING = re.compile(
    r"\W*(the )?((revised|updated|changed|new) )?(plan|sections?|changes)"
    r"( (changes|updates|sections|v\d+|to the plan))?\W*",
    re.IGNORECASE,
)
_RESPONSES_HEADING = re.compile(r"\W*(responses?|findings)\W*", re.IGNORECASE)
_NO_CHANGE = re.compile(r"\W*no change", re.IGNORECASE)


def normalise(reply: str, ask: Ask) -> str:
    """Put any table of responses first, and the plan's sections at the level of `##`."""
    reply = from_file(reply)  # it may have been copied from the plan's file
    if ask.answering:
        reply = response_table.move_to_front(reply)
    return _promote_sections(reply)


def _promote_sections(reply: str) -> str:
    """Raise sections that sit one level too deep, as `### Steps` does under `## Revised plan`."""
    page = Page(reply)
    outer = [block for block in page.blocks if block.level == 2]
    inner = [block for block in page.blocks if block.level > 2]
    if not all(_WRAPPER_HEADING.fullmatch(visible(block.text[:200])) for block in outer):
        return reply
    if not any(block.level == 3 and section_name(block.text) in ORDER for block in inner):
        return reply
    lines = list(page.lines)
    for block in outer:
        lines[block.start : block.end] = [""] * (block.end - block.start)
    for block in inner:
        lines[block.start] = lines[block.start].replace("#", "", 1)
    return "\n".join(lines)


def _split(record: Record, page: Page, ask: Ask) -> tuple[Sequence[Block], str]:
    """Split a reply into the blocks before its first section, and the text from there on."""
    blocks = page.blocks
    has_heading = bool(blocks and blocks[0].level)
    if ask.answering and has_heading and _RESPONSES_HEADING.fullmatch(blocks[0].text):
        blocks = blocks[1:]
    deepest = 6 if document_of(current_plan(record)) else 2
    for index, block in enumerate(blocks):
        if 0 < block.level <= deepest:
            return blocks[:index], page.between(block.start, None)
    return blocks, ""


def _read_draft(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    page = Page(reply)
    opening, offered = _split(record, page, ask)
    turn = replace(turn, text=escape.prose(page.source(opening)))
    return _attach_plan(record, turn, offered, faults)


def read_table_and_plan(
    record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]
) -> Turn:
    """Read a table of responses, and the sections of the plan that follow it."""
    page = Page(reply)
    opening, offered = _split(record, page, ask)
    turn = response_table.read(turn, page, opening, ask, faults)
    return _attach_plan(record, turn, offered, faults)


def _read_revision(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    page = Page(reply)
    opening, offered = _split(record, page, ask)
    turn = replace(turn, text=escape.prose(page.source(opening)))
    turn = _attach_plan(record, turn, offered, faults)
    if turn.plan is not None:  # there was no plan to revise
        return turn
    if (
        not read_plan(offered).sections
        and not turn.changes_plan
        and not _NO_CHANGE.match(turn.text)
    ):
        fix = "Give each changed `##` section whole, or say `No change:` and why"
        faults.append(Finding("missing-plan", f"This revises nothing. {fix}."))
    version = version_number(record)
    if turn.changes_plan:
        version += 1
    return replace(turn, number=version)


def _attach_plan(record: Record, turn: Turn, offered: str, faults: list[Finding]) -> Turn:
    """Give the turn the plan's next version: whole if it is the first, and otherwise as a diff."""
    recorded = current_plan(record)
    old = read_plan(recorded)
    if old.document:
        plan = document_changes.revise(old, offered, faults)
        if not offered and any(row.verdict == "accepted" for row in turn.responses or ()):
            how = document_changes.how_to_change(old.document)
            faults.append(Finding("accepted-without-change", f"The plan did not change. {how}"))
    else:
        plan = _merge_sections(record, old, read_plan(offered), faults)
    after = replace(record, turns=(*record.turns, turn))
    plan, decisions = _carry_questions(after, old, plan, faults)
    faults += _deferral_faults(after, decisions)
    plan = with_escalations(record, turn, plan)
    plan = plan.splice([Section.of(REVISIONS, "\n".join(_accepted_changes(after)))])
    if not recorded:
        return replace(turn, plan=plan.text)
    return replace(turn, diff=diff(recorded, plan.text))


def _merge_sections(record: Record, old: Plan, offered: Plan, faults: list[Finding]) -> Plan:
    """Put the offered sections in place of the old. The list of revisions is kon's to write."""
    names = [section.name.lower() for section in offered.sections]
    for name in sorted(set(names)):
        if names.count(name) > 1:
            faults.append(Finding("missing-plan", f"The plan has two `## {name}`. Keep one."))
    head = old.head
    if offered.head.startswith("# ") or not head:
        head = offered.head or f"# Plan: {escape.literal(record.title)}"
    sections = [section for section in offered.sections if section.name != REVISIONS]
    if not old.head:
        return Plan(head, tuple(sections))
    return Plan(head, old.sections).splice(sections)


def _carry_questions(
    record: Record, old: Plan, plan: Plan, faults: list[Finding]
) -> tuple[Plan, list[OpenQuestion]]:
    """Keep the old plan's open questions, but for those that the record's last turn settles.

    A turn that defers only adds to the section. Any other settles a question by naming its ID, or
    by following a direction that is about it.
    """
    turn = record.turns[-1]
    rows = turn.responses or ()
    defers = any(row.verdict == "deferred" for row in rows)
    said = " ".join([turn.text, turn.closing, *(f"{row.reason} {row.change}" for row in rows)])
    earlier = replace(record, turns=record.turns[:-1]).since("plan", "responses")
    directed = " ".join(each.text for each in earlier if each.kind == "direction")

    def is_settled(decision: OpenQuestion) -> bool:
        if defers:
            return False
        named = re.search(rf"\b{decision.id}\b", f"{said} {directed}")
        if named or (directed and takes_up(directed, decision.question)):
            return True
        message = f"{decision.id} stays in the plan. To drop a question, name it and say why."
        faults.append(Finding("missing-plan", message, severity="warning"))
        return False

    offered, prose = read_decisions(plan.section(DECISIONS))
    decisions = carry_over(decisions_of(old), offered, is_settled)
    old_prose = read_decisions(old.section(DECISIONS))[1]
    if defers and old_prose not in prose:
        plan = plan.splice([Section.of(DECISIONS, f"{old_prose}\n\n{prose}".strip())])
    return with_decisions(plan, decisions), decisions


def _deferral_faults(record: Record, decisions: Sequence[OpenQuestion]) -> Iterator[Finding]:
    """Each challenge that the record's last turn defers needs a decision, with a default."""
    for thread in record.threads():
        if thread.answered is not record.turns[-1] or thread.verdict != "deferred":
            continue
        name = thread.challenge.id
        own = [each for each in decisions if name in each.challenges]
        if not own:
            message = (
                f"{name} is deferred, and no decision names it. After the table, give "
                f"`## {DECISIONS}` with `1. D1 ({name}): The question?` and its options under it."
            )
            yield Finding("deferred-without-decision", message)
        elif not any(each.answer for each in own):
            message = f"{own[0].id} has no default. Mark one of its options `[**default**]`."
            yield Finding("deferred-without-decision", message, severity="warning")


def _accepted_changes(record: Record) -> Iterator[str]:
    """Yield a list item for each accepted challenge, with what changed and why."""
    for turn in record.turns:
        for row in turn.responses or ():
            if row.verdict != "accepted":
                continue
            change = row.change.replace("<br>", " ")
            if not change.endswith((".", "!", "?")):
                change += "."
            why = row.reason.replace("<br>", " ")
            yield "- " + escape.inline(f"{row.id}: {change} Why: {why}")


def _compact_steps(most: int) -> Schema:
    step = shape(action=line(220), acceptance=line(180, opening="Test that "))
    return array(step, 2, most)


def _compact_plan_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    fields = {
        "goal": line(240),
        "current_status": line(280, opening="Today, "),
        **evidence_field(citations),
        "steps": _compact_steps(3),
        "risks": array(line(180), 1, 1),
    }
    if ask.answering:
        fields["responses"] = response_table.compact_schema(record, ask)
    return shape(**fields)


def _compact_revision_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    return shape(steps=_compact_steps(6))


def _plan_from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    yield response_table.from_json(ask, data)
    yield from plan_json.write_plan(record, data)


def _revision_from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    return plan_json.write_changes(record, data)


PLAN = Form(
    name="plan",
    progress="is drafting the plan",
    read=_read_draft,
    normalise=normalise,
    compact_schema=_compact_plan_schema,
    from_json=_plan_from_json,
)
PHASED_PLAN = Form(
    name="phased-plan",
    progress="is planning",
    read=read_table_and_plan,
    normalise=normalise,
    compact_schema=_compact_plan_schema,
    from_json=_plan_from_json,
)
REVISION = Form(
    name="revision",
    progress="is revising the plan",
    read=_read_revision,
    normalise=normalise,
    compact_schema=_compact_revision_schema,
    from_json=_revision_from_json,
    takes_plan_edits=True,
)


# The `responses` form: a table that answers each challenge, and what changes as a result.
#
# Where the record has a plan, its changed sections follow the table. Where it has a ruling, a whole
# new ruling may follow.


def _read(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    if record.has_plan:
        return read_table_and_plan(record, ask, turn, reply, faults)
    page = Page(reply)
    turn = response_table.read(turn, page, page.blocks, ask, faults)
    closing = read_answers(turn, page, page.blocks, []).closing  # with its headings
    if record.of("ruling") and read_ruling(closing).option:
        return replace(turn, closing=checked_ruling(record, closing, faults))
    return turn


def _compact_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    return shape(responses=response_table.compact_schema(record, ask))


def _from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    yield response_table.from_json(ask, data)
    if record.has_plan:
        yield from plan_json.write_changes(record, data)


RESPONSES = Form(
    name="responses",
    progress="is responding",
    read=_read,
    normalise=normalise,
    compact_schema=_compact_schema,
    from_json=_from_json,
    takes_plan_edits=True,
)
