"""The values that a protocol returns, and the steps that several protocols share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kon.record.commitments import Commitment
from kon.record.format import TURN_KINDS, Kind
from kon.record.model import Record, Seat
from kon.record.turn import Challenge, Turn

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


@dataclass(frozen=True)
class Done:
    """No turn remains."""


# What comes next. A `Turn` is one that kon writes itself, such as an outcome.
Step = Wave | Turn | Done


class Conclusion(NamedTuple):
    """What a record decided, as plain text."""

    decision: str = ""
    reasons: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()  # the alternatives that were not chosen
    risks: tuple[str, ...] = ()
    ending: str = ""  # how a panel or a pair of judges ended, as a sentence or two
    dissent: tuple[str, ...] = ()  # each seat that ended against the decision, and what it held


def seat_named(record: Record, name: str) -> Seat:
    """Return the seat with this name. One that the front matter lacks is a manual seat."""
    return record.seat(name) or Seat(name, "manual")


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
