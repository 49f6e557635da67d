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
from kon.protocols.verify import UNAFFECTED, choices
from kon.record import tables, verification
from kon.record.citations import find_citations
from kon.record.headings import visible
from kon.record.model import Inquiry, Row, Turn
from kon.text import escape
from kon.text.markdown import Block, Page

_HEADER = verification.HEADER[:4]
_ID = re.compile(r"\W*([SCFDUR]\d{1,6})(?:\W*|\s*[:(—–].*)", re.IGNORECASE)
_OTHER_NAMES = {"status": "state", "notes": "note"}


class Verification(Form):
    """The Verifier's answer to an inquiry."""

    progress = "is verifying"

    def read(self, turn: Turn, reply: str) -> Turn:
        inquiry = self.record.inquiry
        assert inquiry
        page = Page(reply)
        found = [block for block in page.blocks if {"id", "state"} <= set(_columns(page, block))]
        given = [row for block in found for row in _rows(page, block)]
        keys = {each.id: inquiry.keys[each.id] for each in self.ask.commitments}
        rows = [
            verification.new_row(each, keys[each.id], row.state, row.evidence, row.note)
            for each in self.ask.commitments
            for row in given
            if row.id == each.id
        ]
        if not rows:
            wanted = f"Give each one, in a table under | {' | '.join(_HEADER)} |."
            self.refuse(f"No row answers {', '.join(keys)}. {wanted}", UNANSWERED)
        for row in given:
            if row.id not in inquiry.keys:
                self.refuse(f"'{row.id[:40]}' is not a commitment. Remove its row.", UNANSWERED)
            elif row.id not in keys and not turn.is_model_call:  # a model is not asked again for it
                left_out = "so its row is left out. --all asks for built ones"
                self.warn(f"{row.id} was not asked, {left_out}.", UNANSWERED)
        for row in rows:
            self._check_row(row, inquiry)
        # The record will not even say that what is unaffected was asked.
        for name in list(keys):
            if {row.state for row in rows if row.id == name} == {UNAFFECTED}:
                del keys[name]
        rows = [row for row in rows if row.id in keys]
        # A line of prose straight after a table is parsed as one of its rows.
        after = [line for b in found for line in page.lines[b.start : b.end] if "|" not in line]
        prose = "\n\n".join([page.source([b for b in page.blocks if b not in found]), *after])
        self._check_rules(prose, [row.id for row in rows if row.state == "built"])
        meta = {**turn.meta, "inquiry": inquiry.id, **verification.marker(self.record, keys)}
        return replace(turn, meta=meta, rows=tuple(rows), closing=escape.prose(prose))

    def _check_row(self, row: Row, inquiry: Inquiry) -> None:
        """Its state is one that was offered, and a branch is told on which line it differs."""
        states, cited = choices(self.record, row.id), list(find_citations(row.evidence))
        # An exported ADR repeats the record, so it is no more evidence than the record is.
        for path in {each.path for each in cited}.intersection(inquiry.exports):
            if row.state == "built":
                message = f"{row.id} quotes {path}, which is the decision itself. Quote the code."
                self.refuse(message, WITHOUT_EVIDENCE)
        if row.state not in states:
            message = f"{row.id} cannot be '{row.state[:40]}'. Give one of: {', '.join(states)}."
            self.refuse(message, UNANSWERED)
        elif row.state == "differs" and inquiry.base and not any(each.quote for each in cited):
            message = f"{row.id} differs, and quotes no line. Quote the one that departs from it."
            self.refuse(f"{message} If code was only removed, mark it missing.", UNANSWERED)

    def _check_rules(self, prose: str, built: Sequence[str]) -> None:
        """Each rule must be well formed, and for a built row, which then has it tried."""
        try:
            for rule in rules_in(prose):
                if set(rule.ids).difference(built):
                    raise ValueError(f"`{rule.shown}` is not `for` the ID of a built row")
        except ValueError as error:
            self.refuse(f"The `yaml` block of rules is refused: {error}.", WITHOUT_EVIDENCE)

    def compact_schema(self, citations: Sequence[str]) -> Schema:
        """A small model picks its evidence from true citations. With none, nothing can be built."""
        answers = {}
        for each in self.ask.commitments:
            states = [s for s in choices(self.record, each.id) if citations or s != "built"]
            answers[each.id] = shape(
                note=line(120), **evidence_field(citations), state=choice(states)
            )
        return shape(**answers)

    def from_json(self, data: JsonObject) -> Iterator[str]:
        rows = []
        for name, given in data.items():
            answer = as_object(given, "state")
            evidence = "; ".join(map(as_text, as_list(answer.get("evidence"))))
            state = as_text(answer.get("state"))
            if state in ("missing", "fact"):  # a small model has to pick a line, whatever it finds
                evidence = ""
            rows.append(
                list(map(escape.cell, [name, state, evidence, as_text(answer.get("note"))]))
            )
        yield tables.write_table(_HEADER, rows)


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
