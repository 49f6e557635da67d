"""Comparing a cited file with a quote that stands near its citation, not straight after it."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Literal, NamedTuple

from kon.record.nearby_quotes import NearbyQuote
from kon.record.quotes import places

_MAX_PLACES = 1000  # of one line of a quote
_STATEMENT = re.compile(
    r"^(?!-).*[^\s=]\s*[=!<>:+-]?=|[;{]$|=>|->"
    r"|^(def|class|return|raise|throw|import|await|yield|func|fn|function|const|let|var) \S+$"
    r"|^(def|class|return|raise|throw|if|for|while|with|await|func|fn|function) .*[(\[:]"
    r"|^from \S+ import |^(SELECT|INSERT|UPDATE|DELETE|CREATE) ",
    re.DOTALL,
)
_CALL = re.compile(r"([A-Za-z_][\w.]{2,})[(\[][^)\]]")
_LINE_NUMBER = re.compile(r"^\s*\d{1,6}(?:\s*[:|│]|\s{2}|\t)")
_REMARK = re.compile(r"(?:^|\s)(?:#|//|--|/\*|<-+|←)\s.*")


class Comparison(NamedTuple):
    """What a file says of a quote. `places` are the first and last lines that hold its parts."""

    result: Literal["found", "named", "absent", "doubtful"]
    places: Sequence[tuple[int, int]] = ()


def compare(quote: NearbyQuote, lines: Sequence[str]) -> Comparison:
    """Look for a quote in a file.

    It is `absent` only if it was surely meant as a quote, and otherwise `doubtful`. It is `named`
    if it is a name or a phrase that the file has, which says nothing of the line that is meant.
    """
    is_block = "\n" in quote.text.strip()
    text = quote.text
    if not quote.is_code:
        text = re.sub(r"\\([^\w\s])", r"\1", text)  # markdown's escapes
    is_statement = _STATEMENT.search(text.strip()[:300]) is not None
    if found := _places_of(text, lines):
        return Comparison("found" if is_statement or is_block else "named", found)

    words = re.findall(r"[^\W_]+", text.casefold())
    source = " ".join(re.findall(r"[^\W_]+", "\n".join(lines).casefold()))
    if is_statement or (is_block and quote.is_code):
        is_quote = True
    elif call := _CALL.match(text.strip()):
        callee = re.findall(r"[^\W_]+", call[1].casefold())
        is_quote = not set(callee) <= set(source.split()) or not quote.is_code
    elif quote.is_code:
        # `Cache.get` and `get()` are spelled otherwise where they are defined.
        if set(words) <= set(source.split()):
            return Comparison("named")
        is_quote = False
    else:
        # A sentence may be quoted from a comment, over its line breaks and with a new full stop.
        pieces = (re.findall(r"[^\W_]+", piece) for piece in re.split(r"\.\.\.|…", text.casefold()))
        if all(" ".join(piece) in source for piece in pieces):
            return Comparison("named")
        is_quote = quote.is_direct
    return Comparison("absent" if is_quote and quote.is_sure else "doubtful")


def _places_of(text: str, lines: Sequence[str]) -> list[tuple[int, int]]:
    """Where the file has each line of a quote. Nothing if it lacks any.

    The writer may have numbered the lines, left some out, or added remarks as comments.
    """
    found: list[tuple[int, int]] = []
    for line in text.split("\n"):
        bare = _REMARK.sub("", _LINE_NUMBER.sub("", line)).strip().rstrip(".,")
        if not re.search(r"\w", bare):
            continue
        for spelling in (line.strip(), bare, bare.replace("'", '"')):
            if spans := list(islice(places(spelling, lines), _MAX_PLACES)):
                found += spans
                break
        else:
            return []
    return found
