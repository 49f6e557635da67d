"""A named test: the kind of proof that a test is still there. kon never runs it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from kon.proof.base import Change, Claim, Filed, MayCopy, Proof, Result
from kon.proof.pins import Tree
from kon.text.code import SPACE, find_definitions, name_of, without_comments
from kon.text.quotes import Place

_NAMED = r"\bTests?\**:\** *((?:`[^`]+`(?:,| and)? *)+)"
_PARAMETERS = r"^([\w:]+)[\[/(].*"  # or a subtest, after a name
_ANNOTATIONS = r"^(\s*)(?:@\w+ |#\[[\w:]+\] )+"
# The first argument of a call that does not skip, as in `it("waits", …)`, or of `test "waits" do`.
_TITLE = (
    r"(?m)(?:[\w)`](?<!skip)(?<!todo)(?<!\bxit)\(\s*|^[ \t]*(?:it|test|fun|scenario|specify) )"
    r"([\"'`])(.+?)(?<!\\)\1"
)
# A mark on the definition that follows, or a statement that skips all that it stands in.
_SKIP = (
    r"(?m)^[ \t]*(?:@\w+ )*(@[\w.]*\b(?:skip\w*|xfail|Disabled|Ignore)\b|#\[ignore\]?)"
    r"|\b(t\.Skip\w*|pytest\.(?:skip|importorskip|xfail)|self\.skipTest)\("
    r"|\b(raise [\w.]*SkipTest)"
    r"|^([ \t]*)pytestmark\b(?:.*\n+\4[ \t])*?.*\b(mark\.(?:skip\w*|xfail))"
)


@dataclass(frozen=True)
class NamedTest(Proof):
    """A test that would fail without the behaviour. It must stay, and its body may change."""

    kind = "test"
    joins = guards = True
    path: str
    name: str  # as a runner spells it, such as `TestPool::test_waits`
    line: int = 1
    twins: Sequence[str] = ()  # other files that already had a test of its name

    def __post_init__(self) -> None:
        """Raise TypeError or ValueError for a field of the wrong type."""
        "".join([self.path, self.name, *self.twins, f"{self.line:d}"])

    def __str__(self) -> str:
        return f"{self.path}::{self.name}"

    @classmethod
    def _of(cls, claim: Claim) -> Iterator[Self]:
        for spans in re.findall(_NAMED, f"{claim.evidence}\n{claim.note}"):
            for path, name in re.findall(r"`(?:\./)?([^`:]+)::([^`]+)`", spans):
                yield cls(path, name.replace("\\|", "|").strip("\"'"))

    @classmethod
    def is_enough(cls, claim: Claim, tree: Tree) -> bool:
        return claim.by_person and any(cls._of(claim))

    @classmethod
    def doubt(cls, claim: Claim, tree: Tree) -> str:
        for test in () if tree.is_lost else cls._of(claim):
            if not (claim.is_evidence(test.path) and test._line_in(tree, test.path)):
                return f"{claim.id} names `{test}`, but the committed file holds no such test."
        return ""

    @classmethod
    def read(cls, claim: Claim, tree: Tree, may_copy: MayCopy) -> Iterator[Self]:
        for test in cls._of(claim):
            if line := test._line_in(tree, test.path):
                yield replace(test, line=line, twins=[each.path for each in test._others(tree)])

    def _line_in(self, tree: Tree, path: str) -> int:
        """Where a file defines it outside comments, or 0. Parameters and subtests don't count."""
        code = _bare(without_comments(path, tree.lines(path)))
        wanted = re.sub(_PARAMETERS, r"\1", self.name).replace("::", ".")
        for each in find_definitions(path, code):
            if f".{each.name}".endswith(f".{wanted}"):
                return each.first
        text = "\n".join(code).replace(SPACE, " ")
        for title in () if path.endswith(".py") else re.finditer(_TITLE, text):
            if title[2].replace("\\", "") == re.split("::| > ", self.name)[-1]:
                return text.count("\n", 0, title.start(2)) + 1
        return 0

    def _skips(self, tree: Tree) -> dict[str, Place]:
        """The marks that skip it, its class or its module."""
        result = self.check(tree)
        path, line, _ = result.place
        code, marks = without_comments(path, tree.lines(path)) * result.holds, {}
        found = find_definitions(path, _bare(code))
        own = [each for each in found if each.first <= line <= each.last]
        for mark in re.finditer(_SKIP, "\n".join(code)) if own else ():
            number = mark.string.count("\n", 0, mark.start()) + 1
            marked = next((each for each in found if each.first >= number), None)
            is_shared = all(each in own for each in found if each.first < number <= each.last)
            is_shared &= not name_of(code[number - 1].strip())  # a function of one line
            if marked in own if mark[1] else is_shared or line <= number <= own[-1].last:
                marks[mark[mark.lastindex or 0]] = Place(path, number)
        return marks

    def _others(self, tree: Tree) -> Iterator[Place]:
        """Where other files of its language have a test of its name."""
        for path in tree.sources.files_with_words(self.terms(), tree.commit):
            is_alike = path.rpartition(".")[2][:2] == self.path.rpartition(".")[2][:2]
            is_new = path not in (self.path, *self.twins)
            if is_alike and is_new and (line := self._line_in(tree, path)):
                yield Place(path, line, line)

    def files(self) -> list[str]:
        return [self.path]

    def terms(self) -> list[str]:
        name = re.sub(_PARAMETERS, r"\1", self.name)
        return [max(re.findall(r"\w+|$", re.split("::| > ", name)[-1]), key=len)]

    @classmethod
    def moved_to(
        cls, tree: Tree, paths: Collection[str], likely: Iterable[Filed]
    ) -> Iterator[Filed]:
        return (each for each in likely if cls(**each[1]).check(tree).place.path in paths)

    def check(self, tree: Tree) -> Result:
        line = self._line_in(tree, self.path)
        place = Place(self.path, line, line) if line else next(self._others(tree), None)
        level, where = ("holds", f"at {place.start}") if place else ("gone", "gone")
        says = f"The test `{self}` is {where}"
        return Result(self, level, says, place or Place(self.path, self.line), str(self))

    def changes(self, change: Change) -> Iterator[Result]:
        """Its removal is shown where the base had it. Only a branch is told of a new skip."""
        for mark, place in self._skips(change.now).items() if change.base else ():
            if change.base and mark not in self._skips(change.base):
                yield Result(self, "edited", f"`{mark}` now skips the test `{self}`", place)
        for result in super().changes(change):
            path, line, _ = self.check(change.base or change.now).place
            yield result._replace(place=Place(path, min(line, len(change.now.lines(path)) or 1)))


def _bare(code: Sequence[str]) -> list[str]:
    return [re.sub(_ANNOTATIONS, r"\1", line) for line in code]
