"""Revising a plan in place: an imported document, or a file that a person edited."""

import re
from difflib import SequenceMatcher

from kon.errors import Refused
from kon.forms.base import Form, fault
from kon.record.finding import Finding
from kon.record.listing import TABLE, misquotes, relisted
from kon.record.model import Turn
from kon.record.plan import (
    DECISIONS,
    DEFINITION,
    END,
    KONS_OWN,
    LISTED,
    REVISIONS,
    Part,
    Plan,
    Section,
    end_line,
    parts_of,
    read_plan,
    section_name,
)
from kon.text import escape
from kon.text.markdown import Page, canonical, same_text

# Revising an imported document with a reply's sections. All else in it stays as typed.
#
# A section is named by its exact heading, and nothing is guessed from its text.

NEW = " (new)"  # ends the heading of a section that a reply adds
WHOLE = "(whole document)"  # the heading under which a reply replaces all of it
_ESCAPED_TAG = re.compile(r"\\(</?\w[^<>]{0,500}>)|!\\(\[[^\]]{0,500}\]\([^)]{0,500}\))")
_OPENING_COMMENT = re.compile(r"<!--(?:(?!-->).)*+--> *\n+", re.DOTALL)


def escaped(reply: str, document: str) -> str:
    """Escape a reply, but for the lines, tags and images that the document itself has."""
    safe = escape.prose(reply, outline=True)
    typed, lines = reply.split("\n"), safe.split("\n")
    if not document or len(typed) != len(lines):
        return safe
    known = {line.rstrip() for line in document.split("\n")} | {END}

    def restored(found: re.Match[str]) -> str:
        tag = found[1] or f"!{found[2]}"
        return tag if tag in document else found[0]

    for index, line in enumerate(typed):
        if line in known:
            lines[index] = line
        elif line != lines[index]:
            lines[index] = _ESCAPED_TAG.sub(restored, lines[index])
    return "\n".join(lines)


def revise(old: Plan, sections: str, faults: list[Finding]) -> Plan:
    """Apply a reply's sections to an imported plan. The list of revisions is kon's to write."""
    document = old.document
    page = Page(sections)
    end = end_line(page)
    if page.blocks and page.blocks[0].text == WHOLE:
        document = _as_typed(document, page.between(page.blocks[0].end, end))
        sections = "" if end is None else page.between(end + 1, None)
    elif end is not None:
        sections = f"{page.between(0, end)}\n\n{page.between(end + 1, None)}"
    document = _with_parts(document, _given(sections), faults)
    if not document.strip():
        faults.append(fault("This would leave nothing of the plan."))
    if not _comments(document) <= _comments(old.document):
        faults.append(fault("This changes or adds an HTML comment. Keep it as it is, or drop it."))
    copies = [part.body for part in parts_of(old.document) if _is_kons(part)]
    questions = [
        Section.of(DECISIONS, escape.prose(part.body))
        for part in parts_of(sections)
        if _is_kons(part) and section_name(part.name) == DECISIONS and part.body not in copies
    ]
    return Plan(f"{document}\n\n{END}", old.sections).splice(questions)


def how_to_change(document: str) -> str:
    """Say which headings a reply can give, for a refusal."""
    headings = ", ".join(f"`## {part.label}`" for part in parts_of(document, KONS_OWN))
    return (
        f"Give each changed section once, under exactly one of these headings: {headings}. "
        f"To add a section, write `## Its heading{NEW}`."
    )


def _given(reply: str) -> list[Part]:
    """The sections of the document that a reply gives."""
    return [part for part in parts_of(reply)[1:] if not _is_kons(part)]


def _is_kons(part: Part) -> bool:
    return section_name(part.name) in KONS_OWN and not re.search(r"\(\d+\)$", part.name)


def _comments(document: str) -> set[str]:
    """The comments that stand as blocks. New words in one would be hidden from a reader."""
    texts = (block.text for block in Page(document).blocks if block.kind == "html_block")
    return {" ".join(text.split()) for text in texts if text.lstrip().startswith("<!--")}


def _with_parts(document: str, given: list[Part], faults: list[Finding]) -> str:
    """Replace, add and remove parts. One that is not given stays, even under one that is."""
    parts = parts_of(document, KONS_OWN)
    at = len(parts) - 1  # the part that was given last, which a new one follows
    # How much deeper the document's headings are than the reply's. Its first may be a title.
    shift = min((part.level for part in parts[2:]), default=2) - (given[0].level if given else 0)
    for index, new in enumerate(given):
        labels = [part.label.casefold() for part in parts]
        if new.name and new.name.casefold() in labels:
            at = labels.index(new.name.casefold())
            old = parts[at]
            shift = (old.level or new.level + shift) - new.level
            parts[at] = old._replace(label="", lines=_rewritten(old, new.body))
            end = _end_of(parts, at, old.level or 6)
            is_bare = not new.body and _end_of(given, index, new.level) == index + 1
            if is_bare and (old.body or end > at + 1):
                parts[at:end] = [Part("", old.level, [], [])]
        elif new.name.endswith(NEW):
            level = min(max(new.level + shift, 1), 6)
            at = _end_of(parts, at, level)
            title = Page("\n".join(new.heading)).blocks[0].text.replace(NEW, "")
            parts.insert(at, Part("", level, [escape.heading(level, title)], _spaced(new.body)))
        else:
            faults.append(fault(f"'{new.name}' names no one section. {how_to_change(document)}"))
            return document
    lines: list[str] = []
    for part in parts:
        if not part.name and lines and lines[-1].strip():  # a new part, after a line of text
            lines.append("")
        lines += part.heading + part.lines
    return "\n".join(lines).strip("\n")


def _end_of(parts: list[Part], index: int, level: int) -> int:
    """The index of the first part after this one whose heading is no deeper than `level`."""
    return next((n for n in range(index + 1, len(parts)) if parts[n].level <= level), len(parts))


def _rewritten(old: Part, new: str) -> list[str]:
    """A part's lines, with the new text in place of its own."""
    if not new or (same_text(old.body, new) and not DEFINITION.search(new)):
        return old.lines
    if not old.body:
        return _spaced(new)
    # It keeps what a writer would not miss: definitions, and an opening comment.
    paragraphs = [new]
    for index, paragraph in enumerate(old.body.split("\n\n")):
        if (label := DEFINITION.match(paragraph)) and label[0] not in new:
            paragraphs.insert(len(paragraphs) if index else 0, paragraph)
    body = "\n\n".join(paragraphs)
    if (comment := _OPENING_COMMENT.match(old.body)) and "<!--" not in new:
        body = comment[0] + body
    return "\n".join(old.lines).replace(old.body, _as_typed(old.body, body), 1).split("\n")


def _spaced(body: str) -> list[str]:
    """The lines of a body, with a blank one before and after."""
    return ["", *body.split("\n"), ""] if body else [""]


def _as_typed(old: str, new: str) -> str:
    """The new text, where each line that it keeps has its trailing spaces again."""
    typed, lines = old.split("\n"), new.split("\n")
    matcher = SequenceMatcher(None, [line.rstrip() for line in typed], lines, autojunk=False)
    for was, now, size in matcher.get_matching_blocks():
        lines[now : now + size] = typed[was : was + size]
    return "\n".join(lines)


# The list of what the document commits to, which a reply may hold beside its own parts.


def without_list(form: Form, reply: str) -> Page:
    """The reply as its form reads it."""
    return Page(TABLE.sub("", reply) if form.record.imported else reply)


def with_list(form: Form, old: Plan, new: Plan, turn: Turn, reply: str) -> str:
    """The text of the new plan, with a list that is true of its document."""
    # A model is asked again for a warning too, and its last try only loses the row.
    form.faults += misquotes(reply, new, lenient=turn.is_model_call)
    return relisted(old, new, reply).text


# Changes that a person made in the plan's file, as part of the reply that they submit.

_UNDO = "Undo that, or record it first with `kon amend`"
_REPEAT = "Put the edit in your reply too, or leave that section out of the reply"


def edits_as_reply(recorded: str, edited: str, reply: str) -> str:
    """Add to a reply what was changed in the plan's file. Refuse if any of it would be lost.

    `recorded` is the plan as the record has it, and `edited` is the file.
    """
    old, new, given = read_plan(recorded), read_plan(edited), read_plan(reply)
    if old.document and not same_text(old.head, new.head):
        return _with_edited_document(old, new, reply)
    before, after = _names(old), _names(new)
    if [name for name in before if name in after] != [name for name in after if name in before]:
        raise _lost("the order of its sections")
    changed = [s for s in new.sections if not same_text(s.body, old.section(s.name))]
    changed += [Section.of(name, "") for name in before if name not in after]
    parts = [given.head]
    if not same_text(old.head, new.head) and not _holds(given.head, old.head, new.head):
        if "<1h1>" in canonical(given.head) or not new.head.startswith("# "):
            raise _lost("the text above its first section")
        parts.append(new.head)
    parts += [section.source for section in given.sections]
    for section in changed:
        name = section.name
        if name == REVISIONS or (name == LISTED and not section.body):
            raise _lost(f"`## {name}`, which kon writes")
        if name not in _names(given):
            parts.append(section.source)
        elif not _holds(given.section(name), old.section(name), section.body):
            raise _lost(f"`## {name}`", _REPEAT)
    return "\n\n".join(parts)


def _with_edited_document(old: Plan, new: Plan, reply: str) -> str:
    """Put the whole of an edited document between a reply's opening and its own sections."""
    if not new.document:
        raise _lost("the comment that ends the document", "Put that line back")
    page = Page(reply)
    start = next((block.start for block in page.blocks if block.level), len(page.lines))
    sections = page.between(start, None)
    if _given(sections) and not _holds(revise(new, sections, []).head, old.head, new.head):
        raise _lost("a section that your reply gives", _REPEAT)
    rest = edits_as_reply(Plan(new.head, old.sections).text, new.text, sections)
    return "\n\n".join([page.between(0, start), f"## {WHOLE}", new.head, rest])


def _names(plan: Plan) -> list[str]:
    return [section.name for section in plan.sections]


def _holds(reply: str, old: str, new: str) -> bool:
    """Whether a reply adds, removes and orders paragraphs as the edit from `old` to `new` does."""
    given, before, after = (set(canonical(text)) for text in (reply, old, new))
    if before == after:  # the edit only moved them
        return same_text(reply, new)
    return after - before <= given and given.isdisjoint(before - after)


def _lost(what: str, fix: str = _UNDO) -> Refused:
    return Refused(f"The plan's file has an edit to {what}, and this turn would lose it. {fix}.")
