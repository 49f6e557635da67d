"""Finds the hand edits between two copies of a record. Adding turns at the end is not an edit."""

import shlex
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from kon.history.snapshot import FRONT, RecordPart, Snapshot, hash_of
from kon.record.finding import Finding
from kon.record.model import Record
from kon.record.names import files_of
from kon.text.reformatted import gist
from kon.text.strings import shorten

RULE = "history-rewritten"
REMOVED = "removed"  # in an amendment, in place of a hash


class Edit(NamedTuple):
    """One part of a record (front matter, task or turn) that differs from an earlier copy."""

    how: Literal["changed", "removed", "inserted", "moved"]
    part: RecordPart  # as it is now; as it was, if it is removed
    earlier: Snapshot  # the copy that it differs from
    excused: bool = False  # whether a later Amendment turn records it

    @property
    def was(self) -> RecordPart:
        """The part as it was. For an inserted one, the part as it is."""
        return self.earlier.parts.get(self.part.key, self.part)

    @property
    def digest(self) -> str:
        """What an amendment's marker must hold for this part, to record the edit."""
        if self.how == "removed":
            return REMOVED
        return self.part.digest

    @property
    def description(self) -> str:
        """A clause such as "'Round 1 — Azusa challenges' was removed"."""
        name = self.part.title
        if self.part.turn:
            name = f"'{shorten(name, 80)}'"
        if self.how == "inserted":
            return f"{name} was inserted before an earlier turn"
        return f"{name} was {self.how}"


def edits(old: Snapshot, new: Snapshot) -> list[Edit]:
    """List every difference, each with whether an amendment that `old` lacks excuses it."""
    if old.text == new.text or not (old.record.readable and new.record.readable):
        return []
    hashes, ordered = _amended(old, new)
    found = []
    for key, was in old.parts.items():
        now = new.parts.get(key)
        if now is None:
            found.append(Edit("removed", was, old, excused=hashes.get(key) == REMOVED))
        elif not was.same(now) and not _only_grew(old, was, now):
            found.append(Edit("changed", now, old, excused=hashes.get(key) == now.digest))
    found += _out_of_order(old, new, ordered)
    return found


def unrecorded(copies: Sequence[Snapshot], new: Snapshot) -> list[Edit]:
    """List the edits that no amendment excuses, each against the first copy that shows it."""
    found: dict[tuple[str, str], Edit] = {}
    for copy in copies:
        for edit in edits(copy, new):
            if not edit.excused:
                found.setdefault((edit.part.key, edit.how), edit)
    return list(found.values())


def since_written(copies: Sequence[Snapshot], new: Snapshot) -> list[Edit]:
    """List the edits against each part as it first stood, so that an undone edit is none.

    `copies` come oldest first.
    """
    found: dict[tuple[str, str], Edit] = {}
    seen: set[str] = set()
    for copy in copies:
        for edit in edits(copy, new):
            if edit.part.key not in seen or edit.how in ("inserted", "moved"):
                found.setdefault((edit.part.key, edit.how), edit)
        if copy.record.readable:
            seen.update(copy.parts)
    return list(found.values())


def _amended(old: Snapshot, new: Snapshot) -> tuple[dict[str, object], set[str]]:
    """Read the amendments that `old` lacks.

    Returns the latest hash that they give each part, and the turns whose order they vouch for.
    """
    hashes: dict[str, object] = {}
    ordered: set[str] = set()
    keys = list(new.turns)
    for key, turn in new.turns.items():
        if turn.kind == "amendment" and key not in old.parts:
            hashes.update(turn.edits)
            if turn.order and turn.order == hash_of(keys[: turn.index]):
                ordered = set(keys[: turn.index + 1])
    return hashes, ordered


def _only_grew(old: Snapshot, was: RecordPart, now: RecordPart) -> bool:
    """Whether text was only added below a typed record's last turn, which nothing ends."""
    if not old.record.typed or was.key != list(old.parts)[-1]:
        return False
    before = gist(was.source)
    return gist(now.source)[: len(before)] == before


def _out_of_order(old: Snapshot, new: Snapshot, ordered: set[str]) -> Iterator[Edit]:
    """Yield the turns that were moved, or inserted above one that `old` has."""
    keys = list(new.turns)
    old_order = [key for key in old.turns if key in new.parts]
    new_order = [key for key in keys if key in old.parts]
    if not new_order:
        return
    runs = SequenceMatcher(None, old_order, new_order, autojunk=False).get_matching_blocks()
    in_place = {key for run in runs for key in old_order[run.a : run.a + run.size]}
    last = new_order[-1]
    for key in keys[: keys.index(last) + 1]:
        if key not in old.parts:
            yield Edit("inserted", new.parts[key], old, excused=last in ordered)
        elif key not in in_place:
            yield Edit("moved", new.parts[key], old, excused=last in ordered)


def rewritten(old: Snapshot, new: Snapshot, ref: str, base: str) -> list[Finding]:
    """Return the `history-rewritten` findings for a record that the commit `base` has as `old`.

    `ref` is the user's name for the branch that `base` is on.
    """
    record = new.record
    if old.record.readable and old.parts[FRONT].source and not new.parts[FRONT].source:
        message = f"The front matter that {ref} has is gone. Restore it from there."
        return [Finding(RULE, message, 1, record.path)]
    fix = f"Undo that, or record it with `kon amend {record.id} -m WHY`."
    found = unrecorded([old], new)
    is_cut_short = list(new.parts) == list(old.parts)[: len(new.parts)]
    if is_cut_short and all(edit.how == "removed" for edit in found):
        fix += f" {after_revert(old.record, base)}"
    return [
        Finding(RULE, f"{edit.description} since {ref}. {fix}", _line(edit, new), record.path)
        for edit in found
    ]


def restore_command(base: str, *paths: str) -> str:
    """The command that brings these files back as the commit `base` has them."""
    return shlex.join(["git", "checkout", base[:12], "--", *paths])


def after_revert(record: Record, base: str) -> str:
    """Say how to take a decision back and keep its record, as the commit `base` has it."""
    restore = restore_command(base, *files_of(record.path))
    reject = f"run `kon reject {record.id} -m WHY`"
    if record.typed:
        reject = "end it with `## Decision — rejected` and the reason"
    return f"To revert a pull request, keep its record with `{restore}`, then {reject}."


def _line(edit: Edit, new: Snapshot) -> int:
    """Return the line of `new` at which to report the edit."""
    if edit.how == "changed":
        return edit.part.line + _first_difference(edit.was.source, edit.part.source)
    if edit.how != "removed":
        return edit.part.line
    keys = list(edit.earlier.parts)
    for key in keys[keys.index(edit.part.key) :]:
        if key in new.parts:
            return new.parts[key].line
    return new.text.rstrip("\n").count("\n") + 1


def _first_difference(old: str, new: str) -> int:
    """Return the index of the first line of `new` that differs."""
    lines = new.split("\n")
    # First by letters and digits, so that a formatter's work is not taken for the edit.
    old_letters = _letters(old)
    position = 0
    for index, line in enumerate(lines):
        letters = _letters(line)
        if not old_letters.startswith(letters, position):
            return index
        position += len(letters)
    for index, (line, old_line) in enumerate(zip(lines, old.split("\n"), strict=False)):
        if line != old_line:
            return index
    return 0


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
