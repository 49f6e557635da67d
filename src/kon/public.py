"""What `import kon` offers. Its types are flat copies, so that the inner ones can change."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar, overload

from kon.api import audit, lookup, open_repo, subject, verify as verifying
from kon.api.check import Finding, check_all
from kon.api.drafting import Draft, Motion
from kon.api.turns import Listener, in_own_process, resume
from kon.errors import KonError as KonError, UsageError

T = TypeVar("T")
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
    severity: str | None  # blocking or minor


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
    approvers: tuple[str, ...]  # those whose approval stands
    build: str | None  # unverified, gaps, undone, waived or built; None with no commitments
    commitments: "tuple[Commitment, ...]"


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
    build: str | None  # unverified, gaps, undone, waived or built
    commitments: tuple[Commitment, ...]
    waiting_for: tuple[str, ...]  # the Verifier, if it is a manual seat


@dataclass(frozen=True)
class Attention:
    """A debate or an ADR that is open, proposed or undone, or that has gaps."""

    id: str
    title: str
    path: str
    status: str
    build: str | None
    wanted: str
    commands: tuple[str, ...]


class Findings(list[Finding]):
    """A list of findings that also says what became of the citations."""

    citations: Mapping[str, Any]


def read(id: str, *, repo: Folder = ".") -> Debate:
    """The debate that an ID, an unambiguous part of one, or a path means."""
    debate = subject.locate(open_repo(repo), id).debate()
    return _copy(Debate, {**debate.status(), **debate.contents()})


def attention(*, repo: Folder = ".") -> list[Attention]:
    """What `kon list --attention` lists."""
    entries = audit.overview(open_repo(repo), attention=True).entries
    return [_copy(Attention, entry.to_json()) for entry in entries]


# The type of the items of each field that holds others.
_PARTS = {"turns": Turn, "challenges": Challenge, "decisions": Decision, "commitments": Commitment}


def _copy(kind: type[T], report: Mapping[str, Any]) -> T:
    """A public type, whose fields are filled from the report's keys of the same names."""
    values = {}
    for name in kind.__annotations__:
        value = report[name]
        if name in _PARTS:
            value = [_copy(_PARTS[name], each) for each in value]
        values[name] = tuple(value) if isinstance(value, list) else value
    return kind(**values)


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
        open_repo(repo),
        ids,
        base=base,
        allow_open=allow_open,
        require_decided=require_decided,
        require_built=require_built,
    )
    findings = Findings(checked.findings)
    findings.citations = checked.citations or {"verified": 0, "false": 0, "unverifiable": []}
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
    for field in fields(motion):
        if field.default == () and isinstance(getattr(motion, field.name), str):
            raise UsageError(f"Motion.{field.name} is a list of strings, not one string.")
    _require_runnable("run", max_cost=max_cost, timeout=timeout, time_budget=motion.time_budget)
    context = [str(Path(repo, path).absolute()) for path in motion.context]
    plan = motion.plan and str(Path(repo, motion.plan).absolute())
    options = in_own_process(listener=Listener(progress), max_cost=max_cost, timeout=timeout)
    debate = Draft(open_repo(repo), replace(motion, context=context, plan=plan)).open(options)
    resume(debate, options)
    return read(debate.record.id, repo=repo)


@overload
def verify(id: str, **options: Any) -> Verification: ...
@overload
def verify(**options: Any) -> list[Verification]: ...
def verify(  # type: ignore[misc]
    id: str | None = None,
    *,
    every: bool = False,
    repo: Folder = ".",
    base: str | None = None,
    all: bool = False,
    model: str | None = None,
    commit: bool | None = None,
    max_cost: float | None = None,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Verification | list[Verification]:
    """Have the Verifier answer, as `kon verify` does. With no ID, list each decision's answer."""
    _require_runnable("verify", max_cost=max_cost, timeout=timeout)
    opened = open_repo(repo)
    scope = verifying.Scope(base, all, model, commit, every)
    options = in_own_process(listener=Listener(progress), max_cost=max_cost, timeout=timeout)
    stores, failure = verifying.verify(opened, verifying.choose(opened, id, scope), scope, options)
    if failure:
        raise failure
    found = [_copy(Verification, subject.Verification(store).status()) for store in stores]
    return found if id is None else found[0]


def add_rules(
    id: str, rules: str, *, repo: Folder = ".", by: str | None = None, commit: bool | None = None
) -> Verification:
    """Record rules, given as YAML, as `kon verify --rules` does."""
    opened = open_repo(repo)
    store = verifying.add_rules(opened, lookup.decision(opened, id), rules, by, commit)
    return _copy(Verification, subject.Verification(store).status())


def waive(
    id: str,
    *commitments: str,
    why: str,
    repo: Folder = ".",
    by: str | None = None,
    commit: bool | None = None,
) -> Verification:
    """Record that the code departs from these commitments on purpose, as `kon waive` does."""
    store = verifying.waive(open_repo(repo), id, commitments, why, by, commit)
    return _copy(Verification, subject.Verification(store).status())


def _require_runnable(function: str, **amounts: float | None) -> None:
    """Refuse an amount that click would refuse, and a call from inside an event loop."""
    for name, amount in amounts.items():
        if amount is not None and not 0 < amount < float("inf"):
            raise UsageError(f"{name} must be a number above 0.")
    with contextlib.suppress(RuntimeError):
        asyncio.get_running_loop()
        remedy = f"use `await asyncio.to_thread(kon.{function}, …)`"
        raise UsageError(f"kon.{function} blocks. In async code, {remedy}.")
