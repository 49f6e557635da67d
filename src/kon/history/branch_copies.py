"""Follows each debate through a branch's commits, across renames and deletions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kon.history.branch import Branch, snapshot_at
from kon.history.snapshot import Snapshot, snapshot_of
from kon.record import names
from kon.storage import catalog, git, records
from kon.storage.sources import GitSources

_ALL = -1  # as git's limit on a number of commits


class BranchCopies(NamedTuple):
    """Every copy of a record that the branch's base or one of its commits holds, oldest first."""

    kept: Mapping[str, list[Snapshot]]  # by the path that the debate has now
    deleted: list[list[Snapshot]]  # those of each debate that is gone


def copies_on(branch: Branch, sources: GitSources) -> BranchCopies:
    """Read the copies of each record that the branch changes, or changed at some commit."""
    repo = sources.repo
    commits = f"{branch.base}..HEAD"
    present = catalog.record_paths(repo)
    ever_changed = git.paths_changed_in(repo, commits, names.FOLDER)
    paths = sorted({*branch.touched(present), *filter(names.identify, ever_changed)})
    current = {
        path: snapshot_of(records.load(repo, path).text, path) for path in paths if path in present
    }
    kept: dict[str, list[Snapshot]] = {path: [] for path in current}
    deleted = defaultdict(list)
    for copy, is_unbroken in _oldest_first(branch, paths, sources):
        path = copy.record.path
        if not (is_unbroken and path in current):
            path = _same_debate(copy, current)
        if not path:
            deleted[copy.record.path, copy.record.settings.created].append(copy)
        elif not kept[path] or kept[path][-1].text != copy.text:
            kept[path].append(copy)
    return BranchCopies(kept, list(deleted.values()))


def _oldest_first(
    branch: Branch, paths: list[str], sources: GitSources
) -> Iterator[tuple[Snapshot, bool]]:
    """Yield each copy of these files, and whether its file was in every later commit."""
    commits = f"{branch.base}..HEAD"
    newest_first = git.commits_changing(sources.repo, names.FOLDER, commits, _ALL)
    age = {commit: index for index, commit in enumerate([*newest_first, branch.base])}
    found = []
    for path in paths:
        is_unbroken = True
        for commit in [*git.commits_changing(sources.repo, path, commits, _ALL), branch.base]:
            if copy := snapshot_at(sources, commit, path):
                found.append((age.get(commit, 0), copy, is_unbroken))
            else:
                is_unbroken = False
    for _, copy, is_unbroken in sorted(found, key=lambda each: -each[0]):
        yield copy, is_unbroken


def _same_debate(copy: Snapshot, current: Mapping[str, Snapshot]) -> str:
    """Return the path at which the copy's debate is now, or "" if it is gone."""
    own_path_first = sorted(current, key=lambda path: path != copy.record.path)
    marks = _marks(copy)
    return next((path for path in own_path_first if marks & _marks(current[path])), "")


def _marks(copy: Snapshot) -> set[str]:
    """Return what tells a debate from others, whatever its file is called."""
    record = copy.record
    marks = {f"{record.settings.created} {record.title}"}
    for turn in record.turns:
        if turn.id:
            marks.add(turn.id)
        elif turn.challenges:
            marks.add(turn.source)
    return marks
