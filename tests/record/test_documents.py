"""What an imported document commits to: a seat's list, and the reading that stands in for one."""

import pytest

from kon.record.listing import WHOLE_DESIGN, listed, misquotes, relisted
from kon.record.plan import END, LISTED, read_plan
from kon.record.steps import read_document

TWO = ["Keep prices", "Cap the cache"]
BOXES = "- [ ] Keep prices\n- [x] Cap the cache"
ITEMS = "1. Keep prices\n2. Cap the cache"
BULLETS = "- Keep prices\n- Cap the cache"


@pytest.mark.parametrize(
    "document",
    [
        BOXES,
        "# Implementation Plan\n\n- [ ] 1. Keep prices\n- [ ] 2. Cap the cache",
        "## 1. Implementation\n- [ ] 1.1 Keep prices\n## 2. Limits\n- [ ] 2.1 Cap the cache",
        "## CLI options\n- [ ] Keep prices\n## Alternative workflows\n- [ ] Cap the cache",
        "## Aufgaben\n\n- [ ] Keep prices\n  - [ ] Cap the cache",
        f"---\ntitle: Cache\n---\n<!-- A template. -->\n\n## Steps\n\n{ITEMS}",
        f"## What Changes\n\n{BULLETS}",
        f"# Cache\n\n## 4. Rollout\n\n{ITEMS}",
        "## Plan\n\n### Phase 1\n\n- Keep prices\n\n### Phase 2\n\n- Cap the cache",
        "# Cache\n\n## Step 1: Keep prices\n\n## Step 2: Cap the cache",
    ],
)
def test_a_document_of_tasks_or_steps_commits_to_just_those(document):
    assert read_document(document) == (TWO, False)


@pytest.mark.parametrize(
    "aside",
    [
        "## Design\n\nCap the cache. Keep prices.",
        "## Alternatives\n\n### Kafka\n\n#### Steps\n\n1. Install Kafka",
        "## Option B: Kafka\n\n- [ ] Install Kafka",
        "## Design\n\nWe rejected these:\n\n- [ ] Install Kafka",
        "## Implementation\n\nOther languages do this:\n\n1. C: quicksort",
        "## Implementation\n\n- <https://example.com/pull/1>",
        "## Steps to reproduce\n\n1. Open the shop",
        "## The bug\n\n### Steps\n\n1. Open the shop",
        "## Phase Dependencies\n\n- Setup: can begin at once",
        "## Changes\n\n1. Added this section.",
        "## Unresolved questions\n\n- [ ] Which name?",
        "## Example\n\n```\n- [ ] Buy milk\n```",
    ],
)
def test_whatever_else_it_says_is_left_to_the_design_as_a_whole(aside):
    assert read_document(f"# Cache\n\n{aside}") == ([], True)
    for work in (f"## Steps\n\n{ITEMS}", f"## To do\n\n{BOXES}"):
        assert read_document(f"# Cache\n\n{aside}\n\n{work}") == (TWO, True)


DOCUMENT = """\
Keep **at most 500** entries in a [`Vec<T>`](https://example.com/vec), while
> the load is < 0.75, as :pep:`8` says.

Call `a | b` first, then `show <name>`, as `the guide <https://example.com>`_ says."""
PLAN = read_plan(f"{DOCUMENT}\n\n{END}")


def table(*quotes):
    rows = (f"| It holds. | {quote} |" for quote in quotes)
    return "\n".join(["| Commitment | Quote |", "| --- | --- |", *rows])


@pytest.mark.parametrize(
    "quote",
    [
        "“keep at most 500 entries.”",
        "in a [`Vec<T>`](https://example.com/vec), while",
        "in a Vec<T>, while the load is < 0.75",
        "Keep at most … as `8` says",
        "Keep at most ... 500 entries",
        "Call `a | b` first",
        "then show <name>, as the guide says",
        "Call `a \\| b` first",
    ],
)
def test_a_quote_may_differ_in_case_markup_and_punctuation(quote):
    stored = relisted(PLAN, PLAN, table(quote))
    assert [sentence for sentence, _ in listed(stored.section(LISTED))] == ["It holds."]
    assert not [*misquotes(table(quote), PLAN), *misquotes(stored.section(LISTED), PLAN)]
    assert relisted(stored, stored) == stored


@pytest.mark.parametrize(
    "quote",
    [
        "at most 50",
        "load is > 0.75",
        "load is < 0",
        "the load ... at most",
        "Keep",
        "... …",
        "",
    ],
)
def test_any_other_quote_is_false(quote):
    assert [each.severity for each in misquotes(table(quote), PLAN)] == ["error"]
    assert relisted(PLAN, PLAN, table(quote)) == PLAN
    kept = listed(relisted(PLAN, PLAN, table("at most 500", quote)).text)
    assert kept == [("It holds.", "at most 500"), (WHOLE_DESIGN, "")]


@pytest.mark.parametrize(
    "text",
    [
        "commitment|quote\n-|-\nIt holds.|at most 500\n0 challenges raised.",
        "| # | **Commitment** | **Quote** |\n|:-|:-|:-|\n| 1 | It holds. | at most 500 |",
        "| ID | Commitments | Quotes |\n|-|-|-|\n| S1 | It holds. | at most 500 |\n| | | |",
    ],
)
def test_a_table_is_read_as_people_type_it(text):
    assert listed(text) == [("It holds.", "at most 500")]


def test_a_row_stays_text():
    reply = table("at most 500").replace("It holds.", "<img src=x> <!-- hidden")
    assert "| \\<img src=x> \\<!-- hidden |" in relisted(PLAN, PLAN, f"```\n{reply}\n```").text
