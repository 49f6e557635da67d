"""Every command gives the same account of a debate."""

import shutil

import pytest

import kon
from project import SAMPLES


@pytest.fixture
def superseded(shop):
    shop.design("old")
    shop.kon("approve", "old", "--choose", "D1=1")
    shop.design("new", "--supersedes", "old")
    shop.kon("approve", "new", "--choose", "D1=1")
    return shop


@pytest.fixture
def samples(shop):
    shop.git("tag", "before")
    shutil.copytree(SAMPLES / "format-1", shop.root / ".kon")
    shop.commit("Add the records")
    return shop


def test_every_command_knows_that_a_record_is_superseded(superseded):
    for command in ("status", "resume", "cancel", "approve"):
        assert superseded.kon(command, "old", "--json").json["status"] == "superseded"
        shown = superseded.kon(command, "old")
        assert shown.out.startswith("old: superseded\n")
        assert "handoff" not in shown.out
    assert kon.read("old", repo=superseded.root).status == "superseded"
    assert "Next: kon handoff new" in superseded.kon("resume", "new").out


def test_a_split_decision_is_split_everywhere(samples):
    summary = samples.kon("summary", "--base", "before", "--json").json
    outcomes = {debate["id"]: debate["outcome"] for debate in summary["debates"]}
    assert outcomes["where"] == "split"
    for name, outcome in outcomes.items():
        assert samples.status(name)["outcome"] == outcome
        assert kon.read(name, repo=samples.root).outcome == outcome
    assert "Outcome    split" in samples.kon("status", "where").out
