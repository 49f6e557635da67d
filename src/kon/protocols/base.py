"""What a protocol is: the request that starts one, its steps, and a line on each turn."""

import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from importlib import import_module
from typing import NamedTuple

from kon.errors import UsageError
from kon.proof import Commitment
from kon.protocols.seats import Seating, nearest
from kon.record.decisions import OpenQuestion
from kon.record.format import DEFAULT_PROTOCOL, PROTOCOL_FORMATS, RAISING, RESULTS, TURN_KINDS, Kind
from kon.record.headings import title_of
from kon.record.model import Challenge, Record, Seat, Settings, Turn
from kon.record.plan import KONS_OWN, current_plan, document_of, parts_of, version_number
from kon.record.ruling import read_ruling
from kon.record.writer import body
from kon.text.markdown import plain
from kon.text.strings import count_verdicts, plural, shorten

# The values that a protocol returns, and the steps that several protocols share.

BUDGET = "budget"  # the cause of an absence, or the name of an outcome, when the time ran out


@dataclass(frozen=True)
class Ask:
    """One turn to be asked of one seat."""

    form: str  # the name of the prompt and of the reply's shape: a key of `kon.forms.FORMS`
    kind: Kind  # the kind of turn that the reply becomes
    seat: Seat
    sees: tuple[Turn, ...]  # the turns that the seat is shown, in the order that it reads them
    number: int = 0  # the round, the review, or the plan's version
    answering: tuple[Challenge, ...] = ()  # what the reply must answer, ID by ID
    commitments: tuple[Commitment, ...] = ()  # what the reply must find in the code, ID by ID


@dataclass(frozen=True)
class Wave:
    """Asks that run at the same time. No seat sees another's reply."""

    asks: tuple[Ask, ...]
    # Makes the turn that stands in for a seat that failed, from the error's text or `BUDGET`.
    # Without it, a seat that fails stops the run, and no time budget applies.
    on_absence: Callable[[Ask, str], Turn] | None = None
    # Whether the reply's questions are then put to the person, and `--pause` stops the run.
    pause_after: bool = False


# What comes next. A `Turn` is one that kon writes itself, such as an outcome. None is the end.
Step = Wave | Turn | None


class Conclusion(NamedTuple):
    """What a record decided, as plain text."""

    decision: str = ""
    reasons: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()  # the alternatives that were not chosen
    risks: tuple[str, ...] = ()
    ending: str = ""  # how a panel or a pair of judges ended, as a sentence or two
    dissent: tuple[str, ...] = ()  # each seat that ended against the decision, and what it held


def solo(
    record: Record,
    form: str,
    kind: Kind,
    seat: Seat,
    number: int = 0,
    answering: Sequence[Challenge] = (),
) -> Wave:
    """Return a wave that asks one seat, and shows it the whole record."""
    return Wave((Ask(form, kind, seat, record.turns, number, tuple(answering)),))


def blind(record: Record, kind: Kind, seats: Sequence[Seat]) -> Wave | None:
    """Ask each seat that has no such turn yet, in the form of that name. None sees another's."""
    written = {turn.name for turn in record.of(kind)}
    shown = tuple(turn for turn in record.turns if turn.kind != kind)
    asks = tuple(Ask(kind, kind, seat, shown) for seat in seats if seat.name not in written)
    return Wave(asks) if asks else None


def revision(record: Record, planner: Seat) -> Wave | None:
    """Ask for the plan to be revised, if a person gave a direction after it."""
    if any(turn.kind == "direction" for turn in record.since("plan")):
        return solo(record, "revision", "plan", planner)
    return None


def answers(record: Record, seat: Seat) -> Wave | None:
    """Ask for the responses to the oldest round that has none, or to every review that waits."""
    waiting = [each for each in record.exchanges() if each.challenges and not each.answers]
    if not waiting:
        return None
    opener = waiting[0].raised[0]
    challenges = waiting[0].challenges
    if opener.kind == "review":
        reviews = [each for each in waiting if each.raised[0].kind == "review"]
        challenges = [challenge for each in reviews for challenge in each.challenges]
    kind = TURN_KINDS[opener.kind].answered_by
    if kind is None or kind == "plan":  # the plan is written, so only a table is owed
        kind = "responses"
    return solo(record, "responses", kind, seat, opener.number, challenges)


# The class that every protocol extends, and the request that starts one.
#
# The protocol called NAME is the object `PROTOCOL` in the module `kon.protocols.NAME`. Its row in
# `record.format.PROTOCOL_FORMATS` is all that registers it.

# The calls of a whole run, wave by wave. Each is a label for the turn, and the seat that takes it.
Schedule = list[list[tuple[str, Seat]]]

# The fields of a `Motion` that apply to every protocol.
COMMON_FIELDS = (
    "task",
    "protocol",
    "model",
    "id",
    "context",
    "paths",
    "supersedes",
    "ref",
    "branch",
    "commit",
    "yolo",
    "effort",
)


@dataclass(frozen=True)
class Motion:
    """A request for a debate. Each field is the flag of the same name.

    Setting a field that the protocol does not read gives a `UserWarning`.
    """

    task: str = ""
    protocol: str = DEFAULT_PROTOCOL
    model: str | None = None
    id: str | None = None
    context: Sequence[str] = ()
    paths: Sequence[str] = ()
    supersedes: Sequence[str] = ()
    ref: str | None = None
    branch: bool = False
    commit: bool = True
    yolo: bool = False
    effort: str | None = None
    judge: str | None = None
    # design
    deep: bool = False
    pause: bool = False
    planner: str | None = None
    challenger: str | None = None
    # decide
    options: Sequence[str] = ()
    require: Sequence[str] = ()
    words: int = 600
    both_orders: bool = False
    # triad
    lenses: Sequence[str] = ()
    # debate
    seats: Sequence[str] = ()
    panel: str | None = None
    rounds: int | None = None
    synthesis: bool = True
    independent_judge: bool = False
    converge: bool = False
    carry_forward: bool = False
    time_budget: float | None = None
    on_budget: str | None = None
    role: str | None = None
    # design, of a document that exists: its file, or with `--plan -` its text
    plan: str | None = None
    plan_text: str | None = None

    def __post_init__(self) -> None:
        if warning := ignored_fields_warning(self):
            warnings.warn(warning, stacklevel=3)


class Protocol(ABC):
    """One way of running a debate: who sits in it, whose turn is next, and what it concludes.

    A protocol keeps no state. Only `settings` and `step` must be written; the rest have defaults.
    """

    fields: tuple[str, ...] = ()  # the fields of a `Motion` that it reads, beyond `COMMON_FIELDS`
    judges: tuple[str, ...] = ()  # the names of the seats that weigh the arguments of others
    offers_reuse = False  # whether a start first looks for an earlier record of the same task
    one_seat_at_a_time = False  # whether `next` and `submit` can always do without `--seat`

    @abstractmethod
    def settings(self, motion: Motion, seating: Seating) -> Settings:
        """Return the seats and options of a new record, or raise `UsageError`.

        The ID is left empty. The caller fills it in, and whatever else `COMMON_FIELDS` decide.
        """

    @abstractmethod
    def step(self, record: Record) -> Step:
        """Return what comes next: seats to ask, a turn for kon to write, or None at the end."""

    def schedule(self, record: Record) -> Schedule:
        """Return the calls that a new record will take. By default each seat is asked once."""
        return [[("turn", seat)] for seat in record.settings.seats]

    def prompt_values(self, record: Record, ask: Ask) -> dict[str, object]:
        """Return the template variables that depend on the protocol.

        Those returned here exist in every protocol, since a user's template may name them.
        """
        parts = parts_of(document_of(current_plan(record)), KONS_OWN)
        return {
            "debated": False,
            "weights": {seat.name: seat.weight for seat in record.settings.seats},
            "minority": {},
            "imported": bool(record.imported),
            "repeated": [part.label for part in parts if part.label != part.name],
        }

    def questions(self, record: Record) -> list[OpenQuestion]:
        """Return what the result leaves to a person. Not called if a plan holds the questions."""
        return []

    def conclusion(self, record: Record) -> Conclusion:
        """Return what the record decided. Not called if a plan holds the conclusion."""
        return Conclusion()

    def can_auto_accept(self, record: Record) -> bool:
        """Return whether the result is sound enough for `--yolo` to accept it."""
        return True

    def handoff(self, record: Record) -> list[str]:
        """Return the markdown blocks that tell a builder the result, where there is no plan."""
        return as_sections(record.of(*RESULTS, "review-responses"))


def protocol_named(name: str) -> Protocol:
    """Return the protocol with this name, or raise `UsageError`."""
    if name not in PROTOCOL_FORMATS:
        raise UsageError(f"'{name}' is not a protocol. {nearest(name, PROTOCOL_FORMATS)}")
    return load_protocol(name)


def load_protocol(name: str) -> Protocol:
    """Return the protocol of any row in `ALL_FORMATS`, even one that no motion can start."""
    protocol: Protocol = import_module(f"kon.protocols.{name}").PROTOCOL
    return protocol


def ignored_fields_warning(motion: Motion) -> str:
    """Return a sentence naming the fields that are set and that the protocol does not read."""
    if not isinstance(motion.protocol, str) or motion.protocol not in PROTOCOL_FORMATS:
        return ""  # starting it is an error, which says more
    read = COMMON_FIELDS + protocol_named(motion.protocol).fields
    ignored = [
        f"`{field.name}`"
        for field in fields(motion)
        if field.name not in read and getattr(motion, field.name) not in (field.default, [], None)
    ]
    return f"The {motion.protocol} protocol ignores {', '.join(ignored)}." if ignored else ""


def as_sections(turns: Sequence[Turn]) -> list[str]:
    """Return each turn as two markdown blocks: its heading, and what it says."""
    return [block for turn in turns for block in (f"## {title_of(turn)}", body(turn))]


# Short descriptions of a turn: for its commit message, and for the person watching a run.


def counted(words: Iterable[str]) -> str:
    """Count words, as in "4 built, 1 missing"."""
    return ", ".join(f"{count} {word}" for word, count in sorted(Counter(words).items()))


def subject(turns: Sequence[Turn]) -> str:
    """Return the summary for the commit of one turn, or of a wave's turns."""
    turn = turns[0]
    names = shorten(", ".join(each.name for each in turns), 50)
    match turn.kind:
        case "exploration":
            return "explore"
        case "plan":
            return f"plan v{turn.number}"
        case "challenges":
            return f"challenge R{turn.number}, {plural(len(turn.challenges), 'issue')} raised"
        case "responses":
            return f"respond R{turn.number}, {_gist(turn)}"
        case "review":
            return f"review {turn.number}, {turn.challenges[0].id} raised by {names}"
        case "review-responses":
            return f"respond to review {turn.number}, {_gist(turn)}"
        case "argument" | "absent":
            return f"round {turn.round}, {names}"
        case "decision" | "outcome":
            return f"{turn.kind}, {turn.name}"
        case "verification":
            return f"verify, {_gist(turn)}"
        case "pin" | "waiver":
            what = "rules" if turn.closing else turn.kind
            return f"{what} of {', '.join(row.id for row in turn.rows)} by {names}"
    return f"{turn.kind}s by {names}" if len(turns) > 1 else f"{turn.kind} by {names}"


def line(record: Record, turn: Turn) -> str:
    """Return a line of progress, such as "Plan v2: 3/3 accepted". The record holds the turn."""
    label = title_of(turn)
    if turn.responses is not None and turn.changes_plan:
        label = f"Plan v{version_number(record)}"
    gist = _gist(turn)
    return f"{label}: {gist}" if gist else label


def absence_reason(turn: Turn) -> str:
    """Return why a seat was absent. Format 1 keeps the words only in the turn's text."""
    return plain(turn.text).partition(": ")[2]


def _gist(turn: Turn) -> str:
    if turn.rows:
        return counted(row.state for row in turn.rows)
    if turn.responses is not None:
        return count_verdicts(Counter(row.verdict for row in turn.responses))
    if turn.kind in RAISING:
        ids = [challenge.id for challenge in turn.challenges]
        return f"{len(ids)} raised ({', '.join(ids)})" if ids else "0 raised"
    if turn.kind == "ruling":
        return plain(read_ruling(turn.text).option)
    if turn.kind == "absent":
        return "out of time" if turn.cause == BUDGET else absence_reason(turn)
    return turn.verdict
