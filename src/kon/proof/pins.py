"""Remember a line of code, and find it again in a later version of the repository.

A pin needs no git history. It keeps the line's tokens, its enclosing definition and its
neighbours, and the same of each identical line in the file, so that a twin cannot stand in for it.
"""

import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain, islice
from posixpath import commonprefix
from typing import Any, NamedTuple

from kon.text.blocks import KEYWORDS, Block, find_blocks, is_data, plainly
from kon.text.code import (
    DOCUMENT,
    OPERATORS,
    SPACE,
    Definition,
    Tokens,
    find_definitions,
    indent,
    language_of,
    tokenize,
    without_comments,
)
from kon.text.quotes import WORK_TREE, Place, Sources

_NEIGHBOURS = 8  # words on each side
_DIGITS = 3  # of each word's hash
_MOST_TWINS = 40
_OPERATOR = r"\s*(?:[-+*/%&|^?]{1,2} |\??\.\w)"

# How alike the neighbours must be, from 0 to 1, when the definition does not tell.
_SOMEWHAT_ALIKE = 0.4
_VERY_ALIKE = 0.75
_NEARLY_THE_SAME = 0.8  # of two lines
_TELLING = 24  # the length of a line that is unlikely to be written twice by chance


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
    is_unique: bool = False  # no other file had the line at all
    uses: str = ""  # the `fingerprint` of each name that it depends on through other lines
    quote: str = ""  # the line as it was written, for messages

    @classmethod
    def from_json(cls, data: Any) -> "Pin":
        """Read a stored pin. Raises ValueError for anything else."""
        try:
            pin = cls(**data)
            around, *twins = (Surroundings(*each) for each in (pin.around, *pin.twins))
            texts = pin.path, pin.code, pin.edges, pin.uses, pin.quote
            "".join(chain(texts, pin.copies, around, *twins))
            if pin.code and isinstance(pin.line + pin.rank, int):
                return pin._replace(around=around, twins=tuple(twins), copies=tuple(pin.copies))
        except TypeError:  # which the join and the sum raise for a field of another type
            pass
        raise ValueError("a pin has the wrong fields")


class SourceFile:
    """One version of a file, in which lines are pinned and found. It is false if missing."""

    def __init__(self, path: str, lines: Sequence[str] | None) -> None:
        self.path, self.lines, self._exists = path, lines or (), lines is not None
        self._tokens = cache(lambda comments: tokenize(self.lines if comments else self.code))

    def __bool__(self) -> bool:
        return self._exists

    def pins(self, first: int, last: int) -> list[Pin]:
        """A pin for each line of code in a range, or for each comment if it has no code."""
        numbers = range(first, min(last, len(self.lines)) + 1)
        for is_comment in (False, True):
            if pins := [pin for number in numbers if (pin := self._pin(number, is_comment))]:
                # A lone bracket says nothing, and has many twins.
                return [pin for pin in pins if letters(pin.code)] or pins
        return []

    def find(self, pin: Pin, could_be: Callable[..., bool] | None = None) -> Place | None:
        """The lines where a pin is now, in this version of its own file. None if it is undone.

        The pin and its twins are paired with the matching lines, the likeliest pair first.
        `could_be` says whether a line in new surroundings may be the one that was remembered.
        """
        could_be, tokens = could_be or self._could_be, self._tokens(pin.is_comment)
        known = [*pin.twins[: pin.rank], pin.around, *pin.twins[pin.rank :]]
        matches = list(self.matches(pin))
        places = [Place(self.path, tokens.lines[a], tokens.lines[b - 1]) for a, b in matches]
        is_as_many = len(known) == len(matches)
        if is_as_many and not pin.twins:  # most often the definition settles it, and quickly
            now = self._surroundings(tokens, *matches[0], words=0)
            if could_be(pin.around, now, 0):
                return places[0]
        # Boilerplate has like neighbours everywhere, so they tell little once its count changes.
        needs_own_definition = len(pin.twins) > 1 and not is_as_many
        pairs = []
        for new, match in enumerate(matches):
            now = self._surroundings(tokens, *match, 3 * _NEIGHBOURS)
            for old, then in enumerate(known):
                score, is_pin = _likeness(then, now), old == pin.rank
                is_home = then.definition == now.definition
                if needs_own_definition and is_pin and not is_home:
                    continue
                if could_be(then, now, score):
                    score += is_home + (is_as_many and old == new) / 2
                    pairs.append((-score, is_pin, old, new))  # the pin loses a tie
        paired: dict[int, int] = {}
        for *_, old, new in sorted(pairs):
            if new not in paired.values():
                paired.setdefault(old, new)
        return places[paired[pin.rank]] if pin.rank in paired else None

    def find_moved(self, pin: Pin, callees: Container[str] = ()) -> Place | None:
        """The lines where a pin is now, if it has come from another file.

        `callees` are the names that its old definition now uses.
        """

        def could_be(then: Surroundings, now: Surroundings, likeness: float) -> bool:
            is_called = now.definition.rpartition(".")[2] in callees
            is_telling = len(pin.code) >= _TELLING or likeness >= _SOMEWHAT_ALIKE
            if then is pin.around and (pin.is_unique or (is_called and is_telling)):
                return True
            return "" != then.definition == now.definition or likeness >= _VERY_ALIKE

        return self.find(pin, could_be)

    def find_anywhere(self, pin: Pin) -> Place | None:
        """The lines where a pin is now, in any definition, if none of its twins is there."""
        return self.find(pin, lambda *_: True)

    def respellings(self, pin: Pin) -> Iterator[tuple[Place, dict[str, str]]]:
        """The lines that are a pin's but for type hints, numbers and names, with the new names."""
        wanted = tokenize(plainly(self.path, [pin.code])).texts
        near = _split(pin.around.before + pin.around.after)
        texts, numbers = self._plain._tokens(False)
        home = set(self.lines_of(pin.around.definition))  # empty if that has a new name too
        for start, number in enumerate(numbers):
            found = texts[start : start + len(wanted)]
            if len(found) < len(wanted) or (home and number not in home):
                continue
            pairs = {(old, new) for old, new in zip(wanted, found, strict=True) if old != new}
            renames = dict(pairs)
            # A name that was near the line when the old one was not is another thing's.
            if len(renames) == len(pairs) and all(
                are_names(old, new) and (_hash(old) in near or _hash(new) not in near)
                for old, new in pairs
            ):
                parts = [renames.get(it, it) for it in pin.around.definition.split(".")]
                around = pin.around._replace(definition=".".join(parts))
                if place := self._plain.find(pin._replace(code=" ".join(found), around=around)):
                    yield place, renames

    def find_extracted(self, pin: Pin) -> Place | None:
        """Where a pin is now, if a part of it has become a variable or a constant, set once."""
        home = set(self.lines_of(pin.around.definition))
        lines = (it for n, it in enumerate(self._plain.lines, 1) if n in home or not indent(it))
        settings = re.findall(r"(?m)(?<![\w.])(\w+) *(?::?=(?!=)(.*)|[-+*/]=)", "\n".join(lines))
        for name, value in settings:
            code = f" {pin.code} ".replace(f" {' '.join(tokenize([value]).texts)} ", f" {name} ")
            is_part = code.strip() != pin.code and sum(it[0] == name for it in settings) == 1
            if is_part and (place := self.find(pin._replace(code=code.strip()))):
                return place
        return None

    def has_edited(self, pin: Pin) -> bool:
        """Whether a line that is nearly the pin's stands among its neighbours."""
        return any(
            each.code != pin.code and _likeness(pin.around, each.around) >= _VERY_ALIKE
            for number in self.lines_of(pin.around.definition)
            if resemblance(self.code[number - 1], pin.code) >= _NEARLY_THE_SAME
            for each in self.pins(number, number)
        )

    def defines(self, name: str) -> bool:
        """Whether the file has a definition of that full name."""
        return any(each.name == name for each in self._definitions)

    def lines_of(self, name: str) -> list[int]:
        """The numbers of the lines in a definition. With no name, those of the whole file."""
        whole = Definition("", 1, len(self.lines))
        named = (each for each in (whole, *self._definitions) if each.name == name)
        return [number for each in named for number in range(each.first, each.last + 1)]

    def _pin(self, number: int, is_comment: bool) -> Pin | None:
        tokens = self._tokens(is_comment)
        start, end = bisect_left(tokens.lines, number), bisect_right(tokens.lines, number)
        if tokens.at(end - 1) == ",":
            end -= 1
        if start >= end:
            return None
        pin = Pin(
            self.path,
            number,
            " ".join(tokens.texts[start:end]),
            self._surroundings(tokens, start, end),
            _edge(tokens, start - 1, -1) + _edge(tokens, end, 1),
            is_comment=is_comment,
            is_item=self.code[number - 1].rstrip().endswith(","),
            runs_on=self._runs_on(tokens, end),
        )
        _, *nearest = sorted(self.matches(pin), key=lambda it: abs(it[0] - start))[
            : _MOST_TWINS + 1
        ]
        twins = tuple(self._surroundings(tokens, *each) for each in sorted(nearest))
        return pin._replace(twins=twins, rank=sum(each[0] < start for each in nearest))

    def _could_be(self, then: Surroundings, now: Surroundings, likeness: float) -> bool:
        """Whether a line in the same file could be the one that was remembered."""
        old, new = then.definition, now.definition
        if old == new:
            return True
        if self.defines(old) and self.defines(new):
            return new.startswith(f"{old}.") or likeness >= _VERY_ALIKE
        return likeness >= _SOMEWHAT_ALIKE

    def matches(self, pin: Pin) -> Iterator[tuple[int, int]]:
        """The ranges of tokens that are the pin's whole line, however it is wrapped now."""
        tokens, wanted, start = self._tokens(pin.is_comment), pin.code.split(" "), -1
        for _ in range(tokens.texts.count(wanted[0])):
            start = tokens.texts.index(wanted[0], start + 1)
            end = start + len(wanted)
            if tokens.texts[start:end] == wanted and self._is_whole(tokens, start, end, pin):
                yield start, end

    def _is_whole(self, tokens: Tokens, start: int, end: int, pin: Pin) -> bool:
        """Whether these tokens are a line of their own, or one that a formatter has joined."""
        ends_as_before = _edge(tokens, end, 1) == pin.edges[_DIGITS:]
        if self._runs_on(tokens, end) and not (pin.runs_on or ends_as_before):
            return False
        if pin.is_item and tokens.at(start - 1) in ",([{" and tokens.at(end) in ",)]}":
            return True
        is_first = tokens.starts_line(start) or tokens.at(start) in ")]}"
        if not is_first and _edge(tokens, start - 1, -1) != pin.edges[:_DIGITS]:
            return False
        if ends_as_before or tokens.at(end - 1) in "([{":
            return True
        if tokens.lines[start] != tokens.lines[end - 1] and tokens.at(end) in OPERATORS:
            return False  # it is wrapped, and goes on
        return tokens.starts_line(end) or (tokens.at(end) == "," and tokens.starts_line(end + 1))

    def _runs_on(self, tokens: Tokens, end: int) -> bool:
        """Whether the line before a token goes on, by a backslash or an indented operator."""
        if end == len(tokens.lines) or not tokens.starts_line(end):
            return False
        line, following = (self.code[tokens.lines[index] - 1] for index in (end - 1, end))
        if language_of(self.path) is DOCUMENT or line.rstrip().endswith(tuple(";:,([{")):
            return False
        is_indented = indent(following) > indent(line)
        return line.endswith("\\") or (is_indented and bool(re.match(_OPERATOR, following)))

    def _surroundings(
        self, tokens: Tokens, start: int, end: int, words: int = _NEIGHBOURS
    ) -> Surroundings:
        names = [it.name for it in self._definitions if it.first <= tokens.lines[start] <= it.last]
        sides = []
        for indexes in (range(start - 1, -1, -1), range(end, len(tokens.texts))):
            near = (text for text in map(tokens.at, indexes) if text.isalnum() or len(text) > 1)
            sides.append("".join(map(_hash, islice(near, words))))
        return Surroundings("".join(names[-1:]), *sides)

    @cached_property
    def blocks(self) -> list[Block]:
        return find_blocks(self.path, self._plain.lines)

    @cached_property
    def _plain(self) -> "SourceFile":
        return SourceFile(self.path, plainly(self.path, self.code))

    @cached_property
    def code(self) -> list[str]:
        return without_comments(self.path, self.lines)

    @cached_property
    def _definitions(self) -> list[Definition]:
        return find_definitions(self.path, self.code)


def are_names(*tokens: str) -> bool:
    return all(token.isidentifier() and token not in KEYWORDS for token in tokens)


def resemblance(line: str, other: str) -> float:
    """From 0 to 1, whatever their spaces."""
    from difflib import SequenceMatcher  # every query imports this module

    one, two = ("".join(it.split())[:190] for it in (line, other))
    return SequenceMatcher(None, one, two).ratio()


def _edge(tokens: Tokens, index: int, step: int) -> str:
    """The hash of the next few tokens in one direction, apart from commas."""
    near = [text for n in range(12) if (text := tokens.at(index + n * step)) != ","]
    return _hash(" ".join(near[:6]))


def fingerprint(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def _hash(text: str) -> str:
    return fingerprint(text)[:_DIGITS]


def _split(hashes: str) -> list[str]:
    return re.findall("." * _DIGITS, hashes)


def _likeness(then: Surroundings, now: Surroundings) -> float:
    """How many of the old neighbours are still near, from 0 to 1. Nearer ones count for more."""
    found = total = 0.0
    for old, new in ((then.before, now.before), (then.after, now.after)):
        new_words = _split(new)
        for place, word in enumerate(_split(old)):
            weight = 1 / (4 + place)
            total += weight
            if shifts := [abs(n - place) for n, each in enumerate(new_words) if each == word]:
                found += weight / (1 + min(shifts) / 8)
    return found / total if total else 1.0


# Follow a pinned or cited line through a repository: to another line, or to another file.

_version = lru_cache(SourceFile)  # one for all the trees that have it


class Tree:
    """The files of one commit, or of the work tree, in which lines are pinned and found again."""

    def __init__(self, sources: Sources, commit: str = WORK_TREE) -> None:
        self.sources = sources
        self.commit = commit
        self.file = lru_cache(1024)(self._file)
        self.find = cache(self._find)
        self._files_with = lru_cache(256)(sources.files_with_words)
        self._successors = cache(self._namesakes)  # where a lost file may have gone

    def _file(self, path: str) -> SourceFile:
        lines = self.sources.lines(self.commit, path)
        return _version(path, None if lines is None else tuple(lines))

    @property
    def is_lost(self) -> bool:
        """Whether this clone lacks the commit, as after a squash."""
        return bool(self.commit) and not self.sources.has_commit(self.commit)

    def lines(self, path: str) -> Sequence[str]:
        """A file's lines. Empty if there is no such file."""
        return self.sources.lines(self.commit, path) or ()

    def block_at(self, place: Place) -> Block:
        """The block that holds a line. It is empty for a comment between two."""
        blocks = (it for it in self.file(place.path).blocks if it.first <= place.first <= it.last)
        return next(blocks, Block(place.path, place.first))

    def with_copies(self, pin: Pin) -> Pin:
        """Note the other files that have the same code, so that none is later taken for a move."""
        others = self._others(pin)
        copies = tuple(file.path for file in others if file.find_moved(pin) or file.find(pin))
        return pin._replace(copies=copies, is_unique=not others)

    def _find(self, pin: Pin) -> Place | None:
        """Where a pin is now. None if it is undone."""
        own = self.file(pin.path)
        successors = [pin.path] if own else self._successors(pin.path)
        for file in (self.file(path) for path in successors[:2] if path not in pin.copies):
            if place := file.find(pin):
                return place
            for place, renames in file.respellings(pin):
                if all(self.is_renamed(self.block_at(place), *pair) for pair in renames.items()):
                    return place
        if not is_data(pin.path) and (place := own.find_extracted(pin)):
            return place
        if own.has_edited(pin):
            return None
        if not is_data(pin.path) and (place := own.find_anywhere(pin)):
            return place
        if place := self.find_moved(pin):
            successors.insert(0, place.path)  # it spares a lost file's other pins a search
        return place

    def _namesakes(self, path: str) -> list[str]:
        """The files of the same name, those in like folders first."""
        named = self.sources.ending_in(path.rpartition("/")[2], self.commit)
        return sorted(named, key=lambda each: -len(commonprefix([each[::-1], path[::-1]])))

    def is_renamed(self, block: Block, old: str, new: str) -> bool:
        """Whether the code now defines a name that a block uses, and has no more of an old one."""
        if is_data(block.path) or re.search(rf"(?<![\w.\"'{SPACE}]){old}\b(?!=|: )", block.text):
            return False
        if new in block.variables:
            blocks = self.file(block.path).blocks  # a member would be named through `self`
            return all(it.name != old or (it.owner and "self" in block.text) for it in blocks)
        if not any(self.defining(new, block.path)) or any(self.defining(old, block.path)):
            return False
        # Nothing here uses it, so a framework may have known it by the old name.
        files = self.files_with((new,), block.path)
        uses = (use for it in files for use in re.findall(rf"\b{new}\b", "\n".join(it.code)))
        return any(islice(uses, 1, None))

    def defining(self, name: str, like: str) -> Iterator[SourceFile]:
        """The files that define a name or set it on `self`, in the language of a file."""
        for file in self.files_with((name,), like):
            text = "\n".join(file.lines)
            # The second search spares most files a parse.
            if re.search(rf"(?:self|this)\.{name} *[:=][^=]", text) or (
                re.search(rf"{name}\b(?<![\w.]{name})", text)
                and any(each.name == name for each in file.blocks)
            ):
                yield file

    def find_moved(self, pin: Pin) -> Place | None:
        """Where a pin is now, if that is in another file."""
        own, name = self.file(pin.path), pin.around.definition
        if own.defines(name) and is_data(pin.path):
            return None
        callees = words_in(own.code[n - 1] for n in own.lines_of(name))
        others = self._others(pin)
        new = [
            place
            for file in others
            if file.path not in pin.copies and (place := file.find_moved(pin, callees))
        ]
        # A copy that has gone from its own file may be the one that turned up in a new file.
        if len(new) <= len(set(pin.copies).difference(file.path for file in others)):
            return None
        return max(new, key=lambda place: len(commonprefix([place.path, pin.path])))

    def _others(self, pin: Pin) -> list[SourceFile]:
        """The other files of a pin's language that have its line."""
        files = self.files_with(longest_words(pin.code)[:4], pin.path)
        return [file for file in files if file.path != pin.path and any(file.matches(pin))]

    def files_with(self, words: tuple[str, ...], like: str) -> Iterator[SourceFile]:
        """The files that hold all the words, in the language of a file."""
        paths = self._files_with(words, self.commit) if words else ()
        return (self.file(path) for path in paths if language_of(path) is language_of(like))


def words_in(lines: Iterable[str]) -> set[str]:
    return set(re.findall(r"\w+", "\n".join(lines)))


def longest_words(text: str) -> tuple[str, ...]:
    return tuple(sorted(words_in([text]), key=lambda word: (-len(word), word)))


def letters(line: str) -> str:
    """A line as it is looked up, whatever its spaces and punctuation."""
    return re.sub(r"\W", "", line)
