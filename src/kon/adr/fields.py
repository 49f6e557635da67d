"""Finds an ADR's labelled values (status, date, deciders…), wherever its template puts them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from kon.adr.outline import Element, flat_text, inline
from kon.adr.vocabulary import fold, role_of

# A role is what a label means in any language, such as "status" or "date": see `role_of`.
Fields = defaultdict[str, list[str]]  # each role's values, a line each
_Labelled = Iterator[tuple[str | None, str]]  # a role, or None for an unknown label, and a value

_BODY = {"context", "decision", "options", "consequences"}
_SECTIONS = {"status", "date", "deciders", "title", "changelog", "supersedes", "superseded by"}
_LABEL = re.compile(r"(?:^|[·|•;,.—–] | - |  )\W{0,6}([^\W\d][\w ()/-]{0,30})[:：]")
_NO_COLON = re.compile(r"\W{0,6}(\w{1,12})\s(.{1,60})")


def head_of(elements: Sequence[Element]) -> list[Element]:
    """Return what comes before the argument. Further down, `Status:` is about something else."""
    head: list[Element] = []
    headings = 0
    for element in elements[:60]:
        if element.is_heading and element.role not in _SECTIONS:
            headings += 1
            if headings > 2 or element.role in _BODY:
                break
        head.append(element)
    return head


def _foot_of(elements: Sequence[Element]) -> Sequence[Element]:
    """Return what follows the last horizontal rule, unless there is a heading in it."""
    for index in reversed(range(len(elements))):
        if elements[index].is_rule:
            return elements[index + 1 :]
        if elements[index].level:
            break
    return []


def read_fields(front: Mapping[str, list[str]], elements: Sequence[Element]) -> Fields:
    """Take each role's values from the first of: front matter, head, a section, the foot."""
    places = (
        ((role_of(key), inline(value)) for key, values in front.items() for value in values),
        _in_labelled_lines(head_of(elements)),
        _in_sections(elements),
        _in_labelled_lines(_foot_of(elements)),
    )
    fields: Fields = defaultdict(list)
    for place in places:
        settled = set(fields) - {"supersedes", "superseded by"}
        for role, value in place:
            if role and role not in settled and value.strip():
                fields[role].append(value.strip())
    return fields


def _in_labelled_lines(elements: Sequence[Element]) -> _Labelled:
    """Read `Label: value` lines and tables. An empty label takes the list items nested in it."""
    section = None
    for index, element in enumerate(elements):
        if element.level:
            section = element.role
        # A Status section is read as a whole, together with its unlabelled lines.
        if section == "status" or element.is_title:
            continue
        yield from _in_table(element.rows)
        for line in element.text.split("\n"):
            for role, value in _in_line(line):
                yield role, value
                if value:
                    continue
                for nested in elements[index + 1 :]:
                    if nested.depth <= element.depth:
                        break
                    yield role, nested.text


def _in_line(line: str) -> _Labelled:
    """Read one line. `Status: accepted · Date: …` is two fields; `**Status** accepted` is one."""
    labels = [label for label in _LABEL.finditer(line[:500]) if role_of(label[1])]
    if not labels:
        bare = _NO_COLON.fullmatch(line)
        if bare and role_of(bare[1]) in ("status", "date") and ":" not in line:
            yield role_of(bare[1]), bare[2]
        return
    before = line[: labels[0].start()]
    if before and ":" not in before:
        return  # a sentence, not a row of fields
    ends = [label.start() for label in labels[1:]] + [len(line)]
    for label, end in zip(labels, ends, strict=True):
        yield role_of(label[1]), line[label.end() : end].strip()


def _in_table(rows: Sequence[Sequence[str]]) -> _Labelled:
    """Read a table whose labels are in its first row, or in its first column."""
    if not rows:
        return
    roles = [role_of(flat_text(cell)) for cell in rows[0]]
    # In `| Status | Accepted |` the second cell is a value, though "Accepted" can label a date.
    in_columns = len(roles) != 2 or roles[1] in ("status", "date", "deciders")
    if in_columns and len(rows) == 2:
        yield from zip(roles, rows[1], strict=False)
    elif not in_columns or not any(roles[1:]):
        for row in rows:
            if len(row) > 1:
                yield role_of(flat_text(row[0])), row[1]


def _in_sections(elements: Sequence[Element]) -> _Labelled:
    """Read the first section of each role, such as `## Status` and what is under it."""
    seen: set[str] = set()
    section = None
    body_level = 0  # of the heading, such as Context or Options, whose section this is in
    head_length = len(head_of(elements))
    # `## Status` is the record's own, though a `#### Status` of some component comes before it.
    statuses = [each for each in elements if each.role == "status" and not _is_topic(each.text)]
    status_level = min((each.level for each in statuses), default=0)
    for index, element in enumerate(elements):
        if not element.level:
            if section:
                yield from _in_section_body(section, element)
            continue
        if element.level <= body_level:
            body_level = 0
        if not body_level and element.role in _BODY and element.level > 1:
            body_level = element.level

        label, _, value = flat_text(element.text).partition(":")
        role = role_of(label)
        is_topic = index >= head_length and _is_topic(label)
        if is_topic or (element.is_title and label.lower() != "title"):
            role = None
        # Under Options, each option may have a status of its own.
        is_nested = 0 < body_level < element.level and element.level > 3
        if role == "status" and index >= head_length and element.level > status_level > 0:
            is_nested = True
        if role in _SECTIONS and role not in seen and not is_nested:
            section = role
            seen.add(role)
            yield role, value
        elif section == "status" and element.level > 2 and len(label.split()) == 1 and not role:
            yield section, label
        else:
            section = None


def _is_topic(label: str) -> bool:
    """Inside the argument, "State" and "Data" are topics, not a status and an Italian date."""
    return fold(label).partition(" ")[0] in ("state", "data")


def _in_section_body(section: str, element: Element) -> _Labelled:
    """Read one element of a section. What has no label of its own has the section's role."""
    fields = list(_in_table(element.rows))
    yield from fields
    if section == "changelog" or not any(role for role, _ in fields):
        for row in element.rows[1:]:
            yield section, " ".join(row)
    # A wrapped sentence is one value; a line that starts with a capital or a digit is another.
    for line in re.sub(r"\n(?=[a-z\x02])", " ", element.text).split("\n"):
        fields = list(_in_line(line))
        yield from fields
        if not fields or fields[0][0] not in ("status", "date", "deciders", "supersedes"):
            yield section, line
