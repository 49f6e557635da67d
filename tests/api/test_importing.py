"""kon design --plan."""

import subprocess

import pytest

import kon
from fixtures.replies import HEADER, PLAN
from kon import protocols
from kon.api.subject import locate
from kon.forms.accept import as_markdown
from kon.storage.repo import Repo
from project import reused

RFC = """\
---
title: Cache prices
# a comment
authors:
  - Ann
  - Bob
---
<!-- Copy this
## template
-->

Summary
=======

Cache them.[^1]  \n\
See `src/gone.py:3` and ![a chart](c.png).

[^1]: For a minute.


# Implementation

1. Add a cache.
2. Clear it.

## Example

One.

## Example

Two.

# Decisions needed

- Whose budget?

# Debate revisions

None yet.
"""
RAISE = "### No cap\n\nIt grows, and `src/gone.py:3` is gone.\n\nEvidence: `src/prices.py:9`"
ACCEPT = f"{HEADER}| C1 | accepted | It is true. | A cap |\n\n"


@pytest.fixture
@reused
def challenged(shop):
    shop.write("rfc.md", RFC)
    shop.commit()
    shop.kon("design", "--plan", "rfc.md", "--model", "manual", "--id", "cache")
    shop.submit("cache", RAISE)
    return shop


def test_the_document_is_version_one_as_it_is(shop):
    shop.write("rfc.md", RFC.replace("\n", "\r\n"))
    started = shop.kon("design", "--plan", "rfc.md", "--model", "manual", "--id", "cache")
    assert "Line 16 of the plan cites src/gone.py:3, which is stale" in started.err
    debate = kon.read("cache", repo=shop.root)
    assert (debate.title, debate.plan.strip()) == ("Cache prices", RFC.strip())
    assert [(turn.kind, turn.name) for turn in debate.turns] == [("plan", "Ann, Bob")]
    assert shop.read(PLAN).startswith("---\ntitle: Cache prices\n")
    assert shop.subjects()[-1] == "docs(kon): plan v1"
    assert shop.errors() == []


def test_the_diff_is_a_patch_for_the_source_and_the_steps_are_commitments(challenged):
    summary = "Cache them.[^1]\nSee `src/gone.py:3` and ![a chart](c.png).\nCap it."
    challenged.submit("cache", f"{ACCEPT}## Summary\n\n{summary}\n\n## Example (2)\n\nThree.")
    challenged.kon("approve", "cache")
    assert challenged.errors() == []
    assert challenged.read("rfc.md") == RFC
    patch = challenged.kon("diff", "cache").out
    subprocess.run(["patch", "rfc.md"], input=patch, text=True, cwd=challenged.root, check=True)
    expected = RFC.replace("png).\n", "png).\nCap it.\n").replace("Two.", "Three.")
    assert challenged.read("rfc.md") == expected
    brief = challenged.kon("handoff", "cache").out
    assert "- S1: Add a cache.\n- S2: Clear it.\n" in brief
    assert "- C1: A cap" in brief


def test_the_source_is_shown_once_and_repeated_headings_are_explained(challenged):
    prompt = challenged.kon("next", "cache").out
    assert prompt.count("Whose budget?") == 1
    assert "by its number" in prompt
    assert "exactly the heading" in prompt and "`## Rollout (new)`" in prompt


def test_an_agent_can_give_a_text_and_no_file_from_outside(shop, tmp_path):
    from kon.mcp_server import _Tools

    tools = _Tools(str(shop.root))
    assert tools.start(plan_text=RFC, model="manual")["title"] == "Cache prices"
    (tmp_path / "outside.md").write_text(RFC)
    with pytest.raises(kon.KonError, match="cannot be the plan"):
        tools.start(plan="../outside.md", model="manual")


def test_the_documents_own_sections_are_not_taken_for_kons(challenged):
    question = "## Decisions needed\n\n1. D1 (C1): A cap?\n   - Yes [**default**]\n   - No"
    challenged.submit("cache", f"{HEADER}| C1 | deferred | It costs money. | none |\n\n{question}")
    assert [each["question"] for each in challenged.status("cache")["decisions"]] == ["A cap?"]
    assert challenged.kon("diff", "cache", "--json").json["diff"] == ""
    assert challenged.errors() == []


@pytest.mark.parametrize(
    ("sections", "said"),
    [
        ("## Example\n\nQuite new.", "`## Example (1)`, `## Example (2)`"),
        ("## Summary\n\nSee `src/other.py:3`.", "false-citation"),
        ("## Summary\n\n<!-- Copy this\nHidden.\n-->\nA cap.", "HTML comment"),
    ],
)
def test_a_revision_is_still_checked(challenged, sections, said):
    assert said in challenged.submit("cache", ACCEPT + sections, code=1).err


def test_edits_of_the_file_join_a_reply_or_an_amendment(challenged):
    challenged.edit(PLAN, "One.", "One cap.")
    challenged.submit("cache", f"{ACCEPT}## Example (1)\n\nOther.", code=1)
    challenged.submit("cache", f"{ACCEPT}## Rollout (new)\n\nSlowly.")
    challenged.edit(PLAN, "Two.", "Too.")
    challenged.kon("amend", "cache", "-m", "A pun.")
    lines = challenged.kon("diff", "cache", "--json").json["diff"].split("\n")
    changed = [line for line in lines if line[:1] in "+-" and line[1:]]
    assert changed == ["-One.", "+One cap.", "-Two.", "+Too.", "+# Rollout", "+Slowly."]
    assert challenged.errors() == []


def test_a_text_with_no_headings_comes_from_stdin_and_is_steered(shop):
    shop.kon("design", "--plan", "-", "--model", "manual", "--id", "cache", stdin="Cache it all")
    shop.submit("cache", "Nothing is wrong.\n\n0 challenges raised.")
    shop.kon("steer", "cache", "Only prices.")
    shop.submit("cache", "## (opening)\n\nCache prices")
    shop.kon("approve", "cache")
    assert kon.read("cache", repo=shop.root).plan.strip() == "Cache prices"
    assert "R1" in shop.kon("handoff", "cache").out
    assert shop.errors() == []


def test_the_python_api_takes_a_file_and_credits_whoever_added_it(shop):
    shop.write("0002-price-cache.md", "# Summary\n\nCache.\n\n# Drawbacks\n\nStale.\n")
    shop.git("add", "-A")
    shop.git("commit", "-qm", "Propose", "--author", "Cy <cy@example.com>")
    debate = kon.run(kon.Motion(plan="0002-price-cache.md", model="manual"), repo=shop.root)
    assert (debate.title, debate.turns[0].name) == ("0002 price cache", "Cy")


@pytest.mark.parametrize(
    "text", ["", "---\na: b\n---\n", "Text\n\n<!-- open", "<<<<<<< a", b"\0\1\2"]
)
def test_a_document_that_cannot_be_a_plan_is_refused(shop, text):
    shop.write("rfc.md", text)
    assert "rfc.md" in shop.kon("design", "--plan", "rfc.md", "--model", "manual", code=2).err
    assert not (shop.root / ".kon").exists()


def test_an_agents_plan_gives_its_goal_and_its_tasks(shop):
    plan = "# Cache\n\n**Goal:** Fewer requests.\n\n### Task 1: Add it\n\nIn memory.\n\n```\nx\n```"
    shop.kon("design", "--plan", "-", "--model", "manual", "--id", "cache", stdin=plan)
    shop.submit("cache", "Nothing is wrong.\n\n0 challenges raised.")
    shop.kon("approve", "cache")
    assert shop.status("cache")["conclusion"] == "Fewer requests."
    assert "- S1: Add it. In memory.\n" in shop.kon("handoff", "cache").out


def test_a_small_models_json_adds_to_the_document(challenged):
    record = locate(Repo(challenged.root), "cache").store.record
    answer = {"response": "True.", "plan_change": "Cap it", "acceptance": "It evicts."}
    data = {"responses": {"C1": answer | {"worth_fixing": "yes"}}}
    challenged.submit("cache", as_markdown(record, protocols.waiting(record)[0], data))
    added = "+# Changes after review\n+\n+1. Cap it\n+   - Acceptance: It evicts."
    assert challenged.kon("diff", "cache", "--json").json["diff"].endswith(added)


def test_a_text_with_no_headings_is_revised_under_the_heading_that_the_refusal_gives(shop):
    text = "Keep each price in memory."
    shop.kon("design", "--plan", "-", "--model", "manual", "--id", "cache", stdin=text)
    shop.submit("cache", "### No limit\n\nIt grows.\n\nEvidence: the plan")
    new = "Keep each price in memory,\n\nup to 10,000."
    assert "`## (opening)`" in shop.submit("cache", ACCEPT + new, code=1).err
    assert kon.read("cache", repo=shop.root).plan.strip() == text
    shop.submit("cache", f"{ACCEPT}## (opening)\n\n{new}")
    revised = kon.read("cache", repo=shop.root).plan
    assert revised.partition("## Debate revisions")[0].strip() == new


@pytest.mark.parametrize("heading", ["7. Use urllib", "ADR-0007: Use urllib"])
def test_an_adrs_number_is_no_part_of_the_debates_title(shop, heading):
    shop.write("doc/adr/0007-http.md", f"# {heading}\n\n## Decision\n\nWe call it directly.\n")
    debate = kon.run(kon.Motion(plan="doc/adr/0007-http.md", model="manual"), repo=shop.root)
    assert debate.title == "Use urllib"
