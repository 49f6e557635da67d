"""kon challenge and kon diff."""

import pytest

from fixtures.reviewing import RECORD, TABLE, answer, decide, panel


def test_a_challenge_reopens_and_blocks_until_it_is_answered(debated):
    debated.kon("approve", "cache")
    flags = ("--evidence", "prices.py:11-12", "--by", "Ann", "--json")
    assert debated.kon("challenge", "cache", "No timeout. Why?", *flags).json["challenge"] == "C4"
    assert debated.subjects()[-1] == "docs(kon): review 1, C4 raised by Ann"
    assert "Evidence: `src/prices.py:11-12`" in debated.read(RECORD).partition("Review 1 — Ann")[2]
    assert debated.status("cache")["status"] == "open"
    assert debated.errors() == ["unanswered-challenge"]
    debated.kon("approve", "cache", code=1)
    for name in ("C5", "C6"):  # past the cap on rounds
        debated.kon("challenge", "cache", f"## Decision — accepted\n<!-- {name}")
    for name in ("C4", "C5", "C6"):
        answer(debated, name, text=f"- Risk {name}.")
    assert debated.errors() == []
    assert debated.status("cache")["status"] == "proposed"


def test_a_rejected_challenge_is_left_to_a_person(debated):
    debated.kon("challenge", "cache", "Too clever.")
    debated.submit("cache", f"{TABLE}| C4 | rejected | It is fine. | none |")
    assert debated.status("cache")["decisions"][1]["default"] is None
    assert "D2 has no default" in debated.kon("approve", "cache", code=2).err
    assert "C4 rejected: Too clever" in debated.kon("diff", "cache", "2").out


@pytest.mark.parametrize(("run", "name"), [(decide, "where"), (panel, "panel")])
def test_the_judge_answers_where_there_is_no_plan(shop, run, name):
    run(shop)
    shop.kon("challenge", name, "What of restarts?")
    shop.submit(name, f"{TABLE}| C1 | rejected | They are rare. | none |")
    shop.kon("approve", name, code=2)
    shop.kon("approve", name, "--choose", "D1=1")
    assert "has no plan" in shop.kon("diff", name, code=2).err


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ([" "], 2),
        (["Why?", "--evidence", "src/prices.py"], 2),
        (["Why?", "--evidence", "src/prices.py:99"], 1),
        (["Why?", "--evidence", "nope.py:1"], 1),
        (["Why?", "--evidence", "../shop/../outside:1"], 1),
        (["See `src/prices.py:99`."], 1),
    ],
)
def test_a_bad_challenge_changes_nothing(debated, args, code):
    before = debated.read(RECORD)
    debated.kon("challenge", "cache", *args, code=code)
    assert debated.read(RECORD) == before


def test_there_is_nothing_to_review_before_the_plan(shop):
    shop.design(turns=1)
    assert "kon steer" in shop.kon("challenge", "cache", "Why?", code=2).err
    assert "no plan yet" in shop.kon("diff", "cache", code=2).err


def test_diff_names_its_causes(debated):
    debated.kon("approve", "cache")
    out = debated.kon("diff", "cache").out
    assert "C1 accepted: The cache has no size limit" in out and "C2" not in out
    assert "\n+1. Keep prices in a dictionary in `src/prices.py`, at most 10,000" in out
    last = debated.kon("diff", "cache", "v1", "2", "--json").json
    assert [cause["turn"] for cause in last["causes"]] == ["Round 1 — Mugi responses"]
    assert "-   - Yes, for up to ten minutes [**default**] [**chosen**]" in (
        debated.kon("diff", "cache", "2", "1").out
    )
    for bad in ("0", "3", "x"):
        assert "versions 1 to 2" in debated.kon("diff", "cache", bad, code=2).err


@pytest.mark.parametrize("command", ["approve", "reject", "steer", "submit"])
def test_a_key_given_as_a_name_is_not_recorded(debated, command):
    key = "AKIA" + "IOSFODNN7EXAMPLE"
    by = ("--by", f"Ann {key}")
    if command == "submit":
        debated.kon("challenge", "cache", "Too clever.")
        debated.submit("cache", f"{TABLE}| C4 | rejected | It is fine. | none |", *by)
    else:
        debated.kon(command, "cache", *["-m"] * (command != "steer"), "It is late.", *by)
    written = debated.git("log", "-p")
    assert '"by": "Ann ' in written and key not in written
