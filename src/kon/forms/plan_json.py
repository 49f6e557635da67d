"""A plan, or a change to one, from a model's JSON to markdown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.forms.base import (
    JsonObject,
    as_list,
    as_objects,
    as_text,
    join_text,
    list_item,
    paragraph,
    without_label,
)
from kon.forms.document_changes import NEW
from kon.forms.response_table import responses_in
from kon.record.decisions import OpenQuestion, decisions_of, highest_number, option, write_decisions
from kon.record.headings import mentioned
from kon.record.model import Record
from kon.record.plan import (
    DECISIONS,
    Part,
    Section,
    counterpart,
    current_plan,
    parts_of,
    read_plan,
    section_name,
)
from kon.text import escape
from kon.text.markdown import Page, plain

_NEW_STEPS = Part("Changes after review", 2, [], [], f"Changes after review{NEW}")
_DETAILS = re.compile(r"\s(?:[-+*] )?[*_]*(?:Files|Acceptance|Also)[*_]*:")


def write_plan(record: Record, data: JsonObject) -> Iterator[str]:
    """Yield the title and the sections of a whole plan. A section with no content is empty."""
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
    yield _section(DECISIONS, write_decisions(_decisions(data)))


def write_changes(record: Record, data: JsonObject) -> Iterator[str]:
    """Yield the summary of a change, and then each section of the plan that it alters, whole."""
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
    if new := _decisions(data):
        yield _section(DECISIONS, write_decisions(_merge_decisions(decisions_of(plan), new)))


def _section(name: str, body: str) -> str:
    if not body:
        return ""
    return Section.of(name, body).source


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
    for answer in responses_in(data).values():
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


def _decisions(data: JsonObject) -> list[OpenQuestion]:
    """Return the questions that the model leaves to a person, numbered from D1."""
    found: list[OpenQuestion] = []
    for entry in as_objects(data.get("decisions"), "question"):
        question = escape.inline(without_label(entry.get("question"), r"D\d+( \([CF]\d+\))?:"))
        if not question:
            continue
        default = option(as_text(entry.get("default")))
        others = [option(as_text(each)) for each in as_list(entry.get("alternatives"))]
        options = tuple(dict.fromkeys(filter(None, [default, *others])))
        challenges = tuple(mentioned(as_text(entry.get("challenge"))))
        name = f"D{len(found) + 1}"
        found.append(OpenQuestion(name, question, options, default or None, None, challenges))
    return found


def _merge_decisions(old: list[OpenQuestion], new: list[OpenQuestion]) -> list[OpenQuestion]:
    """Number the new questions after the old, and drop any old one that is asked again."""
    asked_again = {each.question for each in new}
    merged = [each for each in old if each.question not in asked_again]
    highest = highest_number(old)
    for number, each in enumerate(new, highest + 1):
        merged.append(replace(each, id=f"D{number}"))
    return merged
