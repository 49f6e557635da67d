"""The commitments and pins in the index, followed into the code. No parser is loaded."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from kon.errors import notify
from kon.index.store import Index
from kon.proof import Answer, Find, Standing, standings
from kon.proof.pins import Follower, Pin
from kon.record.format import is_verification
from kon.storage.sources import GitSources
from kon.text.quotes import WORK_TREE

_LAYOUT = str.maketrans("", "", " \t\"',;")


class Pinned(NamedTuple):
    """Lines of a file that are there because of a commitment."""

    row: int  # of its record or ADR
    standing: Standing
    first: int
    last: int


def answers_of(index: Index, row: int) -> dict[str, Answer]:
    """The answers in the verification of a record or an ADR, by the commitment's key."""
    if row not in index.verifications:
        return {}
    return index.tables.answers(index.verifications[row][0])


def standings_of(index: Index, row: int, find: Find) -> list[Standing]:
    """Where each commitment of a record or an ADR stands. Empty if it is not in force."""
    row = index.original(row)
    if index.entries[row].build is None:
        return []
    return standings(index.tables.commitments(row), answers_of(index, row), find)


def warn_of_damage(index: Index, only: str = "") -> None:
    """Say which verifications cannot be read, since their commitments then look unverified."""
    for path, warning in index.damaged.items():
        if is_verification(path) and only in ("", path):
            notify(f"Warning: {warning}")


def pins_in(
    index: Index, code: Follower, paths: Iterable[str], lines: Iterable[str] = ()
) -> list[tuple[int, Pin]]:
    """The pins that may be in these files, each with the row of its record or ADR.

    They are those that were made there, and those that may have moved there. `lines` are
    those of the files that matter most, where a pin is found even under a renamed definition.
    """
    decisions = {own: row for row, (own, _) in index.verifications.items()}
    if not decisions:
        return []
    files = {path: file for path in paths if (file := code.file(path))}
    found = [each for path in files for each in index.tables.pins(path)]
    words = {path: _words("\n".join(file.lines)) for path, file in files.items()}
    for own, pin in _adrift(index, code.sources, set().union(*words.values()), lines):
        needed = _words(pin.code)
        homes = (file for path, file in files.items() if needed <= words[path])
        if pin.path not in files and any(file.find_moved(pin) for file in homes):
            found.append((own, pin))
    return [(decisions[own], pin) for own, pin in found if own in decisions]


def _adrift(
    index: Index, sources: GitSources, words: set[str], lines: Iterable[str]
) -> Iterator[tuple[int, Pin]]:
    """The pins whose file is gone, and those of these words or lines that may have left their file.

    A search of a file's bare text rules out most, at a fraction of the cost of following them.
    """

    @cache
    def bare_text(path: str) -> str:
        return _bare("\n\n".join(["", *(sources.lines(WORK_TREE, path) or ()), ""]))

    root = index.repo.root
    gone = {path for path in index.tables.pinned_paths() if not os.path.lexists(f"{root}/{path}")}
    for path in gone:
        yield from index.tables.pins(path)
    for path, line, twins in index.tables.pinned_code(words, lines):
        if path not in gone and bare_text(path).count(_bare(f"\n{line}\n")) <= twins:
            yield from index.tables.pins(path, line)


def _bare(text: str) -> str:
    return text.translate(_LAYOUT)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def pinned_in(index: Index, code: Follower, path: str) -> list[Pinned]:
    """The lines of a file that hold a commitment now, from the top down."""
    found = []
    for row in dict.fromkeys(row for row, _ in pins_in(index, code, [path])):
        for standing in standings_of(index, row, code.find):
            here = {place for place in standing.places if place and place[0] == path}
            found += [Pinned(row, standing, first, last) for _, first, last in here]
    return sorted(found, key=lambda each: each.first)


def undone_in(index: Index, code: Follower, path: str) -> Iterator[tuple[int, Standing]]:
    """The commitments with a pin that was made in a file and is undone, each with its row."""
    decisions = {own: row for row, (own, _) in index.verifications.items()}
    lost = {own for own, pin in index.tables.pins(path) if own in decisions and not code.find(pin)}
    for row in sorted(decisions[own] for own in lost):
        for standing in standings_of(index, row, code.find):
            if any(pin.path == path and not place for pin, _, place in standing.pins):
                yield row, standing
