"""The part of `kon check` that reads records, verifications and exported ADRs."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from kon import protocols
from kon.adr.paths import SUFFIXES
from kon.adr.reader import read_adr
from kon.api import lookup
from kon.checks.context import Tally
from kon.errors import KonError, Refused, UsageError
from kon.history import edits
from kon.history.branch import Branch, snapshot_at
from kon.history.checks import (
    check_since,
    copies_on,
    duplicate_ids,
    stale_in_history,
    stale_on_branch,
)
from kon.history.edits import snapshot_of
from kon.index.refresh import outdated_export
from kon.index.summary import adr_text
from kon.record.finding import Finding
from kon.record.format import FOLDER, is_verification, plan_path
from kon.record.model import Record
from kon.storage import files, git, records
from kon.storage.repo import Repo
from kon.storage.sources import GitSources


def select(repo: Repo, wanted: Sequence[str], branch: Branch | None = None) -> list[str]:
    """The paths of the records that these IDs, files and folders mean.

    If none is wanted, they are all the records, or those that the branch touches.
    """
    present = files.record_paths(repo)
    in_scope = present
    if branch:
        in_scope = branch.touched(present)
    if not wanted:
        return list(dict.fromkeys(in_scope))
    known = sorted({*present, *in_scope})
    record_of = {plan_path(path): path for path in known} | {path: path for path in known}
    chosen = []
    for name in wanted:
        relative = (name and repo.relative(name)) or ""
        is_ours = relative.split("/")[0] in (".", FOLDER)
        if relative in record_of:
            chosen.append(record_of[relative])
        elif relative == ".":
            chosen += in_scope
        elif is_ours and Path(repo.root, relative).is_dir():
            chosen += [path for path in in_scope if path.startswith(f"{relative}/")]
        elif is_ours and Path(repo.root, relative).exists():
            continue  # a pre-commit hook names the config too
        else:
            chosen.append(lookup.resolve(repo, name, known))
    return list(dict.fromkeys(chosen))


def check(
    repo: Repo,
    wanted: Sequence[str] = (),
    *,
    branch: Branch | None = None,
    allow_open: bool = False,
    require_decided: bool = False,
    tally: Tally | None = None,
) -> tuple[list[str], list[Finding]]:
    """Check records, and return their paths and findings. Citations are counted in `tally`."""
    if branch and not wanted and not _changes_a_record(branch):
        return [], []
    paths = select(repo, wanted, branch)
    deleted: set[str] = set()
    if branch:
        deleted = set(paths) - set(files.record_paths(repo))
    findings: list[Finding] = []
    ids = {}
    rejected = set()
    with GitSources(repo) as sources:
        copies = copies_on(branch, sources).kept if branch else {}
        for path, stored in zip(paths, records.load_each(repo, paths), strict=True):
            if branch and path in deleted:
                findings += _deleted_record(path, branch, sources)
                continue
            if branch:
                findings += check_since(
                    stored, sources, branch.base, allow_open=allow_open, tally=tally
                )
                rewritten = list(_rewritten(stored, branch, sources))
                now = snapshot_of(stored.text, path)
                # An edit that no amendment names is reported once, whatever it does to an approval.
                findings += rewritten or stale_on_branch(copies.get(path, ()), now, branch)
            else:
                findings += stored.check(sources, allow_open=allow_open, tally=tally)
                findings += stale_in_history(stored, sources)
            if require_decided:
                findings += _undecided(stored.record)
            ids[path] = stored.record.id
            if stored.record.abandoned:
                rejected.add(stored.record.id)
        findings += duplicate_ids(ids, sources, branch)
    if rejected:
        findings += outdated_exports(repo, rejected)
    return paths, findings


def _changes_a_record(branch: Branch) -> bool:
    """Whether a branch may change a record or a plan, and not only code and verifications."""
    own = (path for path in branch.changed if path.startswith(f"{FOLDER}/"))
    return not all(map(is_verification, own))


def refuse_errors(findings: Sequence[Finding], message: str) -> None:
    """Raise `Refused` if any finding is an error, with each one on a line under the message."""
    errors = [
        f"  {finding.path}:{finding.line}: {finding.rule}: {finding.message}"
        for finding in findings
        if finding.severity == "error"
    ]
    if errors:
        raise Refused("\n".join([message, *errors]))


def _rewritten(
    stored: records.RecordFiles, branch: Branch, sources: GitSources
) -> Iterator[Finding]:
    """Find what the base branch has of this debate that has since been edited or removed."""
    path = stored.record.path
    if old := snapshot_at(sources, branch.base, path):
        yield from edits.rewritten(old, snapshot_of(stored.text, path), branch.ref, branch.base)
        plan_is_missing = stored.record.has_plan and stored.plan is None and not stored.plan_problem
        if plan_is_missing and plan_path(path) in branch.had:
            restore = edits.restore_command(branch.base, plan_path(path))
            yield _deleted(plan_path(path), branch, f"Restore it with `{restore}`.")


def _deleted_record(path: str, branch: Branch, sources: GitSources) -> Iterator[Finding]:
    if old := snapshot_at(sources, branch.base, path):
        advice = edits.after_revert(old.record, branch.base)
        yield _deleted(path, branch, f"A record is rejected or superseded instead. {advice}")


def _deleted(path: str, branch: Branch, advice: str) -> Finding:
    message = f"{branch.ref} has this file, and it was deleted or renamed. {advice}"
    return Finding(edits.RULE, message, path=path)


def _undecided(record: Record) -> Iterator[Finding]:
    """Yield an error if nobody has accepted or rejected the debate."""
    if not record.readable:
        return
    status = protocols.status(record)
    if status not in ("open", "proposed"):
        return
    if record.typed:
        fix = "End it with `## Decision — accepted`, or rejected."
    elif status == "open":
        fix = f"Run `kon resume {record.id}`, or `kon reject {record.id} -m WHY`."
    else:
        fix = f"Run `kon approve {record.id}`, or `kon reject {record.id} -m WHY`."
    line = record.turns[-1].line if record.turns else 1
    yield Finding("undecided", f"This debate is {status}. {fix}", line, record.path)


def check_verifications(
    repo: Repo, wanted: Sequence[str], branch: Branch | None
) -> Iterator[Finding]:
    """Check the verifications that `wanted` means: all, or with a branch those that it changes."""
    present = set(files.verification_paths(repo))
    paths = present
    if branch:
        paths = present.union(filter(is_verification, branch.had)) & branch.changed
    with GitSources(repo) as sources:
        for path in _verifications_named(repo, wanted, sorted(paths)):
            if path in present:
                stored = records.load(repo, path)
                if branch:
                    yield from check_since(stored, sources, branch.base)
                    yield from _rewritten_verification(stored, branch, sources)
                else:
                    yield from stored.check(sources)
            elif branch:
                yield _deleted(path, branch, _how_to_mend(path, branch))


def _verifications_named(repo: Repo, wanted: Sequence[str], paths: Sequence[str]) -> Sequence[str]:
    """Those of the paths that are named themselves, or whose record or ADR is."""
    relative = {repo.relative(name) for name in wanted if name}
    if not (wanted and paths) or relative & {".", FOLDER}:
        return paths
    for name in wanted:
        with suppress(UsageError):
            relative.add(lookup.decision(repo, name).verification_path)
    return [path for path in paths if path in relative]


def _rewritten_verification(
    stored: records.RecordFiles, branch: Branch, sources: GitSources
) -> Iterator[Finding]:
    """No amendment excuses a changed or removed turn here. Joining two branches only moves some."""
    path = stored.record.path
    old = snapshot_at(sources, branch.base, path)
    if old is None:
        return
    for edit in edits.edits(old, snapshot_of(stored.text, path)):
        if not edit.excused or edit.how in ("changed", "removed"):
            message = f"{edit.description} since {branch.ref}. {_how_to_mend(path, branch)}"
            line = min(edit.part.line, stored.text.count("\n") or 1)
            yield Finding(edits.RULE, message, line, path)


def _how_to_mend(path: str, branch: Branch) -> str:
    restore = edits.restore_command(branch.base, path)
    return f"Restore it with `{restore}`, and answer with `kon verify` or `kon waive`."


# The rule `outdated-export`: an ADR that was exported from a record which is now rejected.


def outdated_exports(repo: Repo, rejected: Collection[str]) -> Iterator[Finding]:
    """Yield a warning for each ADR that does not yet say that its record, by ID, was rejected."""
    for path in git.files_with_words(repo, ["kon-debate:"], ""):
        if not path.lower().endswith(SUFFIXES):
            continue
        try:
            # It names its record, so it is an ADR in whatever folder it is.
            adr = read_adr(path, adr_text(repo, path)[0], [path])
        except KonError:
            continue
        if adr and adr.debate in rejected and (message := outdated_export(adr)):
            yield Finding("outdated-export", message, path=path, severity="warning")
