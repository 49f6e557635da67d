"""Checking one record: what its checks are given, and how one spares the records of old."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypedDict, cast

from kon.checks import needing
from kon.record.finding import Finding, Severity
from kon.record.model import Record
from kon.record.plan import page_of
from kon.text.markdown import OverLimit, Page
from kon.text.quotes import Sources
from kon.text.strings import plain_spaces

MAX_FINDINGS = 1000  # of one check, in one record


class Unverifiable(TypedDict):
    """A citation that could be proved neither true nor false."""

    path: str  # of the record or plan
    line: int
    citation: str
    reason: str


class CitationReport(TypedDict):
    """What became of the citations of one record or of several."""

    verified: int
    false: int
    unverifiable: list[Unverifiable]


def counts_in_words(report: CitationReport) -> str:
    """Such as `12 verified, 1 unverifiable`. Nothing if there are no citations."""
    counts = {**report, "unverifiable": len(report["unverifiable"])}
    return ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)


@dataclass
class Tally:
    """A running count of what became of the citations that were checked."""

    verified: int = 0
    false: int = 0
    unverifiable: list[Unverifiable] = field(default_factory=list)

    def report(self) -> CitationReport:
        """The counts as JSON."""
        return cast(CitationReport, vars(self))


@dataclass(frozen=True)
class CheckContext:
    """What a record is checked against: the repository's files, and the plan's file."""

    sources: Sources
    plan: str | None = None  # the plan's file as it stands
    plan_problem: str = ""  # why it could not be read
    allow_open: bool = False  # the last round may still be waiting for its answers
    tally: Tally = field(default_factory=Tally)  # the citations are counted into it
    plan_status: str | None = None  # the lines that the plan's file opens with, if it should
    damage: Sequence[Finding] = ()  # what the reader found


def check_record(record: Record, context: CheckContext) -> list[Finding]:
    """Run the checks that need only a record and its context."""
    try:
        plan_page(record, context)
    except OverLimit as limit:
        context = replace(context, plan=None, plan_problem=limit.cause)
    found: list[Finding] = []

    def run(needs: str) -> None:
        for check in needing(needs):
            try:
                found.extend(islice(check(record, context), MAX_FINDINGS))
            except OverLimit as limit:
                message = f"This record cannot be checked in full: {limit.cause}."
                found.append(Finding("unreadable-record", message))

    run("text")
    if record.readable:
        run("verification" if record.settings.verifies else "debate")
    if all(finding.severity != "error" for finding in found):
        run("sound record")
    return [replace(finding, path=finding.path or record.path) for finding in found]


def damage(record: Record, context: CheckContext) -> Sequence[Finding]:
    """Where the file cannot be trusted as it was read."""
    return context.damage


def plan_page(record: Record, context: CheckContext) -> Page | None:
    """The plan's file, parsed once for all the checks."""
    if context.plan is None:
        return None
    return page_of(plain_spaces(context.plan) if record.typed else context.plan)


# How a check becomes stricter without failing the records that a team already has.
#
# A check reports what an earlier kon let through as a `Stricter` finding, which is a warning.
# `enforce` makes it an error where it is new: in a turn that is being written, in an amendment,
# and in whatever a branch adds to its base.


@dataclass(frozen=True)
class Stricter(Finding):
    """A fault that an earlier kon let through.

    Its name and message identify it from one copy of a record to the next, so the message
    must hold no line number of the record.
    """

    severity: Severity = "warning"


def enforce(findings: Sequence[Finding], earlier: Callable[[], Iterable[Finding]]) -> list[Finding]:
    """Make an error of each `Stricter` finding that an earlier copy of the record lacks.

    `earlier` checks that copy, and is called only if there is something to compare.
    """
    if not any(isinstance(finding, Stricter) for finding in findings):
        return list(findings)
    known = Counter((finding.rule, finding.message) for finding in earlier())
    result = []
    for finding in findings:
        key = (finding.rule, finding.message)
        if known[key]:
            known[key] -= 1
        elif isinstance(finding, Stricter):
            finding = replace(finding, severity="error")
        result.append(finding)
    return result
