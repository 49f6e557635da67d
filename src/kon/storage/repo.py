"""A repository, and the one way to run git in it. Queries import this, so it imports little."""

import os
import subprocess
from collections.abc import Container, Sequence
from subprocess import PIPE
from typing import TypeAlias

from kon.errors import GitError, NotARepository, UsageError

Process: TypeAlias = "subprocess.Popen[bytes]"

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


class Repo:
    """A work tree. Paths inside it are strings, relative to `root`, with forward slashes.

    Make one for each command, since it remembers the identity and the branch.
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
        return self.history("rev-list", "-1", "HEAD", "--", ".", ":(exclude).kon")

    def last_commit(self, path: str) -> str:
        """The newest commit that changed a path. Empty if none has."""
        return self.history("rev-list", "-1", "HEAD", "--", *literal([path]))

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


class QueryRepo(Repo):
    """A repository for the warm queries, which take less time than GitPython does to load."""

    def _spawn(self, command: list[str], env: dict[str, str]) -> Process:
        return subprocess.Popen(command, env=os.environ | env, stdin=PIPE, stdout=PIPE, stderr=PIPE)


def output_of(process: Process, name: str, ok: Container[int] = (), stdin: str = "") -> str:
    """Wait for the git command called `name`, and answer as `Repo.git` does."""
    with process:
        out, err = process.communicate(os.fsencode(stdin))
    if process.returncode and process.returncode not in ok:
        cause = os.fsdecode(err).strip() or f"it ended with status {process.returncode}"
        raise GitError(f"git {name} failed: {cause}")
    return os.fsdecode(out).removesuffix("\n")


def literal(paths: Sequence[str]) -> list[str]:
    """The paths as pathspecs in which `*` and `:` mean nothing special."""
    return [f":(literal){path}" for path in paths]
