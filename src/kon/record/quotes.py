"""Finding a quote in a file. This imports no markdown parser, so that `kon why` starts fast."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from kon.text.strings import REDACTED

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
            end = _end_of(rest, flat, start + len(first))
            if end is not None:
                yield bisect_right(ends, start) + 1, bisect_right(ends, end - 1) + 1
            start = flat.find(first, start + len(first))


def _end_of(pieces: Sequence[str], text: str, position: int) -> int | None:
    """Where the last piece ends, if each comes soon after the one before. None if one does not."""
    for piece in pieces:
        found = text.find(piece, position, position + _LONGEST_GAP + len(piece))
        if found < 0:
            return None
        position = found + len(piece)
    return position
