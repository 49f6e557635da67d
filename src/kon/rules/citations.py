"""The rule that a record's citations are true, each at the commit that it refers to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.record.citations import Citation, cited_in
from kon.record.finding import Finding
from kon.record.format import CITATIONS_CHECKED
from kon.record.model import Record
from kon.record.names import plan_path
from kon.record.places import WORK_TREE
from kon.record.task import context_names
from kon.record.turn import Turn
from kon.record.versions import Version, versions
from kon.rules.context import RuleContext, Sources, Unverifiable, plan_page
from kon.rules.evidence import CheckedCitation, came_with_plan, check_at, is_from_context
from kon.rules.upgrade import Stricter
from kon.text.bounds import OverLimit

MAX_CITATIONS = 20_000  # different ones, in a record with its plan


def false_citations(record: Record, context: RuleContext) -> Iterator[Finding]:
    """Report each false citation of a record and its plan, and count them all."""
    tally = context.tally
    for checked, path, line in _checked_citations(record, context):
        if checked.holds:
            tally.verified += 1
        elif checked.state == "unverifiable":
            place, reason = checked.cited.place, checked.problem
            tally.unverifiable.append(
                Unverifiable(path=path, line=line, citation=place, reason=reason)
            )
        else:
            tally.false += 1
            kind = Stricter if checked.is_stricter else Finding
            yield kind("false-citation", checked.message, line, path)


def _checked_citations(
    record: Record, context: RuleContext
) -> Iterator[tuple[CheckedCitation, str, int]]:
    """Each citation's result, with the file and the line where it stands."""
    checker = _Checker(record, context.sources)
    for turn in record.of(*CITATIONS_CHECKED):
        for citation in cited_in(turn.runs, turn.source, turn.line - 1):
            if checked := checker.in_turn(citation, turn):
                yield checked, record.path, citation.line + 1
    if page := plan_page(record, context):
        recorded = versions(record)
        for citation in cited_in(page.runs(page.blocks), page.text):
            if checked := checker.in_plan(citation, recorded):
                yield checked, plan_path(record.path), citation.line + 1


class _Checker:
    """Finds the commit that each of a record's citations refers to, and checks it there once."""

    def __init__(self, record: Record, sources: Sources) -> None:
        self._record, self._sources = record, sources
        self._known: dict[tuple[object, ...], CheckedCitation | None] = {}

    def in_turn(self, citation: Citation, turn: Turn | None) -> CheckedCitation | None:
        """Check a citation of a turn or, with no turn, of a typed plan."""
        written = turn and (bool(turn.meta), turn.commit)
        spelling = (citation.in_words, citation.has_url, citation.in_log)
        key = (citation.place, citation.quote, citation.nearby, spelling, written)
        if key not in self._known:
            if len(self._known) >= MAX_CITATIONS:
                raise OverLimit(f"it is over the limit of {MAX_CITATIONS:,} citations")
            self._known[key] = self._check(citation, turn)
        return self._known[key]

    def in_plan(self, citation: Citation, recorded: Sequence[Version]) -> CheckedCitation | None:
        """Check a citation of the plan. It is true if it was true for a version that holds it."""
        if not recorded:
            return self.in_turn(citation, None)
        # An approval only marks the choices, so its version refers to no commit of its own.
        authored = [each for each in recorded if each.turn.kind != "decision"] or recorded
        latest = self.in_turn(citation, authored[-1].turn)
        if latest is None or latest.holds:
            return latest
        holders = _versions_with(citation, authored)
        if not holders and _versions_with(citation, recorded):
            return replace(latest, state="unverifiable", problem="it is in a person's choice")
        results = [self.in_turn(citation, each.turn) for each in holders]
        results = results or [self.in_turn(citation, None)]
        if better := [each for each in results if each and each.state != "false"]:
            return max(better, key=lambda each: each.holds)
        # An earlier kon checked no plan once an approval had made a version of it.
        was_passed = len(authored) < len(recorded) or any(
            each is None or each.is_stricter for each in results
        )
        return replace(latest, is_stricter=latest.is_stricter or was_passed)

    def _check(self, citation: Citation, turn: Turn | None) -> CheckedCitation | None:
        is_pinned = turn is not None and self._sources.has_commit(turn.commit)
        commit = turn.commit if turn and is_pinned else WORK_TREE
        checked = check_at(citation, commit, self._sources)
        if checked is None or checked.holds:
            return checked
        if not (turn and turn.meta):
            checked = self._in_history(checked, is_plan=turn is None)
        elif not is_pinned and checked.state == "false":
            problem = "its commit is not in this clone, and today's files don't bear it out"
            checked = replace(checked, state="unverifiable", problem=problem)
        if not checked.holds and is_from_context(citation, context_names(self._record.task)):
            return replace(checked, state="unverifiable", problem="it cites a context file")
        if checked.state == "false" and came_with_plan(citation, self._record):
            problem = f"it came with the imported plan, and {checked.problem}"
            return replace(checked, state="unverifiable", problem=problem)
        return checked

    def _in_history(self, today: CheckedCitation, *, is_plan: bool) -> CheckedCitation:
        """A typed citation names no commit, so try each one around the edits of its own file."""
        paths = [self._record.path]
        if is_plan:
            paths.append(plan_path(self._record.path))
        best = today
        for path in paths:
            commits, is_complete = self._sources.history(path)
            for commit in commits:
                then = check_at(today.cited, commit, self._sources)
                if then and then.holds:
                    return then
                if then and then.state == "unverifiable":
                    best = then
            if best.state == "false" and not is_complete:
                best = replace(best, state="unverifiable", problem="this clone is shallow")
        # A squash merge leaves one commit for the record and the code, and drops the one between.
        cited = today.actual.path
        if best.state == "false" and any(self._sources.changed_together(p, cited) for p in paths):
            problem = f"{best.problem}, at any commit that a squash or rebase has left"
            return replace(best, problem=problem, is_stricter=True)
        return best


def _versions_with(citation: Citation, recorded: Sequence[Version]) -> list[Version]:
    """The versions of the plan whose text has this citation."""
    name = re.escape(citation.path.rpartition("/")[2]).replace("_", r"\\?_")
    number = rf"0*{citation.first}(?!\d)"
    pattern = rf"{name}:L?{number}"
    if citation.in_words:
        pattern = rf"{name}\D{{1,12}}{number}|(?<!\d){number}\S{{0,12}} (of|in) \S{{0,400}}{name}"
    return [version for version in recorded if re.search(pattern, version.text)]
