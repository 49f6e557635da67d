"""Which of a verification's rows counts for each commitment."""

from kon.record import verification
from kon.record.build import Answer
from kon.record.citations import find_citations
from kon.record.format import WITH_ROWS
from kon.record.model import Record, Row, Turn
from kon.text.markdown import printable_line
from kon.text.strings import one_line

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
            if contradicts and verification.side_by_side(record, turns[row.key], turn):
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
        rests_on=verification.files_named(row),
    )
