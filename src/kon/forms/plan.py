"""The forms that write a plan, and that answer challenges with a table and by revising it.

`plan` is the first draft, and `phased-plan` is a draft that also answers analysts' findings.
`revision` changes a plan after a person's direction. `responses` is a table that answers each
challenge, followed by the plan's changed sections or, where there is a ruling, perhaps a new one.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.forms.base import (
    Form,
    JsonObject,
    Schema,
    array,
    as_list,
    as_object,
    as_objects,
    as_text,
    choice,
    evidence_field,
    join_text,
    line,
    list_item,
    paragraph,
    shape,
    without_label,
)
from kon.forms.document_changes import NEW, how_to_change, revise, with_list, without_list
from kon.forms.options import checked_ruling
from kon.protocols import with_escalations
from kon.record.decisions import (
    OpenQuestion,
    carry_over,
    decisions_of,
    option,
    read_decisions,
    with_decisions,
    write_decisions,
)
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
    from_file,
    parts_of,
    read_plan,
    section_name,
    version_number,
)
from kon.record.reader import read_answers
from kon.record.ruling import read_ruling
from kon.record.tables import RESPONSE_HEADER, holds_responses, unread, write_table
from kon.text import escape
from kon.text.markdown import Block, Page, plain
from kon.text.words import takes_up

_WRAPPER_HEADING = re.compile(
    r"\W*(the )?((revised|updated|changed|new) )?(plan|sections?|changes)"
    r"( (changes|updates|sections|v\d+|to the plan))?\W*",
    re.IGNORECASE,
)
_RESPONSES_HEADING = re.compile(r"\W*(responses?|findings)\W*", re.IGNORECASE)
_TABLE_HEADING = re.compile(r"\W*(responses?|answers|findings)\b.*", re.IGNORECASE)
_NO_CHANGE = re.compile(r"\W*no change", re.IGNORECASE)
# What a small model gives for a step, and for the cells of a response.
_STEP = shape(action=line(220), acceptance=line(180, opening="Test that "))
_ANSWER_FIELDS = ("verdict", "response", "plan_change")
_NEW_STEPS = Part("Changes after review", 2, [], [], f"Changes after review{NEW}")
_DETAILS = re.compile(r"\s(?:[-+*] )?[*_]*(?:Files|Acceptance|Also)[*_]*:")


class Draft(Form):
    """A plan's sections, after its opening words or its table of responses."""

    progress = "is drafting the plan"

    def normalise(self, reply: str) -> str:
        """Put any table of responses first, and the plan's sections at the level of `##`."""
        if self.document:  # its headings can be anything, so none is moved
            return _table_first(reply)
        reply = from_file(reply)  # it may have been copied from the plan's file
        return _promote_sections(_table_first(reply) if self.ask.answering else reply)

    def read(self, turn: Turn, reply: str) -> Turn:
        page = without_list(self, reply)
        opening, offered = self._split(page)
        if self.ask.answering:
            turn = self._read_table(turn, page, opening)
        else:
            turn = super().read(turn, page.source(opening))
        recorded = current_plan(self.record)
        old = read_plan(recorded)
        text = with_list(self, old, self._next_plan(turn, old, offered), turn, reply)
        # The first version is stored whole, and each later one as a diff.
        return replace(turn, diff=diff(recorded, text)) if recorded else replace(turn, plan=text)

    def _split(self, page: Page) -> tuple[Sequence[Block], str]:
        """Split a reply into the blocks before its first section, and the text from there on."""
        blocks = page.blocks
        has_heading = blocks and blocks[0].level
        if self.ask.answering and has_heading and _RESPONSES_HEADING.fullmatch(blocks[0].text):
            blocks = blocks[1:]
        deepest = 6 if self.document else 2
        for index, block in enumerate(blocks):
            if 0 < block.level <= deepest:
                return blocks[:index], page.between(block.start, None)
        return blocks, ""

    def _read_table(self, turn: Turn, page: Page, blocks: Sequence[Block]) -> Turn:
        """Read the responses and prose into the turn: escaped, and in the order of asking.

        What a table holds beyond the record's four columns is kept as a list above it.
        """
        given = read_answers(turn, page, blocks, self.faults)
        tables = [block for block in blocks if holds_responses(page, block)]
        notes = "\n".join(f"- {escape.item(note)}" for t in tables for note in unread(page, t))
        text = escape.prose(f"{given.text}\n\n{notes}")
        order = {challenge.id: index for index, challenge in enumerate(self.ask.answering)}
        rows = tuple(
            replace(row, reason=escape.cell(row.reason), change=escape.cell(row.change) or "none")
            for row in sorted(given.responses or (), key=lambda row: order.get(row.id, len(order)))
        )
        return replace(turn, text=text, responses=rows, closing=escape.prose(given.closing))

    def _next_plan(self, turn: Turn, old: Plan, offered: str) -> Plan:
        """The plan with the offered sections, and with the questions and revisions of this turn."""
        if old.document:
            plan = revise(old, offered, self.faults)
            if not offered and _has_verdict(turn, "accepted"):
                how = how_to_change(old.document)
                self.refuse(f"The plan did not change. {how}", "accepted-without-change")
        else:
            plan = self._merge_sections(old, read_plan(offered))
        # The old questions stay, unless the turn settles them. One that defers only adds to them.
        defers = _has_verdict(turn, "deferred")
        asked, prose = read_decisions(plan.section(DECISIONS))
        decisions = carry_over(
            decisions_of(old), asked, lambda each: not defers and self._settles(turn, each)
        )
        old_prose = read_decisions(old.section(DECISIONS))[1]
        if defers and old_prose not in prose:
            plan = plan.splice([Section.of(DECISIONS, f"{old_prose}\n\n{prose}".strip())])
        after = replace(self.record, turns=(*self.record.turns, turn))
        for thread in after.threads():
            if thread.answered is turn and thread.verdict == "deferred":
                self._check_deferral(thread.challenge.id, decisions)
        plan = with_escalations(self.record, turn, with_decisions(plan, decisions))
        return plan.splice([Section.of(REVISIONS, "\n".join(_accepted_changes(after)))])

    def _merge_sections(self, old: Plan, offered: Plan) -> Plan:
        """Put the offered sections in place of the old. The list of revisions is kon's to write."""
        names = [section.name.lower() for section in offered.sections]
        for name in sorted(set(names)):
            if names.count(name) > 1:
                self.refuse(f"The plan has two `## {name}`. Keep one.", "missing-plan")
        head = old.head
        if offered.head.startswith("# ") or not head:
            head = offered.head or f"# Plan: {escape.literal(self.record.title)}"
        sections = tuple(section for section in offered.sections if section.name != REVISIONS)
        return Plan(head, old.sections).splice(sections) if old.head else Plan(head, sections)

    def _settles(self, turn: Turn, decision: OpenQuestion) -> bool:
        """Whether the turn names a question's ID, or follows a direction that is about it."""
        rows = (f"{row.reason} {row.change}" for row in turn.responses or ())
        earlier = self.record.since("plan", "responses")
        directed = " ".join(each.text for each in earlier if each.kind == "direction")
        named = re.search(
            rf"\b{decision.id}\b", " ".join([turn.text, turn.closing, *rows, directed])
        )
        if named or (directed and takes_up(directed, decision.question)):
            return True
        message = f"{decision.id} stays in the plan. To drop a question, name it and say why."
        self.warn(message, "missing-plan")
        return False

    def _check_deferral(self, name: str, decisions: Sequence[OpenQuestion]) -> None:
        """A challenge that is deferred needs a decision, with a default."""
        own = [each for each in decisions if name in each.challenges]
        if not own:
            self.refuse(
                f"{name} is deferred, and no decision names it. After the table, give "
                f"`## {DECISIONS}` with `1. D1 ({name}): The question?` and its options under it.",
                "deferred-without-decision",
            )
        elif not any(each.answer for each in own):
            message = f"{own[0].id} has no default. Mark one of its options `[**default**]`."
            self.warn(message, "deferred-without-decision")

    def compact_schema(self, citations: Sequence[str]) -> Schema:
        fields = {
            "goal": line(240),
            "current_status": line(280, opening="Today, "),
            **evidence_field(citations),
            "steps": array(_STEP, 2, 3),
            "risks": array(line(180), 1, 1),
        }
        if self.ask.answering:
            fields["responses"] = self._table_schema()
        return shape(**fields)

    def _table_schema(self) -> Schema:
        """A small model gives a remedy for each ID, and then says whether it is worth making.

        Asked for a verdict first, it defends the plan at any price.
        """
        remedy = {"response": line(200), "plan_change": line(200)}
        if self.record.has_plan:
            remedy["acceptance"] = line(160, opening="Test that ")
        answers = [
            shape(**remedy, worth_fixing=choice(["yes"])),
            shape(**remedy, worth_fixing=choice(["no"]), why_not=line(200)),
        ]
        return shape(**{challenge.id: {"anyOf": answers} for challenge in self.ask.answering})

    def from_json(self, data: JsonObject) -> Iterator[str]:
        """Yield any table of responses, and then the sections."""
        if self.ask.answering:
            rows = [
                [escape.cell(as_text(cell)) for cell in (name, *map(answer.get, _ANSWER_FIELDS))]
                for name, answer in responses_in(data).items()
                if mentioned(name)
            ]
            yield write_table(RESPONSE_HEADER, rows)
        if self.record.has_plan:
            yield from self._sections_from_json(data)

    def _sections_from_json(self, data: JsonObject) -> Iterator[str]:
        """Yield the title and the sections of a whole plan."""
        title = re.sub(r"(?i)^#*\s*plan:\s*", "", as_text(data.get("title"))) or self.record.title
        status = join_text(as_text(data.get("current_status")), as_text(data.get("evidence")))
        diagram = re.sub(r"^```\w*\n|\n```$", "", as_text(data.get("diagram")))
        steps = _write_steps(as_objects(data.get("steps"), "action"))
        yield escape.heading(1, f"Plan: {escape.literal(title)}")
        yield _section("Goal", paragraph(data.get("goal")))
        yield _section("Current status", paragraph(status))
        yield _section("Approaches", _bullets(data.get("approaches")))
        yield _section("Diagrams", diagram and escape.fence(diagram, "mermaid"))
        yield _section("Steps", _with_steps(steps, _accepted_steps(data), "\n"))
        yield _section("Resource bounds", paragraph(data.get("resource_bounds")))
        yield _section("Risks", _bullets(data.get("risks")))
        yield _section(DECISIONS, write_decisions(list(_decisions(data))))


class PhasedDraft(Draft):
    """A triad's plan, which answers the analysts' findings."""

    progress = "is planning"


class Changes(Draft):
    """A reply that gives only the sections that change."""

    takes_plan_edits = True

    def _sections_from_json(self, data: JsonObject) -> Iterator[str]:
        """Yield each section of the plan that changes, whole."""
        plan = read_plan(current_plan(self.record))
        yield paragraph(data.get("summary"))
        for section in as_objects(data.get("sections"), "markdown"):
            name = section_name(escape.inline(as_text(section.get("name"))))
            if name and name != DECISIONS:
                yield Section.of(name, _section_body(name, as_text(section.get("markdown")))).source
        heading, steps, gap = "Steps", plan.section("Steps"), "\n"
        added, rewritten = _accepted_steps(data), as_objects(data.get("steps"), "action")
        if self.document:  # a small model may add to a team's own document, and not rewrite it
            earlier = (part for part in parts_of(self.document) if part.name == _NEW_STEPS.name)
            part = counterpart(self.document, "Steps") or next(earlier, _NEW_STEPS)
            heading, steps, gap = escape.literal(part.label), part.body, "\n\n"
            added += rewritten
        else:
            yield _section(heading, _write_steps(rewritten))
        if added:
            yield _section(heading, _with_steps(steps, added, gap))
        if new := list(_decisions(data)):
            asked_again = {each.question for each in new}
            old = [each for each in decisions_of(plan) if each.question not in asked_again]
            yield _section(DECISIONS, write_decisions(old + new))


class Revision(Changes):
    """The changes that a person's direction calls for, or why there are none."""

    progress = "is revising the plan"

    def read(self, turn: Turn, reply: str) -> Turn:
        turn = super().read(turn, reply)
        if turn.plan is not None:  # there was no plan to revise
            return turn
        if not (read_plan(reply).sections or turn.changes_plan or _NO_CHANGE.match(turn.text)):
            fix = "Give each changed `##` section whole, or say `No change:` and why"
            self.refuse(f"This revises nothing. {fix}.", "missing-plan")
        return replace(turn, number=version_number(self.record) + turn.changes_plan)

    def compact_schema(self, citations: Sequence[str]) -> Schema:
        return shape(steps=array(_STEP, 2, 6))


class Responses(Changes):
    """The answer to each challenge, and what it changes in the plan or the ruling."""

    progress = "is responding"

    def read(self, turn: Turn, reply: str) -> Turn:
        if self.record.has_plan:
            return super().read(turn, reply)
        page = Page(reply)
        turn = self._read_table(turn, page, page.blocks)
        closing = read_answers(turn, page, page.blocks, []).closing  # with its headings
        if self.record.of("ruling") and read_ruling(closing).option:
            return replace(turn, closing=checked_ruling(self, closing))
        return turn

    def compact_schema(self, citations: Sequence[str]) -> Schema:
        return shape(responses=self._table_schema())


def _table_first(reply: str) -> str:
    """Move a table of responses that follows a plan's sections to the top of the reply.

    Under a heading such as `## Responses`, the prose around the table moves with it.
    """
    page = Page(reply)
    blocks = page.blocks
    tables = [block for block in blocks if holds_responses(page, block)]
    # A plan may have a table with a like header, such as `# | Approach | Verdict`.
    answering = [t for t in tables if any(map(escape.is_answer, page.lines[t.start : t.end]))]
    first = blocks.index((answering or tables)[0]) if tables else 0
    headings = [index for index, block in enumerate(blocks) if block.level in (1, 2)]
    above = [index for index in headings if index < first]
    if not above:
        return reply
    start, end = first, first + 1  # what is cut out, of which all from `first` on is moved
    if _TABLE_HEADING.fullmatch(visible(blocks[above[-1]].text[:200])):
        end = min((index for index in headings if index > first), default=len(blocks))
        start, first = above[-1], above[-1] + 1
    rest = blocks[:start] + blocks[end:]
    return f"{page.source(blocks[first:end])}\n\n{page.source(rest)}".strip("\n")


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


def _has_verdict(turn: Turn, verdict: str) -> bool:
    return any(row.verdict == verdict for row in turn.responses or ())


def _accepted_changes(record: Record) -> Iterator[str]:
    """Yield a list item for each accepted challenge, with what changed and why."""
    for row in record.responses():
        if row.verdict == "accepted":
            change = row.change.replace("<br>", " ")
            if not change.endswith((".", "!", "?")):
                change += "."
            why = row.reason.replace("<br>", " ")
            yield "- " + escape.inline(f"{row.id}: {change} Why: {why}")


# From a model's JSON to markdown. Fields that the schemas above lack are in the spools of 0.1.


def with_verdict(answer: JsonObject) -> JsonObject:
    """Turn a small model's `worth_fixing` into a verdict. Any other answer is left as it is."""
    worth_fixing = str(answer.get("worth_fixing")).lower()
    if worth_fixing in ("yes", "true"):
        return {**answer, "verdict": "accepted"}
    if worth_fixing in ("no", "false"):
        return {"verdict": "rejected", "response": answer.get("why_not") or answer.get("response")}
    return answer


def responses_in(data: JsonObject) -> dict[str, JsonObject]:
    """Return the answers in a model's JSON by their IDs, whether it gave an object or a list."""
    given = data.get("responses", data)
    if isinstance(given, list):
        given = {as_text(as_object(each, "id").get("id")): each for each in given}
    answers = as_object(given, "")
    return {name: with_verdict(as_object(each, "response")) for name, each in answers.items()}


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
    return "\n".join(f"- {escape.item(list_item(it))}" for it in as_list(value) if as_text(it))


def _accepted_steps(data: JsonObject) -> list[JsonObject]:
    """Return a step for each change that a small model accepted. It cannot rewrite a section."""
    return [
        {"action": answer.get("plan_change"), "acceptance": answer["acceptance"]}
        for answer in responses_in(data).values()
        if "acceptance" in answer and as_text(answer.get("verdict")).lower() == "accepted"
    ]


def _with_steps(markdown: str, added: Sequence[JsonObject], gap: str) -> str:
    """Add steps to a list, the first after `gap`. One that is there already adds only its check.

    A small model often gives several challenges the same remedy, or copies a step as its remedy.
    """
    for step in added:
        page = Page(markdown)
        items = [page.source([item]) for b in page.blocks if b.is_list for item in b.children()]
        action = _action_words(_write_steps([{"action": step.get("action")}]))
        if same := next((each for each in items if _action_words(each) == action), None):
            check = _acceptance(step)
            indent = " " * (len(same) - len(same.split(maxsplit=1)[-1]))
            if check.casefold() not in same.casefold():
                markdown = markdown.replace(same, f"{same}\n{indent}- Also: {check}", 1)
        else:
            markdown += gap + _write_steps([step], first=len(items) + 1)
            gap = "\n"
    return markdown.strip("\n")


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
