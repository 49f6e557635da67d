"""A place in the code, and finding a quote there. Queries import this, so it loads no parser."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

from kon.text.strings import REDACTED

# The shape of `PATH:LINE`. It is apart from `citations.py` so that a query loads no parser.

WORK_TREE = ""  # in place of a commit: the files as they are now

_NUMBER = r"L?(\d{1,9})"
# What follows a path that a record cites: `:9`, `:L9-L12`, or `:9:4` with a column.
CITED_LINES = rf":{_NUMBER}(?:[-‐-—]{_NUMBER})?(?::\d{{1,4}})?"
_EXACT = rf"(?a)([^`\n]+):{_NUMBER}(?:-{_NUMBER})?"
_PASTED = rf"(?s)(.+?)[:#]{_NUMBER}(?:[-,]{_NUMBER})?(?::\d+)?:?"


class Place(NamedTuple):
    """Some lines of a file. With no line numbers it is a whole file or folder."""

    path: str
    first: int = 0
    last: int = 0

    @property
    def start(self) -> str:
        """Its first line, as `PATH:LINE`."""
        return f"{self.path}:{self.first}"


class Sources(Protocol):
    """The repository's files at any commit, or in the work tree."""

    def lines(self, commit: str, path: str) -> Sequence[str] | None:
        """A file's lines. None if there is no such file."""

    def text(self, commit: str, path: str) -> str | None:
        """A file's text, unless it is missing, binary or a link. ValueError if unreadable."""

    def files(self, commit: str) -> Sequence[str]:
        """Every file outside `.kon/`, in the work tree even if it is untracked."""

    def expect_search(self) -> None:
        """Get ready for `search`, while the caller does other work."""

    def search(self, language: str, pattern: Any, text: str) -> Sequence[tuple[int, str]]:
        """The line and text of each match of a rule. Raises ValueError if it cannot tell."""

    def is_folder(self, commit: str, path: str) -> bool: ...

    def has_commit(self, commit: str) -> bool: ...

    def ending_in(self, path: str, commit: str = WORK_TREE) -> Sequence[str]:
        """Tracked files whose path ends in these whole parts."""

    def in_submodule(self, commit: str, path: str) -> bool:
        """Whether a path leads into a submodule."""

    def in_missing_submodule(self, commit: str, path: str) -> bool:
        """Whether a path leads into a submodule whose files are not here."""

    def changed_together(self, path: str, other: str) -> bool:
        """Whether a commit other than the first changed both files."""

    def history(self, path: str) -> tuple[Sequence[str], bool]:
        """The commits that touched a file and their parents, and whether that is all of them."""

    def files_with_words(self, words: Sequence[str], commit: str) -> Sequence[str]:
        """The text files outside `.kon/` that hold all the words."""


def pasted_place(text: str, *, exact: bool = False) -> Place | None:
    """Read a place as a compiler, `grep` or GitHub writes it too: `a.py:9:4:`, `a.py#L9-L12`.

    With `exact`, read only `PATH:LINE` or `PATH:FIRST-LAST`.
    """
    match = re.fullmatch(_EXACT if exact else _PASTED, text)
    return Place(match[1], int(match[2]), int(match[3] or match[2])) if match else None


# Finding a quote in a file. This imports no markdown parser, so that `kon why` starts fast.

_LONGEST_GAP = 2000  # characters that an ellipsis can stand for
_OMISSION = re.compile(rf"\.\.\.|…|{re.escape(REDACTED)}")


@lru_cache(maxsize=4)
def _flattened(lines: tuple[str, ...]) -> tuple[str, list[int]]:
    """A file with no spaces, and where each of its lines ends."""
    bare = ["".join(line.split()) for line in lines]
    return "".join(bare), list(accumulate(map(len, bare)))


def places(quote: str, lines: Sequence[str], likely: int = 0) -> Iterator[tuple[int, int]]:
    """Yield the first and last line of each place that holds a quote.

    Spaces don't count, and an ellipsis stands for a short gap. If line `likely` holds the quote,
    no other place is looked for.
    """
    if 0 < likely <= len(lines) and quote in lines[likely - 1]:
        yield likely, likely
        return
    flat, ends = _flattened(tuple(lines))
    for spelling in dict.fromkeys((quote, quote.replace("\\|", "|"))):
        first, *rest = [p for p in _OMISSION.split("".join(spelling.split())) if p] or [spelling]
        start = flat.find(first)
        while first and start >= 0:
            end = start + len(first)
            for piece in rest:  # each comes soon after the one before
                found = flat.find(piece, end, end + _LONGEST_GAP + len(piece))
                if found < 0:
                    break
                end = found + len(piece)
            else:
                yield bisect_right(ends, start) + 1, bisect_right(ends, end - 1) + 1
            start = flat.find(first, start + len(first))
