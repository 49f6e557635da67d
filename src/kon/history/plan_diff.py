"""Builds the report of `kon diff`: how a plan changed between two versions, and why."""

import difflib
import re
from typing import TypedDict

from kon.errors import Refused, UsageError
from kon.history.amendment import read_amendment
from kon.record.headings import title_of
from kon.record.model import Record, Turn
from kon.record.plan import diff, document_of, version_number, versions
from kon.reports.debate import DebateView
from kon.reports.model import ChallengeReport
from kon.text.markdown import plain


class Cause(TypedDict):
    """The turn that made one version of the plan, and what prompted it."""

    version: int
    turn: str  # its heading
    challenges: list[ChallengeReport]  # those whose answers changed the plan
    reasons: list[str]  # choices, directions, or an amendment's reason


PlanDiff = TypedDict(
    "PlanDiff",
    {"id": str, "from": int, "to": int, "versions": int, "causes": list[Cause], "diff": str},
)


def plan_diff(record: Record, first: str | None, last: str | None) -> PlanDiff:
    """Compare two versions, named as in "2" or "v2". By default, the first and the latest."""
    count = version_number(record)
    if not record.has_plan:
        raise UsageError(f"A {record.protocol} has no plan. `kon show {record.id}` has its result.")
    if not count:
        lack = "was typed by hand, and holds no versions" if record.typed else "has no plan yet"
        raise UsageError(f"{record.id} {lack}.")
    old = 1 if first is None else _number(first, count)
    new = count if last is None else _number(last, count)
    texts = {}  # each version, with any choices that were marked in it later
    causes, view = [], DebateView(record)
    for number, text, turn, intact in versions(record):
        if number > max(old, new):
            break
        if not intact:
            raise Refused(
                f"{record.path}:{turn.line}: The diff to v{number} does not fit the version before "
                f"it. Undo the edit, or record it with `kon amend {record.id} -m WHY`."
            )
        texts[number] = text
        if turn.is_new_version and number > min(old, new):
            added = "".join(re.findall(r"(?m)^\+.*", turn.diff or ""))
            answered = [view.challenge(each) for each in view.threads if each.answered is turn]
            # A rejected one changes the plan only where it has become a decision.
            why = [c for c in answered if c["verdict"] != "rejected" or f"({c['id']}):" in added]
            title, reasons = title_of(turn), _reasons(record, turn)
            causes.append(Cause(version=number, turn=title, challenges=why, reasons=reasons))
    if before := document_of(texts[old]):  # an imported plan's diff is that of its document
        sides = before.split("\n"), document_of(texts[new]).split("\n")
        hunks = "\n".join(list(difflib.unified_diff(*sides, lineterm=""))[2:])
    else:
        hunks = diff(texts[old], texts[new], 3) or ""
    return {
        "id": record.id,
        "from": old,
        "to": new,
        "versions": count,
        "causes": causes,
        "diff": hunks,
    }


def _number(name: str, count: int) -> int:
    match = re.fullmatch(r"[vV]?([0-9]{1,6})", name)
    if match and 1 <= int(match[1]) <= count:
        return int(match[1])
    there = f"versions 1 to {count}" if count > 1 else "only version 1"
    raise UsageError(f"There is no version '{name}'. The plan has {there}.")


def _reasons(record: Record, turn: Turn) -> list[str]:
    if turn.kind == "amendment":
        return [read_amendment(turn)[0]]
    if turn.kind == "plan":
        before = record.first_turns(turn.index)
        directions = [each for each in before.since("plan") if each.kind == "direction"]
        said = [f"{title_of(each)}: {plain(each.text)}" for each in directions]
        marked = [each for each in directions if not each.is_new_version]
        return said + [choice for each in marked for choice in _reasons(record, each)]
    return [f"{row.id}: {plain(row.question)} {plain(row.choice)}" for row in turn.choices]
