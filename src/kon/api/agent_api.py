"""What an agent may do for a person: begin a debate and take turns, and never wait for a model."""

import contextlib
import os
from dataclasses import replace

from kon.api import turns
from kon.api import verify as verifying
from kon.api.subject import Debate, Subject, Verification
from kon.errors import KonError, UsageError, notify
from kon.protocols.base import Motion
from kon.reports.debate import StatusReport
from kon.runner.options import Listener, RunOptions
from kon.storage import files
from kon.storage.config import Config, load_config
from kon.storage.debate import DebateStore
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles, why_private
from kon.storage.sources import GitSources
from kon.text.strings import MAX_FILE, one_line, size_in_words


class _MentionSimilarPlan(turns.Confirm):
    """Nobody can be asked, so an earlier plan is only mentioned."""

    wants_similar_plan = True

    def reuse(self, name: str, status: str) -> bool:
        notify(f"There is a plan for much the same task: {name}.")
        return False


def begin(repo: Repo, motion: Motion, max_cost: float | None = None) -> StatusReport:
    """Start a debate that only a person can accept. Its models run in the background."""
    config = load_config(repo)
    context = [_shareable(repo, config, path) for path in motion.context]
    if motion.plan:
        motion = replace(motion, plan=_shareable(repo, config, motion.plan, "the plan"))
    options = RunOptions(calls=False, max_cost=max_cost, listener=Listener(notify))
    motion = replace(motion, context=context, yolo=False)
    debate = turns.start(repo, motion, options, _MentionSimilarPlan()).debate
    _leave_to_models(debate, max_cost)
    return Debate(debate).status()


def submit(
    subject: Subject, text: str, by: str, seat: str | None, max_cost: float | None
) -> StatusReport:
    """Take a seat's turn. Any turns of models that follow run in the background."""
    if not one_line(by):
        raise UsageError("Say which model wrote the turn, or the record would name the user.")
    if len(text.encode(errors="replace")) > MAX_FILE:
        raise UsageError(f"The turn is over the limit of {size_in_words(MAX_FILE)}.")
    turns.submit(
        subject.in_turn, text, RunOptions(calls=False, listener=Listener(notify)), seat, by
    )
    try:
        _leave_to_models(subject.in_turn, max_cost)
    except KonError as error:  # as a failure, this would invite the same turn again
        notify(f"The turn is taken, and the models could not go on. {error}")
    return subject.status()


def verify(
    repo: Repo, wanted: str | None, scope: verifying.Scope, max_cost: float | None
) -> list[StatusReport]:
    """Start to verify a decision or a branch. Models run in the background; a manual seat waits."""
    options = RunOptions(background=True, max_cost=max_cost, listener=Listener(notify))
    stores, _ = verifying.verify(repo, verifying.choose(repo, wanted, scope), scope, options)
    return [Verification(store).status() for store in stores]


def _leave_to_models(debate: DebateStore, max_cost: float | None) -> None:
    """Run the debate in a background process, unless it is paused or waits only for people."""
    if turns.models_awaited(debate) and not turns.paused(debate):
        turns.detach(debate, RunOptions(max_cost=max_cost))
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
