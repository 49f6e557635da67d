"""Follow the code that a record cited, from the version that its writer saw to the work tree."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from kon.index.entry import Evidence
from kon.index.paths import Mention, Quoted, last_name
from kon.proof.pins import Pin, Tree
from kon.storage.sources import GitSources
from kon.text.quotes import WORK_TREE, Place, places


class Origin(NamedTuple):
    """The lines that a citation meant: those of its quote, if it has one."""

    commit: str
    place: Place


class _Change(NamedTuple):
    """How often a file had a quote at a commit and has it now, and the lines that it has lost."""

    before: int
    after: int
    lost: set[str]


class QuoteChecker:
    """Finds cited lines as they were and as they are. `record` is the path of the citing record."""

    def __init__(self, sources: GitSources) -> None:
        self.sources = sources
        self.code = Tree(sources)
        self.origin = cache(self._origin)
        self.now = cache(self._now)
        self._change = cache(self._compare)
        self._name_of = cache(self._find_name)
        self._code_at = cache(lambda commit: Tree(sources, commit))

    def evidence(self, mentions: Iterable[Mention], record: str) -> list[Evidence]:
        """Check each distinct quote among these mentions."""
        quoted = {(each.path, each.first, each.quote): each for each in mentions if each.quote}
        checked = (self.check(cited, record) for cited in quoted.values())
        return [evidence for evidence in checked if evidence]

    def check(self, cited: Mention, record: str) -> Evidence | None:
        """What has become of a quote. None if its path was never a file."""
        path = self._name_of(cited.path)
        if path is None:
            return None
        found = Evidence(
            path=cited.path, line=cited.first, quote=cited.quote, now=None, state="gone"
        )
        if now := self.now(cited, record):
            found["now"] = f"{now.path}:{now.first}"
            found["state"] = "moved"
            if f"/{now.path}".endswith(f"/{cited.path}") and _overlaps(now, cited):
                found["state"] = "holds"
        elif self.sources.lines(WORK_TREE, path) is not None:
            found["state"] = "changed"
        return found

    def may_have_moved(self, cited: Quoted, to: str) -> bool:
        """Whether cited code could have left its file for another. It is quicker than `now`.

        Common code is cited in many files, and following each citation would be slow.
        """
        if not cited.commit:
            return True
        target = self._change(cited.commit, to, cited.quote)
        if 0 < target.before == target.after and not target.lost:
            return False  # all that it has of the quote was there already
        own = self._change(cited.commit, cited.path, cited.quote)
        if not 0 < own.before <= own.after:
            return True
        return not own.lost.isdisjoint(map(str.strip, self.sources.lines(WORK_TREE, to) or ()))

    def _compare(self, commit: str, path: str, quote: str) -> _Change:
        then = self.sources.lines(commit, path) or ()
        now = self.sources.lines(WORK_TREE, path) or ()
        lost = set(map(str.strip, then)).difference(map(str.strip, now))
        return _Change("\n".join(then).count(quote), "\n".join(now).count(quote), lost)

    def _now(self, cited: Mention, record: str) -> Place | None:
        """Where the cited lines are in the work tree. None if they changed, or cannot be told."""
        origin = self.origin(cited, record)
        if origin is None:
            return None
        commit, then = origin
        old, new = (self.sources.lines(each, then.path) or () for each in (commit, WORK_TREE))
        if old[: then.last] == new[: then.last]:  # whatever has changed lies below them
            return then
        found = [self._follow(pin, commit) for pin in self._code_at(commit).pins(*then)]
        kept = [place for place in found if place]
        if not kept or len(kept) < len(found):
            return None
        return kept[0]._replace(last=max(each.last for each in kept if each.path == kept[0].path))

    def _follow(self, pin: Pin, commit: str) -> Place | None:
        file = self.code.file(self._name_of(pin.path) or pin.path)
        if file and (span := file.find(pin)):
            return Place(file.path, *span)
        if file and file.defines(pin.around.definition):
            return None
        # The search of an old commit is slow, so it waits until there is a move to confirm.
        if self.code.find_moved(pin) is None:
            return None
        return self.code.find_moved(self._code_at(commit).with_copies(pin))

    def _origin(self, cited: Mention, record: str) -> Origin | None:
        """The version of the file that the citation was written for, if that can be told."""
        if self.sources.has_commit(cited.commit) and (own := self._matches(cited, cited.commit)):
            return own[0]
        # A typed turn names no commit, and a squash drops one. Try those around the record's own.
        commits = self.sources.history(record)[0][::-1]
        if not cited.quote:
            return self._agreed(cited, commits[:2])
        versions = [self._matches(cited, commit) for commit in (*commits, WORK_TREE)]
        at_its_line = [each[0] for each in versions if each and _overlaps(each[0].place, cited)]
        without_twin = [each[0] for each in versions if len(each) == 1]
        return next(iter(at_its_line + without_twin), None)

    def _agreed(self, cited: Mention, commits: Iterable[str]) -> Origin | None:
        """With no quote to go by, the cited lines must read the same in each of these commits."""
        origins = [each for commit in commits for each in self._matches(cited, commit)]
        texts = {
            tuple((self.sources.lines(commit, place.path) or ())[place.first - 1 : place.last])
            for commit, place in origins
        }
        if len(texts) != 1:
            return None
        return origins[-1]

    def _matches(self, cited: Mention, commit: str) -> list[Origin]:
        """The lines of one commit that a citation could mean, the nearest first."""
        paths = [cited.path]
        if self.sources.lines(commit, cited.path) is None:
            paths = list(self.sources.ending_in(cited.path, commit))
        if not paths and commit == WORK_TREE:
            paths = [self._name_of(cited.path) or cited.path]
        found = []
        for path in paths:
            lines = self.sources.lines(commit, path) or ()
            if cited.quote:
                found += [Place(path, *span) for span in places(cited.quote, lines)]
            elif len(paths) == 1 and 1 <= cited.first <= cited.last <= len(lines):
                found.append(Place(path, cited.first, cited.last))
        found.sort(key=lambda place: (not _overlaps(place, cited), abs(place.first - cited.first)))
        return [Origin(commit, place) for place in dict.fromkeys(found)]

    def _find_name(self, cited: str) -> str | None:
        """The path that a cited file has now, or had last."""
        if self.sources.lines(WORK_TREE, cited) is not None:
            return cited
        if len(ending := self.sources.ending_in(cited)) == 1:
            return ending[0]
        if name := last_name(self.sources.repo, cited):
            return name
        # A shallow clone has no memory of a deleted file.
        return cited if "/" in cited else None


def _overlaps(place: Place, cited: Mention) -> bool:
    return place.first <= cited.last and cited.first <= place.last
