"""The `verification` form: a table with the state of each commitment, and the evidence for it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.checks.built import UNANSWERED, WITHOUT_EVIDENCE
from kon.forms.base import (
    Form,
    JsonObject,
    Schema,
    as_list,
    as_object,
    as_text,
    choice,
    evidence_field,
    line,
    shape,
)
from kon.proof.rules import rules_in
from kon.protocols.base import Ask
from kon.protocols.verify import UNAFFECTED, choices
from kon.record import tables, verification
from kon.record.citations import find_citations
from kon.record.finding import Finding
from kon.record.headings import visible
from kon.record.model import Inquiry, Record, Row, Turn
from kon.text import escape
from kon.text.markdown import Block, Page

_HEADER = verification.HEADER[:4]
_ID = re.compile(r"\W*([SCFDUR]\d{1,6})(?:\W*|\s*[:(—–].*)", re.IGNORECASE)
_OTHER_NAMES = {"status": "state", "notes": "note"}


def _read(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    inquiry = record.inquiry
    assert inquiry
    page = Page(reply)
    found = [block for block in page.blocks if {"id", "state"} <= set(_columns(page, block))]
    given = [row for block in found for row in _rows(page, block)]
    keys = {each.id: inquiry.keys[each.id] for each in ask.commitments}
    rows = [
        verification.new_row(each, keys[each.id], row.state, row.evidence, row.note)
        for each in ask.commitments
        for row in given
        if row.id == each.id
    ]
    if not rows:
        wanted = f"| {' | '.join(_HEADER)} |"
        message = f"No row answers {', '.join(keys)}. Give each one, in a table under {wanted}."
        faults.append(Finding(UNANSWERED, message))
    faults += _unasked([row for row in given if row.id not in keys], inquiry, turn)
    faults += _quoting_exports(rows, inquiry)
    faults += _not_allowed(record, inquiry, rows)
    # The record will not even say that what is unaffected was asked.
    keys = {
        name: keys[name] for name in keys if {r.state for r in rows if r.id == name} != {UNAFFECTED}
    }
    rows = [row for row in rows if row.id in keys]
    # A line of prose straight after a table is parsed as one of its rows.
    after = [line for b in found for line in page.lines[b.start : b.end] if "|" not in line]
    prose = "\n\n".join([page.source([b for b in page.blocks if b not in found]), *after])
    faults += _stray_rules(prose, [row.id for row in rows if row.state == "built"])
    meta = {**turn.meta, "inquiry": inquiry.id, **verification.marker(record, keys)}
    return replace(turn, meta=meta, rows=tuple(rows), closing=escape.prose(prose))


def _columns(page: Page, block: Block) -> list[str]:
    """The names of a table's columns, in lower case. Any other block has none."""
    if block.kind != "table":
        return []
    names = [visible(cell[:200]).lower() for cell in tables.cells(page.lines[block.start])]
    return [_OTHER_NAMES.get(name, name) for name in names]


def _rows(page: Page, block: Block) -> Iterator[Row]:
    columns = _columns(page, block)
    for source in page.lines[block.start + 2 : block.end]:
        cells = dict(zip(columns, tables.cells(source), strict=False))
        if "|" not in source or not any(cells.values()):
            continue
        name = visible(cells.get("id", "")[:200])
        if match := _ID.fullmatch(name):
            name = match[1].upper()
        state = escape.literal(visible(cells.get("state", "")[:200]).lower().rstrip("."))
        yield Row(name, state, cells.get("evidence", ""), cells.get("note", ""))


def _unasked(rows: Sequence[Row], inquiry: Inquiry, turn: Turn) -> Iterator[Finding]:
    """A row for a commitment that is settled is left out. A model is not asked again for that."""
    for row in rows:
        if row.id not in inquiry.keys:
            yield Finding(UNANSWERED, f"'{row.id[:40]}' is not a commitment. Remove its row.")
        elif not turn.is_model_call:
            message = f"{row.id} was not asked, so its row is left out. --all asks for built ones."
            yield Finding(UNANSWERED, message, severity="warning")


def _stray_rules(prose: str, built: Sequence[str]) -> Iterator[Finding]:
    """Each rule must be well formed, and for a built row, which then has it tried."""
    try:
        for rule in rules_in(prose):
            if set(rule.ids).difference(built):
                raise ValueError(f"`{rule.shown}` is not `for` the ID of a built row")
    except ValueError as error:
        yield Finding(WITHOUT_EVIDENCE, f"The `yaml` block of rules is refused: {error}.")


def _not_allowed(record: Record, inquiry: Inquiry, rows: Sequence[Row]) -> Iterator[Finding]:
    """Each state is one that was offered, and a branch is told on which line it differs."""
    for row in rows:
        states = choices(record, row.id)
        quotes = (each.quote for each in find_citations(row.evidence))
        if row.state not in states:
            message = f"{row.id} cannot be '{row.state[:40]}'. Give one of: {', '.join(states)}."
            yield Finding(UNANSWERED, message)
        elif row.state == "differs" and inquiry.base and not any(quotes):
            message = f"{row.id} differs, and quotes no line. Quote the one that departs from it."
            yield Finding(UNANSWERED, f"{message} If code was only removed, mark it missing.")


def _quoting_exports(rows: Sequence[Row], inquiry: Inquiry) -> Iterator[Finding]:
    """An exported ADR repeats the record, so it is no more evidence than the record is."""
    for row in rows:
        paths = {each.path for each in find_citations(row.evidence)}
        for path in paths.intersection(inquiry.exports):
            if row.state == "built":
                message = f"{row.id} quotes {path}, which is the decision itself. Quote the code."
                yield Finding(WITHOUT_EVIDENCE, message)


def _compact_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    """A small model picks its evidence from true citations. With none, nothing can be built."""
    answers = {}
    for each in ask.commitments:
        states = [state for state in choices(record, each.id) if citations or state != "built"]
        answers[each.id] = shape(note=line(120), **evidence_field(citations), state=choice(states))
    return shape(**answers)


def _from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    rows = []
    for name, given in data.items():
        answer = as_object(given, "state")
        evidence = "; ".join(map(as_text, as_list(answer.get("evidence"))))
        state = as_text(answer.get("state"))
        if state in ("missing", "fact"):  # a small model has to pick a line, whatever it finds
            evidence = ""
        cells = (name, state, evidence, as_text(answer.get("note")))
        rows.append([escape.cell(cell) for cell in cells])
    yield tables.write_table(_HEADER, rows)


VERIFICATION = Form(
    name="verification",
    progress="is verifying",
    read=_read,
    compact_schema=_compact_schema,
    from_json=_from_json,
)
