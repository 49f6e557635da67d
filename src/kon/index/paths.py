"""The paths that records mention, and their history."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from kon.storage.repo import Repo

# How a record mentions a path: with a line number, in a step of its plan, or in passing.
CITES, PLANS, NAMES = "cites", "plans", "names"
GLOB = "*"
_MOST_BRACES = 4  # in a glob, since their choices multiply


class Mention(NamedTuple):
    """A path in a record, as it is written there. Only a citation has lines and a quote.

    In an ADR's `files`, it may be a glob.
    """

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


def real_path(repo: Repo, path: str) -> str:
    """The path with its symbolic links followed, unless they lead out of the repository."""
    return repo.relative(os.path.realpath(f"{repo.root}/{path}")) or path


def last_part(path: str) -> str:
    """The name by which a mentioned path is looked up. Every glob has the same one."""
    return GLOB if re.search("[*?{]", path) else path.rpartition("/")[2]


def glob_covers(glob: str, path: str) -> bool:
    """Whether a glob such as `src/**/*.{ts,tsx}` matches a file, or a folder above it."""
    if braces := re.search(r"\{([^{}]*)\}", glob):
        spelled = (glob.replace(braces[0], each, 1) for each in braces[1].split(","))
        return glob.count("{") <= _MOST_BRACES and any(glob_covers(each, path) for each in spelled)
    wanted = glob.replace("[", "[[]").split("/") if "/" in glob else ["**", glob]
    parts = path.split("/")
    reached = {0}  # how many of the path's parts the glob so far can stand for
    for name in wanted:
        if name == "**":
            reached = {n for start in reached for n in range(start, len(parts) + 1)}
        else:
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], name)}
    return bool(reached)


# What git remembers of a path: its other names, and the commits that changed it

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
        for commit, message, adds_file in repo.changes_to(names, starts):
            past.messages[commit] = message
            if adds_file:
                births.append(commit)
        renames = repo.renames_in(births) if past.messages else repo.staged_renames()
        arrivals = [
            (commit, old)
            for commit, old, new in renames
            if is_within(new, names) and not is_within(old, past.names)
        ]
        if not arrivals:
            break
        starts, names = (list(dict.fromkeys(each)) for each in zip(*arrivals, strict=True))
        past.names.extend(names)
    return past


def last_name(repo: Repo, path: str) -> str | None:
    """Follow a missing file forward to the name that it had last. None if git never knew it."""
    if not (commit := repo.last_commit(path)):
        return None
    for _ in range(_MOST_RENAMES):
        moves = {old: new for _, old, new in repo.staged_renames() + repo.renames_in([commit])}
        if path not in moves:
            break
        path = moves[path]
        commit = repo.last_commit(path)
    return path


def debates_in(message: str) -> list[str]:
    """The IDs that a commit message names in `Kon-Debate:` trailers."""
    listed = (name for names in _TRAILER.findall(message) for name in names.split(","))
    return [name.strip(" `'\"()[]<>.;*") for name in listed]


def is_within(path: str, places: Sequence[str]) -> bool:
    """Whether a path is one of the places, or below one."""
    return any(place == "." or f"{path}/".startswith(f"{place}/") for place in places)
