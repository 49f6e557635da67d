"""No text of an excluded or secret file reaches the site."""

import pytest

from fixtures.verifying import build, by_hand, table
from kon.export.citations import Screen
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles
from kon.storage.sources import GitSources
from project import SAMPLES, turn

MARGIN = "def margin():\n    floor = OKAPI_FLOOR | 7\n    return ZEBRA_MARGIN * 42\n"
EXCLUDE = "exclude: [private/]\n"


def published(project):
    """The text of every file of the site."""
    project.kon("export", "site", "site")
    return "\n".join(file.read_text() for file in project.root.glob("site/**/*.*"))


def typed(challenge):
    return (
        f"# Margins\n\n## Round 1 — A challenges\n\n### C1: Thin\n\n{challenge}\n\n"
        "And `src/prices.py:9` stays.\n"
    )


def test_a_pin_and_a_note_are_withheld(decided):
    build(decided).write("private/m.py", MARGIN)
    decided.commit()
    decided.kon("verify", "cache", "--pin", "S1=private/m.py:3", "--pin", "S2=src/cache.py:4")
    decided.kon("waive", "cache", "C1", "-m", "It has floor = OKAPI_FLOOR | 7 for that.")
    assert "ZEBRA" in published(decided)
    decided.write(".kon/config.yaml", EXCLUDE)
    decided.write("private/m.py", "")  # only history has the lines
    decided.commit()
    site = published(decided)
    assert "ZEBRA" not in site and "OKAPI" not in site
    assert "It has ‹excluded› for that." in site and "TTL_SECONDS" in site


@pytest.mark.parametrize(
    "challenge",
    [
        "`private/m.py:3` `return ZEBRA_MARGIN * 42`",
        "`m.py:3` `ZEBRA`",
        'private/m.py, line 3 says "ZEBRA_MARGIN * 42".',
        "`private/m.py:2-3`",
        f"Context: private/m.py\n\n```python\n{MARGIN}```",
        "`private/old notes.txt` says that OKAPI are cheap.",
        "`private/m.py` has\n\n> return ZEBRA\\_MARGIN \\* 42",
        "Somewhere there is `return ZEBRA_MARGIN * 42`.",
        "`.env:1` `KEY=ZEBRA`",
        "![chart](../private/chart.svg)",
    ],
)
def test_a_record_cannot_quote_a_hidden_file(shop, challenge):
    shop.write("private/m.py", MARGIN)
    shop.write("private/old notes.txt", "OKAPI are cheap.\n")
    shop.write("private/chart.svg", "<svg/>")
    shop.write(".kon/config.yaml", EXCLUDE)
    shop.write(".kon/design-debate-m.md", typed(challenge))
    shop.commit()
    site = published(shop)
    assert not [word for word in ("ZEBRA", "OKAPI", "data:image/svg") if word in site]
    assert 'class="line cited"' in site


def test_code_that_has_moved_to_an_excluded_folder_is_not_shown_as_it_was(shop):
    shop.write("src/m.py", MARGIN)
    shop.write(".kon/config.yaml", EXCLUDE)
    shop.commit()
    shop.write(".kon/design-debate-m.md", typed("`src/m.py:3`"))
    shop.commit()
    assert "ZEBRA" in published(shop)
    (shop.root / "private").mkdir()
    shop.git("mv", "src/m.py", "private/m.py")
    shop.commit()
    assert "ZEBRA" not in published(shop)


def test_an_excluded_adr_is_left_out_even_as_precedent(shop, adr):
    adr("private/adr/0001-margin.md", "Cache price lookups for ZEBRA", "Prices are OKAPI.")
    shop.commit()
    shop.design("cache", "--supersedes", "0001")
    shop.kon("approve", "cache")
    assert "ZEBRA" in shop.read(".kon/design-debate-cache.md")
    shop.write(".kon/config.yaml", EXCLUDE)
    assert "0001-margin is an excluded file" in shop.kon("export", "site", "site").err
    site = published(shop)
    assert "ZEBRA" not in site and "OKAPI" not in site and "Supersedes private/0001-margin" in site


def test_any_shape_of_proof_is_screened_and_public_code_is_not(shop):
    shop.write("private/m.py", MARGIN)
    shop.write("src/open.py", "def margin():\n")
    shop.commit()
    with GitSources(Repo(shop.root)) as sources:
        head = SeatFiles(sources, shop.git("rev-parse", "HEAD"), ["private/"], (), str)
        matches = [("private/m.py", "ZEBRA_MARGIN * 42"), ("src/open.py", "def margin():")]
        clean = Screen(head).clean({"proofs": [{"matches": matches}]}, "", ())
    assert clean["proofs"][0]["matches"] == [
        ["private/m.py", "‹excluded›"],
        ["src/open.py", "def margin():"],
    ]


def test_a_plan_and_a_context_from_files_that_are_excluded_later(shop):
    shop.write("private/rfc.md", "# Margins\n\n## Steps\n\n1. Charge ZEBRA for each order.\n")
    shop.write("private/m.py", "floor = OKAPI_FLOOR\n")
    shop.commit()
    given = ("--plan", "private/rfc.md", "--context", "private/m.py")
    shop.kon("design", *given, "--model", "manual", "--id", "m")
    shop.submit("m", (SAMPLES / "turns/challenges.md").read_text())
    assert all(word in published(shop) for word in ("ZEBRA", "OKAPI"))
    shop.write(".kon/config.yaml", EXCLUDE)
    site = published(shop)
    assert not [word for word in ("ZEBRA", "OKAPI") if word in site]


@pytest.mark.parametrize("line", ["ZEB.o()", "ZEBRA.o(OKAPI_FLOOR, '`x`')"])
def test_a_rules_example_and_its_matches_in_a_hidden_file_are_withheld(decided, line):
    decided.write("private/old.py", "KUDU.o()\n")
    decided.write(".kon/config.yaml", EXCLUDE)
    decided.commit()
    rule = "rules: [{for: S1, forbid: $A.o($$$), language: python, example: KUDU.o()}]"
    decided.kon("verify", "cache", "--rules", "-", stdin=rule)
    decided.write("private/new.py", f"floor = {line}\nmargin = ELAND\n")
    decided.commit()
    site = published(decided)
    assert "private/new.py" in site
    assert not [word for word in ("ZEB", "OKAPI", "KUDU", "ELAND") if word in site]


def test_what_is_wanted_and_what_a_waiver_answers_are_screened(decided):
    build(decided).write("private/m.py", MARGIN)
    decided.commit()
    gap = ("differs", "`private/m.py:3` `return ZEBRA_MARGIN * 42`", "It is another margin.")
    by_hand(decided, table(S2=gap))
    decided.kon("waive", "cache", "S2", "-m", "It will do.")
    decided.design("open", turns=0)
    asked = "## Open questions\n\n- Is `floor = OKAPI_FLOOR | 7` in `private/m.py` needed?"
    decided.submit("open", f"{turn('exploration')}\n\n{asked}")
    assert all(word in published(decided) for word in ("ZEBRA", "OKAPI"))
    decided.write(".kon/config.yaml", EXCLUDE)
    site = published(decided)
    assert not [word for word in ("ZEBRA", "OKAPI") if word in site]


def test_a_credential_that_breaks_a_rule_is_not_published(decided):
    rule = r"rules: [{for: S1, forbid: 'ghp_\w+', example: ghp_x}]"
    decided.kon("verify", "cache", "--rules", "-", stdin=rule)
    decided.write("src/login.py", f'TOKEN = "ghp_{"Zebra7" * 6}"\n')
    decided.commit()
    site = published(decided)
    assert "(see src/login.py:1)" in site and "Zebra7" not in site
