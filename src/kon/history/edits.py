"""The copies of a record, the hand edits between two of them, and what those did to the debate.

A copy is split into parts, each with a hash that no markdown formatter changes. An edit is a part
that differs, and adding turns at the end is not one.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from os.path import commonprefix
from typing import Any, Literal, NamedTuple

from kon.errors import Refused
from kon.history.branch import text_at
from kon.record import reader
from kon.record.challenges import severity_of
from kon.record.headings import title_of
from kon.record.model import VERDICTS, Turn
from kon.record.ruling import read_ruling
from kon.storage.sources import GitSources
from kon.text import yaml
from kon.text.markdown import canonical, gist, plain
from kon.text.strings import shorten

FRONT, TASK = "front", "task"
REMOVED = "removed"  # in an amendment, in place of a hash
APPROVAL = ("decision", "accepted")  # such a turn's kind and name
_MAX_COMMITS = 300

# Copies and their parts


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
        return "The front matter" if self.key == FRONT else "The task"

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


class Snapshot:
    """A record as one commit, one side of a merge or the work tree has it, split into parts."""

    def __init__(self, text: str, path: str) -> None:
        record, _ = reader.parse(text, path)
        matter, body = reader.split(text)
        end = record.turns[0].line - 1 if record.turns else None
        task = "\n".join(body.split("\n")[:end])
        blank_lines = len(task) - len(task.lstrip("\n"))
        self.text, self.path, self.record = text, path, record
        # Both are by the parts' keys, in the file's order.
        self.turns: dict[str, Turn] = {}
        self.parts = {
            FRONT: RecordPart(FRONT, "" if matter is None else f"---\n{matter}---", 1),
            TASK: RecordPart(TASK, task.strip("\n"), blank_lines + 1, typed=record.typed),
        }
        seen = Counter([FRONT, TASK])
        for turn in record.turns:
            key = turn.id or title_of(turn)  # a typed turn has only its heading
            seen[key] += 1
            if seen[key] > 1:
                key = f"{key} #{seen[key]}"
            self.turns[key] = turn
            self.parts[key] = RecordPart(key, turn.source, turn.line, turn, record.typed)


def snapshot_at(sources: GitSources, revision: str, path: str) -> Snapshot | None:
    """Read a record at a revision. Returns None if it is not there."""
    text = text_at(sources, revision, path)
    return None if text is None else Snapshot(text, path)


def committed(sources: GitSources, path: str, commits: str = "HEAD") -> list[Snapshot]:
    """Read the record at each commit that changed it, newest first, back to where it was added."""
    log = sources.repo.commits_changing(path, commits, _MAX_COMMITS)
    texts = dict.fromkeys(text_at(sources, commit, path) for commit in log)
    copies = [Snapshot(text, path) for text in texts if text]
    if copies and None in texts:
        # A record that was deleted may have left its name to another debate.
        created = copies[0].record.settings.created
        return [copy for copy in copies if copy.record.settings.created == created]
    return copies


def committed_on_branch(sources: GitSources, path: str) -> list[Snapshot]:
    """Like `committed`, but only back to where this branch left the default branch."""
    repo = sources.repo
    defaults = [*repo.default_branches(), "main", "master"]
    refs = [f"{remote}/{name}" for remote in repo.remotes() for name in defaults] + defaults
    for ref in filter(sources.kind, refs):
        if base := repo.merge_base(ref):
            at_base = snapshot_at(sources, base, path)
            return [*committed(sources, path, f"{base}..HEAD"), *filter(None, [at_base])]
    return committed(sources, path)


def joined(sources: Iterable[str]) -> str:
    """Join the sources of parts into a record's text."""
    return "\n\n".join(filter(None, sources)) + "\n"


def settings_in(source: str) -> dict[str, Any]:
    """Read front matter as data, unknown keys included."""
    try:
        data = yaml.load(source.removesuffix("---"))
    except ValueError:
        data = source.split()
    return data if isinstance(data, dict) else {"text": data}


def line_changes(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, tuple[str, ...]]]:
    """List each range of old lines that differs, with the lines that replace it."""
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > 2000)
    return [
        (old_start, old_end, tuple(new[new_start:new_end]))
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
    ]


def hash_of(value: object) -> str:
    """Hash any JSON value. Amendments store the result, so it is part of format 1."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@lru_cache(maxsize=512)  # most turns are the same in every commit of a record
def _digest(source: str, is_front: bool) -> str:
    return hash_of(settings_in(source) if is_front else canonical(source))


# Edits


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
        return REMOVED if self.how == "removed" else self.part.digest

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
    hashes: dict[str, object] = {}  # the latest that the new amendments give each part
    ordered: list[str] = []  # the turns whose order they vouch for
    keys = list(new.turns)
    for key, turn in new.turns.items():
        if turn.kind == "amendment" and key not in old.parts:
            hashes.update(turn.edits)
            if turn.order and turn.order == hash_of(keys[: turn.index]):
                ordered = keys[: turn.index + 1]
    found = []
    for key, was in old.parts.items():
        now = new.parts.get(key)
        if now is None:
            found.append(Edit("removed", was, old, excused=hashes.get(key) == REMOVED))
        elif not was.same(now) and not _only_grew(old, was, now):
            found.append(Edit("changed", now, old, excused=hashes.get(key) == now.digest))
    return [*found, *_out_of_order(old, new, ordered)]


def unrecorded(copies: Sequence[Snapshot], new: Snapshot) -> list[Edit]:
    """List the edits that no amendment excuses, each against the first copy that shows it."""
    return _first_of_each(edit for copy in copies for edit in edits(copy, new) if not edit.excused)


def require_unedited(sources: GitSources, path: str, text: str) -> None:
    """Refuse a record with a hand edit, which would be committed under the next turn's name."""
    head = text_at(sources, "HEAD", path)
    if not head or head == text:
        return
    copy = Snapshot(text, path)
    if found := unrecorded([Snapshot(head, path)], copy):
        raise Refused(
            f"{path}: {found[0].description} since the last commit. Record that with "
            f"`kon amend {copy.record.id} -m WHY`, or undo it."
        )


def _first_of_each(found: Iterable[Edit]) -> list[Edit]:
    first: dict[tuple[str, str], Edit] = {}
    for edit in found:
        first.setdefault((edit.part.key, edit.how), edit)
    return list(first.values())


def since_written(copies: Sequence[Snapshot], new: Snapshot) -> list[Edit]:
    """List the edits against each part as it first stood, so that an undone edit is none.

    `copies` come oldest first.
    """
    found = []
    seen: set[str] = set()
    for copy in copies:
        for edit in edits(copy, new):
            if edit.part.key not in seen or edit.how in ("inserted", "moved"):
                found.append(edit)
        if copy.record.readable:
            seen.update(copy.parts)
    return _first_of_each(found)


def _only_grew(old: Snapshot, was: RecordPart, now: RecordPart) -> bool:
    """Whether text was only added below a typed record's last turn, which nothing ends."""
    if not old.record.typed or was.key != list(old.parts)[-1]:
        return False
    before = gist(was.source)
    return gist(now.source)[: len(before)] == before


def _out_of_order(old: Snapshot, new: Snapshot, ordered: list[str]) -> Iterator[Edit]:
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
        if key not in in_place:
            part, excused = new.parts[key], last in ordered
            yield Edit("moved" if key in old.parts else "inserted", part, old, excused)


def line_of(edit: Edit, new: Snapshot) -> int:
    """Return the line of `new` at which to report the edit."""
    how, part, earlier, _ = edit
    if how == "changed":
        # First by letters and digits, so that a formatter's work is not taken for the edit.
        old, position = _letters(edit.was.source), 0
        for line, letters in enumerate(map(_letters, part.source.split("\n")), part.line):
            if not old.startswith(letters, position):
                return line
            position += len(letters)
        return part.line + commonprefix([edit.was.source, part.source]).count("\n")  # noqa: RUF071
    if how != "removed":
        return part.line
    keys = list(earlier.parts)
    for key in keys[keys.index(part.key) :]:
        if key in new.parts:
            return new.parts[key].line
    return new.text.rstrip("\n").count("\n") + 1


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


# What an edit did to the debate, in words that repeat none of the edited text.


def effects(edit: Edit) -> list[str]:
    """List what the edit did, such as "C1 was rejected, and is now accepted".

    The list is empty for a mere change of wording.
    """
    old, new = edit.was.turn, edit.part.turn
    if edit.how != "changed":
        if new and new.challenges:
            ids = ", ".join(challenge.id for challenge in new.challenges)
            return [f"{edit.how}, with {ids}"]
        return [edit.how]
    if edit.part.key == FRONT:
        before, after = settings_in(edit.was.source), settings_in(edit.part.source)
        changed = [f"`{key}` changed" for key in after if before.get(key) != after[key]]
        return [*changed, "a setting was removed"] if before.keys() - after.keys() else changed
    return [*_on_result(old, new), *_on_argument(old, new)] if old and new else []


def alters_result(edit: Edit) -> bool:
    """Whether an approval would now stand for something that its giver did not see."""
    old, new = edit.was.turn, edit.part.turn
    return edit.how != "changed" or bool(old and new and any(_on_result(old, new)))


def _on_result(old: Turn, new: Turn) -> Iterator[str]:
    if new.kind in ("decision", "outcome") and old.name != new.name:
        yield f"it was {old.name}, and is now {new.name}"
    if old.kind != new.kind:
        yield "it became another kind of turn"
    elif new.kind == "decision" and (old.by, old.how) != (new.by, new.how):
        yield "it now names another person, or another way of deciding"
    elif old.keeps_approval != new.keeps_approval:
        yield "whether it reopens the record changed"
    if old.verdict != new.verdict:
        yield "its verdict changed"
    if _option_ruled_for(old) != _option_ruled_for(new):
        yield "it now rules for another option"
    before, after = ({row.id: plain(row.choice) for row in turn.choices} for turn in (old, new))
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"the choice for {name} changed"


def _on_argument(old: Turn, new: Turn) -> Iterator[str]:
    before, after = _verdicts(old), _verdicts(new)
    for name in before | after:
        was, now = before.get(name, "unanswered"), after.get(name, "unanswered")
        if was != now:
            yield f"{name} was {was}, and is now {now}"
    before, after = (
        {each.id: severity_of(each) or "unrated" for each in turn.challenges} for turn in (old, new)
    )
    yield from (f"{name} was removed" for name in before if name not in after)
    for name, now in after.items():
        if name not in before:
            yield f"{name} was added"
        elif before[name] != now:
            yield f"{name} was {before[name]}, and is now {now}"
    if old.meta != new.meta:
        yield "its marker, which says who wrote it and when, changed"


def _verdicts(turn: Turn) -> dict[str, str]:
    rows = turn.responses or ()
    return {row.id: row.verdict if row.verdict in VERDICTS else "invalid" for row in rows}


def _option_ruled_for(turn: Turn) -> str:
    """A judge rules in a Ruling turn, and again at the close of each answer to a reviewer."""
    text = {"ruling": turn.text, "review-responses": turn.closing}.get(turn.kind)
    return plain(read_ruling(text).option) if text else ""
