"""`kon summary`: a branch's debates and ADRs, and its code beside the decisions in force."""

from collections.abc import Iterator, Sequence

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
from kon.history import amendment
from kon.history.branch import Branch, branch_from, text_at
from kon.history.checks import changes_since_accepted, check_since, copies_on, stale_on_branch
from kon.history.edits import Edit, Snapshot, effects, since_written
from kon.index import attention, search
from kon.index.entry import ADR
from kon.index.store import Index, query
from kon.index.summary import adr_text
from kon.proof import Answer, pins, quotes
from kon.proof.base import with_folders
from kon.record import plan
from kon.record.approval import Approval
from kon.record.challenges import BLOCKING, MINOR
from kon.record.headings import title_of
from kon.record.model import Turn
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
    present = record_paths(repo)
    touched = branch.touched(present)
    deleted = set(touched).difference(present)
    debates, lost = [], []
    builds = sorted(survey(repo, branch), key=lambda each: not each.changes)
    with GitSources(repo) as sources:
        linker, tree = Linker(sources, base), pins.Tree(sources)
        adrs = query(repo, lambda index: list(_changed_adrs(index, sources, branch, linker)))
        built = [_build_digest(each, linker) for each in builds]
        in_force = query(repo, lambda index: list(_earlier_decisions(index, tree, branch, touched)))
        copies = copies_on(branch, sources)
        for path, earlier in copies.kept.items():
            stored = records.load(repo, path)
            debate = _digest(stored, earlier, branch, sources)
            # A record that is back as the base has it matters only for what was taken out of it.
            if path in touched or debate["warnings"]:
                debate["links"] = linker.of_record(stored)
                debates.append(debate)
    for earlier in copies.deleted:
        # The challenges' text is left out, since a record may have been deleted for a secret in it.
        if sentences := [
            f"'{title_of(turn)}' was removed with {copy.record.path}: it raised {_raised(turn)}."
            for copy in earlier
            for turn in copy.record.turns
            if turn.challenges
        ]:
            deleted.add(earlier[-1].record.path)
            lost += sentences
    named = [each["id"] for each in debates] + [each["id"] for each in built if each["named"]]
    return {
        "base": branch.base,
        "debates": debates,
        "adrs": sorted(adrs, key=lambda adr: adr["change"]),
        "deleted": sorted(deleted),
        "lost_challenges": list(dict.fromkeys(lost)),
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
        files = change_files(entry.file) or [entry.file]
        if entry.kind != ADR or branch.changed.isdisjoint(files):
            continue
        before = "".join(text_at(sources, branch.base, file) or "" for file in files)
        if entry.file != entry.path:  # an entry of a log is compared apart from the others
            logged = log_entries(entry.file, printable(before))
            before = "".join(e.text for e in logged if entry.path == f"{entry.file}#{e.anchor}")
            if one_line(before) == one_line(adr_text(index.repo, entry.path)):
                continue
        result = index.tables.outcome(row)
        yield {
            **attention.checked(index, {row: entry})[row].to_json(),
            "change": "changed" if before else "added",
            "decision": result["decision"],
            "lost": result["lost"],
            "links": linker.of_file(entry.file),
        }


def _build_digest(build: DecisionBuild, linker: Linker) -> BuildDigest:
    entry, verification, standings, is_named, changes, answered = build
    concerned = changes.keys() | answered
    said = [(it.holds, f"{c.id} at `{it.place.start}`: {words}.") for c, it, words in told(build)]
    evidence = [each.answer.evidence for each in standings]
    return {
        "id": entry.id,
        "title": entry.title,
        "path": entry.path,
        "verification": verification or None,
        "named": is_named,
        "concerned": [each.id for each, *_ in standings if is_named or each in concerned],
        "undone": [sentence for holds, sentence in said if not holds],
        "touched": [sentence for holds, sentence in said if holds],
        "links": linker.of_build([entry.path, verification], evidence),
        **build_report(standings),
    }


def _earlier_decisions(
    index: Index, tree: pins.Tree, branch: Branch, touched: Sequence[str]
) -> Iterator[EarlierDecision]:
    """The decisions in force that cite, plan or rest on a file that the branch changes."""
    changed = with_folders(branch.changed) - {"."}  # a decision may concern a whole folder
    mentioned = search.files_by_row(index)

    def unquoted(answer: Answer) -> set[str]:
        """The changed files that an answer's `No quote:` rests on."""
        reasons = (each for each in answer.proofs if isinstance(each, quotes.NoQuote))
        return {name for each in reasons for name in each.names} & changed

    for row, entry in index.entries.items():
        # An exported ADR would repeat its record. One that the branch changes is not earlier.
        if entry.is_export or entry.path in touched or entry.path in branch.changed:
            continue
        files = (changed & mentioned[row]).union(*map(unquoted, index.answers(row).values()))
        if files and (found := index.standings(row, tree)):
            binding = [f"{each.id}: {each.text}" for each, state, *_ in found if state != "waived"]
            trusted = (each for each in found if each.state == "built" and unquoted(each.answer))
            yield {
                "id": entry.id,
                "title": entry.title,
                "path": entry.path,
                "files": sorted(files),
                "choices": [each for each in binding if each[0] == "D"],
                "directions": [each for each in binding if each[0] == "U"],
                "no_quote": list(map(commitment_report, trusted)),
            }


# What a reviewer needs to know of one debate.


def _digest(
    stored: records.RecordFiles, earlier: list[Snapshot], branch: Branch, sources: GitSources
) -> Digest:
    """Sum up one debate. `earlier` are its copies on the branch, oldest first."""
    record = stored.record
    now = Snapshot(stored.text, record.path)
    superseded = audit.status_of(branch.repo, record.path) == "superseded"
    view = DebateView(record, stored.typed_plan, superseded)
    tally = Tally()
    findings = check_since(stored, sources, branch.base, allow_open=True, tally=tally)
    findings += stale_on_branch(earlier, now, branch)
    errors = [f"{each.rule}: {each.message}" for each in findings if each.severity == "error"]
    amendments: list[AmendmentDigest] = []
    for turn in record.of("amendment"):
        why, changes = amendment.read_amendment(turn)
        amendments.append({"by": turn.name, "why": why, "changes": changes})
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
        "plan_versions": plan.version_number(record),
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
    """The challenges that need a reviewer most come first, and an unanswered one before all."""
    verdict = {"rejected": 1, "deferred": 2, "accepted": 3}.get(challenge["verdict"], 0)
    return verdict, [BLOCKING, None, MINOR].index(challenge["severity"])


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


def _edit_warnings(edits: Sequence[Edit], amendments: Sequence[AmendmentDigest]) -> Iterator[str]:
    """Warn of each edit that has no amendment, or that its amendment does not describe.

    An amendment's own list of changes can be forged, so the effects are worked out afresh.
    """
    admitted = " ".join(change for each in amendments for change in each["changes"])
    for edit in edits:
        old, new, what = edit.was.turn, edit.part.turn, edit.description
        changes = effects(edit) if edit.how == "changed" else []
        hidden = "; ".join(each for each in changes if each not in admitted)
        if not edit.excused:
            if edit.how == "removed" and new and new.challenges:
                changes = [f"it raised {_raised(new)}"]
            warning = f"{what} after it was committed, with no amendment"
            yield f"{warning}: {'; '.join(changes)}." if changes else f"{warning}."
        elif edit.how in ("removed", "changed") and edit.part.title not in admitted:
            yield f"{what}, and its amendment does not say so."
        elif hidden and not (old and new and _only_renumbers(old, new)):
            yield f"{what}, and its amendment does not say how: {hidden}."


def _raised(turn: Turn) -> str:
    return ", ".join(challenge.id for challenge in turn.challenges)


def _only_renumbers(old: Turn, new: Turn) -> bool:
    """Whether an edit gave a turn other IDs and left its results alone, as a merge does."""

    def ids(turn: Turn) -> set[str]:
        parts = (turn.challenges, turn.responses or (), turn.choices)
        return {each.id for part in parts for each in part}

    def results(turn: Turn) -> list[object]:
        verdicts = [response.verdict for response in turn.responses or ()]
        choices = [choice.choice for choice in turn.choices]
        return [turn.name, turn.meta, len(turn.challenges), verdicts, choices]

    return ids(old) != ids(new) and results(old) == results(new)
