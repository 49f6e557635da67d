"""A start that fails before its first turn."""

import json

import pytest

from scripted.server import ScriptedServer, Status

DESIGN = ("design", "Cache prices")
DECIDE = ("decide", "Where?", "--option=Memory", "--option=Redis")


@pytest.fixture
def server(monkeypatch):
    """Only the advocate of Memory gets an answer."""

    def answer(body):
        paper = "For example, migrating is free."
        return paper if "this option: Memory" in json.dumps(body) else Status(401)

    with ScriptedServer(answer) as scripted:
        for name, value in scripted.env.items():
            monkeypatch.setenv(name, value)
        yield scripted


def test_the_same_command_again_leaves_one_debate(shop, server):
    shop.kon(*DESIGN, "--id", "first", code=3)
    shop.kon(*DESIGN, "--id", "second", code=3)
    assert shop.kon("status", "--json").json["id"] == "second"
    shop.kon(*DESIGN, "--id", "narrower", "--path", "src", code=3)
    assert "second" in shop.kon("status", code=2).err


def test_a_draft_is_discarded_and_a_record_is_not(shop, server):
    shop.kon(*DESIGN, "--id", "first", code=3)
    assert shop.kon("cancel", "--discard", "--json").json == {"id": "first", "discarded": True}
    assert "no debate" in shop.kon("status", code=2).err
    assert shop.git("status", "--porcelain") == ""
    shop.design(turns=1)
    assert "kon reject" in shop.kon("cancel", "cache", "--discard", code=2).err


def test_a_reply_that_was_paid_for_is_never_discarded(shop, server):
    shop.kon(*DECIDE, "--id", "where", code=3)
    for again in (DECIDE, (*DECIDE, "--id", "where"), ("cancel", "where", "--discard")):
        assert "kon resume where" in shop.kon(*again, code=2).err
    assert len(server.requests) == 2
    shop.kon("resume", "where", "--model", "manual")
    assert "migrating is free" in shop.read(".kon/decide-where.md")


def test_a_debate_in_the_work_tree_is_not_told_to_strand_a_paid_reply(shop, server):
    shop.kon(*DECIDE, "--id", "where", "--model", "manual")
    shop.kon("resume", "where", "--model", "opus", code=3)
    advice = shop.kon("cancel", "where", "--discard", code=2).err
    assert "kon resume where" in advice
    assert "kon reject" not in advice


def test_a_namesake_on_another_branch_keeps_its_paid_reply(shop, server):
    start = shop.git("rev-parse", "HEAD")
    shop.git("switch", "--create", "first")
    shop.kon(*DECIDE, "--id", "where", "--model", "manual")
    shop.kon("steer", "where", "Keep it cheap.")
    shop.kon("resume", "where", "--model", "opus", code=3)
    shop.git("switch", "--create", "second", start)
    assert "another branch" in shop.kon(*DECIDE, "--id", "where", code=2).err
    shop.git("switch", "first")
    shop.kon("resume", "where", "--model", "manual")
    assert "migrating is free" in shop.read(".kon/decide-where.md")
