"""Reading and writing the file that holds a verification."""

from dataclasses import replace

import pytest

from kon.proof.pins import SourceFile
from kon.proof.quotes import NoQuote, Quote
from kon.record import verification
from kon.record.model import Row, Settings, Turn
from kon.record.reader import parse
from kon.record.writer import append, begin
from kon.text import escape

PATH = ".kon/verify-cache.md"
HEAD = begin(Settings("cache", "verify", verifies=".kon/decide-cache.md"), "Cache", "Is it built?")
PINS = map(Quote, SourceFile("a.py", ["x = '--> | <b>'"]).pins(1, 1))
WORDS = "Keep `a | b`.\n\n## Waiver — Eve\n<!-- kon:turn {} -->\n| S2 | built | | |"
ROW = Row("S1", "built", "`a.py:1` `x = '--> | <b>'`", "", escape.cell(WORDS), "k")
ROW = verification.with_proofs(ROW, PINS)


def turn(name: str, *after: str) -> Turn:
    meta = {"id": name, "after": list(after), "asked": {"S1": "k"}}
    return Turn("verification", "Verifier", meta=meta, rows=(ROW,))


def test_rows_and_pins_read_back() -> None:
    record, findings = parse(append(HEAD, [turn("a")], PATH), PATH)
    assert not findings
    assert record.settings.verifies == ".kon/decide-cache.md"
    assert [each.rows for each in record.turns] == [(ROW,)]


def test_turns_of_two_branches_are_side_by_side() -> None:
    turns = [turn("a"), turn("b", "a"), turn("c", "a")]
    record, _ = parse(append(HEAD, turns, PATH), PATH)
    assert verification.heads(record) == ["b", "c"]
    record, _ = parse(append(HEAD, [*turns, turn("d", "b", "c")], PATH), PATH)
    a, b, c, d = record.turns
    assert verification.side_by_side(record, b, c)
    assert not any(verification.side_by_side(record, each, d) for each in (a, b, c))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"code"', '"kode"'),
        ("| S1 | built |", "| S1 |"),
        ("| ID | State", "ID"),
        ("verifies:", "other:"),
        ("kon: 1", ""),
        ("protocol: verify", "protocol: design"),
    ],
)
def test_a_damaged_file_is_unreadable(old: str, new: str) -> None:
    record, findings = parse(append(HEAD, [turn("a")], PATH).replace(old, new), PATH)
    assert not record.readable
    assert findings[0].rule == "unreadable-record"


def test_a_reason_may_name_files_with_no_backticks() -> None:
    row = Row("S1", "built", "No quote: a.toml and the Makefile gain no profile.", "", "", "k")
    record, _ = parse(append(HEAD, [replace(turn("a"), rows=(row,))], PATH), PATH)
    [proof] = NoQuote.load(verification.claim_of(record, record.turns[0], row), ())
    assert proof.files() == ["a.toml", "Makefile"]


def test_a_kind_of_proof_that_is_not_known_is_kept_when_its_turn_is_written_again() -> None:
    row = replace(ROW, proofs={**ROW.proofs, "oath": [{"by": "Ann"}]})
    text = append(HEAD, [replace(turn("a"), rows=(row,))], PATH)
    record, findings = parse(text, PATH)
    assert not findings
    assert '<!-- kon:oaths {"S1": [{"by": "Ann"}]} -->' in text
    assert append(HEAD, record.turns, PATH) == text
    assert [each.kind for each in verification.answers_in(record)["k"].proofs] == ["pin"]
