"""Imported documents as they were stored. Never regenerate them: each release must open them.

`imported-1` is from 0.2.0, whose commitments were guessed from headings. `listed-1` has a list.
"""

import shutil

import pytest

from project import SAMPLES

STORED = {
    "survey": {"S1": "Shop one: a request for each price", "S2": "Shop two: a disk file"},
    "checklist": {"R1": "Implementation Plan"},
    "phases": {
        "S1": "T001 Ask the price service for each price",
        "S2": "Setup (Phase 1): Can begin at once",
    },
    "proposal": {"R1": "proposal"},
    "fetch": {
        "S1": "Each price is asked of the price service over HTTP.",
        "S2": "A price is a whole number of cents.",
        "S3": "A failed request is not retried.",
        "C1": "A failed request is not retried",
    },
}


@pytest.fixture
def stored(shop):
    for folder in ("imported-1", "listed-1"):
        shutil.copytree(SAMPLES / folder, shop.root / ".kon", dirs_exist_ok=True)
    shop.commit()
    return shop


def having(project, name, state):
    return [c["id"] for c in project.status(name)["commitments"] if c["state"] == state]


@pytest.mark.parametrize("name", STORED)
def test_it_reads_the_same_and_each_proof_still_guards(stored, name):
    pinned = list(STORED[name])[:2]
    assert {c["id"]: c["text"] for c in stored.status(name)["commitments"]} == STORED[name]
    assert (having(stored, name, "built"), stored.errors()) == (pinned, [])
    stored.write("src/prices.py", "def fetch_price(sku):\n    raise NotImplementedError\n")
    stored.commit()
    assert having(stored, name, "undone") == pinned
    assert stored.errors("--base", "HEAD~") == ["commitment-undone"]


def test_another_approval_keeps_the_proofs(stored):
    stored.kon("approve", "survey", "--by", "Bob")
    assert having(stored, "survey", "built") == ["S1", "S2"]
    stored.edit(".kon/plan-survey.md", "A request times out.", "A request times out soon.")
    stored.kon("amend", "survey", "-m", "Say when.")
    stored.kon("approve", "survey")
    assert having(stored, "survey", "built") == ["S1", "S2"]
