"""What the work tree, or a branch, does to the commitments of the decisions in force.

With a warm index and no change in `.kon/`, this loads no parser.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from kon.history.branch import Branch, text_at
from kon.index.entry import Entry
from kon.index.paths import debates_in
from kon.index.store import Index, query
from kon.proof import GAPS, WAYS, Answer, Commitment, Standing, standings, ways_to_answer
from kon.proof.base import FAILED, Change, Result
from kon.proof.pins import Tree
from kon.record.finding import Finding, Severity
from kon.record.format import FOLDER
from kon.reports.model import commitment_report, verdict
from kon.storage import git
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.quotes import Place
from kon.text.strings import one_line, shorten

_MOST_QUOTES = 3


class Undoing(NamedTuple):
    """What the changes in one file do to a decision's proofs."""

    place: Place  # of the chief change
    sentence: str  # such as: This removes `cap = 10`, which answered C1, "It has no limit".
    ids: list[str]  # of the commitments


class DecisionBuild(NamedTuple):
    """How far one decision is built."""

    entry: Entry
    verification: str  # its path; empty if there is none
    standings: list[Standing]
    undone: list[Undoing]  # on a branch, only what the branch does
    is_named: bool  # by a code commit of the branch
    counts: bool  # False if the branch neither names it nor changes its verification
    built_at_base: set[str]  # the IDs of those gaps that were built at the merge base


def survey(repo: Repo, branch: Branch | None, only: set[str] | None = None) -> list[DecisionBuild]:
    """The decisions that a branch builds or undoes. With no branch, all that are verified.

    `only` narrows them to those whose own file or verification is at one of these paths.
    """
    with GitSources(repo) as sources:
        return query(repo, lambda index: list(_Survey(index, sources, branch).decisions(only)))


class _Survey:
    """Checks the proofs in the index against the work tree, and a merge base if there is one."""

    def __init__(self, index: Index, sources: GitSources, branch: Branch | None) -> None:
        self.index = index
        self.sources = sources
        self.branch = branch
        self.at = cache(partial(Tree, sources))
        self.now = Tree(sources)
        self.before = self.at(branch.base if branch else git.commit_id(index.repo))
        changed = branch.changed if branch else ()
        self.paths = sorted(path for path in changed if not path.startswith(f"{FOLDER}/"))

    def decisions(self, only: set[str] | None) -> Iterator[DecisionBuild]:
        verified = {row: path for row, (_, path) in self.index.verifications.items()}
        named: set[int] = set()
        counted = looked_at = set(verified)
        if self.branch:
            self.index.warn_of_damage()
            named = set(self._named())
            counted = named | {row for row in verified if verified[row] in self.branch.changed}
            looked_at = counted.union(self._affected())
        for row, entry in self.index.entries.items():
            path = verified.get(row, "")
            if entry.build and row in looked_at and (only is None or only & {entry.path, path}):
                build = self._build(row, path, row in named, row in counted)
                if build.counts or build.undone:
                    yield build

    def _named(self) -> Iterator[int]:
        """The decisions that are named by a commit that changes more than records and ADRs."""
        for message, paths in git.code_commits(self.index.repo, f"{self.before.commit}..HEAD"):
            rows = map(self.index.row_named, debates_in(message))
            named = [self.index.original(row) for row in rows if row is not None]
            if named and set(paths).difference(each.path for each in self.index.entries.values()):
                yield from named

    def _affected(self) -> Iterator[int]:
        """The decisions with a proof that the changed files concern, and that the branch alters."""
        removed = (
            line
            for path in self.paths
            for line in set(self.before.lines(path)).difference(self.now.lines(path))
        )
        change = Change(self.now, [self.before], self.before, self.paths)
        for row, proof in self.index.proofs_in(self.before, self.paths, removed):
            if any(proof.changes(change)):
                yield row

    def _build(self, row: int, path: str, is_named: bool, counts: bool) -> DecisionBuild:
        found = self.index.standings(row, self.now)
        answers = self._answers_at_base(row, path)
        inherited = [proof for answer in answers.values() for proof in answer.proofs]
        by_file = defaultdict(list)
        for commitment, _, answer, results in found:
            earlier = [each for each in (self.before, self.at(answer.commit)) if not each.is_lost]
            for proof, *_ in results:
                base = self.before if proof in inherited else None
                for result in proof.changes(Change(self.now, earlier, base, self.paths)):
                    by_file[result.place.path].append((commitment, result))
        undone = list(map(_undoing, by_file.values()))
        gaps = [each.commitment for each in found if each.state in GAPS]
        before = standings(gaps, answers, self.before)
        built = {each.commitment.id for each in before if each.state == "built"}
        return DecisionBuild(self.index.entries[row], path, found, undone, is_named, counts, built)

    def _answers_at_base(self, row: int, path: str) -> dict[str, Answer]:
        if self.branch is None:
            return {}
        if path not in self.branch.changed:
            return self.index.answers(row)
        from kon.record.reader import parse
        from kon.record.verification import answers_in

        text = text_at(self.sources, self.branch.base, path)
        return answers_in(parse(text, path)[0]) if text else {}


def _undoing(lost: list[tuple[Commitment, Result]]) -> Undoing:
    """Say what the changes in one file undo, objections first."""
    lost.sort(key=lambda each: (not each[0].objection, each[1].place))
    by_commitment = defaultdict(list)
    for commitment, result in lost:
        by_commitment[commitment].append(result)
    sentences = []
    for commitment, results in by_commitment.items():
        levels = {each.level for each in results}
        verb = next((FAILED[level] for level in FAILED if level in levels), "touches")
        quotes = list(dict.fromkeys(f"`{shorten(each.code, 100)}`" for each in results))
        if len(quotes) > _MOST_QUOTES:
            quotes[_MOST_QUOTES:] = ["more"]
        role = "answered" if commitment.objection else "built"
        sentences.append(f"This {verb} {' and '.join(quotes)}, which {role} {commitment.named}.")
    return Undoing(lost[0][1].place, " ".join(sentences), [each.id for each in by_commitment])


def findings(build: DecisionBuild, *, on_branch: bool, require_built: bool) -> Iterator[Finding]:
    """What `kon check` says of one decision. After its first line, a message has lines to paste."""
    severity: Severity = "error" if require_built else "warning"
    name = build.entry.id
    for place, sentence, ids in build.undone:
        message = _with_ways(f"{sentence} The decision is {name}.", name, ids)
        yield Finding("commitment-undone", message, place.first, place.path, severity)
    if not build.counts:
        return
    gaps = [each for each in build.standings if each.state in GAPS]
    for gap in gaps:
        level = severity
        if on_branch and gap.state == "missing" and gap.commitment.id not in build.built_at_base:
            level = "warning"  # a plan may take several pull requests
        sentence = f"In {name}, {gap.commitment.named}, {verdict(commitment_report(gap))}"
        message = _with_ways(sentence, name, [each.commitment.id for each in gaps])
        yield Finding("unbuilt", message, gap.answer.line, build.verification, level)
    unverified = [each.commitment.id for each in build.standings if each.state == "unverified"]
    if unverified and build.is_named:
        sentence = f"This branch builds {name}, and leaves {', '.join(unverified)} unverified."
        message = f"{sentence}\n  {ways_to_answer(name, unverified)[0]}"
        yield Finding("unbuilt", message, 1, build.entry.path, severity)


def _with_ways(sentence: str, name: str, ids: Sequence[str]) -> str:
    return "\n    ".join([f"{one_line(sentence)}\n  {WAYS}", *ways_to_answer(name, ids)])
