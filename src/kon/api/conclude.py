"""Concluding a decision: approve it, reject it, or record one that people made."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from kon import protocols
from kon.api import audit
from kon.api.check import outdated_exports, refuse_errors
from kon.api.export import new_adr_path
from kon.api.lookup import find
from kon.api.turns import locked, mark_superseded
from kon.errors import GitError, NotCommitted, Refused, UsageError, notify
from kon.export.madr import Minutes, write_minutes
from kon.index.entry import ADR, Entry
from kon.index.summary import adr_text
from kon.protocols import base, people
from kon.record.approval import Approval
from kon.reports.debate import DebateView
from kon.runner.loop import run
from kon.runner.options import RunOptions
from kon.storage import commit, files, records
from kon.storage.config import load_config
from kon.storage.debate import DebateStore, now, scrub
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text import escape
from kon.text.markdown import same_text
from kon.text.strings import MAX_TASK, one_line, shorten, size_in_words, task_title, tidy


def approve(
    debate: DebateStore,
    options: RunOptions,
    picks: Mapping[str, str],
    how: str = "script",
    by: str | None = None,
    why: str = "",
) -> None:
    """Accept a debate's result. `picks` holds the person's answers, by the decision's ID.

    If an answer departs from the plan, the plan is revised and must be approved again.
    An approval of an accepted debate is recorded if it brings a new name or a reason.
    """
    with locked(debate), GitSources(debate.repo) as sources:
        record = debate.record
        refuse_errors(debate.stored.check(sources), "A record with errors cannot be approved.")
        status = protocols.status(record)
        if status == "open" or debate.spool.directions():
            raise Refused(f"{record.id} has turns left. Finish them with `kon resume {record.id}`.")
        if status == "rejected":
            raise UsageError(f"{record.id} was rejected. `kon steer` would reopen it.")
        who, why = one_line(by or "") or debate.repo.user(), debate.scrub(tidy(why).strip())
        if status == "accepted" and not picks:
            shown = audit.status_of(debate.repo, debate.path)
            repeats = who.casefold() in map(str.casefold, DebateView(record).approvers)
            if shown == "superseded" or (repeats and not why):
                options.listener.line(f"{record.id} is {shown} already, so nothing is recorded.")
                return
        scrubbed = {name: debate.scrub(answer) for name, answer in picks.items()}
        turn = debate.add(people.approval(record, who, how, scrubbed, why), who)
        options.listener.line(base.line(debate.record, turn))
        if turn.kind == "direction":
            run(debate, options)
        elif not record.has_plan and DebateView(debate.record).upheld:
            advice = f'To have the result itself changed, run `kon steer {record.id} "…"`.'
            options.listener.line(f"The upheld challenge goes into the handoff. {advice}")


def reject(debate: DebateStore, why: str, by: str | None = None) -> None:
    """Reject a debate's result, or abandon work that was accepted."""
    if not tidy(why).strip():
        raise UsageError("Say why, with -m: the reason is what a later reader comes for.")
    with locked(debate):
        if debate.record.abandoned:
            raise UsageError(f"{debate.record.id} is rejected already.")
        who = by or debate.repo.user()
        debate.add(people.rejection(debate.record, who, debate.scrub(why)), who)
    for finding in outdated_exports(debate.repo, [debate.record.id]):
        notify(f"Warning: {finding.message}")


def latest_accepted(repo: Repo) -> str:
    """The path of the debate that was accepted last, of those that are in force."""
    entries = audit.listing(repo).entries
    accepted = [entry for entry in entries if entry.kind != ADR and entry.build]
    if not accepted:
        raise UsageError("No debate has been accepted yet. `kon list` shows where each stands.")
    recent = sorted(accepted, key=lambda entry: entry.date or "")[-20:]
    return max(recent, key=lambda entry: _approval_order(repo, entry.path)).path


def _approval_order(repo: Repo, path: str) -> tuple[str, int]:
    """A key that sorts records by when they were approved, and within a second by commit."""
    approval = DebateView(records.load(repo, path).record).approval or Approval()
    commits_since = repo.commits_since(repo.last_commit(path) or "HEAD")
    return approval.at, -commits_since


# `kon record`: write a decision that people have made as an accepted ADR, and commit it.


class Recorded(TypedDict):
    """What `kon record --json` prints."""

    id: str
    path: str
    status: str
    committed: bool


def record(
    repo: Repo,
    decision: str,
    why: str,
    over: Sequence[str] = (),
    paths: Sequence[str] = (),
    supersedes: Sequence[str] = (),
    by: str | None = None,
    commits: bool = True,
) -> Recorded:
    """Write the ADR. `over` are the options that lost, and `paths` the code that it concerns."""
    config = load_config(repo)
    decision, why = scrub(one_line(decision), config), scrub(tidy(why).strip(), config)
    if not task_title(decision) or not why:
        raise UsageError("Say what was decided, and with -m why: a later reader comes for that.")
    if len(" ".join([decision, why, *over]).encode()) > MAX_TASK:
        raise UsageError(f"The decision is over the limit of {size_in_words(MAX_TASK)}.")
    minutes = Minutes(
        title=task_title(decision),
        decision=decision,
        why=escape.as_typed(why),
        over=[scrub(one_line(option), config) for option in over if one_line(option)],
        paths=[_concerned(repo, path) for path in paths],
        replaced=[find(repo, name) for name in dict.fromkeys(supersedes)],
        by=scrub(one_line(by or ""), config) or repo.user(),
        date=now()[:10],
    )
    known = audit.listing(repo).entries
    path = _recorded_already(repo, known, minutes)
    if path is None:
        path = new_adr_path(repo, known, minutes.title, minutes.date)
        if files.writable(repo.root, path).exists():
            raise UsageError(f"{path} is in the way, and is not an ADR. Move it, then try again.")
        if commits:
            commit.require_committable(repo, [path])
        files.write_text(repo.root, path, write_minutes(path, minutes))
    if commits:
        try:
            commit.commit(repo, [path], f"Record: {shorten(minutes.title, 200)}", repo.branch())
        except NotCommitted as error:
            cause = scrub(str(error), config).rstrip(".")
            raise GitError(f"{path} is written, but not committed: {cause}. Commit it.") from None
    mark_superseded(repo, [each.id for each in minutes.replaced], commits)
    listed = (entry.id for entry in audit.listing(repo).entries if entry.path == path)
    name = next(listed, Path(path).stem)  # an ADR that git ignores is not listed
    return {"id": name, "path": path, "status": "accepted", "committed": commits}


def _recorded_already(repo: Repo, known: Sequence[Entry], minutes: Minutes) -> str | None:
    """The path of the ADR in force that the same command wrote, as when it was then killed."""
    for entry in known:
        if entry.kind == ADR and entry.build and entry.path == entry.file:  # not part of a log
            text = adr_text(repo, entry.path)
            then = replace(minutes, date=entry.date or "")
            if escape.literal(then.title) in text and same_text(
                text, write_minutes(entry.path, then)
            ):
                return entry.path
    return None


def _concerned(repo: Repo, path: str) -> str:
    """A path from the root, with a slash at its end if it is a folder. It need not exist yet."""
    inside = repo.relative(path)
    if inside in (None, "."):
        raise UsageError(f"--path {path} is not a file or folder inside this repository.")
    target = Path(repo.root, str(inside))
    if not target.exists():
        if "*" in path:
            raise UsageError(f"--path takes a file or a folder, not a pattern such as {path}.")
        notify(f"Warning: {inside} does not exist. `kon why` finds the decision once it does.")
    if target.is_dir() or path.endswith("/"):
        return f"{inside}/"
    return str(inside)
