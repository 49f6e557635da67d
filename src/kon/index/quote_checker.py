"""Follow the code that a record cited, from the version that its writer saw to the work tree."""

from functools import cache, partial
from typing import NamedTuple

from kon.index.entry import Evidence, State
from kon.index.paths import Mention, Quoted, last_name
from kon.proof.pins import Pin, Tree
from kon.storage.sources import GitSources
from kon.text.quotes import WORK_TREE, Place, places


class Origin(NamedTuple):
    """The lines that a citation meant: those of its quote, if it has one."""

    commit: str
    place: Place


class QuoteChecker:
    """Finds cited lines as they were and as they are. `record` is the path of the citing record."""

    def __init__(self, sources: GitSources) -> None:
        self.sources = sources
        self.code = Tree(sources)
        self.origin = cache(self._origin)
        self.now = cache(self._now)
        self._change = cache(self._compare)
        self._name_of = cache(self._find_name)
        self._code_at = cache(partial(Tree, sources))

    def check(self, cited: Mention, record: str) -> Evidence | None:
        """What has become of a quote. None if its path was never a file."""
        path = self._name_of(cited.path)
        if path is None:
            return None
        now = self.now(cited, record)
        if now:
            is_in_place = f"/{now.path}".endswith(f"/{cited.path}") and _overlaps(now, cited)
            state: State = "holds" if is_in_place else "moved"
        else:
            state = "changed" if self.code.file(path) else "gone"
        return Evidence(
            path=cited.path, line=cited.first, quote=cited.quote, now=now and now.start, state=state
        )

    def may_have_moved(self, cited: Quoted, to: str) -> bool:
        """Whether cited code could have left its file for another. It is quicker than `now`.

        Common code is cited in many files, and following each citation would be slow.
        """
        if not cited.commit:
            return True
        before, after, lost = self._change(cited.commit, to, cited.quote)
        if 0 < before == after and not lost:
            return False  # all that it has of the quote was there already
        before, after, lost = self._change(cited.commit, cited.path, cited.quote)
        return not (0 < before <= after and lost.isdisjoint(map(str.strip, self.code.lines(to))))

    def _compare(self, commit: str, path: str, quote: str) -> tuple[int, int, set[str]]:
        """How often a file had a quote at a commit and has it now, and the lines that it lost."""
        then, now = self._code_at(commit).lines(path), self.code.lines(path)
        lost = set(map(str.strip, then)).difference(map(str.strip, now))
        return "\n".join(then).count(quote), "\n".join(now).count(quote), lost

    def _now(self, cited: Mention, record: str) -> Place | None:
        """Where the cited lines are in the work tree. None if they changed, or cannot be told."""
        origin = self.origin(cited, record)
        if origin is None:
            return None
        old, then = self._code_at(origin.commit), origin.place
        if old.lines(then.path)[: then.last] == self.code.lines(then.path)[: then.last]:
            return then  # whatever has changed lies below them
        found = [self._follow(pin, old) for pin in old.file(then.path).pins(*then[1:])]
        kept = [place for place in found if place]
        if not kept or len(kept) < len(found):
            return None
        return kept[0]._replace(last=max(each.last for each in kept if each.path == kept[0].path))

    def _follow(self, pin: Pin, old: Tree) -> Place | None:
        file = self.code.file(self._name_of(pin.path) or pin.path)
        if place := file.find(pin):
            return place
        if file.defines(pin.around.definition):
            return None
        # The search of an old commit is slow, so it waits until there is a move to confirm.
        return self.code.find_moved(pin) and self.code.find_moved(old.with_copies(pin))

    def _origin(self, cited: Mention, record: str) -> Origin | None:
        """The version of the file that the citation was written for, if that can be told."""
        if self.sources.has_commit(cited.commit) and (own := self._matches(cited, cited.commit)):
            return own[0]
        # A typed turn names no commit, and a squash drops one. Try those around the record's own.
        commits = self.sources.history(record)[0][::-1]
        if not cited.quote:  # with nothing to go by, the lines must read the same in both
            origins = [each for commit in commits[:2] for each in self._matches(cited, commit)]
            texts = {
                tuple(self._code_at(commit).lines(path)[first - 1 : last])
                for commit, (path, first, last) in origins
            }
            return origins[-1] if len(texts) == 1 else None
        versions = [self._matches(cited, commit) for commit in (*commits, WORK_TREE)]
        at_its_line = [each[0] for each in versions if each and _overlaps(each[0].place, cited)]
        without_twin = [each[0] for each in versions if len(each) == 1]
        return next(iter(at_its_line + without_twin), None)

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
        # A shallow clone has no memory of a deleted file.
        return last_name(self.sources.repo, cited) or (cited if "/" in cited else None)


def _overlaps(place: Place, cited: Mention) -> bool:
    return place.first <= cited.last and cited.first <= place.last
