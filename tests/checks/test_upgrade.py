"""A stricter check refuses a new turn, fails the branch that adds it, and warns on older ones."""

import pytest

from fixtures.typed import PLAN, PLAN_PATH, RECORD, RECORD_PATH, extra_round

WRITTEN = ".kon/design-debate-cache.md"
PUT_OFF = RECORD.replace("The acceptance of Step 2 tests expiry.", "TODO: answer later")
HEAD = "| ID | Verdict | Response | Plan change |\n|-|-|-|-|\n"
OTHERS = "| C2 | rejected | It is tested. | none |\n| C3 | rejected | It is rare. | none |\n"
GOAL = "## Goal\n\nCheckout should not ask the price service for a price that it fetched"


def severities(project, *flags, code):
    findings = project.kon("check", "--json", *flags, code=code).json["findings"]
    return [
        (each["rule"], each["severity"]) for each in findings if each["rule"] == "empty-response"
    ]


def test_only_what_a_branch_adds_is_an_error(shop):
    shop.git("tag", "before")
    shop.write(RECORD_PATH, PUT_OFF)
    shop.write(PLAN_PATH, PLAN)
    shop.commit()
    shop.git("tag", "merged")
    old, new = ("empty-response", "warning"), ("empty-response", "error")
    assert severities(shop, code=0) == [old]
    assert severities(shop, "--base", "before", code=1) == [new]
    assert "empty-response" in shop.kon("summary", "--base", "before").out

    shop.write(RECORD_PATH, PUT_OFF + extra_round(2, "C4"))
    assert severities(shop, "--base", "merged", code=0) == [old]
    again = extra_round(2, "C2").replace("Step 2 names the test.", "TODO: answer later")
    shop.write(RECORD_PATH, PUT_OFF + again)
    assert severities(shop, "--base", "merged", code=1) == [old, new]


@pytest.mark.parametrize(
    ("row", "revision", "cause"),
    [
        ("rejected | TODO: answer later | none", "", "is no answer"),
        ("accepted | True. | The Goal", f"{GOAL} a moment ago", "punctuation"),
        (
            "accepted | True. | The Goal",
            f"{GOAL} **a moment** ago..",
            "punctuation",
        ),
        ("accepted | True. | New step 6", f"{GOAL} 60 s ago.", "names step 6"),
        ("accepted | True. | A new step caps it", f"{GOAL} 60 s ago.", "steps did not change"),
        ("accepted | See new step 6. | A cap", f"{GOAL} 60 s ago.", "names step 6"),
        ("accepted | True. | New Rollback section", f"{GOAL} 60 s ago.", "'Rollback'"),
    ],
)
def test_a_turn_is_refused_as_it_is_written(shop, row, revision, cause):
    shop.design(turns=3)
    before = shop.read(WRITTEN)
    assert cause in shop.submit("cache", f"{HEAD}| C1 | {row} |\n{OTHERS}\n{revision}", code=1).err
    assert shop.read(WRITTEN) == before


def test_a_step_that_is_really_added_or_removed_passes(shop):
    shop.design(turns=3)
    rows = "| C1 | accepted | True. | New step 1 caps it, and step 2 is removed |\n"
    shop.submit("cache", f"{HEAD}{rows}{OTHERS}\n## Steps\n\n1. Cap the cache.\n")
    assert shop.errors() == []


def test_an_older_turn_stops_no_work_but_an_amendment_may_not_add_a_fault(shop):
    shop.design()
    sound = shop.read(WRITTEN)
    shop.write(WRITTEN, sound.replace("The acceptance of Step 2 tests expiry.", "TODO: later"))
    assert "is no answer" in shop.kon("amend", "cache", "-m", "Shorter", code=1).err
    shop.commit()
    shop.kon("challenge", "cache", "What about tax?")
    shop.submit("cache", f"{HEAD}| C4 | rejected | Prices include it. | none |\n")
    shop.kon("approve", "cache", "--choose", "D2=1")
