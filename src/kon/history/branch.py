"""Reads from git what a branch changed since it left its base.

It loads no parser, since a branch that changes no record needs none.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kon.errors import UsageError
from kon.record import format
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.strings import MAX_FILE, decode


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
        return self.repo.files_at(self.base, format.FOLDER)

    def touched(self, records: Sequence[str]) -> list[str]:
        """List the records, among these and the base's, whose file or plan has changed."""
        known = {*records, *filter(format.identify, self.had)}
        return sorted(path for path in known if self.changed.intersection(format.files_of(path)))


def branch_from(repo: Repo, ref: str) -> Branch:
    """Compare the work tree with `ref`. Raises UsageError, with the remedy, if git cannot."""
    if not ref.strip() or ref.startswith("-"):
        raise UsageError("--base takes a branch or a commit, such as origin/main.")
    tip = repo.commit_id(ref)
    if tip and (base := repo.merge_base(tip)):
        return Branch(ref, base, repo.changed_since(base), repo)
    if not repo.commit_id():
        raise UsageError("There is no commit yet, so there is nothing to compare with a base.")
    raise UsageError(_why_no_base(repo, ref, exists=bool(tip)))


def _why_no_base(repo: Repo, ref: str, exists: bool) -> str:
    """Explain why there is no merge base, with the command that would fetch it."""
    shallow = repo.shallow_edge()
    if exists and not shallow:
        return f"{ref} and this branch have no commit in common. Give another --base."
    remotes = repo.remotes()
    if not remotes:
        return f"There is no branch or commit '{ref}' that this one comes from."
    remote = next((name for name in (ref.split("/")[0], "origin") if name in remotes), remotes[0])
    if not exists and repo.commit_id(f"{remote}/{ref}"):
        return f"There is no '{ref}' here. Use --base {remote}/{ref}."

    fetch = "git fetch --unshallow" if shallow else "git fetch"
    remedy = f"{fetch} {shlex.join([remote, f'+refs/heads/*:refs/remotes/{remote}/*'])}"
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
    try:
        return None if data is None else decode(data)
    except ValueError:
        return ""
