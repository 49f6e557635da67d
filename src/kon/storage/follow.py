"""Follow a pinned or cited line through a repository: to another line, or to another file."""

import re
from collections.abc import Iterator
from functools import lru_cache
from os.path import commonprefix

from kon.record.quotes import WORK_TREE, Place
from kon.storage import git
from kon.storage.sources import GitSources
from kon.text.code import language_of
from kon.text.pins import Pin, SourceFile


class Follower:
    """The files of one commit, or of the work tree, in which lines are pinned and found again."""

    def __init__(self, sources: GitSources, commit: str = WORK_TREE) -> None:
        self.sources = sources
        self.commit = commit
        self.file = lru_cache(maxsize=256)(self._read)
        self._files_with = lru_cache(maxsize=256)(self._grep)

    def pins(self, path: str, first: int, last: int) -> list[Pin]:
        """Pin the lines of a range. Empty if the file is missing, or the lines are blank."""
        file = self.file(path)
        if file is None:
            return []
        return file.pins(first, last)

    def with_copies(self, pin: Pin) -> Pin:
        """Note the other files that have the same code, so that none is later taken for a move."""
        return pin._replace(copies=tuple(place.path for place in self._elsewhere(pin, True)))

    def find(self, pin: Pin) -> Place | None:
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
            files = self._others_with(_longest_words(name or pin.code)[:1], pin)
            yield from (file for file in files if file.path not in pin.copies)

    def _elsewhere(self, pin: Pin, may_be_renamed: bool) -> Iterator[Place]:
        """The lines in other files of the same language that would pass for the pin."""
        for file in self._others_with(_longest_words(pin.code)[:4], pin):
            find = file.find_moved
            if may_be_renamed and _kinship(file.path, pin.path)[0]:
                find = file.find  # it is the same file, in another folder
            if span := find(pin):
                yield Place(file.path, *span)

    def _others_with(self, words: tuple[str, ...], pin: Pin) -> Iterator[SourceFile]:
        """The other files of a pin's language that hold all the words."""
        if not words:
            return
        for path in self._files_with(words):
            is_other = path != pin.path and language_of(path) == language_of(pin.path)
            if is_other and (file := self.file(path)):
                yield file

    def _grep(self, words: tuple[str, ...]) -> list[str]:
        return git.files_with_words(self.sources.repo, words, self.commit)

    def _read(self, path: str) -> SourceFile | None:
        lines = self.sources.lines(self.commit, path)
        if lines is None:
            return None
        return SourceFile(path, lines)


def _longest_words(text: str) -> tuple[str, ...]:
    return tuple(sorted(set(re.findall(r"\w+", text)), key=lambda word: (-len(word), word)))


def _kinship(path: str, other: str) -> tuple[bool, int]:
    """How likely a file is to be another one renamed: the same name, or else a like path."""
    has_same_name = path.rpartition("/")[2] == other.rpartition("/")[2]
    return has_same_name, len(commonprefix([path, other]))  # noqa: RUF071  letters count too
