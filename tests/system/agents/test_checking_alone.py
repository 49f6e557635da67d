"""A panel's reply is checked without the other turns, and still cannot overfill the record."""

import pytest

PANEL = ("debate", "Cache?", "--id", "p", "--seat", "a", "--seat", "b", "--no-synthesis")
RECORD = ".kon/debate-p.md"
# The parser pads each row to 20 cells, so three of these pass 5,000 elements.
WIDE = "See.\n\n" + "|a" * 20 + "|\n" + "|-" * 20 + "|\n" + "|x|\n" * 30 + "\nSo."


@pytest.fixture
def overfilling(hire, monkeypatch):
    monkeypatch.setattr("kon.text.markdown.MAX_TOKENS", 5_000)
    hire("b", replies=[WIDE, "B is brief."], bare=True)
    hire("a", replies=[WIDE, WIDE, "A is brief."], bare=True)


def test_a_false_citation_in_a_later_round_is_asked_for_again(shop, hire):
    hire("a", replies=["One.", "See `src/checkout.py:999`.", "Mended."], bare=True)
    hire("b", replies=["One.", "Two.\n\n## Round 1 — Seat A\n\n```\nnever closed"], bare=True)
    assert "again, for 1 fault" in shop.kon(*PANEL).err
    assert "Mended." in shop.read(RECORD) and shop.errors() == []


def test_a_reply_that_would_overfill_the_record_is_asked_for_again(shop, overfilling):
    assert "again, for 1 fault" in shop.kon(*PANEL).err
    assert "A is brief." in shop.read(RECORD)


def test_a_reply_that_could_not_be_written_is_asked_for_again(shop, overfilling, monkeypatch):
    monkeypatch.setattr("kon.forms.accept.may_have_too_many_tokens", lambda text: False)
    assert "over the limit" in shop.kon(*PANEL).err
    assert "A is brief." in shop.read(RECORD) and "B is brief." in shop.read(RECORD)
