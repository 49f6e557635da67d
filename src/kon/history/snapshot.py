"""Splits a copy of a record into parts, each with a hash that no markdown formatter changes."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from kon.record import front
from kon.record.headings import title_of
from kon.record.model import Record
from kon.record.reader import parse
from kon.record.turn import Turn
from kon.text import yaml
from kon.text.markdown import canonical
from kon.text.reformatted import gist

FRONT, TASK = "front", "task"


class RecordPart(NamedTuple):
    """The front matter, the title with the task, or one turn."""

    key: str  # FRONT, TASK, or a turn's ID: the same in every copy
    source: str
    line: int
    turn: Turn | None = None
    typed: bool = False  # nothing keeps formatters off such a part

    @property
    def title(self) -> str:
        if self.turn:
            return title_of(self.turn)
        if self.key == FRONT:
            return "The front matter"
        return "The task"

    @property
    def digest(self) -> str:
        """The hash of what the part says. Amendments store it, so it is part of format 1."""
        return _digest(self.source, self.key == FRONT)

    def same(self, other: "RecordPart") -> bool:
        """Whether the two differ in formatting at most."""
        if self.source == other.source or self.digest == other.digest:
            return True
        return self.typed and other.typed and self._gist == other._gist

    @property
    def _gist(self) -> tuple[list[str], list[str]]:
        raised = self.turn.challenges if self.turn else ()
        return gist(self.source), [challenge.id for challenge in raised]


class Snapshot(NamedTuple):
    """A record as one commit, one side of a merge or the work tree has it."""

    text: str
    record: Record
    parts: Mapping[str, RecordPart]  # in the file's order

    @property
    def turns(self) -> dict[str, Turn]:
        """The turns by their parts' keys, in the file's order."""
        return {key: part.turn for key, part in self.parts.items() if part.turn}


def snapshot_of(text: str, path: str) -> Snapshot:
    """Parse a record's text, and split it into parts."""
    record, _ = parse(text, path)
    matter, body = front.split(text)
    parts = {FRONT: RecordPart(FRONT, "", 1)}
    if matter is not None:
        parts[FRONT] = RecordPart(FRONT, f"---\n{matter}---", 1)
    lines = body.split("\n")
    if record.turns:
        lines = lines[: record.turns[0].line - 1]
    task = "\n".join(lines)
    blank_lines = len(task) - len(task.lstrip("\n"))
    parts[TASK] = RecordPart(TASK, task.strip("\n"), blank_lines + 1, typed=record.typed)

    seen = Counter(parts.keys())
    for turn in record.turns:
        key = turn.id or title_of(turn)  # a typed turn has only its heading
        seen[key] += 1
        if seen[key] > 1:
            key = f"{key} #{seen[key]}"
        parts[key] = RecordPart(key, turn.source, turn.line, turn, record.typed)
    return Snapshot(text, record, parts)


def joined(sources: Iterable[str]) -> str:
    """Join the sources of parts into a record's text."""
    return "\n\n".join(filter(None, sources)) + "\n"


def settings_in(source: str) -> dict[str, Any]:
    """Read front matter as data, unknown keys included."""
    try:
        data = yaml.load(source.removesuffix("---"))
    except ValueError:
        data = source.split()
    if not isinstance(data, dict):
        return {"text": data}
    return data


def hash_of(value: object) -> str:
    """Hash any JSON value. Amendments store the result, so it is part of format 1."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@lru_cache(maxsize=512)  # most turns are the same in every commit of a record
def _digest(source: str, is_front: bool) -> str:
    if is_front:
        return hash_of(settings_in(source))
    return hash_of(canonical(source))
