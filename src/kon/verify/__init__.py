"""What the work tree, or a branch, does to the commitments of the decisions in force."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from kon.history.branch import Branch, branch_from, text_at
from kon.index.builds import answers_of, pins_in, standings_of, warn_of_damage
from kon.index.entry import Entry
from kon.index.paths import debates_in
from kon.index.store import Index, query
from kon.proof import GAPS, WAYS, Answer, Standing, standings, ways_to_answer
from kon.proof.pins import ChangeSite, Follower, Pin, site_of_change
from kon.record.finding import Finding, Severity
from kon.record.format import FOLDER
from kon.reports.model import commitment_report, verdict
from kon.storage import git
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.quotes import WORK_TREE
from kon.text.strings import one_line, shorten

# What the work tree, or a branch, builds and undoes of the decisions in force.
#
# With a warm index and no change in `.kon/`, this loads no parser.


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
        from kon.record.reader import parse
        from kon.record.verification import answers_in

        text = text_at(self.sources, commit, path)
        if not text:
            return {}
        return answers_in(parse(text, path)[0])


# The two rules that hold the code to a decision: `unbuilt` and `commitment-undone`.

_MOST_QUOTES = 3


def findings(build: DecisionBuild, *, on_branch: bool, require_built: bool) -> Iterator[Finding]:
    """What `kon check` says of one decision. After its first line, a message has lines to paste."""
    severity: Severity = "error" if require_built else "warning"
    by_file = defaultdict(list)
    for undone in build.undone:
        by_file[undone.site.path].append(undone)
    for path, lost in by_file.items():
        site, sentence = undoing(lost)
        sentence += f" The decision is {build.entry.id}."
        message = _with_ways(sentence, build, [each.standing for each in lost])
        yield Finding("commitment-undone", message, site.line, path, severity)
    if not build.counts:
        return
    name = build.entry.id
    gaps = [each for each in build.standings if each.state in GAPS]
    for gap in gaps:
        level = severity
        if on_branch and gap.state == "missing" and gap.commitment.id not in build.built_at_base:
            level = "warning"  # a plan may take several pull requests
        sentence = f"In {name}, {gap.commitment.named}, {verdict(commitment_report(gap))}"
        message = _with_ways(sentence, build, gaps)
        yield Finding("unbuilt", message, gap.answer.line, build.verification, level)
    unverified = [each.commitment.id for each in build.standings if each.state == "unverified"]
    if unverified and build.is_named:
        sentence = f"This branch builds {name}, and leaves {', '.join(unverified)} unverified."
        message = f"{sentence}\n  {ways_to_answer(name, unverified)[0]}"
        yield Finding("unbuilt", message, 1, build.entry.path, severity)


def undoing(lost: Sequence[Undone]) -> tuple[ChangeSite, str]:
    """The chief change among the undone pins of one file, and what they undo, objections first.

    Such as: This removes `cap = 10`, which answered C1, "The cache has no size limit".
    """
    lost = sorted(lost, key=lambda each: (not each.standing.commitment.objection, each.site.line))
    by_commitment = defaultdict(list)
    for each in lost:
        by_commitment[each.standing.commitment].append(each)
    sentences = []
    for commitment, own in by_commitment.items():
        verb = "removes" if all(each.site.is_removal for each in own) else "changes"
        quotes = list(dict.fromkeys(f"`{shorten(each.quote, 100)}`" for each in own))
        code = " and ".join(quotes[:_MOST_QUOTES])
        if len(quotes) > _MOST_QUOTES:
            code += " and more"
        role = "answered" if commitment.objection else "built"
        sentences.append(f"This {verb} {code}, which {role} {commitment.named}.")
    return lost[0].site, " ".join(sentences)


def _with_ways(sentence: str, build: DecisionBuild, gaps: Sequence[Standing]) -> str:
    ids = list(dict.fromkeys(each.commitment.id for each in gaps))
    ways = "".join(f"\n    {way}" for way in ways_to_answer(build.entry.id, ids))
    return f"{one_line(sentence)}\n  {WAYS}{ways}"
