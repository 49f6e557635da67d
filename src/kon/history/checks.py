"""The checks that need the repository: a record's earlier copies, and the other records."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kon import protocols
from kon.checks import needing
from kon.checks.context import Tally, enforce
from kon.history import edits
from kon.history.branch import Branch, text_at
from kon.history.edits import APPROVAL, FRONT, Snapshot, committed, snapshot_at
from kon.protocols.standing import standing_approval, standing_decisions
from kon.record import format, reader
from kon.record.finding import Finding, Severity
from kon.record.format import is_verification, plan_path
from kon.record.model import Record
from kon.record.plan import current_plan
from kon.storage import files, records
from kon.storage.records import RecordFiles
from kon.storage.sources import GitSources
from kon.text.markdown import plain, same_text, wording


@dataclass
class Scope:
    """One run of `kon check` over some records, and what it has learned of them."""

    sources: GitSources
    branch: Branch | None
    allow_open: bool
    require_decided: bool
    tally: Tally = field(default_factory=Tally)
    ids: dict[str, str] = field(default_factory=dict)  # of the debates, by their paths
    rejected: set[str] = field(default_factory=set)  # IDs
    gone: Sequence[str] = ()  # the paths that the branch deleted

    def check(self, paths: Sequence[str]) -> Iterator[Finding]:
        """Check the debates and verifications at these paths, one by one and then together."""
        repo, branch = self.sources.repo, self.branch
        base = branch.base if branch else ""
        if branch:
            self.gone = sorted(set(paths).difference(files.kons_files(repo)))
        for stored in (records.load(repo, path) for path in paths if path not in self.gone):
            yield from check_since(
                stored, self.sources, base, allow_open=self.allow_open, tally=self.tally
            )
            for check in needing("history"):
                yield from check(stored, self)
            record = stored.record
            if not is_verification(record.path):
                self.ids[record.path] = record.id
            if record.abandoned:
                self.rejected.add(record.id)
        for check in needing("all records"):
            yield from check(self)

    @cached_property
    def copies(self) -> Mapping[str, list[Snapshot]]:
        """The copies of each debate on the branch, by its path."""
        return copies_on(self.branch, self.sources).kept if self.branch else {}


def check_since(
    stored: RecordFiles,
    sources: GitSources,
    revision: str,
    *,
    allow_open: bool = False,
    tally: Tally | None = None,
) -> list[Finding]:
    """Check a record. A `Stricter` finding is an error unless `revision` had it already.

    With no revision, nothing counts as new.
    """

    def earlier() -> list[Finding]:
        path = stored.record.path
        text = text_at(sources, revision, path)
        if text is None:
            return []
        record, damage = reader.parse(text, path)
        plan = text_at(sources, revision, plan_path(path)) if record.has_plan else None
        return RecordFiles(text, record, damage, plan).check(sources, allow_open=allow_open)

    found = stored.check(sources, allow_open=allow_open, tally=tally)
    return enforce(found, earlier) if revision else found


def undecided(stored: RecordFiles, scope: Scope) -> Iterator[Finding]:
    """With `--require-decided`, somebody must have accepted or rejected a debate."""
    record = stored.record
    if not (scope.require_decided and record.readable) or record.settings.verifies:
        return
    status = protocols.status(record)
    if status not in ("open", "proposed"):
        return
    command = "resume" if status == "open" else "approve"
    fix = f"Run `kon {command} {record.id}`, or `kon reject {record.id} -m WHY`."
    if record.typed:
        fix = "End it with `## Decision — accepted`, or rejected."
    line = record.turns[-1].line if record.turns else 1
    yield Finding("undecided", f"This debate is {status}. {fix}", line, record.path)


# `history-rewritten`: what the base has of a record is still there, as it was.


_REWRITTEN = "history-rewritten"


def rewritten(stored: RecordFiles, scope: Scope) -> Iterator[Finding]:
    """Find what the base has of this record that has since been edited or removed."""
    branch, record = scope.branch, stored.record
    path, plan = record.path, plan_path(record.path)
    if not (branch and (old := snapshot_at(scope.sources, branch.base, path))):
        return
    now = Snapshot(stored.text, path)
    found = edits.unrecorded([old], now)
    fix = f"Undo that, or record it with `kon amend {record.id} -m WHY`."
    is_cut_short = list(now.parts) == list(old.parts)[: len(now.parts)]
    if is_verification(path):
        # No amendment excuses a changed or removed turn here. Joining two branches only moves some.
        every = edits.edits(old, now)
        found = [edit for edit in every if not edit.excused or edit.how in ("changed", "removed")]
        fix = _how_to_restore(branch, path)
    elif old.record.readable and old.parts[FRONT].source and not now.parts[FRONT].source:
        message = f"The front matter that {branch.ref} has is gone. Restore it from there."
        yield Finding(_REWRITTEN, message, 1, path)
        found = []
    elif is_cut_short and all(edit.how == "removed" for edit in found):
        fix += f" {_after_revert(branch, old.record)}"
    for edit in found:
        message = f"{edit.description} since {branch.ref}. {fix}"
        yield Finding(_REWRITTEN, message, edits.line_of(edit, now), path)
    if record.has_plan and stored.plan is None and not stored.plan_problem and plan in branch.had:
        yield _deleted(branch, plan, _how_to_restore(branch, plan))


def deleted(scope: Scope) -> Iterator[Finding]:
    """Find the records that the base has, and the branch has not."""
    if branch := scope.branch:
        for path in scope.gone:
            if is_verification(path):
                yield _deleted(branch, path, _how_to_restore(branch, path))
            elif old := snapshot_at(scope.sources, branch.base, path):
                how = _after_revert(branch, old.record)
                yield _deleted(branch, path, f"A record is rejected or superseded instead. {how}")


def _deleted(branch: Branch, path: str, advice: str) -> Finding:
    message = f"{branch.ref} has this file, and it was deleted or renamed. {advice}"
    return Finding(_REWRITTEN, message, path=path)


def _how_to_restore(branch: Branch, path: str) -> str:
    then = ", and answer with `kon verify` or `kon waive`" if is_verification(path) else ""
    return f"Restore it with `git checkout {branch.base[:12]} -- {shlex.quote(path)}`{then}."


def _after_revert(branch: Branch, record: Record) -> str:
    """Say how to take a decision back and keep its record, as the base has it."""
    restore = f"git checkout {branch.base[:12]} -- {shlex.join(format.files_of(record.path))}"
    reject = f"run `kon reject {record.id} -m WHY`"
    if record.typed:
        reject = "end it with `## Decision — rejected` and the reason"
    return f"To revert a pull request, keep its record with `{restore}`, then {reject}."


# `stale-approval`: an approval covers only the record that its giver saw.
#
# An amendment's marker says whether it reopens the record, but a marker can be edited. So the
# answer is worked out here, from the copy of the record that first held the approval.


def stale_approval(stored: RecordFiles, scope: Scope) -> Iterable[Finding]:
    """An edit that no amendment names is reported once, whatever it does to an approval."""
    path = stored.record.path
    if not (scope.branch and stored.record.of("decision")):
        return stale_in_history(stored, scope.sources)
    now = Snapshot(stored.text, path)
    found = list(stale_on_branch(scope.copies.get(path, ()), now, scope.branch))
    return () if found and any(rewritten(stored, scope)) else found


def stale_on_branch(copies: Sequence[Snapshot], now: Snapshot, branch: Branch) -> Iterator[Finding]:
    """Yield an error for an approval that the branch made stale. `copies` start with the base's."""
    if now.record.typed:
        # A typed record is drafted in place, so only its base says what was approved.
        copies = copies[:1] if now.path in branch.had else ()
    return _stale_approval(copies, now, "error")


def stale_in_history(stored: RecordFiles, sources: GitSources) -> Iterator[Finding]:
    """Yield a warning for an approval that an amendment in any commit made stale."""
    record = stored.record
    amended = [turn.index for turn in record.turns if turn.keeps_approval and not record.typed]
    if amended and any(each.index <= amended[-1] for each in standing_decisions(record)):
        copies = committed(sources, record.path)[::-1]
        yield from _stale_approval(copies, Snapshot(stored.text, record.path), "warning")


def changes_since_accepted(stored: RecordFiles, branch: Branch, sources: GitSources) -> list[str]:
    """If the base has the record as accepted, name what the branch changes of its result."""
    record = stored.record
    old = snapshot_at(sources, branch.base, record.path)
    if old is None or not record.readable or not standing_approval(old.record):
        return []
    changed = changed_results(old.record, record)
    if stored.typed_plan and not current_plan(record):
        old_plan = text_at(sources, branch.base, plan_path(record.path)) or ""
        if not same_text(old_plan, stored.typed_plan):
            changed.insert(0, "the plan")
    return changed


def _stale_approval(
    copies: Sequence[Snapshot], now: Snapshot, severity: Severity
) -> Iterator[Finding]:
    """Yield a finding if the record is accepted by an approval that no longer covers it."""
    record = now.record
    if cause := why_stale(copies, now):
        again = f"`kon approve {record.id}`"
        if record.typed:
            again = "add a new `## Decision — accepted`"
        message = (
            f"Since this was approved, {cause}, and it is still marked as accepted. "
            f"Undo that, or run `kon amend {record.id} -m WHY` and then {again}."
        )
        yield Finding("stale-approval", message, record.turns[-1].line, record.path, severity)


def changed_results(old: Record, new: Record) -> list[str]:
    """Name the parts of what was decided that differ, such as "the plan" and "the choices"."""
    changed = [] if same_text(current_plan(old), current_plan(new)) else ["the plan"]
    before, after = _results(old), _results(new)
    return changed + [name for name in after if before[name] != after[name]]


def _results(record: Record) -> dict[str, object]:
    return {
        "the decision": record.has_plan or wording(protocols.conclusion(record).decision),
        "the choices": [plain(question.chosen or "") for question in protocols.decisions(record)],
        "what it supersedes": set(record.settings.supersedes),
    }


def why_stale(copies: Sequence[Snapshot], now: Snapshot) -> str | None:
    """Say why the record's approval no longer covers it. None if it does, or if there is none.

    `copies` are the record's earlier copies, oldest first.
    """
    # A second person's approval does not renew the first's, so each is held to what it saw.
    for approval in standing_decisions(now.record):
        key = list(now.turns)[approval.index]
        approved = next((copy for copy in copies if key in copy.parts), now)
        if approval.name != "accepted" or approved.text == now.text:
            continue
        if changed := changed_results(approved.record, now.record):
            return f"{' and '.join(changed)} changed"
        for edit in filter(edits.alters_result, edits.edits(approved, now)):
            # A merge puts the other clone's turns first. Its approval or rewording alters nothing.
            turn = edit.part.turn
            is_harmless = turn and (turn.keeps_approval or (turn.kind, turn.name) == APPROVAL)
            if not (edit.how == "inserted" and is_harmless):
                return edit.description
        if not now.record.typed and protocols.status(approved.record) != "accepted":
            return "what had reopened it was changed"
    return None


# `duplicate-id`: commands, trailers and `supersedes` all find a record by its ID.


def duplicate_ids(scope: Scope) -> Iterator[Finding]:
    """Report each checked record that shares an ID with another.

    It is an error, except against a base that had the clash already.
    """
    checked, sources, branch = scope.ids, scope.sources, scope.branch
    if not checked:
        return
    wanted = {*checked.values(), *map(files.id_of, checked)}
    holders = defaultdict(list)
    for path in files.record_paths(sources.repo):
        stated = checked.get(path, "")
        with suppress(ValueError):  # the record's own check says why
            if not stated:  # only its front matter is read, which is quicker
                matter, _ = reader.split(records.read_file(sources.repo, path) or "")
                if matter and reader.is_kons(matter):
                    stated = reader.read_settings(matter).id
        # A record is known by the ID in its file's name, and by the one in its front matter.
        for name in wanted & {files.id_of(path), stated}:
            holders[name].append(path)
    for name, paths in sorted(holders.items()):
        if len(paths) == 1:
            continue
        is_old = branch and all(
            (copy := snapshot_at(sources, branch.base, path))
            and name in (files.id_of(path), copy.record.id)
            for path in paths
        )
        for path in filter(checked.__contains__, paths):
            other = next(each for each in paths if each != path)
            message = (
                f"{other} has the ID '{name}' too. Give the newer record another, in the names of "
                "its files and as `id` in any front matter."
            )
            yield Finding(
                "duplicate-id", message, path=path, severity="warning" if is_old else "error"
            )


# Following each debate through a branch's commits, across renames and deletions.

_ALL = -1  # as git's limit on a number of commits


class BranchCopies(NamedTuple):
    """Every copy of a record that the branch's base or one of its commits holds, oldest first."""

    kept: Mapping[str, list[Snapshot]]  # by the path that the debate has now
    deleted: list[list[Snapshot]]  # those of each debate that is gone


def copies_on(branch: Branch, sources: GitSources) -> BranchCopies:
    """Read the copies of each record that the branch changes, or changed at some commit."""
    repo = sources.repo
    commits = f"{branch.base}..HEAD"
    present = files.record_paths(repo)
    ever_changed = repo.paths_changed_in(commits, format.FOLDER)
    paths = sorted({*branch.touched(present), *filter(format.identify, ever_changed)})
    current = {
        path: Snapshot(records.load(repo, path).text, path) for path in paths if path in present
    }
    newest_first = repo.commits_changing(format.FOLDER, commits, _ALL)
    age = {commit: index for index, commit in enumerate([*newest_first, branch.base])}
    found = []
    for path in paths:
        is_unbroken = path in current  # whether the file is in every later commit
        for commit in [*repo.commits_changing(path, commits, _ALL), branch.base]:
            if copy := snapshot_at(sources, commit, path):
                # Where the copy's debate is now, if anywhere. Its own path comes first.
                searched = () if is_unbroken else current
                homes = [each for each in searched if _marks(copy) & _marks(current[each])]
                home = path if is_unbroken or path in homes else min(homes, default="")
                found.append((age.get(commit, 0), copy, home))
            else:
                is_unbroken = False

    kept: dict[str, list[Snapshot]] = {path: [] for path in current}
    deleted = defaultdict(list)
    for _, copy, home in sorted(found, key=lambda each: -each[0]):
        if not home:
            deleted[copy.path, copy.record.settings.created].append(copy)
        elif not kept[home] or kept[home][-1].text != copy.text:
            kept[home].append(copy)
    return BranchCopies(kept, list(deleted.values()))


def _marks(copy: Snapshot) -> set[str]:
    """Return what tells a debate from others, whatever its file is called."""
    record = copy.record
    turns = {turn.id or turn.source for turn in record.turns if turn.id or turn.challenges}
    return {f"{record.settings.created} {record.title}", *turns}
