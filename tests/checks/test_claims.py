"""An answer is an answer: it is not put off, and the change that it names is in the plan."""

import pytest

from fixtures.typed import RECORD, found
from kon.record.plan import read_plan
from kon.record.steps import highest_step
from kon.text.markdown import wording

REASON = "The acceptance of Step 2 tests expiry."
CHANGE = "Step 1 caps the cache at 10,000 entries"


def warned(old, new):
    record = RECORD.replace(old, new)
    assert found(record) == ""  # an older turn never becomes an error
    return found(record, severity="warning")


@pytest.mark.parametrize(
    "text",
    [
        *("TODO: answer later", "**TODO** answer later", "[TBD] ask the payments team", "Pending"),
        *("Will answer later.", "I'll get back to this.", "To be answered", "No answer yet."),
        *("FIXME(ann): is this right?", "TODO check the numbers", "Response to follow", "WIP"),
        *("\\<reason>", "[your answer here]", "Lorem ipsum dolor sit amet", "tbd - see Bob"),
    ],
)
def test_an_answer_that_is_put_off(text):
    assert warned(REASON, text) == "empty-response"
    assert warned(CHANGE, text) == "accepted-without-change"


@pytest.mark.parametrize(
    "text",
    [
        *("TODO comments are already linted.", "A later step covers expiry.", "No.", "Not so."),
        *("Pending orders never reach the cache.", "It has yet to happen in production."),
        *("To do that we would need a lock.", "Todo lists are out of scope.", "Später geprüft."),
    ],
)
def test_a_real_answer_with_the_same_words(text):
    assert warned(REASON, text) == ""


@pytest.mark.parametrize(
    ("reason", "rule"),
    [
        ("Later.", ""),
        ("TBD: the product owner must choose.", ""),
        ("TODO: answer later", "empty-response"),
        ("Will answer later", "empty-response"),
    ],
)
def test_a_deferral_may_wait_but_must_say_so(reason, rule):
    row = next(line for line in RECORD.split("\n") if line.startswith("| C3"))
    assert warned(row, f"| C3 | deferred | {reason} | D1 |") == rule


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ("New step 6", "accepted-without-change"),
        ("Step 6 caps it", "accepted-without-change"),
        ("Steps 1 and 6", "accepted-without-change"),
        ("Added a Rollback section", "accepted-without-change"),
        ("Steps 1–2 cap it at 6 MB", ""),
        ("Step 1, 500 entries at most", ""),
        ("Step 1.7 caps it", ""),
        ("Step 6 is removed", ""),
        ("Step 1 follows step 9 of the runbook", ""),
        ("Added a limit to the Steps section", ""),
    ],
)
def test_a_claim_in_a_typed_record(change, rule):
    assert warned(CHANGE, change) == rule


@pytest.mark.parametrize(
    "steps",
    [
        "1. A\n1. B\n   1. x\n1. C",
        "- A\n- B\n- C",
        "### Phase 1\n\n1. A\n2. B\n\n### Phase 2\n\n1. C",
        "### Step 2: A\n\n### Step 3: B",
        "| # | What |\n|-|-|\n| 1 | A |\n| 2 | B |\n| 3 | C |",
        "First A.\n\nThen B.\n\nLast C.",
    ],
)
def test_steps_are_counted_in_any_layout(steps):
    assert highest_step(read_plan(f"# Plan\n\n## Steps\n\n{steps}\n\n## Risks\n\n7. R")) == 3


@pytest.mark.parametrize(
    ("new", "same"),
    [
        *((text, True) for text in ("Keep `n < 10` for 1.5 s.", "keep  **`n<10`**, for 1.5 s!")),
        ("- Keep the `n < 10` for 1.5 s <!-- fixed -->", True),
        *((text, False) for text in ("Keep `n <= 10` for 1.5 s", "Keep `n < 10` for 15 s")),
        *((text, False) for text in ("Keep `n < 10` for -1.5 s", "For 1.5 s keep `n < 10`")),
    ],
)
def test_what_counts_as_other_words(new, same):
    assert (wording(new) == wording("Keep `n < 10` for 1.5 s")) is same
