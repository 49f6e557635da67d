"""Cutting a file into passages that can be read alone: whole functions, classes and sections."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kon.text.definitions import Definition

_LONGEST_DEFINITION = 120  # lines; a longer one is cut into its inner definitions, or into pieces
_LONGEST_CLASS = 30  # lines; the methods of a longer one are passages of their own
_LONGEST_PIECE = 30  # lines
_LEADING = re.compile(r"\s*(@|#|//|/\*|\*|--|\[\w.*\]$)")  # a decorator, or a comment


class Passage(NamedTuple):
    """Some lines of a file, by their indexes."""

    lines: range
    name: str = ""  # of the definition that they are, or are in
    headers: tuple[int, ...] = ()  # the first line of each definition around them


def split(lines: Sequence[str], definitions: Sequence[Definition]) -> list[Passage]:
    """Cut a file into passages. Every line that is not blank is in exactly one."""
    return list(_split(lines, Passage(range(len(lines))), definitions))


def _split(
    lines: Sequence[str], outer: Passage, definitions: Sequence[Definition]
) -> Iterator[Passage]:
    """Yield the definitions directly inside a passage, and the lines between them."""
    position = outer.lines.start
    for each in definitions:
        is_one_line = each.first == each.last
        if each.depth != len(outer.headers) or is_one_line:
            continue
        start = each.first - 1
        while start > position and _LEADING.match(lines[start - 1]):
            start -= 1
        yield from _pieces(lines, outer._replace(lines=range(position, start)))
        position = each.last
        whole = Passage(range(start, each.last), each.name, outer.headers)
        inner = [other for other in definitions if each.first < other.first <= each.last]
        if len(whole.lines) <= _longest(lines[each.first - 1], inner):
            yield whole
        else:
            yield from _split(
                lines, whole._replace(headers=(*outer.headers, each.first - 1)), inner
            )
    yield from _pieces(lines, outer._replace(lines=range(position, outer.lines.stop)))


def _longest(first_line: str, inner: Sequence[Definition]) -> int:
    """The most lines that a definition may have and still be one passage."""
    is_function = re.search(r"\b(def|fn|func|fun|function)\b", first_line)
    if inner and not is_function:
        return _LONGEST_CLASS
    return _LONGEST_DEFINITION


def _pieces(lines: Sequence[str], passage: Passage) -> Iterator[Passage]:
    """Cut lines that are no whole definition, at a blank line where there is one."""
    start, stop = passage.lines.start, passage.lines.stop
    while start < stop:
        if not lines[start].strip():
            start += 1
            continue
        end = min(start + _LONGEST_PIECE, stop)
        if end < stop:
            blanks = [index for index in range(start + 10, end) if not lines[index].strip()]
            end = max(blanks, default=end)
        yield passage._replace(lines=range(start, end))
        start = end
