"""A table of responses, and the changed sections that come with it."""

import pytest

from fixtures.replies import PLAN, RECORD, STEPS, TABLE
from kon.forms.plan import with_verdict


@pytest.mark.parametrize(
    "reply",
    [
        f"## Responses to the challenges\n\n{TABLE}\n\n## Steps\n\n{STEPS}",
        f"{TABLE}\n\n### Steps\n\n{STEPS}",
        f"{TABLE}\n\n## Revised plan\n\n### Steps\n\n{STEPS}",
        f"## Steps\n\n{STEPS}\n\n{TABLE}",
        f"## Steps\n\n{STEPS}\n\n## Responses\n\n{TABLE}",
        f"Here it is:\n\n```markdown\n{TABLE}\n\n## Steps\n\n{STEPS}\n```",
    ],
)
def test_responses_replace_the_steps(shop, reply):
    shop.design(turns=3)
    shop.submit("cache", reply)
    assert f"\n## Steps\n\n{STEPS}\n\n## Debate revisions" in shop.read(PLAN)
    assert "Expire an entry" not in shop.read(PLAN)


@pytest.mark.parametrize("layout", ["{table}\n\n{plan}", "{plan}\n\n{table}"])
@pytest.mark.parametrize("header", ["Challenge | Verdict", "# | Verdict", "ID | Status"])
def test_a_table_is_read_alike_before_and_after_the_plan(shop, layout, header):
    shop.design(turns=3)
    table = TABLE.replace("ID | Verdict", header)
    shop.submit("cache", layout.format(table=table, plan=f"## Steps\n\n{STEPS}"))
    assert "| C3 | accepted | It is true. | A cap |" in shop.read(RECORD)
    assert f"\n## Steps\n\n{STEPS}\n\n## Debate revisions" in shop.read(PLAN)


def test_a_plans_own_table_of_verdicts_stays_in_the_plan(shop):
    shop.design(turns=3)
    approaches = "## Approaches\n\n| # | Approach | Verdict |\n|-|-|-|\n| 1 | A cap | Chosen. |"
    shop.submit("cache", f"{approaches}\n\n## Steps\n\n{STEPS}\n\n{TABLE}")
    assert approaches in shop.read(PLAN)
    assert "| C3 | accepted | It is true. | A cap |" in shop.read(RECORD)


def test_a_remedy_that_is_not_worth_it_is_a_rejection_with_no_change():
    remedy = {"response": "It grows.", "plan_change": "Cap it."}
    assert with_verdict(remedy | {"worth_fixing": "yes"})["verdict"] == "accepted"
    assert with_verdict(remedy | {"worth_fixing": "no", "why_not": "There are ten."}) == {
        "verdict": "rejected",
        "response": "There are ten.",
    }
