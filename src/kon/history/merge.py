"""Merges two clones' copies of a record: the other side's turns first, then the local side's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from kon.errors import Refused
from kon.history.amendment import amendment
from kon.history.edits import APPROVAL, REMOVED, Snapshot, hash_of, joined, line_changes, unrecorded
from kon.record.decisions import OpenQuestion, decisions_of, highest_number, with_decisions
from kon.record.format import BUILT_ON, BY_PEOPLE, TURN_KINDS
from kon.record.headings import title_of
from kon.record.listing import relisted
from kon.record.model import Turn
from kon.record.plan import (
    DECISIONS,
    REVISIONS,
    Plan,
    Section,
    current_plan,
    diff,
    read_plan,
    version_number,
    versions,
)
from kon.record.writer import append, body, details
from kon.text import escape
from kon.text.markdown import plain

_WHY = "Two clones added turns at the same time, and `kon resume` joined them."
# Code is quoted from somewhere, so it is matched only to be left alone.
_ID = re.compile(r"(`++)(?:(?!\1).)*+\1|(?<![^\W_])([CFD][1-9]\d*)(?![^\W_])", re.DOTALL)


class Merged(NamedTuple):
    """A merged record, and a line for each local turn on what became of it."""

    text: str
    note: Turn | None = None  # the amendment that accounts for what moved; not yet in `text`
    changes: Sequence[str] = ()


def merge(base: Snapshot | None, other: Snapshot, local: Snapshot) -> Merged:
    """Merge two copies that come from `base`.

    Rather than lose anything, raises Refused with a cause that reads on after "because".
    """
    for ahead, behind in ((other, local), (local, other)):
        holds_all = behind.parts.keys() <= ahead.parts.keys() and not unrecorded([behind], ahead)
        if holds_all and (base is None or not unrecorded([base], ahead)):
            return Merged(ahead.text)
    merger = _Merger(_with_local_edits(base, other, local), other, local)
    for key, turn in local.turns.items():
        if key in other.parts:
            merger.map_numbers(turn, other.turns[key])
        elif base is None or key not in base.parts:
            merger.add(key, turn)
    return merger.finish()


def _with_local_edits(base: Snapshot | None, other: Snapshot, local: Snapshot) -> Snapshot:
    """Return the other side, with the local side's edits to the parts that both have."""
    # For a part that the base lacks, only an amendment can tell which side edited it.
    edited_here = {edit.part.key for edit in unrecorded([local], other)}
    edited_there = {edit.part.key for edit in unrecorded([other], local)}
    sources = []
    for key, theirs in other.parts.items():
        ours, was = local.parts.get(key), base.parts.get(key) if base else None
        if ours is None:
            if was is None:
                sources.append(theirs.source)
            elif not was.same(theirs):
                raise Refused(f"one side edited '{theirs.title}' and the other removed it")
            continue
        if was:
            ours_edited, theirs_edited = not ours.same(was), not theirs.same(was)
        else:
            ours_edited, theirs_edited = key in edited_here, key in edited_there
        if ours.same(theirs) or not ours_edited:
            sources.append(theirs.source)
        elif not theirs_edited:
            sources.append(ours.source)
        else:
            raise Refused(f"the two sides differ in '{theirs.title}'")
    return Snapshot(joined(sources), other.path)


class _Merger:
    """Builds the merged record, by adding the local side's turns to it one by one."""

    def __init__(self, start: Snapshot, other: Snapshot, local: Snapshot) -> None:
        self.merged = start
        self.local = local
        self.only_theirs = [turn for key, turn in other.turns.items() if key not in local.parts]
        self.ids: dict[str, str] = {}  # each local challenge's ID in the merged record
        self.reviews: dict[int, int] = {}  # each local review's number in the merged record
        # What the closing amendment will hold.
        self.hashes: dict[str, str] = {}
        self.changes: list[str] = []
        self.set_aside: list[Turn] = []
        self.reopens = False

    def map_numbers(self, local: Turn, merged: Turn) -> None:
        """Note a turn's numbers in the merged record. An earlier step of a rebase may set them."""
        old, new = local.challenges, merged.challenges
        for was, now in zip(old, new if len(new) == len(old) else old, strict=True):
            self.ids[was.id] = now.id
        if local.kind == "review":
            self.reviews[local.number] = merged.number

    def add(self, key: str, turn: Turn) -> None:
        """Append a local turn under its new numbers, or set it aside if it no longer fits."""
        by_person = turn.kind in BY_PEOPLE
        moved = self._renumbered(turn)
        if not by_person:
            self._require_what_it_builds_on(turn)
            if cause := self._why_displaced(moved):
                self._drop(key, turn, cause)
                return
        # An approval is stale if its giver did not see something on the other side.
        this = (moved.kind, moved.name, moved.choices)
        is_stale = this[:2] == APPROVAL and not all(
            other.keeps_approval or (other.kind, other.name, other.choices) == this
            for other in self.only_theirs
        )
        if is_stale:
            moved = replace(moved, diff=None)
            self.reopens = True
        try:
            moved = self._with_replayed_diff(turn, moved)
        except Clash as clash:
            if by_person:
                raise Refused(f"both sides changed the same lines of {clash} in the plan") from None
            self._drop(key, turn, f"both sides changed {clash}, so it will be asked again")
            return
        self.map_numbers(turn, moved)
        path = self.merged.path
        self.merged = Snapshot(append(self.merged.text, [moved], path), path)
        part = list(self.merged.parts.values())[-1]
        if not part.same(self.local.parts[key]):
            self.hashes[key] = part.digest
        notes = []
        if moved.number != turn.number:
            notes.append(f"was {title_of(turn).partition(' — ')[0]}")
        for old, new in zip(turn.challenges, moved.challenges, strict=True):
            if old.id != new.id:
                notes.append(f"{old.id} is now {new.id}")
        if is_stale:
            notes.append("it did not cover the other side's turns, so approve again")
        self.changes.append(f"{title_of(moved)}: {'; '.join(notes) or 'moved here'}")

    def _require_what_it_builds_on(self, turn: Turn) -> None:
        """Refuse a seat's turn if the merged record lacks what it answers or builds on."""
        title = title_of(turn)
        for row in turn.responses or ():
            if row.id not in self.ids:
                raise Refused(f"'{title}' answers {row.id}, which the other side lacks")
        for dropped in self.set_aside:
            if dropped.kind in BUILT_ON and dropped.kind != turn.kind:
                lacking = title_of(dropped)
                raise Refused(f"'{title}' builds on a '{lacking}' that the other side lacks")
        before = self.local.record.turns[: turn.index]
        first_plan = next((each.id for each in before if each.plan is not None), None)
        if first_plan and first_plan not in self.merged.parts:
            raise Refused(f"'{title}' builds on a 'Plan v1' that the other side lacks")

    def _renumbered(self, turn: Turn) -> Turn:
        """Give the turn the next free review number and IDs, and update the IDs it mentions."""
        record = self.merged.record
        number = turn.number
        if turn.kind == "review":
            number = max((each.number for each in record.of("review")), default=0) + 1
        elif turn.kind == "review-responses":
            number = self.reviews.get(number, number)
        letter = TURN_KINDS[turn.kind].id_letter
        numbered = enumerate(turn.challenges, record.next_number(letter))
        own = {challenge.id: f"{letter}{new}" for new, challenge in numbered}
        # A reviewer writes before getting an ID, so the same ID there means another challenge.
        turn = _renumber_turn(turn, self.ids if turn.kind == "review" else self.ids | own)
        challenges = tuple(replace(each, id=own[each.id]) for each in turn.challenges)
        return replace(turn, number=number, challenges=challenges)

    def _why_displaced(self, turn: Turn) -> str | None:
        """Say why a seat's turn has no place in the merged record, or return None if it has."""
        record = self.merged.record
        if turn.rows:  # each branch verified its own code, so every such turn is kept
            return None
        if turn.kind == "plan" or TURN_KINDS[turn.kind].redone_after_direction:
            for each in record.since(turn.kind):
                if each.kind == "direction" and each in self.only_theirs:
                    return "it did not see the other side's direction, so it will be asked again"
        is_new_version = turn.kind == "plan" and turn.plan is None
        is_redone = (
            is_new_version
            or TURN_KINDS[turn.kind].redone_after_direction
            or turn.kind in record.format.redone_after_direction
        )
        rivals = record.since("direction") if is_redone else record.turns
        return "the other side took the same turn" if _job(turn) in map(_job, rivals) else None

    def _with_replayed_diff(self, turn: Turn, moved: Turn) -> Turn:
        """Make the turn's change of the plan again, on the merged record's plan."""
        record = self.merged.record
        if moved.diff is not None:
            local = versions(self.local.record)
            index = [version.turn.index for version in local].index(turn.index)
            before = _renumber_text(local[index - 1].text, self.ids)
            after = _renumber_text(local[index].text, self.ids)
            current = current_plan(record)
            plan, decision_ids = replay(before, after, current)
            moved = replace(_renumber_turn(moved, decision_ids), diff=diff(current, plan))
            accepts = any(row.verdict == "accepted" for row in moved.responses or ())
            if accepts and read_plan(plan).body == read_plan(current).body:
                raise Clash("the plan in the same way")
        if moved.kind == "plan":
            moved = replace(moved, number=version_number(record) + int(moved.changes_plan))
        return moved

    def _drop(self, key: str, turn: Turn, cause: str) -> None:
        self.set_aside.append(turn)
        self.hashes[key] = REMOVED
        self.changes.append(f"{title_of(turn)}: set aside, since {cause}")

    def finish(self) -> Merged:
        """Return the result, with an amendment that lists the moves and keeps what was dropped."""
        if not self.changes:
            return Merged(self.merged.text)
        order = hash_of(list(self.merged.turns))
        note = amendment("kon", _WHY, self.changes, self.hashes, order=order, reopens=self.reopens)
        texts = [note.text]
        for turn in self.set_aside:
            whole = "\n\n".join(filter(None, [title_of(turn), body(turn), turn.plan, turn.diff]))
            texts.append(details("Set aside", escape.fence(whole, "text", 4)))
        return Merged(self.merged.text, replace(note, text="\n\n".join(texts)), self.changes)


def _job(turn: Turn) -> tuple[str, str, int]:
    """Return the kind, seat and round that two turns share if they were asked the same thing."""
    if turn.kind in ("argument", "absent"):
        return "argument", turn.name, turn.round
    if turn.kind in ("position", "report", "ruling"):
        return turn.kind, turn.name, turn.number
    return turn.kind, "", 0 if turn.kind == "plan" else turn.number


# Renumbering challenges, findings and decisions (C1, F2, D3)


def _renumber_text(text: str, ids: Mapping[str, str]) -> str:
    """Replace each ID by what `ids` maps it to, except in code."""
    return _ID.sub(lambda match: ids.get(match[2], match[0]), text)


def _renumber_turn(turn: Turn, ids: Mapping[str, str]) -> Turn:
    """Replace the IDs in a turn's text and rows. The turn's own challenges keep theirs."""

    def new(text: str) -> str:
        return _renumber_text(text, ids)

    responses = turn.responses and tuple(
        replace(row, id=new(row.id), reason=new(row.reason), change=new(row.change))
        for row in turn.responses
    )
    return replace(
        turn,
        text=new(turn.text),
        closing=new(turn.closing),
        challenges=tuple(replace(c, title=new(c.title), body=new(c.body)) for c in turn.challenges),
        responses=responses,
        choices=tuple(replace(c, id=new(c.id), question=new(c.question)) for c in turn.choices),
    )


# One clone's change of a plan, applied to the other clone's section by section


class Clash(Exception):
    """Both sides changed the same lines. The argument names where."""


def replay(before: str, after: str, onto: str) -> tuple[str, dict[str, str]]:
    """Apply the change from `before` to `after` to the plan `onto`, or raise Clash.

    Returns the new plan, and the ID that each decision of `after` has in it.
    """
    if before == onto:
        return after, {}
    old, new, target = read_plan(before), read_plan(after), read_plan(onto)
    head = _merge_lines(
        "the document" if old.document else "the title", old.head, new.head, target.head
    )
    changed = []
    for name in dict.fromkeys(section.name for section in (*new.sections, *old.sections)):
        was, now, there = old.section(name), new.section(name), target.section(name)
        if was == now or name == DECISIONS:
            continue
        if name == REVISIONS:
            known = {*was.split("\n"), *there.split("\n")}
            added = [line for line in now.split("\n") if line not in known]
            text = "\n".join([there, *added]).strip("\n")
        else:
            text = _merge_lines(f"`## {name}`", was, now, there)
        changed.append(Section.of(name, text))
    decisions, ids = _replay_decisions(decisions_of(old), decisions_of(new), decisions_of(target))
    plan = relisted(old, Plan(head, target.sections).splice(changed))
    return with_decisions(plan, decisions).text, ids


def _merge_lines(where: str, base: str, first: str, second: str) -> str:
    """Merge two edits of `base`. They clash if they touch the same lines, or add at one place."""
    old = base.split("\n")
    changes = sorted(
        {*line_changes(old, first.split("\n")), *line_changes(old, second.split("\n"))}
    )
    result: list[str] = []
    position, previous = 0, -1
    for start, end, lines in changes:
        if start < position or start == previous:
            raise Clash(where)
        result += [*old[position:start], *lines]
        position, previous = end, start
    return "\n".join(result + old[position:])


def _replay_decisions(
    old: list[OpenQuestion], new: list[OpenQuestion], target: list[OpenQuestion]
) -> tuple[list[OpenQuestion], dict[str, str]]:
    """Apply a change of the open questions to `target`, and map their IDs to those there.

    Both sides number from the same point, so a decision is matched by its question.
    """
    result = {decision.id: decision for decision in target}
    by_question = {plain(decision.question): decision.id for decision in target}
    before = {decision.id: decision for decision in old}
    highest = highest_number(target)
    ids = {}
    for decision in new:
        was = before.pop(decision.id, None)
        name = by_question.get(plain((was or decision).question))
        if name is None and was == decision:
            continue  # the other side has dropped or reworded it
        if name is None:
            highest += 1
            name = f"D{highest}"
            result[name] = replace(decision, id=name)
        elif was != decision:
            result[name] = _combine(was, decision, result[name])
        ids[decision.id] = name
    for dropped in before.values():
        name = by_question.get(plain(dropped.question), "")
        if result.get(name) == replace(dropped, id=name):
            del result[name]
    return list(result.values()), ids


def _combine(was: OpenQuestion | None, now: OpenQuestion, there: OpenQuestion) -> OpenQuestion:
    """Join two sides of one question. `was` is None if each side added it by itself."""
    options = now.options if there == was else now.options + there.options
    return replace(
        now if was else there,
        id=there.id,
        options=tuple(dict.fromkeys(options)),
        chosen=now.chosen or there.chosen,
        challenges=tuple(dict.fromkeys(there.challenges + now.challenges)),
    )
