"""What a debate decided, as `kon why`, an exported ADR and the site tell it."""

import re

from kon.protocols.planning import is_dispute
from kon.record.decisions import OpenQuestion
from kon.record.model import Thread
from kon.record.severity import severity_of
from kon.text.markdown import printable_line
from kon.text.strings import one_line
from kon.views.debate import DebateView
from kon.views.result_types import ChoiceMade, Decided, Dispute, Objection, ResultReport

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
