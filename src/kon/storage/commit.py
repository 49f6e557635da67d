"""A commit that is safe in someone else's repository: of these paths only, or not at all."""

import contextlib
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from kon.errors import GitError, NotCommitted, UsageError
from kon.storage.repo import Repo, literal

_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "SQUASH_MSG": "squash merge",
    "BISECT_LOG": "bisect",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "sequencer": "cherry-pick or revert",
}
_LOCK_WAIT = 4.0
_LOCK = re.compile(r"(/[^\n]*/(?:index|HEAD|refs/\S+)\.lock)\b")
_COMMITTER = "locks/committer"  # holds the process ID of a `git commit` that has not ended


class _Locked(GitError):
    """Another process holds one of git's locks. `path` is the lock file."""

    def __init__(self, path: str) -> None:
        advice = "If none is running, one was killed: remove that file"
        super().__init__(f"another git holds {path}. {advice}")
        self.path = path


def require_committable(repo: Repo, paths: Sequence[str]) -> None:
    """Raise if git has no identity or ignores the paths. Called before a reply is paid for."""
    if not (
        repo.output_or_empty("var", "GIT_AUTHOR_IDENT")
        and repo.output_or_empty("var", "GIT_COMMITTER_IDENT")
    ):
        raise UsageError(
            "git has no identity to commit with. Run: "
            'git config --global user.name "Your Name" && git config --global user.email you@host'
        )
    done = repo.attempt("check-ignore", "-z", "--stdin", stdin=os.fsencode("\0".join(paths)))
    if ignored := os.fsdecode(done.stdout).partition("\0")[0]:
        raise UsageError(
            f"git ignores {ignored}. Remove the rule (`git check-ignore -v {ignored}` shows it), "
            "or add --no-commit."
        )


def obstacle(repo: Repo, branch: str) -> str | None:
    """Why nothing may be committed just now. `branch` is the one that the run began on."""
    if _inside_hook():
        return "kon is running inside a git hook"
    # All of these belong to the work tree's own git directory, in a linked work tree too.
    for name, operation in _UNDER_WAY.items():
        if Path(repo.git_dir, name).exists():
            return f"a {operation} is under way"
    if repo.branch() != branch:
        return f"the branch is no longer {branch or 'the detached HEAD'}"
    if _endangers_sparse_index(repo):
        return "git can wreck a sparse index that holds `git add -N` files; add those in full"
    return None


def _inside_hook() -> bool:
    return "GIT_INDEX_FILE" in os.environ


def _endangers_sparse_index(repo: Repo) -> bool:
    """git 2.39 loses the other entries of such an index when a path outside the cone is reset."""
    return (
        Path(repo.git_dir, "info/sparse-checkout").exists()
        and repo.output_or_empty("config", "--type=bool", "index.sparse") == "true"
        and bool(repo.output_or_empty("diff", "--name-only", "--no-renames", "--diff-filter=A"))
    )


def commit(repo: Repo, paths: Sequence[str], message: str, branch: str) -> None:
    """Commit only these paths, with the user's hooks and signing. Raises NotCommitted."""
    from filelock import FileLock

    # A hook of kon's own commit would wait for the lock for ever.
    if _inside_hook():
        raise NotCommitted(obstacle(repo, branch))
    with FileLock(Path(repo.private, "locks", "commit.lock")):
        if cause := obstacle(repo, branch):
            raise NotCommitted(cause)
        # A sparse checkout may have left out the plan, which is then as it was committed.
        specs = literal([path for path in paths if Path(repo.root, path).exists()] or paths)
        # A hook may reformat the files, and perhaps fail for that reason: then try once more.
        for last_try in (False, True):
            before = _contents(repo, paths)
            try:
                _commit_once(repo, specs, message)
            except GitError as error:
                if last_try or _contents(repo, paths) == before:
                    raise NotCommitted(str(error)) from None
            if _contents(repo, paths) == before:
                return


def _commit_once(repo: Repo, specs: Sequence[str], message: str) -> None:
    locked = False
    try:
        _run(repo, "add", "--sparse", "--", *specs)
        if repo.attempt("diff", "--cached", "--quiet", "--", *specs).returncode:
            _run(repo, "commit", "--only", "--quiet", "-m", message, "--", *specs)
    except _Locked as error:
        locked = error.path.endswith("/index.lock")
        raise
    finally:
        # A hook that stages files would otherwise leave the index behind the commit.
        with contextlib.suppress(GitError):
            if not locked:
                _run(repo, "reset", "-q", "--", *specs)


def stage(repo: Repo, paths: Sequence[str]) -> None:
    """Add these paths to git's index."""
    _run(repo, "add", "--sparse", "--", *literal(paths))


def create_branch(repo: Repo, name: str) -> None:
    """Create a branch, and switch to it."""
    _run(repo, "switch", "--quiet", "-c", name)


def _contents(repo: Repo, paths: Sequence[str]) -> list[bytes]:
    files = [Path(repo.root, path) for path in paths]
    return [file.read_bytes() for file in files if file.exists()]


def _run(repo: Repo, *args: str) -> None:
    """Run git, and wait a moment for another process to let go of its lock."""
    deadline = time.monotonic() + _LOCK_WAIT
    while True:
        _clear_own_lock(repo)
        status, said = _execute(repo, args)
        if not status:
            return
        if status < 0:
            raise GitError(f"git {args[0]} was stopped by signal {-status}")
        if not (lock := _LOCK.search(said)):
            cause = "\n".join(said.split("\n")[-12:])[-2000:]
            if not cause:
                raise GitError(f"git {args[0]} failed (a hook?)")
            raise GitError(f"git {args[0]} failed: {cause}")
        if time.monotonic() > deadline:
            raise _Locked(lock[1])
        time.sleep(0.05)


def _execute(repo: Repo, args: Sequence[str]) -> tuple[int, str]:
    """Run git once, and return its exit status and what it said."""
    import git

    # GitPython would give the user's hooks the C locale, and expand a `$` in the folder's name.
    env = {name: os.environ.get(name, "") for name in ("LANGUAGE", "LC_ALL")}
    env |= {"GIT_LITERAL_PATHSPECS": "0", "GIT_ICASE_PATHSPECS": "0"}
    # With safecrlf, a checkout that converts line ends would refuse every new record.
    command = ["git", "-C", repo.root, "-c", "core.safecrlf=false", *args]
    running = git.Git().execute(command, as_process=True, env=env)
    note = Path(repo.private, _COMMITTER)
    if args[0] == "commit":
        with contextlib.suppress(OSError):
            note.write_text(str(running.pid))
    out, err = running.communicate()
    if args[0] == "commit" and running.returncode >= 0:
        note.unlink(missing_ok=True)
    return running.returncode, (err or out).decode(errors="replace").strip()


def _clear_own_lock(repo: Repo) -> None:
    """Remove the index's lock if a commit of kon's died holding it. Nobody else's is touched.

    `git commit --only` takes that lock, and then a second one that is named after its process.
    """
    with contextlib.suppress(OSError, ValueError):
        pid = int(Path(repo.private, _COMMITTER).read_text())
        first = Path(repo.git_dir, "index.lock")
        second = Path(repo.git_dir, f"next-index-{pid}.lock")
        if first.stat().st_mtime_ns <= second.stat().st_mtime_ns and _has_ended(pid):
            first.unlink()
            second.unlink()


def _has_ended(pid: int) -> bool:
    import psutil

    try:
        # In a container, nothing may ever reap a dead orphan.
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.Error:
        return False
