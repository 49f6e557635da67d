"""The site, from disk, in headless Chromium."""

import re
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from fixtures.browser import assert_accessible, visit
from fixtures.verifying import build, by_hand, table
from kon.index.entry import Filter
from kon.index.search import search
from kon.index.store import query
from kon.index.tables import Tables, Texts
from kon.storage.repo import Repo
from project import SAMPLES

RICH = """\
Deciders: Mio, Ritsu

> [!WARNING]
> Orders are kept.[^1]

![flow](flow.svg) <img src="flow.svg?raw=true" width="9"> ![lost](gone.png) ![key](../.env.png)
![far](https://example.com/a.png) ![][dot] [the guide](../guide.md), [below](#more-detail) and
[that part](0001-demand.md#deep).

## More detail

| One | Two | Three | Four |
| - | - | - | - |
| a | b | c | d |

[^1]: For a year.

[dot]: <data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==>"""
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="900" height="9" onload="console.log(1)"/>'
HOSTILE = (
    "<script>window.hit=1</script> <img src=x onerror=window.hit=1> </title>\"'><svg onload=hit=1> "
    "[a](javascript:window.hit=1) ![b](missing.png) {{ 7*7 }} " + "W" * 200
)


@pytest.fixture
def site(shop, adr, decide, tmp_path_factory):
    """It is exported once, since no test changes it."""
    folder = tmp_path_factory.getbasetemp() / "site"
    if folder.exists():
        return folder
    grid = "We ask each time.\n\n#### Deep\n\n| a | b |\n| - | -: |\n| [next](0002-ja.md) | 2 |"
    adr("adr/0001-demand.md", "Fetch on demand", grid)
    adr("adr/0002-ja.md", "価格を保存する", "Café.", status="Rejected", date="2022-01-09")
    deciders, _, rest = RICH.partition("\n\n")
    adr("adr/0003-orders.md", "Keep orders", rest, date=f"2021-06-01\n\n{deciders}")
    shop.write("adr/flow.svg", SVG)
    shop.write(".env.png", "secret")
    shop.write(".kon/debate-panel.md", (SAMPLES / "format-1/debate-panel.md").read_text())
    shop.commit()
    shop.design("cache", "--supersedes", "0001")
    shop.kon("approve", "cache")
    decide("where")
    by_hand(build(shop), table())
    shop.kon("export", "site", folder)
    return folder


def test_every_page_is_accessible_and_fits(site, page):
    for file in site.rglob("*.html"):
        page.goto(file.as_uri())
        assert_accessible(page)


def test_a_reader_finds_a_thread(site, page):
    def titles():
        return page.locator(".entry:visible h3").all_inner_texts()

    page.goto((site / "index.html").as_uri())
    assert len(titles()) == 6
    for text, count in (("FAKE clock", 1), ("保存", 1), ("cafe", 1), ("(.*", 0), ("", 6)):
        page.get_by_label("Search").fill(text)
        assert len(titles()) == count
    page.get_by_label("Year").select_option("2022")
    assert titles() == ["価格を保存する"]
    page.get_by_label("Year").select_option("")
    page.get_by_label("Superseded").check()
    page.get_by_label("Rejected").check()
    page.locator(".entry:visible .newer a").click()
    challenge, answer = page.locator("#C1 .challenge"), page.locator("#C1 .answer")
    assert "fetch_price(sku) * quantity" in challenge.locator(".cited").inner_text()
    assert "caps the cache" in answer.inner_text()
    assert challenge.bounding_box()["y"] == answer.bounding_box()["y"]
    assert "at most 10,000" in page.locator("ins").first.inner_text()
    page.go_back()
    assert titles() == ["価格を保存する", "Fetch on demand"]
    page.locator(".entry:visible").last.click(position={"x": 5, "y": 5})
    page.locator(".bar a").click()
    page.wait_for_url("**/index.html#*")
    assert titles() == ["価格を保存する", "Fetch on demand"]
    page.get_by_role("link", name="Fetch on demand").click()
    page.get_by_role("link", name="next").click()
    page.wait_for_url("**/0002-ja-*")


def test_a_result_opens_at_its_match(site, page):
    page.goto((site / "index.html").as_uri())
    page.get_by_label("Search").fill("faked clocks")
    assert page.locator(".entry:visible mark").all_inner_texts()[:2] == ["fake", "clock"]
    page.locator(".entry:visible").click()
    expect(page.locator("mark", has_text="fake").first).to_be_in_viewport()
    assert page.evaluate("scrollY") > 0


def test_the_page_finds_what_the_command_finds(shop, adr, page):
    adr("adr/0001-sqlite.md", "Use SQLite for orders", "Postgres is one more server. CI is quick.")
    adr("adr/0002-cron.md", "Send mail from cron", "A nightly job.", status="Superseded by ADR-3")
    adr("adr/0003-outbox.md", "Keep an outbox table", "A worker delivers each cached message.")
    adr("adr/0004-logs.md", "Log in JSON", "Orders and refunds are logged by the server.")
    adr("adr/0005-ja.md", "価格をキャッシュする", "Café, and a webscraper -> ＪＳＯＮ.")
    adr("adr/0006-cpp.md", "Write the core in C++", "Caches are fast.")
    adr("adr/0020-cs.md", "Write the tools in C#", status="Rejected")
    shutil.copytree(SAMPLES / "format-1", shop.root / ".kon")
    shop.commit()
    shop.kon("export", "site", "site")
    repo = Repo(str(shop.root))
    page.goto((shop.root / "site/index.html").as_uri())
    for text in (
        *("webscraping?", "caching", "CI", "ADR-20", "adr/0004-logs.md", ".kon/plan-cache.md"),
        *("order", "ord", "server orders", '"nightly job"', '"job nightly"', "c++", "write C#"),
        *("->", "cafe", "json", "価格", "なぜ価格をキャッシュするのですか？", "the", "price cache"),
        *("why do we send mail from cron", "Why SQLite over Oracle?", "Why Kafka?", "?", "cache"),
        *("How are foreign refunds taxed?", "What does ADR 4 say about SQLite?", "@ADR(6)"),
        *("What is written in C#?", "Where are prices cached?", "sqlite kafka orders", "0003"),
    ):
        for statuses in ([], ["accepted", "proposed"]):
            told = query(repo, partial(search, text=text, only=Filter(statuses), limit=0))
            expected = [[hit["id"], "weak match" * hit.get("weak", False)] for hit in told.found]
            expected += [[near["id"], f"lacks {', '.join(near['lacks'])}"] for near in told.near]
            address = urlencode({"q": text, "status": statuses}, doseq=True)
            shown = page.evaluate(
                """address => {
                  location.hash = address;
                  recall();
                  return [...results.querySelectorAll(".entry")].map(
                    (card) => [card.dataset.id, card.querySelector(".caveat").textContent]);
                }""",
                address,
            )
            assert shown == expected, (text, statuses)


def test_the_stems_are_sqlites(site, page):
    text = " ".join(file.read_text() for file in Path(__file__).parents[2].glob("docs/*.md"))
    text += " ies sses eed agreed hopping filing sky naïve Øresund ΟΔΟΣ йод rationalization"
    words = sorted(set(re.findall(r"[^\W_]+", text)))
    with closing(sqlite3.connect(":memory:")) as db:
        tables = Tables(db, "test")
        tables.add_texts({1: Texts("", "", " ".join(words), "")})
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab (words, instance)")
        expected = [stem for (stem,) in db.execute("SELECT term FROM stems ORDER BY offset")]
    page.goto((site / "index.html").as_uri())
    assert page.evaluate("text => stemsIn(text)", " ".join(words)) == expected


def test_a_debate_leads_with_its_gaps_and_links_to_its_changes(site, page):
    visit(page, site, "cache")
    assert page.locator("main > header .badge").all_inner_texts() == ["accepted", "gaps"]
    states = page.locator(".commitment > summary .badge").all_inner_texts()
    assert states == ["differs", "missing", "built", "built"]
    assert "TTL_SECONDS = 3600" in page.text_content("#commitment-S2 .cited")
    assert page.locator(".challenges li > a").all_inner_texts() == ["C1", "C2", "C3"]
    page.locator(".challenges .to-change").first.click()
    assert page.locator(":target .word").all_inner_texts() == [
        ", at most 10,000, dropping the oldest"
    ]
    page.locator("#C3 .to-change").click()
    assert "D1 (C3)" in page.inner_text(":target")
    page.get_by_role("link", name="0001-demand").click()
    assert re.fullmatch(
        r"Superseded by Cache price lookups \([\d-]{10}\)", page.inner_text(".newer")
    )
    page.locator(".newer a").click()
    assert page.inner_text(".older") == "Supersedes ADR 1: Fetch on demand (2021-05-02)"


def test_an_adr_shows_what_github_would(site, page):
    visit(page, site, "0003")
    assert "ADR 3" in page.inner_text(".facts") and "Mio, Ritsu" in page.inner_text(".facts")
    assert page.inner_text(".markdown-alert-warning").startswith("Warning\n\nOrders are kept.")
    assert page.evaluate("[...document.images].map(each => each.naturalWidth)") == [900, 900, 1]
    for path in ("adr/gone.png", ".env.png", "https://example.com/a.png", "guide.md"):
        assert f"({path})" in page.inner_text(".sheet")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator("table").evaluate("table => table.scrollWidth <= table.clientWidth")
    assert page.locator("td").last.get_attribute("data-label") == "Four"
    for link, target in (("[1]", "For a year."), ("below", "More detail"), ("that part", "Deep")):
        page.get_by_role("link", name=link).click()
        expect(page.locator(":target")).to_contain_text(target)


@pytest.fixture
def panel(shop):
    seats = ("--seat", "manual,label=A", "--seat", "manual,label=B")
    shop.kon("debate", "Where?", *seats, "--id", "p", "--converge")
    for seat, verdict in (("A", "here"), ("B", "there"), ("A", "**Here**."), ("B", "here")):
        shop.submit("p", f"It is plain to see.\n\nVerdict: {verdict}", "--seat", seat)
    shop.kon("export", "site", "site")
    return shop.root / "site"


def test_a_panel_marks_who_changed_their_mind(panel, page):
    visit(page, panel, "p")
    assert page.locator(".panel td a").all_inner_texts() == ["here", "here", "there", "here"]
    page.locator(".panel .changed a").click()
    assert page.inner_text(":target h2") == "Round 2 — B"


def test_cited_code_holds_its_quote_and_marks_its_cuts(shop, page):
    lines = [f"step_{number}()" for number in range(1, 61)]
    shop.write("src/long.py", "\n".join([*lines, "x, " * 300 + "needle(1)" + ", y" * 300]))
    shop.write(
        ".kon/design-debate-long.md",
        "# Long\n\n## Round 1 — A challenges\n\n### C1: Far\n\n`src/long.py:1-50` `step_40()`\n\n"
        "## Round 1 — B responses\n\n| ID | Verdict | Response |\n| - | - | - |\n"
        "| C1 | rejected | See `src/long.py:61` `needle(1)`. |\n",
    )
    shop.commit()
    shop.kon("export", "site", "site")
    visit(page, shop.root / "site", "long")
    assert "step_40()" in page.inner_text(".challenge pre")
    cuts = page.locator(".challenge .hunk").all_inner_texts()
    assert cuts == ["⋯ 25 lines not shown", "⋯ 8 lines not shown"]
    assert re.search(r"….*needle\(1\).*…", page.inner_text(".answer .cited"))


def test_a_blocking_challenge_that_was_rejected_is_listed_first(shop, page):
    shop.write(
        ".kon/design-debate-grave.md",
        "# Grave\n\n## Round 1 — A challenges\n\n### C1: Name\n\nSeverity: minor\n\n"
        "### C2: Loss\n\nSeverity: blocking\n\n## Round 1 — B responses\n\n"
        "| ID | Verdict | Response |\n| - | - | - |\n"
        "| C1 | accepted | Yes |\n| C2 | rejected | No |",
    )
    shop.commit()
    shop.kon("export", "site", "site")
    visit(page, shop.root / "site", "grave")
    badges = page.locator(".challenges .badge").all_inner_texts()
    assert badges == ["blocking", "rejected", "minor", "accepted"]


def test_the_entries_of_a_log_link_to_each_other(shop, page):
    entry = "### D-00{} {}\n**Status:** Accepted\n\n**Decision.** {}\n\n"
    first = entry.format(1, "Use SQLite", "Unlike [mail](#d-002-use-a-queue).")
    shop.write("DECISIONS.md", "# Decisions\n\n" + first + entry.format(2, "Use a queue", "Yes."))
    shop.commit()
    shop.kon("export", "site", "site")
    visit(page, shop.root / "site", "d-001")
    page.get_by_role("link", name="mail").click()
    expect(page.locator("h1")).to_contain_text("Use a queue")


def test_text_stays_text(shop, adr, page):
    adr(
        'adr/0001-"><b>.md',
        HOSTILE,
        f"{HOSTILE}\n\n<iframe src=x></iframe>\n\n<style>*{{}}</style>",
    )
    shop.write("src/prices.py", HOSTILE)
    shop.write(
        ".kon/design-debate-<i>.md",
        f"# {HOSTILE}\n\n## Round 1 — A challenges\n\n### C1: {HOSTILE}\n\n`src/prices.py:1`\n\n"
        "## Round 1 — B responses\n\n| ID | Verdict | Response |\n| - | - | - |\n"
        f'| C1 | x" onclick="hit=1 | {HOSTILE} |\n',
    )
    shop.commit()
    shop.kon("export", "site", "site")
    page.set_viewport_size({"width": 360, "height": 800})
    files = list(shop.root.glob("site/**/*.html"))
    assert len(files) == 3
    for file in files:
        page.goto(f"{file.as_uri()}?q=script#q=script")
        live = "img, svg, iframe, style, b, i, script:not([src]), [onclick], [href^=javascript]"
        assert page.locator(live).count() == 0
        assert "{{ 7*7 }}" in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_list_shows_code_as_code(shop, tmp_path):
    shop.kon("record", "Cache it", "-m", "`List<Price>` is small.")
    shop.kon("export", "site", str(tmp_path / "site"))
    assert "<code>List&lt;Price&gt;</code> is small." in (tmp_path / "site/index.html").read_text()
