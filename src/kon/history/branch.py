"""Reads from git what a branch changed since it left its base, and a record's earlier copies."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from kon.errors import Refused, UsageError
from kon.record import format
from kon.storage import git
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.strings import MAX_FILE, decode

if TYPE_CHECKING:
    from kon.history.edits import Snapshot

_MAX_COMMITS = 300


@dataclass(frozen=True)
class Branch:
    """The work tree, compared with the branch that it will be merged into."""

    ref: str  # the other branch, as `--base` named it
    base: str  # the merge base
    changed: frozenset[str]  # committed or not
    repo: Repo

    @cached_property
    def had(self) -> frozenset[str]:
        """The files of .kon/ at the merge base."""
        return git.files_at(self.repo, self.base, format.FOLDER)

    def touched(self, records: Sequence[str]) -> list[str]:
        """List the records, among these and the base's, whose file or plan has changed."""
        known = {*records, *filter(format.identify, self.had)}
        return sorted(path for path in known if self.changed.intersection(format.files_of(path)))


def branch_from(repo: Repo, ref: str) -> Branch:
    """Compare the work tree with `ref`. Raises UsageError, with the remedy, if git cannot."""
    base = _merge_base(repo, ref)
    return Branch(ref, base, git.changed_since(repo, base), repo)


def _merge_base(repo: Repo, ref: str) -> str:
    if not ref.strip() or ref.startswith("-"):
        raise UsageError("--base takes a branch or a commit, such as origin/main.")
    if not git.commit_id(repo):
        raise UsageError("There is no commit yet, so there is nothing to compare with a base.")
    tip = git.commit_id(repo, ref)
    if tip and (base := git.merge_base(repo, tip)):
        return base
    raise UsageError(_why_no_base(repo, ref, exists=bool(tip)))


def _why_no_base(repo: Repo, ref: str, exists: bool) -> str:
    """Explain why there is no merge base, with the command that would fetch it."""
    shallow = git.is_shallow(repo)
    if exists and not shallow:
        return f"{ref} and this branch have no commit in common. Give another --base."
    remotes = git.remotes(repo)
    if not remotes:
        return f"There is no branch or commit '{ref}' that this one comes from."
    remote = next((name for name in (ref.split("/")[0], "origin") if name in remotes), remotes[0])
    if not exists and git.commit_id(repo, f"{remote}/{ref}"):
        return f"There is no '{ref}' here. Use --base {remote}/{ref}."

    fetch = ["git", "fetch"]
    if shallow:
        fetch.append("--unshallow")
    remedy = shlex.join([*fetch, remote, f"+refs/heads/*:refs/remotes/{remote}/*"])
    is_branch_name = ref[:1].isalpha() and "/" not in ref and "HEAD" not in ref
    if not exists and is_branch_name:
        remedy += f"\nThen use --base {remote}/{ref}."
    if not shallow:
        return f"There is no '{ref}' here. If it is on {remote}, run: {remedy}"
    missing = f"the history back to {ref}" if exists else ref
    return (
        f"This clone is shallow, and lacks {missing}. "
        f"Run: {remedy}\nIn GitHub Actions, give actions/checkout `fetch-depth: 0`."
    )


def text_at(sources: GitSources, revision: str, path: str) -> str | None:
    """Read a file at a revision. Returns None if it is not there, and "" if it is not text."""
    data = sources.blob(revision, path, MAX_FILE)
    if data is None:
        return None
    try:
        return decode(data)
    except ValueError:
        return ""


def _snapshot(text: str, path: str) -> "Snapshot":
    """Parse a copy. The parser loads only now: a branch that changes no record needs none."""
    from kon.history.edits import snapshot_of

    return snapshot_of(text, path)


def snapshot_at(sources: GitSources, revision: str, path: str) -> "Snapshot | None":
    """Read a record at a revision. Returns None if it is not there."""
    text = text_at(sources, revision, path)
    if text is None:
        return None
    return _snapshot(text, path)


def committed(sources: GitSources, path: str, commits: str = "HEAD") -> "list[Snapshot]":
    """Read the record at each commit that changed it, newest first, back to where it was added."""
    log = git.commits_changing(sources.repo, path, commits, _MAX_COMMITS)
    texts = dict.fromkeys(text_at(sources, commit, path) for commit in log)
    copies = [_snapshot(text, path) for text in texts if text]
    if copies and None in texts:
        # A record that was deleted may have left its name to another debate.
        created = copies[0].record.settings.created
        return [copy for copy in copies if copy.record.settings.created == created]
    return copies


def committed_on_branch(sources: GitSources, path: str) -> "list[Snapshot]":
    """Like `committed`, but only back to where this branch left the default branch."""
    repo = sources.repo
    defaults = [*git.default_branches(repo), "main", "master"]
    refs = [f"{remote}/{name}" for remote in git.remotes(repo) for name in defaults] + defaults
    for ref in refs:
        if sources.kind(ref) and (base := git.merge_base(repo, ref)):
            at_base = snapshot_at(sources, base, path)
            return [*committed(sources, path, f"{base}..HEAD"), *filter(None, [at_base])]
    return committed(sources, path)


def require_unedited(repo: Repo, path: str, text: str) -> None:
    """Refuse a record with a hand edit, which would be committed under the next turn's name."""
    from kon.history.edits import unrecorded

    with GitSources(repo) as sources:
        head = text_at(sources, "HEAD", path)
    if not head or head == text:
        return
    copy = _snapshot(text, path)
    if found := unrecorded([_snapshot(head, path)], copy):
        raise Refused(
            f"{path}: {found[0].description} since the last commit. Record that with "
            f"`kon amend {copy.record.id} -m WHY`, or undo it."
        )
