"""The checks that need the repository: a record's earlier copies, and the other records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kon import protocols
from kon.checks import needing
from kon.checks.context import Tally, enforce
from kon.history import edits
from kon.history.branch import Branch, committed, snapshot_at, text_at
from kon.history.edits import Edit, Snapshot, snapshot_of
from kon.protocols.standing import standing_approval, standing_decisions
from kon.record import format, reader
from kon.record.finding import Finding, Severity
from kon.record.format import is_verification, plan_path
from kon.record.model import Record, Turn
from kon.record.plan import current_plan
from kon.record.reader import parse
from kon.storage import files, git, records
from kon.storage.records import RecordFiles
from kon.storage.repo import Repo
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
        if branch:
            self.gone = sorted(
                set(paths).difference(files.record_paths(repo), files.verification_paths(repo))
            )
        for stored in (records.load(repo, path) for path in paths if path not in self.gone):
            base = branch.base if branch else ""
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
        record, damage = parse(text, path)
        plan = text_at(sources, revision, plan_path(path)) if record.has_plan else None
        return RecordFiles(text, record, tuple(damage), plan).check(sources, allow_open=allow_open)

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


def rewritten(stored: RecordFiles, scope: Scope) -> Iterator[Finding]:
    """Find what the base has of this record that has since been edited or removed."""
    branch, path = scope.branch, stored.record.path
    if not (branch and (old := snapshot_at(scope.sources, branch.base, path))):
        return
    now = snapshot_of(stored.text, path)
    if not is_verification(path):
        yield from edits.rewritten(old, now, branch.ref, branch.base)
        plan_is_missing = stored.record.has_plan and stored.plan is None and not stored.plan_problem
        if plan_is_missing and plan_path(path) in branch.had:
            yield _deleted(plan_path(path), branch, _how_to_restore(plan_path(path), branch))
        return
    # No amendment excuses a changed or removed turn here. Joining two branches only moves some.
    for edit in edits.edits(old, now):
        if not edit.excused or edit.how in ("changed", "removed"):
            message = f"{edit.description} since {branch.ref}. {_how_to_restore(path, branch)}"
            line = min(edit.part.line, stored.text.count("\n") or 1)
            yield Finding(edits.REWRITTEN, message, line, path)


def deleted(scope: Scope) -> Iterator[Finding]:
    """Find the records that the base has, and the branch has not."""
    if branch := scope.branch:
        for path in scope.gone:
            if is_verification(path):
                yield _deleted(path, branch, _how_to_restore(path, branch))
            elif old := snapshot_at(scope.sources, branch.base, path):
                how = edits.after_revert(old.record, branch.base)
                yield _deleted(path, branch, f"A record is rejected or superseded instead. {how}")


def _deleted(path: str, branch: Branch, advice: str) -> Finding:
    message = f"{branch.ref} has this file, and it was deleted or renamed. {advice}"
    return Finding(edits.REWRITTEN, message, path=path)


def _how_to_restore(path: str, branch: Branch) -> str:
    then = ", and answer with `kon verify` or `kon waive`" if is_verification(path) else ""
    return f"Restore it with `{edits.restore_command(branch.base, path)}`{then}."


# `stale-approval`: an approval covers only the record that its giver saw.
#
# An amendment's marker says whether it reopens the record, but a marker can be edited. So the
# answer is worked out here, from the copy of the record that first held the approval.


def stale_approval(stored: RecordFiles, scope: Scope) -> Iterable[Finding]:
    """An edit that no amendment names is reported once, whatever it does to an approval."""
    path = stored.record.path
    if not (scope.branch and stored.record.of("decision")):
        return stale_in_history(stored, scope.sources)
    now = snapshot_of(stored.text, path)
    found = list(stale_on_branch(scope.copies.get(path, ()), now, scope.branch))
    return () if found and any(rewritten(stored, scope)) else found


def stale_on_branch(copies: Sequence[Snapshot], now: Snapshot, branch: Branch) -> Iterator[Finding]:
    """Yield an error for an approval that the branch made stale. `copies` start with the base's."""
    if now.record.typed:
        # A typed record is drafted in place, so only its base says what was approved.
        if now.record.path not in branch.had:
            return
        copies = copies[:1]
    yield from _stale_approval(copies, now, "error")


def stale_in_history(stored: RecordFiles, sources: GitSources) -> Iterator[Finding]:
    """Yield a warning for an approval that an amendment in any commit made stale."""
    record = stored.record
    if record.typed or not any(turn.keeps_approval for turn in record.turns):
        return
    approvals = standing_decisions(record)
    if approvals and any(turn.keeps_approval for turn in record.turns[approvals[0].index :]):
        copies = committed(sources, record.path)[::-1]
        yield from _stale_approval(copies, snapshot_of(stored.text, record.path), "warning")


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
    changed = []
    if not same_text(current_plan(old), current_plan(new)):
        changed.append("the plan")
    if not new.has_plan and _decision(old) != _decision(new):
        changed.append("the decision")
    if _choices(old) != _choices(new):
        changed.append("the choices")
    if set(old.settings.supersedes) != set(new.settings.supersedes):
        changed.append("what it supersedes")
    return changed


def _decision(record: Record) -> list[str]:
    return wording(protocols.conclusion(record).decision)


def _choices(record: Record) -> list[str]:
    return [plain(question.chosen or "") for question in protocols.decisions(record)]


def why_stale(copies: Sequence[Snapshot], now: Snapshot) -> str | None:
    """Say why the record's approval no longer covers it. None if it does, or if there is none.

    `copies` are the record's earlier copies, oldest first.
    """
    # A second person's approval does not renew the first's, so each is held to what it saw.
    for approval in standing_decisions(now.record):
        if approval.name == "accepted" and (cause := _why_stale(approval, copies, now)):
            return cause
    return None


def _why_stale(approval: Turn, copies: Sequence[Snapshot], now: Snapshot) -> str | None:
    key = list(now.turns)[approval.index]
    approved = next((copy for copy in copies if key in copy.parts), None)
    if approved is None or approved.text == now.text:
        return None
    if changed := changed_results(approved.record, now.record):
        return f"{' and '.join(changed)} changed"
    for edit in edits.edits(approved, now):
        if edits.alters_result(edit) and not _is_harmless_arrival(edit):
            return edit.description
    if not now.record.typed and protocols.status(approved.record) != "accepted":
        return "what had reopened it was changed"
    return None


def _is_harmless_arrival(edit: Edit) -> bool:
    """A merge puts the other clone's turns first. Its approval or its rewording alters nothing."""
    turn = edit.part.turn
    if edit.how != "inserted" or turn is None:
        return False
    return turn.keeps_approval or (turn.kind == "decision" and turn.name == "accepted")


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
        stated = checked.get(path) or _stated_id(sources.repo, path)
        # A record is known by the ID in its file's name, and by the one in its front matter.
        for name in wanted & {files.id_of(path), stated}:
            holders[name].append(path)
    for name, paths in sorted(holders.items()):
        if len(paths) == 1:
            continue
        severity: Severity = "error"
        if branch and all(_had_id(branch, sources, path, name) for path in paths):
            severity = "warning"
        for path in filter(checked.__contains__, paths):
            other = next(each for each in paths if each != path)
            message = (
                f"{other} has the ID '{name}' too. Give the newer record another, in the names of "
                "its files and as `id` in any front matter."
            )
            yield Finding("duplicate-id", message, path=path, severity=severity)


def _stated_id(repo: Repo, path: str) -> str:
    """Read the ID from a record's front matter, without parsing the rest."""
    try:
        matter, _ = reader.split(records.read_file(repo, path) or "")
        if matter and reader.is_kons(matter):
            return reader.read_settings(matter).id
    except ValueError:
        pass  # the record's own check says why
    return ""


def _had_id(branch: Branch, sources: GitSources, path: str, name: str) -> bool:
    copy = snapshot_at(sources, branch.base, path)
    return copy is not None and name in (files.id_of(path), copy.record.id)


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
    ever_changed = git.paths_changed_in(repo, commits, format.FOLDER)
    paths = sorted({*branch.touched(present), *filter(format.identify, ever_changed)})
    current = {
        path: snapshot_of(records.load(repo, path).text, path) for path in paths if path in present
    }
    kept: dict[str, list[Snapshot]] = {path: [] for path in current}
    deleted = defaultdict(list)
    for copy, is_unbroken in _oldest_first(branch, paths, sources):
        path = copy.record.path
        if not (is_unbroken and path in current):
            path = _same_debate(copy, current)
        if not path:
            deleted[copy.record.path, copy.record.settings.created].append(copy)
        elif not kept[path] or kept[path][-1].text != copy.text:
            kept[path].append(copy)
    return BranchCopies(kept, list(deleted.values()))


def _oldest_first(
    branch: Branch, paths: list[str], sources: GitSources
) -> Iterator[tuple[Snapshot, bool]]:
    """Yield each copy of these files, and whether its file was in every later commit."""
    commits = f"{branch.base}..HEAD"
    newest_first = git.commits_changing(sources.repo, format.FOLDER, commits, _ALL)
    age = {commit: index for index, commit in enumerate([*newest_first, branch.base])}
    found = []
    for path in paths:
        is_unbroken = True
        for commit in [*git.commits_changing(sources.repo, path, commits, _ALL), branch.base]:
            if copy := snapshot_at(sources, commit, path):
                found.append((age.get(commit, 0), copy, is_unbroken))
            else:
                is_unbroken = False
    for _, copy, is_unbroken in sorted(found, key=lambda each: -each[0]):
        yield copy, is_unbroken


def _same_debate(copy: Snapshot, current: Mapping[str, Snapshot]) -> str:
    """Return the path at which the copy's debate is now, or "" if it is gone."""
    own_path_first = sorted(current, key=lambda path: path != copy.record.path)
    marks = _marks(copy)
    return next((path for path in own_path_first if marks & _marks(current[path])), "")


def _marks(copy: Snapshot) -> set[str]:
    """Return what tells a debate from others, whatever its file is called."""
    record = copy.record
    marks = {f"{record.settings.created} {record.title}"}
    for turn in record.turns:
        if turn.id:
            marks.add(turn.id)
        elif turn.challenges:
            marks.add(turn.source)
    return marks
