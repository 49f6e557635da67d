"""A challenger with no tools is shown the code that the plan names."""

import json

import pytest

from kon import protocols
from kon.api.subject import locate
from kon.providers.base import Traits
from kon.runner.loop import prompts_for
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from project import turn

LINE = "quota_250 = reckon(250)"
SMALL, LARGE = Traits(8_192, structured=True), Traits(100_000, structured=True)


def prompt(shop, traits, **options):
    debate = locate(Repo(shop.root), "cache").store
    with GitSources(debate.repo) as sources:
        prompts = prompts_for(debate, sources, debate.repo.last_code_commit())
        return prompts.build(debate.record, protocols.waiting(debate.record)[0], traits, **options)


@pytest.fixture
def planned(shop):
    shop.write("src/quota.py", "".join(f"quota_{n} = reckon({n})\n" for n in range(1, 301)))
    shop.write(".env", "LEVEL=hush\n")
    shop.commit()
    shop.design("cache", "--deep", turns=1)
    shop.first = prompt(shop, LARGE).messages[0].parts[0]
    risks = "## Risks\n\nSee `src/quota.py:250`, `.env` and `src/new.py`.\n"
    shop.submit("cache", f"{turn('plan')}\n{risks}")
    return shop


def test_a_cited_line_is_shown_after_the_shared_prefix(planned):
    shown = planned.kon("next", "cache").out
    assert f"250| {LINE}" in shown
    assert "hush" not in shown
    assert prompt(planned, LARGE).messages[0].parts[0] == planned.first
    assert LINE not in prompt(planned, Traits(100_000, True, tools=True)).text


def test_a_small_model_can_cite_it_unless_it_is_short_of_room(planned):
    offered = prompt(planned, SMALL).schema["properties"]["failure"]["properties"]["evidence"][
        "enum"
    ]
    assert f"`src/quota.py:250` `{LINE}`" in offered
    assert len(offered) <= 18
    assert LINE not in json.dumps(prompt(planned, SMALL, squeeze=2).text)


def test_round_two_begins_with_round_one(planned):
    first = prompt(planned, LARGE).messages
    planned.submit("cache", turn("challenges"))
    risks = "## Risks\n\nSee `src/quota.py:150`.\n"
    planned.submit("cache", f"{turn('responses')}\n{turn('plan-revised')}\n{risks}")
    second = prompt(planned, LARGE).messages
    assert second[: len(first)] == first
    assert "150| quota_150" in second[-1].text


def grow(shop):
    """A repository that is too large to be shown whole."""
    for n in range(45):
        filler = "".join(f"def step_{n}_{m}(a):\n    return a + {m}\n\n\n" for m in range(60))
        shop.write(f"src/part{n}.py", f"import os\n\n\n{filler}")
    body = "".join(f"\tcount{n} := {n}\n" for n in range(40))
    shop.write("src/tax.go", f"package tax\n\nfunc roundVatRate() int {{\n{body}\treturn 7\n}}\n")
    shop.write("CHANGELOG.md", "".join(f"## {n}\n\nRound the VAT rate.\n\n" for n in range(900)))
    shop.write(".claude/skills/kon/SKILL.md", "Round the VAT rate, says the skill.\n")
    shop.commit()


def test_a_definition_is_found_by_its_split_name_and_shown_whole_and_first(shop):
    grow(shop)
    shop.kon("design", "Round the VAT rate", "--id", "cache", "--model", "manual")
    text = shop.kon("next", "cache").out
    assert "3| func roundVatRate() int {" in text
    assert "44| \treturn 7\n45| }" in text
    assert text.index("func roundVatRate") < text.index("| ## 0")
    assert "says the skill" not in text
    assert len(text) <= 35_000


def test_options_and_a_diff_bring_their_code(shop):
    grow(shop)
    shop.write("change.diff", "--- a/src/part44.py\n+++ b/src/part44.py\n@@ -1 +1 @@\n-a\n+b\n")
    options = ("--option", "Round the VAT", "--option", "Leave it", "--context", "change.diff")
    shop.kon("decide", "Which?", *options, "--id", "cache", "--model", "manual")
    text = prompt(shop, LARGE).text
    assert "func roundVatRate" in text
    assert "def step_44_59(a):" in text


def test_a_later_turn_gets_the_code_that_an_earlier_one_cites_or_names(shop):
    grow(shop)
    shop.kon("design", "Be quicker", "--id", "cache", "--model", "manual")
    shop.submit("cache", "See `src/part7.py:201`, and `roundVatRate()`.")
    named = shop.kon("next", "cache").out.partition("# Code that earlier turns name")[2]
    assert "200| def step_7_49(a):\n201|     return a + 49" in named
    assert "func roundVatRate" in named
    assert "import os" not in named


@pytest.mark.parametrize("start", [("design",), ("triad",), ("decide", "--option=a", "--option=b")])
def test_a_dry_run_says_that_more_files_may_be_sent(shop, start):
    dry_run = (*start, "Cache prices", "--dry-run")
    assert "may also be sent files" in shop.kon(*dry_run).out
    assert "may also be sent files" in shop.kon(*dry_run, "--json").json["note"]
