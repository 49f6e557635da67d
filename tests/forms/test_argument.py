"""The verdict that ends an argument."""

import pytest

from kon.forms.options import split_verdict


@pytest.mark.parametrize(
    "ending",
    [
        *("\n\n## Verdict: yes", "\nVerdict:\nyes", "\n\n### Verdict\n\nyes", " Verdict: yes"),
        *("\n\n**Final verdict: yes**", "\n\nVerdict: yes\n\n---", "\n\nVerdict：yes"),
        *("\n\n`Verdict: yes`", "\n\n> Verdict: yes", "\n\n**Verdict** — yes"),
    ],
)
def test_a_verdict_is_found(ending):
    assert split_verdict(f"It holds.{ending}") == ("It holds.", "yes")


@pytest.mark.parametrize("text", ["Verdict: yes\n\nOr not.", "I reject her verdict: yes"])
def test_what_is_not_a_closing_verdict(text):
    assert split_verdict(text) == (text, "")
