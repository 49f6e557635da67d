"""The shapes that all reports are made of. `reports.debate` fills them in from a record.

A text is one plain line with code in backticks, unless its field says otherwise. Queries import
this module, so it imports no parser.
"""

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict, cast

from kon.proof import GAPS as GAPS, KINDS, Commitment, Standing, build_of
from kon.proof.base import FAILED

# A debate and its parts.


class ChallengeReport(TypedDict):
    """A challenge, or a triad's finding, with its answer. The index keeps this much of one."""

    id: str
    title: str
    severity: str | None  # blocking or minor
    by: str  # the seat or person that raised it
    verdict: str
    reason: str  # the answer's; empty if there is none yet
    change: str | None  # to the plan


class DecisionReport(TypedDict):
    """A question that is left to a person."""

    id: str
    question: str
    options: list[str]
    default: str | None
    chosen: str | None


class ThreadReport(ChallengeReport):
    """A challenge in full, with where it stands in the record and what came of it."""

    body: str  # markdown
    citations: list[str]  # each `PATH:LINE` in the body
    raised_by: str
    reviewer: str | None  # the same, if a person raised it
    raised_in: int  # an index into the record's turns, as is `answered_in`
    response: str | None  # `reason`, if there is an answer
    plan_change: str | None  # `change`, unless that says that there is none
    answered_by: str | None
    answered_in: int | None
    upheld: bool  # a person took the challenger's side against a rejection
    decisions: list[DecisionReport]  # the questions that came of it


class TurnReport(TypedDict):
    """One section of a record, without its challenges and responses. Its texts are markdown."""

    kind: str
    title: str
    by: str | None
    at: str | None
    byline: str  # who, how and when, for a person to read
    commit: str | None  # whose code it cites
    verdict: str | None
    text: str
    choices: list[dict[str, str]]  # an approval's rows: id, question, choice and how
    closing: str  # the text after its challenges or its table
    version: int | None  # of the plan, if the turn made one
    plan: str | None  # the whole of version 1
    diff: str | None  # against the version before


class RecordReport(TypedDict):
    """Which debate it is, and where it stands."""

    id: str
    status: str  # open, proposed, accepted, rejected or superseded
    waiting_for: list[str]  # the seats whose turn it is
    outcome: str | None  # how a panel ended, or `split` where two judges disagreed
    protocol: str
    title: str
    path: str
    decisions: list[DecisionReport]
    # While an imported document awaits approval: the `id` and `text` of what it would commit to.
    proposed_commitments: list[dict[str, str]]


# What a record or an ADR decided.


class ApprovalReport(TypedDict):
    """When, by whom and how a decision was taken. None where the record does not say."""

    date: str | None
    by: str | None
    how: str | None


class Decided(ApprovalReport):
    """The decision that stands. After `--yolo` its `by` is None, since nobody reviewed it."""

    approvers: NotRequired[list[str]]  # if there are several; `by` is the last of them
    why: NotRequired[str]  # the approvers' reasons, if they gave any


class ChoiceMade(DecisionReport):
    """A question that a person has answered."""

    choice: str
    # Only on the question of who is right about a challenge. If true, `objections` or `upheld`
    # says the same; if false, the person answered in their own words.
    takes_side: NotRequired[bool]


class Dispute(TypedDict):
    """An approval that has been challenged since, and neither renewed nor withdrawn."""

    approved: "ResultReport"  # as it stood at the approval; an answer may have changed the plan
    challenges: list[ChallengeReport]


class ResultReport(TypedDict):
    """What was decided, when and by whom, what lost, and at what risk."""

    decision: str
    decided: Decided | None  # None unless an acceptance or a rejection stands
    rejected_because: str
    choices: list[ChoiceMade]
    reasons: list[str]
    lost: list[str]  # the alternatives that were not taken
    objections: list[ChallengeReport]  # those that were overruled, the blocking first
    upheld: list[ChallengeReport]  # rejected by the answer, and then upheld by a person
    ending: str  # how a panel ended, or that two judges disagreed
    dissent: list[str]
    absent: list[str]
    risks: list[str]
    directions: list[str]  # what people told the seats with `kon steer`
    disputed: Dispute | None


# How much of a decision is built, as `status`, `show`, `why` and `summary` report it.

# The states that need a person most come first.
OWED = ("undone", "differs", "missing")
STATES = (*OWED, "unverified", "waived", "built", "fact")
WAYS = "Mend the code, prove it anew, waive it for the whole repository, or replace the decision:"


class ProofReport(TypedDict):
    """What became of one proof, of any kind, in the work tree."""

    kind: str
    state: str  # holds or trusted; or edited, gone or broken
    says: str
    place: str | None  # `PATH:LINE`
    code: str


class CommitmentReport(TypedDict):
    """One commitment and its state. The texts are plain, with code in backticks."""

    id: str
    text: str
    state: str
    evidence: str  # as its row gives it
    objection: str | None  # the title of the challenge or finding that it answers
    note: str  # for a waiver, the reason
    by: str | None  # the model or person that verified, pinned or waived it
    date: str | None
    proofs: list[ProofReport]
    pins: list[dict[str, Any]]  # a kind of proof may give keys of its own


class BuildReport(TypedDict):
    """A decision's commitments, and one word for them all."""

    build: str | None  # unverified, gaps, undone, waived or built; None with no commitments
    waived: list[str]  # the IDs of commitments
    commitments: list[CommitmentReport]


def build_report(standings: Sequence[Standing]) -> BuildReport:
    """Report the commitments in their own order."""
    return {
        "build": build_of(each.state for each in standings),
        "waived": [each.commitment.id for each in standings if each.state == "waived"],
        "commitments": list(map(commitment_report, standings)),
    }


def commitment_report(standing: Standing) -> CommitmentReport:
    """Report one commitment, with what became of each of its proofs."""
    commitment, state, answer, results = standing
    report: dict[str, object] = {
        "id": commitment.id,
        "text": commitment.text,
        "state": state,
        "evidence": answer.evidence,
        "objection": commitment.objection or None,
        "note": answer.note,
        "by": answer.by or None,
        "date": answer.at[:10] or None,
        "proofs": [
            ProofReport(
                kind=proof.kind,
                state=level,
                says=says,
                place=place.start if place.path else None,
                code=code,
            )
            for proof, level, says, place, code in results
        ],
    }
    for kind in KINDS.values():
        report |= kind.report(results)
    return cast(CommitmentReport, report)


def has_no_quote(commitment: CommitmentReport) -> bool:
    """Whether it is built on a reason alone, so that nothing follows it in the code."""
    is_trusted = all(each["state"] == "trusted" for each in commitment["proofs"])
    return commitment["state"] == "built" and is_trusted


def tally(commitments: Sequence[CommitmentReport]) -> str:
    """Such as "1 missing, 3 built, 1 built with no quote"."""
    counts = Counter(
        "built with no quote" if has_no_quote(each) else each["state"]
        for each in worst_first(commitments)
    )
    return ", ".join(f"{count} {state}" for state, count in counts.items())


def build_label(build: str | None, waived: Sequence[str], all_facts: bool) -> str:
    """Such as "built, 1 waived". Empty for `unverified`, which nearly every ADR would have."""
    if all_facts:
        return "not about code"
    if waived and build != "waived":
        return f"{build}, {len(waived)} waived"
    return "" if build == "unverified" else build or ""


def worst_first(commitments: Sequence[CommitmentReport]) -> list[CommitmentReport]:
    """Sort commitments so that those which need a person most come first."""
    return sorted(commitments, key=lambda each: (STATES.index(each["state"]), has_no_quote(each)))


def build_lines(commitments: Sequence[CommitmentReport]) -> list[str]:
    """The tally with its dates, and a line for each gap and waiver. Nothing if none is verified."""
    if all(each["state"] == "unverified" for each in commitments):
        return []
    dates = sorted({each["date"] or "" for each in commitments if each["state"] != "waived"} - {""})
    lines = [tally(commitments)]
    if dates:
        lines[0] += f"; verified {' to '.join(dates[:1] + dates[1:][-1:])}"
    for each in worst_first(commitments):
        if each["state"] in (*OWED, "waived"):
            named = Commitment(each["id"], each["text"], each["objection"] or "").named
            lines.append(f"{named}, {verdict(each)}")
    return lines + unguarded(commitments)


def unguarded(commitments: Sequence[CommitmentReport]) -> list[str]:
    """A sentence that names the built commitments with neither a test nor a rule, if any is so."""
    ids = [
        each["id"]
        for each in commitments
        if each["state"] == "built" and not any(KINDS[it["kind"]].guards for it in each["proofs"])
    ]
    return ids and [
        f"For {', '.join(ids)}, only the cited code is watched. A test or a rule would guard more."
    ]


def ways_to_answer(decision_id: str, commitments: Sequence[CommitmentReport]) -> list[str]:
    """The commands to paste under `WAYS`, if one is owed. No pin mends a rule that has failed."""
    name, pins, rules, ids = shlex.quote(decision_id), "", [], []
    for each in commitments:
        if each["state"] in OWED:
            ids.append(each["id"])
            if any(it["kind"] == "rule" and it["state"] in FAILED for it in each["proofs"]):
                rules = [f"kon verify {name} --rules FILE"]
            else:
                pins += f" --pin {each['id']}=PATH:LINE"
    return ids and [
        *rules,
        *[f"kon verify {name}", f"kon verify {name}{pins}"] * bool(pins),
        f"kon waive {name} {' '.join(ids)} -m WHY",
        f"kon design TASK --supersedes {name}",
    ]


def verdict(commitment: CommitmentReport) -> str:
    """Such as "differs: The plan says 60 seconds."."""
    state, note = commitment["state"], commitment["note"]
    if state == "undone":
        says = next(each["says"] for each in commitment["proofs"] if each["state"] in FAILED)
        return f"is undone: {says}"
    if state == "waived":
        return f"is waived by {commitment['by']}: {note}"
    if state == "differs":
        return f"differs: {note}"
    return f"is {state}: {note}" if note else f"is {state}"
