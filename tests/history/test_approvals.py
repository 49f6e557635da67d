"""An approval covers only what was approved."""

import re
import shutil

import pytest

from fixtures.reviewing import PLAN, RECORD, TABLE, answer, decide
from kon.protocols.standing import plan_file
from kon.record.plan import current_plan, diff
from kon.record.reader import parse
from project import SAMPLES, reused

BASE = ("--base", "main")
GATE = (*BASE, "--require-decided")
RULING = ".kon/decide-where.md"
TYPED, TYPED_PLAN = ".kon/design-debate-price-cache.md", ".kon/plan-price-cache.md"
MARKER = '<!-- kon:turn {"by": "Bob", "id": "f0", "how": "terminal"} -->'


@pytest.fixture
@reused
def accepted(debated):
    debated.kon("approve", "cache", "--by", "Bob")
    debated.git("switch", "-qc", "work")
    return debated


@pytest.fixture
def typed(shop):
    shutil.copytree(SAMPLES / "shop/.kon", shop.root / ".kon")
    add(shop, TYPED, "## Decision — accepted\n\nAgreed.")
    return shop


def add(project, path, text):
    project.write(path, f"{project.read(path)}\n{text}\n")


def amend_quietly(project, name, path):
    """Amend, then take out of the marker that the amendment reopens the record."""
    project.kon("amend", name, "-m", "Typo", "--no-commit")
    head, _, tail = project.read(path).rpartition(', "reopens": true')
    assert head
    project.write(path, head + tail)
    project.commit()


def forge_status(project):
    """Make the status in the plan agree with a forged record."""
    project.write(PLAN, plan_file(parse(project.read(RECORD))[0]))


def messages(project, *flags):
    found = project.kon("check", "--json", *flags, code=None).json["findings"]
    return [(each["severity"], each["rule"], each["message"]) for each in found]


@pytest.mark.parametrize("approved_on_branch", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Option: In-process cache", "Option: Redis"),
        ("\nDecision: ", "\nDecision: Never "),
        ("\nprotocol:", "\nsupersedes: [older]\nprotocol:"),
    ],
)
def test_an_amendment_cannot_keep_an_approval_that_it_ends(shop, old, new, approved_on_branch):
    decide(shop)
    if approved_on_branch:
        shop.git("switch", "-qc", "work")
    shop.kon("approve", "where", "--by", "Bob")
    shop.git("switch", "-qC", "work")
    shop.edit(RULING, old, new)
    amend_quietly(shop, "where", RULING)
    assert shop.errors(*GATE) == ["stale-approval"]
    assert "stale-approval" in shop.kon("summary", *BASE).out
    assert [each[:2] for each in messages(shop)] == [("warning", "stale-approval")]

    assert "lapses" in shop.kon("amend", "where", "-m", "It changed").err
    assert shop.errors(*GATE) == ["undecided"]
    shop.kon("approve", "where")
    assert messages(shop, *GATE) == []


def test_rewording_a_reason_keeps_the_approval(shop):
    decide(shop)
    shop.kon("approve", "where")
    shop.git("switch", "-qc", "work")
    shop.edit(RULING, "### Reasons\n\n1. ", "### Reasons\n\n1. Above all: ")
    shop.kon("amend", "where", "-m", "Clearer")
    assert messages(shop, *GATE) == []


def test_a_second_approver_does_not_renew_the_first(shop):
    decide(shop)
    shop.kon("approve", "where", "--by", "Bob")
    shop.git("switch", "-qc", "work")
    shop.edit(RULING, "Option: In-process cache", "Option: Redis")
    amend_quietly(shop, "where", RULING)
    shop.kon("approve", "where", "--by", "Ann")
    assert shop.read(RULING).count("## Decision — accepted") == 2
    assert shop.errors(*GATE) == ["stale-approval"]


@pytest.mark.parametrize("command", [("challenge", "cache", "Why?"), ("reject", "cache", "-mNo")])
def test_removing_what_ended_an_approval_does_not_revive_it(debated, command):
    debated.kon("approve", "cache")
    approved = debated.read(RECORD)
    debated.kon(*command)
    debated.git("switch", "-qc", "work")
    debated.write(RECORD, approved)
    amend_quietly(debated, "cache", RECORD)
    forge_status(debated)
    assert debated.errors(*GATE) == ["stale-approval"]


@pytest.mark.parametrize("verdict", ["accepted", "rejected"])
def test_a_decision_turn_cannot_carry_a_change_of_the_plan(accepted, verdict):
    accepted.edit(PLAN, "60 seconds", "6 hours")
    accepted.kon("amend", "cache", "-m", "Longer", "--no-commit")
    accepted.edit(RECORD, "Amendment — Tester", f"Decision — {verdict}")
    accepted.edit(RECORD, '"edits": {}, "reopens": true', '"how": "terminal"')
    head, _, tail = accepted.read(RECORD).rpartition("<sub>Tester ·")
    accepted.write(RECORD, f"{head}<sub>Tester · at a terminal ·{tail}")
    forge_status(accepted)
    assert accepted.errors(*GATE) == ["invalid-decision"]
    accepted.commit()
    accepted.git("branch", "-f", "main")
    assert [each[:2] for each in messages(accepted, "cache", *GATE)] == [
        ("warning", "invalid-decision")
    ]


@pytest.mark.parametrize(
    ("marker", "said"),
    [
        ("", "has no marker"),
        ('<!-- kon:turn {"id": "f0"} -->', "who approved it"),
        (MARKER, "leaves D2 unanswered"),
    ],
)
def test_a_typed_approval_is_held_to_what_approve_would_do(accepted, marker, said):
    accepted.kon("challenge", "cache", "Not safe.", "--evidence", "src/prices.py:9")
    accepted.submit("cache", f"{TABLE}| C4 | rejected | There is one thread. | none |")
    add(accepted, RECORD, f"## Decision — accepted\n\n{marker}\n\nLGTM")
    forge_status(accepted)
    [(severity, rule, message)] = messages(accepted, *GATE)
    assert (severity, rule) == ("error", "invalid-decision") and said in message


def test_a_rejected_record_cannot_be_accepted_by_hand(accepted):
    approval = (
        accepted.read(RECORD).partition("## Decision — accepted")[2].partition("<details>")[0]
    )
    accepted.kon("reject", "cache", "-m", "No")
    add(accepted, RECORD, f"## Decision — accepted{approval}")
    assert "follows a rejection" in messages(accepted, *GATE)[0][2]


def test_an_approval_cannot_choose_against_the_plan(branch):
    branch.kon("approve", "cache", "--no-commit")
    default, other = re.findall(r"(?m)^   - (.*?)(?: \[\*\*.*)?$", branch.read(PLAN))[-2:]
    assert f"{default} [**default**] [**chosen**]" in branch.read(PLAN)
    branch.edit(RECORD, f"| {default} | default |", f"| {other} | chosen |")
    assert "other choices" in messages(branch, *GATE)[0][2]
    branch.edit(PLAN, " [**chosen**]", "")
    branch.edit(PLAN, f"- {other}", f"- {other} [**chosen**]")
    head, label, _ = branch.read(RECORD).rpartition("````diff\n")
    before = current_plan(parse(branch.git("show", f"HEAD:{RECORD}"))[0])
    hunks = diff(before, before.replace(f"- {other}", f"- {other} [**chosen**]"))
    branch.write(RECORD, f"{head}{label}{hunks}\n````\n\n</details>\n")
    assert any("departs from the plan in D1" in each[2] for each in messages(branch, *GATE))


def test_the_summary_says_when_an_accepted_result_has_changed(accepted):
    accepted.kon("challenge", "cache", "Why?")
    answer(accepted, "C4")
    accepted.kon("approve", "cache")
    assert "Since it was accepted on main, the plan changed." in accepted.kon("summary", *BASE).out


@pytest.mark.parametrize("how", ["rename", "rename and edit", "delete", "replace"])
def test_a_removed_challenge_shows_whatever_becomes_of_the_file(shop, how):
    shop.git("switch", "-qc", "work")
    shop.design()
    shop.kon("challenge", "cache", "It leaks card numbers.", "--by", "Bob")
    shop.git("revert", "--no-edit", "HEAD")
    if how.startswith("rename"):
        shop.git("mv", RECORD, ".kon/design-debate-other.md")
        shop.git("mv", PLAN, ".kon/plan-other.md")
        if how == "rename and edit":
            shop.edit(".kon/design-debate-other.md", "id: cache", "id: other")
    else:
        shop.git("rm", "-q", RECORD, PLAN)
    shop.commit()
    if how == "replace":
        shop.kon("design", "Something else", "--model", "manual", "--id", "cache")
    out = shop.kon("summary", *BASE).out
    assert re.search("> - 'Review 1 — Bob challenges' was removed .*: it raised C4", out)
    assert ("Deleted records" in out) == (not how.startswith("rename"))


def test_a_challenge_that_was_reverted_shows_though_the_file_is_as_it_was(accepted):
    accepted.kon("challenge", "cache", "It leaks card numbers.", "--by", "Bob")
    accepted.git("revert", "--no-edit", "HEAD")
    assert "'Review 1 — Bob challenges' was removed" in accepted.kon("summary", *BASE).out


@pytest.mark.parametrize("copy", [".kon/old/design-debate-cache.md", ".kon/design-debate-copy.md"])
def test_two_records_cannot_share_an_id(accepted, copy):
    accepted.write(copy, accepted.read(RECORD))
    accepted.write(copy.replace("design-debate", "plan"), accepted.read(PLAN))
    [(severity, rule, message)] = messages(accepted, *BASE)
    assert (severity, rule) == ("error", "duplicate-id") and RECORD in message
    accepted.commit()
    accepted.git("branch", "-f", "main")
    assert [each[:2] for each in messages(accepted)] == [("error", "duplicate-id")] * 2
    assert accepted.errors(copy, *BASE) == []


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_typed_record_with_an_error_can_be_amended(typed, committed, line_end):
    sound = typed.read(TYPED).replace("\n", line_end)
    typed.write(TYPED, sound.replace("## Decision", f"## Direction — Ann{line_end * 2}## Decision"))
    typed.commit("A draft, which the amendment is not about")
    typed.write(TYPED, sound.replace("| rejected |", "| partial |"))
    typed.commit()
    typed.git("switch", "-qc", "work")
    typed.write(TYPED, sound)
    if committed:
        typed.commit()
    assert "kon amend price-cache" in messages(typed, *BASE)[0][2]
    said = typed.kon("amend", "price-cache", "-m", "Use a real verdict").err
    assert "C2 was invalid, and is now rejected" in said and "Direction" not in said
    assert typed.errors(*GATE) == [] and not typed.git("status", "--short")
    assert (typed.root / TYPED).read_bytes().startswith(sound.encode())
    assert "Use a real verdict" in typed.kon("summary", *BASE).out
    typed.edit(TYPED, "| rejected |", "| accepted |")
    assert "history-rewritten" in typed.errors(*BASE)


def test_a_typed_approval_must_answer_a_question_with_no_default(typed):
    typed.git("switch", "-qc", "work")
    assert typed.errors(*GATE) == []
    typed.write(TYPED_PLAN, re.sub(r" ?\[\*\*default\*\*\]", "", typed.read(TYPED_PLAN)))
    assert typed.errors(*GATE) == ["invalid-decision"]
    add(typed, TYPED, "For D1, we fail the checkout.")
    assert typed.errors(*GATE) == []


def test_the_summary_says_when_an_accepted_typed_plan_is_edited(typed):
    typed.commit()
    typed.git("switch", "-qc", "work")
    typed.edit(TYPED_PLAN, "## Steps", "## Steps\n\nDo nothing.")
    assert "accepted on main, the plan changed" in typed.kon("summary", *BASE).out


@pytest.mark.parametrize("turns_before", [None, 4])
def test_the_advice_for_reverting_a_pull_request_works(shop, turns_before):
    if turns_before:
        shop.design()
    shop.git("switch", "-qc", "feature")
    if not turns_before:
        shop.design()
    shop.kon("approve", "cache")
    shop.write("src/cache.py", "CACHE = {}\n")
    shop.commit()
    shop.git("switch", "-q", "main")
    shop.git("merge", "-q", "--no-ff", "-m", "Merge", "feature")
    shop.git("switch", "-qc", "revert")
    shop.git("revert", "--no-edit", "-m1", "HEAD")
    [(_, _, advice)] = messages(shop, *BASE)
    restore, reject = re.search(r"`git (checkout .*?)`, then run `kon (.*?)`", advice).groups()
    shop.git(*restore.split())
    shop.kon(*reject.replace("WHY", "Reverted.").split())
    assert messages(shop, *GATE) == [] and not shop.git("status", "--short")
    assert shop.status("cache")["status"] == "rejected"
    assert "Warning" not in shop.kon("summary", *BASE).out
    assert not (shop.root / "src/cache.py").exists()


def test_status_says_when_an_approval_is_stale_even_after_a_second_one(shop):
    decide(shop)
    shop.kon("approve", "where", "--by", "Bob")
    shop.edit(RULING, "Option: In-process cache", "Option: Redis")
    amend_quietly(shop, "where", RULING)
    assert "Since this was approved, the decision changed" in shop.kon("status", "where").err
    shop.kon("approve", "where", "--by", "Cy")
    assert "Since this was approved" in shop.kon("status", "where").err
    shop.kon("amend", "where", "-m", "Redis it is")
    shop.kon("approve", "where", "--by", "Bob")
    assert "Warning" not in shop.kon("status", "where").err
