"""kon check --base, and annotations."""

import re
import shutil

import pytest

from fixtures.reviewing import PLAN, RECORD, clone
from kon.api.check import CheckResult
from kon.cli.review import github_annotations
from kon.record.finding import Finding
from project import SAMPLES

BASE = ("--base", "main")
TYPED = ".kon/design-debate-price-cache.md"


def rewritten(project):
    found = project.kon("check", *BASE, "--json", code=None).json["findings"]
    return [each for each in found if each["rule"] == "history-rewritten"]


def rearrange(project, order):
    head, *turns = re.split(r"(?m)^(?=## .* — )", project.read(RECORD) + "\n")
    turns.append('## Direction — Eve\n\n<!-- kon:turn {"id": "e"} -->\n\nSkip it.\n\n')
    project.write(RECORD, head + "".join(turns[index] for index in order))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("| C2 | rejected |", "| C2 | accepted |"),
        ("SKUs come from the caller's cart", "SKUs are fine"),
        ('"by": "Tester"', '"by": "Someone"'),
        ("\nCache price lookups\n", "\nCache nothing\n"),
        ("# Design debate: Cache", "# Design debate: Skip"),
        ("rounds: 1", "rounds: 2"),
    ],
)
def test_an_edit_is_found_on_its_line(branch, old, new):
    text = branch.read(RECORD)
    branch.write(RECORD, text.replace(old, new, 1))
    [finding] = rewritten(branch)
    assert new.strip() in branch.read(RECORD).split("\n")[finding["line"] - 1]
    assert "kon amend cache" in finding["message"]


@pytest.mark.parametrize(
    ("order", "said"),
    [
        ((1, 2, 3), "removed"),
        ((0, 1, 2), "removed"),
        ((1, 2, 3, 0), "moved"),
        ((0, 4, 1, 2, 3), "inserted"),
    ],
)
def test_turns_keep_their_places(branch, order, said):
    rearrange(branch, order)
    [finding] = rewritten(branch)
    assert f"was {said}" in finding["message"]


def test_added_turns_and_crlf_are_no_rewriting(branch):
    branch.kon("approve", "cache")
    for path in (RECORD, PLAN):
        branch.write(path, branch.read(path).replace("\n", "\r\n"))
    branch.kon("check", *BASE, "--require-decided")


def test_deleted_and_renamed_files(branch):
    branch.git("rm", "-q", PLAN)
    assert [each["path"] for each in rewritten(branch)] == [PLAN]
    branch.git("mv", RECORD, ".kon/design-debate-other.md")
    branch.commit()
    assert [each["path"] for each in rewritten(branch)] == [RECORD]
    assert branch.errors("cache", *BASE) == ["history-rewritten"]
    assert RECORD in branch.kon("summary", *BASE).out.partition("Deleted records")[2]


def test_a_record_cannot_pass_as_typed(branch):
    branch.write(RECORD, branch.read(RECORD).split("---\n", 2)[2])
    assert len(rewritten(branch)) == 1
    branch.write(RECORD, re.sub("<!-- kon:turn.*", "", branch.read(RECORD)))
    assert "front matter" in rewritten(branch)[0]["message"]


def test_a_typed_record_may_grow_and_not_change(shop):
    shutil.copytree(SAMPLES / "shop/.kon", shop.root / ".kon")
    shop.commit()
    shop.git("switch", "-qc", "work")
    shop.write(TYPED, shop.read(TYPED) + "\n---\n\n## Decision — accepted\n\nBy Ann.\n")
    shop.kon("check", *BASE, "--require-decided")
    shop.edit(TYPED, "rejected", "deferred")
    assert len(rewritten(shop)) == 1


def test_only_touched_records_count_and_only_from_the_merge_base(branch):
    branch.write("src/new.py", "")
    branch.commit()
    branch.git("switch", "-q", "main")
    branch.kon("challenge", "cache", "Why?")
    branch.git("switch", "-q", "work")
    assert "touches no guarded commitment" in branch.kon("check", *BASE, "--require-decided").out
    branch.edit(PLAN, "60 seconds", "6 seconds")
    assert branch.errors(*BASE, "--require-decided") == ["plan-edited", "undecided"]
    branch.git("checkout", PLAN)
    branch.write(".kon/decide-new.md", "nothing")
    assert branch.errors(".kon", *BASE, "--require-decided") == ["unreadable-record"]


def test_the_advice_for_a_shallow_clone_works(branch):
    branch.kon("approve", "cache")
    shallow = clone(branch, "ci", "--depth=1")
    said = shallow.kon("check", "--base", "origin/main", code=2).err
    assert "fetch-depth: 0" in said
    shallow.git(*re.search(r"Run: git (.*)", said)[1].replace("'", "").split())
    assert "1 record" in shallow.kon("check", "--base", "origin/main").out
    assert "--base origin/main" in shallow.kon("summary", *BASE, code=2).err


@pytest.mark.parametrize("ref", ["nope", "", "--all", "main:src"])
def test_a_bad_base_is_wrong_use(branch, ref):
    assert branch.kon("check", f"--base={ref}", code=2).out == ""


def test_files_that_are_no_records_are_passed_over(branch):
    others = [".kon/config.yaml", ".kon/templates/debate.md", ".kon/plan-orphan.md"]
    for path in others:
        branch.write(path, "# nothing\n")
    assert "1 record checked" in branch.kon("check", *others, PLAN, RECORD).out
    branch.kon("check", ".kon/missing.md", code=2)


def test_annotations_are_placed(branch):
    branch.kon("challenge", "cache", "Is 100% safe?", "--evidence", "src/prices.py:11")
    line = branch.read(RECORD).split("\n").index("### C4: Is 100% safe?") + 1
    out = branch.kon("check", "--format", "github", code=1).out
    assert out.startswith(f"::error file={RECORD},line={line},title=unanswered-challenge::C4")
    assert "100%25" in out


def test_annotations_are_escaped_and_kept_within_githubs_limit():
    finding = Finding("rule", "a\n::stop-commands::x ##[error]", 3, ".kon/a,b:c\n.md")
    lines = list(github_annotations(CheckResult([], [finding] * 12)))
    assert lines[0].startswith("::error file=.kon/a%2Cb%3Ac%0A.md,line=3,title=rule::a%0A::")
    assert [line.split(" ")[0] for line in lines[9:12]] == ["::error", "::notice", ".kon/a,b:c"]
    assert len("\n".join(lines).split("\n")) == 13
    assert "##[" not in lines[-1]
