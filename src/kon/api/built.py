"""What the work tree, or a branch, builds and undoes of the decisions in force.

With a warm index and no change in `.kon/`, this loads no parser.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from kon.history.branch import Branch, branch_from, text_at
from kon.history.undone import ChangeSite, site_of_change
from kon.index.builds import answers_of, pins_in, standings_of, warn_of_damage
from kon.index.entry import Entry
from kon.index.paths import debates_in
from kon.index.store import Index, query
from kon.record.build import Answer, Standing, standings
from kon.record.format import FOLDER
from kon.record.quotes import WORK_TREE
from kon.storage import git
from kon.storage.follow import Follower
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.pins import Pin


class Undone(NamedTuple):
    """A pin that the work tree no longer holds."""

    standing: Standing
    quote: str
    site: ChangeSite


class DecisionBuild(NamedTuple):
    """How far one decision is built."""

    entry: Entry
    verification: str  # its path; empty if there is none
    standings: list[Standing]
    undone: list[Undone]  # on a branch, only the pins that the branch undoes
    is_named: bool = False  # by a code commit of the branch
    counts: bool = True  # False if the branch neither names it nor changes its verification
    built_at_base: frozenset[str] = frozenset()  # the IDs of commitments


def survey(repo: Repo, branch: Branch | None, only: set[str] | None = None) -> list[DecisionBuild]:
    """The decisions that a branch builds or undoes. With no branch, all that are verified.

    `only` narrows them to those whose own file or verification is at one of these paths.
    """
    with GitSources(repo) as sources:
        return query(repo, lambda index: list(_Survey(index, sources, branch).decisions(only)))


def on_branch(repo: Repo, base: str) -> list[Entry]:
    """The decisions that the branch's code commits name, or whose pins the branch undoes."""
    found = survey(repo, branch_from(repo, base))
    return [each.entry for each in found if each.is_named or each.undone]


class _Survey:
    """Compares the pins in the index with the work tree, and with a base if there is one."""

    def __init__(self, index: Index, sources: GitSources, branch: Branch | None) -> None:
        self.index = index
        self.sources = sources
        self.branch = branch
        self.now = Follower(sources)
        self._commits: dict[str, Follower] = {}

    def decisions(self, only: set[str] | None) -> Iterator[DecisionBuild]:
        verifications = self.index.verifications
        named: set[int] = set()
        counted = set(verifications)
        undoing: set[int] = set()
        if self.branch:
            named = set(self._named(self.branch))
            changed = self.branch.changed
            warn_of_damage(self.index)
            counted = named | {row for row, (_, path) in verifications.items() if path in changed}
            undoing = set(self._undoing(self.branch))
        for row, entry in self.index.entries.items():
            _, verification = verifications.get(row, (0, entry.path))
            if only is not None and only.isdisjoint([entry.path, verification]):
                continue
            if entry.build and (row in counted or row in undoing):
                build = self._build_of(row)
                if row in counted or build.undone:
                    yield build._replace(is_named=row in named, counts=row in counted)

    def _named(self, branch: Branch) -> Iterator[int]:
        """The decisions that are named by a commit that changes more than records and ADRs."""
        for message, paths in git.code_commits(self.index.repo, f"{branch.base}..HEAD"):
            rows = map(self.index.row_named, debates_in(message))
            named = [self.index.original(row) for row in rows if row is not None]
            if named and set(paths).difference(each.path for each in self.index.entries.values()):
                yield from named

    def _undoing(self, branch: Branch) -> Iterator[int]:
        """The decisions with a pin that may have been in a changed file, and is undone."""
        code = sorted(path for path in branch.changed if not path.startswith(f"{FOLDER}/"))
        find = cache(self.now.find)
        removed = self._removed(branch, code)
        for row, pin in pins_in(self.index, self._at(branch.base), code, removed):
            if not find(pin):
                yield row

    def _removed(self, branch: Branch, paths: Sequence[str]) -> Iterator[str]:
        """The lines that the branch takes out of these files, or changes."""
        for path in paths:
            if old := self._at(branch.base).file(path):
                yield from set(old.lines).difference(self.sources.lines(WORK_TREE, path) or ())

    def _build_of(self, row: int) -> DecisionBuild:
        _, path = self.index.verifications.get(row, (0, ""))
        found = standings_of(self.index, row, self.now.find)
        build = DecisionBuild(self.index.entries[row], path, found, [])
        if self.branch is None:
            return build._replace(undone=list(self._undone(found, set())))
        answers = answers_of(self.index, row)
        if path in self.branch.changed:
            answers = self._answers_at(self.branch.base, path)
        base = self._at(self.branch.base)
        before = standings([each.commitment for each in found], answers, base.find)
        lost = {pin for each in before for pin, _, place in each.pins if not place}
        return build._replace(
            undone=list(self._undone(found, lost)),
            built_at_base=frozenset(each.commitment.id for each in before if each.state == "built"),
        )

    def _undone(self, found: list[Standing], lost_before: set[Pin]) -> Iterator[Undone]:
        for standing in found:
            for pin, quote, place in standing.pins:
                if not place and pin not in lost_before:
                    site = site_of_change(pin, quote, self.now, self._earlier(standing.answer))
                    yield Undone(standing, quote, site)

    def _earlier(self, answer: Answer) -> Iterator[Follower]:
        """The commits at which an answer's pins may have held."""
        recent = self.branch.base if self.branch else self._head
        for commit in (recent, answer.commit):
            if self.sources.has_commit(commit):
                yield self._at(commit)

    @cached_property
    def _head(self) -> str:
        return git.commit_id(self.index.repo)

    def _at(self, commit: str) -> Follower:
        if commit not in self._commits:
            self._commits[commit] = Follower(self.sources, commit)
        return self._commits[commit]

    def _answers_at(self, commit: str, path: str) -> dict[str, Answer]:
        from kon.record.answers import answers_in
        from kon.record.reader import parse

        text = text_at(self.sources, commit, path)
        if not text:
            return {}
        return answers_in(parse(text, path)[0])
