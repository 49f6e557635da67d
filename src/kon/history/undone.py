"""Where in the work tree a pinned line was changed or removed."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from kon.record.quotes import WORK_TREE
from kon.storage import git
from kon.storage.follow import Follower
from kon.text.pins import Pin

_ALIKE = 0.6
_ALIKE_ELSEWHERE = 0.8


class ChangeSite(NamedTuple):
    """The line of a change. For a removal it is the line that now stands in the gap."""

    path: str
    line: int
    is_removal: bool  # False if a line much like the pin is there


def site_of_change(pin: Pin, quote: str, now: Follower, earlier: Iterable[Follower]) -> ChangeSite:
    """Find the change by a comparison with the first of the earlier commits where the pin held.

    If there is none, as in a shallow clone, the line that is most like the quote has to do.
    """
    for then in earlier:
        if place := then.find(pin):
            path = place.path
            if now.file(path) is None:
                path = git.renamed_to(now.sources.repo, then.commit, path) or path
            old = then.sources.lines(then.commit, place.path) or ()
            new = now.sources.lines(WORK_TREE, path) or ()
            between = _in_place_of(place.first, old, new)
            site = _likeliest(path, old[place.first - 1], new, between, between.start + 1)
            return _or_moved(site, pin, old[place.first - 1], now, then)
    lines = now.sources.lines(WORK_TREE, pin.path) or ()
    site = _likeliest(pin.path, quote, lines, range(len(lines)), pin.line)
    return _or_moved(site, pin, quote, now, None)


def _or_moved(
    site: ChangeSite, pin: Pin, was: str, now: Follower, then: Follower | None
) -> ChangeSite:
    """In place of a removal, the changed line, if the code around it has gone to another file."""
    if not site.is_removal:
        return site
    for file in now.new_homes(pin):
        before = then and then.file(file.path)
        known = set(before.lines if before else ())
        numbers = file.lines_of(pin.around.definition)
        new = [number - 1 for number in numbers if file.lines[number - 1] not in known]
        if line := _most_alike(was, file.lines, new, _ALIKE_ELSEWHERE):
            return ChangeSite(file.path, line, is_removal=False)
    return site


def _in_place_of(line: int, old: Sequence[str], new: Sequence[str]) -> range:
    """The indexes of the new lines that stand where an old one stood."""
    matcher = SequenceMatcher(None, [each.strip() for each in old], [each.strip() for each in new])
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if start < line <= end and tag == "equal":
            return range(new_start + line - 1 - start, new_start + line - start)
        if start < line <= end:
            return range(new_start, new_end)
    return range(0)


def _likeliest(
    path: str, was: str, lines: Sequence[str], among: range, otherwise: int
) -> ChangeSite:
    if line := _most_alike(was, lines, among, _ALIKE):
        return ChangeSite(path, line, is_removal=False)
    return ChangeSite(path, max(1, min(otherwise, len(lines))), is_removal=True)


def _most_alike(was: str, lines: Sequence[str], among: Iterable[int], least: float) -> int | None:
    """The number of the line that is most like an old one, among those at some indexes."""
    was = was.strip()
    others = [n for n in among if lines[n].strip() != was]  # a twin is not the change
    scores = {n: SequenceMatcher(None, was[:300], lines[n].strip()[:300]).ratio() for n in others}
    best = max(scores, key=lambda n: scores[n], default=None)
    if best is None or scores[best] < least:
        return None
    return best + 1
