"""An advocate's paper."""

import pytest

from fixtures.replies import argue
from kon.checks.speakers import side_taken


def test_a_papers_title_is_not_escaped(shop):
    argue(shop)
    assert "**The case for Redis**" in shop.read(".kon/decide-where.md")


@pytest.mark.parametrize(
    "text", ["If we use a dictionary, it drifts.", "Today we use a dictionary."]
)
def test_naming_the_rival_is_not_changing_sides(text):
    assert side_taken(text, "Redis", ["Redis", "dictionary"]) == "Redis"
