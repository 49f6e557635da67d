"""`verify`: one fresh seat says, for each commitment of a decision, whether the code keeps it."""

from kon.checks.built import states_of
from kon.protocols.base import Ask, Done, Motion, Protocol, Schedule, Step, Wave
from kon.protocols.seats import Seating
from kon.record.format import VERIFY
from kon.record.model import Record, Settings
from kon.text import escape

VERIFIER = "Verifier"

_LONGEST_PLAN = 20_000  # characters; a longer one would crowd out the code


class Verify(Protocol):
    """One turn for each inquiry. The seat is shown no earlier turn, so it owes them nothing."""

    one_seat_at_a_time = True

    def settings(self, motion: Motion, seating: Seating) -> Settings:
        return Settings("", VERIFY, seats=(seating.named(VERIFIER),))

    def step(self, record: Record) -> Step:
        inquiry = record.inquiry
        if inquiry is None or any(turn.inquiry_id == inquiry.id for turn in record.turns):
            return Done()
        ask = Ask("verification", "verification", inquiry.seat, (), commitments=inquiry.commitments)
        return Wave((ask,))

    def schedule(self, record: Record) -> Schedule:
        return [[("verification", seat)] for seat in record.settings.seats]

    def prompt_values(self, record: Record, ask: Ask) -> dict[str, object]:
        commitments = [each._asdict() | {"states": states_of(each.id)} for each in ask.commitments]
        values = {"commitments": commitments, "approved_plan": ""}
        if record.inquiry and 0 < len(record.inquiry.plan) <= _LONGEST_PLAN:
            values["approved_plan"] = escape.fence(record.inquiry.plan, "markdown")
        return super().prompt_values(record, ask) | values

    def can_auto_accept(self, record: Record) -> bool:
        return False


PROTOCOL = Verify()
