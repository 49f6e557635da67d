"""What is special to a verification, the record that says which commitments the code keeps.

Each of its turns holds a table of rows, and after it a comment with the pins of each built row.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kon.proof import Answer, Commitment
from kon.proof.pins import Pin
from kon.record import format, tables
from kon.record.citations import find_citations
from kon.record.finding import Finding
from kon.record.format import VERIFY, WITH_ROWS
from kon.record.headings import visible
from kon.record.model import Record, Row, Settings, Turn
from kon.record.sections import lost
from kon.text import escape
from kon.text.markdown import Block, Page, printable_line
from kon.text.strings import one_line

# What is special to a verification, the record that says which commitments the code keeps.
#
# Each of its turns holds a table of rows, and after it a comment with the pins of each built row.

HEADER = ("ID", "State", "Evidence", "Note", "Commitment")

_NO_QUOTE = re.compile(r"[*_]*no quote[*_]*:[*_]*", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w./@+-])\.?[\w@+-]+(?:[./][\w@+-]+)+|\b[A-Z][a-z]+file\b")
_PINS = re.compile(r"\s*<!--\s*kon:pins\b(.*)-->\s*", re.DOTALL)


def require_fitting(settings: Settings, path: str) -> None:
    """Raise ValueError unless a file is named like a verification just when it is one."""
    is_verification = settings.protocol == VERIFY
    if is_verification and not settings.verifies:
        raise ValueError("its front matter lacks `verifies`; restore its first lines from git")
    if path and is_verification != format.is_verification(path):
        raise ValueError(f"only a file named {format.verification_path('ID')} is a verification")


def new_row(commitment: Commitment, key: str, state: str, evidence: str, note: str) -> Row:
    """A row with the commitment's words beside it. `evidence` and `note` are markdown."""
    words = commitment.text
    if commitment.objection not in words:
        words = f"“{commitment.objection}” {words}"
    cells = escape.cell(evidence), escape.cell(note), escape.literal(words)
    return Row(commitment.id, state, *cells, key)


def marker(record: Record, keys: Mapping[str, str]) -> dict[str, object]:
    """What a new turn's marker holds beyond a debate's: what it was asked, and what it saw."""
    return {"asked": dict(keys), "after": heads(record)}


def asked_of(turn: Turn) -> dict[str, str]:
    """The key of each commitment that a turn was asked about, by its ID at the time."""
    asked = turn.meta.get("asked")
    if not isinstance(asked, dict):
        return {}
    return {name: str(key) for name, key in asked.items()}


def without_quote(row: Row) -> str | None:
    """The reason that follows `No quote:`. None if the row's evidence does not start so."""
    if match := _NO_QUOTE.match(row.evidence):
        return row.evidence[match.end() :].strip()
    return None


def files_named(row: Row) -> list[str]:
    """What a `No quote:` row names that may be a file or a folder. Not all of it is one."""
    reason = without_quote(row) or ""
    found = [content for _, _, content in escape.code_spans(reason)]
    found += _PATH.findall(reason)
    return list(dict.fromkeys(re.sub(r"^\./|:\d+(-\d+)?$|/$", "", name) for name in found))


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


def write_rows(rows: Sequence[Row]) -> str:
    """Write the rows as a table."""
    cells = [(row.id, row.state, row.evidence, row.note, row.words) for row in rows]
    return tables.write_table(HEADER, cells)


def read_rows(turn: Turn, page: Page, blocks: Sequence[Block], findings: list[Finding]) -> Turn:
    """The turn with the rows and pins among these blocks, and the prose around them."""
    before: list[Block] = []
    after: list[Block] = []
    rows: list[Row] = []
    pins: dict[str, tuple[Pin, ...]] = {}
    for block in blocks:
        if block.kind == "table" and tuple(tables.cells(page.lines[block.start])) == HEADER:
            rows += _read_table(page, block, findings)
        elif block.kind == "html_block" and (comment := _PINS.fullmatch(block.text)):
            pins |= _read_pins(comment[1], block.start + 1, findings)
        elif rows:
            after.append(block)
        else:
            before.append(block)
    if not rows:
        findings.append(lost("This turn has lost its table. Restore it from git", turn.line))
    keys = asked_of(turn)
    whole = tuple(replace(row, key=keys.get(row.id, ""), pins=pins.get(row.id, ())) for row in rows)
    return replace(turn, text=page.source(before), rows=whole, closing=page.source(after))


def _read_table(page: Page, block: Block, findings: list[Finding]) -> list[Row]:
    rows = []
    for number in range(block.start + 2, block.end):
        cells = tables.cells(page.lines[number])
        if len(cells) != len(HEADER):
            problem = f"This row has {len(cells)} cells, and the header has {len(HEADER)}"
            findings.append(lost(f"{problem}. Restore it from git", number + 1))
            continue
        name, state, evidence, note, words = cells
        rows.append(Row(visible(name), visible(state), evidence, note, words, line=number + 1))
    return rows


def _read_pins(text: str, line: int, findings: list[Finding]) -> dict[str, tuple[Pin, ...]]:
    try:
        return {name: tuple(map(Pin.from_json, pins)) for name, pins in json.loads(text).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        findings.append(lost("These pins cannot be read. Restore them from git", line))
        return {}


# Which of a verification's rows counts for each commitment.

_STATES = ("built", "missing", "differs", "fact")


def answers_in(record: Record) -> dict[str, Answer]:
    """The answer for each commitment, by its key. A damaged verification answers nothing.

    The latest row counts. But a waiver stands until a person pins the commitment, and `missing`
    does not override a `built` from another branch while that one's pins hold.
    """
    answers: dict[str, Answer] = {}
    turns: dict[str, Turn] = {}  # that gave each answer
    if not record.readable:
        return answers
    for turn in record.of(*WITH_ROWS):
        for row in turn.rows:
            if not _is_possible(row, turn):
                continue
            old = answers.get(row.key, Answer())
            if old.state == "waived" and turn.kind == "verification":
                continue
            contradicts = (old.state, row.state) == ("built", "missing")
            if contradicts and side_by_side(record, turns[row.key], turn):
                answers[row.key] = old._replace(otherwise=_answer(row, turn))
            else:
                answers[row.key] = _answer(row, turn)
                turns[row.key] = turn
    return answers


def _is_possible(row: Row, turn: Turn) -> bool:
    """Whether a row has a state that it can have. `kon check` reports one that has not."""
    if turn.kind == "waiver":
        return row.state == "waived"
    if row.state == "fact":
        return row.id.startswith("U")
    return row.state in _STATES


def _answer(row: Row, turn: Turn) -> Answer:
    cited = [each for each in find_citations(row.evidence) if each.first == each.last]
    quotes = {(each.path, each.first): each.quote for each in cited}
    pins = row.pins if row.state == "built" else ()
    return Answer(
        state=row.state,
        evidence=printable_line(row.evidence),
        note=printable_line(row.note),
        by=one_line(turn.by or turn.name),
        at=one_line(turn.at),
        kind=turn.kind,
        commit=turn.commit,
        line=row.line,
        pins=pins,
        quotes=[
            one_line(quotes.get((pin.path, pin.line)) or pin.quote or pin.code) for pin in pins
        ],
        rests_on=files_named(row),
    )
