"""What a reviewer needs to know of a branch's debates: the data behind `kon summary`.

Every text here is plain, apart from the ticks around code.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypedDict

from kon.checks.context import CitationReport, Tally
from kon.history.amendment import read_amendment
from kon.history.edits import Edit, Snapshot, effects
from kon.record.approval import Approval
from kon.record.challenges import BLOCKING, MINOR, severity_of
from kon.record.citations import find_citations
from kon.record.finding import Finding
from kon.record.format import BY_SEATS
from kon.record.headings import title_of
from kon.record.model import Thread, Turn
from kon.record.plan import version_number
from kon.reports.debate import DebateView, DecisionReport, decision_report
from kon.reports.model import BuildReport, CommitmentReport
from kon.text.markdown import plain_with_code

# The shape of `kon summary --json`. Every text is plain, apart from the ticks around code.


class ChallengeDigest(TypedDict):
    """A challenge beside its answer."""

    id: str
    title: str
    reviewer: str | None  # the person who raised it; None if a seat did
    severity: str | None  # blocking or minor
    verdict: str
    citations: list[str]  # each `PATH:LINE` in its evidence
    upheld: bool  # a person took the challenger's side against a rejection
    response: str | None
    change: str | None  # to the plan


class ApprovalDigest(TypedDict):
    """The last acceptance or rejection."""

    verdict: str
    by: str | None
    how: str | None
    date: str | None
    stands: bool  # False if the debate was reopened afterwards
    why: str  # the reason, if one was given


class AmendmentDigest(TypedDict):
    """A recorded edit, as its author described it."""

    by: str
    why: str
    changes: list[str]


class DirectionDigest(TypedDict):
    """What a person said with `kon steer`."""

    by: str
    text: str


class Digest(TypedDict):
    """One debate, summed up for a pull request."""

    id: str
    title: str
    protocol: str
    path: str
    status: str  # as in `kon status`, or `unreadable`
    decision: str
    reasons: list[str]
    outcome: str | None
    ending: str  # the outcome in words
    dissent: list[str]
    directions: list[DirectionDigest]
    overruled: list[str]  # a sentence for each challenge by one person that another overruled
    plan_versions: int
    supersedes: list[str]
    waiting_for: list[str]
    challenges: list[ChallengeDigest]
    decisions: list[DecisionReport]
    approval: ApprovalDigest | None
    approvals: list[ApprovalDigest]  # each one that stands, oldest first
    amendments: list[AmendmentDigest]
    warnings: list[str]  # errors in the record, and edits that no amendment admits
    notes: list[str]  # ways in which the debate was weaker than it looks
    citations: CitationReport
    links: dict[str, str]  # the web address of its file and of each citation, by `PATH[:LINE]`


class AdrDigest(TypedDict):
    """An ADR that the branch adds or changes."""

    id: str
    title: str
    path: str
    change: str  # added or changed
    status: str
    decision: str
    lost: list[str]
    supersedes: list[str]
    superseded_by: str | None
    same_as: str | None  # the record that it was exported from
    links: dict[str, str]


class EarlierDecision(TypedDict):
    """An accepted record or ADR, with those of its files that the branch changes."""

    id: str
    title: str
    path: str
    files: list[str]
    choices: list[str]  # each after its ID, as are the directions
    directions: list[str]
    no_quote: list[CommitmentReport]  # built on a reason alone, which rests on one of the files


class BuildDigest(BuildReport):
    """A record or an ADR that the branch builds or undoes."""

    id: str
    title: str
    path: str
    verification: str | None  # its path
    named: bool  # whether a code commit of the branch names it
    undone: list[str]  # for each file, what the branch undoes there
    links: dict[str, str]


class BranchSummary(TypedDict):
    """What `kon summary --json` prints."""

    base: str  # the commit at which the branch began
    debates: list[Digest]
    adrs: list[AdrDigest]
    deleted: list[str]  # the paths of records
    lost_challenges: list[str]  # a sentence for each turn of challenges that those records held
    builds: list[BuildDigest]
    earlier: list[EarlierDecision]
    trailers: list[str]  # for the message of a squash commit


# What a reviewer needs to know of a branch's debates: the data behind `kon summary`.

# The challenges that need a reviewer most come first, and an unanswered one before them all.
_VERDICT_ORDER = {"rejected": 1, "deferred": 2, "accepted": 3}
_SEVERITY_ORDER = {BLOCKING: 0, None: 1, MINOR: 2}


def digest(
    view: DebateView, findings: Sequence[Finding], edits: Sequence[Edit], tally: Tally
) -> Digest:
    """Sum up a debate, given what `kon check` finds in it and how its turns were edited."""
    record = view.record
    threads = sorted(view.threads, key=_urgency)
    upheld = view.upheld
    amendments = [_amendment(turn) for turn in record.of("amendment")]
    errors = [f"{each.rule}: {each.message}" for each in findings if each.severity == "error"]
    return {
        "id": record.id,
        "title": record.title,
        "protocol": record.protocol,
        "path": record.path,
        "status": view.status if record.readable else "unreadable",
        "decision": view.conclusion.decision,
        "reasons": list(view.conclusion.reasons),
        "outcome": view.outcome,
        "ending": view.ending,
        "dissent": list(view.conclusion.dissent),
        "directions": [
            {"by": turn.name, "text": plain_with_code(turn.text)} for turn in view.directions
        ],
        "overruled": list(_overruled_people(view)),
        "plan_versions": version_number(record),
        "supersedes": list(record.settings.supersedes),
        "waiting_for": view.waiting_for,
        "challenges": [_challenge(thread, thread in upheld) for thread in threads],
        "decisions": [decision_report(decision) for decision in view.decisions],
        "approval": _approval(view),
        "approvals": [_approval_digest(each, stands=True) for each in view.approvals],
        "amendments": amendments,
        "warnings": [*_edit_warnings(edits, amendments), *errors],
        "notes": [*_both_sides_notes(view), *_gap_notes(view, findings)],
        "citations": tally.report(),
        "links": {},
    }


def _urgency(thread: Thread) -> tuple[int, int]:
    return _VERDICT_ORDER.get(thread.verdict, 0), _SEVERITY_ORDER[severity_of(thread.challenge)]


def _challenge(thread: Thread, upheld: bool) -> ChallengeDigest:
    challenge: ChallengeDigest = {
        "id": thread.challenge.id,
        "title": plain_with_code(thread.challenge.title),
        "reviewer": None,
        "severity": severity_of(thread.challenge),
        "verdict": thread.verdict,
        "citations": list(dict.fromkeys(c.place for c in find_citations(thread.challenge.body))),
        "upheld": upheld,
        "response": None,
        "change": None,
    }
    if thread.raised.kind == "review":
        challenge["reviewer"] = thread.raised.name
    if thread.response:
        challenge["response"] = plain_with_code(thread.response.reason)
        challenge["change"] = plain_with_code(thread.response.change)
    return challenge


def _approval(view: DebateView) -> ApprovalDigest | None:
    approval = view.approval
    if approval is None:
        return None
    last = view.approvals[-1] if view.approvals else approval._replace(why=view.rejection)
    return _approval_digest(last, stands=view.approval_stands)


def _approval_digest(approval: Approval, *, stands: bool) -> ApprovalDigest:
    return {
        "verdict": approval.verdict,
        "by": approval.by or None,
        "how": approval.how or None,
        "date": approval.date or None,
        "stands": stands,
        "why": plain_with_code(approval.why),
    }


def _amendment(turn: Turn) -> AmendmentDigest:
    why, changes = read_amendment(turn)
    return {"by": turn.name, "why": why, "changes": changes}


def _edit_warnings(edits: Sequence[Edit], amendments: Sequence[AmendmentDigest]) -> Iterator[str]:
    """Warn of each edit that has no amendment, or that its amendment does not describe.

    An amendment's own list of changes can be forged, so the effects are worked out afresh.
    """
    admitted = " ".join(change for each in amendments for change in each["changes"])
    for edit in edits:
        if not edit.excused:
            warning = f"{edit.description} after it was committed, with no amendment"
            if edit.how == "changed" and (changes := effects(edit)):
                warning += f": {'; '.join(changes)}"
            elif edit.how == "removed" and (raised := _raised(edit.part.turn)):
                warning += f": it raised {raised}"
            yield f"{warning}."
        elif edit.how in ("removed", "changed") and edit.part.title not in admitted:
            yield f"{edit.description}, and its amendment does not say so."
        elif edit.how == "changed" and not _only_renumbers(edit):
            hidden = "; ".join(effect for effect in effects(edit) if effect not in admitted)
            if hidden:
                yield f"{edit.description}, and its amendment does not say how: {hidden}."


def lost_challenges(copies: Sequence[Snapshot]) -> list[str]:
    """Name each turn that raised challenges in any copy of a record that is now deleted.

    Their text is left out, since a record may have been deleted for a secret in it.
    """
    sentences = [
        f"'{title_of(turn)}' was removed with {copy.record.path}: it raised {_raised(turn)}."
        for copy in copies
        for turn in copy.record.turns
        if turn.challenges
    ]
    return list(dict.fromkeys(sentences))


def _raised(turn: Turn | None) -> str:
    if turn is None:
        return ""
    return ", ".join(challenge.id for challenge in turn.challenges)


def _only_renumbers(edit: Edit) -> bool:
    """Whether an edit gave a turn other IDs and left its results alone, as a merge does."""
    old, new = edit.was.turn, edit.part.turn
    if old is None or new is None:
        return False
    return _ids(old) != _ids(new) and _results(old) == _results(new)


def _ids(turn: Turn) -> set[str]:
    """The IDs of a turn's challenges, responses and choices."""
    ids = {challenge.id for challenge in turn.challenges}
    ids.update(response.id for response in turn.responses or ())
    ids.update(choice.id for choice in turn.choices)
    return ids


def _results(turn: Turn) -> list[object]:
    """What a turn comes to, whatever its IDs are."""
    verdicts = [response.verdict for response in turn.responses or ()]
    choices = [choice.choice for choice in turn.choices]
    return [turn.name, turn.meta, len(turn.challenges), *verdicts, *choices]


def _overruled_people(view: DebateView) -> Iterator[str]:
    for thread in view.overruled:
        if thread.raised.kind != "review":
            continue
        author, chooser = thread.raised.name, view.overruled_by(thread)
        if chooser and chooser.casefold() != author.casefold():
            title = plain_with_code(thread.challenge.title)
            yield f"{chooser} overruled {author}'s challenge {thread.challenge.id}, “{title}”."


def _both_sides_notes(view: DebateView) -> Iterator[str]:
    """Name whoever wrote for several seats, or answered a challenge of their own."""
    seats_of: dict[str, list[str]] = defaultdict(list)
    for turn in view.record.of(*BY_SEATS):
        # A model's call is a fresh mind for each seat. A person's is not.
        if turn.by and not turn.is_model_call and turn.name not in seats_of[turn.by]:
            seats_of[turn.by].append(turn.name)
    for person, seats in seats_of.items():
        if len(seats) > 1:
            yield f"{person} took both sides, writing as {', '.join(seats[:-1])} and {seats[-1]}."
    for thread in view.threads:
        raised, answered = thread.raised, thread.answered
        if raised.kind == "review" and answered and raised.by and raised.by == answered.by:
            yield f"{raised.by} took both sides of {thread.challenge.id}, raising and answering it."


def _gap_notes(view: DebateView, findings: Sequence[Finding]) -> Iterator[str]:
    """Say what went unchallenged, who was absent, and what the record cannot show."""
    record = view.record
    for number in view.unchallenged:
        yield f"Plan v{number} follows a direction, and went unchallenged."
    for turn in record.of("absent"):
        yield f"{turn.name} was absent. {plain_with_code(turn.text)}"
    for finding in findings:
        if finding.rule == "ghost-debate":
            yield finding.message
    if record.typed and record.readable:
        yield "This record was typed by hand, so it does not say who wrote each turn."
