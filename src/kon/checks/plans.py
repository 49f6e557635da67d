"""Checks on the plan: it exists, it matches the record, and it reflects the answers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from kon.checks.answers import accepts
from kon.checks.context import CheckContext, Stricter, plan_page
from kon.record.finding import Finding
from kon.record.format import plan_path
from kon.record.headings import mentioned, visible
from kon.record.listing import misquotes
from kon.record.model import Record
from kon.record.plan import (
    DECISIONS,
    LISTED,
    Plan,
    is_file_of,
    plan_of,
    read_plan,
    to_file,
    versions,
)
from kon.record.sections import syntax_errors
from kon.text.markdown import ARTICLES, Page, same_text, wording

_TOOLS_OWN = re.compile(r"[Dd](?i:ecisions?\W+needed|ebates?\W+revision)|What it commits to")


def plan_is_sound(record: Record, context: CheckContext) -> Iterator[Finding]:
    """The plan's file exists, has its sections, and is the record's last version of it."""
    due = record.of("plan", "challenges", "responses")
    if not record.has_plan or not (due or (record.typed and record.of("review-responses"))):
        return
    path = plan_path(record.path)
    recorded = versions(record)
    broken = next((version for version in recorded if not version.intact), None)
    if broken:
        message = (
            f"The diff to plan v{broken.number} does not fit the version before it. "
            "Undo the edit, or record it with `kon amend`."
        )
        yield Finding("plan-edited", message, broken.turn.line)
    page = plan_page(record, context)
    if not (page and page.blocks):
        if page:
            problem = "is empty. Restore it"
        elif context.plan_problem:
            problem = f"cannot be read: {context.plan_problem}. Mend it"
        elif recorded:
            problem = f"is missing. Run `kon resume {record.id}` to rebuild it"
        else:
            problem = "is missing. Add it"
        yield Finding("missing-plan", f"The plan {path} {problem}.")
        return
    if damaged := [replace(finding, path=path) for finding in syntax_errors(page)]:
        yield from damaged
        return
    plan = plan_of(page, record.typed)
    for name in plan.missing():
        yield Finding("missing-plan", f"The plan lacks `## {name}`. Add it.", path=path)
    if recorded and not broken:
        last, text = recorded[-1], context.plan or ""
        expected = to_file(last.text)
        if not (is_file_of(text, last.text) or same_text(text, expected)):
            line = _first_difference(page.lines, expected)
            message = (
                f"The plan differs from v{last.number}, its last recorded version. "
                f"Undo the edit, or record it with `kon amend {record.id} -m WHY`."
            )
            yield Finding("plan-edited", message, line, path)
    yield from (replace(each, path=path) for each in misquotes(plan.section(LISTED), plan))
    yield from _deferrals_are_decisions(record, plan)


def _first_difference(lines: list[str], expected: str) -> int:
    """The number of the first line that differs, blank ones aside."""
    wanted = filter(None, expected.split("\n"))
    differing = (n for n, line in enumerate(lines, 1) if line and line != next(wanted, None))
    return next(differing, len(lines))


def accepted_changes_the_plan(record: Record, context: CheckContext) -> Iterator[Finding]:
    """A turn that accepts a challenge changes the plan's body."""
    recorded = versions(record)
    if not recorded:
        return
    revisions = {new.turn.index: (old.text, new.text) for old, new in pairwise(recorded)}
    for turn in record.of("responses", "review-responses"):
        rows = list(filter(accepts, turn.responses or ()))
        revision = revisions.get(turn.index)
        if not rows or (revision and _is_reworded(*revision)):
            continue
        touched = revision and not same_text(*(read_plan(text).body for text in revision))
        for row in rows:
            if touched:
                message = (
                    f"{row.id} is accepted, and only the plan's punctuation or layout changed. "
                    f"Make the change that it names, or reject {row.id}."
                )
                yield Stricter("accepted-without-change", message, row.line)
            else:
                message = (
                    f"{row.id} is accepted, and the plan's body did not change. "
                    "Give the changed `##` sections after the table."
                )
                yield Finding("accepted-without-change", message, row.line)


def _is_reworded(old: str, new: str) -> bool:
    """Whether the words changed, outside the sections that kon maintains."""
    # Nearly every change brings a new word, which shows in half the time that parsing takes.
    top = _TOOLS_OWN.split(new, maxsplit=1)[0]
    known = set(old.split("\n"))
    added = " ".join(line for line in top.split("\n") if line not in known)
    if "<" not in top and not re.search("&|```|~~~|]", added):
        earlier = old.lower()
        for word in re.findall("[a-z]+", added.lower()):
            if word not in ARTICLES and word not in earlier:
                return True
    return wording(read_plan(old).body) != wording(read_plan(new).body)


def _deferrals_are_decisions(record: Record, plan: Plan) -> Iterator[Finding]:
    """Each deferred challenge is named under the plan's Decisions needed."""
    rows = [r for r in record.responses() if r.verdict == "deferred"]
    if not rows:
        return
    section = "\n\n".join(each.body for each in plan.sections if each.name == DECISIONS)
    texts = (token.content for block in Page(section).blocks for token in block.inlines())
    named = {name for text in texts for name in mentioned(visible(text))}
    for row in rows:
        if row.id not in named:
            message = (
                f"{row.id} is deferred, and no entry under the plan's `## {DECISIONS}` names it. "
                f"Add one, such as `1. D1 ({row.id}): The question?`, with its options under it."
            )
            yield Finding("deferred-without-decision", message, row.line)
