"""Remember a line of code, and find it again in a later version of the repository.

A pin needs no git history. It keeps the line's tokens, its enclosing definition and its
neighbours, and the same of each identical line in the file, so that a twin cannot stand in for it.
"""

import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain, islice
from posixpath import commonprefix
from typing import Any, NamedTuple

from kon.text.code import (
    DOCUMENT,
    Definition,
    Tokens,
    find_definitions,
    language_of,
    tokenize,
    without_comments,
)
from kon.text.quotes import WORK_TREE, Place, Sources

_NEIGHBOURS = 8  # words on each side
_DIGITS = 3  # of each word's hash
_MOST_TWINS = 40
_OPERATOR = re.compile(r"\s*(?:[-+*/%&|^?]{1,2} |\??\.\w)")

# How alike the neighbours must be, from 0 to 1, when the definition does not tell.
_SOMEWHAT_ALIKE = 0.4
_VERY_ALIKE = 0.75

Span = tuple[int, int]  # a first and a last line, from 1


class Surroundings(NamedTuple):
    """Where a line stands. Neighbours are hashed, so that a pin copies no other line's secret."""

    definition: str
    before: str  # the words before the line, nearest first
    after: str


class Pin(NamedTuple):
    """A line of code, with enough about it to find it again."""

    path: str
    line: int  # when it was pinned
    code: str  # its tokens, with a space between them
    around: Surroundings
    edges: str  # hashes of the tokens just before and after, for when a formatter joins lines
    twins: tuple[Surroundings, ...] = ()  # the identical lines of its file, in order
    rank: int = 0  # how many of the twins are above it
    copies: tuple[str, ...] = ()  # other files that already had a line that would pass for it
    is_comment: bool = False
    is_item: bool = False  # it ends with a comma, as one of a list
    runs_on: bool = False  # its statement goes on in the next line
    quote: str = ""  # the line as it was written, for messages

    def to_json(self) -> dict[str, Any]:
        """The fields that are not empty."""
        return {name: value for name, value in self._asdict().items() if value}

    @classmethod
    def from_json(cls, data: Any) -> "Pin":
        """Read what `to_json` gave. Raises ValueError for anything else."""
        try:
            pin = cls(**data)
            pin = pin._replace(
                around=Surroundings(*pin.around),
                twins=tuple(Surroundings(*twin) for twin in pin.twins),
                copies=tuple(pin.copies),
            )
        except TypeError:
            raise ValueError("a pin has the wrong fields") from None
        texts = chain(
            (pin.path, pin.code, pin.edges, pin.quote), pin.copies, pin.around, *pin.twins
        )
        are_numbers = isinstance(pin.line, int) and isinstance(pin.rank, int)
        if not (are_numbers and all(isinstance(text, str) for text in texts) and pin.code):
            raise ValueError("a pin has a field of the wrong type")
        return pin


class SourceFile:
    """One version of a file, in which lines are pinned and found."""

    def __init__(self, path: str, lines: Sequence[str]) -> None:
        self.path = path
        self.lines = lines

    def pins(self, first: int, last: int) -> list[Pin]:
        """A pin for each line of code in a range, or for each comment if it has no code."""
        numbers = range(first, min(last, len(self.lines)) + 1)
        for is_comment in (False, True):
            pins = [pin for number in numbers if (pin := self._pin(number, is_comment))]
            if pins:
                # A lone bracket says nothing, and has many twins.
                return [pin for pin in pins if re.search(r"\w", pin.code)] or pins
        return []

    def find(self, pin: Pin) -> Span | None:
        """The lines where a pin is now, in this version of its own file. None if it is undone."""
        return self._find(pin, self._could_be)

    def find_moved(self, pin: Pin) -> Span | None:
        """The lines where a pin is now, if its code has moved to this file from another."""
        return self._find(pin, _could_have_moved)

    def defines(self, name: str) -> bool:
        """Whether the file has a definition of that full name."""
        return any(each.name == name for each in self._definitions)

    def lines_of(self, name: str) -> Iterator[int]:
        """The numbers of the lines in a definition. With no name, those of the whole file."""
        if not name:
            yield from range(1, len(self.lines) + 1)
        for each in self._definitions:
            if each.name == name:
                yield from range(each.first, min(each.last, len(self.lines)) + 1)

    def _pin(self, number: int, is_comment: bool) -> Pin | None:
        tokens = self._tokens(is_comment)
        start, end = bisect_left(tokens.lines, number), bisect_right(tokens.lines, number)
        is_item = self._code[number - 1].rstrip().endswith(",")
        if tokens.at(end - 1) == ",":
            end -= 1
        if start >= end:
            return None
        code = " ".join(tokens.texts[start:end])
        around = self._surroundings(tokens, start, end)
        edges = _edge(tokens, start - 1, -1) + _edge(tokens, end, 1)
        pin = Pin(self.path, number, code, around, edges, is_comment=is_comment, is_item=is_item)
        pin = pin._replace(runs_on=self._runs_on(tokens, end))
        others = [each for each in self._matches(pin) if each[0] != start]
        nearest = sorted(others, key=lambda each: abs(each[0] - start))[:_MOST_TWINS]
        twins = tuple(self._surroundings(tokens, *each) for each in sorted(nearest))
        return pin._replace(twins=twins, rank=sum(each[0] < start for each in nearest))

    def _find(self, pin: Pin, could_be: "_Test") -> Span | None:
        """Pair the pin and its twins with the matching lines, the likeliest pair first."""
        tokens = self._tokens(pin.is_comment)
        known = [*pin.twins[: pin.rank], pin.around, *pin.twins[pin.rank :]]
        matches = list(self._matches(pin))
        if len(known) == len(matches) == 1:  # most often the definition settles it, and quickly
            start, end = matches[0]
            if could_be(pin.around, self._surroundings(tokens, start, end, words=0), 0):
                return tokens.lines[start], tokens.lines[end - 1]
        # Boilerplate has like neighbours everywhere, so they tell little once its count changes.
        needs_own_definition = len(pin.twins) > 1 and len(known) != len(matches)
        pairs = []
        for new, (start, end) in enumerate(matches):
            now = self._surroundings(tokens, start, end, 3 * _NEIGHBOURS)
            for old, then in enumerate(known):
                score = _likeness(then, now)
                if not could_be(then, now, score):
                    continue
                if then.definition == now.definition:
                    score += 1
                elif needs_own_definition and old == pin.rank:
                    continue
                if old == new and len(known) == len(matches):
                    score += 0.5
                pairs.append((-score, old == pin.rank, old, new))  # the pin loses a tie
        paired: dict[int, int] = {}
        for _, _, old, new in sorted(pairs):
            if old not in paired and new not in paired.values():
                paired[old] = new
        if pin.rank not in paired:
            return None
        start, end = matches[paired[pin.rank]]
        return tokens.lines[start], tokens.lines[end - 1]

    def _could_be(self, then: Surroundings, now: Surroundings, likeness: float) -> bool:
        """Whether a line in the same file could be the one that was remembered."""
        if then.definition == now.definition:
            return True
        if self.defines(then.definition) and self.defines(now.definition):
            nested = f"{now.definition}.".startswith(f"{then.definition}.")
            return nested or likeness >= _VERY_ALIKE
        return likeness >= _SOMEWHAT_ALIKE

    def _matches(self, pin: Pin) -> Iterator[tuple[int, int]]:
        """The ranges of tokens that are the pin's whole line, however it is wrapped now."""
        tokens = self._tokens(pin.is_comment)
        wanted = pin.code.split(" ")
        start = -1
        while True:
            try:
                start = tokens.texts.index(wanted[0], start + 1)
            except ValueError:
                return
            end = start + len(wanted)
            if tokens.texts[start:end] != wanted or not _is_whole(tokens, start, end, pin):
                continue
            if pin.runs_on or not self._runs_on(tokens, end) or _ends_as_before(tokens, end, pin):
                yield start, end

    def _runs_on(self, tokens: Tokens, end: int) -> bool:
        """Whether the line before a token goes on, by a backslash or an indented operator."""
        if end == len(tokens.lines) or not tokens.starts_line(end):
            return False
        line, following = (self._code[tokens.lines[index] - 1] for index in (end - 1, end))
        if language_of(self.path) is DOCUMENT or line.rstrip().endswith(tuple(";:,([{")):
            return False
        is_indented = _indent(following) > _indent(line)
        return line.endswith("\\") or (is_indented and _OPERATOR.match(following) is not None)

    def _surroundings(
        self, tokens: Tokens, start: int, end: int, words: int = _NEIGHBOURS
    ) -> Surroundings:
        line = tokens.lines[start]
        names = [each.name for each in self._definitions if each.first <= line <= each.last]
        before = _word_hashes(map(tokens.at, range(start - 1, -1, -1)), words)
        after = _word_hashes(map(tokens.at, range(end, len(tokens.texts))), words)
        return Surroundings("".join(names[-1:]), before, after)

    def _tokens(self, with_comments: bool) -> Tokens:
        if with_comments:
            return self._all_tokens
        return self._code_tokens

    @cached_property
    def _code(self) -> list[str]:
        return without_comments(self.path, self.lines)

    @cached_property
    def _code_tokens(self) -> Tokens:
        return tokenize(self._code)

    @cached_property
    def _all_tokens(self) -> Tokens:
        return tokenize(self.lines)

    @cached_property
    def _definitions(self) -> list[Definition]:
        return find_definitions(self.path, self._code)


_Test = Callable[[Surroundings, Surroundings, float], bool]


def _could_have_moved(then: Surroundings, now: Surroundings, likeness: float) -> bool:
    """Whether a line in another file could be the one that was remembered."""
    if then.definition and then.definition == now.definition:
        return True
    return likeness >= _VERY_ALIKE


def _is_whole(tokens: Tokens, start: int, end: int, pin: Pin) -> bool:
    """Whether these tokens are a line of their own, or one that a formatter joined to others."""
    if pin.is_item and tokens.at(start - 1) in ",([{" and tokens.at(end) in ",)]}":
        return True
    return _starts_whole(tokens, start, pin) and _ends_whole(tokens, start, end, pin)


def _starts_whole(tokens: Tokens, start: int, pin: Pin) -> bool:
    if tokens.starts_line(start) or tokens.at(start) in ")]}":
        return True
    return _edge(tokens, start - 1, -1) == pin.edges[:_DIGITS]


def _ends_whole(tokens: Tokens, start: int, end: int, pin: Pin) -> bool:
    is_wrapped = tokens.lines[start] != tokens.lines[end - 1]
    if tokens.starts_line(end) and not is_wrapped:
        return True
    if tokens.at(end - 1) in "([{" or _ends_as_before(tokens, end, pin):
        return True
    if is_wrapped and tokens.continues(end):
        return False
    if tokens.at(end) == "," and not tokens.starts_line(end):
        end += 1
    return tokens.starts_line(end)


def _ends_as_before(tokens: Tokens, end: int, pin: Pin) -> bool:
    return _edge(tokens, end, 1) == pin.edges[_DIGITS:]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _edge(tokens: Tokens, index: int, step: int) -> str:
    """The hash of the next few tokens in one direction, apart from commas."""
    near = [text for n in range(12) if (text := tokens.at(index + n * step)) != ","]
    return _hash(" ".join(near[:6]))


def _word_hashes(texts: Iterable[str], count: int) -> str:
    words = (text for text in texts if text.isalnum() or len(text) > 1)
    return "".join(map(_hash, islice(words, count)))


def _hash(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"[:_DIGITS]


def _likeness(then: Surroundings, now: Surroundings) -> float:
    """How many of the old neighbours are still near, from 0 to 1. Nearer ones count for more."""
    found = total = 0.0
    for old, new in ((then.before, now.before), (then.after, now.after)):
        new_words = re.findall("." * _DIGITS, new)
        for place, word in enumerate(re.findall("." * _DIGITS, old)):
            weight = 1 / (4 + place)
            total += weight
            shifts = [abs(n - place) for n, each in enumerate(new_words) if each == word]
            if shifts:
                found += weight / (1 + min(shifts) / 8)
    if not total:
        return 1.0
    return found / total


# Follow a pinned or cited line through a repository: to another line, or to another file.


class Tree:
    """The files of one commit, or of the work tree, in which lines are pinned and found again."""

    def __init__(self, sources: Sources, commit: str = WORK_TREE) -> None:
        self.sources = sources
        self.commit = commit
        self.file = lru_cache(maxsize=256)(self._read)
        self.find = cache(self._find)
        self._files_with = lru_cache(maxsize=256)(sources.files_with_words)

    @property
    def is_lost(self) -> bool:
        """Whether this clone lacks the commit, as after a squash."""
        return bool(self.commit) and not self.sources.has_commit(self.commit)

    def lines(self, path: str) -> Sequence[str]:
        """A file's lines. Empty if there is no such file."""
        return self.sources.lines(self.commit, path) or ()

    def pins(self, path: str, first: int, last: int) -> list[Pin]:
        """Pin the lines of a range. Empty if the file is missing, or the lines are blank."""
        return file.pins(first, last) if (file := self.file(path)) else []

    def with_copies(self, pin: Pin) -> Pin:
        """Note the other files that have the same code, so that none is later taken for a move."""
        return pin._replace(copies=tuple(place.path for place in self._elsewhere(pin, True)))

    def _find(self, pin: Pin) -> Place | None:
        """Where a pin is now. None if it is undone."""
        return self.find_in_own_file(pin) or self.find_moved(pin)

    def find_in_own_file(self, pin: Pin) -> Place | None:
        """Where a pin is now, if that is in the file where it was made."""
        file = self.file(pin.path)
        if file and (span := file.find(pin)):
            return Place(pin.path, *span)
        return None

    def find_moved(self, pin: Pin) -> Place | None:
        """Where a pin is now, if its file was renamed or its definition went to another file."""
        file = self.file(pin.path)
        if file and file.defines(pin.around.definition):
            return None
        places = list(self._elsewhere(pin, may_be_renamed=file is None))
        new = [place for place in places if place.path not in pin.copies]
        # A copy that has gone from its own file may be the one that turned up in a new file.
        lost_copies = len(pin.copies) - (len(places) - len(new))
        if len(new) <= lost_copies:
            return None
        return max(new, key=lambda place: _kinship(place.path, pin.path))

    def new_homes(self, pin: Pin) -> Iterator[SourceFile]:
        """The files to which an undone pin's definition, or else its whole file, may have gone."""
        name, own = pin.around.definition, self.file(pin.path)
        if own is None or (name and not own.defines(name)):
            files = self._others_with(longest_words(name or pin.code)[:1], pin)
            yield from (file for file in files if file.path not in pin.copies)

    def _elsewhere(self, pin: Pin, may_be_renamed: bool) -> Iterator[Place]:
        """The lines in other files of the same language that would pass for the pin."""
        for file in self._others_with(longest_words(pin.code)[:4], pin):
            find = file.find_moved
            if may_be_renamed and _kinship(file.path, pin.path)[0]:
                find = file.find  # it is the same file, in another folder
            if span := find(pin):
                yield Place(file.path, *span)

    def _others_with(self, words: tuple[str, ...], pin: Pin) -> Iterator[SourceFile]:
        """The other files of a pin's language that hold all the words."""
        if not words:
            return
        for path in self._files_with(words, self.commit):
            is_other = path != pin.path and language_of(path) == language_of(pin.path)
            if is_other and (file := self.file(path)):
                yield file

    def _read(self, path: str) -> SourceFile | None:
        lines = self.sources.lines(self.commit, path)
        return None if lines is None else SourceFile(path, lines)


def words_in(lines: Iterable[str]) -> set[str]:
    return set(re.findall(r"\w+", "\n".join(lines)))


def longest_words(text: str) -> tuple[str, ...]:
    return tuple(sorted(words_in([text]), key=lambda word: (-len(word), word)))


def letters(line: str) -> str:
    """A line as it is looked up, whatever its spaces and punctuation."""
    return re.sub(r"\W", "", line)


def _kinship(path: str, other: str) -> tuple[bool, int]:
    """How likely a file is to be another one renamed: the same name, or else a like path."""
    has_same_name = path.rpartition("/")[2] == other.rpartition("/")[2]
    return has_same_name, len(commonprefix([path, other]))  # letters count too


# Where in the work tree a pinned line was changed or removed.

_ALIKE = 0.6
_ALIKE_ELSEWHERE = 0.8


def site_of_change(pin: Pin, now: Tree, earlier: Iterable[Tree]) -> tuple[str, int, bool]:
    """The path and line of what undid a pin, and whether a line much like the pin is there.

    It is found by a comparison with the first of the earlier commits where the pin held. If there
    is none, as in a shallow clone, the line that is most like the quote has to do.
    """
    path, was, gap = pin.path, pin.quote, pin.line
    among = range(len(now.lines(path)))
    then = next((each for each in earlier if each.find(pin)), None)
    if then and (place := then.find(pin)):
        path, old = place.path, then.lines(place.path)
        if now.file(path) is None:
            path = now.sources.renamed_to(then.commit, path) or path
        among = _in_place_of(place.first, old, now.lines(path))
        was, gap = old[place.first - 1], among.start + 1
    if line := _most_alike(was, now.lines(path), among, _ALIKE):
        return path, line, True
    for file in now.new_homes(pin):  # the code around it may have gone to another file
        known = set(then.lines(file.path) if then else ())
        numbers = file.lines_of(pin.around.definition)
        new = [number - 1 for number in numbers if file.lines[number - 1] not in known]
        if line := _most_alike(was, file.lines, new, _ALIKE_ELSEWHERE):
            return file.path, line, True
    return path, max(1, min(gap, len(now.lines(path)))), False


def _in_place_of(line: int, old: Sequence[str], new: Sequence[str]) -> range:
    """The indexes of the new lines that stand where an old one stood."""
    from difflib import SequenceMatcher  # every query imports this module

    matcher = SequenceMatcher(None, [each.strip() for each in old], [each.strip() for each in new])
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if start < line <= end:
            block = range(new_start, new_end)
            return block[line - 1 - start :][:1] if tag == "equal" else block
    return range(0)


def _most_alike(was: str, lines: Sequence[str], among: Iterable[int], least: float) -> int:
    """The number of the line that is most like an old one, among those at some indexes, or 0."""
    from difflib import SequenceMatcher

    was = was.strip()
    others = [n for n in among if lines[n].strip() != was]  # a twin is not the change
    scores = {n: SequenceMatcher(None, was[:300], lines[n].strip()[:300]).ratio() for n in others}
    alike = [n for n in others if scores[n] >= least]
    return max(alike, key=scores.__getitem__, default=-1) + 1
