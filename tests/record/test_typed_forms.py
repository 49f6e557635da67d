"""A sound record, typed another way, passes; and fails without C2's row, so it was really read."""

import pytest
from hypothesis import assume, given, settings, strategies as st

from fixtures.typed import (
    C2_ROW,
    PLAN,
    RECORD,
    RESPONSES,
    add,
    chain,
    extra_round,
    found,
    sub,
    swap,
)
from kon.record.reader import parse

ROUND = r"^## Round (\d) — (\w+) (\w+)$"
TITLE = r"^### C(\d): (.*)$"
SPACES = "\xa0\u2009\u202f\u3000\t"


def each(pattern, *forms):
    return {form: sub(pattern, form) for form in forms}


SEATS = {
    f"seats {a} and {b}": chain(swap("Azusa", a), swap("Mugi", b))
    for a, b in [
        *(("Critic", "Author"), ("Challenger", "Responder"), ("梓", "紬"), ("C3", "R2-D2")),
        *(("Response Team", "Challenge Team"), ("Dr. O'Neil (QA)", "@mugi"), ("", "")),
    ]
}
ROUNDS = each(
    ROUND,
    *(rf"## Round \1{dash}\2 \3" for dash in (" - ", ": ", " – ", "—", " -- ", " − ", "：", " ")),
    *(rf"## Round \1{dash}\2 \3" for dash in (" · ", " | ", ". ", ", ", " ‒ ", " &mdash; ")),
    *(rf"## Round \1 — \2 \3{end}" for end in (" (2026-03-02)", " — final", ":", " ##", " ✅")),
    *(r"## Round \1 — \2 \3 to the challenges", r"## Round \1 — \2 \3 (before responses)"),
    *(r"## Round \1 — \2's \3", r"## Round \1 — \3 (\2)", r"## Round \1 (\2): \3"),
    *(r"## **Round \1 — \2 \3**", r"## 🥊 Round \1 — \2 \3", r"## 1. Round \1 — \2 \3"),
    *(r"## Round\1 — \2 \3", r"## Round #\1 — \2 \3", r"## Round 0\1 — \2 \3"),
    *(r"## \2 \3 — Round \1", r"## \2 \3 (round \1)", r"# Round \1 — \2 \3"),
    *(r"### Round \1 — \2 \3", r"  ##   Round  \1  —  \2  \3  ", r"Round \1 — \2 \3\n---"),
    *(r"## Round \1 — \2", r"## Round \1\n\n### \2 \3", r"## Round \1 — \2 \3 <!-- done -->"),
) | {
    "one heading for the round": chain(swap(RESPONSES, ""), swap(" — Azusa challenges", "")),
    "sides under the round": chain(
        swap("## Round 1 — Mugi", "### Mugi"), swap("1 — Azusa", "1\n\n### Azusa")
    ),
    "number in words": swap("Round 1", "Round one"),
    "other nouns": chain(swap("a challenges", "a objections"), swap("i responses", "i rebuttal")),
    "responds": swap("Mugi responses", "Mugi responds to the challenges"),
}
TITLES = each(
    TITLE,
    *(rf"### C\1{dash}\2" for dash in (" - ", " — ", ". ", ") ", " ", ":", "：", " (high): ")),
    *(r"### **C\1**: \2", r"### **C\1: \2**", r"### `C\1` \2", r"### [C\1] \2", r"### 🔴 C\1: \2"),
    *(r"### c\1: \2", r"### C0\1: \2", r"### C-\1: \2", r"### Ｃ\1: \2", r"### :x: C\1: \2"),
    *(r"### Challenge \1: \2", r"### Challenge C\1: \2", r"### \1. C\1: \2", r"### C\1"),
    *(r"#### C\1: \2", r"## C\1: \2", r"###C\1: \2", r"**C\1: \2**", r"**C\1** \2", r"C\1: \2"),
    *(r"- **C\1:** \2", r"\1. C\1 — \2", r"> ### C\1: \2", r"<h3>C\1: \2</h3>", r"C\1: \2\n---"),
) | {
    "only C2 in bold": sub(r"^### (C2.*)", r"**\1**"),
    "no blank lines": sub(r"\n\n(?!\||3 chall)", "\n"),
    "bold, in one paragraph": chain(sub(TITLE, r"**C\1:** \2"), sub(r"\n\n(?![|#3])", "\n")),
}
IDS = each(
    r"^\| C(\d) \|",
    *(rf"| {cell} |" for cell in (r"**C\1**", r"`C\1`", r"_C\1_", r"🔴 C\1", r"c\1", r"C\1.")),
    *(rf"| {cell} |" for cell in (r"[C\1](#c\1)", r"C-\1", r"C\1 (size)", r"<b>C\1</b>", r"\1")),
    *(rf"| {cell} |" for cell in (r"C\1 - 2 caches", r"C\1: 3 retries", r"**`C\1`** ✔️", r"#\1")),
    "| C\\1\u200b |",
)
VERDICTS = each(
    r"\| (accept|reject|defer)(r?ed) \|",
    *(rf"| {cell} |" for cell in (r"\1", r"**\1\2**", r"`\1\2`", r"✅ \1\2", r"\1\2 ⏸️", r"\1\2.")),
    *(rf"| {cell} |" for cell in (r":x: \1\2", r"ℹ️ *\1*", r"👍🏽\1\2", r"<b>\1\2</b>", r"[\1\2]")),
)
ROW = r"^\|([^|]*)\|([^|]*)\|(.*)\|([^|]*)\|$"
COLUMNS = each(ROW, r"|\2|\1|\3|\4|", r"|\4|\3|\2|\1|", r"|\3|\1|\4|\2|") | {
    "an extra column": chain(sub(r"^(\|.*)$", r"\1 Owner |"), swap("-| Owner", "-|---")),
    "a first column": chain(sub(r"^\|", "| Severity |"), swap("| Severity |--", "|---|--")),
    "# and Challenge": chain(
        sub(r"^(\| [^|]*)", r"\1| Its title "),
        swap("| ID | Its title |", "| # | Challenge |"),
        sub(r"^\|-", "|---|-"),
    ),
    "other names": swap("Verdict | Response | Plan change", "Status | Rationale | Change to plan"),
    "bold names": swap("ID | Verdict | Response | Plan ", "**ID** | `Verdict` | Response | Plan-"),
}
FRAMES = {
    "no outer pipes": sub(r"^\| ?(.*?) ?\|$", r"\1"),
    "no last pipe": sub(r" ?\|$", ""),
    "aligned": sub(r"\|-(-+)-(?=\|)", r"|:\1:"),
    "indented": sub(r"^\|", "  |"),
}
NOTES = {
    "notes above the title": lambda text: "Draft, from Monday's call.\n\n" + text,
    "headed notes": lambda text: "# F5 notes\n\n## Report\n\n### Who\n\n- Mio\n\n---\n\n" + text,
    "another tool's front matter": lambda text: "---\ntitle: Cache\n---\n" + text,
    "no title": swap("# Design debate: Cache price lookups\n", ""),
    "two rounds": add(extra_round(2, "C4")),
    "round 2 restarts at C1": add(extra_round(2, "C1")),
    "a summary": add("\n## Round 1 summary\n\n- C1: accepted\n- C2: rejected\n"),
    "prose under the table": add("C2 was the closest call.\n"),
    "another table": add("\n| ID | Status | Owner |\n|-|-|-|\n| C1 | done | Mio |\n"),
    "a comment": add(f"\n<!--\n### C7: x\n\n{C2_ROW}-->\n"),
    "an inline comment": swap("costs money,", "costs <!-- src/no.py:1\nC7: x --> money,"),
    "a fence": swap("costs money,", "costs money:\n\n```\n### C7: x\n<<<<<<< a\n```\n\n"),
    "indented code": add(f"\nAs in:\n\n    ### C7: x\n    {C2_ROW}"),
    "escaped pipe": swap("the key.", r"the key (`a \| b`)."),
    "a key's name": swap("costs money,", "costs money:\n\n- F5: reloads\n\nAnd"),
    "a deep list": swap("3 chall", "".join(f"{'  ' * n}- a\n" for n in range(14)) + "\n3 chall"),
}
LETTERS = {
    "upper case": sub(r"^[#|].*", lambda line: line[0].upper()),
    "lower case": str.lower,
    **{f"spaces {space!r}": sub(r"(?<=\S) (?=\S)", space) for space in SPACES},
    "trailing spaces": swap("\n", " \xa0\n"),
    "colour codes": sub(r"^(#.*)", "\x1b[1m\\1\x1b[0m"),
    "zero width": swap("\n## ", "\n\ufeff## "),
}
BYTES = {
    "CRLF": swap("\n", "\r\n"),
    "CR": swap("\n", "\r"),
    "no last line end": str.rstrip,
    **{
        name: lambda text, name=name: text.replace("\n", "\r\n").encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-32")
    },
}
KINDS = (NOTES, ROUNDS, SEATS, IDS, VERDICTS, COLUMNS, FRAMES, LETTERS, BYTES)
FORMS = {name: edit for kind in (*KINDS, TITLES) for name, edit in kind.items()}


def assert_read(edit):
    assert found(edit(RECORD)) == ""
    assert found(edit(RECORD.replace(C2_ROW, ""))) == "unanswered-challenge"


@pytest.mark.parametrize("name", FORMS)
def test_a_form(name):
    assert FORMS[name](RECORD) != RECORD
    assert_read(FORMS[name])


# Together these say something else, and get a finding.
CLASHES = [("no blank lines", r"Round \1 — \2 \3\n---"), (r"| #\1 |", "# and Challenge")]
AMBIGUOUS_SEATS = ("seats C3 and R2-D2", "seats Response Team and Challenge Team")


@settings(max_examples=120)
@given(st.tuples(*(st.none() | st.sampled_from(list(k)) for k in (TITLES, *KINDS))))
def test_forms_together(names):
    title, note, *rest = names
    assume(not any(set(pair) <= set(names) for pair in CLASHES))
    if title in ("no blank lines", "bold, in one paragraph"):  # these would run into the notes
        note = None
    if rest[0] == "one heading for the round" and note and "round" in note:
        note = None
    if rest[1] in AMBIGUOUS_SEATS and not (rest[0] or "").startswith(r"## Round \1 — \2 \3"):
        rest[0] = None
    assert_read(chain(*(FORMS[name] for name in (note, title, *rest) if name)))


@pytest.mark.parametrize(
    "ids",
    [
        *("C1, C2", "C1 & C2", "C1 and C2", "C1/C2", "C1–C2", "C1-2", "C1 to C2", "C1, 2", "C2 C1"),
        *("**C1**, **C2**", "✅ C1, ✅ C2", "C1<br>C2", "C1 (size), C2 (expiry)", "C1; c2"),
    ],
)
def test_one_row_for_two(ids):
    record = RECORD.replace("| C1 |", f"| {ids} |")
    assert found(record.replace(C2_ROW, "")) == ""
    assert found(record) == "duplicate-response"


SECTION = r"^## (.*)$"
PLANS = {
    **each(SECTION, r"## \1:", r"## **\1**", r"## 2. \1", r"## 🎯 \1", r"## \1 (draft)", r"# \1"),
    **each(SECTION, r"## \1 — v2", r"## \1 - v2", r"## \1 for now", r"### \1", r"\1\n---"),
    **each(r"D1 \(C3\):", "**D1 (C3):**", "D1 (`C3`) —", "C3:", "From c3:", "D1 (C1–C3):"),
    **each(r"^1\. D1", "- D1", "### D1", "D1"),
    "plurals": chain(swap("## Goal", "## Goals"), swap("Decisions needed", "Decision needed")),
    "a table": sub(r"^1\. D1.*\n.*\n.*", "| For | Question |\n|-|-|\n| C3 | Stale? |"),
    "one line": sub(r"\?\n.*\n.*", "? [**yes**]"),
    "notes": lambda text: "---\ntitle: x\n---\n\nA draft.\n\n" + text,
    **LETTERS,
    **BYTES,
}


@pytest.mark.parametrize("name", PLANS)
def test_a_plans_form(name):
    edit = PLANS[name]
    assert edit(PLAN) != PLAN
    assert found(plan=edit(PLAN)) == ""
    assert found(RECORD.replace("C3", "C4"), edit(PLAN)) == "deferred-without-decision"
    assert found(plan=edit(PLAN.replace("## Steps", "## Ideas"))) == "missing-plan"


def test_a_restart_with_no_headings_is_read():
    again = sub(TITLE, r"**C\1:** \2")(RECORD + extra_round(2, "C1"))
    assert found(again) == ""
    assert found(again.rpartition("## Round 2")[0]) == "unanswered-challenge"


@pytest.mark.parametrize(
    ("heading", "status"),
    [
        *(("Decision — accepted", "accepted"), ("DECISION: Approved by Mio", "accepted")),
        *(("Decision (rejected)", "rejected"), ("Decision - reject, 2026-03-02", "rejected")),
        *(("Decision: reject the queue", None), ("Decision — accepted?", None), ("Decision", None)),
    ],
)
def test_a_typed_decision(heading, status):
    decision = parse(f"{RECORD}\n## {heading}\n\nAs above.\n")[0].last("decision")
    assert (decision and decision.name) == status


def test_what_is_read():
    record, _ = parse(RECORD, ".kon/cache/design-debate.md")
    assert (record.id, record.title, record.typed) == ("cache", "Cache price lookups", True)
    assert [(t.challenge.id, t.challenge.line, t.verdict) for t in record.threads()] == [
        ("C1", 5, "accepted"),
        ("C2", 11, "rejected"),
        ("C3", 17, "deferred"),
    ]
    assert [turn.name for turn in record.turns] == ["Azusa", "Mugi"]
