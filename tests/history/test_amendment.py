import pytest

from fixtures.reviewing import PLAN, RECORD, TABLE, answer, decide
from kon.record.plan import from_file
from project import reused, turn

BASE = ("--base", "main")
SECRET = "hunter2xyz"


def amend(project, code=0, name="cache"):
    head = project.git("rev-parse", "HEAD")
    done = project.kon("amend", name, "-m", "Tidy", code=code)
    assert (project.git("rev-parse", "HEAD") == head) == bool(code)
    assert code or not project.git("status", "--short")
    return done.err


@pytest.mark.parametrize("committed", [False, True])
def test_an_amendment_excuses_only_its_edit(branch, committed):
    branch.kon("approve", "cache")
    branch.edit(RECORD, "keeps every SKU", "holds every SKU")
    branch.edit(RECORD, "\nCache price lookups\n", "\nCache the prices\n")
    branch.edit(RECORD, "rounds: 1", "rounds: 1\nref: A-1")
    if committed:
        branch.commit()
    amend(branch)
    assert branch.errors(*BASE) == []
    assert branch.status("cache")["status"] == "accepted"
    assert "keeps every" not in branch.read(RECORD)
    assert "no edit" in amend(branch, 2)
    branch.edit(RECORD, "holds every SKU", "has every SKU")
    assert branch.errors(*BASE) == ["history-rewritten"]
    amend(branch)
    assert branch.errors(*BASE) == []
    branch.edit(RECORD, "has every SKU", "holds every SKU")  # named, but not by the latest
    assert branch.errors(*BASE) == ["history-rewritten"]


def test_an_amended_plan_is_a_new_version_to_approve(branch):
    branch.kon("approve", "cache")
    branch.edit(PLAN, "60 seconds", "30 seconds")
    amend(branch)
    assert branch.errors(*BASE) == []
    assert branch.status("cache")["status"] == "proposed"
    shown = branch.kon("diff", "cache", "2").out
    assert "+2. Expire an entry after 30" in shown and "Tidy" in shown


@pytest.fixture
@reused
def leaked(shop):
    """A secret in the first draft, in a diff's context, and in a line that a diff changes."""
    shop.design(turns=1)
    draft = turn("plan").replace("Performance work.", f"Log in with {SECRET}.\nPerformance work.")
    shop.submit("cache", draft.replace("no request.", f"no request as {SECRET}."))
    shop.submit("cache", turn("challenges"))
    revised = turn("plan-revised").replace("no request.", f"no request as {SECRET}.")
    shop.submit("cache", f"{turn('responses')}\n{revised[revised.index('## Steps') :]}")
    shop.kon("approve", "cache")
    shop.git("switch", "-qc", "work")
    return shop


@pytest.mark.parametrize("paths", [(RECORD, PLAN), (RECORD,)])
def test_a_secret_is_removed_from_every_version(leaked, paths):
    expected = (
        leaked.read(PLAN).replace(f"Log in with {SECRET}.\n", "").replace(f" as {SECRET}", "")
    )
    for path in paths:
        leaked.edit(path, f"Log in with {SECRET}.\n", "")
        leaked.edit(path, f" as {SECRET}", "")
    leaked.commit()
    said = amend(leaked)
    assert from_file(leaked.read(PLAN)) == from_file(expected)
    shown = [leaked.kon(*args).out for args in (("diff", "cache"), ("summary", *BASE))]
    assert SECRET not in "".join([leaked.read(RECORD), said, *shown])
    assert leaked.errors(*BASE) == []
    assert leaked.status("cache")["status"] == "proposed"


def test_a_secret_that_is_half_removed_is_not_repeated(leaked):
    leaked.edit(RECORD, f"Log in with {SECRET}.\n", "")
    leaked.edit(RECORD, f" as {SECRET}", "")
    leaked.edit(PLAN, f" as {SECRET}", "")
    said = amend(leaked, 1)
    assert PLAN in said and SECRET not in said


def test_a_flipped_verdict_shows_in_the_summary(branch):
    branch.edit(RECORD, "| C3 | deferred |", "| C3 | rejected |")
    flip = "C3 was deferred, and is now rejected"
    assert f"with no amendment: {flip}" in branch.kon("summary", *BASE).out
    amend(branch)
    out = branch.kon("summary", *BASE).out
    assert flip in out and "Warning" not in out
    branch.edit(RECORD, flip, "a typo")
    assert f"does not say how: {flip}" in branch.kon("summary", *BASE).out


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("Decision — accepted", "Decision — rejected", "kon reject"),
        ('"how": "script"', '"how": "terminal"', "kon approve"),
        ("| C2 | rejected |", "| C2 | maybe |", "invalid-verdict"),
        ("keeps every SKU", "keeps AKIAIOSFODNN7EXAMPLE", "credential"),
    ],
)
def test_what_cannot_be_amended(branch, old, new, said):
    branch.kon("approve", "cache")
    branch.edit(RECORD, old, new)
    before = branch.read(RECORD)
    assert said in amend(branch, 1)
    assert branch.read(RECORD) == before


def test_removing_a_review_does_not_revive_the_approval(debated):
    debated.kon("approve", "cache")
    approved = debated.read(RECORD), debated.read(PLAN)
    debated.kon("challenge", "cache", "Why?")
    answer(debated, "C4")
    debated.git("switch", "-qc", "work")
    debated.write(RECORD, approved[0])
    assert "removed, with C4" in amend(debated)
    assert from_file(debated.read(PLAN)) == from_file(approved[1])
    assert debated.errors(*BASE) == []
    assert debated.status("cache")["status"] == "proposed"


def test_another_ruling_needs_another_approval(shop):
    decide(shop)
    shop.kon("approve", "where")
    shop.edit(".kon/decide-where.md", "Option: In-process cache", "Option: Redis")
    assert "another option" in amend(shop, name="where")
    assert shop.status("where")["status"] == "proposed"


def test_a_hand_edit_does_not_ride_into_the_next_commit(branch):
    branch.kon("challenge", "cache", "Why?")
    branch.edit(RECORD, "keeps every SKU", "holds every SKU")
    row = f"{TABLE}| C4 | rejected | Because. | none |"
    for args in (
        ("submit", "cache", "-"),
        ("steer", "cache", "Go"),
        ("reject", "cache", "-m", "No"),
    ):
        assert "kon amend cache" in branch.kon(*args, stdin=row, code=1).err
    amend(branch)
    branch.submit("cache", row)
