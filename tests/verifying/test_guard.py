"""The default check of a branch: no reversal gets past it unseen, and no harmless change fails."""

import pytest

from fixtures.reviewing import clone
from fixtures.verifying import by_hand, states, table
from project import reused

CODE = "src/memo.py"
GUARD = "    if len(memo) >= 10:\n        memo.clear()\n"
MEMO = f"def put(memo, key):\n{GUARD}    memo[key] = 1\n"
ADR = "docs/adr/0001-bound-caches.md"
FILE = ".kon/verify-0001-bound-caches.md"
NAME = "0001-bound-caches"
CONFIG = ".kon/config.yaml"
ACCEPTED = "# {}\n\n## Status\n\nAccepted\n\n{}## Decision\n\n{}\n"
TEXT = ACCEPTED.format("1. Bound caches", "", "Each cache has a cap, wich holds.")
BUILT = ("built", f"`{CODE}:2` `if len(memo) >= 10:`", "")
LAPSED = [("commitment-lapsed", "error")]
REMOVED = [("commitment-undone", "error")]


@pytest.fixture
@reused
def guarded(shop):
    """A branch from a main on which R1 of an ADR is pinned."""
    shop.write(CODE, MEMO)
    shop.write(ADR, TEXT)
    shop.commit()
    shop.kon("verify", NAME, "--pin", f"R1={CODE}:2")
    shop.git("checkout", "-qb", "work")


def findings(project, *flags, base="main"):
    done = project.kon("check", "--json", "--base", base, *flags, code=None)
    found = done.json["findings"]
    assert done.code == any(each["severity"] == "error" for each in found)
    return found


def levels(project, *flags, base="main"):
    return [(each["rule"], each["severity"]) for each in findings(project, *flags, base=base)]


def summary(project):
    return project.kon("summary", "--base", "main").out


def merged(project):
    """Put the branch on main, and go on from there."""
    project.git("add", "-A")
    project.git("commit", "--allow-empty", "-qm", "Change")
    project.git("branch", "-f", "main")


def answer(project, row, *flags):
    by_hand(project, table("S1", S1=row).replace("| S1 |", "| R1 |"), "--all", *flags, name=NAME)


def join(project, *command):
    project.git(*command, check=False)
    while project.git("ls-files", "--unmerged"):
        project.kon("resume", code=None)
        project.git("-c", "core.editor=true", command[0], "--continue", check=False)


def test_a_finding_names_the_decision_the_commitment_and_one_command(guarded):
    guarded.edit(CODE, GUARD, "")
    assert findings(guarded) == [
        {
            "rule": "commitment-undone",
            "severity": "error",
            "path": CODE,
            "line": 2,
            "message": "This removes `if len(memo) >= 10:`, which built R1.\n"
            f"  Decision: Bound caches ({NAME})\n"
            "  R1: Each cache has a cap, wich holds.\n"
            "  Change the code back, or say where it holds with `kon verify --pin`, which needs no "
            "model.\n"
            f"  To have it verified: kon verify {NAME} --base main",
        }
    ]
    assert "warning" in guarded.kon("check").out


@pytest.mark.parametrize("why", ["They grow.", "Bound caches"])
def test_a_finding_gives_the_title_once(shop, why):
    shop.write(CODE, MEMO)
    shop.commit()
    shop.kon("record", "Bound caches", "-m", why)
    shop.kon("verify", "1", "--pin", f"R1={CODE}:2")
    shop.edit(CODE, GUARD, "")
    (finding,) = findings(shop)
    assert finding["message"].count("Bound caches") == 1
    assert ("\n  R1: They grow.\n" in finding["message"]) == (why == "They grow.")


def test_an_edit_warns_unless_built_is_required(guarded):
    guarded.edit(CODE, ">= 10", ">= 99")
    assert levels(guarded) == [("commitment-undone", "warning")]
    assert levels(guarded, "--require-built") == REMOVED


@pytest.mark.parametrize(
    ("line", "severity"), [("if False:", "error"), ("if cache.is_full():", "warning")]
)
def test_a_stub_in_place_of_a_pinned_line_is_a_removal(guarded, line, severity):
    guarded.edit(CODE, "if len(memo) >= 10:", line)
    assert levels(guarded) == [("commitment-undone", severity)]


def test_a_harmless_branch_is_told_so_in_a_line(guarded):
    guarded.write("src/other.py", "A = 1\n")
    guarded.edit(ADR, "## Decision", "## Context\n\nThey grow.\n\n## Decision")
    assert levels(guarded) == []
    assert summary(guarded).startswith("This branch touches no commitment.\n")
    said = guarded.kon("check", "--base", "main").out
    assert said == "This branch touches no guarded commitment: no findings.\n"


def test_a_touch_is_a_notice_until_the_branch_verifies_it(guarded):
    guarded.edit(CODE, "    if len", "    memo = {}\n    if len")
    guarded.commit()
    assert levels(guarded, "--require-built") == [("commitment-touched", "notice")]
    assert guarded.kon("check", "--json").json["findings"] == []
    answer(guarded, BUILT)
    assert levels(guarded) == []
    guarded.edit(CODE, "memo = {}", "memo = dict(memo)")
    assert levels(guarded) == [("commitment-touched", "notice")]


# Rewording


def test_new_words_keep_the_proofs_and_are_asked_about_again(guarded):
    guarded.edit(ADR, "wich", "which")
    assert levels(guarded, "--require-built") == [("commitment-touched", "notice")]
    out = guarded.kon("check", "--base", "main", "--format", "github").out
    assert out.startswith(f"::notice file={ADR},line=1,title=commitment-touched::")
    assert out.endswith("0 errors, 0 warnings, 1 notice.\n")
    assert "> **Notice**" in summary(guarded) and "replaces or drops" not in summary(guarded)
    merged(guarded)
    assert states(guarded, NAME) == {"R1": "unverified"}
    guarded.edit(CODE, GUARD, "")
    assert levels(guarded) == REMOVED and states(guarded, NAME) == {"R1": "undone"}


def test_rewording_does_not_cover_a_removal_and_verifying_settles_it(guarded):
    guarded.edit(ADR, "Each cache has a cap, wich holds", "Let them grow")
    guarded.edit(CODE, GUARD, "")
    assert levels(guarded) == REMOVED
    guarded.git("checkout", CODE)
    answer(guarded, BUILT)
    assert levels(guarded) == [] and states(guarded, NAME) == {"R1": "built"}


@pytest.mark.parametrize("is_removed", [True, False])
def test_a_gap_in_what_was_reworded_fails_the_branch_that_removed_its_line(guarded, is_removed):
    guarded.edit(ADR, "wich", "which")
    merged(guarded)
    guarded.edit(CODE, GUARD if is_removed else "= 1\n", "" if is_removed else "= 2\n")
    guarded.commit()
    answer(guarded, ("missing", "", "There is no cap."))
    assert levels(guarded) == [("unbuilt", "error" if is_removed else "warning")]


# Lapses

LAPSES = {
    "deleted": lambda p: p.git("rm", "-q", ADR),
    "moved out of sight": lambda p: p.git("mv", ADR, "src/caches.md"),
    "emptied": lambda p: p.write(ADR, ""),
    "made a proposal": lambda p: p.edit(ADR, "Accepted", "Proposed"),
    "verification deleted": lambda p: p.git("rm", "-q", FILE),
    "verification emptied": lambda p: p.write(FILE, ""),
    "verification cut": lambda p: p.write(FILE, p.read(FILE).partition("\n## Pin")[0]),
}


@pytest.mark.parametrize("how", LAPSES)
def test_a_lapse_fails_and_its_command_undoes_it(guarded, how):
    LAPSES[how](guarded)
    guarded.commit()
    (lapse,) = [each for each in findings(guarded) if each["rule"] == "commitment-lapsed"]
    assert lapse["severity"] == "error" and f"Bound caches ({NAME})" in lapse["message"]
    assert "| **lapsed**<br>its " in summary(guarded)
    guarded.git(*lapse["message"].rpartition(": git ")[2].split())
    assert levels(guarded) == []


def test_a_config_that_hides_a_decision_lets_it_lapse(guarded):
    guarded.write(CONFIG, "adr: [notes]\n")
    guarded.write("notes/caches.md", TEXT)
    guarded.git("rm", "-q", ADR)
    assert levels(guarded) == []
    merged(guarded)
    guarded.write(CONFIG, "")
    (lapse,) = findings(guarded)
    assert (lapse["rule"], lapse["path"]) == ("commitment-lapsed", CONFIG)


def test_a_step_may_go_only_once_it_is_waived(decided):
    decided.write(CODE, MEMO)
    decided.commit()
    decided.kon("verify", "cache", "--pin", f"S1={CODE}:2", "--pin", f"S2={CODE}:4")
    decided.git("checkout", "-qb", "work")
    plan = next(decided.root.glob(".kon/*plan*cache.md")).relative_to(decided.root)
    lines = decided.read(plan).split("\n")
    start = next(n for n, line in enumerate(lines) if line.startswith("2. "))
    end = next(n for n in range(start, len(lines)) if lines[n].startswith("#"))

    def remove_step():
        decided.write(plan, "\n".join([*lines[:start], "", *lines[end:]]))
        decided.kon("amend", "cache", "-m", "No expiry.")
        decided.kon("approve", "cache")

    remove_step()
    (lapse,) = findings(decided)
    assert lapse["rule"] == "commitment-lapsed" and "S2" in lapse["message"]
    decided.git("reset", "-q", "--hard", "main")
    decided.kon("waive", "cache", "S2", "-m", "No expiry.")
    remove_step()
    assert levels(decided) == [] and "**waived** by Tester<br>No expiry." in summary(decided)


SUCCESSOR = ACCEPTED.format("2. Let caches grow", "Supersedes ADR-0001\n\n", "No cap.")
RETIREMENTS = {
    "deprecated": lambda p: p.edit(ADR, "Accepted", "Deprecated"),
    "rejected": lambda p: p.edit(ADR, "Accepted", "Rejected"),
    "superseded": lambda p: p.write("docs/adr/0002-let-caches-grow.md", SUCCESSOR),
    "waived": lambda p: p.kon("waive", NAME, "R1", "-m", "Memory is cheap."),
}


@pytest.mark.parametrize("how", RETIREMENTS)
def test_a_retired_commitment_frees_its_code_and_its_file(guarded, how):
    RETIREMENTS[how](guarded)
    guarded.edit(CODE, GUARD, "")
    assert levels(guarded) == []
    _, _, before, now, _ = summary(guarded).split("\n")[4].split("|")
    assert "`if len(memo) >= 10:`" in before and now.startswith(f" **{how}**")
    if how in ("deprecated", "rejected"):
        merged(guarded)
    guarded.git("rm", "-qf", ADR)
    assert levels(guarded) == []


def test_an_old_lapse_fails_no_later_branch(guarded):
    guarded.git("rm", "-q", ADR)
    merged(guarded)
    guarded.write("docs/adr/0002-use-redis.md", "# 2. Use Redis\n\n## Decision\n\nWe use Redis.\n")
    guarded.write(CONFIG, "adr: [notes]\n")
    assert levels(guarded) == []


@pytest.mark.parametrize(
    ("name", "words"), [("0001-cap-memory", "wich"), ("0009-bound-caches", "which")]
)
def test_a_renamed_adr_keeps_its_guard(guarded, name, words):
    path = f"docs/adr/{name}.md"
    guarded.git("mv", ADR, path)
    guarded.edit(path, "wich", words)
    assert guarded.errors("--base", "main") == []
    merged(guarded)
    guarded.edit(CODE, GUARD, "")
    assert levels(guarded) == REMOVED
    guarded.git("rm", "-q", path)
    assert levels(guarded) == LAPSED


def test_an_adr_with_a_new_name_and_new_words_must_be_verified(guarded):
    guarded.git("mv", ADR, "docs/adr/0009-cap-memory.md")
    guarded.edit("docs/adr/0009-cap-memory.md", "wich", "which")
    (lapse,) = findings(guarded)
    assert lapse["message"].endswith("kon verify 0009-cap-memory --base main")
    guarded.kon("verify", "9", "--pin", f"R1={CODE}:2")
    assert levels(guarded) == []


# Gaps that a branch records


def test_a_departure_fails_though_its_answer_is_not_committed(guarded):
    guarded.edit(CODE, "    if len", "    return\n    if len")
    guarded.commit()
    answer(guarded, ("differs", f"`{CODE}:2` `return`", "It returns first."), "--no-commit")
    assert guarded.git("status", "--porcelain") == f" M {FILE}"
    (gap,) = findings(guarded)
    assert (gap["rule"], gap["severity"], gap["path"], gap["line"]) == ("unbuilt", "error", CODE, 2)
    guarded.kon("waive", NAME, "R1", "-m", "On purpose.")
    assert levels(guarded) == []


@pytest.mark.parametrize(
    ("quote", "severity"), [("2` `memo[key] = 1", "warning"), ("3` `memo[0] = key", "error")]
)
def test_a_first_answer_fails_only_for_a_line_that_the_branch_wrote(shop, quote, severity):
    shop.write("src/old.py", MEMO.replace(GUARD, ""))
    shop.write(ADR, TEXT)
    shop.commit()
    shop.git("checkout", "-qb", "work")
    shop.git("mv", "src/old.py", CODE)
    shop.write(CODE, f"{shop.read(CODE)}    memo[0] = key\n")
    shop.commit()
    answer(shop, ("differs", f"`{CODE}:{quote}`", "It has no cap."), "--no-commit")
    assert levels(shop) == [("unbuilt", severity)]


@pytest.mark.parametrize("command", ["merge", "rebase"])
@pytest.mark.parametrize("gap", ["differs", "missing"])
@pytest.mark.parametrize("gap_on", ["main", "work"])
def test_a_gap_wins_however_two_answers_are_joined(guarded, command, gap, gap_on):
    for name in ("main", "work"):
        guarded.git("checkout", "-q", name)
        if name == gap_on:
            answer(guarded, (gap, "", "Nothing calls it."))
        else:
            guarded.kon("verify", NAME, "--pin", f"R1={CODE}:2-3")
    join(guarded, command, "main")
    assert states(guarded, NAME) == {"R1": gap}
    # A `missing` that never saw main's answer may only have come before main's code.
    is_its_doing = (gap, gap_on) == ("differs", "work")
    assert guarded.errors("--base", "main") == ["unbuilt"] * is_its_doing
    answer(guarded, BUILT)
    assert states(guarded, NAME) == {"R1": "built"}


# Proofs that are replaced


def test_a_new_pin_shows_the_old_one_beside_it(guarded):
    guarded.edit(CODE, GUARD, "")
    guarded.commit()
    guarded.kon("verify", NAME, "--pin", f"R1={CODE}:2")
    assert levels(guarded) == []
    heading, _, _, _, row, *_ = summary(guarded).split("\n")
    _, _, before, now, _ = row.split("|")
    assert heading == "## Proofs that this branch replaces or drops"
    assert "`if len(memo) >= 10:`" in before and "`memo[key] = 1`" in now
    assert now.endswith(f"`{CODE}:2` is in place ")
    assert "For R1, only the cited code is watched. A test or a rule" in summary(guarded)


def test_pinning_the_same_line_again_replaces_nothing(guarded):
    guarded.write(CODE, f"import os\n\n{MEMO}")
    guarded.commit()
    guarded.kon("verify", NAME, "--pin", f"R1={CODE}:4-5")
    assert guarded.kon("summary", "--base", "main", "--json").json["replaced"] == []


def rule(project, pattern):
    rules = f"rules:\n  - {{for: R1, forbid: {pattern}, in: [src/], example: {pattern}}}\n"
    return project.kon("verify", NAME, "--rules", "-", stdin=rules)


def test_a_weaker_rule_shows_beside_the_old_one(guarded):
    rule(guarded, "maxsize=None")
    merged(guarded)
    guarded.write("src/more.py", "import functools\ncache = functools.lru_cache(maxsize=None)\n")
    guarded.commit()
    (broken,) = findings(guarded)
    assert (broken["rule"], broken["path"], broken["line"]) == ("rule-broken", "src/more.py", 2)
    assert broken["message"].endswith(f"kon waive {NAME} R1 -m WHY")
    rule(guarded, "unbounded")
    assert levels(guarded) == []
    _, _, before, now, _ = summary(guarded).split("\n")[4].split("|")
    assert "(see `src/more.py:2`)" in before and "`unbounded` is forbidden" in now


def test_a_verifier_that_repeats_a_rule_does_not_excuse_the_branch(guarded):
    rule(guarded, "maxsize=None")
    merged(guarded)
    guarded.write("src/more.py", "cache = lru_cache(maxsize=None)\n")
    guarded.commit()
    rules = "rules: [{for: R1, forbid: maxsize=None, in: [src/], example: maxsize=None}]"
    reply = table("S1", S1=BUILT).replace("S1", "R1") + f"\n\n```yaml\n{rules}\n```"
    said = by_hand(guarded, reply, "--base", "main", name=NAME).err
    assert levels(guarded) == [("rule-broken", "error")]
    assert "old match" not in said and "Saved the rule" not in said


@pytest.fixture
@reused
def broken(guarded):
    """A branch that breaks a rule of main's."""
    assert "Saved the rule `maxsize=None` for R1." in rule(guarded, "maxsize=None").err
    assert guarded.subjects()[-1] == "docs(kon): rules of R1 by Tester"
    merged(guarded)
    guarded.write("src/more.py", "cache = lru_cache(maxsize=None)\n")
    guarded.commit()
    return guarded


def test_a_broken_rule_is_offered_only_remedies_that_fit(broken):
    (finding,) = findings(broken)
    assert finding["message"].split("\n  ")[-2:] == [
        "Change the code, or give the rule again to `kon verify --rules`: `except` excuses a file.",
        f"To stop guarding R1 in the whole repository: kon waive {NAME} R1 -m WHY",
    ]
    others = (broken.kon(*each).out for each in (["status", NAME], ["list", "--attention"]))
    for said in (summary(broken), *others):
        assert "Mend the code" in said and f"kon verify {NAME} --rules FILE\n" in said
        assert said.count("kon verify") == 1


def test_the_same_rule_again_excuses_the_match_and_the_summary_says_so(broken):
    assert "Kept as an old match for R1: src/more.py:1" in rule(broken, "maxsize=None").err
    assert levels(broken) == []
    _, _, before, now, _ = summary(broken).split("\n")[4].split("|")
    assert "(see `src/more.py:1`)" in before and "(old matches: 1)" in now


def test_a_waiver_says_which_rules_and_tests_it_drops(broken):
    broken.kon("verify", NAME, "--pin", f"R1={CODE}::put", code=None)
    said = broken.kon("waive", NAME, "R1", "-m", "Only once.").err
    assert sorted(said.splitlines()) == [
        "Warning: this drops R1's rule `maxsize=None` for the whole repository.",
        f"Warning: this drops R1's test `{CODE}::put` for the whole repository.",
    ]


def test_only_the_branch_that_skips_a_test_is_warned(guarded):
    guarded.write("tests/test_memo.py", "def test_cap():\n    assert 1\n")
    guarded.commit()
    guarded.kon("verify", NAME, "--pin", "R1=tests/test_memo.py::test_cap")
    merged(guarded)
    guarded.edit("tests/test_memo.py", "def ", "@pytest.mark.skip\ndef ")
    (finding,) = findings(guarded)
    assert (finding["severity"], finding["line"]) == ("warning", 1)
    assert finding["message"].startswith("`@pytest.mark.skip` now skips the test `tests/test_memo")
    merged(guarded)
    guarded.edit("tests/test_memo.py", "assert 1", "assert 0")
    assert levels(guarded) == [] and guarded.kon("check", "--json").json["findings"] == []


def test_a_rule_outlasts_new_words_a_gap_and_a_new_answer(guarded):
    rule(guarded, "maxsize=None")
    guarded.edit(ADR, "wich", "which")
    guarded.commit()
    answer(guarded, ("missing", "", "There is no cap."))
    answer(guarded, BUILT)
    merged(guarded)
    guarded.write("src/more.py", "cache = lru_cache(maxsize=None)\n")
    assert levels(guarded) == [("rule-broken", "error")]


def test_a_new_rule_does_not_answer_for_what_main_brings(guarded):
    rule(guarded, "maxsize=None")
    guarded.git("checkout", "-q", "main")
    guarded.write("src/more.py", "cache = lru_cache(maxsize=None)\n")
    guarded.commit()
    guarded.git("checkout", "-q", "work")
    join(guarded, "merge", "main")
    assert levels(guarded) == []


# Ordinary git


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_catching_up_with_main_neither_hides_nor_lends_a_removal(guarded, command):
    guarded.git("checkout", "-qb", "other")
    guarded.write("src/other.py", "A = 1\n")
    guarded.commit()
    guarded.git("checkout", "-q", "work")
    guarded.edit(CODE, GUARD, "")
    guarded.commit()
    guarded.git("checkout", "-q", "main")
    guarded.write("src/more.py", "B = 1\n")
    guarded.commit()
    guarded.git("checkout", "-q", "work")
    join(guarded, command, "main")
    assert levels(guarded) == REMOVED
    merged(guarded)
    guarded.git("checkout", "-q", "other")
    join(guarded, command, "main")
    assert levels(guarded) == []


def test_a_removal_after_verifying_again_fails_in_a_squashed_shallow_clone(guarded):
    answer(guarded, BUILT)
    guarded.edit(CODE, GUARD, "")
    guarded.git("reset", "-q", "--soft", "main")
    guarded.commit()
    assert levels(clone(guarded, "two", "--depth", "2"), base="HEAD~") == REMOVED
    refusal = clone(guarded, "one", "--depth", "1").kon("check", "--base", "HEAD~", code=2)
    assert "--unshallow" in refusal.err


def test_pins_that_are_taken_out_by_hand_fail_and_show(guarded):
    lines = [line for line in guarded.read(FILE).split("\n") if "kon:pins" not in line]
    guarded.write(FILE, "\n".join(lines))
    guarded.edit(CODE, GUARD, "")
    assert "history-rewritten" in guarded.errors("--base", "main")
    assert "`if len(memo) >= 10:`" in summary(guarded)


def test_a_warm_index_follows_a_pin_that_leaves_its_file_and_comes_back(guarded, monkeypatch):
    def held(path):
        return "R1" in guarded.kon("why", f"{path}:2", code=None).out

    monkeypatch.setattr("kon.index.store._CLOCK_STEP", 0)  # so that every file is remembered
    guarded.write("src/other.py", "def other():\n    pass\n")
    assert (held(CODE), held("src/other.py")) == (True, False)
    guarded.write("src/other.py", MEMO)
    assert (held(CODE), held("src/other.py")) == (True, False)
    guarded.write(CODE, "from other import put\n\n")
    assert (held(CODE), held("src/other.py")) == (False, True)
    assert [level for _, level in levels(guarded) if level != "notice"] == []
    guarded.write(CODE, MEMO)
    assert (held(CODE), held("src/other.py")) == (True, False)


def test_a_warm_index_knows_a_new_pin_in_a_file_that_has_not_changed(guarded, monkeypatch):
    monkeypatch.setattr("kon.index.store._CLOCK_STEP", 0)
    assert "R1" in guarded.kon("why", f"{CODE}:2").out
    guarded.kon("verify", NAME, "--pin", f"R1={CODE}:4")
    merged(guarded)
    assert "R1" in guarded.kon("why", f"{CODE}:4").out
    guarded.edit(CODE, "    memo[key] = 1\n", "")
    assert levels(guarded) == REMOVED


@pytest.mark.parametrize(
    ("path", "line", "rest"),
    [
        ("src/app.js", "app.use(requireAuth);\n", "app.get(admin);\napp.use(requireAuth);\n"),
        ("src/app.c", "#if HARD\n", "#endif\nint cap = 10;\n"),
    ],
)
def test_a_comment_around_a_pinned_line_removes_it(guarded, path, line, rest):
    guarded.write(path, line + rest)
    guarded.commit()
    guarded.kon("verify", NAME, "--pin", f"R1={path}:1")
    merged(guarded)
    guarded.write(path, f"/*\n{line}*/\n{rest}")
    assert levels(guarded) == REMOVED


ROUTE = "app.get(home, {} {{\n  res.send(req.user);\n}});\n"


@pytest.mark.parametrize(
    ("path", "text", "line", "old", "new", "is_alarm"),
    [
        ("src/app.js", "app.use(requireAuth);\n", 1, "requireAuth", "logger", True),
        ("src/app.js", "if (isSafe(env)) {\n  listen();\n}\n", 1, "isSafe", "isDebug", True),
        ("src/app.py", "register(Strict)\n", 1, "Strict", "Lax", True),
        ("src/app.py", "if is_safe(env):\n    serve()\n", 1, "is_safe", "is_debug", True),
        (
            "src/app.js",
            "app.get(a, (q, s) => {\n  s.send(clean(q));\n});\n",
            2,
            "clean",
            "raw",
            True,
        ),
        ("src/app.js", ROUTE.format("(req, res) =>"), 2, "req", "request", False),
        ("src/app.js", ROUTE.format("function (req, res)"), 2, "req", "request", False),
        ("src/A.cs", "Cache(int cap)\n{\n  Check(cap);\n}\n", 3, "cap", "most", False),
    ],
)
def test_only_a_parameter_or_a_variable_is_freely_renamed(
    guarded, path, text, line, old, new, is_alarm
):
    guarded.write(path, text)
    guarded.commit()
    guarded.kon("verify", NAME, "--pin", f"R1={path}:{line}")
    merged(guarded)
    guarded.edit(path, old, new)
    assert any(rule == "commitment-undone" for rule, _ in levels(guarded)) == is_alarm
