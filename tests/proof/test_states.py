"""Which row counts for a commitment, and the state that follows."""

import json
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest

from kon.proof import KINDS, Answer, Commitment, build_of, standings
from kon.proof.base import Proof
from kon.proof.pins import SourceFile, Tree
from kon.proof.quotes import Quote
from kon.record.model import Row, Settings, Turn
from kon.record.reader import parse
from kon.record.verification import answers_in, with_proofs
from kon.record.writer import append, begin

PATH = ".kon/verify-cache.md"
HEAD = begin(Settings("cache", "verify", verifies=".kon/decide-cache.md"), "Cache", "Is it built?")
PINS = [
    Quote(pin._replace(quote="cap = 10")) for pin in SourceFile("a.py", ["cap = 10"]).pins(1, 1)
]
STEP = Commitment("S1", "Cap it at 10.")


def turn(name, state, after="", kind="verification", proofs=PINS):
    row = Row("S1", state, note="Why.", words=STEP.text, key=STEP.key)
    if state == "built":
        row = Row("S1", state, "`a.py:1` `cap = 10`", words=STEP.text, key=STEP.key)
        row = with_proofs(row, proofs)
    meta = {"id": name, "after": list(after), "asked": {"S1": STEP.key}}
    return Turn(kind, "Ann", meta=meta, rows=(row,))


def answers(*turns):
    return answers_in(parse(append(HEAD, turns, PATH), PATH)[0])


def marked(turn):
    return replace(turn, meta={**turn.meta, "gap_wins": True})


def tree_of(code):
    return Tree(SimpleNamespace(lines=lambda *_: [code], files_with_words=lambda *_: []))


def state(*turns, commitment=STEP, code="cap = 10"):
    return standings([commitment], answers(*turns), tree_of(code))[0].state


def test_the_latest_row_counts():
    assert state(turn("a", "missing"), turn("b", "built", "a")) == "built"
    assert state(turn("a", "built"), turn("b", "missing", "a")) == "missing"


def test_a_waiver_stands_until_a_person_pins():
    waived = turn("a", "waived", kind="waiver"), turn("b", "built", "a")
    assert state(*waived) == "waived"
    assert state(*waived, turn("c", "built", "b", kind="pin")) == "built"


@pytest.mark.parametrize("gap", ["missing", "differs"])
def test_of_rows_that_never_saw_each_other_a_gap_wins(gap):
    built, other = marked(turn("a", "built")), turn("b", gap)
    assert state(built, other) == state(other, built) == gap
    assert answers(other, built)[STEP.key].proofs == PINS
    assert state(other, built, marked(turn("c", "built", "a"))) == gap
    assert state(other, built, marked(turn("c", "built", "ab"))) == "built"
    waiver = marked(turn("w", "waived", kind="waiver"))
    assert state(other, waiver) == state(waiver, other) == "waived"


def test_reworded_steps_keep_their_own_proofs():
    built = answers(turn("a", "built"))
    tree = tree_of("cap = 10")

    def proofs(*texts):
        steps = [Commitment(f"S{n}", text) for n, text in enumerate(texts, 1)]
        return [list(each.answer.proofs) for each in standings(steps, built, tree)]

    assert proofs("Hold ten entries, and no more.", "Log it.") == [PINS, []]
    assert proofs("Log it.", "Cap the cache at 10.") == [[], PINS]
    assert proofs("Log it.", STEP.text) == [[], PINS]


def test_without_the_mark_missing_counts_only_if_the_pins_are_undone():
    joined = turn("a", "built"), turn("b", "missing")
    assert state(*joined) == "built"
    assert state(*joined, code="cap = 99") == "missing"
    assert state(*joined, turn("c", "missing", "ab")) == "missing"
    assert state(turn("a", "built"), turn("b", "differs")) == "differs"


def test_a_row_follows_the_words_and_not_the_number():
    built = turn("a", "built")
    assert state(built, commitment=Commitment("S4", "cap it at 10")) == "built"
    assert state(built, commitment=Commitment("S1", "Cap it at 100.")) == "unverified"
    assert state(built, commitment=STEP._replace(repeat=1)) == "unverified"


def test_a_lost_pin_undoes_it():
    assert state(turn("a", "built"), code="cap = 99") == "undone"


def test_a_step_cannot_be_a_fact_nor_waived_by_the_verifier():
    assert state(turn("a", "fact"), turn("b", "waived", "a")) == "unverified"


def test_an_answer_survives_json():
    answer = answers(turn("a", "built"), turn("b", "missing"))[STEP.key]
    copy = Answer.from_json(json.loads(json.dumps(answer.to_json())))
    assert (copy.proofs, copy.otherwise.state) == (PINS, "missing")


@dataclass(frozen=True)
class Ban(Proof):
    kind = "ban"
    joins = stays = True
    word: str


def test_a_kind_that_joins_keeps_the_pins_and_replaces_only_its_own(monkeypatch):
    monkeypatch.setitem(KINDS, "ban", Ban)
    turns = [turn("a", "built"), turn("b", "built", "a", proofs=[Ban("eval")])]
    assert answers(*turns)[STEP.key].proofs == [Ban("eval"), *PINS]
    turns.append(turn("c", "built", "b", proofs=[Ban("exec")]))
    assert answers(*turns)[STEP.key].proofs == [Ban("exec"), *PINS]
    other = Quote(PINS[0].pin._replace(path="b.py"))
    turns.append(turn("d", "built", "c", proofs=[other]))
    assert answers(*turns)[STEP.key].proofs == [other, Ban("exec")]


@pytest.mark.parametrize(
    ("states", "build"),
    [
        ("", None),
        ("built fact waived", "built"),
        ("built unverified", "unverified"),
        ("differs unverified", "gaps"),
        ("missing undone", "undone"),
    ],
)
def test_the_build_is_the_worst_state(states, build):
    assert build_of(states.split()) == build
