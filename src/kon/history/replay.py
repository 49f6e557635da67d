"""Carrying an edit of a plan over its other versions, or over another clone's copy."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from kon.history.edits import Snapshot, joined
from kon.record.decisions import OpenQuestion, decisions_of, highest_number, with_decisions
from kon.record.listing import relisted
from kon.record.model import Turn
from kon.record.plan import (
    DECISIONS,
    REVISIONS,
    Plan,
    Section,
    diff,
    hunk_start,
    read_plan,
    versions,
)
from kon.text import escape
from kon.text.markdown import Page, plain

# One edit of a text, line by line

_Change = tuple[int, int, tuple[str, ...]]  # a range of old lines, and the lines that replace it


def _follow(old: Sequence[str], new: Sequence[str]) -> list[list[str]]:
    """List, for each old line, the new lines in its place. An added one joins the line above."""
    result = [[line] for line in old]
    for start, end, lines in _changes(old, new):
        if end == 0:
            result[0][:0] = lines
        elif start == end:
            result[start - 1] += lines
        elif end - start == len(lines):
            result[start:end] = [[line] for line in lines]
        else:
            result[start:end] = _shared_out(old[start:end], lines)
    return result


def _shared_out(old: Sequence[str], new: Sequence[str]) -> list[list[str]]:
    """Give each new line to the old line that it is most like, keeping their order."""
    result: list[list[str]] = [[] for _ in old]
    place = 0
    for line in new:
        near = old[place : place + 20]
        likeness = [SequenceMatcher(None, each.split(), line.split()).ratio() for each in near]
        place += likeness.index(max(likeness))
        result[place].append(line)
    return result


def _merge(where: str, base: str, first: str, second: str) -> str:
    """Merge two edits of `base`. They clash if they touch the same lines, or add at one place."""
    old = base.split("\n")
    changes = sorted({*_changes(old, first.split("\n")), *_changes(old, second.split("\n"))})
    result: list[str] = []
    position, previous = 0, -1
    for start, end, lines in changes:
        if start < position or start == previous:
            raise Clash(where)
        result += [*old[position:start], *lines]
        position, previous = end, start
    return "\n".join(result + old[position:])


def _changes(old: Sequence[str], new: Sequence[str]) -> list[_Change]:
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > 2000)
    return [
        (old_start, old_end, tuple(new[new_start:new_end]))
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
    ]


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
    head = _merge("the document" if old.document else "the title", old.head, new.head, target.head)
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
            text = _merge(f"`## {name}`", was, now, there)
        changed.append(Section.of(name, text))
    decisions, ids = _replay_decisions(decisions_of(old), decisions_of(new), decisions_of(target))
    plan = relisted(old, Plan(head, target.sections).splice(changed))
    return with_decisions(plan, decisions).text, ids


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


# The diffs between a plan's versions, after one of them was edited by hand


def diffs_fit(copy: Snapshot) -> bool:
    """Whether each of the record's diffs applies to the version of the plan before it."""
    return all(version.intact for version in versions(copy.record))


def regenerate_diffs(copy: Snapshot, earlier: Sequence[Snapshot]) -> tuple[Snapshot, bool]:
    """Return the record with diffs that fit, and whether they are more than a best guess.

    A diff's line numbers mean nothing once lines are added or removed above them. So the edits
    are carried through the diffs as they were, in the newest of `earlier` where they still fit.
    """
    if diffs_fit(copy):
        return copy, True
    keys = _plan_turns(copy)
    now = versions(copy.record)
    texts = [version.text for version in now]
    sound = next((each for each in earlier if _plan_turns(each) == keys and diffs_fit(each)), None)
    if sound:
        then = versions(sound.record)
        for index in range(1, len(then)):
            texts[index] = _next_version(
                old=then[index - 1].text,
                edited=texts[index - 1],
                hunks=then[index].turn.diff or "",
                edited_hunks=now[index].turn.diff or "",
            )
    sources = {key: part.source for key, part in copy.parts.items()}
    for key, old, new in zip(keys[1:], texts, texts[1:], strict=False):
        # A version that is no longer any different keeps its number.
        unchanged = "@@ -1 +1 @@\n " + old.partition("\n")[0]
        sources[key] = _with_diff(copy.turns[key], diff(old, new) or unchanged)
    return Snapshot(joined(sources.values()), copy.path), sound is not None


def _plan_turns(copy: Snapshot) -> list[str]:
    return [key for key, turn in copy.turns.items() if turn.changes_plan]


def _next_version(old: str, edited: str, hunks: str, edited_hunks: str) -> str:
    """Apply `hunks` to `old`, keeping the hand edits of `old` and of the diff's added lines."""
    source = _follow(old.split("\n"), edited.split("\n"))
    lines = hunks.split("\n")
    result: list[list[str]] = []
    position = 0
    for line, stands in zip(lines, _follow(lines, edited_hunks.split("\n")), strict=True):
        start = hunk_start(line)
        if start is not None:
            result += source[position:start]
            position = start
        elif not line.startswith("+"):
            if not line.startswith("-"):
                result += source[position : position + 1]
            position += 1
        result.append([each[1:] for each in stands if each.startswith("+")])
    return "\n".join(line for group in result + source[position:] for line in group)


def _with_diff(turn: Turn, hunks: str) -> str:
    """Return the turn's source, with `hunks` in place of its diff."""
    page = Page(turn.source)
    for block in reversed(page.blocks):
        if block.kind == "fence" and block.text.rstrip("\n") == turn.diff:
            page.lines[block.start : block.end] = [escape.fence(hunks, "diff", 4)]
            break
    return "\n".join(page.lines)
