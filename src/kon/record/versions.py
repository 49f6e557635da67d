"""Every version of a plan, rebuilt from the record's first draft and its diffs."""

import difflib
import re
from functools import lru_cache
from typing import NamedTuple

from kon.record.model import Record
from kon.record.turn import Turn
from kon.text.bounds import OverLimit
from kon.text.strings import size_in_words

MAX_VERSIONS = 50_000_000  # characters, in all of them together
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,\d+)? @@")


class Version(NamedTuple):
    """The plan's text as one turn left it."""

    number: int
    text: str
    turn: Turn
    intact: bool = True  # False: its diff does not fit the version before, so it is a best guess


def versions(record: Record) -> list[Version]:
    """Rebuild the plan as each turn left it, oldest first. Marking choices keeps the number."""
    found: list[Version] = []
    size = number = 0
    for turn in record.turns:
        previous = found[-1].text if found else ""
        number += turn.is_new_version
        if turn.changes_plan:
            size += len(previous)
        if size > MAX_VERSIONS:
            limit = size_in_words(MAX_VERSIONS)
            raise OverLimit(f"its plan's versions are over the limit of {limit}", turn.line)
        if turn.plan is not None:
            found.append(Version(number, turn.plan, turn, not found))
        elif turn.diff is not None:
            text, intact = patch(previous, turn.diff)
            found.append(Version(number, text, turn, intact and bool(found)))
    return found


def version_number(record: Record) -> int:
    """The number of the plan's last version, or 0 if there is none yet."""
    return sum(turn.is_new_version for turn in record.turns)


def current_plan(record: Record) -> str:
    """The text of the plan's last version, or nothing if there is none yet."""
    found = versions(record)
    return found[-1].text if found else ""


def diff(old: str, new: str, context: int = 2) -> str | None:
    """Unified hunks with no trailing spaces, or None if nothing changed."""
    lines = list(difflib.unified_diff(old.split("\n"), new.split("\n"), n=context, lineterm=""))
    while lines and not lines[-1].strip():
        lines.pop()  # a fence's last empty lines are at a formatter's mercy
    return "\n".join(line.rstrip() for line in lines[2:]) or None


def hunk_start(line: str) -> int | None:
    """The index of the first old line under a `@@` header. None if the line is no header."""
    header = _HUNK.match(line)
    if not header:
        return None
    if header[2] == "0":  # a hunk that only adds gives the line before it
        return int(header[1])
    return int(header[1]) - 1


@lru_cache(maxsize=8)  # several rules rebuild the same versions
def patch(old: str, hunks: str) -> tuple[str, bool]:
    """Apply a diff by its line numbers, and say whether its old lines were really there."""
    source = old.split("\n")
    result: list[str] = []
    position, intact, begun = 0, True, False
    for line in hunks.split("\n"):
        start = hunk_start(line)
        if start is not None:
            intact &= position <= start <= len(source)
            result += source[position : max(start, 0)]
            position, begun = max(position, start), True
        elif not begun:
            intact &= line.startswith(("---", "+++"))
        elif line.startswith("+"):
            result.append(line[1:])
        else:
            there = source[position : position + 1]
            intact &= line[:1] in " -" and [each.rstrip() for each in there] == [line[1:].rstrip()]
            if not line.startswith("-"):
                result += there
            position += 1
    return "\n".join(result + source[position:]), intact
