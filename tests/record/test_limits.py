"""No input makes the reader, the rules or the escaping crash, hang or fill the memory."""

import resource
import subprocess
import sys

import pytest
from hypothesis import given, settings, strategies as st

from fixtures.hostile import NOISE
from fixtures.typed import PLAN, RECORD, findings, found
from kon.text import markdown as bounds
from kon.text.markdown import BLOCKS, MarkdownIt
from project import SAMPLES

FRONT = "---\nkon: 1\nid: a\nprotocol: design\n---\n"
EDITS = st.lists(st.tuples(st.integers(0, 1000), st.integers(0, 20), NOISE), max_size=5)


def edited(text, edits):
    for start, length, noise in edits:
        text = text[:start] + noise + text[start + length :]
    return text.replace("\0", "")


@settings(max_examples=100)
@given(EDITS, EDITS, st.sampled_from(["design-debate", "decide", "triad", "debate"]), st.booleans())
def test_any_edit_gives_findings_on_real_lines(edits, plan_edits, name, written):
    record, plan = edited(FRONT * written + RECORD, edits), edited(PLAN, plan_edits)
    longest = max(text.count("\n") + text.count("\r") for text in (record, plan)) + 1
    for finding in findings(record, plan, f".kon/{name}-a.md"):
        assert 1 <= finding.line <= longest
        assert finding.path and finding.message.endswith(".")


@given(st.lists(NOISE, max_size=5).map("\n\n".join))
def test_the_bounded_parser_agrees_with_the_plain_one(text):
    plain = MarkdownIt("commonmark", {"maxNesting": 99}).enable("table").disable("inline")
    try:
        tokens = BLOCKS.parse(text)
    except bounds.OverLimit:
        tokens = None
    expected = plain.parse(text)
    assert tokens == expected or max(token.level for token in expected) > bounds.MAX_DEPTH


@pytest.mark.parametrize(
    ("limit", "text"),
    [
        ("500,000 lines", "\n" * 500_001),
        ("nesting", "> " * 100 + "a"),
        ("nesting", "> # a\nb\n" * 1000),
        ("100,000 answers", "| C1-99 | rejected | a | b |\n" * 1100),
    ],
    ids=range(4),
)
def test_a_refusal_names_the_limit(limit, text):
    (finding,) = findings(RECORD + text)
    assert (finding.rule, limit in finding.message) == ("unreadable-record", True)


def test_a_plan_over_a_limit_hides_nothing_in_the_record(monkeypatch):
    monkeypatch.setattr(bounds, "MAX_TOKENS", 1000)
    faulty = RECORD.replace("| rejected |", "| noted |")
    assert found(faulty, PLAN + "- a\n" * 1000) == "invalid-verdict missing-plan"


# At this size a quadratic pass takes minutes, and a linear one moments.
RUNS = """
from fixtures.typed import PLAN, RECORD, findings
from kon.text import escape
from kon.text.redact import redact

for unit in ("`", "[", " ", "_", "-", "<!--", "#", "a/", "“", "token=", "eyJ-"):
    run = unit * (200_000 // len(unit)) + "a:1"
    for place in ("Nothing proves", "A wrong price", "The acceptance", "Mugi"):
        findings(RECORD.replace(place, run))
    findings(plan=PLAN.replace("Serve", run).replace("revisions", run))
    escape.prose(run), escape.cell(run), redact(run)
"""


def test_long_runs_take_linear_time_and_little_memory():
    def capped():
        resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
        resource.setrlimit(resource.RLIMIT_DATA, (500_000_000, 500_000_000))

    subprocess.run([sys.executable, "-c", RUNS], cwd=SAMPLES.parent, preexec_fn=capped, check=True)
