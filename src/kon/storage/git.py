"""The git commands that read a repository, each as a named function.

Queries import this module, so it imports little. A function raises GitError when git fails, so an
empty answer is a true one. Commands that write are in `commit.py`.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from kon.errors import GitError
from kon.record.format import FOLDER
from kon.storage.repo import Repo, literal, output_of

_OUTSIDE_RECORDS = f":(exclude){FOLDER}"
_BLAMED_COMMIT = re.compile(r"^(?!0{40})([0-9a-f]{40,64}) \d", re.MULTILINE)
# `git blame` has one exit code for every failure. These mean that no commit wrote the lines.
_NOTHING_TO_BLAME = r"no such path|has only \d+ line|Cannot lstat|unsupported file type|-L invalid"
_RENAMES = ("-z", "-M", "--name-status", "--diff-filter=R")
_UNIGNORED = ("ls-files", "-zco", "--exclude-standard", "--", _OUTSIDE_RECORDS)
GREP = ("grep", "-I", "-z", "--no-column", "--no-recurse-submodules")  # 1 means no match


class Commit(NamedTuple):
    id: str
    date: str
    author: str
    subject: str
    message: str


class Change(NamedTuple):
    """A commit that changed some paths."""

    commit: str
    message: str
    adds_file: bool


class Rename(NamedTuple):
    commit: str  # `HEAD` for a rename that is only staged
    old: str
    new: str


# Commits and branches


def commit_id(repo: Repo, name: str = "HEAD") -> str:
    """The full ID of the commit that a branch, a tag or a short ID names."""
    return repo.git("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}", ok=[1])


def has_branch(repo: Repo, name: str) -> bool:
    return bool(commit_id(repo, f"refs/heads/{name}"))


def default_branches(repo: Repo) -> list[str]:
    """The default branch of each remote, such as `main`."""
    return repo.git("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD").split()


def remotes(repo: Repo) -> list[str]:
    return repo.git("remote").split()


def remote_url(repo: Repo, name: str) -> str:
    """A remote's URL, which may hold credentials."""
    return repo.git("remote", "get-url", "--", name)


def merge_base(repo: Repo, commit: str) -> str:
    """The newest commit that HEAD and this one have in common, if any."""
    return repo.history("merge-base", commit, "HEAD", ok=[1])


def commits_since(repo: Repo, commit: str) -> int:
    """How many commits HEAD is ahead of this one."""
    return int(repo.history("rev-list", "--count", f"{commit}..HEAD") or 0)


def is_shallow(repo: Repo) -> bool:
    return bool(shallow_edge(repo))


def shallow_edge(repo: Repo) -> list[str]:
    """The commits whose parents a shallow clone lacks. Each seems to have written every file."""
    place = repo.git("rev-parse", "--git-path", "shallow")
    try:
        with open(os.path.join(repo.root, place), encoding="ascii") as file:  # noqa: PTH118, PTH123
            return file.read().split()
    except FileNotFoundError:
        return []


# Files


def work_tree_files(repo: Repo) -> list[str]:
    """Every file outside `.kon/` that git does not ignore, tracked or not."""
    return repo.paths(*_UNIGNORED)


@contextmanager
def listing_files(repo: Repo, suffixes: Sequence[str]) -> Iterator[Callable[[], list[str]]]:
    """Start to list the `work_tree_files` with these endings, and yield a function to get them.

    The caller can do other work while git runs.
    """
    with repo.start(*_UNIGNORED, *(f":(icase)*{suffix}" for suffix in suffixes)) as process:
        yield lambda: output_of(process, "ls-files").split("\0")


def is_sparse(repo: Repo) -> bool:
    """Whether this may be a sparse checkout. It starts no process."""
    return os.path.exists(f"{repo.git_dir}/info/sparse-checkout")  # noqa: PTH110


def skipped_files(repo: Repo, *under: str) -> dict[str, str]:
    """The tracked files that a sparse checkout leaves out, each with its mode and blob."""
    if not is_sparse(repo):
        return {}
    entries = repo.entries("ls-files", "-z", "-t", "--stage", "--", *literal(under))
    return {path: details for path, details in entries.items() if details.startswith("S")}


def unmerged_files(repo: Repo, folder: str) -> set[str]:
    """The files under a folder that have a merge conflict."""
    return set(repo.entries("ls-files", "-z", "--unmerged", "--", folder))


def files_at(repo: Repo, commit: str, folder: str) -> frozenset[str]:
    """The files that a commit has under a folder."""
    return frozenset(repo.entries("ls-tree", "-rz", commit, "--", folder))


def submodules_at(repo: Repo, commit: str) -> dict[str, str]:
    """The folder of each submodule that a commit has, with the submodule's own commit."""
    entries = repo.entries("ls-tree", "-rdz", commit)
    return {path: details.split()[2] for path, details in entries.items() if "commit" in details}


def exists_at(repo: Repo, commit: str, path: str) -> bool:
    """Whether a commit has this file or folder."""
    return bool(commit and repo.git("ls-tree", commit, "--", *literal([path])))


def changed_since(repo: Repo, commit: str) -> frozenset[str]:
    """The files that differ from a commit, committed or not, new ones too."""
    tracked = repo.paths("diff", "--name-only", "--no-renames", "-z", commit, "--")
    return frozenset(tracked + repo.paths("ls-files", "-zo", "--exclude-standard"))


def has_uncommitted_code(repo: Repo) -> bool:
    """Whether a tracked file outside `.kon/` has changes that are not committed."""
    return bool(repo.git("status", "--porcelain", "-uno", "--", ".", _OUTSIDE_RECORDS))


def is_ignored(repo: Repo, path: str) -> bool:
    return bool(repo.git("check-ignore", "--", f"./{path}", ok=[1]))


def files_with_words(repo: Repo, words: Sequence[str], commit: str) -> list[str]:
    """The text files outside `.kon/` that hold all the words. No commit means the work tree."""
    patterns = [f"-e{word}" for word in words]
    where = (commit or "--untracked", "--", _OUTSIDE_RECORDS)
    found = repo.paths(*GREP, "-lF", "--all-match", *patterns, *where, ok=[1])
    return [path.removeprefix(f"{commit}:") for path in found]


def grep(repo: Repo, pattern: str, folder: str) -> Iterator[tuple[str, int, str]]:
    """The path, number and text of each line under a folder that matches, whatever its case."""
    where = ("--untracked", "--", *literal([folder]), _OUTSIDE_RECORDS)
    output = repo.git(*GREP, "-inEe", pattern, *where, ok=[1])
    for path, number, text in re.findall(r"([^\0]+)\0(\d+)\0([^\n]*)\n?", output):
        yield path, int(number), text


# History


def all_commits(repo: Repo) -> list[Commit]:
    """HEAD's whole history, oldest first."""
    log = repo.history("log", "-z", "--reverse", "--format=%H%n%as%n%an%n%s%n%B")
    return [Commit(*entry.split("\n", 4)) for entry in log.split("\0") if entry]


def code_commits(repo: Repo, commits: str) -> Iterator[tuple[str, list[str]]]:
    """The message of each commit in a range that changes files outside `.kon/`, and those files."""
    options = ("--no-merges", "--full-history", "--name-only")
    for _, message, paths in _log(repo, *options, commits, "--", ".", _OUTSIDE_RECORDS):
        yield message, paths.strip("\n").split("\n")


def message_of(repo: Repo, commit: str) -> str:
    return repo.git("log", "-1", "--format=%B", commit)


def commits_changing(repo: Repo, path: str, commits: str, limit: int) -> list[str]:
    """The commits of a range that changed a path, on either side of a merge, newest first."""
    options = ("--full-history", "--topo-order", f"--max-count={limit}")
    return repo.history("rev-list", *options, commits, "--", *literal([path])).split()


def paths_changed_in(repo: Repo, commits: str, folder: str) -> set[str]:
    """The files under a folder that any commit of a range changed, even if a later one undid it."""
    options = ("--full-history", "--no-renames", "--name-only", "--format=", "-z")
    return set(repo.paths("log", *options, commits, "--", folder))


def first_author(repo: Repo, path: str) -> str:
    """The name of whoever added a file, under any of its names."""
    log = ("log", "--follow", "--diff-filter=A", "--format=%aN", "--", *literal([path]))
    return repo.history(*log).partition("\n")[0]


def changes_to(repo: Repo, paths: Sequence[str], starts: Sequence[str]) -> Iterator[Change]:
    """The commits that changed these files or folders, from the `starts` back, newest first."""
    for commit, message, statuses in _log(repo, "--name-status", *starts, "--", *literal(paths)):
        yield Change(commit, message, "\nA\t" in statuses)


def _log(repo: Repo, *args: str) -> Iterator[tuple[str, str, str]]:
    """Each commit's ID and message, and the list of its files that `args` ask for."""
    fields = repo.history("log", "--no-renames", "--format=%x00%H%x00%B%x00", *args).split("\0")
    return zip(fields[1::3], fields[2::3], fields[3::3], strict=True)


def blame(repo: Repo, path: str, first: int, last: int, *options: str) -> list[str]:
    """The commits that wrote these lines. Reindenting or moving a line is not writing it."""
    command = ("blame", "--porcelain", "--no-textconv", "-w", "-M", f"-L{first},{last}")
    try:
        output = repo.history(*command, *options, "--", path)
    except GitError as error:
        if re.search(_NOTHING_TO_BLAME, str(error)):
            return []
        if options:
            raise
        # A `blame.ignoreRevsFile` that is set for every repository is missing from most.
        return blame(repo, path, first, last, "--no-ignore-revs-file")
    return list(dict.fromkeys(_BLAMED_COMMIT.findall(output)))


def renames_in(repo: Repo, commits: Sequence[str]) -> list[Rename]:
    """The files that these commits renamed."""
    if not any(commits):
        return []
    asked = "\n".join([*commits, ""])
    return _read_renames(repo.git("diff-tree", "--stdin", "-r", *_RENAMES, stdin=asked))


def staged_renames(repo: Repo) -> list[Rename]:
    return _read_renames(repo.history("diff-index", "--cached", *_RENAMES, "HEAD", "--"))


def _read_renames(output: str) -> list[Rename]:
    renames = []
    commit = "HEAD"
    fields = iter(output.split("\0"))
    for field in fields:
        if field.startswith("R"):
            renames.append(Rename(commit, next(fields), next(fields)))
        else:
            commit = field
    return renames
