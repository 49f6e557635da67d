"""Starting a debate: the one sequence that the command, the MCP server and `kon.run` all use.

Nothing reaches the work tree until there is a turn, or a person is awaited.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kon import protocols
from kon.api import audit, turns
from kon.api.debates import discard, locate
from kon.api.drafting import Draft, draft
from kon.protocols.base import Motion
from kon.protocols.describe import subject
from kon.record.model import Record
from kon.record.reader import parse
from kon.record.task import question
from kon.runner import pool
from kon.runner.cost import require_price
from kon.runner.options import RunOptions
from kon.storage import catalog, commit, files, git, records
from kon.storage.config import Config, load_config
from kon.storage.debate import DebateStore, paths_of
from kon.storage.repo import Repo
from kon.storage.spool import Spool, drafts
from kon.storage.spool_entries import SavedDraft
from kon.text.words import keywords


class Confirm:
    """What a front end is asked while a debate starts. This base class declines everything."""

    wants_similar_plan = False  # whether to search for a plan to pass to `reuse`

    def reuse(self, earlier: Record) -> bool:
        """Whether to go on with an earlier plan for much the same task, and start nothing."""
        return False

    def new_branch(self, current: str, proposed: str) -> bool:
        """Whether to commit on a new branch, since the current one is the default branch."""
        return False

    def starting(self, record: Record) -> None:
        """A new debate has passed every check, and is about to run."""


class Started(NamedTuple):
    """The debate that a start opened, or went on with."""

    debate: DebateStore
    ran: bool = True  # False if it is an earlier debate that is accepted already


def start(repo: Repo, motion: Motion, options: RunOptions, confirm: Confirm) -> Started:
    """Check a motion, open its debate, and run it. Warnings go to the options' listener."""
    config = load_config(repo)
    drafted = draft(repo, config, motion)
    offers_reuse = protocols.protocol_of(drafted.record).offers_reuse and not drafted.record.turns
    if confirm.wants_similar_plan and offers_reuse:
        earlier = _similar_plan(repo, motion)
        if earlier and confirm.reuse(earlier):
            return _reuse(locate(repo, earlier.path), motion, options)
    for note in drafted.notes:
        options.listener.line(note)
    if motion.commit and not motion.branch:
        drafted = _offer_branch(repo, drafted, confirm)
    debate = _open(repo, config, drafted, options)
    confirm.starting(debate.record)
    if drafted.record.turns:  # an imported plan
        with debate.spool.held():
            debate.save(drafted.text, subject(drafted.record.turns))
    turns.resume(debate, options)
    return Started(debate)


def _similar_plan(repo: Repo, motion: Motion) -> Record | None:
    """The latest standing plan of the same protocol whose task shares most words with this one."""
    words = set(keywords(motion.task))
    for entry in audit.listing(repo).entries:
        if entry.kind != motion.protocol or entry.status not in ("open", "proposed", "accepted"):
            continue
        if words.isdisjoint(keywords(entry.title)):
            continue
        stored = records.load(repo, entry.path)
        usable = not stored.record.typed or protocols.status(stored.record) == "accepted"
        theirs = set(keywords(question(stored.record.task) or entry.title))
        shared = len(words & theirs)
        if usable and stored.plan and shared > len(words) / 2 and shared >= len(theirs) / 3:
            return stored.record
    return None


def _reuse(debate: DebateStore, motion: Motion, options: RunOptions) -> Started:
    """Go on with an earlier debate. Its settings stand, so the motion's apply to this run only."""
    if protocols.status(debate.record) == "accepted":
        return Started(debate, ran=False)
    turns.take_over(debate, motion.model)
    turns.resume(debate, replace(options, yolo=motion.yolo, pause=motion.pause))
    return Started(debate)


def _offer_branch(repo: Repo, drafted: Draft, confirm: Confirm) -> Draft:
    current = repo.branch()
    proposed = f"kon/{drafted.record.id}"
    if current in git.default_branches(repo) and confirm.new_branch(current, proposed):
        return replace(drafted, branch=proposed)
    return drafted


def _open(repo: Repo, config: Config, drafted: Draft, options: RunOptions) -> DebateStore:
    """Put the draft in the spool, unless something is sure to stop the debate."""
    record = drafted.record
    for path in paths_of(record):
        files.writable(repo.root, path)
    if record.settings.commit:
        commit.require_committable(repo, paths_of(record))
    for seat in record.settings.seats:
        pool.require_ready(seat, config)
        if options.max_cost is not None:
            require_price(seat.model, config)
    for path in drafts(repo):
        if _is_retry_of(repo, record, path):
            discard(repo, path)
    spool = Spool(repo, record.path)
    with spool.held():
        spool.clear()  # a debate of this name on another branch may have left its choice of seats
    spool.save_draft(SavedDraft(drafted.text, drafted.branch))
    debate = DebateStore(repo, record.path, config)
    pool.trust(debate, record.settings.seats)
    return debate


def _is_retry_of(repo: Repo, new: Record, path: str) -> bool:
    """Whether a new debate is another try at the draft for `path`, which it then replaces."""
    if catalog.id_of(path) == new.id:
        return True
    spool = Spool(repo, path)
    saved = spool.draft()
    # A draft with no error may be about to run in another process.
    if saved is None or not spool.error() or Path(repo.root, path).exists():
        return False
    old, _ = parse(saved.text, path)
    return (
        old.protocol == new.protocol
        and old.task == new.task
        and old.settings.options == new.settings.options
        and old.settings.paths == new.settings.paths
    )
