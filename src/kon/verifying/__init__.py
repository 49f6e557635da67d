"""What the work tree, or a branch, does to the commitments of the decisions in force.

With a warm index and no change in `.kon/`, this loads no parser.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from kon.adr.paths import SUFFIXES, is_candidate
from kon.history.branch import Branch, text_at
from kon.index.entry import Entry
from kon.index.paths import debates_in
from kon.index.store import Index, query
from kon.proof import GAPS, Answer, Commitment, Standing, standings
from kon.proof.base import Change, Result
from kon.proof.edits import edits_of
from kon.proof.pins import Tree
from kon.record.format import FOLDER, is_verification
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.quotes import Place, places

if TYPE_CHECKING:
    from kon.verifying.lapses import Handover


class DecisionBuild(NamedTuple):
    """How far one decision is built, and what a branch has to do with that."""

    entry: Entry
    verification: str  # its path; empty if there is none
    standings: list[Standing]
    is_named: bool  # by a code commit of the branch
    # Each commitment that the branch touches, undoes or breaks, and has not verified since.
    changes: dict[Commitment, list[Result]]
    # Each that the branch answers anew. For a gap that is its own doing, where it brought it about.
    answered: dict[Commitment, Place | None]


def survey(
    repo: Repo, branch: Branch | None, only: set[str] | None = None, quick: bool = False
) -> list[DecisionBuild]:
    """The decisions that a branch builds or affects. With no branch, all that are verified.

    `only` narrows them to those whose own file or verification is at one of these paths.
    If `quick`, one that a branch only affects has its states as recorded, and its `changes`.
    """
    with GitSources(repo) as sources:
        return query(
            repo, lambda index: list(_Survey(index, sources, branch).decisions(only, quick))
        )


def handovers(branch: Branch) -> list["Handover"]:
    """The commitments whose proofs a branch replaces or drops, or lets lapse."""

    in_records = any(path.startswith(f"{FOLDER}/") for path in branch.changed)
    documents = [path for path in branch.changed if path.lower().endswith(SUFFIXES)]

    def compare(index: Index) -> list["Handover"]:
        concerns = in_records or any(is_candidate(path, index.folders) for path in documents)
        if not (concerns and any(map(is_verification, branch.had))):
            return []
        from kon.verifying.lapses import Comparison

        with GitSources(branch.repo) as sources:
            return list(Comparison(index, sources, branch).handovers())

    return query(branch.repo, compare) if in_records or documents else []


class _Survey:
    """Checks the proofs in the index against the work tree, and a merge base if there is one."""

    def __init__(self, index: Index, sources: GitSources, branch: Branch | None) -> None:
        self.index = index
        self.sources = sources
        self.branch = branch
        self.at = cache(partial(Tree, sources))
        self.now = Tree(sources)
        self.before = self.at(branch.base if branch else index.repo.commit_id())
        self.changed = branch.changed if branch else frozenset()
        self.paths = sorted(path for path in self.changed if not path.startswith(f"{FOLDER}/"))

    def decisions(self, only: set[str] | None, quick: bool) -> Iterator[DecisionBuild]:
        verified = {row: path for row, (_, path) in self.index.verifications.items()}
        named: set[int] = set()
        counted = looked_at = set(verified)
        if self.branch:
            self.index.warn_of_damage()
            named = set(self._named())
            counted = named | {row for row in verified if verified[row] in self.changed}
            edited = (row for row in verified if self.index.entries[row].file in self.changed)
            looked_at = counted.union(self._affected(), edited)
        for row, entry in self.index.entries.items():
            path = verified.get(row, "")
            if entry.build and row in looked_at and (only is None or only & {entry.path, path}):
                build = self._build(row, path, row in named, quick and row not in counted)
                if row in counted or build.changes:
                    yield build

    def _named(self) -> Iterator[int]:
        """The decisions that are named by a commit that changes more than records and ADRs."""
        for message, paths in self.index.repo.code_commits(f"{self.before.commit}..HEAD"):
            rows = map(self.index.row_named, debates_in(message))
            named = [self.index.original(row) for row in rows if row is not None]
            if named and set(paths).difference(each.path for each in self.index.entries.values()):
                yield from named

    def _affected(self) -> Iterator[int]:
        """The decisions with a proof that the changed files concern, and that the branch alters."""
        change = Change(self.now, [self.before], self.before, self.paths)
        edits = edits_of(change)
        lines = set(edits.lines())
        found = self.index.proofs_in(self.before, self.paths, lines, edits.terms())
        for _, _, proof in found:
            proof.prepare(change)
        return (row for row, _, proof in found if any(proof.changes(change)))

    def _build(self, row: int, path: str, is_named: bool, quick: bool) -> DecisionBuild:
        now, base = (None, None) if quick else (self.now, self.before)
        found = self.index.standings(row, now)
        entry = self.index.entries[row]
        build = DecisionBuild(entry, path, found, is_named, {}, {})
        commitments = [each.commitment for each in found]
        before = standings(commitments, self._answers_at_base(row, path), base)
        for (commitment, state, answer, _), old in zip(found, before, strict=True):
            results = list(self._changes(answer, old.answer))
            if state == "unverified" and answer.proofs and entry.file in self.changed:
                says = "The decision was reworded after it was verified"
                results.append(Result(answer.proofs[0], "touched", says, Place(entry.file)))
            if results:
                build.changes[commitment] = results
            if self.branch and answer.given != old.answer.given:
                cause = self._cause(answer, old, path) if state in GAPS else None
                build.answered[commitment] = cause
        return build

    def _changes(self, answer: Answer, at_base: Answer) -> Iterator[Result]:
        """What has become of an answer's proofs. One that holds is touched only by later code."""
        verified = self.at(answer.commit)
        earlier = [each for each in (self.before, verified) if not each.is_lost]
        for proof in answer.proofs:
            base = self.before if proof in at_base.proofs else None
            change = Change(self.now, earlier, base, self.paths)
            results = list(proof.changes(change))
            if not self.branch or (answer.commit != at_base.commit and not verified.is_lost):
                results = [each for each in results if not each.holds]
                if self.branch:
                    since = proof.changes(change._replace(earlier=[verified], base=verified))
                    results += [each for each in since if each.holds]
            for each in results:
                # A rule that is new on the branch does not answer for files that the base brought.
                if (
                    not self.branch
                    or each.level != "broken"
                    or each.place.path in (".", *self.paths)
                ):
                    yield each

    def _cause(self, gap: Answer, old: Standing, verification: str) -> Place | None:
        """Where the branch brought about a gap that it records. None if it only found it."""
        from kon.record.citations import find_citations

        for path, first, _, quote, *_ in find_citations(f"{gap.evidence} {gap.note}"):
            lines = self.now.lines(path) if path in self.paths else ()
            spans = places(quote, lines, first) if quote else [(first, first)]
            for start, end in spans:
                is_written = any(each.strip() in self._written for each in lines[start - 1 : end])
                if is_written and (gap.state == "differs" or old.state == "built"):
                    return Place(path, start)
        if gap.state == "missing" and gap.is_contested:
            return None
        # What was reworded, or already undone in part, may still lose a proof to this branch.
        for each in self._changes(old.answer, old.answer):
            if old.state == "built" or not each.holds:
                return each.place
        return Place(verification, gap.line) if old.state == "built" else None

    @cached_property
    def _written(self) -> Counter[str]:
        """The lines that the branch adds, apart from those that it only moves or indents."""
        now, before = (
            Counter(line.strip() for path in self.paths for line in tree.lines(path))
            for tree in (self.now, self.before)
        )
        return now - before

    def _answers_at_base(self, row: int, path: str) -> dict[str, Answer]:
        if self.branch is None:
            return {}
        if path not in self.changed:
            return self.index.answers(row)
        from kon.record.reader import parse
        from kon.record.verification import answers_in

        text = text_at(self.sources, self.branch.base, path)
        return answers_in(parse(text, path)[0]) if text else {}
