"""A person's own words, the brief of a reopened debate, and the plan of a superseded one."""

import pytest

from kon.text import escape

PLAN = ".kon/plan-cache.md"
WORDS = r"Keep __init__.py, *args and **kw*, a[i](j), \.\d+ and &amp; in `__all__` as List<T>"


@pytest.fixture
def accepted(debated):
    debated.kon("approve", "cache")
    return debated


def test_a_recorded_decision_reads_as_typed(shop):
    shop.kon("record", f"1 {WORDS}", "-m", f"2 {WORDS}", "--over", f"3 {WORDS}", "--path", "src")
    why = shop.kon("why", "src", "--full").out
    assert all(f"{number} {WORDS}" in why for number in "123")


@pytest.mark.parametrize(
    "command",
    [
        ("steer", "cache", WORDS),
        ("challenge", "cache", WORDS),
        ("reject", "cache", "-m", WORDS),
        ("approve", "cache", "-m", WORDS),
        ("approve", "cache", "--choose", f"D1={WORDS}"),
    ],
)
def test_what_a_person_says_in_a_debate_reads_as_typed(debated, command):
    if command[0] == "challenge":
        debated.kon("approve", "cache")
    debated.kon(*command)
    assert WORDS in debated.kon("why", "src/prices.py", "--full").out
    assert debated.errors("--allow-open") == []


@pytest.mark.parametrize(
    "text", ["It costs $5 [or so].", "* a\n* `__b__`\n\n```\n__c__\n```", "**Severity:** minor"]
)
def test_words_that_lose_nothing_are_not_escaped(text):
    assert escape.as_typed(text) == text


def test_a_list_stays_a_list_around_words_that_are_escaped():
    assert escape.as_typed("* __a__\n  * b") == "* \\_\\_a\\_\\_\n  * b"


@pytest.mark.parametrize("command", ["challenge", "steer"])
def test_a_reopened_debate_hands_off_what_was_approved(accepted, command):
    brief = accepted.kon("handoff", "cache").out
    accepted.kon(command, "cache", "It is not thread-safe.")
    for name in (["cache"], []):
        done = accepted.kon("handoff", *name)
        assert done.out == brief
        assert "reopened" in done.err
    accepted.kon("reject", "cache", "-m", "No.")
    assert "cache is rejected" in accepted.kon("handoff", "cache", code=2).err


def test_a_recorded_decision_marks_the_plan_that_it_supersedes(accepted):
    accepted.kon("record", "Do not cache", "-m", "It is cheap.", "--supersedes", "cache")
    link = "[0001-do-not-cache](../docs/decisions/0001-do-not-cache.md)"
    assert f"**Status: superseded** by {link}." in accepted.read(PLAN)
    assert "Status: accepted" not in accepted.read(PLAN)
    assert accepted.git("status", "--porcelain") == ""
    assert accepted.errors() == accepted.errors("--base", "HEAD~2") == []


def test_a_plan_is_superseded_for_as_long_as_the_new_debate_is_accepted(accepted):
    before = accepted.read(PLAN)
    accepted.design("again", "--supersedes", "cache")
    assert accepted.read(PLAN) == before
    accepted.kon("approve", "again")
    assert "**Status: superseded** by [again](design-debate-again.md)." in accepted.read(PLAN)
    accepted.kon("reject", "again", "-m", "No.")
    assert (accepted.read(PLAN), accepted.git("status", "--porcelain")) == (before, "")


def test_after_an_adr_by_hand_the_plan_still_passes_and_resume_marks_it(accepted):
    status = "Accepted\n\nSupersedes [the debate](../../.kon/design-debate-cache.md)"
    accepted.write("docs/adr/0001-no-cache.md", f"# 1. No cache\n\n## Status\n\n{status}\n")
    assert accepted.errors() == []
    assert "kon resume cache" in accepted.kon("status", "cache").err
    assert accepted.kon("resume", "cache").err == ""
    assert "**Status: superseded** by [0001-no-cache]" in accepted.read(PLAN)


def test_a_plan_that_falsely_says_it_is_superseded_gets_a_warning(accepted):
    claim = "**Status: superseded** by [x](x.md). Before that it was accepted."
    accepted.edit(PLAN, "**Status: accepted.**", claim)
    [finding] = accepted.kon("check", "--json").json["findings"]
    assert (finding["rule"], finding["severity"]) == ("plan-status", "warning")


def test_the_reason_for_a_waiver_reads_as_typed(accepted):
    report = accepted.kon("waive", "cache", "S1", "-m", WORDS, "--json").json
    assert report["commitments"][0]["note"] == WORDS
