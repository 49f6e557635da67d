"""Commitments, the kinds of proof, and the state that proofs give a commitment."""

import re
import shlex
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kon.proof.pins import Pin
from kon.text.strings import shorten

# A commitment: one thing that an accepted decision asks of the code.


class Commitment(NamedTuple):
    """A step (S), an answered objection (C, F), a choice (D), a direction (U) or a ruling (R).

    `text` and `objection` are plain text on one line, with code in backticks.
    """

    id: str
    text: str
    objection: str = ""  # the title of the challenge or finding that it answers
    detail: str = ""  # markdown: the objection's body, or for R1 all that `text` sums up
    repeat: int = 0  # how many earlier ones of its letter have the same words

    @property
    def named(self) -> str:
        """Its ID and its objection or first words, as in `C1, "The cache has no size limit"`."""
        words = self.objection or re.split(r" (?:Files|Acceptance):", self.text)[0]
        return f'{self.id}, "{shorten(words, 120).rstrip(".")}"'

    @property
    def key(self) -> str:
        """A hash of its words, which stays the same if it is only renumbered or reformatted.

        Verifications store it, so it is part of the format.
        """
        words = f"{self.id[0]} {self.repeat} {self.text}"
        if self.id[0] == "R":
            words += f" {self.detail}"
        tokens = re.findall(r"\d+(?:\.\d+)+|[^\W_]+|!=|[<>=+%/]|-(?=\d)", words.casefold())
        return f"{zlib.crc32(' '.join(tokens).encode(errors='replace')):08x}"


# Where each commitment stands, given a verification's answers and where their pins are now.
#
# `kon check` and `kon why` import this module, so it imports no parser.

GAPS = ("missing", "differs")
WAYS = "Mend the code and verify, pin where it holds, waive it, or replace the decision:"

# Gives the path, first line and last line that a pin has now, or None if it is undone.
Find = Callable[[Pin], tuple[str, int, int] | None]


class Answer(NamedTuple):
    """The row that counts for a commitment. Its texts are plain, with code in backticks."""

    state: str = "unverified"  # or built, missing, differs, fact or waived
    evidence: str = ""
    note: str = ""  # in a waiver, the reason
    by: str = ""  # the model or person
    at: str = ""
    kind: str = ""  # of its turn: verification, pin or waiver
    commit: str = ""
    line: int = 1  # in the verification's file
    pins: Sequence[Pin] = ()
    quotes: Sequence[str] = ()  # of each pin
    rests_on: Sequence[str] = ()  # what a `No quote:` names, files among it
    # A `missing` from another branch, which counts in place of this unless the pins hold.
    otherwise: "Answer | None" = None

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> "Answer":
        """Read what `json.dumps` made of one."""
        answer = cls(*data)
        pins = [pin_from(pin) for pin in answer.pins]
        return answer._replace(pins=pins, otherwise=data[-1] and cls.from_json(data[-1]))


def pin_from(data: Sequence[Any]) -> Pin:
    """Read what `json.dumps` made of a pin."""
    return Pin.from_json(dict(zip(Pin._fields, data, strict=True)))


class Standing(NamedTuple):
    """A commitment with its state, its answer, and where its pins are now."""

    commitment: Commitment
    state: str  # that of its answer, or `undone`
    answer: Answer
    places: Sequence[tuple[str, int, int] | None] = ()  # of each pin now

    @property
    def pins(self) -> Iterator[tuple[Pin, str, tuple[str, int, int] | None]]:
        """Each pin, with its quote and its place now."""
        return zip(self.answer.pins, self.answer.quotes, self.places, strict=True)


def as_pinned(pin: Pin) -> tuple[str, int, int]:
    """Take a pin to be where it was made, without a look at the code."""
    return pin.path, pin.line, pin.line


def standings(
    commitments: Iterable[Commitment], answers: Mapping[str, Answer], find: Find = as_pinned
) -> list[Standing]:
    """Where each commitment stands. `answers` are by the commitment's key."""
    found = []
    for commitment in commitments:
        answer = answers.get(commitment.key, Answer())
        places = [find(pin) for pin in answer.pins]
        if all(places):
            found.append(Standing(commitment, answer.state, answer, places))
        elif answer.otherwise:
            gap = answer.otherwise._replace(pins=answer.pins, quotes=answer.quotes)
            found.append(Standing(commitment, gap.state, gap, places))
        else:
            found.append(Standing(commitment, "undone", answer, places))
    return found


def build_of(states: Iterable[str]) -> str | None:
    """One word for all of a decision's states: the worst. None if it has no commitments."""
    present = set(states)
    if not present:
        return None
    if "undone" in present:
        return "undone"
    if present.intersection(GAPS):
        return "gaps"
    if "unverified" in present:
        return "unverified"
    return "built"


def ways_to_answer(decision_id: str, ids: Sequence[str]) -> list[str]:
    """The four commands that answer these gaps on the record, as lines to paste under `WAYS`."""
    name = shlex.quote(decision_id)
    pins = " ".join(f"--pin {each}=PATH:LINE" for each in ids)
    return [
        f"kon verify {name}",
        f"kon verify {name} {pins}",
        f"kon waive {name} {' '.join(ids)} -m WHY",
        f"kon design TASK --supersedes {name}",
    ]
