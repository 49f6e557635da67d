"""What a change does to a pinned line, and to the code that the line depends on."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from io import StringIO
from itertools import islice, zip_longest
from operator import attrgetter
from typing import NamedTuple

from kon.proof.base import Change
from kon.proof.pins import (
    Pin,
    SourceFile,
    Tree,
    are_names,
    fingerprint,
    letters,
    longest_words,
    resemblance,
    words_in,
)
from kon.text.blocks import Block, is_data, names_in
from kon.text.code import language_of
from kon.text.quotes import Place

# Past these, a name stands for too many things, or for one that too much else depends on.
_MOST_DEFINING_FILES = 5  # enough for a function with a version for each platform
_MOST_CALLERS = 20
_BUILT_IN = {name for kind in (dict, list, set, str, StringIO) for name in dir(kind)}

_identity = attrgetter("path", "around", "head")
_content = attrgetter("around", "lines")


class Edit(NamedTuple):
    """A block as it was and as it is, and the first line that differs. One of them may be empty."""

    old: Block
    new: Block
    line: int
    fed: set[tuple[str, str]]  # if it is a constant, the fields of its file that are set from it
    behind: set[str]  # bases gained or lost, or functions whose sole caller it calls otherwise

    def names(self) -> set[str]:
        """All whose meaning it may change."""
        old, new = self[:2]
        fields = dict(old.fields ^ new.fields | self.fed)
        return {old.name, new.name, *fields, *self.behind, *filter(new.origin, new.names)}

    def used(self) -> set[str]:
        """The names whose use it may change. Its own is one only if that line changes."""
        old, new = self[:2]
        is_same = old.name in old.names and old.calls(old.name) == new.calls(old.name)
        return {*old.names, new.name} - ({old.name} if is_same else set())

    def place_of(self, name: str) -> Place:
        """The changed line that has a name, or else the first that changed."""
        lines = enumerate(self.new.lines, self.new.first)
        naming = (n for n, text in lines if name in text and text not in self.old.lines)
        return Place(self.new.path, next(naming, self.line))


class Edits:
    """The blocks that differ between two trees in more than layout, type hints and names."""

    def __init__(self, base: Tree, now: Tree, *paths: str) -> None:
        self.base, self.now, self.paths = base, now, paths
        self._difference = cache(self._compare)
        self.lost, self.added = (
            [block for path in paths for block in tree.file(path).blocks] for tree in (base, now)
        )
        # Set aside those that stayed, then those that moved, then those laid out anew.
        for fields in (("path", "around", "lines"), ("around", "lines"), ("path", "spelling")):
            key = attrgetter(*fields)
            kept = set(map(key, self.lost)) & set(map(key, self.added))
            self.lost = [block for block in self.lost if key(block) not in kept]
            self.added = [block for block in self.added if key(block) not in kept]
        self.edits = [
            self._edit(*pair, line) for pair in self._pairs() if (line := self._difference(*pair))
        ]
        self._used = {name for it in self.edits for name in it.used()}
        self._changed = {name for it in self.edits for name in it.names() if name}

    def _edit(self, old: Block, new: Block, line: int) -> Edit:
        """An edit, with what it reaches in its own file one step further on."""
        blocks = self.base.file(old.path).blocks if old.lines and new.lines else ()
        fed = {field for it in blocks if not old.variables for field in it.fields_from(old.name)}
        behind = {
            name
            for via in blocks
            if via.name in old.names and via != old and old.calls(via.name) - new.calls(via.name)
            for name in via.names
            if [it for it in blocks if f"{name}(" in it.text and it.name != name] == [via]
        }
        if blocks and "class" in old.head.split():
            behind = old.names ^ new.names
        return Edit(old, new, line, fed, behind)

    def terms(self) -> set[str]:
        """Those under which the index has the pins that these edits may touch from afar."""
        uses = {
            fingerprint(name) for it in self.edits for name in (it.old.name, *dict(it.old.fields))
        }
        return uses.union(f"in {name}" for name in self._used)

    def lines(self) -> Iterator[str]:
        """Those of the base's changed files at which a pin may be undone or touched."""
        for path in self.paths:
            old, new = self.base.file(path), self.now.file(path)
            yield from Counter(old.lines) - Counter(new.lines)
            yield from Counter(old.code) - Counter(new.code)  # as when a comment encloses one
            kept = set(map(_content, new.blocks))
            for it in old.blocks:
                if _content(it) not in kept or self._may_touch(it):
                    yield from (*it.around, *it.lines, *old.lines[it.first - 1 : it.last])

    def spares(self, pin: Pin) -> bool:
        """Whether a pin is plainly in its place, and far from any edit. To follow it is slower."""
        word, home = "".join(longest_words(pin.code)[:1]), tuple(pin.around.definition.split("."))
        old, new = (
            [it for it in tree.file(pin.path).blocks if word in it.text or home[-1] in it.head]
            for tree in (self.base, self.now)
        )
        lines = (line for it in old if it.full_name == home for line in it.lines)
        return (
            list(map(_content, old)) == list(map(_content, new))
            and not (pin.is_comment or any(map(self._may_touch, old)))
            and letters(pin.code) in map(letters, lines)
        )

    def _may_touch(self, block: Block) -> bool:
        """False only if `touches` has nothing to say of any line in a block that has stayed."""
        return block.name in self._used or bool(
            self._changed & {block.name, block.owner, *words_in(block.lines)}
        )

    def is_stand_in(self, was: Place, place: Place) -> bool:
        """Whether a pin only seems to hold.

        The line that it is now found at may have been there all along. Or a name seems to have
        been renamed, but was never this repository's.
        """
        old, new = self.base.block_at(was), self.now.block_at(place)
        replaced = names_in(old.part(was)) - new.names - old.variables
        if not all(any(self.base.defining(name, old.path)) for name in replaced):
            return True
        line = letters(self.now.lines(new.path)[place.first - 1])
        namesakes = [it for it in self.base.file(new.path).blocks if it.full_name == new.full_name]
        return old not in namesakes and any(line in map(letters, it.lines) for it in namesakes)

    def touches(self, was: Place, place: Place) -> Iterator[tuple[Place, str]]:
        """Each change to what a pinned line depends on, given where the line was and is."""
        old, new = self.base.block_at(was), self.now.block_at(place)
        line, home = self._difference(old, new), ".".join(new.full_name)
        if old.path != new.path or (line and old.full_name != new.full_name):
            yield place, f"This moves a pinned line to `{home}` in {new.path}"
        elif line:
            yield Place(new.path, line), f"This changes `{home}`, which holds a pinned line"
        if is_data(old.path) or not self.edits:
            return
        names = old.depends_on(was)
        for edit in self.edits:
            other = edit.old
            if (
                other == old
                or edit.new == new
                or other.is_test
                or language_of(other.path) is not language_of(old.path)
            ):
                continue
            is_near = other.path == old.path  # where a name that is new counts too
            settings = other.fields ^ edit.new.fields if is_near else other.fields - edit.new.fields
            for name in sorted(names):
                is_changed = (
                    name in dict(settings | edit.fed)
                    or name in edit.behind
                    or (name == other.name and (other.lines or is_near))
                    or (is_near and self._changes_import(name, edit.new))
                )
                if is_changed and not self._is_ambiguous(name, other, old):
                    yield (
                        edit.place_of(name),
                        f"This changes `{name}`, on which a pinned line depends",
                    )
            overrides = not other.lines and old.owner in names_in(" ".join(edit.new.around))
            if _identity(edit.new) == _identity(new) or (overrides and edit.new.name == old.name):
                yield edit.place_of(new.name), f"This defines `{home}` again"
            if (
                (old.name in other.names and self._changes_call(other, old))
                or (is_near and old.name in edit.behind)
                or old.owner in edit.behind
            ):
                user = "an import" if other.origin(old.name) else f"`{other.name}`"
                says = f"This changes how {user} uses `{home}`, which holds a pinned line"
                yield edit.place_of(old.name), says

    def _changes_import(self, name: str, new: Block) -> bool:
        """Whether a block imports a name that its file used to take from elsewhere."""
        origin = new.origin(name)
        before = [it.origin(name) for it in self.lost if origin and it.path == new.path]
        return any(before) and origin not in before

    def _changes_call(self, caller: Block, called: Block) -> bool:
        """Whether one of a lost block's calls is now made nowhere, or made otherwise."""
        name = called.name
        if not caller.calls(name).difference(*(block.calls(name) for block in self.added)):
            return False
        blocks = (it for file in self.base.files_with((name,), called.path) for it in file.blocks)
        callers = (it for it in blocks if name in it.text and name in it.names and not it.is_test)
        beyond = islice(callers, _MOST_CALLERS, None)
        return not (any(beyond) or self._is_ambiguous(name, called, caller))

    def _is_ambiguous(self, name: str, one: Block, other: Block) -> bool:
        """Whether a name is too common to tell that `other` means `one` by it.

        A method named as a built-in one, such as `get`, counts only where its class is mentioned.
        """
        mentions = " ".join([*other.around, other.text]).lower()
        if name == one.name in _BUILT_IN and one.owner.lower() not in mentions:
            return True
        beyond = islice(self.base.defining(name, one.path), _MOST_DEFINING_FILES, None)
        return one.path != other.path and any(beyond)

    def _pairs(self) -> Iterator[tuple[Block, Block]]:
        """Each lost block with the added one of its name, or one that is it renamed, or none."""
        left = list(self.added)
        for old in self.lost:
            near = [each for each in left if each.path == old.path]
            same = [each for each in near if each.full_name == old.full_name] or [
                each
                for each in near
                if len(each.spelling) == len(old.spelling) and not self._difference(old, each)
            ]
            if same:
                left.remove(same[0])
                yield old, same[0]
            else:
                yield old, Block(old.path, min(old.first, len(self.now.lines(old.path))) or 1)
        for new in left:
            yield Block(new.path, new.first, new.around, new.head), new

    def _compare(self, old: Block, new: Block) -> int:
        """The first line of a block that differs from its earlier self, or 0."""
        if _content(old) == _content(new):
            return 0
        renames: dict[str, str] = {}
        for index, (was, now) in enumerate(zip_longest(old.spelling, new.spelling, fillvalue="")):
            if now in (was, renames.get(was)):
                continue
            if not (
                are_names(was, now)
                and renames.setdefault(was, now) == now
                and self.now.is_renamed(new, was, now)
                and self.base.is_renamed(old, now, was)
            ):
                return [*new.tokens.lines[index:], max(new.first, new.last)][0]
        return 0


_edits = lru_cache(2)(Edits)


def edits_of(change: Change) -> Edits:
    """Those of a change that has a base. They are worked out once for all proofs."""
    return _edits(change.base, change.now, *change.paths)


# Where a pinned line was edited or removed.

# The share of its words that a new line must have to be like it.
_ALIKE_IN_PLACE = 0.5
_ALIKE_ELSEWHERE = 0.75
_MOST_WRAPPED = 4  # lines that one may have become


def site_of_change(pin: Pin, change: Change) -> tuple[str, Place]:
    """Whether a pin is `edited` into a line like it or is `gone`, and the line that undid it.

    Only a line that is new since the first of the earlier commits where the pin held can be. If
    there is none, as in a shallow clone, any line can.
    """
    then = next((each for each in change.earlier if each.find(pin)), None)
    return _site(pin, then, change.now, tuple(change.paths) if change.base else None)


@lru_cache
def _site(
    pin: Pin, then: Tree | None, now: Tree, changed: tuple[str, ...] | None
) -> tuple[str, Place]:
    path, gap, _ = (then and then.find(pin)) or Place(pin.path, pin.line)
    if then:
        from difflib import SequenceMatcher  # every query imports this module

        old, new = (list(map(str.strip, tree.lines(path))) for tree in (then, now))
        same = SequenceMatcher(None, old, new).get_matching_blocks()
        above = max((b + min(size, gap - 1 - a) for a, b, size in same if a < gap), default=0)
        stood = then.file(path).code[gap - 1]
        gap = min(above + 1, len(new) or 1)  # the line that stands where the pinned one stood
        if stood in now.file(path).code[gap - 1 : gap] and letters(pin.code) not in letters(stood):
            return "edited", Place(path, gap)  # what changed is a part that was extracted from it
    name = longest_words(pin.around.definition or pin.code)[:1]
    others = now.files_with(name, path) if changed is None else map(now.file, changed)
    likely = [
        each
        for file in (now.file(path), *others)
        if language_of(file.path) is language_of(path)
        for each in _alike(pin, file, then, Place(path, gap))
    ]
    return ("edited", max(likely)[1]) if likely else ("gone", Place(path, gap))


def _alike(
    pin: Pin, file: SourceFile, then: Tree | None, gap: Place
) -> Iterator[tuple[float, Place]]:
    """A score and the place of each new line with enough of a pin's words, however wrapped."""
    wanted, lines = _pieces(pin.code), _new_lines(file, then)
    for number, line in enumerate(lines, 1):
        if line and wanted & _pieces(line):
            place, home = Place(file.path, number), file.lines_of(pin.around.definition)
            pieces = _pieces(" ".join(lines[number - 1 :][:_MOST_WRAPPED]))
            least = _ALIKE_IN_PLACE if number in home or place == gap else _ALIKE_ELSEWHERE
            starts_alike = place == gap and re.findall(r"\w+", line)[0] == pin.code.split()[0]
            # A stub such as `return True` or `if False:` is not like what it replaces.
            if (starts_alike and len(pieces) > 2) or len(wanted & pieces) >= least * len(wanted):
                yield resemblance(pin.code, line) + (number in home) / 2, place


@lru_cache
def _new_lines(file: SourceFile, then: Tree | None) -> list[str]:
    """A file's code, with a blank for each line that it had before."""
    code = list(map(str.strip, file.code))
    added = Counter(code) - Counter(map(str.strip, then.file(file.path).code if then else ()))
    return [line if line in added else "" for line in code]


def _pieces(code: str) -> set[str]:
    """Its words in lower case, with `maxAge` and `max_age` as two each."""
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", code).lower()))
