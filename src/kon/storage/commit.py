"""A commit that is safe in someone else's repository: of these paths only, or not at all."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kon.errors import GitError, NotCommitted, UsageError
from kon.storage.repo import Repo, literal

# What git keeps while it waits. A `_HEAD` is a ref, and the rest are files in the git directory.
_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "SQUASH_MSG": "squash merge",
    "BISECT_LOG": "bisect",
    "sequencer": "cherry-pick or revert",
}
_IN_HOOK = "GIT_INDEX_FILE"  # git sets it for a commit's hooks
_LOCK_WAIT = 4.0
_LOCK = re.compile(r"(/[^\n]*/(?:index|HEAD|refs/\S+)\.lock)\b")
_COMMITTER = "locks/committer"  # holds the process ID of a `git commit` that has not ended


def require_committable(repo: Repo, paths: Sequence[str]) -> None:
    """Raise if git has no identity or ignores the paths. Called before a reply is paid for."""
    if not (repo.identity() and repo.identity("COMMITTER")):
        raise UsageError(
            "git has no identity to commit with. Run: "
            'git config --global user.name "Your Name" && git config --global user.email you@host'
        )
    if ignored := repo.once("check-ignore", "--", *paths, ok=[1]).partition("\n")[0]:
        raise UsageError(
            f"git ignores {ignored}. Remove the rule (`git check-ignore -v {ignored}` shows it), "
            "or add --no-commit."
        )


def under_way(repo: Repo) -> str:
    """The operation that git has begun and not finished, such as "merge". Empty if none."""
    # The signs are in the work tree's own git directory, in a linked work tree too.
    signs = os.listdir(repo.git_dir)  # noqa: PTH208
    if "reftable" in signs:  # where a ref is not a file
        asked = "".join(f"{sign} {sign}\n" for sign in _UNDER_WAY if sign.endswith("_HEAD"))
        signs += repo.git("cat-file", "--batch-check=%(rest)", stdin=asked).split("\n")
    return next((operation for sign, operation in _UNDER_WAY.items() if sign in signs), "")


def obstacle(repo: Repo, branch: str) -> str | None:
    """Why nothing may be committed just now. `branch` is the one that the run began on."""
    if _IN_HOOK in os.environ:
        return "kon is running inside a git hook"
    if operation := under_way(repo):
        return f"a {operation} is under way"
    if repo.branch(now=True) != branch:
        return f"the branch is no longer {branch or 'the detached HEAD'}"
    # git 2.39 loses the other entries of such an index when a path outside the cone is reset.
    if (
        repo.is_sparse()
        and repo.git("config", "--type=bool", "index.sparse", ok=[1]) == "true"
        and repo.git("diff", "--name-only", "--no-renames", "--diff-filter=A")
    ):
        return "git can wreck a sparse index that holds `git add -N` files; add those in full"
    return None


def commit(repo: Repo, paths: Sequence[str], message: str, branch: str) -> None:
    """Commit only these paths, with the user's hooks and signing. Raises NotCommitted."""
    from filelock import FileLock

    # A hook of kon's own commit would wait for the lock for ever.
    if _IN_HOOK in os.environ:
        raise NotCommitted(obstacle(repo, branch))
    with FileLock(Path(repo.private, "locks", "commit.lock")):
        if cause := obstacle(repo, branch):
            raise NotCommitted(cause)
        # A sparse checkout may have left out the plan, which is then as it was committed.
        present = [path for path in paths if Path(repo.root, path).exists()] or paths
        # A hook may reformat the files, and perhaps fail for that reason: then try once more.
        for last_try in (False, True):
            before = _contents(repo, paths)
            try:
                _commit_once(repo, present, message)
            except GitError as error:
                if last_try or _contents(repo, paths) == before:
                    raise NotCommitted(str(error)) from None
            if _contents(repo, paths) == before:
                return


def _commit_once(repo: Repo, paths: Sequence[str], message: str) -> None:
    specs, locked = literal(*paths), False
    try:
        stage(repo, paths)
        if repo.git("diff", "--cached", "--name-only", "--", *specs):
            # git reads the paths before it takes a lock, so it waits until its ID is noted.
            only = ("--only", "--pathspec-from-file=-", "--pathspec-file-nul")
            _run(repo, "commit", *only, "--cleanup=whitespace", "-qm", message, stdin=specs)
    except GitError as error:
        locked = "/index.lock. " in str(error)
        raise
    finally:
        # A hook that stages files would otherwise leave the index behind the commit.
        with suppress(GitError):
            if not locked:
                _run(repo, "reset", "-q", "--", *specs)


def stage(repo: Repo, paths: Sequence[str]) -> None:
    """Add these paths to git's index."""
    # Before 2.36, git takes a file outside a sparse checkout as unchanged, even if it is there.
    for path in repo.skipped_files(*paths):
        if Path(repo.root, path).exists():
            _run(repo, "update-index", "--no-skip-worktree", "--", path)
    _run(repo, "add", "--sparse", "--", *literal(*paths))


def create_branch(repo: Repo, name: str) -> None:
    """Create a branch, and switch to it."""
    _run(repo, "switch", "--quiet", "-c", name)
    repo.remembered.clear()


def _contents(repo: Repo, paths: Sequence[str]) -> list[bytes]:
    files = [Path(repo.root, path) for path in paths]
    return [file.read_bytes() for file in files if file.exists()]


def _run(repo: Repo, *args: str, stdin: Sequence[str] = ()) -> None:
    """Run git, and wait a moment for another process to let go of its lock."""
    deadline = time.monotonic() + _LOCK_WAIT
    while True:
        _clear_own_lock(repo)
        status, said = _execute(repo, args, stdin)
        if not status:
            return
        if status < 0:
            raise GitError(f"git {args[0]} was stopped by signal {-status}")
        if not (lock := _LOCK.search(said)):
            cause = "\n".join(said.split("\n")[-12:])[-2000:]
            raise GitError(f"git {args[0]} failed" + (f": {cause}" if cause else " (a hook?)"))
        if time.monotonic() > deadline:
            raise GitError(
                f"another git holds {lock[1]}. If none is running, one was killed: remove that file"
            )
        time.sleep(0.05)


def _execute(repo: Repo, args: Sequence[str], stdin: Sequence[str]) -> tuple[int, str]:
    """Run git once, and return its exit status and what it said."""
    running = repo.start(*args, writes=True)
    note = Path(repo.private, _COMMITTER)
    if args[0] == "commit":
        with suppress(OSError):
            note.write_text(str(running.pid))
    try:
        out, err = running.communicate(os.fsencode("\0".join(stdin)))
    finally:
        running.terminate()  # if kon is interrupted, git still gives up its locks
        running.wait()
    if args[0] == "commit" and running.returncode >= 0:
        note.unlink(missing_ok=True)
    return running.returncode, (err or out).decode(errors="replace").strip()


def _clear_own_lock(repo: Repo) -> None:
    """Remove the index's lock if a commit of kon's died holding it. Nobody else's is touched.

    `git commit --only` takes that lock, and then a second one that is named after its process.
    """
    with suppress(OSError, ValueError):
        pid = int(Path(repo.private, _COMMITTER).read_text())
        first = Path(repo.git_dir, "index.lock")
        second = Path(repo.git_dir, f"next-index-{pid}.lock")
        if first.stat().st_mtime_ns > second.stat().st_mtime_ns:
            return
        import psutil

        # In a container, nothing may ever reap a dead orphan.
        with suppress(psutil.Error):
            if not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                first.unlink()
                second.unlink()
