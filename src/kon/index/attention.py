"""How far each decision is built in the work tree, and what it wants of a person."""

import os
import shlex
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from glob import glob
from itertools import chain

from kon.index.entry import Entry
from kon.index.store import Index, is_settled, settled_before, stamp
from kon.proof import Standing, build_of
from kon.proof.pins import Tree
from kon.record.format import FOLDER
from kon.reports.model import OWED, build_report, ways_to_answer


def _with_build(entry: Entry, ids: Mapping[str, list[str]], ways: list[str]) -> Entry:
    """An entry with its build, its waivers, and what it wants. `ids` are by state."""
    entry = entry._replace(
        build=build_of(ids), waived=ids.get("waived", []), all_facts=[*ids] == ["fact"]
    )
    owed = {state: ids[state] for state in OWED if state in ids}
    if not owed or entry.is_export:
        return entry
    states = " ".join(f"{state.capitalize()}: {', '.join(ids[state])}." for state in owed)
    return entry._replace(
        wanted=f"{entry.wanted or ''} {states} Mend the code, prove it anew, or waive.".lstrip(),
        commands=[*entry.commands, ways[0], ways[-2]],
    )


def checked(index: Index, entries: Mapping[int, Entry]) -> dict[int, Entry]:
    """These entries with their builds, which are kept until a file that they rest on changes."""
    repo, settled = index.repo, settled_before()

    @cache
    def mark(path: str) -> int | None:
        """It changes with a file, or for any other path with the work tree. None if it may not."""
        if path != "." and not os.path.isfile(f"{repo.root}/{path}"):  # noqa: PTH113
            return mark(".")
        names = repo.work_tree_files() if path == "." else [path]
        stamps = [stamp(f"{repo.root}/{name}") for name in names]
        seen = ascii((names, stamps, None in stamps and repo.skipped_files()))
        return zlib.crc32(seen.encode()) if all(is_settled(it, settled) for it in stamps) else None

    @cache
    def tree() -> Tree:
        from kon.storage.sources import GitSources  # it is slow to import

        mark(".")  # before any file is read, so that one that goes meanwhile is noticed
        stack.callback(index.tables.put, "checked", kept)
        return Tree(stack.enter_context(GitSources(repo)))

    found, kept = dict(entries), index.tables.get("checked") or {}
    with ExitStack() as stack:
        for row, entry in entries.items():
            if not entry.build or (own := index.original(row)) not in index.verifications:
                continue
            # No row is used twice, so these stand for one version of the two files.
            name, version = index.entries[own].id, [own, index.verifications[own][0]]
            then, marks, ids, ways = kept.get(name, (0, {}, {}, []))
            if then != version or not all(old and old == mark(path) for path, old in marks.items()):
                standings, ids = index.standings(own, tree()), defaultdict(list)
                for each in standings:
                    ids[each.state].append(each.commitment.id)
                report = build_report(standings)
                ways = ways_to_answer(name, report["commitments"])
                kept[name] = version, {path: mark(path) for path in _watched(standings)}, ids, ways
                index.tables.put("build", report, own)
            found[row] = _with_build(entry, ids, ways)
    spools = glob("*/inquiry.json", root_dir=f"{repo.private}/spool")  # noqa: PTH207
    asked = {f"{FOLDER}/{os.path.split(path)[0]}" for path in spools}
    for row, entry in found.items() if asked else ():
        if index.verification_path(row) in asked and not entry.wanted:
            status = f"kon status {shlex.quote(entry.id)}"
            found[row] = entry._replace(wanted="Its verification is unfinished.", commands=[status])
    return found


def _watched(standings: Sequence[Standing]) -> Iterator[str]:
    """Where a change may alter these. What has failed or moved may turn up in any file."""
    for result in chain.from_iterable(each.results for each in standings):
        if result.level != "trusted":
            yield from result.proof.files()
            if not result.holds or result.place.path not in result.proof.files():
                yield "."
