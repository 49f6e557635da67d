"""Builds the report of `kon diff`: how a plan changed between two versions, and why."""

import difflib
import re
from typing import TypedDict

from kon.errors import Refused, UsageError
from kon.history.amendment import read_amendment
from kon.record.headings import title_of
from kon.record.model import Record, Turn
from kon.record.plan import Version, diff, document_of, versions
from kon.text.markdown import plain, plain_with_code


class AnsweredChallenge(TypedDict):
    """A challenge whose answer changed the plan."""

    id: str
    title: str
    verdict: str
    change: str


class Cause(TypedDict):
    """The turn that made one version of the plan, and what prompted it."""

    version: int
    turn: str  # its heading
    challenges: list[AnsweredChallenge]
    reasons: list[str]  # choices, directions, or an amendment's reason


PlanDiff = TypedDict(
    "PlanDiff",
    {"id": str, "from": int, "to": int, "versions": int, "causes": list[Cause], "diff": str},
)


def plan_diff(record: Record, first: str | None, last: str | None) -> PlanDiff:
    """Compare two versions, named as in "2" or "v2". By default, the first and the latest."""
    found = _numbered(record)
    if not record.has_plan:
        raise UsageError(f"A {record.protocol} has no plan. `kon show {record.id}` has its result.")
    if not found and record.typed:
        raise UsageError(f"{record.id} was typed by hand, and holds no versions.")
    if not found:
        raise UsageError(f"{record.id} has no plan yet.")
    old = found[0] if first is None else _version(found, first)
    new = found[-1] if last is None else _version(found, last)
    low, high = sorted((old.number, new.number))
    for version in found[:high]:
        if not version.intact:
            raise Refused(
                f"{record.path}:{version.turn.line}: The diff to v{version.number} does not fit "
                "the version before it. "
                f"Undo the edit, or record it with `kon amend {record.id} -m WHY`."
            )
    return {
        "id": record.id,
        "from": old.number,
        "to": new.number,
        "versions": len(found),
        "causes": [_cause(record, version) for version in found[low:high]],
        "diff": _changes(old.text, new.text),
    }


def _changes(old: str, new: str) -> str:
    """The diff of two versions. Of an imported plan, it is the document's, and fits its file."""
    if not document_of(old):
        return diff(old, new, 3) or ""
    before, after = document_of(old).split("\n"), document_of(new).split("\n")
    return "\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:])


def _numbered(record: Record) -> list[Version]:
    """Return one version for each number, with any choices that were marked in it."""
    found: list[Version] = []
    for version in versions(record):
        if found and not version.turn.is_new_version:
            intact = found[-1].intact and version.intact
            version = found.pop()._replace(text=version.text, intact=intact)
        found.append(version)
    return found


def _version(found: list[Version], name: str) -> Version:
    match = re.fullmatch(r"[vV]?([0-9]{1,6})", name)
    if match and 1 <= int(match[1]) <= len(found):
        return found[int(match[1]) - 1]
    there = f"versions 1 to {len(found)}" if len(found) > 1 else "only version 1"
    raise UsageError(f"There is no version '{name}'. The plan has {there}.")


def _cause(record: Record, version: Version) -> Cause:
    return {
        "version": version.number,
        "turn": title_of(version.turn),
        "challenges": _challenges(record, version.turn),
        "reasons": _reasons(record, version.turn),
    }


def _reasons(record: Record, turn: Turn) -> list[str]:
    if turn.kind == "amendment":
        why, _ = read_amendment(turn)
        return [why]
    if turn.kind == "plan":
        before = Record(record.settings, "", turns=record.turns[: turn.index])
        directions = [each for each in before.since("plan") if each.kind == "direction"]
        said = [f"{title_of(each)}: {plain(each.text)}" for each in directions]
        marked = [each for each in directions if not each.is_new_version]
        return said + [choice for each in marked for choice in _reasons(record, each)]
    return [f"{row.id}: {plain(row.question)} {plain(row.choice)}" for row in turn.choices]


def _challenges(record: Record, turn: Turn) -> list[AnsweredChallenge]:
    added = "\n".join(line for line in (turn.diff or "").split("\n") if line.startswith("+"))
    found = []
    for thread in record.threads():
        if thread.answered is not turn or not thread.response:
            continue
        # A rejected one changes the plan only where it has become a decision.
        if thread.verdict == "rejected" and f"({thread.challenge.id}):" not in added:
            continue
        found.append(
            AnsweredChallenge(
                id=thread.challenge.id,
                title=plain_with_code(thread.challenge.title),
                verdict=thread.verdict,
                change=plain_with_code(thread.response.change),
            )
        )
    return found
