"""The steps that a small model's accepted remedies add to a plan."""

import pytest

from fixtures.replies import PLAN, RECORD
from kon import protocols
from kon.forms.accept import as_markdown
from kon.record.plan import read_plan
from kon.record.steps import read_steps
from kon.storage import records
from kon.storage.repo import Repo


def steps_added(shop, changes):
    """Answer C1 to C3 with these remedies, and return the steps that the plan gains."""
    before = read_steps(read_plan(shop.read(PLAN)))
    record = records.load(Repo(shop.root), RECORD).record
    (ask,) = protocols.waiting(record)
    remedy = {"response": "It is true.", "acceptance": "Test that it holds.", "worth_fixing": "yes"}
    answers = {f"C{n}": remedy | {"plan_change": change} for n, change in enumerate(changes, 1)}
    shop.submit("cache", as_markdown(record, ask, {"responses": answers}))
    after = read_steps(read_plan(shop.read(PLAN)))
    assert all(new.startswith(old) for old, new in zip(before, after, strict=False))
    return [step.partition(" Acceptance:")[0] for step in after[len(before) :]]


@pytest.mark.parametrize(
    ("changes", "added"),
    [
        (["Cap the cache.", "cap  the `cache`", "Log a miss."], ["Cap the cache.", "Log a miss."]),
        (["Cap it at 1.5 MB.", "Cap it at 15 MB."] * 2, ["Cap it at 1.5 MB.", "Cap it at 15 MB."]),
    ],
)
def test_one_remedy_for_two_challenges_is_one_step(shop, changes, added):
    shop.design(turns=3)
    assert steps_added(shop, changes[:3]) == added


def test_a_remedy_that_is_a_step_already_is_not_added(shop):
    shop.design(turns=3)
    first = read_steps(read_plan(shop.read(PLAN)))[0]
    action = first.partition(" Acceptance:")[0].partition(" Files:")[0]
    assert steps_added(shop, [action, "Log a miss.", action]) == ["Log a miss."]


def test_remedies_that_are_all_steps_already_add_their_check_once(shop):
    shop.design(turns=3)
    first = read_steps(read_plan(shop.read(PLAN)))[0]
    action = first.partition(" Acceptance:")[0].partition(" Files:")[0]
    assert steps_added(shop, [action] * 3) == []
    assert shop.read(PLAN).count("\n   - Also: Test that it holds.\n") == 1
