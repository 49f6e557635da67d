"""A record, which is the markdown file that holds one debate: its settings and its turns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

from kon.proof import Commitment
from kon.record.format import (
    ALL_FORMATS,
    RAISING,
    RESULTS,
    Kind,
    ProtocolFormat,
)

_T = TypeVar("_T")

# A turn and its parts. Text fields hold markdown, exactly as it stands in the file.

VERDICTS = ("accepted", "rejected", "deferred")


@dataclass(frozen=True)
class Challenge:
    """A challenge (C1) or an analyst's finding (F1). The body includes its evidence."""

    id: str
    title: str
    body: str
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Response:
    """The answer to one challenge. A verdict outside `VERDICTS` is kept as it was typed."""

    id: str
    verdict: str
    reason: str
    change: str
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Choice:
    """A person's answer to one open question. `how` is `default` or `chosen`."""

    id: str
    question: str
    choice: str
    how: str


@dataclass(frozen=True)
class Row:
    """What a verification says of one commitment. An unknown state is kept as it was typed."""

    id: str
    state: str  # built, missing, differs or fact; in a waiver, waived
    evidence: str = ""
    note: str = ""  # in a waiver, the reason
    words: str = ""  # the commitment's words at the time
    key: str = ""  # the commitment's `key` at the time, which its turn's marker holds
    proofs: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # as JSON, by their kind
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class _InMarker(Generic[_T]):
    """An attribute of a turn that is a value of its marker.

    A marker can be edited, so a value of another type reads as `empty`, like one that is missing.
    """

    key: str
    empty: _T

    def __get__(self, turn: "Turn", owner: type) -> _T:
        value = turn.meta.get(self.key)
        return value if isinstance(value, type(self.empty)) else self.empty


@dataclass(frozen=True)
class Turn:
    """One `##` section of a record. It is written in the order of its fields, from `text` on.

    Its marker is the JSON comment under the heading, which says who wrote it, when and at what
    cost.
    """

    kind: Kind
    name: str  # the seat or person; for a decision or an outcome, the word in its heading
    number: int = 0  # the round, the review, or the plan's version
    meta: Mapping[str, Any] = field(default_factory=dict)  # the marker; empty in a typed record
    text: str = ""
    challenges: tuple[Challenge, ...] = ()
    responses: tuple[Response, ...] | None = None  # None: there is no table
    choices: tuple[Choice, ...] = ()
    rows: tuple[Row, ...] = ()
    closing: str = ""  # the text after the challenges or the table
    plan: str | None = None  # version 1, whole
    diff: str | None = None  # against the version before
    line: int = field(default=0, compare=False)
    source: str = field(default="", compare=False, repr=False)  # from its heading to the next
    # Its paragraphs, headings and rows as read, each with its line: where citations can stand.
    runs: tuple[tuple[int, str], ...] = field(default=(), compare=False, repr=False)
    # Its place in `Record.turns`, set when the record is read. It is -1 until the turn is written.
    index: int = field(default=-1, compare=False)

    by = _InMarker("by", "")  # the model or person that wrote the turn
    at = _InMarker("at", "")  # when the turn was written, as in `2025-01-31T09:00:00Z`
    # A random name that identifies the turn across clones, amendments and crashes.
    id = _InMarker("id", "")
    commit = _InMarker("commit", "")  # the commit whose code the turn cites
    how = _InMarker("how", "")  # how an approval was given: `terminal`, `script` or `yolo`
    # The verdict that an argument ends with, or that an outcome holds.
    verdict = _InMarker("verdict", "")
    cause = _InMarker("cause", "")  # why a seat is absent: `budget` or `error`
    inquiry_id = _InMarker("inquiry", "")  # for a Verifier's turn: the `Inquiry` that it answers
    # The path of the document that came from `--plan`, if it is a file of the repository.
    imported_from = _InMarker("imported", "")
    # For a review: the ID of the pull request's comment that it came from.
    comment_id = _InMarker("comment", 0)
    reasks = _InMarker("reasks", 0)  # how many replies were refused before the one that was kept
    tokens_in = _InMarker("in", 0)
    tokens_out = _InMarker("out", 0)
    tokens_cached = _InMarker("cached", 0)
    # For an amendment that moved or removed turns: the hash of their new order.
    order = _InMarker("order", "")
    # For an amendment: the hash of each part that it changed, by the part's key.
    edits = _InMarker("edits", dict[str, Any]())
    # For an amendment: whether it changed the result, so that it must be approved again.
    reopens = _InMarker("reopens", False)
    # For a turn of a verification: the key of each commitment that it was asked about, by its ID.
    asked = _InMarker("asked", dict[str, Any]())
    _after = _InMarker("after", list[Any]())
    _missed = _InMarker("round", 0)  # for an absence: the round that the seat missed

    @property
    def after(self) -> list[str]:
        """For a turn of a verification: the IDs of the latest turns that its writer had."""
        return [each for each in self._after if isinstance(each, str)]

    @property
    def is_imported(self) -> bool:
        """Whether its plan is a document that came from `--plan`."""
        return bool(self.meta.get("imported"))

    @property
    def round(self) -> int:
        """The turn's number, or for an absence, the round that the seat missed."""
        return self._missed if self.kind == "absent" else self.number

    @property
    def is_model_call(self) -> bool:
        """Whether kon called a model for this turn. False for a turn that was handed in."""
        return "reasks" in self.meta

    @property
    def has_token_counts(self) -> bool:
        """Whether the provider said how many tokens the turn took."""
        return "in" in self.meta

    @property
    def usd(self) -> float | None:
        """What the turn cost, or None if that is not known."""
        value = self.meta.get("usd")
        return value if isinstance(value, int | float) else None

    @property
    def changes_plan(self) -> bool:
        """Whether the turn holds the plan, or a change to it."""
        return self.plan is not None or self.diff is not None

    @property
    def is_new_version(self) -> bool:
        """Whether the change gets a version number. One that only marks choices does not."""
        only_marks = self.meta.get("marks") and self.kind in ("decision", "direction")
        return self.changes_plan and not only_marks

    @property
    def keeps_approval(self) -> bool:
        """Whether it is an amendment that changes neither the plan nor the result."""
        return self.kind == "amendment" and not (self.changes_plan or self.reopens)


# The record that holds the turns, with its settings.

FORMAT = 1
LAYOUT = 2  # that of a new record; see `Record.is_signposted`


@dataclass(frozen=True)
class Seat:
    """A participant in a debate: its name in the record, and the model or person that plays it."""

    name: str
    model: str  # PROVIDER[:MODEL]
    stance: str = ""  # for, against or neutral
    role: str = ""  # the name of a persona
    weight: float = 1.0  # how much its verdict counts
    parity: bool = False  # a counterweight: if it ends against the lead, a person must choose
    effort: str = ""  # how hard the model thinks
    option: str = ""  # what an advocate defends
    brief: str = ""  # an analyst's lens

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def model_name(self) -> str:
        """The part after the colon. It is empty if the provider is left to choose."""
        return self.model.partition(":")[2]

    @property
    def manual(self) -> bool:
        """Whether its turns are handed in with `kon submit`, and no model is called."""
        return self.provider == "manual"


@dataclass(frozen=True)
class Settings:
    """A record's front matter: every setting that is needed to resume it. Most are flags."""

    id: str
    protocol: str
    created: str = ""
    base: str = ""  # the commit that the debate started from
    rounds: int = 1
    seats: tuple[Seat, ...] = ()
    supersedes: tuple[str, ...] = ()
    ref: str = ""
    paths: tuple[str, ...] = ()
    yolo: bool = False
    pause: bool = False
    commit: bool = True
    options: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    words: int = 600
    judge: str = ""
    synthesis: bool = True
    converge: bool = False
    carry_forward: bool = False
    stall_tolerance: int = 2  # rounds with no change of lead before a panel has stalled
    time_budget: float = 0.0
    on_budget: str = "harvest"
    layout: int = 1
    folder: str = ""  # the subfolder that it was started in, whose code its seats are shown first
    verifies: str = ""  # in a verification: the path of its record or ADR


class Exchange(NamedTuple):
    """The turns that raise challenges in one round, and those that answer. Either may be empty."""

    raised: tuple[Turn, ...]
    answers: tuple[Turn, ...]

    @property
    def challenges(self) -> list[Challenge]:
        return [challenge for turn in self.raised for challenge in turn.challenges]

    @property
    def responses(self) -> list[Response]:
        return [response for turn in self.answers for response in turn.responses or ()]


class Thread(NamedTuple):
    """One challenge and its response, if it has one, each with the turn that it stands in."""

    challenge: Challenge
    raised: Turn
    response: Response | None = None
    answered: Turn | None = None

    @property
    def verdict(self) -> str:
        return self.response.verdict if self.response else "unanswered"


@dataclass(frozen=True)
class Inquiry:
    """What one `kon verify` asks. It waits in the spool, and only its answer is written."""

    id: str  # the marker of the turn that answers it has this as `inquiry`
    seat: Seat
    task: str  # what the decision was about
    commitments: tuple[Commitment, ...]  # those that are asked
    keys: Mapping[str, str]  # the key of every commitment, asked or not, by its ID
    earlier: tuple[str, ...] = ()  # the evidence that earlier turns gave for those that are asked
    exports: tuple[str, ...] = ()  # the ADRs that were exported from the record
    commit: str = ""  # the code when it was made
    base: str = ""  # the merge base, if the seat is to see the branch's diff
    plan: str = ""  # as it was approved, since a step may refer to its other sections
    is_near: bool = False  # only closeness to the diff chose it, so the seat may say `unaffected`
    about: str = ""  # names the question, if a command that is run again is not to repeat it


@dataclass(frozen=True)
class Record:
    """A debate's whole state, as read from its file."""

    settings: Settings
    title: str  # plain text
    task: str = ""  # with its context and precedent
    turns: tuple[Turn, ...] = ()
    path: str = ""
    typed: bool = False  # written by hand, with no front matter: it is read, and never rewritten
    readable: bool = True  # False: nothing here can be trusted, and a finding says why
    inquiry: Inquiry | None = None  # for a verification: what this clone has asked

    @property
    def id(self) -> str:
        return self.settings.id

    @property
    def protocol(self) -> str:
        return self.settings.protocol

    @property
    def format(self) -> ProtocolFormat:
        """The protocol's row in the table of formats."""
        return ALL_FORMATS[self.protocol]

    @property
    def is_signposted(self) -> bool:
        """Whether it has bylines and a link to its plan, and the plan opens with its status.

        A record keeps the layout that it was begun in.
        """
        return self.settings.layout >= 2

    @property
    def imported(self) -> str:
        """The first version of the plan, if it came from `--plan` and no seat wrote it."""
        if self.turns and self.turns[0].is_imported:
            return self.turns[0].plan or ""
        return ""

    @property
    def has_result(self) -> bool:
        """Whether there is a plan, a ruling or an outcome yet, for a reviewer to challenge."""
        return bool(self.of(*RESULTS))

    @property
    def has_plan(self) -> bool:
        """Whether the protocol makes a plan, written yet or not."""
        return self.format.has_plan

    @property
    def abandoned(self) -> bool:
        """Whether it was rejected, and no review or direction has reopened it since."""
        last = self.last("decision", "review", "direction")
        return last is not None and (last.kind, last.name) == ("decision", "rejected")

    def of(self, *kinds: Kind) -> list[Turn]:
        """The turns of these kinds, in order."""
        return [turn for turn in self.turns if turn.kind in kinds]

    def last(self, *kinds: Kind) -> Turn | None:
        """The latest turn of one of these kinds."""
        return next(reversed(self.of(*kinds)), None)

    def since(self, *kinds: Kind) -> tuple[Turn, ...]:
        """The turns after the last one of these kinds; all of them if there is none."""
        places = [index for index, turn in enumerate(self.turns) if turn.kind in kinds]
        return self.turns[max(places, default=-1) + 1 :]

    def first_turns(self, count: int) -> "Record":
        """The record as it stood when it had this many turns."""
        return replace(self, turns=self.turns[:count])

    def as_last_decided(self) -> "Record":
        """The record without the turns that followed its last Decision turn."""
        return self.first_turns(len(self.turns) - len(self.since("decision")))

    def directions(self) -> list[Turn]:
        """What people said with `kon steer`. A Direction that only lists choices is left out."""
        return [turn for turn in self.of("direction") if not turn.choices]

    def choices(self) -> dict[str, str]:
        """The answer to each question, by its text. A direction puts earlier ones in doubt."""
        return {c.question: c.choice for turn in self.since("direction") for c in turn.choices}

    def seat(self, name: str) -> Seat | None:
        """The seat with this name."""
        return next((seat for seat in self.settings.seats if seat.name == name), None)

    def exchanges(self) -> list[Exchange]:
        """Each round, each review and a triad's findings, in the order that they were opened."""
        groups: dict[tuple[Kind, int], list[Turn]] = {}
        for turn in self.turns:
            # The turns of one exchange share the kind that answers, and the number.
            answering = RAISING.get(turn.kind, turn.kind)
            if answering in RAISING.values() and (
                turn.kind != "plan" or turn.responses is not None
            ):
                number = 0 if answering == "plan" else turn.number  # one plan answers all reports
                groups.setdefault((answering, number), []).append(turn)
        _join_reviews(groups)
        return [
            Exchange(
                tuple(turn for turn in turns if turn.kind in RAISING),
                tuple(turn for turn in turns if turn.kind not in RAISING),
            )
            for turns in groups.values()
        ]

    def responses(self) -> list[Response]:
        """The rows of every table of responses."""
        return [row for turn in self.turns for row in turn.responses or ()]

    def threads(self) -> list[Thread]:
        """Every challenge and finding, each with its response."""
        threads = []
        for exchange in self.exchanges():
            rows = {r.id: (r, turn) for turn in exchange.answers for r in turn.responses or ()}
            for raised in exchange.raised:
                for challenge in raised.challenges:
                    threads.append(Thread(challenge, raised, *rows.get(challenge.id, ())))
        return threads

    def next_number(self, letter: str) -> int:
        """The number of the next challenge (C) or finding (F)."""
        taken = (int(c.id[1:]) for turn in self.turns for c in turn.challenges if c.id[0] == letter)
        return max(taken, default=0) + 1


def _join_reviews(groups: dict[tuple[Kind, int], list[Turn]]) -> None:
    """Move each review that was answered together with an earlier one into that one's group."""
    answered_in: dict[str, list[Turn]] = {}
    for key, turns in list(groups.items()):
        last = turns[-1]
        if last.kind == "review-responses" and last.meta:
            answered_in |= {row.id: turns for row in last.responses or ()}
        elif last.kind == "review" and last.challenges:
            joined = answered_in.get(last.challenges[0].id)
            if joined and not 0 <= joined[-1].index < last.index:  # an answer comes after it
                joined[-1:-1] = groups.pop(key)
