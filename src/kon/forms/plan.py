"""The forms that write a plan, and that answer challenges by revising it.

`plan` is the first draft, and `phased-plan` is a draft that also answers analysts' findings.
`revision` changes a plan after a person's direction. `responses` is a table that answers each
challenge, followed by the plan's changed sections or, where there is a ruling, perhaps a new one.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.forms import document_changes, response_table
from kon.forms.base import (
    Form,
    JsonObject,
    Schema,
    array,
    as_list,
    as_objects,
    as_text,
    evidence_field,
    join_text,
    line,
    list_item,
    paragraph,
    shape,
    without_label,
)
from kon.forms.options import checked_ruling
from kon.protocols.base import Ask
from kon.protocols.planning import with_escalations
from kon.record.decisions import (
    OpenQuestion,
    carry_over,
    decisions_of,
    option,
    read_decisions,
    with_decisions,
    write_decisions,
)
from kon.record.finding import Finding
from kon.record.headings import mentioned, visible
from kon.record.model import Record, Turn
from kon.record.plan import (
    DECISIONS,
    ORDER,
    REVISIONS,
    Part,
    Plan,
    Section,
    counterpart,
    current_plan,
    diff,
    document_of,
    from_file,
    parts_of,
    read_plan,
    section_name,
    version_number,
)
from kon.record.reader import read_answers
from kon.record.ruling import read_ruling
from kon.text import escape
from kon.text.markdown import Block, Page, plain
from kon.text.words import takes_up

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
    has_heading = blocks and blocks[0].level
    if ask.answering and has_heading and _RESPONSES_HEADING.fullmatch(blocks[0].text):
        blocks = blocks[1:]
    deepest = 6 if document_of(current_plan(record)) else 2
    for index, block in enumerate(blocks):
        if 0 < block.level <= deepest:
            return blocks[:index], page.between(block.start, None)
    return blocks, ""


def _read_plan(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    """Read the opening words or the table of responses, and the sections that follow."""
    page = Page(document_changes.without_list(record, reply))
    opening, offered = _split(record, page, ask)
    if ask.answering:
        turn = response_table.read(turn, page, opening, ask, faults)
    else:
        turn = replace(turn, text=escape.prose(page.source(opening)))
    recorded = current_plan(record)
    old = read_plan(recorded)
    new = _next_plan(record, turn, old, offered, faults)
    text = document_changes.with_list(old, new, turn, reply, faults)
    # The first version is stored whole, and each later one as a diff.
    return replace(turn, diff=diff(recorded, text)) if recorded else replace(turn, plan=text)


def _read_responses(
    record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]
) -> Turn:
    if record.has_plan:
        return _read_plan(record, ask, turn, reply, faults)
    page = Page(reply)
    turn = response_table.read(turn, page, page.blocks, ask, faults)
    closing = read_answers(turn, page, page.blocks, []).closing  # with its headings
    if record.of("ruling") and read_ruling(closing).option:
        return replace(turn, closing=checked_ruling(record, closing, faults))
    return turn


def _read_revision(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    turn = _read_plan(record, ask, turn, reply, faults)
    if turn.plan is not None:  # there was no plan to revise
        return turn
    if not (read_plan(reply).sections or turn.changes_plan or _NO_CHANGE.match(turn.text)):
        fix = "Give each changed `##` section whole, or say `No change:` and why"
        faults.append(Finding("missing-plan", f"This revises nothing. {fix}."))
    return replace(turn, number=version_number(record) + turn.changes_plan)


def _next_plan(record: Record, turn: Turn, old: Plan, offered: str, faults: list[Finding]) -> Plan:
    """The plan with the offered sections, and with the questions and revisions of this turn."""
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
    return plan.splice([Section.of(REVISIONS, "\n".join(_accepted_changes(after)))])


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
    for row in record.responses():
        if row.verdict == "accepted":
            change = row.change.replace("<br>", " ")
            if not change.endswith((".", "!", "?")):
                change += "."
            why = row.reason.replace("<br>", " ")
            yield "- " + escape.inline(f"{row.id}: {change} Why: {why}")


# What a small model is asked for.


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


def _compact_responses_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    return shape(responses=response_table.compact_schema(record, ask))


# From a model's JSON to markdown. Fields that the schemas above lack are in the spools of 0.1.

_NEW_STEPS = Part("Changes after review", 2, [], [], f"Changes after review{document_changes.NEW}")
_DETAILS = re.compile(r"\s(?:[-+*] )?[*_]*(?:Files|Acceptance|Also)[*_]*:")


def _plan_from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    """Yield any table of responses, and then the title and the sections of a whole plan."""
    yield response_table.from_json(ask, data)
    title = re.sub(r"(?i)^#*\s*plan:\s*", "", as_text(data.get("title"))) or record.title
    status = join_text(as_text(data.get("current_status")), as_text(data.get("evidence")))
    diagram = re.sub(r"^```\w*\n|\n```$", "", as_text(data.get("diagram")))
    steps = _write_steps(as_objects(data.get("steps"), "action"))
    yield escape.heading(1, f"Plan: {escape.literal(title)}")
    yield _section("Goal", paragraph(data.get("goal")))
    yield _section("Current status", paragraph(status))
    yield _section("Approaches", _bullets(data.get("approaches")))
    if diagram:
        yield _section("Diagrams", escape.fence(diagram, "mermaid"))
    yield _section("Steps", _with_steps(steps, _accepted_steps(data), "\n"))
    yield _section("Resource bounds", paragraph(data.get("resource_bounds")))
    yield _section("Risks", _bullets(data.get("risks")))
    yield _section(DECISIONS, write_decisions(list(_decisions(data))))


def _changes_from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    """Yield any table of responses, and then each section of the plan that changes, whole."""
    yield response_table.from_json(ask, data)
    if not record.has_plan:
        return
    plan = read_plan(current_plan(record))
    yield paragraph(data.get("summary"))
    for section in as_objects(data.get("sections"), "markdown"):
        name = section_name(escape.inline(as_text(section.get("name"))))
        if name and name != DECISIONS:
            yield Section.of(name, _section_body(name, as_text(section.get("markdown")))).source
    heading, steps = "Steps", plan.section("Steps")
    added, rewritten = _accepted_steps(data), as_objects(data.get("steps"), "action")
    if plan.document:  # a small model may add to a team's own document, and not rewrite it
        earlier = (part for part in parts_of(plan.document) if part.name == _NEW_STEPS.name)
        part = counterpart(plan.document, "Steps") or next(earlier, _NEW_STEPS)
        heading, steps, added = escape.literal(part.label), part.body, added + rewritten
    else:
        yield _section(heading, _write_steps(rewritten))
    if added:
        gap = "\n\n" if plan.document else "\n"
        yield _section(heading, _with_steps(steps, added, gap))
    if new := list(_decisions(data)):
        asked_again = {each.question for each in new}
        old = [each for each in decisions_of(plan) if each.question not in asked_again]
        yield _section(DECISIONS, write_decisions(old + new))


def _section(name: str, body: str) -> str:
    return Section.of(name, body).source if body else ""


def _section_body(name: str, markdown: str) -> str:
    """Escape a section's body. Its subheadings stay, unless a heading would start a new section."""
    page = Page(escape.prose(markdown, outline=True))
    blocks = page.blocks
    if blocks and blocks[0].level and section_name(blocks[0].text) == name:
        blocks = blocks[1:]
    body = page.source(blocks)
    if any(block.level in (1, 2) for block in blocks):
        return escape.prose(body)
    return body


def _bullets(value: object) -> str:
    items = [each for each in as_list(value) if as_text(each)]
    return "\n".join(f"- {escape.item(list_item(each))}" for each in items)


def _accepted_steps(data: JsonObject) -> list[JsonObject]:
    """Return a step for each change that a small model accepted. It cannot rewrite a section."""
    steps: list[JsonObject] = []
    for answer in response_table.responses_in(data).values():
        if "acceptance" in answer and as_text(answer.get("verdict")).lower() == "accepted":
            steps.append({"action": answer.get("plan_change"), "acceptance": answer["acceptance"]})
    return steps


def _with_steps(markdown: str, added: Sequence[JsonObject], gap: str) -> str:
    """Add steps to a list, the first after `gap`. One that is there already adds only its check.

    A small model often gives several challenges the same remedy, or copies a step as its remedy.
    """
    for step in added:
        page = Page(markdown)
        items = [item for block in page.blocks if block.is_list for item in block.children()]
        sources = [page.source([item]) for item in items]
        action = _action_words(_write_steps([{"action": step.get("action")}]))
        if same := next((each for each in sources if _action_words(each) == action), None):
            markdown = markdown.replace(same, _with_check(same, _acceptance(step)), 1)
        else:
            markdown += gap + _write_steps([step], first=len(items) + 1)
            gap = "\n"
    return markdown.strip("\n")


def _with_check(item: str, acceptance: str) -> str:
    """A list item with one more acceptance, unless it has that one."""
    if acceptance.casefold() in item.casefold():
        return item
    indent = " " * (len(item) - len(item.split(maxsplit=1)[-1]))
    return f"{item}\n{indent}- Also: {acceptance}"


def _acceptance(step: JsonObject) -> str:
    return escape.inline(without_label(step.get("acceptance"), "acceptance:"))


def _action_words(item: str) -> str:
    """A list item's action, without its number, details, markup, case or last full stop."""
    action = _DETAILS.split(list_item(item), maxsplit=1)[0]
    return " ".join(plain(action).casefold().split()).rstrip(".")


def _write_steps(steps: Sequence[JsonObject], first: int = 1) -> str:
    """Write a numbered list, with a heading wherever a new milestone starts."""
    lines = []
    current_milestone = ""
    for number, step in enumerate(steps, first):
        milestone = as_text(step.get("milestone"))
        if milestone and milestone != current_milestone:
            lines += ["", escape.heading(3, escape.inline(milestone)), ""]
            current_milestone = milestone
        lines.append(f"{number}. {escape.item(list_item(step.get('action')))}")
        indent = " " * len(f"{number}. ")
        paths = [as_text(path).strip("`") for path in as_list(step.get("files")) if path]
        if files := ", ".join(map(escape.code, paths)):
            lines.append(f"{indent}- Files: {files}")
        if acceptance := _acceptance(step):
            lines.append(f"{indent}- Acceptance: {acceptance}")
    return "\n".join(lines).strip("\n")


def _decisions(data: JsonObject) -> Iterator[OpenQuestion]:
    """Yield the questions that the model leaves to a person. `carry_over` numbers them."""
    for entry in as_objects(data.get("decisions"), "question"):
        question = escape.inline(without_label(entry.get("question"), r"D\d+( \([CF]\d+\))?:"))
        if not question:
            continue
        default = option(as_text(entry.get("default")))
        others = [option(as_text(each)) for each in as_list(entry.get("alternatives"))]
        options = tuple(dict.fromkeys(filter(None, [default, *others])))
        challenges = tuple(mentioned(as_text(entry.get("challenge"))))
        yield OpenQuestion("", question, options, default or None, None, challenges)


PLAN = Form(
    name="plan",
    progress="is drafting the plan",
    read=_read_plan,
    normalise=normalise,
    compact_schema=_compact_plan_schema,
    from_json=_plan_from_json,
)
PHASED_PLAN = replace(PLAN, name="phased-plan", progress="is planning")
REVISION = Form(
    name="revision",
    progress="is revising the plan",
    read=_read_revision,
    normalise=normalise,
    compact_schema=_compact_revision_schema,
    from_json=_changes_from_json,
    takes_plan_edits=True,
)
RESPONSES = replace(
    REVISION,
    name="responses",
    progress="is responding",
    read=_read_responses,
    compact_schema=_compact_responses_schema,
)
