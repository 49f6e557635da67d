"""What `import kon` offers. Its types are flat copies, so that the inner ones can change."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path

from kon.api import verify as verifying
from kon.api.background import cancel_on_signals
from kon.api.check import check_all
from kon.api.debates import locate, require_readable, status
from kon.api.lookup import decision
from kon.api.turns import Confirm, start
from kon.api.verify import VerificationReport, verification_report
from kon.checks.context import CitationReport, Tally
from kon.errors import KonError as KonError
from kon.errors import UsageError
from kon.protocols.base import Motion
from kon.record.challenges import severity_of
from kon.record.finding import Finding
from kon.record.model import Thread
from kon.record.model import Turn as RecordedTurn
from kon.record.plan import from_file, without_end
from kon.record.writer import body
from kon.reports.debate import DecisionReport
from kon.reports.model import CommitmentReport
from kon.runner.options import Listener, Relay, RunOptions
from kon.storage.repo import Repo

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Turn:
    """One section of a record."""

    kind: str
    name: str  # the seat or person; for a decision or an outcome, the word in its heading
    by: str  # the model or person that wrote it
    at: str
    text: str


@dataclass(frozen=True)
class Challenge:
    """A challenge, or a triad's finding, beside its answer."""

    id: str
    title: str
    text: str
    verdict: str  # accepted, rejected, deferred or unanswered
    response: str
    change: str
    severity: str | None = None  # blocking or minor


@dataclass(frozen=True)
class Decision:
    """A question that is left to a person."""

    id: str
    question: str
    options: tuple[str, ...]
    default: str | None
    chosen: str | None


@dataclass(frozen=True)
class Debate:
    """A debate as it stood when it was read."""

    id: str
    protocol: str
    title: str
    path: str
    status: str
    waiting_for: tuple[str, ...]
    conclusion: str | None
    outcome: str | None  # how a panel ended, or `split` where two judges disagreed
    plan: str | None
    turns: tuple[Turn, ...]
    challenges: tuple[Challenge, ...]
    decisions: tuple[Decision, ...]
    cost: float | None  # USD; None if a price is unknown
    approvers: tuple[str, ...] = ()  # those whose approval stands
    build: str | None = None  # unverified, gaps, undone or built; None with no commitments
    commitments: "tuple[Commitment, ...]" = ()


@dataclass(frozen=True)
class Commitment:
    """One thing that an accepted decision asks of the code."""

    id: str
    text: str
    state: str  # unverified, built, missing, differs, fact, waived or undone
    evidence: str
    note: str  # for a waiver, the reason


@dataclass(frozen=True)
class Verification:
    """How much of a record or an ADR is built."""

    id: str
    build: str | None  # unverified, gaps, undone or built
    commitments: tuple[Commitment, ...]
    waiting_for: tuple[str, ...]  # the Verifier, if it is a manual seat


class Findings(list[Finding]):
    """A list of findings that also says what became of the citations."""

    citations: CitationReport


def read(id: str, *, repo: Folder = ".") -> Debate:
    """The debate that an ID, an unambiguous part of one, or a path means."""
    debate = locate(_open(repo), id)
    require_readable(debate)
    report = status(debate)
    plan = None
    if debate.stored.plan:
        plan = without_end(from_file(debate.stored.plan))
    return Debate(
        id=report["id"],
        protocol=report["protocol"],
        title=report["title"],
        path=report["path"],
        status=report["status"],
        waiting_for=tuple(report["waiting_for"]),
        conclusion=report["conclusion"],
        outcome=report["outcome"],
        plan=plan,
        turns=tuple(map(_turn, debate.record.turns)),
        challenges=tuple(map(_challenge, debate.record.threads())),
        decisions=tuple(map(_decision, report["decisions"])),
        cost=report["cost"],
        approvers=tuple(report["approvers"]),
        build=report["build"],
        commitments=tuple(map(_commitment, report["commitments"])),
    )


def _turn(turn: RecordedTurn) -> Turn:
    return Turn(turn.kind, turn.name, turn.by, turn.at, body(turn))


def _challenge(thread: Thread) -> Challenge:
    raised = thread.challenge
    reason = change = ""
    if thread.response:
        reason, change = thread.response.reason, thread.response.change
    severity = severity_of(raised)
    return Challenge(raised.id, raised.title, raised.body, thread.verdict, reason, change, severity)


def _decision(report: DecisionReport) -> Decision:
    return Decision(
        id=report["id"],
        question=report["question"],
        options=tuple(report["options"]),
        default=report["default"],
        chosen=report["chosen"],
    )


def check(
    *ids: str,
    repo: Folder = ".",
    base: str | None = None,
    allow_open: bool = False,
    require_decided: bool = False,
    require_built: bool = False,
) -> Findings:
    """What `kon check` finds in these records, or in all of them."""
    checked = check_all(
        _open(repo),
        ids,
        base=base,
        allow_open=allow_open,
        require_decided=require_decided,
        require_built=require_built,
    )
    findings = Findings(checked.findings)
    findings.citations = checked.citations or Tally().report()
    return findings


def run(
    motion: Motion | str,
    *,
    repo: Folder = ".",
    max_cost: float | None = None,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Debate:
    """Run a new debate until it is over or waits for a person. A string is a design's task."""
    if isinstance(motion, str):
        motion = Motion(motion)
    _require_sound(motion, max_cost=max_cost, timeout=timeout)
    opened = _open(repo)
    context = [str(Path(repo, path).absolute()) for path in motion.context]
    options = _options(max_cost, timeout, progress)
    if motion.plan:
        motion = replace(motion, plan=str(Path(repo, motion.plan).absolute()))
    started = start(opened, replace(motion, context=context), options, Confirm())
    return read(started.debate.record.id, repo=repo)


def verify(
    id: str,
    *,
    repo: Folder = ".",
    base: str | None = None,
    all: bool = False,
    model: str | None = None,
    commit: bool | None = None,
    max_cost: float | None = None,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Verification:
    """Have the Verifier answer for a decision's commitments, as `kon verify` does."""
    _require_runnable("verify", max_cost=max_cost, timeout=timeout)
    opened = _open(repo)
    scope = verifying.Scope(base, all, model, commit)
    options = _options(max_cost, timeout, progress)
    [store] = verifying.verify(opened, [decision(opened, id)], scope, options)
    return _verification(verification_report(store))


def waive(
    id: str,
    *commitments: str,
    why: str,
    repo: Folder = ".",
    by: str | None = None,
    commit: bool | None = None,
) -> Verification:
    """Record that the code departs from these commitments on purpose, as `kon waive` does."""
    store = verifying.waive(_open(repo), id, commitments, why, by, commit)
    return _verification(verification_report(store))


def _verification(report: VerificationReport) -> Verification:
    commitments = tuple(map(_commitment, report["commitments"]))
    return Verification(report["id"], report["build"], commitments, tuple(report["waiting_for"]))


def _commitment(report: CommitmentReport) -> Commitment:
    return Commitment(
        report["id"], report["text"], report["state"], report["evidence"], report["note"]
    )


def _options(
    max_cost: float | None, timeout: float | None, progress: Callable[[str], None] | None
) -> RunOptions:
    return RunOptions(
        max_cost=max_cost,
        timeout=timeout,
        listener=Relay(progress) if progress else Listener(),
        interruptible=cancel_on_signals,  # `kon cancel` sends SIGTERM to whoever runs a debate
    )


def _open(folder: Folder) -> Repo:
    if not Path(folder).is_dir():
        raise UsageError(f"There is no folder {os.fspath(folder)}.")
    return Repo(folder)


def _require_sound(motion: Motion, **amounts: float | None) -> None:
    """What click refuses for the command, and a program can pass."""
    for field in fields(motion):
        if field.default == () and isinstance(getattr(motion, field.name), str):
            raise UsageError(f"Motion.{field.name} is a list of strings, not one string.")
    _require_runnable("run", **amounts, time_budget=motion.time_budget)


def _require_runnable(function: str, **amounts: float | None) -> None:
    for name, amount in amounts.items():
        if amount is not None and not 0 < amount < float("inf"):
            raise UsageError(f"{name} must be a number above 0.")
    with contextlib.suppress(RuntimeError):
        asyncio.get_running_loop()
        remedy = f"use `await asyncio.to_thread(kon.{function}, …)`"
        raise UsageError(f"kon.{function} blocks. In async code, {remedy}.")
