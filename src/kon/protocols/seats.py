"""Seats: how they are written, how a protocol fills them, and how their votes are counted."""

import difflib
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from kon.errors import UsageError
from kon.record.model import Record, Seat
from kon.text.strings import one_line

EFFORTS = ("low", "medium", "high", "xhigh", "max")
STANCES = ("for", "against", "neutral")
ON_BUDGET = ("harvest", "resume", "continue")  # what a panel does when its time runs out
_KEYS = ("label", "stance", "role", "weight", "parity", "effort")


@dataclass(frozen=True)
class Panel:
    """A set of seats that the config saves under a name, for `kon debate --panel`."""

    seats: tuple[str, ...] = ()
    judge: str = ""
    rounds: int = 0  # 0 leaves it to the default
    converge: bool = False


class Seating(NamedTuple):
    """What a protocol needs from the flags and the config in order to fill its seats."""

    # Turns `PROVIDER[:MODEL][,key=value]…` into a seat. Given nothing, it uses the default model.
    seat_for: Callable[[str | None], Seat]
    # The config's saved panels, and its settings for every panel.
    panels: Mapping[str, Panel]
    max_rounds: int
    stall_tolerance: int
    on_budget: str

    def named(self, name: str, spec: str | None = None) -> Seat:
        """Return a seat whose name the protocol fixes, and which does not vote."""
        seat = self.seat_for(spec)
        if seat.stance or seat.parity or seat.weight != 1:
            raise UsageError(f"{name} does not vote, so a stance, a weight or parity cannot apply.")
        return replace(seat, name=name)


def distinct_lines(values: Sequence[str], what: str) -> tuple[str, ...]:
    """Return each name on one line. Refuse any that are empty, too long or alike.

    `what` completes "Two … 'NAME'".
    """
    lines = tuple(map(one_line, values))
    keys = list(map(normal, lines))
    for line, key in zip(lines, keys, strict=True):
        if not key or len(line) > 300:
            raise UsageError(f"Names and options must have 1 to 300 characters: '{line[:40]}'.")
        if keys.count(key) > 1:
            raise UsageError(f"Two {what} '{line}'. Each must be different.")
    return lines


def nearest(word: str, known: Collection[str]) -> str:
    """Return a sentence that suggests what was meant by an unknown word."""
    close = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    if close:
        return f"Did you mean '{close[0]}'?"
    if known:
        return f"The known ones are {', '.join(sorted(known))}."
    return "None is defined."


def parse_seat(spec: str, providers: Collection[str]) -> Seat:
    """Parse `PROVIDER[:MODEL][,key=value]…`. The seat's name is its label, which may be empty."""
    head, *settings = (part.strip() for part in one_line(spec).split(","))
    if head in ("opus", "sonnet", "haiku") or (
        head.startswith("claude-") and head != "claude-code"
    ):
        head = f"anthropic:{head}"
    provider = head.partition(":")[0]
    if provider not in (known := {*providers, "manual"}):
        raise UsageError(f"'{provider}' is not a provider. {nearest(provider, known)}")
    values: dict[str, Any] = {}
    for setting in settings:
        key, _, value = map(str.strip, setting.partition("="))
        if key not in _KEYS:
            raise UsageError(f"'{key}' is not a setting of a seat. {nearest(key, _KEYS)}")
        if key in values:
            raise UsageError(f"The seat '{spec}' sets {key} twice.")
        values[key] = _setting(key, value)
    return Seat(values.pop("label", ""), head.removesuffix(":"), **values)


def _setting(key: str, value: str) -> str | float:
    """Return the value of one `key=value`, as a seat holds it."""
    allowed = {"stance": STANCES, "effort": EFFORTS, "parity": ("", "true", "false")}.get(key)
    if allowed and value not in allowed:
        raise UsageError(f"A seat's {key} is one of {', '.join(filter(None, allowed))}.")
    if not allowed and not value:
        raise UsageError(f"A seat's {key} needs a value, as in {key}=VALUE.")
    if key == "parity":
        return value != "false"
    if key != "weight":
        return value
    with suppress(ValueError):
        if 0 < float(value) < math.inf:
            return float(value)
    raise UsageError(f"A seat's weight is a number above 0, not '{value}'.")


def seat_named(record: Record, name: str) -> Seat:
    """Return the seat with this name. One that the front matter lacks is a manual seat."""
    return record.seat(name) or Seat(name, "manual")


# Counting a panel's verdicts. Each seat has a weight, and the verdict with the most leads.

_WRAPPERS = ("**", "__", "``", '""', "''", "“”", "‘’", "«»", "„“")  # each opens and closes


def normal(verdict: str) -> str:
    """Return a verdict without case, surrounding quotes or emphasis, or a final stop."""
    word = " ".join(verdict.split()).casefold()
    while True:
        bare = word.rstrip(".。! ")
        if len(bare) > 2 and bare[0] + bare[-1] in _WRAPPERS:
            bare = bare[1:-1].strip()
        if bare == word:
            return word
        word = bare


def spelled(record: Record, verdict: str) -> str:
    """Return a verdict as its `--option` spells it, or else in its normal form."""
    word = normal(verdict)
    return next((option for option in record.settings.options if normal(option) == word), word)


class Vote:
    """How a panel's seats stood after a round, or by default, how they stand now."""

    def __init__(self, record: Record, by_round: float = math.inf) -> None:
        # Each seat's latest verdict. A seat that dropped out keeps its last.
        self.verdicts = {
            turn.name: spelled(record, turn.verdict)
            for turn in record.of("argument")
            if turn.verdict and turn.number <= by_round
        }
        totals: dict[str, float] = {}
        for name, verdict in self.verdicts.items():
            totals[verdict] = round(totals.get(verdict, 0) + seat_named(record, name).weight, 9)
        # The total weight behind each verdict, the heaviest first.
        self.weights = dict(sorted(totals.items(), key=lambda pair: -pair[1]))
        # The verdict with the most weight, or all of those that tie for it.
        self.leaders = [held for held, weight in totals.items() if weight == max(totals.values())]
        # The verdict of each seat that is not with the leader. In a tie, that is every seat.
        self.minority = {
            seat: held for seat, held in self.verdicts.items() if [held] != self.leaders
        }
