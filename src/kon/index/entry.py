"""A record or an ADR as the index holds it, and the shapes of what queries answer."""

import re
from collections.abc import Sequence
from typing import Any, Generic, Literal, NamedTuple, NotRequired, TypedDict, TypeVar, cast

from kon.adr.paths import file_of
from kon.errors import UsageError
from kon.proof import Commitment
from kon.record.approval import Approval
from kon.record.format import PROTOCOL_FORMATS
from kon.reports.model import CommitmentReport, Decided, ResultReport

T = TypeVar("T")
State = Literal["holds", "moved", "changed", "gone"]

ADR = "adr"
KINDS = (*PROTOCOL_FORMATS, ADR)
STATUSES = ("open", "proposed", "accepted", "rejected", "superseded", "deprecated", "unknown")


class Head(TypedDict, total=False):
    """What a listing needs of one file. An unreadable file has only a warning."""

    id: str  # an ADR has none here, since its ID depends on the other files
    kind: str
    title: str
    status: str
    created: str
    path: str
    supersedes: Sequence[str]
    warning: str
    adr: dict[str, Any]  # the fields of an `Adr`; with no `kind`, it waits for peers
    keys: list[str]  # of its commitments, or of those that a verification answers
    wanted: tuple[str, list[str]]  # while it is open or proposed: what, and by which commands
    verifies: str  # for a verification, which has no `kind`: the path of its record or ADR


class Evidence(TypedDict):
    """A line of code that a record quoted, and what has become of it."""

    path: str
    line: int
    quote: str
    now: str | None  # `PATH:LINE` in the work tree
    state: State


class Listed(TypedDict):
    """One item of `kon list`."""

    id: str
    kind: str
    title: str
    status: str
    date: str | None
    path: str
    superseded_by: str | None
    successors: Sequence[str]
    supersedes: Sequence[str]
    same_as: str | None
    build: str | None  # unverified, gaps, undone, waived or built
    waived: Sequence[str]  # the IDs of commitments
    all_facts: bool  # whether it is `built` only because none is about the code
    wanted: str | None  # what a person has to do, if it needs attention
    commands: Sequence[str]  # those that do it


class Hit(Listed):
    """One item of `kon search`."""

    snippet: str  # a few of its words
    matches: list[list[int]]  # where each matching word starts and ends in the snippet
    weak: NotRequired[bool]  # for a question: whether it holds too few of the words to rely on


class NearMiss(TypedDict):
    """A record that holds some of the keywords, when none holds them all."""

    id: str
    title: str
    lacks: list[str]


class Explained(Listed, ResultReport):
    """A decision, and whether the code that it quoted is still there."""

    evidence: list[Evidence]
    commitments: list[CommitmentReport]


class WhyHit(Explained):
    """One item of `kon why`."""

    because: list[str]  # how it is linked to what was asked about
    pinned: NotRequired[int]  # how many of those, at the start, name a commitment on the line
    weak: NotRequired[bool]  # as in `Hit`


class Entry(NamedTuple):
    """What a listing shows of a record or an ADR."""

    id: str
    kind: str
    title: str
    status: str
    date: str | None
    path: str
    superseded_by: str | None = None  # the first of `successors`; these four hold IDs
    successors: Sequence[str] = ()
    supersedes: Sequence[str] = ()
    same_as: str | None = None  # a record's exported ADR, or that ADR's record
    # None with no commitments in force. Otherwise `unverified`, until `attention` has checked it.
    build: str | None = None
    waived: Sequence[str] = ()
    wanted: str | None = None
    commands: Sequence[str] = ()
    all_facts: bool = False

    @property
    def is_export(self) -> bool:
        """Whether it is an ADR that was exported from a record."""
        return self.kind == ADR and self.same_as is not None

    @property
    def file(self) -> str:
        """The file that holds it. For an entry of a decision log, `path` goes on to name which."""
        return file_of(self.path)

    def to_json(self) -> Listed:
        return cast(Listed, self._asdict() | {"path": self.file})


class Filter(NamedTuple):
    """Which entries to list. An empty field admits all. A date is YYYY, YYYY-MM or YYYY-MM-DD."""

    statuses: Sequence[str] = ()
    kinds: Sequence[str] = ()
    since: str = ""
    until: str = ""
    paths: Sequence[str] = ()  # as the user typed them; `search.passing` applies these

    def validate(self) -> None:
        """Raises UsageError for an unknown status or kind, or a bad date."""
        for given, known in ((self.statuses, STATUSES), (self.kinds, KINDS)):
            if wrong := [value for value in given if value not in known]:
                raise UsageError(f"'{wrong[0]}' is not one of {', '.join(known)}.")
        for date in filter(None, (self.since, self.until)):
            if not re.fullmatch(r"\d{4}(-(0[1-9]|1[0-2])(-(0[1-9]|[12]\d|3[01]))?)?", date):
                raise UsageError(f"'{date}' is not a date. Write 2026-03-02, 2026-03 or 2026.")

    def admits(self, entry: Entry) -> bool:
        if self.statuses and entry.status not in self.statuses:
            return False
        if self.kinds and entry.kind not in self.kinds:
            return False
        if not entry.date:
            return not (self.since or self.until)
        after = entry.date >= self.since[: len(entry.date)]
        return after and entry.date[: len(self.until)] <= self.until


EVERYTHING = Filter()


class Listing(NamedTuple):
    """The answer to `kon list`."""

    entries: list[Entry]  # newest first
    warnings: list[str]  # one for each file that could not be read


class Results(NamedTuple, Generic[T]):
    """The answer to a query, best first."""

    found: list[T]
    total: int  # before the limit
    warnings: list[str]
    near: Sequence[NearMiss] = ()  # if nothing was found


def in_words(decided: Decided | None) -> str:
    """When, by whom and how a decision was taken, as far as its record says."""
    if not decided:
        return ""
    words = Approval(decided["by"] or "", decided["how"] or "", decided["date"] or "").phrase()
    if earlier := decided.get("approvers", [])[:-1]:
        words += f"; also approved by {', '.join(earlier)}"
    if "why" in decided:
        words += f": {decided['why']}"
    return words


class DecisionInForce(NamedTuple):
    """A record or an ADR that is in force."""

    entry: Entry
    commitments: list[Commitment]
    verification_path: str  # there may be no such file yet
    own_files: tuple[str, ...]  # those that state it, and so are no evidence: with an exported ADR
