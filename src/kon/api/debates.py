"""Find a debate, lock it for writing, and report where it stands."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kon import protocols
from kon.api import audit, lookup
from kon.errors import KonError, UsageError, notify
from kon.export.madr import link
from kon.history.branch import require_unedited
from kon.index.entry import ADR
from kon.protocols.standing import successor_in
from kon.record.model import Turn
from kon.reports.debate import DebateView, StatusReport, Usage, status_report
from kon.storage import files, records, spool
from kon.storage.config import load_config
from kon.storage.debate import DebateStore
from kon.storage.repo import Repo
from kon.storage.sources import GitSources


def all_paths(repo: Repo) -> list[str]:
    """The path of every record, including drafts that have no file yet."""
    return sorted({*files.record_paths(repo), *spool.drafts(repo)})


def locate(repo: Repo, wanted: str | None, commits: bool | None = None) -> DebateStore:
    """Open the debate that an ID means. With no ID, open the only one, or only unfinished one.

    `commits` overrides the record's setting of whether turns are committed.
    """
    paths = all_paths(repo)
    path = _only_debate(repo, paths) if wanted is None else lookup.resolve(repo, wanted, paths)
    return DebateStore(repo, path, load_config(repo), commits)


def _only_debate(repo: Repo, paths: list[str]) -> str:
    if not paths:
        raise UsageError("There is no debate here yet.")
    if len(paths) > 1:
        paths = [path for path in paths if is_unfinished(repo, path)] or paths
    if len(paths) > 1:
        ids = "".join(f"\n  {files.id_of(path)}" for path in paths[-20:])
        raise UsageError(f"Say which debate:{ids}")
    return paths[0]


def is_unfinished(repo: Repo, path: str) -> bool:
    """Whether a debate awaits a turn or a commit."""
    saved = spool.Spool(repo, path)
    if saved.draft() or saved.pending():
        return True
    record = records.load(repo, path).record
    return not record.typed and protocols.status(record) == "open"


def discard(repo: Repo, path: str) -> None:
    """Remove a debate that failed before its first turn, unless it holds a reply or a direction."""
    name = files.id_of(path)
    saved = spool.Spool(repo, path)
    with saved.held():
        if saved.replies() or saved.directions():
            raise UsageError(
                f"The unfinished debate {name} holds a reply or a direction. Go on with "
                f"`kon resume {name}`, and add --model if one of its seats cannot be mended."
            )
        if not saved.draft() or Path(repo.root, path).exists():
            raise UsageError(f"{name} is in the work tree. End it with `kon reject {name} -m WHY`.")
        saved.clear()
        saved.log.unlink(missing_ok=True)


@contextmanager
def locked(debate: DebateStore, *, amending: bool = False) -> Iterator[DebateStore]:
    """Lock a debate for a new turn, and first finish whatever a crash left half done.

    A record with uncommitted edits is refused, unless `amending`. A turn can begin or end the
    replacement of earlier debates, so their plans are brought up to date afterwards.
    """
    with debate.spool.held():
        debate.reload()
        debate.require_writable(amending=amending)
        if debate.commits and not amending:
            require_unedited(debate.repo, debate.path, debate.stored.text)
        debate.settle()
        if debate.stored.plan_status is not None and not amending:
            debate.restore_plan_status(_successor(debate))
        yield debate
    if replaced := debate.record.settings.supersedes:
        mark_superseded(debate.repo, replaced, debate.commits)


def mark_superseded(repo: Repo, ids: Collection[str], commits: bool) -> None:
    """Have the plans of these debates say what supersedes them, or that nothing does."""
    for entry in audit.listing(repo).entries:
        if entry.kind != ADR and (entry.id in ids or entry.same_as in ids):
            old = DebateStore(repo, entry.path, load_config(repo), None if commits else False)
            try:
                if _misstates_successor(old):
                    with locked(old):
                        pass
            except KonError as error:
                notify(f"Warning: the status in the plan of {entry.id} is out of date. {error}")


def _successor(debate: DebateStore) -> str:
    """A link, from the debate's folder, to the record or ADR that supersedes it, if one does."""
    entries = audit.listing(debate.repo).entries
    name = next((each.superseded_by for each in entries if each.path == debate.path), None)
    return next((link(each.id, each.file, debate.path) for each in entries if each.id == name), "")


def _misstates_successor(debate: DebateStore) -> bool:
    shown = debate.stored.plan_status
    return bool(shown) and successor_in(shown) != _successor(debate)


def require_readable(debate: DebateStore) -> None:
    """Raise the reader's first error if the record cannot be read at all."""
    if not debate.record.readable:
        debate.require_writable()


def status(debate: DebateStore) -> StatusReport:
    """Report where a debate stands. Every command, MCP tool and `kon.read` gets it from here."""
    superseded = audit.status_of(debate.repo, debate.path) == "superseded"
    _warn_of_stale_approval(debate)
    if _misstates_successor(debate):
        notify(f"Warning: the status in the plan is out of date. Run `{debate.resume_command}`.")
    saved = debate.spool
    report = status_report(
        DebateView(debate.record, debate.stored.typed_plan, superseded),
        lookup.build(debate.repo, debate.path),
        has_plan_file=debate.stored.plan is not None,
        running=saved.holder() is not None,
        uncommitted=bool(saved.pending() or saved.directions()),
        error=saved.error(),
    )
    return {**report, **_usage_so_far(debate)}


def _warn_of_stale_approval(debate: DebateStore) -> None:
    """The status goes by an amendment's marker, so say when the record's history belies it."""
    if not debate.record.of("amendment"):
        return
    from kon.history.checks import stale_in_history

    with GitSources(debate.repo) as sources:
        for finding in stale_in_history(debate.stored, sources):
            notify(f"Warning: {finding.message}")


def _usage_so_far(debate: DebateStore) -> Usage:
    """The record's usage, with that of calls whose turn is not written, such as failed ones."""
    turns = list(debate.record.turns)
    written = {turn.id for turn in turns}
    for paid in debate.spool.all_paid():
        if not paid.by_hand and paid.turn_id not in written:
            turns.append(Turn("absent", "", meta=paid.usage()))
    return DebateView(replace(debate.record, turns=tuple(turns))).usage
