"""Holding the code to a decision: the rules of `kon check`, and where commitments show."""

import subprocess
import sys

import pytest

import kon
from fixtures import reviewing
from fixtures.reviewing import TABLE, clone
from fixtures.verifying import FILE, build, by_hand, states, table
from kon.proof.pins import SourceFile
from project import reused

CODE = "src/cache.py"
CAP = "    if len(_cache) >= MAX_ENTRIES:\n        del _cache[next(iter(_cache))]\n"
ADR = "docs/adr/0007-bound-the-cache.md"
ADR_TEXT = """# 7. Bound the cache

## Context

It grows.

## Considered options

- A dictionary
- Redis

## Decision

Chosen option: "A dictionary", because it needs no server.
"""


@pytest.fixture
@reused
def verified(decided):
    """S1 and C1 are built, S2 differs and D1 is missing."""
    by_hand(build(decided), table())
    return decided


@pytest.fixture
def branch(verified):
    verified.git("checkout", "-qb", "work")
    return verified


def found(project, *flags, code=0):
    findings = project.kon("check", "--json", *flags, code=code).json["findings"]
    return [each for each in findings if each["rule"] in ("unbuilt", "commitment-undone")]


def levels(project, *flags, code=0):
    return [(each["rule"], each["severity"]) for each in found(project, *flags, code=code)]


def test_gaps_are_warnings_with_one_command_each(verified):
    differs, missing = found(verified)
    assert differs["message"].startswith("S2 differs: The plan says 60 seconds.\n")
    assert "\n  S2: Expire an entry after 60 seconds.\n" in differs["message"]
    assert verified.read(FILE).split("\n")[missing["line"] - 1].startswith("| D1 | missing")
    assert levels(verified, "--require-built", code=1) == [("unbuilt", "error")] * 2
    out = verified.kon("check").out
    assert out.count("kon ") == 2 and "kon waive cache S2 -m WHY\n" in out
    errors = kon.check(repo=verified.root, require_built=True)
    assert {each.severity for each in errors if each.rule == "unbuilt"} == {"error"}


def test_a_removal_is_reported_at_its_line_with_the_objection(branch):
    branch.edit(CODE, CAP, "")
    branch.edit(CODE, "_cache = {}\n", "_cache = {}\nA = 1\nB = 2\n")
    (finding,) = found(branch, "--base", "main", code=1)
    assert (finding["rule"], finding["path"], finding["line"]) == ("commitment-undone", CODE, 12)
    said, decision, commitment, objection, _, _ = finding["message"].split("\n  ")
    assert said == "This removes `if len(_cache) >= MAX_ENTRIES:`, which answered C1."
    assert decision.endswith(" (cache)") and commitment.startswith("C1: Step 1 caps")
    assert objection == "Objection: The cache has no size limit"
    assert states(branch)["C1"] == "undone"
    assert branch.status("cache")["build"] == "undone"
    assert branch.kon("list", "--json").json[0]["build"] == "undone"
    assert "This removes" in branch.kon("summary", "--base", "main").out


def test_each_commitment_has_its_own_finding(branch):
    branch.edit(CODE, ">= MAX_ENTRIES", ">= MAX_ENTRIES * 9")
    branch.edit(CODE, "(now, cents)", "(0, cents)")
    step, cap = found(branch, "--base", "main", "--require-built", code=1)
    assert (step["line"], cap["line"]) == (12, 10)
    assert "This changes `if len" in cap["message"] and "built S1" in step["message"]


def test_what_was_undone_before_the_branch_is_not_its_doing(verified):
    verified.edit(CODE, CAP, "")
    verified.commit()
    verified.git("checkout", "-qb", "work")
    verified.edit(CODE, "_cache = {}", "_cache = dict()")
    assert found(verified, "--base", "main") == []
    verified.commit("More\n\nKon-Debate: cache")
    assert levels(verified, "--base", "main") == [("unbuilt", "warning")] * 2
    assert ("commitment-undone", "warning") in levels(verified)


def test_a_pin_is_followed_into_the_file_that_it_moved_to(verified):
    verified.git("mv", CODE, "src/store.py")
    verified.commit()
    assert found(verified, "--base", "HEAD~1") == []
    assert verified.kon("why", "src/store.py:10").out.startswith("This line is here because of C1")
    verified.git("mv", "src/store.py", "src/memo.py")
    verified.edit("src/memo.py", ">= MAX_ENTRIES", ">= 10**9")
    (finding,) = found(verified, "--base", "HEAD")
    assert (finding["path"], finding["line"]) == ("src/memo.py", 10)


def test_a_shallow_clone_still_finds_the_changed_line(verified):
    verified.edit(
        CODE, "    if len(_cache) >= MAX_ENTRIES:", "\n\n    if len(_cache) > MAX_ENTRIES:"
    )
    verified.commit()
    undone = found(clone(verified, "shallow", "--depth", "1"))[0]
    assert (undone["rule"], undone["line"]) == ("commitment-undone", 12)


def test_a_branch_that_names_a_record_must_verify_it(decided):
    decided.git("checkout", "-qb", "work")
    assert found(decided, "--base", "HEAD~1") == []  # the approval's own commit is no code
    build(decided)
    assert found(decided) == []
    (finding,) = found(decided, "--base", "main", "--require-built", code=1)
    assert "leaves S1, S2, C1, D1 unverified" in finding["message"]
    summary = decided.kon("summary", "--base", "main").out
    assert "- [ ] C1: “The cache has no size limit”" in summary and "Kon-Debate: cache" in summary

    by_hand(decided, table())
    differs, missing = found(decided, "--base", "main", "--require-built", code=1)
    assert (differs["severity"], missing["severity"]) == ("error", "warning")
    decided.edit(CODE, CAP, "")  # a pin that the branch itself made
    assert levels(decided, "--base", "main", code=1)[0] == ("commitment-undone", "error")


def test_missing_is_an_error_if_it_was_built_at_the_base(branch):
    branch.kon("waive", "cache", "S2", "D1", "-m", "Later.")
    branch.edit(CODE, CAP, "")
    branch.commit()
    by_hand(branch, table("C1", C1=("missing", "", "The cap is gone.")))
    assert levels(branch, "--base", "main", "--require-built", code=1) == [("unbuilt", "error")]
    summary = branch.kon("summary", "--base", "main").out
    assert summary.index("| C1 | **missing**") < summary.index("**waived**") < summary.index("| S1")
    assert "| Later. | Tester |" in summary


def test_a_reopened_record_still_binds_and_a_rejected_one_does_not(branch):
    branch.edit(CODE, CAP, "")
    branch.commit()
    branch.kon("challenge", "cache", "It is slow.")
    assert states(branch)["C1"] == "undone"
    branch.kon("reject", "cache", "-m", "No.")
    assert found(branch, "--allow-open") == []
    assert (branch.status("cache")["build"], states(branch)) == (None, {})


def test_another_branch_is_told_the_choices_and_what_has_no_quote(decided):
    decided.kon("steer", "cache", "Do not touch checkout.")
    decided.submit("cache", "It is left alone.\n\n## Risks\n\n- None.")
    decided.kon("approve", "cache")
    reason = ("built", "No quote: `src/checkout.py` is as it was.", "")
    by_hand(build(decided), table(U1=reason))
    assert "1 built with no quote" in decided.kon("summary", "--base", "HEAD~1").out
    decided.edit("src/checkout.py", "cents", "total")
    summary = decided.kon("summary", "--base", "HEAD").out
    assert "> - U1 at `src/checkout.py:" in summary and "| Do not touch checkout" in summary
    assert "| S1 |" not in summary
    decided.git("checkout", "src/checkout.py")
    decided.write("src/prices.py", decided.read("src/prices.py") + "\n")
    summary = decided.kon("summary", "--base", "HEAD").out
    assert "  - D1: Serve a stale price during an outage? Yes, for up to ten minutes" in summary


def test_handoff_leads_to_verify_and_nothing_follows(decided):
    handoff = decided.kon("handoff", "cache")
    assert "- C1: Step 1 caps the cache at 10,000 entries. This answers “The cache" in handoff.out
    assert "- C2, “Nothing proves that entries expire”, was rejected" in handoff.out
    assert "`kon verify cache`" in handoff.out
    assert "Next: kon handoff cache\nThen: kon verify cache" in decided.kon("status", "cache").out
    assert "Next: kon verify cache" in build(decided).kon("status", "cache").out
    by_hand(decided, table())
    assert "kon waive cache S2 D1 -m WHY" in decided.kon("status", "cache").out
    decided.kon("waive", "cache", "S2", "D1", "-m", "Later.")
    assert "kon " not in decided.kon("status", "cache").out
    debate = kon.read("cache", repo=decided.root)
    assert (debate.build, debate.commitments[1].state) == ("built", "waived")


def test_an_adr_is_handed_off_and_held(shop):
    shop.write(ADR, ADR_TEXT)
    build(shop)
    brief = shop.kon("handoff", "7").out
    assert '- R1: "A dictionary", because' in brief and "back.\n\n- Redis" in brief
    assert shop.status("7")["build"] == "unverified"
    shop.kon("verify", "7", "--pin", f"R1={CODE}:10")
    assert shop.status(ADR)["build"] == "built"
    shop.edit(CODE, CAP, "")
    assert levels(shop, "7") == [("commitment-undone", "warning")]
    assert levels(shop, "--base", "HEAD", code=1) == [("commitment-undone", "error")]
    shop.edit(ADR, "## Context", "## Status\n\nDeprecated\n\n## Context")
    assert found(shop) == [] and shop.status("7")["build"] is None
    assert "is deprecated" in shop.kon("handoff", "7", code=2).err


def test_an_exported_adr_stands_for_its_record(verified):
    verified.kon("export", "adr", "cache")
    adr = next(each for each in verified.kon("list", "--json").json if each["kind"] == "adr")
    assert adr["build"] == "gaps"
    assert verified.status(adr["path"])["id"] == "cache"
    assert len(found(verified)) == 2


def test_a_change_to_code_alone_loads_no_parser(branch):
    branch.edit(CODE, ">=", ">")
    script = (
        "import sys, time; from kon.cli import cli; from kon.index import store\n"
        "store.settled_before = lambda: time.time_ns() + 10**9\n"
        "cli(['check', '--base', 'main'], standalone_mode=False)\n"
        "print('markdown_it' in sys.modules)"
    )
    for _ in range(2):
        done = subprocess.run([sys.executable, "-c", script], cwd=branch.root, capture_output=True)
    assert b"commitment-undone" in done.stdout and done.stdout.endswith(b"False\n")


def test_an_upheld_challenge_and_a_changed_choice_are_commitments(decided):
    decided.kon("challenge", "cache", "Currencies share one key.")
    decided.submit("cache", f"{TABLE}| C4 | rejected | There is one currency. | none |\n")
    decided.kon("approve", "cache", "--choose", "D1=2", "--choose", "D2=2")
    decided.submit("cache", "Both are followed.\n\n## Risks\n\n- Keys grow.")
    decided.kon("approve", "cache")
    texts = {each["id"]: each["text"] for each in decided.status("cache")["commitments"]}
    assert list(texts) == ["S1", "S2", "C1", "C4", "D1"]
    assert texts["C4"] == "Upheld by the approver: Currencies share one key"
    assert texts["D1"].endswith("No, fail the checkout")
    assert "C4, “" not in decided.kon("handoff", "cache").out


def test_a_superseded_record_stays_silent_when_its_successor_is_challenged(branch):
    branch.design("newer", "--supersedes", "cache")
    branch.kon("approve", "newer")
    branch.kon("challenge", "newer", "It is slow.")
    assert found(branch, "--allow-open") == []


def test_a_line_that_moved_and_changed_is_reported_where_it_is_now(branch):
    top, function = branch.read(CODE).split("def remember")
    branch.write(CODE, top)
    branch.write("src/store.py", f"def remember{function.replace('>=', '>')}")
    branch.commit()
    shallow = clone(branch, "shallow", "--depth", "1")
    for finding in (found(branch, "--base", "main")[0], found(branch)[0], found(shallow)[0]):
        assert (finding["path"], finding["line"]) == ("src/store.py", 3)
        assert finding["message"].startswith("This changes `if len")


def test_each_line_of_a_range_is_shown_as_it_was_written(branch):
    branch.kon("verify", "cache", "--pin", f"C1={CODE}:10-11", code=1)
    branch.edit(CODE, "next(iter(_cache))", "sku")
    assert "`del _cache[next(iter(_cache))]`, which answered C1" in found(branch)[0]["message"]


def test_a_squash_merge_keeps_every_row_and_pin(decided):
    decided.git("checkout", "-qb", "work")
    by_hand(build(decided), table())
    decided.git("checkout", "-q", "main")
    decided.git("merge", "--squash", "work")
    decided.edit(CODE, "_cache = {}", "_cache = {}\nHITS = 0")
    decided.commit("Cache prices")
    fresh = clone(decided, "fresh", "--single-branch")
    assert fresh.errors() == [] and states(fresh)["C1"] == "built"
    fresh.edit(CODE, CAP, "")
    (finding,) = found(fresh, "--base", "HEAD", code=1)
    assert (finding["rule"], finding["line"]) == ("commitment-undone", 11)


@pytest.mark.parametrize(
    ("debate", "name", "ids"),
    [(reviewing.triad, "new", ["S1", "S2", "F1"]), (reviewing.panel, "panel", ["R1"])],
)
def test_a_triad_and_a_panel_have_commitments(shop, debate, name, ids):
    debate(shop)
    shop.kon("approve", name)
    build(shop).kon("verify", name, "--pin", f"{ids[-1]}={CODE}:10")
    assert states(shop, name) == dict.fromkeys(ids, "unverified") | {ids[-1]: "built"}


def test_a_pin_is_followed_into_a_function_that_moved_and_was_renamed(verified):
    top, function = verified.read(CODE).split("def remember")
    verified.write(CODE, top)
    verified.write("src/store.py", f"def keep{function}")
    verified.commit()
    assert states(verified)["C1"] == "built"
    verified.edit("src/store.py", ">=", ">")
    (finding,) = found(verified, "--base", "HEAD")
    assert (finding["path"], finding["line"]) == ("src/store.py", 3)


def test_why_names_a_decision_whose_only_pin_in_the_file_is_undone(shop):
    shop.write(ADR, ADR_TEXT)
    build(shop).kon("verify", "7", "--pin", f"R1={CODE}:10")
    shop.edit(CODE, ">=", ">")
    for place in (CODE, f"{CODE}:10"):
        (answer,) = shop.kon("why", place, "--json").json
        assert answer["build"] == "undone"
        assert answer["because"][0] == "its pin for R1 here is undone"


def test_a_branch_that_edits_other_functions_follows_no_pin(branch, monkeypatch):
    branch.write(CODE, branch.read(CODE) + "\n\ndef greet(name):\n    return name.title()\n")
    followed, find = [], SourceFile.find
    monkeypatch.setattr(SourceFile, "find", lambda *args: followed.append(args) or find(*args))
    assert kon.check(repo=branch.root, base="main") == [] == followed

    branch.edit(CODE, CAP, "")
    assert [each.rule for each in kon.check(repo=branch.root, base="main")] and followed
