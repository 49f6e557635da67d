"""What is read as a challenge."""

import pytest

from fixtures.replies import EVIDENCE, RECORD
from project import turn


@pytest.mark.parametrize(
    "reply",
    [
        f"### The problem\n\nYes.\n\n### No limit\n\nIt grows.\n\n{EVIDENCE}",
        f"## No limit\n\n### Why\n\nIt grows.\n\n{EVIDENCE}",
    ],
)
def test_not_every_heading_is_a_challenge(shop, reply):
    shop.design(turns=2)
    shop.submit("cache", reply)
    assert "### C1: No limit" in shop.read(RECORD)
    assert shop.status("cache")["challenges"] == {"unanswered": 1}


def test_a_call_for_something_simpler_is_a_challenge_even_with_no_evidence(shop):
    shop.design(turns=2)
    shop.submit("cache", f"### A simpler way\n\nDo nothing.\n\n### No limit\n\n{EVIDENCE}")
    assert shop.status("cache")["challenges"] == {"unanswered": 2}


def test_the_wrong_file_does_not_pass_as_a_round_of_challenges(shop):
    shop.design(turns=2)
    for wrong in ("plan", "responses"):
        assert "is for challenges" in shop.submit("cache", turn(wrong), code=1).err
    shop.submit("cache", "No challenges: it is two lines.\n\n- memory: bounded\n- disk: bounded")
    assert shop.status("cache")["status"] == "proposed"
