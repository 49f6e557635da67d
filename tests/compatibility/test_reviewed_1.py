"""Verifications with a row that repeats its pins, and with an ADR that is a fact."""

from pathlib import Path

from kon.record.reader import parse
from kon.record.verification import answers_in

SAMPLES = Path(__file__).parents[1] / "samples/reviewed-1"


def answer_in(name):
    record, damage = parse((SAMPLES / name).read_text(), f".kon/{name}")
    assert not damage
    [answer] = answers_in(record).values()
    return record, answer


def test_an_empty_list_stands_for_the_earlier_pins():
    record, answer = answer_in("verify-0001-cap.md")
    assert record.turns[-1].rows[0].proofs == {"pin": []}
    assert answer.commit == record.turns[-1].commit
    assert [each.files() for each in answer.proofs] == [["src/cache.py"]]


def test_an_adr_is_a_fact():
    assert answer_in("verify-0002-retro.md")[1].state == "fact"
