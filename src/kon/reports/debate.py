"""`DebateView`, and the reports that are made from it: result, status and brief."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypedDict

from kon import protocols
from kon.proof import Commitment
from kon.protocols import people, planning
from kon.protocols.base import Conclusion, absence_reason
from kon.protocols.people import reason_given
from kon.protocols.planning import is_dispute
from kon.protocols.standing import standing_decisions
from kon.protocols.verify import commitments_of
from kon.record.approval import Approval
from kon.record.challenges import BLOCKING, severity_of
from kon.record.decisions import KEEP, OpenQuestion
from kon.record.format import PROTOCOL_FORMATS, plan_path
from kon.record.model import Record, Thread, Turn
from kon.record.plan import current_plan
from kon.reports.model import BuildReport, ChoiceMade, Decided, Dispute, Objection, ResultReport
from kon.text import escape
from kon.text.markdown import plain, plain_with_code, printable_line
from kon.text.strings import one_line

# `DebateView`: the facts that kon reports about a debate, each worked out in one place.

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


# What a debate decided, as `kon why`, an exported ADR and the site tell it.

DATE = re.compile(r"\d{4}-[01]\d-[0-3]\d")


def result_report(view: DebateView) -> ResultReport:
    """Build the report from a view."""
    conclusion = view.conclusion
    return {
        "decision": one_line(conclusion.decision),
        "decided": _decided(view),
        "rejected_because": _rejected_because(view),
        "choices": [_choice(each) for each in view.decisions if each.chosen],
        "reasons": [one_line(reason) for reason in conclusion.reasons],
        "lost": [one_line(alternative) for alternative in conclusion.lost],
        "objections": [_objection(thread) for thread in view.overruled],
        "upheld": [_objection(thread) for thread in view.upheld],
        "ending": one_line(view.ending),
        "dissent": [one_line(each) for each in conclusion.dissent],
        "absent": [one_line(each) for each in view.absences],
        "risks": [one_line(risk) for risk in conclusion.risks],
        "directions": [printable_line(turn.text) for turn in view.directions],
        "disputed": _dispute(view),
    }


def _decided(view: DebateView) -> Decided | None:
    approval = view.approval
    if approval is None or not view.approval_stands:
        return None
    date = DATE.match(approval.at)
    decided: Decided = {
        "date": date[0] if date else None,
        "by": one_line(approval.reviewer) or None,
        "how": one_line(approval.how) or None,
    }
    if len(view.approvers) > 1:
        decided["approvers"] = [one_line(name) for name in view.approvers]
    if why := " ".join(f"“{printable_line(each.why)}”" for each in view.approvals if each.why):
        decided["why"] = why
    return decided


def _dispute(view: DebateView) -> Dispute | None:
    if not view.disputed_by:
        return None
    return {
        "approved": result_report(view.as_approved()),
        "challenges": [
            {
                "id": challenge.id,
                "title": printable_line(challenge.title),
                "by": one_line(review.name),
            }
            for review in view.disputed_by
            for challenge in review.challenges
        ],
    }


def _rejected_because(view: DebateView) -> str:
    if not view.approval_stands:
        return ""
    return printable_line(view.rejection)


def _choice(decision: OpenQuestion) -> ChoiceMade:
    choice: ChoiceMade = {
        "id": decision.id,
        "question": printable_line(decision.question),
        "choice": printable_line(decision.chosen or ""),
    }
    if is_dispute(decision):
        choice["takes_side"] = decision.chosen in decision.options
    return choice


def _objection(thread: Thread) -> Objection:
    objection: Objection = {
        "id": thread.challenge.id,
        "title": printable_line(thread.challenge.title),
        "reason": printable_line(thread.response.reason) if thread.response else "",
    }
    if severity := severity_of(thread.challenge):
        objection["severity"] = severity
    return objection


# Where a debate stands: what `kon status --json` prints, as does each command that changes one.


class DecisionReport(TypedDict):
    """A question that is left to a person, as plain text."""

    id: str
    question: str
    options: list[str]
    default: str | None
    chosen: str | None


class StatusReport(Usage, BuildReport):
    """A debate's status, its result so far, and what it has used."""

    id: str
    status: str  # open, proposed, accepted, rejected or superseded
    waiting_for: list[str]  # the seats whose turn it is
    outcome: str | None
    protocol: str
    title: str
    path: str
    plan: str | None  # the path of the plan's file
    running: bool
    error: str | None  # why the last run stopped
    uncommitted: bool  # a turn is saved, and not yet committed
    conclusion: str | None
    verdict: str | None  # a panel's answer
    challenges: dict[str, int]  # how many have each verdict
    absent: dict[str, str]  # the cause, by seat
    unchallenged: list[int]  # versions of the plan
    decisions: list[DecisionReport]
    approvers: list[str]


def challenge_noun(protocol: str) -> str:
    """What a protocol calls the things that must be answered: "Challenge" or "Finding"."""
    if PROTOCOL_FORMATS[protocol].plan_answers_findings:
        return "Finding"
    return "Challenge"


def status_report(
    view: DebateView,
    build: BuildReport,
    *,
    has_plan_file: bool,
    running: bool,
    uncommitted: bool,
    error: str | None,
) -> StatusReport:
    """Build the report from a view, and from the state of the debate's files and process."""
    record = view.record
    if view.own_status != "open" and not uncommitted:
        error = None  # the debate has got past it
    return {
        "id": record.id,
        "status": view.status,
        "waiting_for": view.waiting_for,
        "outcome": view.outcome,
        "protocol": record.protocol,
        "title": record.title,
        "path": record.path,
        "plan": plan_path(record.path) if has_plan_file else None,
        "running": running,
        "error": error,
        "uncommitted": uncommitted,
        "conclusion": view.conclusion.decision or None,
        "verdict": view.verdict,
        "challenges": dict(Counter(thread.verdict for thread in view.threads)),
        "absent": view.absent,
        "unchallenged": view.unchallenged,
        "decisions": [decision_report(decision) for decision in view.decisions],
        "approvers": view.approvers,
        **view.usage,
        **build,
    }


def decision_report(decision: OpenQuestion) -> DecisionReport:
    """Turn a question's markdown into plain text, keeping the ticks around code."""
    return {
        "id": decision.id,
        "question": plain_with_code(decision.question),
        "options": [plain_with_code(option) for option in decision.options],
        "default": decision.default and plain_with_code(decision.default),
        "chosen": decision.chosen and plain_with_code(decision.chosen),
    }


# The brief that `kon handoff` gives to whoever builds an accepted decision.


def brief(view: DebateView) -> str:
    """Write the brief as markdown: what binds, what was rejected, and then the result."""
    record = view.record
    blocks = [
        f"# Build: {record.title}",
        f"This was debated and accepted in `{record.path}`. Build it as it stands. If it proves "
        f"wrong, stop and say so with `kon challenge {record.id}`, so that the record stays true.",
        *_terms(record.id, commitments_of(record, view.plan_file), list(_rejected(view))),
    ]
    choices = [
        f"- {decision.id}: {decision.question} **{plain(decision.answer)}**"
        for decision in view.decisions
        if decision.answer
    ]
    if choices:
        blocks += ["## Choices made", "\n".join(choices)]
    if view.directions:
        blocks += ["## Binding directions", *(turn.text for turn in view.directions)]
    if view.plan:
        return "\n\n".join([*blocks, "---", view.plan])
    for thread in view.upheld:
        challenge = thread.challenge
        blocks.append(f"## {challenge.id}, upheld by the approver: {challenge.title}")
        blocks.append(challenge.body)
        blocks.append("Where the two differ, this overrides what follows.")
    result = protocols.protocol_of(record).handoff(record)
    return "\n\n".join([*filter(None, blocks), *result])


def adr_brief(
    name: str,
    title: str,
    path: str,
    commitments: Sequence[Commitment],
    lost: Sequence[str],
    text: str,
) -> str:
    """Write the brief for an ADR. `lost` are the options that it turned down, as plain text."""
    blocks = [
        f"# Build: {title}",
        f"This was decided in `{path}`. Build it as it stands, or stop and say why not.",
        *_terms(name, commitments, [escape.literal(option) for option in lost]),
    ]
    return "\n\n".join([*blocks, "---", text.strip("\n")])


def _terms(name: str, commitments: Sequence[Commitment], rejected: Sequence[str]) -> Iterator[str]:
    """Yield the blocks that say how to commit, what must be built, and what must not."""
    yield f"End each commit message with this line:\n\n    Kon-Debate: {name}"
    yield "## Commitments"
    yield f"When the code is committed, `kon verify {shlex.quote(name)}` checks each of these."
    yield "\n".join(map(_commitment_line, commitments))
    if rejected:
        yield "## Rejected"
        yield "These were considered and turned down. Do not add them back."
        yield "\n".join(f"- {escape.item(line)}" for line in rejected)


def _commitment_line(commitment: Commitment) -> str:
    text = commitment.text
    if commitment.objection not in text:
        text = f"{text.rstrip('.')}. This answers “{commitment.objection}”."
    return f"- {commitment.id}: {escape.literal(text)}"


def _rejected(view: DebateView) -> Iterator[str]:
    """Yield, as inline markdown, each objection that was not taken up and each option that lost."""
    for thread in view.threads:
        # In a plan, a deferred challenge has become a choice.
        is_dropped = thread.verdict == "rejected" or (
            thread.verdict == "deferred" and not view.plan
        )
        if thread.response and is_dropped and thread not in view.upheld:
            challenge, reason = thread.challenge, thread.response.reason
            yield f"{challenge.id}, “{challenge.title}”, was {thread.verdict}: {reason}"
    for option in view.conclusion.lost:
        yield f"Not chosen: {escape.literal(option)}"
