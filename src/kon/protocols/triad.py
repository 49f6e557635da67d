"""The triad protocol: analysts study the system separately, and an Architect plans from that.

Each analyst has a lens, which is a name and a brief that says what to look at. The reports' form is
in `forms/challenges.py`, and the plan's in `forms/plan.py`.
"""

import re
from dataclasses import replace

from kon.errors import UsageError
from kon.protocols.base import (
    Motion,
    Protocol,
    Schedule,
    Step,
    answers,
    blind,
    revision,
    solo,
)
from kon.protocols.seats import Seating, seat_named
from kon.record.model import Record, Seat, Settings
from kon.text.strings import one_line

ARCHITECT = "Architect"
LENSES = {
    "What exists": "The code, data, conventions and tools that the new design can build on or must "
    "fit into, and how they really behave today.",
    "What stands in the way": "Whatever could make the new design fail, stall or cost more than it "
    "seems to: coupling, limits, missing pieces, migrations and operational risks.",
}


class TriadProtocol(Protocol):
    """Reports that raise findings, then a phased plan that answers every finding."""

    fields = ("lenses", "judge")
    judges = (ARCHITECT,)

    def settings(self, motion: Motion, seating: Seating) -> Settings:
        lenses = [_read_lens(text) for text in motion.lenses] or list(LENSES.items())
        if not 2 <= len(lenses) <= 4:
            raise UsageError("`kon triad` takes two to four lenses, or none for the usual two.")
        analysts = [replace(seating.named(name), brief=brief) for name, brief in lenses]
        return Settings(
            "", motion.protocol, seats=(*analysts, seating.named(ARCHITECT, motion.judge))
        )

    def step(self, record: Record) -> Step:
        architect = seat_named(record, ARCHITECT)
        if record.of("plan"):
            return revision(record, architect) or answers(record, architect)
        if reports := blind(record, "report", _analysts(record)):
            return reports
        findings = [finding for turn in record.of("report") for finding in turn.challenges]
        return solo(record, "phased-plan", "plan", architect, 1, findings)

    def schedule(self, record: Record) -> Schedule:
        reports = [("report", seat) for seat in _analysts(record)]
        return [reports, [("plan", seat_named(record, ARCHITECT))]]


PROTOCOL = TriadProtocol()


def _analysts(record: Record) -> list[Seat]:
    return [seat for seat in record.settings.seats if seat.name != ARCHITECT]


def _read_lens(text: str) -> tuple[str, str]:
    """Split `NAME: BRIEF` at its first colon, which may be a full-width one."""
    lens = re.fullmatch("([^:：]+?) ?[:：] ?(.+)", one_line(text))
    if not lens:
        raise UsageError('A lens is written as "NAME: what to look at".')
    return lens[1], lens[2]
