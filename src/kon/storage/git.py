"""The git commands that read a repository, each as a named function.

Queries import this module, so it imports little. A function gives an empty answer when git fails,
unless its docstring says that it raises. Commands that write are in `commit.py`.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from kon.record.format import FOLDER
from kon.storage.repo import Repo, literal

_OUTSIDE_RECORDS = f":(exclude){FOLDER}"
_BLAMED_COMMIT = re.compile(r"^(?!0{40})([0-9a-f]{40,64}) \d", re.MULTILINE)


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
    commit = f"{name}^{{commit}}"
    return repo.output_or_empty("rev-parse", "-q", "--verify", "--end-of-options", commit)


def has_branch(repo: Repo, name: str) -> bool:
    return bool(commit_id(repo, f"refs/heads/{name}"))


def default_branches(repo: Repo) -> list[str]:
    """The default branch of each remote, such as `main`."""
    listing = ("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD")
    return repo.output_or_empty(*listing).split()


def remotes(repo: Repo) -> list[str]:
    return repo.output_or_empty("remote").split()


def remote_url(repo: Repo, name: str) -> str:
    """A remote's URL, which may hold credentials."""
    return repo.output_or_empty("remote", "get-url", "--", name)


def merge_base(repo: Repo, commit: str) -> str:
    """The newest commit that HEAD and this one have in common."""
    return repo.output_or_empty("merge-base", commit, "HEAD")


def commits_since(repo: Repo, commit: str) -> int:
    """How many commits HEAD is ahead of this one."""
    return int(repo.output_or_empty("rev-list", "--count", f"{commit}..HEAD") or 0)


def is_shallow(repo: Repo) -> bool:
    return repo.output_or_empty("rev-parse", "--is-shallow-repository") == "true"


def shallow_edge(repo: Repo) -> list[str]:
    """The commits whose parents a shallow clone lacks. Each seems to have written every file."""
    place = repo.output_or_empty("rev-parse", "--git-path", "shallow")
    try:
        with open(os.path.join(repo.root, place), encoding="ascii") as file:  # noqa: PTH118, PTH123
            return file.read().split()
    except OSError:
        return []


def author(repo: Repo) -> str:
    """Who git would name as a commit's author, as `Name <email>`."""
    return repo.output_or_empty("var", "GIT_AUTHOR_IDENT").rsplit(" ", 2)[0]


# Files


def work_tree_files(repo: Repo) -> list[str]:
    """Every file outside `.kon/` that git does not ignore, tracked or not."""
    return repo.paths("ls-files", "-zco", "--exclude-standard", "--", _OUTSIDE_RECORDS)


@contextmanager
def listing_files(repo: Repo, suffixes: Sequence[str]) -> Iterator[Callable[[], list[str]]]:
    """Start to list the `work_tree_files` with these endings, and yield a function to get them.

    The caller can do other work while git runs.
    """
    patterns = [f":(icase)*{suffix}" for suffix in suffixes]
    listing = ("ls-files", "-zco", "--exclude-standard", "--", *patterns, _OUTSIDE_RECORDS)
    with repo.start(*listing) as process:
        yield lambda: os.fsdecode(process.communicate()[0]).split("\0")


def tracked_files(repo: Repo) -> list[str]:
    return repo.paths("ls-files", "-z")


def is_sparse(repo: Repo) -> bool:
    """Whether this may be a sparse checkout. It starts no process."""
    return os.path.exists(f"{repo.git_dir}/info/sparse-checkout")  # noqa: PTH110


def skipped_files(repo: Repo, *under: str) -> dict[str, str]:
    """The tracked files that git keeps out of the work tree, each with its mode and blob."""
    skipped = {}
    for entry in repo.paths("ls-files", "-z", "-t", "--stage", "--", *literal(under)):
        details, _, path = entry.partition("\t")
        if details.startswith("S"):
            skipped[path] = details
    return skipped


def unmerged_files(repo: Repo, folder: str) -> set[str]:
    """The files under a folder that have a merge conflict."""
    entries = repo.paths("ls-files", "-z", "--unmerged", "--", folder)
    return {entry.partition("\t")[2] for entry in entries}


def files_at(repo: Repo, commit: str, folder: str) -> frozenset[str]:
    """The files that a commit has under a folder. Raises GitError."""
    return _path_set(repo, "ls-tree", "-r", "-z", "--name-only", commit, "--", folder)


def submodules_at(repo: Repo, commit: str) -> dict[str, str]:
    """The folder of each submodule that a commit has, with the submodule's own commit."""
    found = {}
    for entry in repo.paths("ls-tree", "-r", "-d", "-z", commit):
        details, _, folder = entry.partition("\t")
        _, kind, name = details.split()
        if kind == "commit":
            found[folder] = name
    return found


def exists_at(repo: Repo, commit: str, path: str) -> bool:
    """Whether a commit has this file or folder."""
    return bool(repo.output_or_empty("ls-tree", commit, "--", *literal([path])))


def changed_since(repo: Repo, commit: str) -> frozenset[str]:
    """The files that differ from a commit, committed or not, new ones too. Raises GitError."""
    options = ("--name-only", "--no-renames", "--no-relative", "-z")
    tracked = _path_set(repo, "diff", *options, commit, "--")
    untracked = _path_set(repo, "ls-files", "-z", "--others", "--exclude-standard")
    return tracked | untracked


def has_uncommitted_code(repo: Repo) -> bool:
    """Whether a tracked file outside `.kon/` has changes that are not committed."""
    status = ("status", "--porcelain", "--untracked-files=no", "--", ".", _OUTSIDE_RECORDS)
    return bool(repo.output_or_empty(*status))


def is_ignored(repo: Repo, path: str) -> bool:
    return bool(repo.output_or_empty("check-ignore", "--", f"./{path}"))


def files_with_words(repo: Repo, words: Sequence[str], commit: str) -> list[str]:
    """The text files outside `.kon/` that hold all the words. No commit means the work tree."""
    patterns = [f"-e{word}" for word in words]
    options = ("-l", "-z", "-I", "-F", "--all-match", "--no-recurse-submodules")
    found = repo.paths("grep", *options, *patterns, commit or "--untracked", "--", _OUTSIDE_RECORDS)
    return [path.removeprefix(f"{commit}:") for path in found]


def grep(repo: Repo, pattern: str, folder: str) -> Iterator[tuple[str, int, str]]:
    """The path, number and text of each line under a folder that matches, whatever its case."""
    options = ("-I", "-i", "-n", "-z", "--no-color", "--no-column", "--no-recurse-submodules")
    paths = (*literal([folder]), _OUTSIDE_RECORDS)
    output = repo.output_or_empty("grep", *options, "--untracked", "-Ee", pattern, "--", *paths)
    for path, number, text in re.findall(r"([^\0]+)\0(\d+)\0([^\n]*)\n?", output):
        yield path, int(number), text


def _path_set(repo: Repo, *command: str) -> frozenset[str]:
    return frozenset(repo.git(*command).split("\0")) - {""}


# History


def all_commits(repo: Repo) -> list[Commit]:
    """HEAD's whole history, oldest first."""
    log = repo.paths("log", "-z", "--reverse", "--format=%H%n%as%n%an%n%s%n%B")
    return [Commit(*entry.split("\n", 4)) for entry in log]


def code_commits(repo: Repo, commits: str) -> Iterator[tuple[str, list[str]]]:
    """The message of each commit in a range that changes files outside `.kon/`, and those files."""
    options = ("--no-merges", "--full-history", "--no-renames", "--no-notes", "--name-only")
    log = ("log", *options, "--format=%x00%B%x00", commits, "--", ".", _OUTSIDE_RECORDS)
    fields = repo.output_or_empty(*log).split("\0")
    for message, paths in zip(fields[1::2], fields[2::2], strict=False):
        yield message, paths.strip("\n").split("\n")


def message_of(repo: Repo, commit: str) -> str:
    return repo.output_or_empty("log", "-1", "--format=%B", commit)


def commits_changing(repo: Repo, path: str, commits: str, limit: int) -> list[str]:
    """The commits of a range that changed a path, on either side of a merge, newest first."""
    options = ("--full-history", "--topo-order", f"--max-count={limit}")
    return repo.output_or_empty("rev-list", *options, commits, "--", *literal([path])).split()


def paths_changed_in(repo: Repo, commits: str, folder: str) -> set[str]:
    """The files under a folder that any commit of a range changed, even if a later one undid it."""
    options = ("--full-history", "--no-follow", "--no-renames", "--name-only", "--format=", "-z")
    return set(repo.paths("log", *options, commits, "--", folder))


def commits_with_parents(repo: Repo, path: str) -> list[list[str]]:
    """Each commit that changed a file, under any of its names, followed by its parents."""
    log = repo.output_or_empty("log", "--follow", "--format=%H %P", "--", *literal([path]))
    return [line.split() for line in log.split("\n") if line]


def first_author(repo: Repo, path: str) -> str:
    """The name of whoever added a file, under any of its names."""
    names = repo.output_or_empty("log", "--follow", "--diff-filter=A", "--format=%aN", "--", path)
    return names.partition("\n")[0]


def changes_to(repo: Repo, paths: Sequence[str], starts: Sequence[str]) -> Iterator[Change]:
    """The commits that changed these files or folders, from the `starts` back, newest first."""
    options = ("--no-follow", "--no-renames", "--no-notes", "--name-status")
    log = ("log", *options, "--format=%x00%H %B%x00", *starts, "--", *literal(paths))
    fields = repo.output_or_empty(*log).split("\0")
    for header, statuses in zip(fields[1::2], fields[2::2], strict=False):
        commit, _, message = header.partition(" ")
        yield Change(commit, message, "\nA\t" in statuses)


def blame(repo: Repo, path: str, first: int, last: int) -> list[str]:
    """The commits that wrote these lines. Reindenting or moving a line is not writing it."""
    command = ("blame", "--porcelain", "--no-textconv", "-w", "-M", f"-L{first},{last}")
    output = repo.output_or_empty(*command, "--", path)
    if not output:
        # A `blame.ignoreRevsFile` that is set for every repository is missing from most.
        output = repo.output_or_empty(*command, "--no-ignore-revs-file", "--", path)
    return list(dict.fromkeys(_BLAMED_COMMIT.findall(output)))


def renames_in(repo: Repo, commits: Sequence[str]) -> list[Rename]:
    """The files that these commits renamed. Raises GitError."""
    if not any(commits):
        return []
    command = ("diff-tree", "--stdin", "-r", "-z", "-M", "--name-status", "--diff-filter=R")
    return _read_renames(repo.git(*command, stdin="\n".join([*commits, ""]).encode()))


def staged_renames(repo: Repo) -> list[Rename]:
    command = ("diff-index", "--cached", "-z", "-M", "--name-status", "--diff-filter=R", "HEAD")
    return _read_renames(repo.output_or_empty(*command, "--"))


def renamed_to(repo: Repo, commit: str, path: str) -> str:
    """The name that a file of a commit has in the work tree, if git sees it as renamed."""
    command = ("diff-index", "-z", "-M", "--name-status", "--diff-filter=R", commit, "--")
    renames = _read_renames(repo.output_or_empty(*command))
    return next((rename.new for rename in renames if rename.old == path), "")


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
