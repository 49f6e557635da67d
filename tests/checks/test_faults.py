"""Each fault gives its own rule, and no other."""

import pytest

from fixtures.typed import (
    C2_ROW,
    PLAN,
    RECORD,
    RESPONSES,
    add,
    chain,
    extra_round,
    findings,
    found,
    sub,
    swap,
)

REASON = "The acceptance of Step 2 tests expiry."
CHANGE = "Step 1 caps the cache at 10,000 entries"
C2 = "### C2: Nothing proves that entries expire"
NO_ROW = swap(C2_ROW, "")
DEEP = "".join(f"{'  ' * n}- a\n" for n in range(40))

FAULTS = {
    "unanswered-challenge": [
        NO_ROW,
        lambda text: text.split(RESPONSES)[0],
        sub(r"^\|.*\n", ""),
        chain(NO_ROW, add(f"\n```text\n{C2_ROW}```\n")),
        chain(NO_ROW, add(f"\n<!--\n{C2_ROW}-->\n")),
        chain(NO_ROW, swap("the key.", "the key. So for C2.")),
        add("\n## Round 2\n\n### C1: Again\n"),
        add("\n## Azusa challenges (round 2)\n\n### C1: Again\n"),
    ],
    "unanswered-challenge unknown-challenge": [swap("| C2 |", "| C20 |"), swap("| C2 |", "| F2 |")],
    "unknown-challenge": [
        add("| C9 | rejected | Not so. | none |\n"),
        add(extra_round(2, "C4") + C2_ROW),
    ],
    "duplicate-response": [add(C2_ROW), add(C2_ROW.replace("C2", "**c02**"))],
    "duplicate-challenge": [swap("3 challenges raised.", "### C2: Again\n\nMore.")],
    "invalid-verdict": [
        swap("| rejected |", f"| {verdict} |")
        for verdict in (
            *("noted", "partial", "", "❌", "not accepted", "accepted/rejected", "rejected?"),
            *("~~rejected~~", "<del>rejected</del>", "partly accepted", "<!-- rejected -->"),
        )
    ],
    "empty-response": [
        swap(REASON, reason)
        for reason in ("", "-", "...", "…", "TBD", "**tbd.**", "n/a", "N/A", "&nbsp;", "<!-- x -->")
    ],
    "accepted-without-change": [
        swap(CHANGE, change)
        for change in ("none", "", "—", "_None._", "No change", "n/a", "None (already covered)")
    ],
    "false-citation": [
        *(
            swap("`src/prices.py:9`", citation)
            for citation in (
                *("`src/cache.py:9`", "`src/prices.py:900`", "`src/prices.py:0`", "prices.py:99"),
                *("`src/prices.py:12-9`", "`src/prices.py:9–13`", "(./src/cache.py:9).", "src/a:1"),
                *("**src/cache.py:9**", "_src/cache.py:9_", "`src/cache.py:9,11`", "at:src/a.py:1"),
                *("`src/cache.py:9: def f()`", "[it](src/cache.py:L9)", "src/prices.py:9: `def g`"),
            )
        ),
        swap("cents += fetch_price(sku)", "lookup(sku)"),
        swap(REASON, "See `src/cache.py:9`."),
    ],
    "round-cap": [add(extra_round(2, "C4") + extra_round(3, "C5")), add(extra_round(3, "C4"))],
    "conflict-marker": [
        swap(C2_ROW, f"<<<<<<< HEAD\n{C2_ROW}=======\n>>>>>>> theirs\n"),
        lambda text: f"<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> theirs\n",
        add(">>>>>>> theirs\n"),
    ],
    "unclosed-block": [
        *(swap(C2, f"{opener}\n\n{C2}") for opener in ("```", "~~~py", "<!--", "<pre>", "<?php")),
        swap(C2, f"</details>\n{C2}"),
        chain(NO_ROW, swap(C2, f"```\n\n{C2}\n\n```python\nx\n```")),
        chain(NO_ROW, swap(C2, f"<!-- a\n\n{C2}\n\n<!-- b -->")),
    ],
    "malformed-table": [
        swap(REASON, "Either `a | b`."),
        swap(f"the key. | {CHANGE} |", "a | b | |"),
        swap("| ID | Verdict | Response |", "| ID | Verdict | Owner |"),
    ],
    "malformed-table unanswered-challenge": [
        swap("| C2 |", "| ~~C2~~ |"),
        swap("| C2 |", "| that |"),
        swap(C2_ROW, f"\n{C2_ROW}"),
        sub(r"^\|-.*\n", ""),
        swap(RESPONSES, ""),
    ],
    "unreadable-record": [
        *(lambda _, text=text: text for text in ("", "We agreed.\n", "## Outcome\n\nAgreed.\n")),
        lambda text: f"```\n{text}```\n",
        *(
            chain(NO_ROW, swap("### C2:", heading))
            for heading in ("###", "### C2a:", "### С2:", "### 2.", "### C4, C2:")
        ),
        lambda text: sub(r"^### C\d:", "-")(text.split(RESPONSES)[0]),
        add("\n### C4: One more\n"),
        add("\n## More challenges\n\n### C1: Again\n"),
        add("\n## Round 2\n\nWe talked.\n"),
        swap(C2, f"{DEEP}\n{C2}"),
    ],
}


@pytest.mark.parametrize(
    ("rules", "index"), [(rules, i) for rules, edits in FAULTS.items() for i in range(len(edits))]
)
def test_a_fault(rules, index):
    assert found(FAULTS[rules][index](RECORD)) == rules


@pytest.mark.parametrize(
    ("rule", "edit"),
    [
        ("missing-plan", lambda _: None),
        ("missing-plan", lambda _: "\n"),
        ("missing-plan", swap("## Goal", "Goal")),
        ("missing-plan", sub(r"^Checkout should.*", "<!-- to do -->")),
        ("deferred-without-decision", swap("D1 (C3)", "D1")),
        ("deferred-without-decision", swap("D1 (C3)", "D1 (C30)")),
        ("deferred-without-decision", swap("D1 (C3)", "D1 <!-- C3 -->")),
        ("deferred-without-decision", swap("D1 (C3):", "C1 - 3 retries:")),
        ("deferred-without-decision", swap("## Decisions needed", "## Risks")),
        ("false-citation", swap("checkout.py:10", "checkout.py:100")),
        ("conflict-marker", add("<<<<<<< HEAD\n")),
        ("unclosed-block", swap("## Steps", "```\n## Steps")),
    ],
)
def test_a_fault_in_the_plan(rule, edit):
    assert found(plan=edit(PLAN)) == rule


def test_the_sound_record_has_no_finding():
    assert findings() == []


def test_a_finding_names_the_line_and_the_cause():
    (verdict,) = findings(RECORD.replace("| rejected |", "| partial |"))
    assert (verdict.line, "'partial'" in verdict.message) == (30, True)
    (cells,) = findings(RECORD.replace(REASON, "a | b"))
    assert (cells.line, "5 cells" in cells.message) == (30, True)
    (citation,) = findings(RECORD.replace("prices.py:9", "prices.py:90"))
    assert (citation.line, "lines 1 to 12" in citation.message) == (15, True)


def test_allow_open_excuses_only_the_last_missing_table():
    waiting = RECORD.split(RESPONSES)[0]
    assert found(waiting, allow_open=True) == ""
    assert found(waiting + RESPONSES, allow_open=True) == ""
    assert found(NO_ROW(RECORD), allow_open=True) == "unanswered-challenge"
    assert found(waiting + extra_round(2, "C4"), allow_open=True) == "unanswered-challenge"


def test_reviews_are_not_rounds():
    review = extra_round(3, "C5").replace("Round", "Review")
    assert found(RECORD + extra_round(2, "C4") + review) == ""


def _more(count):
    return "".join(f"### C{n}: More\n\nEvidence: step 1.\n\n" for n in range(4, count + 1))


@pytest.mark.parametrize(
    ("rule", "edit"),
    [
        ("missing-evidence", swap("Evidence: `src/prices.py:9`", "")),
        ("missing-evidence", swap("`src/prices.py:9`", "none")),
        ("", swap("Evidence: `src/prices.py:9`", "#### Evidence\n\nOur convention.")),
        ("", swap("Evidence: `src/prices.py:9`", 'The plan says "expire an entry".')),
        ("count-mismatch", swap("3 challenges", "4 challenges")),
        ("count-mismatch", swap("3 challenges", "**Two** challenges")),
        ("challenge-count", swap("3 challenges raised.", _more(8))),
        ("", swap("3 challenges raised.", _more(7))),
        ("challenge-count", sub(r"(?s)### C3.*raised\.", "")),
        ("", sub(r"(?s)### C3.*raised\.", "2 challenges raised. The rest is sound.")),
    ],
)
def test_a_warning(rule, edit):
    assert found(edit(RECORD), severity="warning") == rule


@pytest.mark.parametrize(
    "text",
    [
        *("localhost:8080", "`redis:7`", "12:30", "`12:30:05`", "10.0.0.1:5432", "a ratio of 3:1"),
        *("http://localhost:8080/src/a.py:99", "https://example.com/src/a.py:99", "`[::1]:80`"),
        *("`python:3.12`", "`library/redis:7`", "`src/image:7-alpine`", "`rows[1:99]`", "C1:99"),
        *("prices.py:9", "`./src/prices.py:L9-L12`", "`src/prices.py:9:5`", "`../src/a.py:1`"),
        *("`src/prices.py:9` `src/checkout.py:10`", "`src/prices.py:1` `def fetch_price(...)`"),
        *("`src/prices.py:11` `as reply:  return int(`", "\n\n```\nsrc/gone.py:1\n```"),
    ],
)
def test_true_citations_and_what_only_looks_like_one(text):
    assert found(RECORD.replace("`src/prices.py:9`", text)) == ""


DECIDE = """# Decision: Where to cache

## Position — Advocate

Defends: In process

It needs no service (`src/prices.py:9`).

## Position: Counter-Advocate

Defends: Redis

All workers share it.

## Ruling (Architect)

Option: In process
"""
TRIAD = """# Triad: Cache prices

## Report - What exists

### F1: One client

Evidence: `src/prices.py:9`

## REPORT: What stands in the way

### F2: No timeout

Evidence: `src/prices.py:11`

## Plan v1 — Architect

| ID | Verdict | Response | Plan change |
|---|---|---|---|
| F1 | accepted | True. | Step 1 |
| F2 | rejected | Out of scope. | none |
"""
DEBATE = """# Debate: Cache?

## Round 1 — Optimist

Yes (`src/prices.py:9`).

## Round 3: Sceptic

No.

## Outcome — unresolved
"""


@pytest.mark.parametrize(
    ("name", "text"), [("decide", DECIDE), ("triad", TRIAD), ("debate", DEBATE)]
)
def test_the_other_protocols_may_be_typed(name, text):
    path, plan = f".kon/{name}-cache.md", PLAN if name == "triad" else None
    assert findings(text, plan, path) == []
    assert found(text.replace("py:9", "py:99"), plan, path) == "false-citation"
    assert found("# Cache\n\nWe agreed.\n", plan, path) == "unreadable-record"


@pytest.mark.parametrize("heading", ["Plan v1 — Architect", "Plan: Architect"])
def test_a_triad_answers_every_finding(heading):
    text = TRIAD.replace("Plan v1 — Architect", heading)
    assert found(text, PLAN, ".kon/triad-a.md") == ""
    assert found(text.rpartition("| F2")[0], PLAN, ".kon/triad-a.md") == "unanswered-challenge"
    assert found(text, None, ".kon/triad-a.md") == "missing-plan"


def test_ghost_debate():
    ghost = DECIDE.replace("Defends: Redis", "**Defends:** in process.")
    assert found(ghost, None, ".kon/decide-a.md", severity="warning") == "ghost-debate"
