"""Revising a plan in place: an imported document, or a file that a person edited."""

import re
from difflib import SequenceMatcher

from kon.errors import Refused
from kon.forms.base import fault
from kon.record.finding import Finding
from kon.record.plan import (
    DECISIONS,
    DEFINITION,
    END,
    KONS_OWN,
    OPENING,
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

WHOLE = "(whole document)"  # the heading under which a reply replaces all of it
_ESCAPED_TAG = re.compile(r"\\(</?\w[^<>]{0,500}>)|!\\(\[[^\]]{0,500}\]\([^)]{0,500}\))")
_OPENING_COMMENT = re.compile(r"<!--(?:(?!-->).)*+--> *\n+", re.DOTALL)
_ALIKE = 0.6  # the share of words at which a section under a new heading is an old one, renamed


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
    given = parts_of(sections)[1:]
    copies = [part.body for part in parts_of(document) if section_name(part.name) in KONS_OWN]
    own = [part for part in given if _is_kons(part) and part.body not in copies]
    document = _with_parts(document, [part for part in given if not _is_kons(part)], faults)
    if not document.strip():
        faults.append(fault("This would leave nothing of the plan."))
    if not _comments(document) <= _comments(old.document):
        faults.append(fault("This changes or adds an HTML comment. Keep it as it is, or drop it."))
    questions = [
        Section.of(DECISIONS, escape.prose(part.body))
        for part in own
        if section_name(part.name) == DECISIONS
    ]
    return Plan(f"{document}\n\n{END}", old.sections).splice(questions)


def is_retyped(document: str, text: str) -> bool:
    """Whether a text is a new version of a document that has no headings, and no mere remark."""
    opening, *sections = parts_of(document)
    if sections or not text.strip():
        return False
    old, new = (re.findall(r"\w+", each.casefold())[:2000] for each in (opening.body, text))
    kept = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return sum(run.size for run in kept) > _ALIKE * len(old)


def has_sections(reply: str) -> bool:
    """Whether a reply gives any section of the document."""
    return not all(map(_is_kons, parts_of(reply)[1:]))


def _is_kons(part: Part) -> bool:
    return section_name(part.name) in KONS_OWN and not re.search(r"\(\d+\)$", part.name)


def _comments(document: str) -> set[str]:
    """The comments that stand as blocks. New words in one would be hidden from a reader."""
    blocks = [block for block in Page(document).blocks if block.kind == "html_block"]
    return {" ".join(b.text.split()) for b in blocks if b.text.lstrip().startswith("<!--")}


def _with_parts(document: str, given: list[Part], faults: list[Finding]) -> str:
    """Replace, add and remove parts. One that is not given stays, even under one that is."""
    parts = parts_of(document, KONS_OWN)
    places = _places(parts, given, faults)
    result = [[part] for part in parts] + [[]]  # each old part, after any new ones before it
    levels: list[int] = []  # of each given part, in the document
    slots: list[int] = []
    for index, (new, place) in enumerate(zip(given, places, strict=True)):
        if place is None:
            parent = _parent(given, index)
            if parent is None:
                level, slot = _section_level(parts), len(parts)
            else:
                level, slot = min(levels[parent] + 1, 6), slots[parent]
            siblings = zip(given[index:], places[index:], strict=True)
            following = (at for each, at in siblings if at and each.level == new.level)
            if (before := next(following, None)) and before < slot:
                level, slot = parts[before].level, before
            if new.body or _has_children(given, index):
                heading = ["#" * level + " " + _heading_text(new)]
                added = Part("", level, heading, _spaced(new.body))
                result[slot].insert(len(result[slot]) - (slot < len(parts)), added)
        else:
            level, slot = parts[place].level, _end_of(parts, place)
            if new.body:
                result[place][-1] = _rewritten(parts[place], new)
            elif not _has_children(given, index) and (parts[place].body or slot > place + 1):
                for gone in range(place, slot):
                    result[gone][-1] = parts[gone]._replace(heading=[], lines=[])
        levels.append(level)
        slots.append(slot)
    lines: list[str] = []
    for part in (part for slot_parts in result for part in slot_parts):
        if not part.name and lines and lines[-1].strip():  # a new part, after a line of text
            lines.append("")
        lines += part.heading + part.lines
    return "\n".join(lines).strip("\n")


def _places(parts: list[Part], given: list[Part], faults: list[Finding]) -> list[int | None]:
    """The index of the old part that each given one stands for. None for a new one."""
    places: list[int | None] = []
    named = {each.name.casefold() for each in given}
    for index, new in enumerate(given):
        free = [n for n in range(len(parts)) if n not in places]
        if (parent := _parent(given, index)) is not None:
            free = [n for n in free if _can_be_under(parts, n, places[parent])]
        name = new.name.casefold()
        same = [n for n in free if name in (parts[n].name.casefold(), parts[n].label.casefold())]
        others = [n for n in free if n and parts[n].name.casefold() not in named]
        alike = [n for n in same or others if _likeness(parts[n], new) >= _ALIKE]
        if len(same) == 1:
            places.append(same[0])
        elif alike and (new.body or _has_children(given, index)):
            places.append(max(alike, key=lambda n: _likeness(parts[n], new)))
        else:
            places.append(None)
            if same:
                choices = ", ".join(f"`## {parts[n].label}`" for n in same)
                faults.append(fault(f"Several sections are '{new.name}'. Say which: {choices}."))
    return places


def _can_be_under(parts: list[Part], index: int, parent: int | None) -> bool:
    """Whether a reply's subsection can mean this old part. It never means another section's."""
    if parts[index].level <= _section_level(parts):
        return True
    return parent is not None and parent < index < _end_of(parts, parent)


def _likeness(old: Part, new: Part) -> float:
    matcher = SequenceMatcher(None, old.body.split()[:500], new.body.split()[:500], autojunk=False)
    if not (old.body or new.body):
        return float(old.name.casefold() == new.name.casefold())
    if matcher.quick_ratio() < _ALIKE:
        return 0
    return matcher.ratio()


def _parent(parts: list[Part], index: int) -> int | None:
    above = (n for n in reversed(range(index)) if parts[n].level < parts[index].level)
    return next(above, None)


def _end_of(parts: list[Part], index: int) -> int:
    """The index of the first part after this one and its subsections."""
    if not parts[index].level:
        return index + 1
    later = (n for n in range(index + 1, len(parts)) if parts[n].level <= parts[index].level)
    return next(later, len(parts))


def _has_children(parts: list[Part], index: int) -> bool:
    return _end_of(parts, index) > index + 1


def _section_level(parts: list[Part]) -> int:
    """The level of the document's main sections. Its first heading may be a title."""
    return min((part.level for part in parts[2:]), default=2)


def _heading_text(part: Part) -> str:
    return Page("\n".join(part.heading)).blocks[0].text


def _rewritten(old: Part, new: Part) -> Part:
    """The old part with the new one's text."""
    if new.name.casefold() not in (old.name.casefold(), old.label.casefold(), OPENING):
        first = old.heading[0].replace(_heading_text(old), _heading_text(new), 1)
        old = old._replace(heading=[first, *old.heading[1:]])
    if same_text(old.body, new.body) and not DEFINITION.search(new.body):
        return old
    body = _as_typed(old.body, _with_unseen(old.body, new.body))
    if not old.body:
        return old._replace(lines=_spaced(body))
    before, _, after = "\n".join(old.lines).partition(old.body)
    return old._replace(lines=f"{before}{body}{after}".split("\n"))


def _with_unseen(old: str, new: str) -> str:
    """The new text, with what a writer would not miss: definitions, and an opening comment."""
    paragraphs = [new]
    for index, paragraph in enumerate(old.split("\n\n")):
        if (label := DEFINITION.match(paragraph)) and label[0] not in new:
            paragraphs.insert(len(paragraphs) if index else 0, paragraph)
    text = "\n\n".join(paragraphs)
    comment = _OPENING_COMMENT.match(old)
    if comment and "<!--" not in new:
        return comment[0] + text
    return text


def _spaced(body: str) -> list[str]:
    """The lines of a body, with a blank one before and after."""
    if not body:
        return [""]
    return ["", *body.split("\n"), ""]


def _as_typed(old: str, new: str) -> str:
    """The new text, where each line that it keeps has its trailing spaces again."""
    typed, lines = old.split("\n"), new.split("\n")
    matcher = SequenceMatcher(None, [line.rstrip() for line in typed], lines, autojunk=False)
    for was, now, size in matcher.get_matching_blocks():
        lines[now : now + size] = typed[was : was + size]
    return "\n".join(lines)


# Changes that a person made in the plan's file, as part of the reply that they submit.

_UNDO = "Undo that, or record it first with `kon amend`"


def edits_as_reply(recorded: str, edited: str, reply: str) -> str:
    """Add to a reply what was changed in the plan's file. Refuse if any of it would be lost.

    `recorded` is the plan as the record has it, and `edited` is the file.
    """
    old, new, given = read_plan(recorded), read_plan(edited), read_plan(reply)
    if old.document and not same_text(old.head, new.head):
        return _with_edited_document(old, new, reply)
    if _shared_names(old, new) != _shared_names(new, old):
        raise _lost("the order of its sections", _UNDO)
    changed = [s for s in new.sections if not same_text(s.body, old.section(s.name))]
    changed += [Section.of(s.name, "") for s in old.sections if s.name not in _names(new)]
    parts = [given.head]
    if not same_text(old.head, new.head) and not _holds(given.head, old.head, new.head):
        if "<1h1>" in canonical(given.head) or not new.head.startswith("# "):
            raise _lost("the text above its first section", _UNDO)
        parts.append(new.head)
    parts += [section.source for section in given.sections]
    for section in changed:
        name = section.name
        if name == REVISIONS:
            raise _lost(f"`## {name}`, which kon writes", _UNDO)
        if name not in _names(given):
            parts.append(section.source)
        elif not _holds(given.section(name), old.section(name), section.body):
            fix = "Put the edit in your reply too, or leave that section out of the reply"
            raise _lost(f"`## {name}`", fix)
    return "\n\n".join(parts)


def _with_edited_document(old: Plan, new: Plan, reply: str) -> str:
    """Put the whole of an edited document between a reply's opening and its own sections."""
    if not new.document:
        raise _lost("the comment that ends the document", "Put that line back")
    page = Page(reply)
    start = next((block.start for block in page.blocks if block.level), len(page.lines))
    sections = page.between(start, None)
    if has_sections(sections) and not _holds(revise(new, sections, []).head, old.head, new.head):
        fix = "Put the edit in your reply too, or leave that section out of the reply"
        raise _lost("a section that your reply gives", fix)
    rest = edits_as_reply(Plan(new.head, old.sections).text, new.text, sections)
    return "\n\n".join([page.between(0, start), f"## {WHOLE}", new.head, rest])


def _names(plan: Plan) -> list[str]:
    return [section.name for section in plan.sections]


def _shared_names(plan: Plan, other: Plan) -> list[str]:
    return [name for name in _names(plan) if name in _names(other)]


def _holds(reply: str, old: str, new: str) -> bool:
    """Whether a reply adds, removes and orders paragraphs as the edit from `old` to `new` does."""
    given, before, after = (set(canonical(text)) for text in (reply, old, new))
    if before == after:  # the edit only moved them
        return same_text(reply, new)
    return after - before <= given and given.isdisjoint(before - after)


def _lost(what: str, fix: str) -> Refused:
    return Refused(f"The plan's file has an edit to {what}, and this turn would lose it. {fix}.")
