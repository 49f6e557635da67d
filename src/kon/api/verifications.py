"""Open a decision's verification, find the one that awaits a turn, and report where it stands."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from kon import protocols
from kon.adr.paths import file_of
from kon.api import commitments, debates
from kon.api.commitments import DecisionInForce
from kon.errors import UsageError
from kon.index.entry import ADR, Entry
from kon.record.answers import answers_in
from kon.record.build import Standing, standings
from kon.record.commitments import Commitment
from kon.record.format import VERIFY, is_verification, verification_path
from kon.record.model import Settings
from kon.record.writer import begin
from kon.reports.model import BuildReport
from kon.storage import records
from kon.storage.config import load_config
from kon.storage.debate import DebateStore
from kon.storage.follow import Follower
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.storage.verification import VerificationStore, unfinished
from kon.text import escape


class RunState(TypedDict):
    """The keys of a status that say what a run is doing."""

    waiting_for: list[str]
    running: bool
    error: str | None
    uncommitted: bool


class VerificationReport(BuildReport, RunState):
    """What `kon verify --json` prints. For a record, it has the other keys of its status too."""

    id: str
    status: str
    title: str
    path: str  # of the record or ADR
    verification: str | None  # the path of its verification, once that has a turn


def open_verification(
    repo: Repo, decision: DecisionInForce, commits: bool | None
) -> VerificationStore:
    """Open a decision's verification. `commits` overrides the setting of its record."""
    entry = decision.entry
    own = Settings(entry.id, VERIFY)
    if entry.kind != ADR:
        own = records.load(repo, entry.path).record.settings
    if commits is None:
        commits = own.commit
    # Nothing here depends on the time or the seat, so two branches write the same opening.
    settings = Settings(entry.id, VERIFY, ref=own.ref, paths=own.paths, verifies=entry.path)
    task = f"Does the code keep each commitment of {escape.code(entry.path)}?"
    opening = begin(settings, entry.id, task)
    config = load_config(repo)
    store = VerificationStore(repo, decision.verification_path, config, commits, opening)
    other = store.record.settings.verifies
    if file_of(other) not in ("", entry.file) and _is_there(repo, other):
        # The ID once meant another ADR, whose verification keeps the name.
        return VerificationStore(repo, verification_path(entry.path[:-3]), config, commits, opening)
    return store


def _is_there(repo: Repo, decision_path: str) -> bool:
    return Path(repo.root, file_of(decision_path)).exists()


def _decided_in(store: VerificationStore) -> Entry:
    """The record or ADR that a verification is about, even if that has moved."""
    settings = store.record.settings
    for name in (settings.verifies, store.path):
        with contextlib.suppress(UsageError):
            return commitments.find(store.repo, name)
    return commitments.find(store.repo, settings.id)


def locate_turn(repo: Repo, wanted: str | None, commits: bool | None = None) -> DebateStore:
    """Open what `next`, `submit`, `resume` and `cancel` serve: the debate, or its verification.

    A debate that is unfinished comes first. A verification is also known by its own path.
    """
    if store := under_way(repo, wanted, commits):
        return store
    try:
        debate = debates.locate(repo, wanted, commits)
    except UsageError:
        if wanted and (store := _in_place_of(repo, wanted, commits)):
            return store
        raise
    if debate.record.typed and not debate.spool.pending():
        store = _in_place_of(repo, debate.path, commits)
        if store and store.record.turns:
            return store
    return debate


def under_way(
    repo: Repo, wanted: str | None, commits: bool | None = None
) -> VerificationStore | None:
    """The verification that a name means, if it is unfinished and its debate is not."""
    path = wanted and (repo.relative(wanted) or "")
    for spelling in (path, wanted):
        if spelling and is_verification(spelling):
            return VerificationStore(repo, spelling, load_config(repo), commits)
    stores = [
        VerificationStore(repo, each, load_config(repo), commits) for each in unfinished(repo)
    ]
    if not stores:
        return None
    debated = debates.all_paths(repo)
    if wanted is None:  # one may have been begun on another branch
        stores = [each for each in stores if _is_there(repo, each.record.settings.verifies)]
    else:
        try:
            meant = commitments.decision(repo, wanted)
        except UsageError:
            return None
        stores = [store for store in stores if store.path == meant.verification_path]
        debated = [each for each in debated if each == meant.entry.path]
    if not stores or any(debates.is_unfinished(repo, each) for each in debated):
        return None
    if len(stores) > 1:
        handles = "".join(f"\n  {store.handle}" for store in stores[:20])
        raise UsageError(f"Say which verification:{handles}")
    return stores[0]


def _in_place_of(repo: Repo, wanted: str, commits: bool | None) -> VerificationStore | None:
    """An ADR or a typed record takes no turn, so its name can only mean its verification."""
    with contextlib.suppress(UsageError):
        decision = commitments.decision(repo, wanted)
        entry = decision.entry
        if entry.kind == ADR or records.load(repo, entry.path).record.typed:
            return open_verification(repo, decision, commits)
    return None


def discard(store: VerificationStore) -> None:
    """Forget what was asked, unless it has a reply."""
    with store.spool.held():
        if store.spool.replies() or store.spool.pending():
            raise UsageError(f"The Verifier has replied. Go on with `{store.resume_command}`.")
        store.spool.clear()


def standings_in_work_tree(store: VerificationStore, asked: Sequence[Commitment]) -> list[Standing]:
    """Where each commitment stands, with its pins followed into the work tree."""
    with GitSources(store.repo) as sources:
        return standings(asked, answers_in(store.record), Follower(sources).find)


def run_state(store: VerificationStore) -> RunState:
    """Whether a verification awaits a turn, is running, or has failed."""
    running = store.spool.holder() is not None
    store.reload()
    waiting_for = [ask.seat.name for ask in protocols.waiting(store.record)]
    uncommitted = store.spool.pending() is not None
    error = store.spool.error() if waiting_for or uncommitted else None
    return RunState(waiting_for=waiting_for, running=running, error=error, uncommitted=uncommitted)


def report(store: VerificationStore) -> VerificationReport:
    """Report where a decision stands, and what its verification is doing."""
    doing = run_state(store)
    debates.require_readable(store)
    repo = store.repo
    entry = _decided_in(store)
    of_record: Any = {}
    if entry.kind != ADR:
        of_record = debates.status(DebateStore(repo, entry.path, store.config))
    own: VerificationReport = {
        "id": entry.id,
        "status": entry.status,
        "title": entry.title,
        "path": entry.path,
        "verification": store.path if store.record.turns else None,
        **doing,
        **commitments.build(repo, entry.path),
    }
    whole: VerificationReport = of_record | own
    return whole
