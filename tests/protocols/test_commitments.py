"""Commitments are derived from a record as it was last approved."""

from dataclasses import replace
from pathlib import Path

from kon.protocols import people
from kon.protocols.verify import commitments_of
from kon.record.reader import parse

SAMPLES = Path(__file__).parent.parent / "samples" / "format-1"


def sample(name):
    return parse((SAMPLES / name).read_text(), f".kon/{name}")[0]


def followed_by(record, *turns):
    return replace(record, turns=(*record.turns, *turns))


def test_a_plan_commits_to_its_steps_answers_and_choices():
    found = {each.id: each for each in commitments_of(sample("design-debate-cache.md"))}
    assert list(found) == ["S1", "S2", "C1", "D1", "U1"]
    assert found["S2"].text.startswith("Expire an entry after 60 seconds. Acceptance: with a fake")
    assert found["C1"].text == "Step 1 caps the cache at 10,000 entries"
    assert found["C1"].objection == "The cache has no size limit"
    assert found["D1"].text == "Serve a stale price during an outage? Yes, for up to ten minutes"


def test_reopening_suspends_nothing_and_adds_nothing():
    record = sample("design-debate-cache.md")
    later = people.review(record, "Ann", "It is slow.", []), people.direction("Ann", "Use Redis.")
    assert commitments_of(followed_by(record, *later)) == commitments_of(record)


def test_a_rejected_record_has_none():
    record = sample("design-debate-cache.md")
    assert commitments_of(followed_by(record, people.rejection(record, "Ann", "No."))) == []
