"""Builds the Amendment turn, which records hand edits to a record or its plan.

Its text gives the reason and lists the changes. Its marker holds the new hash of each edited part,
which is what lets `kon check --base` accept exactly those edits.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from kon.errors import Refused, UsageError
from kon.history.checks import why_stale
from kon.history.edits import (
    Edit,
    Snapshot,
    alters_result,
    effects,
    hash_of,
    joined,
    line_changes,
    unrecorded,
)
from kon.record.format import plan_path
from kon.record.listing import listed, misquotes, relisted
from kon.record.model import Turn
from kon.record.plan import (
    LISTED,
    Plan,
    current_plan,
    diff,
    from_file,
    hunk_start,
    read_plan,
    to_file,
    versions,
)
from kon.text import escape
from kon.text.markdown import Block, Page, plain, plain_with_code, same_text

LABEL = "What changed:"
_REWORDED = "its text was edited"
_CHAR = r"[\w+/=@-]"
# A long word, or one of six characters that mixes letters and digits.
_MAYBE_SECRET = re.compile(
    rf"{_CHAR}{{16,}}|(?={_CHAR}{{0,15}}\d)(?={_CHAR}{{0,15}}[a-zA-Z]){_CHAR}{{6,}}"
)


def amendment(
    who: str, why: str, changes: Sequence[str], hashes: Mapping[str, str], **marks: object
) -> Turn:
    """Build the turn. `why` is markdown, and `changes` are plain text.

    Its marker holds the `hashes` of the edited parts, and those of these `marks` that are set:
    `order`, which vouches for the order of the turns before it, and `reopens`.
    """
    items = "\n".join(f"- {escape.item(escape.literal(change))}" for change in changes)
    marker = {"edits": hashes} | {name: mark for name, mark in marks.items() if mark}
    return Turn("amendment", who, meta=marker, text=f"{why}\n\n{LABEL}\n\n{items}")


def read_amendment(turn: Turn) -> tuple[str, list[str]]:
    """Return an amendment's reason and its list of changes, as plain text."""
    blocks = Page(turn.text).blocks
    label = len(blocks)
    for index, block in enumerate(blocks):
        if block.kind == "paragraph" and plain(block.text) == LABEL:
            label = index
    return " ".join(_texts(blocks[:label])), _texts(blocks[label + 1 : label + 2])


def _texts(blocks: Sequence[Block]) -> list[str]:
    return [plain_with_code(token.content) for block in blocks for token in block.inlines()]


def amend(
    edited: Snapshot,
    plan_file: str | None,
    earlier: Sequence[Snapshot],
    who: str,
    why: str,
    scrub: Callable[[str], str],
) -> tuple[str, Turn]:
    """Build the amendment for every edit since any of the `earlier` copies, newest first.

    `plan_file` is the plan's text in the work tree, and `scrub` removes secrets from a text.
    Returns the record with its diffs regenerated, and the new turn to append to it.
    """
    copy, certain = regenerate_diffs(edited, earlier)
    found = unrecorded(earlier, copy)
    for edit in found:
        _require_amendable(edit, scrub)
    recorded = current_plan(copy.record)
    # The plan as it stood before its versions in the record were edited, if they were.
    intact = [edit.earlier for edit in found if _edits_a_version(edit) and diffs_fit(edit.earlier)]
    before = current_plan(min(intact, key=earlier.index, default=copy).record)
    hunks = None
    if recorded and plan_file and not same_text(plan_file, to_file(before)):
        hunks = diff(recorded, _as_amended(recorded, scrub(from_file(plan_file))))
    if not certain and hunks:
        raise Refused(
            "The plan's diffs no longer fit, and git has no earlier copy to regenerate them from. "
            f"Make {plan_path(copy.path)} and the record's versions agree."
        )
    stale = why_stale(earlier[::-1], copy)
    if not found and not hunks and not stale and diffs_fit(edited):
        hint = "Edit the plan or the record first"
        if copy.record.typed:
            hint = "A typed record's plan needs no amendment"
        raise UsageError(f"There is no edit to record. {hint}.")
    _require_no_repeat(hunks or "", found, copy, scrub)

    changes = [f"{edit.part.title}: {'; '.join(effects(edit)) or _REWORDED}" for edit in found]
    plan_changed = bool(hunks) or not same_text(before, recorded)
    if plan_changed:
        changes.append("The plan: edited")
    if not diffs_fit(edited):
        changes.append("The plan's diffs: regenerated to match")
    reopens = plan_changed or any(map(alters_result, found))
    if stale and not reopens:
        changes.append(f"The approval: it lapses, since {stale}")
    reordered = any(edit.how in ("inserted", "moved") for edit in found)
    hashes = {edit.part.key: edit.digest for edit in found}
    order = reordered and hash_of(list(copy.turns))
    turn = amendment(
        who, escape.prose(why), changes, hashes, order=order, reopens=bool(reopens or stale)
    )
    return copy.text, replace(turn, diff=hunks)


def _require_amendable(edit: Edit, scrub: Callable[[str], str]) -> None:
    """Refuse an edit that forges a decision or brings in a secret."""
    if edit.how == "removed":
        return
    old, new = edit.was.turn, edit.part.turn
    if old and new and "decision" in (old.kind, new.kind):
        same = (old.kind, old.name, old.by, old.how) == (new.kind, new.name, new.by, new.how)
        if not same or edit.how == "inserted":
            raise Refused(
                f"Line {edit.part.line}: an amendment cannot change what was decided, by whom or "
                "how. Undo that, and use `kon approve` or `kon reject`."
            )
    if scrub(edit.part.source) != edit.part.source:
        raise Refused(f"'{edit.part.title}' holds what looks like a credential. Remove it first.")


def _edits_a_version(edit: Edit) -> bool:
    """Whether the edit is to the first plan, or to a diff, that a turn holds."""
    old, new = edit.was.turn, edit.part.turn
    if old is None or new is None:
        return False
    if edit.how == "removed":
        return old.changes_plan
    return (old.plan or old.diff) != (new.plan or new.diff)


def _as_amended(recorded: str, edited: str) -> str:
    """Return the edited plan, less what a formatter did to the sections that nobody touched.

    A document's list of commitments follows it, unless the list was edited too.
    """
    old, new = read_plan(recorded), read_plan(edited)
    sections = list(new.sections)
    for index, now in enumerate(sections):
        for was in old.sections:
            if was.name == now.name and same_text(was.source, now.source):
                sections[index] = was
                break
    plan = Plan(old.head if same_text(old.head, new.head) else new.head, tuple(sections))
    table = plan.section(LISTED)
    if table == old.section(LISTED):
        plan = relisted(old, plan)
    elif table and plan.document and not listed(table):
        raise Refused(f"`## {LISTED}` must be a table with the header `| Commitment | Quote |`.")
    elif faults := [each.message for each in misquotes(table, plan)]:
        raise Refused("\n".join(faults))
    return recorded if same_text(plan.text, recorded) else plan.text


def _require_no_repeat(
    hunks: str, found: Sequence[Edit], copy: Snapshot, scrub: Callable[[str], str]
) -> None:
    """Refuse if a secret that is half removed would be copied into the amendment's own diff."""
    secrets = set()
    for edit in found:
        kept = set(_MAYBE_SECRET.findall("" if edit.how == "removed" else edit.part.source))
        secrets |= set(_MAYBE_SECRET.findall(edit.was.source)) - kept
    for line in hunks.split("\n"):
        if scrub(line) != line or any(word in line for word in secrets):
            before, is_in_record, _ = copy.text.partition(line[1:])
            number = before.count("\n") + 1
            place = f"{copy.path}:{number}" if is_in_record else plan_path(copy.path)
            raise Refused(
                f"{place} still holds text that you removed elsewhere, and the "
                "amendment's diff would repeat it. Remove it there too."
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
        turn = copy.turns[key]
        page = Page(turn.source)
        for block in reversed(page.blocks):
            if block.kind == "fence" and block.text.rstrip("\n") == turn.diff:
                fence = escape.fence(diff(old, new) or unchanged, "diff", 4)
                page.lines[block.start : block.end] = [fence]
                break
        sources[key] = "\n".join(page.lines)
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


def _follow(old: Sequence[str], new: Sequence[str]) -> list[list[str]]:
    """List, for each old line, the new lines in its place. An added one joins the line above."""
    result = [[line] for line in old]
    for start, end, lines in line_changes(old, new):
        if end == 0:
            result[0][:0] = lines
        elif start == end:
            result[start - 1] += lines
        elif end - start == len(lines):
            result[start:end] = [[line] for line in lines]
        else:
            # Each new line goes to the old line that it is most like, keeping their order.
            result[start:end] = [[] for _ in range(start, end)]
            for line in lines:
                near = old[start : min(start + 20, end)]
                likeness = [SequenceMatcher(None, a.split(), line.split()).ratio() for a in near]
                start += likeness.index(max(likeness))
                result[start].append(line)
    return result
