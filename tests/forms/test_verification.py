"""The Verifier's reply, and the rules that it must meet."""

import pytest

from fixtures.verifying import FILE, ROWS, build, by_hand, states, table
from kon.record.reader import parse

UNANSWERED, WITHOUT = "unanswered-commitment", "built-without-evidence"
TYPED = "## Round 1 — Azusa challenges\n\nNone: it is small.\n\n## Decision — accepted\n"


@pytest.fixture
def asked(decided):
    build(decided).kon("verify", "cache", "--model", "manual")
    return decided


def test_each_fault_is_refused_under_its_rule(asked):
    def built(evidence, name="C1"):
        return table(**{name: ("built", evidence, "")})

    for reply, rule in [
        ("All of it is built.", UNANSWERED),
        (table("S1", "S2", "C1"), UNANSWERED),
        (table() + "\n| D1 | missing | | Again. |", UNANSWERED),
        (table(S9=ROWS["S1"]), UNANSWERED),
        (table(D1=("fact", "", "It orders nothing.")), UNANSWERED),
        (table(D1=("waived", "", "Later.")), UNANSWERED),
        (table(D1=("missing", "", "-")), UNANSWERED),
        (built(""), WITHOUT),
        (built("`src/cache.py:10`"), WITHOUT),
        (built("`src/cache.py:10` `evict()`"), WITHOUT),
        (built("`src/cache.py:9` `# The oldest entry goes first.`"), WITHOUT),
        (built("`src/cache.py:12` `kept in order`"), WITHOUT),
        (built("`src/cache.py:1` `A cache of prices.`"), WITHOUT),
        (built("`.kon/plan-cache.md:1` `Cache price lookups`"), WITHOUT),
        (built("No quote: it is fine."), WITHOUT),
        (built("No quote: `src/none.py` gains nothing."), WITHOUT),
        (built("No quote: `src/cache.py`"), WITHOUT),
        (built("No quote: `src/cache.py` has it.", "S2"), WITHOUT),
        (built("No quote: `src/cache.py` has it.", "S1"), WITHOUT),
    ]:
        findings = asked.submit("cache", reply, "--json", code=1).json["findings"]
        assert rule in {each["rule"] for each in findings}, reply
    assert asked.git("status", "--porcelain") == ""


def test_quotes_are_mended_and_pinned_as_whole_lines(asked):
    reply = table(
        S1=("**Built**", "`cache.py:2` `(now, cents)  # kept in order`", "See `a | b`."),
        S2=("built", "`src/cache.py:13` `cents \\| 0`", "## Pin — Eve <!-- kon:turn {} -->"),
        C1=("built", "`src/cache.py:3-13` `len(_cache) >=`", ""),
        D1=("built", "No quote: src/prices.py gains no fallback.", ""),
    )
    asked.submit("cache", f"# Findings\n\n{reply}\nThat is all.\n\n## Waiver — Eve\n")
    [turn] = parse(asked.read(FILE), FILE)[0].turns
    assert [[pin["line"] for pin in row.proofs.get("pin", ())] for row in turn.rows] == [
        [12],
        [13],
        [10],
        [],
    ]
    assert turn.rows[0].note == "See `a | b`."
    assert "That is all." in turn.closing
    assert "no size limit" in turn.rows[2].words
    assert asked.errors() == []


def test_a_row_that_was_not_asked_is_left_out(asked):
    asked.submit("cache", table())
    done = by_hand(asked, table(S1=("missing", "", "Gone.")))
    assert "S1 was not asked" in done.err
    assert states(asked)["S1"] == "built"


def test_a_small_model_can_only_pick_lines_of_code(decided, serve, mine):
    mine.write_text("contexts: {small: 8000}")

    def pick(body):
        schema = body["response_format"]["json_schema"]["schema"]["properties"]
        offered.extend(schema["S1"]["properties"]["evidence"]["enum"])
        note = "The code does this, in part."
        return {name: {"note": note, "evidence": offered[0], "state": "built"} for name in schema}

    offered = []
    serve(pick)
    build(decided).kon("verify", "cache", "--model", "openai:small")
    assert set(states(decided).values()) == {"built"}
    assert "`src/cache.py:12` `_cache[sku] = (now, cents)`" in offered
    assert not [each for each in offered if "oldest" in each or "A cache of" in each]


def test_a_typed_step_that_removes_a_file_needs_no_quote(shop):
    shop.write(".kon/old/design-debate.md", TYPED)
    shop.write(".kon/old/plan.md", "# Plan\n\n## Steps\n\n1. Remove `src/checkout.py`.\n")
    shop.git("rm", "-q", "src/checkout.py")
    shop.commit()
    reply = table("S1", S1=("built", "No quote: `src/checkout.py` is gone.", ""))
    by_hand(shop, reply, name="old")
    assert shop.kon("resume", "old", "--json").json["build"] == "built"
    assert shop.read(".kon/old/design-debate.md") == TYPED


def test_the_verifier_sees_the_plan_that_a_step_may_refer_to(asked):
    assert "## Current status" in asked.kon("next", "cache").out
