"""How far each decision is built in the work tree, and what it wants of a person."""

import os
import shlex
import zlib
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from kon.index.entry import Entry
from kon.index.paths import is_within
from kon.index.store import Index, is_settled, settled_before, stamp
from kon.index.tables import pack, unpack
from kon.proof import Standing, build_of
from kon.proof.pins import Tree
from kon.reports.model import OWED
from kon.storage import git
from kon.storage.repo import Repo


def with_build(entry: Entry, standings: Sequence[Standing]) -> Entry:
    """An entry with its build, its waivers, and what is wanted if it is undone or has gaps."""
    return _with_states(entry, _by_state(standings))


def _by_state(standings: Sequence[Standing]) -> dict[str, list[str]]:
    ids = defaultdict(list)
    for each in standings:
        ids[each.state].append(each.commitment.id)
    return ids


def _with_states(entry: Entry, ids: Mapping[str, list[str]]) -> Entry:
    entry = entry._replace(build=build_of(ids), waived=ids.get("waived", []))
    if entry.build not in ("undone", "gaps") or entry.is_export:
        return entry
    owed = {state: ids[state] for state in OWED if state in ids}
    states = [f"{state.capitalize()}: {', '.join(names)}." for state, names in owed.items()]
    wanted = filter(None, [entry.wanted, *states, "Mend the code and verify it, or waive."])
    name, waived = shlex.quote(entry.id), " ".join(chain(*owed.values()))
    commands = [*entry.commands, f"kon verify {name}", f"kon waive {name} {waived} -m WHY"]
    return entry._replace(wanted=" ".join(wanted), commands=commands)


def checked(index: Index, entries: Mapping[int, Entry]) -> dict[int, Entry]:
    """These entries, as `with_build` gives them. A proof is checked again if its files changed."""
    # No row is used twice, so these stand for one version of a record and of its verification.
    versions = {
        row: [index.original(row), own[0]]
        for row, entry in entries.items()
        if entry.build and (own := index.verifications.get(index.original(row)))
    }
    kept = {row: _Checked(*rest) for row, *rest in unpack(index.tables.get("checked") or pack([]))}
    marks = _Marks(index.repo)
    stale = [row for row in versions if row not in kept or kept[row].is_stale(versions[row], marks)]
    if stale:
        from kon.storage.sources import GitSources  # it is slow to import

        marks.of(["."])  # before any file is read, so that one that goes meanwhile is noticed
        with GitSources(index.repo) as sources:
            tree = Tree(sources)
            for row in stale:
                standings = index.standings(row, tree)
                paths = _watched(standings)
                kept[row] = _Checked(versions[row], paths, marks.of(paths), _by_state(standings))
        current = [(row, *each) for row, each in kept.items() if row in index.entries]
        index.tables.put("checked", pack(current))
    return {**entries, **{row: _with_states(entries[row], kept[row].ids) for row in versions}}


class _Checked(NamedTuple):
    """The states that a decision's commitments had, and all that those depended on."""

    version: list[int]
    paths: list[str]
    mark: int | None
    ids: dict[str, list[str]]

    def is_stale(self, version: list[int], marks: "_Marks") -> bool:
        return self.mark is None or (self.version, self.mark) != (version, marks.of(self.paths))


def _watched(standings: Sequence[Standing]) -> list[str]:
    """Where a change may alter these. What has failed or moved may turn up in any file."""
    paths: set[str] = set()
    for standing in standings:
        for result in standing.results:
            if result.level != "trusted":
                own = list(result.proof.files())
                paths.update(own)
                if not (result.holds and is_within(result.place.path, own)):
                    paths.add(".")
    return sorted(paths)


class _Marks:
    """Numbers that change whenever some files or folders of the work tree do."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._settled = settled_before()
        self._of_file = cache(self._mark_file)
        self._of_path = cache(self._mark_path)

    def of(self, paths: Iterable[str]) -> int | None:
        """None if one of them has changed too recently to tell."""
        return _together(map(self._of_path, paths))

    def _mark_path(self, path: str) -> int | None:
        inside: Sequence[str] = ()
        if path == ".":
            return _together(map(self._of_file, self._files))
        if not os.path.isfile(f"{self._repo.root}/{path}"):  # noqa: PTH113
            inside = self._files[bisect(self._files, f"{path}/") : bisect(self._files, f"{path}0")]
        return _together(map(self._of_file, inside or [path]))

    def _mark_file(self, path: str) -> int | None:
        mark = stamp(f"{self._repo.root}/{path}") or self._skipped.get(path)
        return zlib.crc32(ascii((path, mark)).encode()) if is_settled(mark, self._settled) else None

    @cached_property
    def _files(self) -> list[str]:
        return sorted(git.work_tree_files(self._repo))

    @cached_property
    def _skipped(self) -> dict[str, str]:
        return git.skipped_files(self._repo)


def _together(marks: Iterable[int | None]) -> int | None:
    every = tuple(marks)
    return None if None in every else hash(every)
