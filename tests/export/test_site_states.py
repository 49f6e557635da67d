"""What the site says of commitments, and of the decisions that wait for someone."""

import pytest
from playwright.sync_api import expect

from fixtures.browser import assert_accessible, visit
from fixtures.typed import RECORD
from fixtures.verifying import CACHE, ROWS, build, by_hand, table
from project import Project

TICKED = 'HINT = f"Run `shop warm {SKU}` first, or *wait*."'
LIMIT = 'def ask(url):\n    log(url)\n    return get(url, timeout=30, hint="see `shop help`")\n'
WAIVER = "Suppliers reprice hourly, so <b>an hour</b> will do."
UNSIGNED = (
    "| ID | State | Evidence | Note |\n| - | - | - | - |\n| R1 | missing | | Nothing signs. |"
)
RULES = """\
rules:
  - {for: C1, forbid: lru_cache, in: [src/], example: "@lru_cache"}
  - {for: S1, forbid: "shelve.open($$$)", language: python, example: shelve.open(path)}
"""
PLAN = (
    "# Round\n\n## The question\n\nRound once, e.g. in `cart. Total`. Not on each line.\n\n"
    "## Steps\n\n1. Round the total.\n"
)


@pytest.fixture
def site(decided, adr, tmp_path_factory):
    """A decision in each state. It is exported once, since no test changes it."""
    shop, folder = decided, tmp_path_factory.getbasetemp() / "states"
    if folder.exists():
        return folder
    adr("adr/0001-old.md", "Poll the supplier", status="Superseded by ADR-2")
    adr("adr/0002-never.md", "Nobody verified this")
    adr("adr/0003-waived.md", "Log each price")
    adr("adr/0004-proposed.md", "Keep a ledger", status="Proposed")
    adr("adr/0005-gap.md", "Sign each request")
    adr("adr/0006-edited.md", "Give up after 30 seconds")
    shop.write("src/hint.py", f"import os\n\n{TICKED}\n")
    shop.write("tests/test_cache.py", "def test_is_capped():\n    assert len(filled()) == 10_000\n")
    shop.write("src/limit.py", LIMIT)
    build(shop)
    shop.kon("verify", "0006", "--pin", "R1=src/limit.py:3")
    hint = f"`src/hint.py:3` ``{TICKED}``"
    stored = "`src/cache.py:12` `_cache[sku] = (now, cents)`"
    capped = f"{ROWS['C1'][1]} Test: `tests/test_cache.py::test_is_capped`"
    rows = {"S1": (stored, "Its tests are elsewhere."), "C1": (capped, ""), "D1": (hint, "")}
    by_hand(shop, table(**{name: ("built", *cells) for name, cells in rows.items()}))
    shop.kon("waive", "cache", "S2", "-m", WAIVER, "--by", "Mio")
    shop.kon("verify", "cache", "--rules", "-", stdin=RULES)
    shop.kon("waive", "0003", "R1", "-m", "The okapi logs them.")
    by_hand(shop, UNSIGNED, name="0005-gap")
    shop.design("asks")
    shop.design("unfinished", turns=2)
    code = CACHE.replace("    _cache[sku] = (now, cents)  # kept in order\n", "")
    shop.write("src/cache.py", f"import time\n\n{code}")
    shop.write("src/limit.py", LIMIT.replace("30", "300"))
    shop.write("src/disk.py", "import shelve\n\nkept = shelve.open(NAME)\n")
    shop.commit()
    shop.kon("export", "site", folder)
    return folder


def shown(page):
    return sorted(page.locator(".entry:visible").evaluate_all("all => all.map(e => e.dataset.id)"))


def facts(page, name):
    """What an opened commitment says, by label."""
    terms = page.locator(f"#commitment-{name} dt")
    return dict(
        terms.evaluate_all("all => all.map(t => [t.textContent, t.nextElementSibling.innerText])")
    )


WAITING = ["0004-proposed", "0005-gap", "0006-edited", "asks", "cache", "unfinished"]


def test_what_needs_attention_is_first_and_says_what_is_wanted(site, page):
    page.goto((site / "index.html").as_uri())
    expect(page.locator("#attention h2")).to_be_in_viewport()
    wanted = dict(
        page.locator("#attention li").evaluate_all(
            "all => all.map(e => [e.dataset.id, e.innerText])"
        )
    )
    assert sorted(wanted) == WAITING
    assert "kon approve asks" in wanted["asks"] and "kon verify" in wanted["0005-gap"]
    assert "S1" in wanted["cache"] and "Waiting for Azusa" in wanted["unfinished"]
    page.get_by_label("Needs attention").check()
    assert shown(page) == WAITING


def test_the_states_that_are_ticked_add_up(site, page):
    page.goto((site / "index.html").as_uri())
    for label in ("Open", "Proposed", "Undone", "Gaps"):
        page.get_by_label(label).check()
    assert shown(page) == WAITING


def test_a_decision_that_is_all_waived_is_not_built(site, page):
    visit(page, site, "0003")
    assert page.locator("main > header .badge").all_inner_texts() == ["accepted", "waived"]
    visit(page, site, "cache")
    assert page.locator("main > header .badge").all_inner_texts()[1:] == ["undone", "1 waived"]


def test_a_waiver_is_found_by_its_words(site, page):
    page.goto((site / "index.html").as_uri())
    page.get_by_label("Search").fill("okapi")
    assert shown(page) == ["0003-waived"]
    assert page.inner_text(".entry:visible mark") == "okapi"
    page.locator(".entry:visible").click()
    expect(page.locator("#commitment-R1 mark")).to_be_in_viewport()


def test_a_waiver_says_who_why_and_what_was_found(site, page):
    visit(page, site, "cache", "#commitment-S2")
    said = facts(page, "S2")
    assert said["Waived by"].startswith("Mio, on 2") and said["Why"] == WAIVER
    assert "The plan says 60 seconds." in said["Departure found"]
    assert "TTL_SECONDS = 3600" in said["Departure found"]


def test_a_line_with_a_backtick_reads_as_it_is_in_the_file(site, page):
    visit(page, site, "cache", "#commitment-D1")
    assert page.inner_text("#commitment-D1 .cited > :last-child") == TICKED


def test_an_undone_commitment_says_what_became_of_its_line(site, page):
    visit(page, site, "cache")
    page.locator(".wanted").get_by_role("link", name="S1").click()
    assert "Keep prices in a dictionary" in page.inner_text("#commitment-S1 .promise")
    said = facts(page, "S1")
    assert list(said) == ["What became of it", "Last verified"]
    assert "_cache[sku] = (now, cents)" in said["What became of it"]


def test_an_edited_line_is_shown_as_it_was_and_as_it_is(site, page):
    visit(page, site, "0006", "#commitment-R1")
    line = LIMIT.splitlines()[-1].strip()
    assert page.locator(".failed p code").all_inner_texts() == [line]
    assert page.inner_text(".failed .cited > :last-child").strip() == line.replace("30", "300")


def test_each_kind_of_proof_is_named_and_shown(site, page):
    visit(page, site, "cache", "#commitment-C1")
    assert sorted(page.locator("#commitment-C1 .kind").all_inner_texts()) == ["pin", "rule", "test"]
    said = facts(page, "C1")
    assert "if len(_cache) >= MAX_ENTRIES:" in said["Code"]
    assert said["rule"] == "lru_cache is forbidden in src/."
    assert "assert len(filled()) == 10_000" in said["test"]
    assert page.text_content("#commitment-S1 .failed .cited") == "3kept = shelve.open(NAME)"


def test_a_commitment_and_its_challenge_link_to_each_other(site, page):
    visit(page, site, "cache")
    page.locator("#C1 .to-commitment").click()
    expect(page.locator("#commitment-C1 .cited").first).to_be_in_viewport()
    assert page.inner_text("#commitment-C1 .cited .number") == "12"  # it was verified at 10
    page.locator("#commitment-C1 .objection a").click()
    expect(page.locator("#C1:target")).to_be_in_viewport()
    assert page.locator("#commitment-D1 .objection a").get_attribute("href") == "#C3"
    assert page.locator("#C2 .to-commitment").count() == 0


def test_a_phone_shows_the_decision_then_the_challenges_then_a_line_each(site, page):
    page.set_viewport_size({"width": 390, "height": 844})
    visit(page, site, "cache")
    tops = [
        page.locator(part).first.bounding_box()["y"]
        for part in (".outcome", ".challenges", ".commitments")
    ]
    assert tops == sorted(tops) and tops[0] < 600
    assert max(each.bounding_box()["height"] for each in page.locator(".commitment").all()) < 80


@pytest.mark.parametrize(
    ("name", "words"), [("asks", "No, fail the checkout"), ("unfinished", "Waiting for Azusa")]
)
def test_what_a_debate_waits_for_is_at_the_top(site, page, name, words):
    visit(page, site, name)
    expect(page.locator(".wanted").get_by_text(words).first).to_be_in_viewport()


def test_the_filter_is_kept_from_one_record_to_the_next(site, page):
    page.goto((site / "index.html").as_uri())
    page.get_by_label("Superseded").check()
    page.locator(".entry:visible h3 a").click()
    page.locator(".newer a").click()
    expect(page.locator("h1")).to_have_text("Nobody verified this")
    page.locator(".bar a").click()
    expect(page.locator(".entry:visible h3")).to_have_text(["Poll the supplier"])


def test_the_states_are_accessible(site, page):
    for file in (site / "index.html", *site.glob("records/[ac]*")):
        page.goto(file.as_uri())
        assert_accessible(page)


@pytest.fixture
def goalless(shop):
    """A plan with no Goal, and a panel whose verdict does not start a sentence."""
    shop.write(".kon/plan-round.md", PLAN)
    shop.write(".kon/design-debate-round.md", RECORD)
    shop.commit()
    seats = ("--seat", "manual,label=A", "--seat", "manual,label=B")
    shop.kon("debate", "Cache it?", *seats, "--id", "panel", "--converge", "--rounds", "1")
    for seat in "AB":
        shop.submit("panel", "It is plain to see.\n\nVerdict: conditionally", "--seat", seat)
    shop.submit("panel", "Yes, cache a price while it is fresh. Both seats agree.")
    shop.kon("export", "site", "site")
    return shop.root / "site"


def test_a_card_says_what_was_decided_in_a_sentence(goalless, page):
    page.goto((goalless / "index.html").as_uri())
    assert page.inner_text("[data-id=round] .gist") == "Round once, e.g. in cart. Total."
    assert page.inner_text("[data-id=panel] .gist") == "Yes, cache a price while it is fresh."
    assert "conditionally" in page.inner_text(".entry[data-id=panel] .facts")


def pages(project):
    return {file.name: file.read_text() for file in project.root.glob("site/**/*.html")}


def test_the_site_is_that_of_the_last_commit(decided, adr):
    by_hand(build(decided), table())
    assert not decided.kon("export", "site", "site").err
    before = pages(decided)
    commit, date = decided.git("log", "-1", "--format=%H %cs").split()
    assert all(commit in text and f"<time>{date}</time>, at" in text for text in before.values())

    decided.write("src/cache.py", "")
    decided.git("add", "src/cache.py")
    decided.edit(".kon/design-debate-cache.md", "Cache price lookups", "Another title")
    adr("adr/0001-new.md", "New")
    status = decided.git("status", "--porcelain")
    warning = decided.kon("export", "site", "site").err
    assert pages(decided) == before
    assert "src/cache.py" in warning and "adr/0001-new.md" in warning and "site/" not in warning
    assert decided.git("status", "--porcelain") == status


def test_a_sparse_checkout_has_the_same_site(decided):
    by_hand(build(decided), table())
    decided.kon("export", "site", "site")
    whole = pages(decided)
    decided.git("sparse-checkout", "set", "--sparse-index", "docs")
    decided.kon("export", "site", "site")
    assert pages(decided) == whole and not (decided.root / "src").exists()


def test_a_pin_in_a_submodule_holds(decided, tmp_path):
    library = Project.shop(tmp_path / "library")
    decided.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    build(decided)
    decided.kon("verify", "cache", "--pin", "S1=lib/src/prices.py:6", code=None)
    decided.write("lib/src/prices.py", "")
    decided.kon("export", "site", "site")
    assert any('"commitment built" id="commitment-S1"' in text for text in pages(decided).values())
