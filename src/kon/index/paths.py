"""The paths that records mention, the real files that those mean, and their history."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kon.storage import git
from kon.storage.repo import Repo

# How a record mentions a path: with a line number, in a step of its plan, or in passing.
CITES, PLANS, NAMES = "cites", "plans", "names"


class Mention(NamedTuple):
    """A path in a record, as it is written there. Only a citation has lines and a quote."""

    path: str
    how: str
    first: int = 0
    last: int = 0
    quote: str = ""
    commit: str = ""  # the code that its writer saw, where the record says


class Quoted(NamedTuple):
    """Code that one or more records quote from a file, as it was at a commit."""

    path: str
    quote: str
    commit: str


def as_path(text: str) -> str:
    """The text as a path, without line numbers. Empty if it cannot be one."""
    path = re.sub(r"(:L?\d[\dL:–-]*|::.*|#.*|/\*[*/]*)$", "", text).removeprefix("./").strip("/")
    shaped = re.fullmatch(r"[\w.@+\[\]()/ -]{2,300}", path)
    named = re.search(r"/|\.[^\W\d]\w*$|file$", path) or text.endswith("/")
    return path if shaped and named else ""


class Tree:
    """The repository's files, to tell what `prices.py` means, and that `json.loads` is no file."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for path in paths:
            while path and path not in (same := self._by_name[path.rpartition("/")[2]]):
                same.add(path)
                path = path.rpartition("/")[0]

    @classmethod
    def of(cls, repo: Repo) -> "Tree":
        return cls(git.work_tree_files(repo))

    def resolve(self, mention: str) -> str | None:
        """The file or folder of that path, or the only one whose path ends in it."""
        same = self._by_name.get(mention.rpartition("/")[2], ())
        if mention in same:
            return mention
        ending = [path for path in same if path.endswith(f"/{mention}")]
        return ending[0] if len(ending) == 1 else None

    def meant(self, mention: str, how: str) -> str | None:
        """As `resolve`, but a cited or planned file also counts if it is gone or yet to come."""
        sure = how != NAMES and re.search(r"/.*\.[^\W\d]\w*$", mention)
        return self.resolve(mention) or (mention if sure else None)


# What git remembers of a path: its other names, and the commits that changed it.

_MOST_RENAMES = 20
# A squash merge leaves a trailer in the middle of the message, often indented or in a list.
_TRAILER = re.compile(r"kon-debate[*_]*:[*_]*[ \t]*((?:[^\s,]+, ?)*[^\s,]+)", re.IGNORECASE)


class Past(NamedTuple):
    """The history of a file or a folder."""

    names: list[str]  # the path, then each that it or a file in it had before
    messages: dict[str, str]  # by commit, newest first


def past_of(repo: Repo, path: str) -> Past:
    """Follow a file or a folder back through its renames.

    `git log --follow` takes no folder, and at a file's birth it reads the whole tree.
    """
    past = Past([path], {})
    names, starts = [path], ["HEAD"]
    for _ in range(_MOST_RENAMES):
        births = []
        for change in git.changes_to(repo, names, starts):
            past.messages.setdefault(change.commit, change.message)
            if change.adds_file:
                births.append(change.commit)
        renames = git.renames_in(repo, births) if past.messages else git.staged_renames(repo)
        arrivals = [
            rename
            for rename in renames
            if _within(rename.new, names) and not _within(rename.old, past.names)
        ]
        if not arrivals:
            break
        starts = list(dict.fromkeys(rename.commit for rename in arrivals))
        names = list(dict.fromkeys(rename.old for rename in arrivals))
        past.names.extend(names)
    return past


def last_name(repo: Repo, path: str) -> str | None:
    """Follow a missing file forward to the name that it had last. None if git never knew it."""
    commit = repo.last_commit(path)
    if not commit:
        return None
    for _ in range(_MOST_RENAMES):
        new = _new_name(git.renames_in(repo, [commit]), path)
        new = new or _new_name(git.staged_renames(repo), path)
        if not new:
            break
        path = new
        commit = repo.last_commit(path)
    return path


def authors_of(repo: Repo, path: str, first: int, last: int, past: Past) -> dict[str, str]:
    """The message of each commit that wrote one of these lines."""
    return {
        commit: past.messages.get(commit) or git.message_of(repo, commit)
        for commit in git.blame(repo, path, first, last)
    }


def debates_in(message: str) -> list[str]:
    """The IDs that a commit message names in `Kon-Debate:` trailers."""
    listed = (name for names in _TRAILER.findall(message) for name in names.split(","))
    return [name.strip(" `'\"()[]<>.;*") for name in listed]


def _within(path: str, places: Sequence[str]) -> bool:
    return any(place == "." or f"{path}/".startswith(f"{place}/") for place in places)


def _new_name(renames: Sequence[git.Rename], path: str) -> str:
    return next((rename.new for rename in renames if rename.old == path), "")
