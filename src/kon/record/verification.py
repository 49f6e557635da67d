"""What is special to a verification, the record that says which commitments the code keeps.

Each of its turns holds a table of rows, and after it comments with the proofs of the built rows.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from kon.proof import GAPS, KINDS, Answer, Commitment, following
from kon.proof.base import Claim, Proof
from kon.record import tables
from kon.record.citations import find_citations
from kon.record.finding import Finding
from kon.record.format import FOLDER, WITH_ROWS
from kon.record.headings import visible
from kon.record.model import Record, Row, Turn
from kon.record.sections import lost
from kon.text import escape
from kon.text.markdown import Block, Page, printable_line
from kon.text.quotes import Place
from kon.text.strings import one_line

HEADER = ("ID", "State", "Evidence", "Note", "Commitment")
AS_BEFORE: list[Any] = []  # stored in place of the proofs of a kind that a row only repeats

_PROOFS = re.compile(r"\s*<!--\s*kon:([a-z-]+)s\b(.*)-->\s*", re.DOTALL)


def new_row(commitment: Commitment, key: str, state: str, evidence: str, note: str) -> Row:
    """A row with the commitment's words beside it. `evidence` and `note` are markdown."""
    words = commitment.text
    if commitment.objection not in words:
        words = f"“{commitment.objection}” {words}"
    cells = escape.cell(evidence), escape.cell(note), escape.literal(words)
    return Row(commitment.id, state, *cells, key)


def with_proofs(row: Row, proofs: Iterable[Proof]) -> Row:
    """The row with these proofs stored, each once, and as they will be read back."""
    stored: dict[str, list[Any]] = {}
    for kind, text in dict.fromkeys((each.kind, json.dumps(each.to_json())) for each in proofs):
        stored.setdefault(kind, []).append(json.loads(text))
    return replace(row, proofs=stored)


def marker(record: Record, keys: Mapping[str, str]) -> dict[str, object]:
    """What a new turn's marker holds beyond a debate's: what it was asked, and what it saw."""
    return {"asked": dict(keys), "after": heads(record), "gap_wins": True}


def claim_of(record: Record, turn: Turn, row: Row) -> Claim:
    """A built row, as the kinds of proof read it."""
    return Claim(
        row.id,
        row.words,
        row.evidence,
        row.note,
        turn.closing,
        by_person=turn.kind == "pin",
        is_evidence=partial(may_be_evidence, decision=[record.settings.verifies]),
        cited=[(Place(*each[:3]), each.quote) for each in find_citations(row.evidence)],
        stored=row.proofs,
    )


def may_be_evidence(path: str, decision: Collection[str]) -> bool:
    """Whether a file is something other than the decision's own words."""
    # An entry of a decision log is named `FILE#ENTRY`.
    states_it = any(each == path or each.startswith(f"{path}#") for each in decision)
    return path.lower().partition("/")[0] != FOLDER and not states_it


def heads(record: Record) -> list[str]:
    """The IDs of the turns that no other follows. A new turn's marker lists them as `after`."""
    followed = {name for turn in record.turns for name in turn.after}
    return [turn.id for turn in record.turns if turn.rows and turn.id not in followed]


def side_by_side(record: Record, earlier: Turn, later: Turn) -> bool:
    """Whether two turns were written on two branches, so that the later did not see the earlier."""
    seen = set(later.after)
    for turn in reversed(record.turns[earlier.index : later.index]):
        if turn.id in seen:
            seen.update(turn.after)
    return earlier.id not in seen


def read_rows(turn: Turn, page: Page, blocks: Sequence[Block], findings: list[Finding]) -> Turn:
    """The turn with the rows and their proofs among these blocks, and the prose around them."""
    before: list[Block] = []
    after: list[Block] = []
    rows: list[Row] = []
    proofs: dict[str, dict[str, list[Any]]] = defaultdict(dict)  # by row, and then by kind
    for block in blocks:
        if block.kind == "table" and tuple(tables.cells(page.lines[block.start])) == HEADER:
            rows += _read_table(turn, page, block, findings)
        elif comment := _PROOFS.fullmatch(block.html):
            kind = comment[1]
            try:
                for name, stored in json.loads(comment[2]).items():
                    if kind in KINDS:  # any other is a later kon's, and is kept as it is
                        list(map(KINDS[kind].from_json, stored))
                    proofs[name][kind] = stored
            except (ValueError, TypeError, AttributeError, RecursionError):
                problem = f"These {kind}s cannot be read. Restore them from git"
                findings.append(lost(problem, block.start + 1))
        elif rows:
            after.append(block)
        else:
            before.append(block)
    if not rows:
        findings.append(lost("This turn has lost its table. Restore it from git", turn.line))
    whole = tuple(replace(row, proofs=proofs[row.id]) for row in rows)
    return replace(turn, text=page.source(before), rows=whole, closing=page.source(after))


def _read_table(turn: Turn, page: Page, block: Block, findings: list[Finding]) -> Iterator[Row]:
    for number in range(block.start + 2, block.end):
        match tables.cells(page.lines[number]):
            case name, state, evidence, note, words:
                name = visible(name)
                key = str(turn.asked.get(name, ""))
                yield Row(name, visible(state), evidence, note, words, key, line=number + 1)
            case cells:
                problem = f"This row has {len(cells)} cells, and the header has {len(HEADER)}"
                findings.append(lost(f"{problem}. Restore it from git", number + 1))


# Which of a verification's rows counts for each commitment.


def answers_in(record: Record) -> dict[str, Answer]:
    """The answer for each commitment, by its key. A damaged verification answers nothing.

    The latest row counts. But a waiver stands until a person pins the commitment, and of rows that
    never saw each other a gap wins, and the other's proofs stay in force.
    """
    answers: dict[str, Answer] = {}
    unseen: dict[str, list[tuple[Turn, Answer]]] = defaultdict(list)  # by any later row
    stored: dict[str, dict[str, Sequence[Any]]] = defaultdict(dict)  # each kind's latest proofs
    if not record.readable:
        return answers
    for turn in record.of(*WITH_ROWS):
        for row in turn.rows:
            if row.state not in states_of(record, row.id, turn.kind):  # `kon check` reports it
                continue
            old = answers.get(row.key, Answer(since=turn.index))
            if old.state == "waived" and turn.kind == "verification":
                continue
            stored[row.key] |= {kind: it for kind, it in row.proofs.items() if it != AS_BEFORE}
            whole = replace(row, proofs={k: stored[row.key].get(k, []) for k in row.proofs})
            new = following(old, _answer(record, turn, whole))._replace(since=old.since)
            rivals = [each for each in unseen[row.key] if side_by_side(record, each[0], turn)]
            if rivals and not ("gap_wins" in turn.meta or "gap_wins" in rivals[-1][0].meta):
                # Between two turns without that mark, only `missing` gives way, and to `built`.
                if (old.state, row.state) == ("built", "missing"):
                    answers[row.key] = old._replace(otherwise=new._replace(proofs=()))
                    continue
                rivals = []
            unseen[row.key] = [*rivals, (turn, new)]
            latest = {answer.state in GAPS: answer for _, answer in unseen[row.key]}
            if len(latest) == 2 and row.state != "waived":
                new = latest[True]._replace(proofs=latest[False].proofs, is_contested=True)
            answers[row.key] = new
    return answers


def states_of(record: Record, commitment_id: str, kind: str = "verification") -> tuple[str, ...]:
    """What a kind of turn may say of a commitment. A direction or an ADR can be a mere fact."""
    if kind != "verification":
        return ("waived",) if kind == "waiver" else ("built",)
    if commitment_id.startswith("U") or not record.settings.verifies.startswith(FOLDER):
        return ("built", *GAPS, "fact")
    return ("built", *GAPS)


def _answer(record: Record, turn: Turn, row: Row) -> Answer:
    proofs: list[Proof] = []
    if row.state == "built":
        claim = claim_of(record, turn, row)
        for name, kind in KINDS.items():
            proofs += kind.load(claim, row.proofs.get(name, ()))
    return Answer(
        state=row.state,
        evidence=printable_line(row.evidence),
        note=printable_line(row.note),
        by=one_line(turn.by or turn.name),
        at=one_line(turn.at),
        commit=turn.commit,
        line=row.line,
        id=row.id,
        words=row.words,
        proofs=proofs,
    )
