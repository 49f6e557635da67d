"""What an agent may do for a person: begin a debate and take turns, and never wait for a model."""

import contextlib
import os
from dataclasses import replace

from kon import protocols
from kon.api import background, lookup, turns
from kon.api import verify as verifying
from kon.api.debates import status
from kon.api.turns import Confirm, start
from kon.api.verify import Scope, VerificationReport, verification_report
from kon.errors import KonError, UsageError
from kon.protocols.base import Motion
from kon.record.model import Record
from kon.reports.debate import StatusReport
from kon.runner.options import Relay, RunOptions
from kon.runner.pool import effective_seat
from kon.storage import files
from kon.storage.config import Config, load_config
from kon.storage.debate import DebateStore
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles, why_private
from kon.storage.sources import GitSources
from kon.text.strings import MAX_FILE, one_line, size_in_words
from kon.verifying.store import VerificationStore


class AgentReport(StatusReport):
    """A debate's status, with the warnings and progress that a command would print on stderr."""

    notes: list[str]


class AgentVerificationReport(VerificationReport):
    """A verification's status, with the same kind of notes as an `AgentReport`."""

    notes: list[str]


class _MentionSimilarPlan(Confirm):
    """Nobody can be asked, so an earlier plan is only mentioned."""

    wants_similar_plan = True

    def __init__(self) -> None:
        self.notes: list[str] = []

    def reuse(self, earlier: Record) -> bool:
        self.notes.append(f"There is a plan for much the same task: {earlier.id}.")
        return False


def begin(repo: Repo, motion: Motion, max_cost: float | None = None) -> AgentReport:
    """Start a debate that only a person can accept. Its models run in the background."""
    config = load_config(repo)
    context = [_shareable(repo, config, path) for path in motion.context]
    if motion.plan:
        motion = replace(motion, plan=_shareable(repo, config, motion.plan, "the plan"))
    notes: list[str] = []
    options = RunOptions(calls=False, max_cost=max_cost, listener=Relay(notes.append))
    confirm = _MentionSimilarPlan()
    debate = start(repo, replace(motion, context=context, yolo=False), options, confirm).debate
    _leave_to_models(debate, max_cost)
    return AgentReport(**status(debate), notes=notes + confirm.notes)


def submit(
    debate: DebateStore, text: str, by: str, seat: str | None = None, max_cost: float | None = None
) -> AgentReport | AgentVerificationReport:
    """Take a seat's turn. Any turns of models that follow run in the background."""
    if not one_line(by):
        raise UsageError("Say which model wrote the turn, or the record would name the user.")
    if len(text.encode(errors="replace")) > MAX_FILE:
        raise UsageError(f"The turn is over the limit of {size_in_words(MAX_FILE)}.")
    notes: list[str] = []
    turns.submit(debate, text, RunOptions(calls=False, listener=Relay(notes.append)), seat, by)
    try:
        _leave_to_models(debate, max_cost)
    except KonError as error:  # as a failure, this would invite the same turn again
        notes.append(f"The turn is taken, and the models could not go on. {error}")
    if isinstance(debate, VerificationStore):
        return AgentVerificationReport(**verification_report(debate), notes=notes)
    return AgentReport(**status(debate), notes=notes)


def verify(
    repo: Repo, wanted: str, scope: Scope, max_cost: float | None
) -> AgentVerificationReport:
    """Start to verify a decision. A model runs in the background, and a manual seat waits."""
    notes: list[str] = []
    options = RunOptions(background=True, max_cost=max_cost, listener=Relay(notes.append))
    [store] = verifying.verify(repo, [lookup.decision(repo, wanted)], scope, options)
    return AgentVerificationReport(**verification_report(store), notes=notes)


def _leave_to_models(debate: DebateStore, max_cost: float | None) -> None:
    """Run the debate in a background process, unless it is paused or waits only for people."""
    seats = (effective_seat(debate, ask.seat) for ask in protocols.waiting(debate.record))
    if not (turns.paused(debate) or all(seat.manual for seat in seats)):
        background.detach(debate, RunOptions(max_cost=max_cost))
        debate.reload()


def _shareable(repo: Repo, config: Config, path: str, use: str = "context") -> str:
    """A context file is sent to models and committed, so it must be one that seats may see."""
    named = repo.relative(path)
    target = None
    if named:
        with contextlib.suppress(ValueError):
            target = files.inside(repo.root, named)
    if named is None or target is None:
        raise UsageError(f"{path} is outside the repository's files, so it cannot be {use}.")
    if not target.is_file():
        raise UsageError(f"{path} is not a file.")
    real = target.relative_to(os.path.realpath(repo.root)).as_posix()
    with GitSources(repo) as sources:
        visible = SeatFiles(sources, "", config.exclude, (), str)
        hidden = visible.hides(named) or visible.hides(real)
    if hidden or why_private(repo, str(target)):
        raise UsageError(f"{path} is secret, excluded or ignored by git, so it cannot be {use}.")
    return str(target)
