"""The design protocol: Azusa explores, Mugi plans, Azusa challenges, and Mugi responds.

Its forms are in `forms/plan.py` and `forms/challenges.py`.
"""

from dataclasses import replace

from kon.errors import UsageError
from kon.protocols.base import Motion, Protocol, Schedule, Step, answers, revision, solo
from kon.protocols.seats import Seating, seat_named
from kon.record.format import MAX_ROUNDS
from kon.record.model import Record, Settings

CHALLENGER = "Azusa"
PLANNER = "Mugi"


class DesignProtocol(Protocol):
    """A plan, then one or two rounds of challenges and responses."""

    fields = ("deep", "pause", "planner", "challenger", "plan", "plan_text")
    offers_reuse = True
    one_seat_at_a_time = True

    def settings(self, motion: Motion, seating: Seating) -> Settings:
        if motion.pause and (motion.plan or motion.plan_text):
            raise UsageError("--pause stops after the exploration, and --plan has none.")
        challenger = seating.named(CHALLENGER, motion.challenger)
        planner = seating.named(PLANNER, motion.planner)
        rounds = MAX_ROUNDS if motion.deep else 1
        return Settings(
            "", motion.protocol, seats=(challenger, planner), rounds=rounds, pause=motion.pause
        )

    def step(self, record: Record) -> Step:
        challenger = seat_named(record, CHALLENGER)
        planner = seat_named(record, PLANNER)
        if not record.of("exploration", "plan"):
            return replace(solo(record, "exploration", "exploration", challenger), pause_after=True)
        if not record.of("plan"):
            return solo(record, "plan", "plan", planner, 1)
        if owed := revision(record, planner) or answers(record, planner):
            return owed
        rounds = record.of("challenges")
        is_last = len(rounds) >= min(record.settings.rounds, MAX_ROUNDS)
        # After a round with nothing to answer, a second one would read the same plan again.
        if is_last or not all(turn.challenges for turn in rounds):
            return None
        return solo(record, "challenges", "challenges", challenger, len(rounds) + 1)

    def schedule(self, record: Record) -> Schedule:
        challenger = seat_named(record, CHALLENGER)
        planner = seat_named(record, PLANNER)
        waves = []
        if not record.of("plan"):
            waves = [[("exploration", challenger)], [("plan", planner)]]
        for number in range(1, record.settings.rounds + 1):
            waves.append([(f"round {number} challenges", challenger)])
            waves.append([(f"round {number} responses", planner)])
        return waves


PROTOCOL = DesignProtocol()
