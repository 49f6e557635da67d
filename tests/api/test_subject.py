"""Whatever an ID names answers the same commands, or refuses them plainly."""

import pytest

ADR = "docs/adr/0001-cache-less.md"
CHANGES = [
    ("steer", "Go slowly."),
    ("challenge", "Too slow."),
    ("approve",),
    ("reject", "-m", "No."),
    ("amend", "-m", "A typo."),
    ("diff",),
]


@pytest.fixture
def with_adr(shop):
    shop.write(ADR, "# 1. Cache less\n\n## Status\n\nAccepted\n\n## Decision\n\nCache less.\n")
    shop.commit()
    return shop


@pytest.mark.parametrize("command", CHANGES)
def test_an_adr_refuses_what_only_a_debate_can_do(with_adr, command):
    said = with_adr.kon(command[0], "1", *command[1:], code=2).err
    assert "is an ADR" in said
    assert f"kon design --plan {ADR} --supersedes 0001-cache-less" in said


def test_an_adr_takes_turns_in_its_verification(with_adr):
    assert "kon verify 0001-cache-less --model manual" in with_adr.kon("next", "1", code=2).err
    with_adr.kon("verify", "1", "--model", "manual")
    assert with_adr.kon("next", "1", "--json").json["seat"] == "Verifier"
    assert with_adr.status("1")["waiting_for"] == ["Verifier"]
    assert "Cache less" in with_adr.kon("handoff", "1").out


def test_a_drafts_whole_id_is_not_taken_for_part_of_an_adrs(with_adr):
    with_adr.design("cache", turns=0)
    assert with_adr.status("cache")["protocol"] == "design"


def test_a_debate_is_changed_under_its_name_while_its_verification_waits(debated):
    debated.kon("approve", "cache")
    debated.kon("verify", "cache", "--model", "manual")
    assert debated.status("cache")["waiting_for"] == ["Verifier"]
    report = debated.kon("challenge", "cache", "It is not thread-safe.", "--json").json
    assert (report["status"], report["waiting_for"]) == ("open", ["Mugi"])


def test_a_mistyped_command_gets_a_suggestion(shop):
    assert "'handoff'" in shop.kon("handof", code=2).err
