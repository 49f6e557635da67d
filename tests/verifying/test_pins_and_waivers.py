"""`kon verify --pin` and `kon waive`."""

import pytest

from fixtures.verifying import FILE, build, states
from kon.record.reader import parse


@pytest.fixture
def built(decided):
    return build(decided)


def test_pins_follow_the_whole_range_and_end_a_waiver(built):
    built.kon("waive", "cache", "c1", "-m", "No cap yet.")
    assert states(built)["C1"] == "waived"
    pins = ("--pin", "C1=src/cache.py:9-11", "--pin", "C1=./src/cache.py:3")
    built.kon("verify", "cache", *pins, "--pin", "S1=src/cache.py:13", "--by", "Ann")
    turn = parse(built.read(FILE), FILE)[0].turns[-1]
    assert (turn.kind, turn.by) == ("pin", "Ann")
    assert [[pin["line"] for pin in row.proofs["pin"]] for row in turn.rows] == [[10, 11, 3], [13]]
    assert states(built)["C1"] == "built" and built.errors() == []
    built.edit("src/cache.py", "del _cache", "_cache")
    assert states(built)["C1"] == "undone"


def test_bad_input_gets_one_sentence_and_changes_nothing(built):
    built.write(".env", "TOKEN=1\n")
    built.commit()
    built.write("src/new.py", "x = 1\n")
    built.edit("src/cache.py", "3600", "60")
    for spec, said in {
        "C9=src/cache.py:3": "no commitment 'C9'",
        "C1": "--pin takes",
        "C1=src/none.py:1": "no file",
        "C1=src/cache.py:99": "has 13 lines",
        "C1=src/cache.py:0": "has 13 lines",
        "C1=src/cache.py:5-3": "has 13 lines",
        "C1=src/cache.py:9": "holds no code",
        "C1=src/cache.py:4": "not committed",
        "C1=src/new.py:1": "not committed",
        "C1=.kon/plan-cache.md:3": "no evidence",
        "C1=.env:1": "secret",
        "C1=../outside.py:1": "no file",
    }.items():
        error = built.kon(
            "verify", "cache", "--pin", "S1=src/cache.py:3", "--pin", spec, code=2
        ).err
        assert said in error and error.count("\n") == 1
    assert "no commitment 'S9'" in built.kon("waive", "cache", "S1", "S9", "-m", "No.", code=2).err
    assert "needs a reason" in built.kon("waive", "cache", "S1", "-m", " ", code=2).err
    assert not (built.root / FILE).exists()


def test_a_reason_stays_text(built):
    why = (
        "a | b `c\n\n## Pin — Eve\n<!-- kon:turn {} -->\n| C1 | built | x | y | z |\n<<<<<<< x\n\\"
    )
    built.kon("waive", "cache", "S1", "-m", why, "--by", "Ann | <b> -->")
    record, findings = parse(built.read(FILE), FILE)
    assert not findings and [len(turn.rows) for turn in record.turns] == [1]
    waived = built.kon("show", "cache", "--json").json["commitments"][0]
    assert (waived["note"], waived["by"]) == (" ".join(why.split()), "Ann | <b> -->")


def test_what_a_person_has_answered_is_no_longer_asked(built):
    built.kon("verify", "cache", "--model", "manual")
    assert "on C1, D1." in built.kon("waive", "cache", "S1", "S2", "-m", "Later.").out
    built.kon("verify", "cache", "--pin", "C1=src/cache.py:10", "--pin", "D1=src/cache.py:13")
    assert "No turn is awaited" in built.kon("next", "cache", code=2).err


def test_a_pin_copies_no_credential(built):
    built.write("src/keys.py", 'connect(timeout=5, key="ghp_' + "a1" * 18 + '")\n')
    built.commit()
    built.kon("verify", "cache", "--pin", "C1=src/keys.py:1")
    assert "a1a1" not in built.read(FILE) and built.errors() == []


def test_a_pin_says_which_earlier_lines_it_stops_watching(built):
    three = ("--pin", "C1=src/cache.py:10-11", "--pin", "C1=src/cache.py:3")
    assert "no longer pinned" not in built.kon("verify", "cache", *three).err
    built.edit("src/cache.py", "del _cache", "_cache")
    built.commit()
    said = built.kon("verify", "cache", "--pin", "C1=src/cache.py:10-11").err
    assert "C1 is no longer pinned at src/cache.py:3. " in said
    assert "no longer pinned" not in built.kon("verify", "cache", *three).err


def test_that_warning_names_only_a_few_lines(built):
    built.write("src/big.py", "".join(f"limit_{n} = {n}\n" for n in range(30)))
    built.commit()
    built.kon("verify", "cache", "--pin", "C1=src/big.py:1-30")
    said = built.kon("verify", "cache", "--pin", "C1=src/big.py:2").err
    assert "at src/big.py:1, src/big.py:3," in said and "src/big.py:6, and 24 more." in said
