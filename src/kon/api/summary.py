"""`kon summary`: a branch's debates and ADRs, and its code beside the decisions in force."""

from collections.abc import Iterator, Sequence
from itertools import chain

from kon.adr.paths import change_files
from kon.adr.reader import log_entries
from kon.api import audit
from kon.checks.context import Tally
from kon.export.citations import Linker
from kon.export.pull_request import (
    AdrDigest,
    AmendmentDigest,
    ApprovalDigest,
    BranchSummary,
    BuildDigest,
    Digest,
    EarlierDecision,
)
from kon.history.amendment import read_amendment
from kon.history.branch import Branch, branch_from, text_at
from kon.history.checks import changes_since_accepted, check_since, copies_on, stale_on_branch
from kon.history.edits import Edit, Snapshot, effects, since_written
from kon.index.attention import checked
from kon.index.entry import ADR, Entry
from kon.index.search import files_by_row
from kon.index.store import Index, query
from kon.index.summary import adr_text
from kon.proof import Standing
from kon.proof.base import with_folders
from kon.proof.pins import Tree
from kon.record.approval import Approval
from kon.record.challenges import BLOCKING, MINOR
from kon.record.headings import title_of
from kon.record.model import Turn
from kon.record.plan import version_number
from kon.reports.debate import DebateView, overruled_people, weaknesses
from kon.reports.model import ThreadReport, build_report, commitment_report
from kon.storage import records
from kon.storage.files import record_paths
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.strings import one_line, printable
from kon.verifying import DecisionBuild, handovers, survey
from kon.verifying.findings import told


def summary(repo: Repo, base: str) -> BranchSummary:
    """Sum up the debates that this branch touches, and the decisions that its code concerns."""
    branch = branch_from(repo, base)
    present = set(record_paths(repo))
    touched = branch.touched(sorted(present))
    superseded = {each.path for each in audit.listing(repo).entries if each.status == "superseded"}
    debates = []
    builds = sorted(survey(repo, branch), key=lambda each: not each.changes)
    with GitSources(repo) as sources:
        linker = Linker(sources, base)
        adrs = query(repo, lambda index: list(_changed_adrs(index, sources, branch, linker)))
        built = [_build_digest(each, linker) for each in builds]
        tree = Tree(sources)
        in_force = query(repo, lambda index: list(_earlier_decisions(index, tree, branch, touched)))
        copies = copies_on(branch, sources)
        for path, earlier in copies.kept.items():
            stored = records.load(repo, path)
            debate = _digest(stored, earlier, branch, sources, superseded=path in superseded)
            # A record that is back as the base has it matters only for what was taken out of it.
            if path in touched or debate["warnings"]:
                debate["links"] = linker.of_record(stored)
                debates.append(debate)
    deleted = [path for path in touched if path not in present]
    lost = []
    for earlier in copies.deleted:
        if sentences := _lost_challenges(earlier):
            deleted.append(earlier[-1].record.path)
            lost += sentences
    named = [each["id"] for each in debates] + [each["id"] for each in built if each["named"]]
    return {
        "base": branch.base,
        "debates": debates,
        "adrs": sorted(adrs, key=lambda adr: adr["change"]),
        "deleted": sorted(set(deleted)),
        "lost_challenges": lost,
        "replaced": [
            {"id": entry.id, "before": commitment_report(old), "now": commitment_report(new)}
            for entry, old, new, _ in handovers(branch)
        ],
        "builds": built,
        "earlier": in_force,
        "trailers": [f"Kon-Debate: {one_line(name)}" for name in dict.fromkeys(named)],
    }


# The branch's ADRs, and the decisions that its code concerns.


def _changed_adrs(
    index: Index, sources: GitSources, branch: Branch, linker: Linker
) -> Iterator[AdrDigest]:
    """Each ADR whose text differs from the base's, with what it decides."""
    for row, entry in index.entries.items():
        if entry.kind == ADR and (change := _change(sources, branch, entry)):
            result = index.tables.outcome(row)
            yield {
                **checked(index, {row: entry})[row].to_json(),
                "change": change,
                "decision": result["decision"],
                "lost": result["lost"],
                "links": linker.of_file(entry.file),
            }


def _change(sources: GitSources, branch: Branch, entry: Entry) -> str | None:
    """Return `added`, `changed` or None. An entry of a log is compared apart from the others."""
    files = change_files(entry.file) or [entry.file]
    if branch.changed.isdisjoint(files):
        return None
    before = "".join(text_at(sources, branch.base, file) or "" for file in files)
    if entry.file != entry.path:
        logged = log_entries(entry.file, printable(before))
        before = "".join(e.text for e in logged if entry.path == f"{entry.file}#{e.anchor}")
        if one_line(before) == one_line(adr_text(sources.repo, entry.path)):
            return None
    return "changed" if before else "added"


def _build_digest(build: DecisionBuild, linker: Linker) -> BuildDigest:
    report = build_report(build.standings)
    evidence = [each["evidence"] for each in report["commitments"]]
    commitments = [each.commitment for each in build.standings]
    concerned = {*build.changes, *build.at_base}
    said = [(it.holds, f"{c.id} at `{it.place.start}`: {words}.") for c, it, words in told(build)]
    return {
        "id": build.entry.id,
        "title": build.entry.title,
        "path": build.entry.path,
        "verification": build.verification or None,
        "named": build.is_named,
        "concerned": [each.id for each in commitments if build.is_named or each in concerned],
        "undone": [sentence for holds, sentence in said if not holds],
        "touched": [sentence for holds, sentence in said if holds],
        "links": linker.of_build([build.entry.path, build.verification], evidence),
        **report,
    }


def _earlier_decisions(
    index: Index, tree: Tree, branch: Branch, touched: Sequence[str]
) -> Iterator[EarlierDecision]:
    """The decisions in force that cite, plan or rest on a file that the branch changes."""
    changed = with_folders(branch.changed) - {"."}  # a decision may concern a whole folder
    mentioned = files_by_row(index)
    for row, entry in index.entries.items():
        # An exported ADR would repeat its record. One that the branch changes is not earlier.
        if entry.path in touched or entry.path in branch.changed or index.original(row) != row:
            continue
        proofs = (proof for each in index.answers(row).values() for proof in each.proofs)
        near = (each for each in proofs if not each.guards and changed.intersection(each.files()))
        trusted = (each.files() for each in near if each.check(tree).level == "trusted")
        files = changed.intersection(chain(mentioned[row], *trusted))
        if files and (found := index.standings(row, tree)):
            yield _earlier(entry, found, files)


def _earlier(entry: Entry, standings: Sequence[Standing], files: set[str]) -> EarlierDecision:
    binding = [each.commitment for each in standings if each.state != "waived"]
    unquoted = [
        each
        for each in standings
        if any(it.level == "trusted" and files & {*it.proof.files()} for it in each.results)
    ]
    return {
        "id": entry.id,
        "title": entry.title,
        "path": entry.path,
        "files": sorted(files),
        "choices": [f"{each.id}: {each.text}" for each in binding if each.id.startswith("D")],
        "directions": [f"{each.id}: {each.text}" for each in binding if each.id.startswith("U")],
        "no_quote": [commitment_report(each) for each in unquoted if each.state == "built"],
    }


# What a reviewer needs to know of one debate.

# The challenges that need a reviewer most come first, and an unanswered one before them all.
_VERDICT_ORDER = {"rejected": 1, "deferred": 2, "accepted": 3}
_SEVERITY_ORDER = {BLOCKING: 0, None: 1, MINOR: 2}


def _digest(
    stored: records.RecordFiles,
    earlier: list[Snapshot],
    branch: Branch,
    sources: GitSources,
    superseded: bool,
) -> Digest:
    """Sum up one debate. `earlier` are its copies on the branch, oldest first."""
    record = stored.record
    now = Snapshot(stored.text, record.path)
    view = DebateView(record, stored.typed_plan, superseded)
    tally = Tally()
    findings = check_since(stored, sources, branch.base, allow_open=True, tally=tally)
    findings += stale_on_branch(earlier, now, branch)
    errors = [f"{each.rule}: {each.message}" for each in findings if each.severity == "error"]
    amendments = list(map(_amendment, record.of("amendment")))
    notes = [*weaknesses(view), *(f.message for f in findings if f.rule == "ghost-debate")]
    if changed := " and ".join(changes_since_accepted(stored, branch, sources)):
        notes.insert(0, f"Since it was accepted on {branch.ref}, {changed} changed.")
    if record.typed and record.readable:
        notes.append("This record was typed by hand, so it does not say who wrote each turn.")
    return {
        **view.report(),
        "status": view.status if record.readable else "unreadable",
        "decision": view.conclusion.decision,
        "reasons": list(view.conclusion.reasons),
        "ending": view.ending,
        "dissent": list(view.conclusion.dissent),
        "directions": [{"by": t.name, "text": view.line(t.text)} for t in record.directions()],
        "overruled": list(overruled_people(view)),
        "plan_versions": version_number(record),
        "supersedes": list(record.settings.supersedes),
        "challenges": sorted(map(view.thread, view.threads), key=_urgency),
        "approval": view.approval and _approval(view, view.approval),
        "approvals": [_approval(view, each) for each in view.approvals],
        "amendments": amendments,
        "warnings": [*_edit_warnings(since_written(earlier, now), amendments), *errors],
        "notes": notes,
        "citations": tally.report(),
        "links": {},
    }


def _urgency(challenge: ThreadReport) -> tuple[int, int]:
    return _VERDICT_ORDER.get(challenge["verdict"], 0), _SEVERITY_ORDER[challenge["severity"]]


def _approval(view: DebateView, approval: Approval) -> ApprovalDigest:
    is_void = approval.verdict == "accepted" and not view.approvals
    return {
        "verdict": approval.verdict,
        "by": approval.by or None,
        "how": approval.how or None,
        "date": approval.date or None,
        "stands": view.approval_stands,
        "why": "" if is_void else view.line(approval.why),
    }


def _amendment(turn: Turn) -> AmendmentDigest:
    why, changes = read_amendment(turn)
    return {"by": turn.name, "why": why, "changes": changes}


def _edit_warnings(edits: Sequence[Edit], amendments: Sequence[AmendmentDigest]) -> Iterator[str]:
    """Warn of each edit that has no amendment, or that its amendment does not describe.

    An amendment's own list of changes can be forged, so the effects are worked out afresh.
    """
    admitted = " ".join(change for each in amendments for change in each["changes"])
    for edit in edits:
        if not edit.excused:
            warning = f"{edit.description} after it was committed, with no amendment"
            if edit.how == "changed" and (changes := effects(edit)):
                warning += f": {'; '.join(changes)}"
            elif edit.how == "removed" and (raised := _raised(edit.part.turn)):
                warning += f": it raised {raised}"
            yield f"{warning}."
        elif edit.how in ("removed", "changed") and edit.part.title not in admitted:
            yield f"{edit.description}, and its amendment does not say so."
        elif edit.how == "changed" and not _only_renumbers(edit):
            hidden = "; ".join(effect for effect in effects(edit) if effect not in admitted)
            if hidden:
                yield f"{edit.description}, and its amendment does not say how: {hidden}."


def _lost_challenges(copies: Sequence[Snapshot]) -> list[str]:
    """Name each turn that raised challenges in any copy of a record that is now deleted.

    Their text is left out, since a record may have been deleted for a secret in it.
    """
    sentences = [
        f"'{title_of(turn)}' was removed with {copy.record.path}: it raised {_raised(turn)}."
        for copy in copies
        for turn in copy.record.turns
        if turn.challenges
    ]
    return list(dict.fromkeys(sentences))


def _raised(turn: Turn | None) -> str:
    return ", ".join(challenge.id for challenge in turn.challenges) if turn else ""


def _only_renumbers(edit: Edit) -> bool:
    """Whether an edit gave a turn other IDs and left its results alone, as a merge does."""
    old, new = edit.was.turn, edit.part.turn
    return bool(old and new and _ids(old) != _ids(new) and _results(old) == _results(new))


def _ids(turn: Turn) -> set[str]:
    """The IDs of a turn's challenges, responses and choices."""
    parts = (turn.challenges, turn.responses or (), turn.choices)
    return {each.id for part in parts for each in part}


def _results(turn: Turn) -> list[object]:
    """What a turn comes to, whatever its IDs are."""
    verdicts = [response.verdict for response in turn.responses or ()]
    choices = [choice.choice for choice in turn.choices]
    return [turn.name, turn.meta, len(turn.challenges), *verdicts, *choices]
