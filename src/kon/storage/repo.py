"""A repository: the one way to run git in it, and the commands that read it.

Queries import this module, so it imports little. A method raises GitError when git fails, so an
empty answer is a true one. Commands that write are in `commit.py`.
"""

import os
import re
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from subprocess import PIPE, Popen
from typing import NamedTuple

from kon.errors import GitError, NotARepository, UsageError

Process = Popen[bytes]

# A user's own settings must not change what is parsed, nor what a pathspec means.
_READ_SETTINGS = (
    "color.ui=false",
    "color.grep=false",
    "core.quotePath=false",
    "diff.autoRefreshIndex=true",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
)
_READ_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "C"}  # no lock, and English errors
_PATHSPECS = {f"GIT_{mode}_PATHSPECS": "0" for mode in ("LITERAL", "GLOB", "NOGLOB", "ICASE")}
# With safecrlf, a checkout that converts line ends would refuse every new record.
_WRITE_SETTINGS = ("core.safecrlf=false", "i18n.commitEncoding=UTF-8")
_PLACES = ("--show-toplevel", "--absolute-git-dir", "--show-prefix")
_OUTSIDE_RECORDS = ":(exclude).kon"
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


class Repo:
    """A work tree. Paths inside it are strings, relative to `root`, with forward slashes.

    Make one for each command, since it remembers the identity, the branch and the documents.
    """

    def __init__(self, folder: str | os.PathLike[str] = ".") -> None:
        self.root = os.fspath(folder)
        self.env = _PATHSPECS  # what git is run with
        if not os.path.isdir(folder):  # noqa: PTH112
            raise UsageError(f"There is no folder: {folder}.")
        try:
            lines = self.git("rev-parse", *_PLACES).split("\n")
        except GitError as error:
            if "not a git repository" in str(error):
                raise NotARepository() from None
            raise UsageError(f"git cannot work here. {error}") from None
        if len(lines) != len(_PLACES):  # a folder's name holds a line break
            lines = [self.git("rev-parse", place) for place in _PLACES]
        self.root, self.git_dir, self.prefix = lines
        self.private = f"{self.git_dir}/kon"  # the spool, the locks and the cache
        self.remembered: dict[tuple[str, ...], str] = {}

    def git(self, *args: str, ok: Container[int] = (), stdin: str = "") -> str:
        """git's output, less its last newline.

        Raises GitError on any exit code but 0 and those in `ok`, which are answers.
        """
        return output_of(self.start(*args), args[0], ok, stdin)

    def paths(self, *args: str, ok: Container[int] = ()) -> list[str]:
        """The output of a command that was given `-z`."""
        return [path for path in self.git(*args, ok=ok).split("\0") if path]

    def entries(self, *args: str) -> dict[str, str]:
        """What `ls-tree -z` or `ls-files -z --stage` says of each path."""
        listed = (entry.partition("\t") for entry in self.paths(*args))
        return {path: details for details, _, path in listed}

    def history(self, *args: str, ok: Container[int] = ()) -> str:
        """The output of a command that reads HEAD. It is empty before the first commit."""
        try:
            return self.git(*args, ok=ok)
        except GitError:
            if self.git("rev-parse", "-q", "--verify", "HEAD", ok=[1]) or not self.branch():
                raise
            return ""

    def once(self, *args: str, ok: Container[int] = ()) -> str:
        """The output of a command that need not be asked twice."""
        if args not in self.remembered:
            self.remembered[args] = self.git(*args, ok=ok)
        return self.remembered[args]

    def start(self, *args: str, writes: bool = False) -> Process:
        """A git process with its three streams piped. One that `writes` runs the user's hooks."""
        settings = _WRITE_SETTINGS if writes else _READ_SETTINGS
        options = [word for setting in settings for word in ("-c", setting)]
        env = self.env if writes else self.env | _READ_ENVIRONMENT
        try:
            return self._spawn(["git", "-C", self.root, *options, *args], env)
        except (FileNotFoundError, ImportError):  # GitPython looks for git as it loads
            raise UsageError("git is not installed.") from None
        except ValueError:
            raise UsageError("A name holds a character that git cannot be given.") from None

    def _spawn(self, command: list[str], env: dict[str, str]) -> Process:
        from git import Git

        # GitPython would give hooks the C locale, in which `grep -i` also knows only ASCII.
        locale = {name: os.environ.get(name, "") for name in ("LANGUAGE", "LC_ALL")}
        running = Git().execute(command, istream=PIPE, as_process=True, env=locale | env)
        process, running.proc = running.proc, None  # or it is stopped when `running` is dropped
        assert process
        return process

    def branch(self, *, now: bool = False) -> str:
        """The branch that the command began on, or is on `now`. Empty on a detached HEAD."""
        ask = self.git if now else self.once
        return ask("symbolic-ref", "-q", "HEAD", ok=[1]).removeprefix("refs/heads/")

    def identity(self, role: str = "AUTHOR") -> str:
        """Who git would name as a commit's AUTHOR or COMMITTER, as `Name <email>`, if anyone."""
        return self.once("var", f"GIT_{role}_IDENT", ok=[128]).rsplit(" ", 2)[0]

    def user(self) -> str:
        """The name that git would put on a commit."""
        name = self.identity().rpartition(" <")[0]
        return name or self.once("config", "user.name", ok=[1]) or "unknown"

    def last_code_commit(self) -> str:
        """The newest commit that changed anything outside `.kon/`. It tends to outlive a squash."""
        return self.history("rev-list", "-1", "HEAD", "--", ".", _OUTSIDE_RECORDS)

    def last_commit(self, path: str) -> str:
        """The newest commit that changed a path. Empty if none has."""
        return self.history("rev-list", "-1", "HEAD", "--", *literal(path))

    def relative(self, path: str) -> str | None:
        """A path as the user typed it, from the root. None if it lies outside."""
        start = os.path.realpath(f"{self.root}/{self.prefix}")
        folder, name = os.path.split(os.path.normpath(os.path.join(start, path)))  # noqa: PTH118
        for candidate in (folder, os.path.realpath(folder)):
            try:
                inside = os.path.relpath(f"{candidate}/{name}", self.root).replace(os.sep, "/")
            except ValueError:  # on Windows, it is on another drive
                continue
            if not f"{inside}/".startswith("../"):
                return inside
        return None

    # Commits and branches

    def commit_id(self, name: str = "HEAD") -> str:
        """The full ID of the commit that a branch, a tag or a short ID names."""
        return self.git(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}", ok=[1]
        )

    def has_branch(self, name: str) -> bool:
        return bool(self.commit_id(f"refs/heads/{name}"))

    def default_branches(self) -> list[str]:
        """The default branch of each remote, such as `main`."""
        return self.git(
            "for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD"
        ).split()

    def remotes(self) -> list[str]:
        return self.git("remote").split()

    def remote_url(self, name: str) -> str:
        """A remote's URL, which may hold credentials."""
        return self.git("remote", "get-url", "--", name)

    def merge_base(self, commit: str) -> str:
        """The newest commit that HEAD and this one have in common, if any."""
        return self.history("merge-base", commit, "HEAD", ok=[1])

    def commits_since(self, commit: str) -> int:
        """How many commits HEAD is ahead of this one."""
        return int(self.history("rev-list", "--count", f"{commit}..HEAD") or 0)

    def shallow_edge(self) -> list[str]:
        """The commits whose parents a shallow clone lacks. Each seems to add every file."""
        place = self.git("rev-parse", "--git-path", "shallow")
        try:
            with open(os.path.join(self.root, place), encoding="ascii") as file:  # noqa: PTH118, PTH123
                return file.read().split()
        except FileNotFoundError:
            return []

    # Files

    def work_tree_files(self) -> list[str]:
        """Every file outside `.kon/` that git does not ignore, tracked or not."""
        return self.paths(*_UNIGNORED)

    @contextmanager
    def listing_files(self, suffixes: Sequence[str]) -> Iterator[Callable[[], list[str]]]:
        """Start to list the `work_tree_files` with these endings, and yield a function to get them.

        The caller can do other work while git runs. git is asked once.
        """
        args, known = (*_UNIGNORED, *(f":(icase)*{it}" for it in suffixes)), self.remembered
        if args in known:
            yield lambda: known[args].split("\0")
        else:
            with self.start(*args) as process:
                yield lambda: known.setdefault(args, output_of(process, "ls-files")).split("\0")

    def is_sparse(self) -> bool:
        """Whether this may be a sparse checkout. It starts no process."""
        return os.path.exists(f"{self.git_dir}/info/sparse-checkout")  # noqa: PTH110

    def skipped_files(self, *under: str) -> dict[str, str]:
        """The tracked files that a sparse checkout leaves out, each with its mode and blob."""
        if not self.is_sparse():
            return {}
        entries = self.entries("ls-files", "-z", "-t", "--stage", "--", *literal(*under))
        return {path: details for path, details in entries.items() if details.startswith("S")}

    def unmerged_files(self, folder: str) -> set[str]:
        """The files under a folder that have a merge conflict."""
        return set(self.entries("ls-files", "-z", "--unmerged", "--", folder))

    def files_at(self, commit: str, folder: str = ".") -> frozenset[str]:
        """The files that a commit has under a folder."""
        return frozenset(self.entries("ls-tree", "-rz", commit, "--", folder))

    def submodules_at(self, commit: str) -> dict[str, str]:
        """The folder of each submodule that a commit has, with the submodule's own commit."""
        entries = self.entries("ls-tree", "-rdz", commit)
        return {
            path: details.split()[2] for path, details in entries.items() if "commit" in details
        }

    def exists_at(self, commit: str, path: str) -> bool:
        """Whether a commit has this file or folder."""
        return bool(commit and self.git("ls-tree", commit, "--", *literal(path)))

    def changed_since(self, commit: str) -> frozenset[str]:
        """The files that differ from a commit, committed or not, new ones too."""
        with self.start("ls-files", "-zo", "--exclude-standard") as untracked:
            tracked = self.paths("diff", "--name-only", "--no-renames", "-z", commit, "--")
            return frozenset(tracked + output_of(untracked, "ls-files").split("\0")[:-1])

    def has_uncommitted_code(self) -> bool:
        """Whether a tracked file outside `.kon/` has changes that are not committed."""
        return bool(self.git("status", "--porcelain", "-uno", "--", ".", _OUTSIDE_RECORDS))

    def is_ignored(self, path: str) -> bool:
        return bool(self.git("check-ignore", "--", f"./{path}", ok=[1]))

    def files_with_words(self, words: Sequence[str], commit: str) -> list[str]:
        """The text files outside `.kon/` that hold all the words. No commit means the work tree."""
        patterns = [f"-e{word}" for word in words]
        where = (commit or "--untracked", "--", _OUTSIDE_RECORDS)
        found = self.paths(*GREP, "-lF", "--all-match", *patterns, *where, ok=[1])
        return [path.removeprefix(f"{commit}:") for path in found]

    def grep(self, pattern: str, folder: str) -> Iterator[tuple[str, int, str]]:
        """The path, number and text of each line under a folder that matches, whatever its case."""
        where = ("--untracked", "--", *literal(folder), _OUTSIDE_RECORDS)
        output = self.git(*GREP, "-inEe", pattern, *where, ok=[1])
        for path, number, text in re.findall(r"([^\0]+)\0(\d+)\0([^\n]*)\n?", output):
            yield path, int(number), text

    # History

    def all_commits(self) -> list[Commit]:
        """HEAD's whole history, oldest first."""
        log = self.history("log", "-z", "--reverse", "--format=%H%n%as%n%an%n%s%n%B")
        return [Commit(*entry.split("\n", 4)) for entry in log.split("\0") if entry]

    def code_commits(self, commits: str) -> Iterator[tuple[str, list[str]]]:
        """The message and the files of each commit in a range that changes code."""
        options = ("--no-merges", "--full-history", "--name-only")
        for _, message, paths in self._log(*options, commits, "--", ".", _OUTSIDE_RECORDS):
            yield message, paths.strip("\n").split("\n")

    def message_of(self, commit: str) -> str:
        return self.git("log", "-1", "--format=%B", commit)

    def commits_changing(self, path: str, commits: str, limit: int) -> list[str]:
        """The commits of a range that changed a path, on either side of a merge, newest first."""
        options = ("--full-history", "--topo-order", f"--max-count={limit}")
        return self.history("rev-list", *options, commits, "--", *literal(path)).split()

    def paths_changed_in(self, commits: str, folder: str) -> set[str]:
        """The files under a folder that any commit of a range changed, even if it was undone."""
        options = ("--full-history", "--no-renames", "--name-only", "--format=", "-z")
        return set(self.paths("log", *options, commits, "--", folder))

    def first_author(self, path: str) -> str:
        """The name of whoever added a file, under any of its names."""
        log = ("log", "--follow", "--diff-filter=A", "--format=%aN", "--", *literal(path))
        return self.history(*log).partition("\n")[0]

    def changes_to(self, paths: Sequence[str], starts: Sequence[str]) -> Iterator[Change]:
        """The commits that changed these files or folders, from the `starts` back, newest first."""
        for commit, message, statuses in self._log(
            "--name-status", *starts, "--", *literal(*paths)
        ):
            yield Change(commit, message, "\nA\t" in statuses)

    def _log(self, *args: str) -> list[tuple[str, str, str]]:
        """Each commit's ID and message, and the list of its files that `args` ask for."""
        log = self.history("log", "--no-renames", "--format=%x00%H%x00%B%x00", *args)
        return re.findall("\0([^\0]*)" * 3, log)

    def blame(self, path: str, first: int, last: int, *options: str) -> list[str]:
        """The commits that wrote these lines. Reindenting or moving a line is not writing it."""
        command = ("blame", "--porcelain", "--no-textconv", "-w", "-M", f"-L{first},{last}")
        try:
            output = self.history(*command, *options, "--", path)
        except GitError as error:
            if re.search(_NOTHING_TO_BLAME, str(error)):
                return []
            if options:
                raise
            # A `blame.ignoreRevsFile` that is set for every repository is missing from most.
            return self.blame(path, first, last, "--no-ignore-revs-file")
        return list(dict.fromkeys(_BLAMED_COMMIT.findall(output)))

    def renames_in(self, commits: Sequence[str]) -> list[Rename]:
        """The files that these commits renamed."""
        if not any(commits):
            return []
        asked = "\n".join([*commits, ""])
        return list(_renames(self.git("diff-tree", "--stdin", "-r", *_RENAMES, stdin=asked)))

    def staged_renames(self) -> list[Rename]:
        return list(_renames(self.history("diff-index", "--cached", *_RENAMES, "HEAD", "--")))


class QueryRepo(Repo):
    """A repository for the warm queries, which take less time than GitPython does to load."""

    def _spawn(self, command: list[str], env: dict[str, str]) -> Process:
        return Popen(command, env=os.environ | env, stdin=PIPE, stdout=PIPE, stderr=PIPE)


def output_of(process: Process, name: str, ok: Container[int] = (), stdin: str = "") -> str:
    """Wait for the git command called `name`, and answer as `Repo.git` does."""
    with process:
        out, err = process.communicate(os.fsencode(stdin))
    if process.returncode and process.returncode not in ok:
        cause = os.fsdecode(err).strip() or f"it ended with status {process.returncode}"
        raise GitError(f"git {name} failed: {cause}")
    return os.fsdecode(out).removesuffix("\n")


def literal(*paths: str) -> list[str]:
    """The paths as pathspecs in which `*` and `:` mean nothing special."""
    return [f":(literal){path}" for path in paths]


def _renames(output: str) -> Iterator[Rename]:
    commit = "HEAD"
    fields = iter(output.split("\0"))
    for field in fields:
        if field.startswith("R"):
            yield Rename(commit, next(fields), next(fields))
        else:
            commit = field
