import re

from markdown_it import MarkdownIt

from fixtures.reviewing import PLAN, RECORD, TABLE, decide, panel, triad
from kon.export.pull_request import LIMIT, render

BASE = ("--base", "main")


def test_a_debate_at_a_glance(shop):
    shop.git("switch", "-qc", "work")
    nothing = "This branch touches no commitment, and adds or changes no debate.\n"
    assert shop.kon("summary", *BASE).out == nothing
    shop.design()
    out = shop.kon("summary", *BASE).out
    assert re.findall(r"(?m)^\| (C\d) \| \**(\w+)", out) == [
        ("C2", "rejected"),
        ("C3", "deferred"),
        ("C1", "accepted"),
    ]
    for text in (
        "**Decision:** Checkout should not ask",
        "D1: Serve a stale price during an outage? Default: **Yes, for up to ten minutes**",
        "**Approval:** None yet.",
        "Tester took both sides, writing as Azusa and Mugi.",
        "\nKon-Debate: cache\n",
    ):
        assert text in out
    # The base lacks this record, so only the branch's own commits can show an edit.
    shop.edit(RECORD, "keeps every SKU", "is fine")
    shop.commit()
    assert "was changed after it was committed" in shop.kon("summary", *BASE).out


def test_who_or_what_approved(branch):
    def approval():
        return re.search(r"\*\*Approval:\*\* (.*)", branch.kon("summary", *BASE).out)[1]

    branch.kon("resume", "cache", "--yolo")
    assert "No person reviewed it" in approval() and "Tester" not in approval()
    branch.edit(PLAN, "60 seconds", "30 seconds")
    branch.kon("amend", "cache", "-m", "Shorter", "--by", "Ann")
    assert approval().startswith("None stands")
    assert "**Amendment by Ann:** Shorter" in branch.kon("summary", *BASE).out
    branch.kon("approve", "cache", "--by", "Ann")
    assert approval().startswith("Approved by a script, in the name of Ann")
    branch.kon("reject", "cache", "-m", "Too slow")
    assert re.fullmatch(r"Rejected by Tester, on [\d-]+\. Too slow", approval())


def test_earlier_decisions_and_the_other_protocols(debated):
    debated.kon("approve", "cache")
    debated.git("switch", "-qc", "work")
    for run in (decide, triad, panel):
        run(debated)
    assert debated.kon("summary", *BASE, "--json").json["earlier"] == []
    debated.git("mv", "src/prices.py", "src/costs.py")
    debated.commit()
    out = debated.kon("summary", *BASE).out
    assert f"Cache price lookups (`{RECORD}`) concerns `src/prices.py`" in out
    assert "In-process cache: Cache prices inside" in out and "**Outcome:** converged" in out
    assert "| F2 | **rejected** | No tests<br>`src/prices.py:11` | Step 2 has `a\\|b`. |" in out
    assert re.findall("Kon-Debate: (.*)", out) == ["panel", "where", "new"]


def test_hostile_text_stays_text(branch):
    hostile = "`a`@all \\#1#2 <!-- <img src=x> ![a](b) [c](d) | **e** `f ~~g~~ @all fixes #1 https://x.example/y"
    branch.kon("challenge", "cache", hostile, "--by", "</table><h1>")
    branch.submit("cache", f"{TABLE}| C4 | rejected | {hostile.replace('|', '')} | none |")
    branch.kon("reject", "cache", "-m", f"# {hostile}\n\n```", "--by", "[x](y)")
    out = branch.kon("summary", *BASE).out
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(out)
    assert not re.search(r"<(img|a|h1|s|!--)[ >]", html)
    assert html.count("<td>") == 16 and html.count("<h2>") == 2
    assert not re.search("@all|#1|https:", re.sub("<code>.*?</code>", "", html))


def test_a_large_summary_fits_and_keeps_what_matters(branch):
    branch.kon("approve", "cache")
    facts = branch.kon("summary", *BASE, "--json").json
    facts["debates"][0]["challenges"] *= 300
    facts["debates"] *= 150
    out = render(facts)
    assert len(out.encode()) <= LIMIT
    assert "more debates" in out and "| C2 | **rejected**" in out and "Kon-Debate: cache" in out
