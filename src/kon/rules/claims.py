"""Rules that an answer is a real one: it is not put off, and the change that it names exists."""

import re
from collections.abc import Iterator
from functools import lru_cache

from kon.record.finding import Finding
from kon.record.model import Record
from kon.record.plan import Plan, plan_of
from kon.record.steps import highest_step, steps_named
from kon.record.turn import Response
from kon.record.versions import versions
from kon.rules.answers import is_placeholder, names_a_change
from kon.rules.context import RuleContext, plan_page
from kon.rules.upgrade import Stricter
from kon.text.markdown import Page, plain_with_code, wording
from kon.text.strings import shorten

_LONGEST = 2_000  # characters of a cell that are read

# `TODO: …` and `[TBD] …`, but not "TODO comments are already linted".
_MARKED = re.compile(
    r"[\W_]*(?:to-?do|to do|tb[adc]|fixme|wip|xxx|placeholder)\s*(?:[:(\])!,;.—–]|- )"
    r"|[\W_]*(?-i:TODO|TBD|FIXME) (?:add|answer|ask|check|decide|explain|fill|fix|update|write)\b"
    r"|\W*lorem ipsum",
    re.IGNORECASE,
)
# A cell with only these words, and one of `_PUT_OFF`, promises an answer and gives none.
_PUT_OFF = re.compile(
    r"\b(later|soon|shortly|tomorrow|pending|todo|tb[adc]|fixme|wip|yet|forthcoming|placeholder"
    r"|to (be|come|follow|answer)|goes here|(reason|answer|response|change) here|back to)\b"
)
_FILLER = re.compile(
    r"a|an|the|this|that|it|i|we|ll|will|shall|need|needs|to|be|is|in|on|into|at|out|about|of|one"
    r"|no|not|have|still|you|your|here|goes|get|come|coming|back|follow|do|done|plan|point|challenge"
    r"|answer(ed)?|response|respond|reply|reason|change|update[d]?|fill(ed)?|writ(e|ten)|insert"
    r"|address(ed)?|explain(ed)?|add(ed)?|provided?|look|think|see|details?|[cf]\d+"
)
_SLOT = re.compile(
    r"[<\[{]+(your |the )?(reason|answer|response|(plan )?change|why)( here)?[>\]}]+"
)

_NEW_STEP = re.compile(
    r"\b(?:new|extra|additional|(?:add(?:s|ed)?|insert(?:s|ed)?)(?: an?)?) steps?\b"
    r"(?! \d+(?:['’]s| acceptance))|\bstep \d+ (?:is |was )?(?:new|added)\W*$",
    re.IGNORECASE,
)
_NEW_SECTION = re.compile(
    r"\b(?:new|add(?:s|ed)?(?: an?| the)?(?: new)?) (?:((?:[^\s,;.]+ ){1,3}?)section\b"
    r"|section:? [\"“`]([^\"”`]{1,60})|`?## (\w+))",
    re.IGNORECASE,
)
# Before "section", these do not name one: "added a note to that section".
_NO_NAME = ("to", "in", "a", "the", "that", "this", "new", "short", "separate", "dedicated")
_REMOVAL = re.compile(r"\b(remov|drop|delet|merg|fold|renumber|gone\b|cut\b)", re.IGNORECASE)


def answers_are_not_put_off(record: Record, context: RuleContext) -> Iterator[Finding]:
    """No reason, and no accepted change, is only a promise to write one."""
    for turn in record.turns:
        for row in turn.responses or ():
            if _puts_off(row.reason, row.verdict):
                message = f"{row.id}'s reason, '{_shown(row.reason)}', is no answer. Give one."
                yield Stricter("empty-response", message, row.line)
            if _accepts(row) and _puts_off(row.change, row.verdict):
                message = (
                    f"{row.id}'s change, '{_shown(row.change)}', names none. "
                    f"Say what changed, or reject {row.id}."
                )
                yield Stricter("accepted-without-change", message, row.line)


def _accepts(row: Response) -> bool:
    return row.verdict == "accepted" and names_a_change(row.change)


def _shown(cell: str) -> str:
    return shorten(cell.replace("\\", ""), 40)


def _puts_off(cell: str, verdict: str) -> bool:
    """Whether a cell is a note to answer later. A bare placeholder has a rule of its own."""
    text = cell[:_LONGEST].replace("\\", "")
    lowered = text.lower()
    marked = _MARKED.match(text) or _SLOT.fullmatch(lowered)
    if not (marked or _PUT_OFF.search(lowered)) or is_placeholder(cell):
        return False
    words = re.findall(r"[^\W_]+", lowered)
    content = [w for w in words if not _FILLER.fullmatch(w) and not _PUT_OFF.fullmatch(w)]
    if verdict == "deferred":  # a deferral may say "Later", or "TBD: the owner must choose"
        return len(content) < 3 if marked else not content and len(words) > 2
    return bool(marked) or not content


def claimed_changes_exist(record: Record, context: RuleContext) -> Iterator[Finding]:
    """The steps and sections that an accepted challenge names are in the plan that follows it."""
    for row, before, after in _accepted_rows(record, context):
        change = plain_with_code(row.change[:_LONGEST])
        problem = (
            _missing_step(change, row.reason, before, after)
            or _no_new_step(change, before, after)
            or _missing_section(change, after)
        )
        if problem:
            message = f"{row.id} {problem}. Make that change, or correct the row."
            yield Stricter("accepted-without-change", message, row.line)


def _accepted_rows(record: Record, context: RuleContext) -> Iterator[tuple[Response, str, str]]:
    """Each accepted row, with the plan's text before its turn, if that is known, and after it."""
    before = ""
    recorded = versions(record)
    for version in recorded:
        for row in filter(_accepts, version.turn.responses or ()):
            yield row, before, version.text
        before = version.text
    page = plan_page(record, context)
    if recorded or not page:
        return
    # A typed record has only its last plan, which may have lost a step that was once there.
    rows = [row for turn in record.turns for row in turn.responses or () if _accepts(row)]
    for row in reversed(rows):
        if _REMOVAL.search(row.change):
            return
        yield row, "", page.text


@lru_cache(maxsize=2)
def _plan(text: str) -> Plan:
    """A plan's sections, under the looser names that a typed one may use."""
    return plan_of(Page(text), typed=True)


def _missing_step(change: str, reason: str, before: str, after: str) -> str:
    """Say so if a row names a step that the plan does not have, and did not just lose."""
    named = steps_named(change)
    for claim in re.findall(r"(?i)\bnew step \d+", reason[:_LONGEST]):
        named += steps_named(claim)
    number = max(named, default=0)
    # The usual layout shows without parsing, which would slow `kon check` by a third.
    usual = after.partition("\n## Steps\n")[2].partition("\n## ")[0]
    if not number or f"\n{number}. " in usual or not _plan(after).section("Steps"):
        return ""
    if _plan(after).document:  # it may number its steps anywhere, and in any way
        return ""
    highest = highest_step(_plan(after))
    if number <= highest or (_REMOVAL.search(change) and number <= highest_step(_plan(before))):
        return ""
    return f"names step {number}, and the plan's steps end at {highest}"


def _no_new_step(change: str, before: str, after: str) -> str:
    """Say so if a row claims a new step, and the steps are as they were."""
    if not before or not _NEW_STEP.search(change) or _plan(after).document:
        return ""
    if wording(_plan(before).section("Steps")) != wording(_plan(after).section("Steps")):
        return ""
    return "claims a new step, and the plan's steps did not change"


def _missing_section(change: str, after: str) -> str:
    """Say so if a row claims a new section whose name is nowhere in the plan's body."""
    for groups in _NEW_SECTION.findall(change):
        name = "".join(groups).strip(' "“”`#')
        words = re.findall(r"[^\W_]+", name.lower())
        if not words or words[-1] in _NO_NAME:
            continue
        if words[-1][:5] not in _plan(after).body.lower():
            return f"claims a section '{name}', and the plan has none"
    return ""
