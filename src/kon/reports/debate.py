"""`DebateView` works out the facts of a debate. Its result, status and brief select from it."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypedDict, cast

from kon import protocols
from kon.proof import Commitment
from kon.protocols import people
from kon.protocols.base import Conclusion, absence_reason
from kon.protocols.standing import standing_decisions
from kon.protocols.verify import commitments_of, proposed_by
from kon.record.approval import Approval
from kon.record.challenges import severity_of
from kon.record.citations import find_citations
from kon.record.decisions import KEEP, OpenQuestion
from kon.record.format import BY_SEATS, PROTOCOL_FORMATS, plan_path
from kon.record.headings import title_of
from kon.record.model import Record, Thread, Turn
from kon.record.plan import current_plan
from kon.reports.model import (
    ApprovalReport,
    BuildReport,
    ChallengeReport,
    ChoiceMade,
    Decided,
    DecisionReport,
    Dispute,
    RecordReport,
    ResultReport,
    ThreadReport,
    TurnReport,
)
from kon.text import escape
from kon.text.markdown import plain, printable_line
from kon.text.strings import one_line, printable, quoted

DATE = re.compile(r"\d{4}-[01]\d-[0-3]\d")
_NO_CHANGE = ("", "none", "n/a")

TokenCounts = TypedDict("TokenCounts", {"in": int, "out": int, "cached": int})


class Usage(TypedDict):
    """What a debate's calls to models came to."""

    calls: int
    tokens: TokenCounts | None  # None if any call did not report them
    cost: float | None  # USD; None if any price is unknown


@dataclass(frozen=True)
class DebateView:
    """A read-only view of one record, and the only place where its parts become reports."""

    record: Record
    plan_file: str | None = None  # its text, which is read only if the record holds no plan
    superseded: bool = False  # only the other records can say, so the caller does
    line: Callable[[str], str] = printable_line  # words inline markdown for a report
    prose: Callable[[str], str] = str  # and blocks of markdown

    @cached_property
    def own_status(self) -> str:
        """open, proposed, accepted or rejected, as this record alone shows it."""
        return protocols.status(self.record)

    @property
    def status(self) -> str:
        """The status that a user is told."""
        return "superseded" if self.superseded else self.own_status

    @cached_property
    def conclusion(self) -> Conclusion:
        """What was decided, why, what lost and which risks were accepted."""
        return protocols.conclusion(self.record, self.plan_file)

    @cached_property
    def outcome(self) -> Turn | None:
        """The last Outcome turn, unless the judges that it speaks of have ruled again since."""
        last = self.record.last("outcome", "ruling")
        return last if last and last.kind == "outcome" else None

    @property
    def ending(self) -> str:
        """The outcome in words, such as "unresolved. The debate ended after 2 rounds, as set."."""
        if self.outcome is None:
            return ""
        return f"{self.outcome.name.replace('_', ' ')}. {self.conclusion.ending}".rstrip()

    @cached_property
    def threads(self) -> list[Thread]:
        """Each challenge beside its answer, in the order that they were raised."""
        return self.record.threads()

    @cached_property
    def decisions(self) -> list[OpenQuestion]:
        """The questions that are, or were, left to a person."""
        return protocols.decisions(self.record, self.plan_file)

    @cached_property
    def upheld(self) -> list[Thread]:
        """The challenges on which a person took the challenger's side against the answer."""
        return protocols.upheld(self.threads, [each for each in self.decisions if each.chosen])

    @property
    def overruled(self) -> list[Thread]:
        """The challenges that were rejected and not upheld, with the blocking ones first."""
        return protocols.overruled(self.threads, self.upheld)

    @cached_property
    def approval(self) -> Approval | None:
        """The last acceptance or rejection, even if the debate was reopened afterwards."""
        turn = self.record.last("decision")
        return _approval(turn) if turn else None

    @cached_property
    def approvals(self) -> list[Approval]:
        """Each person's approval of the debate as it stands, oldest first."""
        if self.own_status != "accepted":
            return []
        return list(map(_approval, standing_decisions(self.record)))

    @property
    def approvers(self) -> list[str]:
        """The names of the people who approved the debate as it stands."""
        return [each.reviewer for each in self.approvals if each.reviewer]

    @property
    def approval_stands(self) -> bool:
        """Whether the debate was accepted or rejected, and has not been reopened since."""
        approval = self.approval
        return approval is not None and self.record.readable and approval.verdict == self.own_status

    @property
    def usage(self) -> Usage:
        """The calls, tokens and cost of the turns that a model wrote."""
        turns = [turn for turn in self.record.turns if turn.is_model_call]
        prices = [turn.usd for turn in turns if turn.usd is not None]
        tokens: TokenCounts = {
            "in": sum(turn.tokens_in for turn in turns),
            "out": sum(turn.tokens_out for turn in turns),
            "cached": sum(turn.tokens_cached for turn in turns),
        }
        return {
            "calls": sum(1 + turn.reasks for turn in turns),
            "tokens": tokens if all(turn.has_token_counts for turn in turns) else None,
            "cost": round(sum(prices), 6) if len(prices) == len(turns) else None,
        }

    def as_approved(self) -> "DebateView":
        """The debate without the turns that followed its last Decision turn."""
        return replace(self, record=self.record.as_last_decided())

    def report(self) -> RecordReport:
        """Which debate it is, and where it stands."""
        record = self.record
        proposed = proposed_by(record) if record.imported and self.status == "proposed" else []
        return {
            "id": record.id,
            "status": self.status,
            "waiting_for": [ask.seat.name for ask in protocols.waiting(record)],
            "outcome": self.outcome.name if self.outcome else None,
            "protocol": record.protocol,
            "title": record.title,
            "path": record.path,
            "decisions": list(map(self.question, self.decisions)),
            "proposed_commitments": [{"id": c.id, "text": one_line(c.text)} for c in proposed],
        }

    def turns(self) -> Iterator[TurnReport]:
        """Report each turn."""
        version = 0  # of the plan, as the turn left it
        for turn in self.record.turns:
            version += turn.is_new_version
            author = Approval(one_line(turn.by), turn.how, one_line(turn.at))
            yield {
                "kind": turn.kind,
                "title": one_line(title_of(turn)).rstrip(" —"),
                "by": author.reviewer or None,
                "at": author.at or None,
                "byline": author.byline(),
                "commit": one_line(turn.commit) or None,
                "verdict": one_line(turn.verdict) or None,
                "text": self.prose(turn.text),
                "choices": [
                    {k: self.line(v) for k, v in vars(row).items()} for row in turn.choices
                ],
                "closing": self.prose(turn.closing),
                "version": version if turn.is_new_version else None,
                "plan": turn.plan and self.prose(turn.plan),
                "diff": printable(turn.diff) if turn.diff and turn.is_new_version else None,
            }

    def question(self, asked: OpenQuestion) -> DecisionReport:
        """Report a question that is left to a person."""
        return {
            "id": asked.id,
            "question": self.line(asked.question),
            "options": list(map(self.line, asked.options)),
            "default": asked.default and self.line(asked.default),
            "chosen": asked.chosen and self.line(asked.chosen),
        }

    def challenge(self, thread: Thread) -> ChallengeReport:
        """Report a challenge with its answer."""
        challenge, raised, response, _ = thread
        return {
            "id": challenge.id,
            "title": self.line(challenge.title),
            "severity": severity_of(challenge),
            "by": one_line(raised.name),
            "verdict": one_line(thread.verdict),
            "reason": self.line(response.reason) if response else "",
            "change": self.line(response.change) if response else None,
        }

    def thread(self, thread: Thread) -> ThreadReport:
        """Report a challenge in full."""
        challenge, raised, response, answered = thread
        report = self.challenge(thread)
        change = report["change"] or ""
        return {
            **report,
            "body": self.prose(challenge.body),
            "citations": list(dict.fromkeys(c.place for c in find_citations(challenge.body))),
            "raised_by": report["by"],
            "reviewer": report["by"] if raised.kind == "review" else None,
            "raised_in": raised.index,
            "response": report["reason"] if response else None,
            "plan_change": None if change.lower().strip(" .-—") in _NO_CHANGE else change,
            "answered_by": one_line(answered.name) if answered else None,
            "answered_in": answered.index if answered else None,
            "upheld": thread in self.upheld,
            "decisions": [self.question(d) for d in self.decisions if challenge.id in d.challenges],
        }


def _approval(turn: Turn) -> Approval:
    why = people.reason_given(turn)
    if turn.name == "rejected":  # kon's own text begins with a line that says who rejected it
        why = re.sub(r"^Rejected by .*", "", turn.text).strip() if turn.meta else turn.text
    return Approval(turn.by, turn.how, turn.at, turn.name, why)


# What a debate decided, as `kon why`, an exported ADR and the site tell it.


def result_report(view: DebateView) -> ResultReport:
    """Report what was decided, by whom, and what lost."""
    conclusion = view.conclusion
    approval = view.approval if view.approval_stands else None
    absences = {turn.name: turn for turn in view.record.of("absent")}
    return {
        "decision": one_line(conclusion.decision),
        "decided": approval and _decided(view, approval),
        "rejected_because": view.line(approval.why) if approval and view.record.abandoned else "",
        "choices": [_choice(view, each) for each in view.decisions if each.chosen],
        "reasons": list(map(one_line, conclusion.reasons)),
        "lost": list(map(one_line, conclusion.lost)),
        "objections": list(map(view.challenge, view.overruled)),
        "upheld": list(map(view.challenge, view.upheld)),
        "ending": one_line(view.ending),
        "dissent": list(map(one_line, conclusion.dissent)),
        "absent": [
            one_line(f"{name} had no turn in round {turn.round}: {absence_reason(turn)}")
            for name, turn in absences.items()
        ],
        "risks": list(map(one_line, conclusion.risks)),
        "directions": [view.line(turn.text) for turn in view.record.directions()],
        "disputed": _dispute(view),
    }


def approval_report(approval: Approval) -> ApprovalReport:
    """Report when, by whom and how a debate was accepted or rejected."""
    date = DATE.match(approval.at)
    return {
        "date": date and date[0],
        "by": one_line(approval.by) or None,
        "how": one_line(approval.how) or None,
    }


def _decided(view: DebateView, approval: Approval) -> Decided:
    decided = cast(Decided, approval_report(approval._replace(by=approval.reviewer)))
    if len(view.approvers) > 1:
        decided["approvers"] = list(map(one_line, view.approvers))
    if why := " ".join(quoted(view.line(each.why)) for each in view.approvals if each.why):
        decided["why"] = why
    return decided


def _dispute(view: DebateView) -> Dispute | None:
    """The reviews that challenge an accepted debate, until someone decides it again."""
    reviews = [turn for turn in view.record.since("decision") if turn.kind == "review"]
    if not (reviews and view.approval and view.approval.verdict == "accepted"):
        return None
    return {
        "approved": result_report(view.as_approved()),
        "challenges": [view.challenge(each) for each in view.threads if each.raised in reviews],
    }


def _choice(view: DebateView, asked: OpenQuestion) -> ChoiceMade:
    choice = cast(ChoiceMade, {**view.question(asked), "choice": view.line(asked.chosen or "")})
    if protocols.is_dispute(asked):
        choice["takes_side"] = asked.chosen in asked.options
    return choice


# Where a debate stands: what `kon status --json` prints, as does each command that changes one.


class StatusReport(RecordReport, Usage, BuildReport):
    """A debate's status, its result so far, and what it has used."""

    plan: str | None  # the path of the plan's file
    running: bool
    error: str | None  # why the last run stopped
    uncommitted: bool  # a turn is saved, and not yet committed
    conclusion: str | None
    verdict: str | None  # a panel's answer
    challenges: dict[str, int]  # how many have each verdict
    absent: dict[str, str]  # the cause of each seat's last absence
    unchallenged: list[int]  # the versions of the plan that followed a direction unchallenged
    approvers: list[str]


def challenge_noun(protocol: str) -> str:
    """What a protocol calls the things that must be answered: "Challenge" or "Finding"."""
    return "Finding" if PROTOCOL_FORMATS[protocol].plan_answers_findings else "Challenge"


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
        **view.report(),
        "plan": plan_path(record.path) if has_plan_file else None,
        "running": running,
        "error": error,
        "uncommitted": uncommitted,
        "conclusion": view.conclusion.decision or None,
        "verdict": (view.outcome and view.outcome.verdict) or None,
        "challenges": dict(Counter(thread.verdict for thread in view.threads)),
        "absent": {turn.name: absence_reason(turn) for turn in record.of("absent")},
        "unchallenged": people.unchallenged(record),
        "approvers": view.approvers,
        **view.usage,
        **build,
    }


# What a reviewer should know of how a debate went.


def overruled_people(view: DebateView) -> Iterator[str]:
    """Say where one person let the rejection of another's challenge stand."""
    for challenge, raised, *_ in view.overruled:
        chooser = raised.kind == "review" and _kept_by(view, challenge.id)
        if chooser and chooser.casefold() != raised.name.casefold():
            title = view.line(challenge.title)
            yield f"{chooser} overruled {raised.name}'s challenge {challenge.id}, “{title}”."


def _kept_by(view: DebateView, challenge: str) -> str:
    for turn in view.record.of("decision", "direction"):
        # A Direction marks choices in the plan that its own table does not list.
        then = DebateView(view.record.first_turns(turn.index + 1))
        if any(challenge in each.challenges and each.chosen == KEEP for each in then.decisions):
            return Approval(turn.by, turn.how).reviewer
    return ""


def weaknesses(view: DebateView) -> Iterator[str]:
    """Say who took both sides, what went unchallenged, and who was absent."""
    record = view.record
    seats_of: dict[str, list[str]] = {}
    for turn in record.of(*BY_SEATS):
        # A model's call is a fresh mind for each seat. A person's is not.
        if turn.by and not turn.is_model_call:
            seats_of.setdefault(turn.by, []).append(turn.name)
    for person, seats in seats_of.items():
        *others, last = dict.fromkeys(seats)
        if others:
            yield f"{person} took both sides, writing as {', '.join(others)} and {last}."
    for challenge, raised, _, answered in view.threads:
        if raised.kind == "review" and answered and raised.by and raised.by == answered.by:
            yield f"{raised.by} took both sides of {challenge.id}, raising and answering it."
    for number in people.unchallenged(record):
        yield f"Plan v{number} follows a direction, and went unchallenged."
    for turn in record.of("absent"):
        yield f"{turn.name} was absent. {view.line(turn.text)}"


# The brief that `kon handoff` gives to whoever builds an accepted decision.


def brief(view: DebateView) -> str:
    """Write the brief as markdown: what binds, what was rejected, and then the result."""
    record = view.record
    plan = current_plan(record) or view.plan_file
    # In a plan, a deferred challenge has become a choice.
    dropped = ["rejected"] if plan else ["rejected", "deferred"]
    rejected = [
        f"{t.challenge.id}, “{t.challenge.title}”, was {t.verdict}: {t.response.reason}"
        for t in view.threads
        if t.response and t.verdict in dropped and t not in view.upheld
    ]
    rejected += [f"Not chosen: {escape.literal(option)}" for option in view.conclusion.lost]
    blocks = [
        f"# Build: {record.title}",
        f"This was debated and accepted in `{record.path}`. Build it as it stands. If it proves "
        f"wrong, stop and say so with `kon challenge {record.id}`, so that the record stays true.",
        *_terms(record.id, commitments_of(record, view.plan_file), rejected),
    ]
    choices = [
        f"- {decision.id}: {decision.question} **{plain(decision.answer)}**"
        for decision in view.decisions
        if decision.answer
    ]
    if choices:
        blocks += ["## Choices made", "\n".join(choices)]
    if directions := record.directions():
        blocks += ["## Binding directions", *(turn.text for turn in directions)]
    if plan:
        return "\n\n".join([*blocks, "---", plan])
    for challenge, *_ in view.upheld:
        blocks += [
            f"## {challenge.id}, upheld by the approver: {challenge.title}",
            challenge.body,
            "Where the two differ, this overrides what follows.",
        ]
    return "\n\n".join([*filter(None, blocks), *protocols.protocol_of(record).handoff(record)])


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
        *_terms(name, commitments, list(map(escape.literal, lost))),
        "---",
        text.strip("\n"),
    ]
    return "\n\n".join(blocks)


def _terms(name: str, commitments: Sequence[Commitment], rejected: Sequence[str]) -> Iterator[str]:
    """Yield the blocks that say how to commit, what must be built, and what must not."""
    yield f"End each commit message with this line:\n\n    Kon-Debate: {name}"
    yield "## Commitments"
    yield (
        "Write a test for each of these that would fail without it. When the code is committed, "
        f"`kon verify {shlex.quote(name)}` checks each one, and records its test."
    )
    lines = []
    for key, text, objection, *_ in commitments:
        if objection not in text:
            text = f"{text.rstrip('.')}. This answers “{objection}”."
        lines.append(f"- {key}: {escape.literal(text)}")
    yield "\n".join(lines)
    if rejected:
        yield "## Rejected"
        yield "These were considered and turned down. Do not add them back."
        yield "\n".join(f"- {escape.item(line)}" for line in rejected)
