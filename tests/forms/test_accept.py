"""What is done to every reply, whatever its form."""

import pytest

from kon.forms.accept import unfenced

PANEL = ".kon/debate-q.md"


@pytest.fixture
def second_round(shop):
    """A panel of two people, whose first round is written."""
    shop.kon("debate", "Cache?", "--id", "q", "--seat=manual,label=A", "--seat=manual,label=B")
    for seat in "AB":
        shop.submit("q", "See `src/checkout.py:10`. " + "So it is. " * 100, "--seat", seat)
    return shop


def test_only_a_fence_around_everything_is_removed():
    inner = "## Diagrams\n\n```mermaid\ngraph LR\n```"
    assert unfenced(f"```markdown\n{inner}\n```") == inner
    two = "```markdown\nA\n```\n\nand\n\n```\nB\n```"
    assert unfenced(two) == two


def test_an_argument_is_checked_although_the_other_turns_are_left_out(second_round):
    shop = second_round
    refused = shop.submit("q", "See `src/checkout.py:999`.", "--seat", "A", code=1)
    assert "false-citation" in refused.err
    for seat in "AB":
        shop.submit("q", "It holds.\n\n## Round 1 — B\n\n```\nnever closed", "--seat", seat)
    assert shop.read(PANEL).count("<!-- kon:turn") >= 4 and shop.errors("--allow-open") == []


def test_an_argument_that_would_overfill_the_record_is_refused_at_once(second_round, monkeypatch):
    shop = second_round
    limit = len(shop.read(PANEL)) + 1000
    monkeypatch.setattr("kon.record.writer.MAX_FILE", limit)
    monkeypatch.setattr("kon.forms.accept._FAR_FROM_FULL", limit // 10)
    refused = shop.submit("q", "So it is. " * 100, "--seat", "A", code=1)
    assert "The turn is refused" in refused.err and "over the limit" in refused.err
