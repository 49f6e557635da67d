"""Resolves git's conflict in a record, during a merge, a rebase or a cherry-pick."""

from contextlib import ExitStack

from kon.api import lookup, review
from kon.errors import Refused, UsageError, notify
from kon.history.branch import text_at
from kon.history.edits import Snapshot, snapshot_at
from kon.history.merge import Merged, merge
from kon.protocols.standing import plan_file
from kon.record import format, plan, reader, sections, writer
from kon.storage import commit, files, records, spool
from kon.storage.debate import marked
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.markdown import same_text

# For each operation: the commit that git is bringing in, and how to go on.
_OPERATIONS = {
    "rebase": ("REBASE_HEAD", "git rebase --continue"),
    "cherry-pick": ("CHERRY_PICK_HEAD", "git cherry-pick --continue"),
    "merge": ("MERGE_HEAD", "git commit"),
}
# Git's names for the three copies of a file that is in conflict.
_BASE, _OURS, _THEIRS = ":1", ":2", ":3"


def resolve_conflicts(repo: Repo, wanted: str | None) -> str | None:
    """Join the two sides of a record, or of all, and stage them. Return the first one's path."""
    unmerged = repo.unmerged_files(format.FOLDER)
    if not unmerged:
        return None
    known = sorted(
        {*files.record_paths(repo), *spool.drafts(repo), *filter(format.identify, unmerged)}
    )
    verifications = sorted(filter(format.is_verification, unmerged))
    if wanted is None:
        known += verifications
    else:
        known = _meant(repo, wanted, known, verifications)
    paths = [path for path in known if not unmerged.isdisjoint((path, format.plan_path(path)))]
    if not paths:
        return None
    incoming, command = _OPERATIONS.get(commit.under_way(repo), ("", "git commit"))
    with GitSources(repo) as sources, ExitStack() as locks:
        for path in paths:
            locks.enter_context(spool.Spool(repo, path).held())
        # Nothing is written until every record is known to merge.
        results = {
            path: _checked_merge(path, path in unmerged, incoming, sources) for path in paths
        }
        for path, merged in results.items():
            _write_and_stage(repo, path, merged.text)
            notify("\n  ".join([f"Resolved and staged {path}.", *merged.changes]))
    notify(f"Nothing is committed. First finish with: {command}")
    return paths[0]


def _meant(repo: Repo, wanted: str, debates: list[str], verifications: list[str]) -> list[str]:
    """The path of the debate or ADR that a name means, and of its verification."""
    if named := [path for path in verifications if path in (wanted, repo.relative(wanted))]:
        return named
    try:
        decision = lookup.resolve(repo, wanted, debates)
    except UsageError:
        if not verifications:
            raise
        decision = lookup.find_decision(repo, wanted).path
    with GitSources(repo) as sources:
        copies = [snapshot_at(sources, _OURS, path) for path in verifications]
    ours = [copy.record for copy in copies if copy]
    return [decision, *(each.path for each in ours if each.settings.verifies == decision)]


def _write_and_stage(repo: Repo, path: str, text: str) -> None:
    """Write a record, and the plan that it holds."""
    record, _ = reader.parse(text, path)
    texts = {path: text}
    if plan.current_plan(record):
        texts[format.plan_path(path)] = plan_file(record)
    for name, content in texts.items():
        files.write_text(repo.root, name, content)
    commit.stage(repo, list(texts))


def _checked_merge(path: str, in_conflict: bool, incoming: str, sources: GitSources) -> Merged:
    """Merge a record and append the amendment. Refuses a result that `kon check` would fail."""
    try:
        merged = _merge_sides(path, in_conflict, incoming, sources)
        text = merged.text
        if merged.note:
            # Git must stop at each later commit of a rebase, whose turns have their old numbers.
            # Every turn ends alike, so it takes a last line that no other copy has.
            note = marked(merged.note, "kon")
            text = f"{writer.append(text, [note], path)}\n<!-- end of {note.id} -->\n"
        for finding in review.as_saved(text, path).check(sources, allow_open=True):
            if finding.severity == "error":
                raise Refused(f"together they fail a check ({finding.message})")
    except Refused as cause:
        by_hand = "resolve it by hand and then run `kon amend`"
        if format.is_verification(path):
            by_hand = "keep the file of the branch that you merge into, and run `kon verify`"
        raise Refused(
            f"kon cannot join the two sides of {path}, because {str(cause).rstrip('.')}. Nothing "
            f"was changed. Have git abort, or {by_hand}."
        ) from None
    return Merged(text, None, merged.changes)


def _merge_sides(path: str, in_conflict: bool, incoming: str, sources: GitSources) -> Merged:
    stored = records.load(sources.repo, path)
    if in_conflict:
        base, ours, theirs = (snapshot_at(sources, each, path) for each in (_BASE, _OURS, _THEIRS))
    else:  # git joined the record, and only the plan is left
        base = None
        ours = snapshot_at(sources, "HEAD", path)
        theirs = snapshot_at(sources, incoming or ":0", path)
    if ours is None or theirs is None:
        raise Refused("one side deleted it")
    if ours.record.typed or theirs.record.typed:
        raise Refused("it was typed by hand")
    if not all(copy.record.readable for copy in (base, ours, theirs) if copy):
        raise Refused("a copy of it cannot be read")
    _require_plan_recorded(ours, [_OURS, "HEAD"], sources)
    _require_plan_recorded(theirs, [_THEIRS, incoming], sources)
    _require_plan_untouched(stored, sources)
    if not in_conflict:
        return Merged(stored.text)
    if not any(finding.rule == "conflict-marker" for finding in stored.damage):
        raise Refused("its conflict markers are gone, and what replaced them would be lost")
    if incoming == "MERGE_HEAD":
        return merge(base, other=theirs, local=ours)
    # In a rebase or a cherry-pick, the local turns are the ones being applied.
    return merge(base, other=ours, local=theirs)


def _require_plan_untouched(stored: records.RecordFiles, sources: GitSources) -> None:
    """Refuse a line that was typed into the plan's file since git stopped."""
    path = format.plan_path(stored.record.path)
    copies = [text_at(sources, stage, path) or "" for stage in (":0", _BASE, _OURS, _THEIRS)]
    known = {line.strip() for copy in copies for line in copy.split("\n")}
    for line in (stored.plan or "").split("\n"):
        if not (line.strip() in known or sections.CONFLICT.match(line) or line.startswith("=" * 7)):
            raise Refused(f"{path} was edited during the conflict, and that edit would be lost")


def _require_plan_recorded(copy: Snapshot, revisions: list[str], sources: GitSources) -> None:
    """Refuse an edit that is only in the plan's file, which rebuilding the plan would lose."""
    path, recorded = format.plan_path(copy.record.path), plan.current_plan(copy.record)
    texts = (text_at(sources, revision, path) for revision in revisions if revision)
    text = next(filter(None, texts), None)
    if text and recorded and not same_text(plan.split_status(text)[1], plan.to_file(recorded)):
        raise Refused(f"one side edited {path} without `kon amend`")
