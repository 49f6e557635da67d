"""`DebateView`: the facts that kon reports about a debate, each worked out in one place."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypedDict

from kon import protocols
from kon.protocols import people, planning
from kon.protocols.decision_text import reason_given
from kon.protocols.decision_turns import standing_decisions
from kon.protocols.describe import absence_reason
from kon.protocols.steps import Conclusion
from kon.record.approval import Approval
from kon.record.decisions import KEEP, OpenQuestion
from kon.record.model import Record, Thread
from kon.record.severity import BLOCKING, severity_of
from kon.record.turn import Turn
from kon.record.versions import current_plan

_REJECTED_BY = re.compile(r"^Rejected by .*")

TokenCounts = TypedDict("TokenCounts", {"in": int, "out": int, "cached": int})


class Usage(TypedDict):
    """What a debate's calls to models came to."""

    calls: int
    tokens: TokenCounts | None  # None if any call did not report them
    cost: float | None  # USD; None if any price is unknown


@dataclass(frozen=True)
class DebateView:
    """A read-only view of one record. Every report is a projection of it.

    To report a new fact, add a property here, and then a key to each report that shows it.
    """

    record: Record
    plan_file: str | None = None  # its text, which is read only if the record holds no plan
    superseded: bool = False  # only the other records can say, so the caller does

    @cached_property
    def own_status(self) -> str:
        """open, proposed, accepted or rejected, as this record alone shows it."""
        return protocols.status(self.record)

    @property
    def status(self) -> str:
        """The status that a user is told."""
        if self.superseded:
            return "superseded"
        return self.own_status

    @cached_property
    def waiting_for(self) -> list[str]:
        """The names of the seats whose turn it is."""
        return [ask.seat.name for ask in protocols.waiting(self.record)]

    @cached_property
    def plan(self) -> str:
        """The latest plan as markdown, or nothing if there is none."""
        return current_plan(self.record) or self.plan_file or ""

    @cached_property
    def conclusion(self) -> Conclusion:
        """What was decided, why, what lost and which risks were accepted."""
        return protocols.conclusion(self.record, self.plan_file)

    @cached_property
    def _outcome_turn(self) -> Turn | None:
        """The last Outcome turn, unless the judges that it speaks of have ruled again since."""
        if any(turn.kind == "ruling" for turn in self.record.since("outcome")):
            return None
        return self.record.last("outcome")

    @property
    def outcome(self) -> str | None:
        """How a panel ended, such as `converged`; or `split`, where two judges disagreed."""
        if self._outcome_turn is None:
            return None
        return self._outcome_turn.name

    @property
    def verdict(self) -> str | None:
        """The answer that a panel came to."""
        if self._outcome_turn is None:
            return None
        return self._outcome_turn.verdict or None

    @cached_property
    def threads(self) -> list[Thread]:
        """Each challenge beside its answer, in the order that they were raised."""
        return self.record.threads()

    @cached_property
    def decisions(self) -> list[OpenQuestion]:
        """The questions that are, or were, left to a person."""
        return protocols.decisions(self.record, self.plan_file)

    @property
    def upheld(self) -> list[Thread]:
        """The challenges on which a person took the challenger's side against the answer."""
        ids: set[str] = set()
        for decision in self.decisions:
            if decision.chosen == planning.UPHOLD:
                ids.update(decision.challenges)
        return [thread for thread in self.threads if thread.challenge.id in ids]

    @property
    def overruled(self) -> list[Thread]:
        """The challenges that were rejected and not upheld, with the blocking ones first."""
        upheld = self.upheld
        lost = [each for each in self.threads if each.verdict == "rejected" and each not in upheld]
        return sorted(lost, key=lambda thread: severity_of(thread.challenge) != BLOCKING)

    def overruled_by(self, thread: Thread) -> str | None:
        """The person who chose to let the rejection of this challenge stand, if one did."""
        for turn in self.record.of("decision", "direction"):
            # A Direction marks choices in the plan that its own table does not list.
            then = DebateView(self.record.first_turns(turn.index + 1))
            for decision in then.decisions:
                if thread.challenge.id in decision.challenges and decision.chosen == KEEP:
                    return Approval(turn.by, turn.how).reviewer or None
        return None

    @property
    def ending(self) -> str:
        """The outcome in words, such as "unresolved. The debate ended after 2 rounds, as set."."""
        if self.outcome is None:
            return ""
        return f"{self.outcome.replace('_', ' ')}. {self.conclusion.ending}".rstrip()

    @property
    def directions(self) -> list[Turn]:
        """What people said with `kon steer`."""
        return self.record.directions()

    @cached_property
    def approval(self) -> Approval | None:
        """The last acceptance or rejection, even if the debate was reopened afterwards."""
        turn = self.record.last("decision")
        if turn is None:
            return None
        return Approval(turn.by, turn.how, turn.at, turn.name)

    @cached_property
    def approvals(self) -> list[Approval]:
        """Each person's approval of the debate as it stands, oldest first."""
        if self.own_status != "accepted":
            return []
        turns = standing_decisions(self.record)
        return [Approval(t.by, t.how, t.at, why=reason_given(t)) for t in turns]

    @property
    def approvers(self) -> list[str]:
        """The names of the people who approved the debate as it stands."""
        return [each.reviewer for each in self.approvals if each.reviewer]

    @property
    def approval_stands(self) -> bool:
        """Whether the debate was accepted or rejected, and has not been reopened since."""
        if self.approval is None or not self.record.readable:
            return False
        return self.approval.verdict == self.own_status

    @property
    def disputed_by(self) -> list[Turn]:
        """The reviews that challenge an accepted debate, until someone decides it again."""
        if self.approval is None or self.approval.verdict != "accepted" or self.approval_stands:
            return []
        return [turn for turn in self.record.since("decision") if turn.kind == "review"]

    def as_approved(self) -> "DebateView":
        """The debate without the turns that followed its last Decision turn."""
        return replace(self, record=self.record.as_last_decided())

    @property
    def rejection(self) -> str:
        """The reason in markdown, if the last Decision turn rejected the debate."""
        turn = self.record.last("decision")
        if turn is None or turn.name != "rejected":
            return ""
        if turn.meta:  # kon wrote it, and began with a line that says who rejected it
            return _REJECTED_BY.sub("", turn.text).strip()
        return turn.text

    @property
    def absent(self) -> dict[str, str]:
        """The cause of each seat's last absence, by the seat's name."""
        return {turn.name: absence_reason(turn) for turn in self.record.of("absent")}

    @property
    def absences(self) -> list[str]:
        """A sentence for each seat that was absent."""
        last = {turn.name: turn for turn in self.record.of("absent")}
        return [
            f"{name} had no turn in round {turn.round}: {absence_reason(turn)}"
            for name, turn in last.items()
        ]

    @property
    def unchallenged(self) -> list[int]:
        """The versions of the plan that followed a direction and met no challenger."""
        return people.unchallenged(self.record)

    @property
    def usage(self) -> Usage:
        """The calls, tokens and cost of the turns that a model wrote."""
        turns = [turn for turn in self.record.turns if turn.is_model_call]
        calls = sum(1 + turn.reasks for turn in turns)
        return {"calls": calls, "tokens": _tokens(turns), "cost": _cost(turns)}


def _tokens(turns: list[Turn]) -> TokenCounts | None:
    if not all(turn.has_token_counts for turn in turns):
        return None
    return {
        "in": sum(turn.tokens_in for turn in turns),
        "out": sum(turn.tokens_out for turn in turns),
        "cached": sum(turn.tokens_cached for turn in turns),
    }


def _cost(turns: list[Turn]) -> float | None:
    prices = [turn.usd for turn in turns if turn.usd is not None]
    if len(prices) < len(turns):
        return None
    return round(sum(prices), 6)
