"""`kon summary`: a branch's debates and ADRs, and its code beside the decisions in force."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from urllib.parse import quote

from kon.adr.paths import change_files
from kon.adr.reader import log_entries
from kon.api import audit
from kon.checks.citations import check_at
from kon.checks.context import Tally
from kon.history import edits
from kon.history.branch import Branch, branch_from, text_at
from kon.history.checks import changes_since_accepted, check_since, copies_on, stale_on_branch
from kon.history.digest import (
    AdrDigest,
    BranchSummary,
    BuildDigest,
    Digest,
    EarlierDecision,
    digest,
    lost_challenges,
)
from kon.history.edits import Snapshot, snapshot_of
from kon.index.builds import standings_of
from kon.index.entry import ADR, Entry
from kon.index.paths import CITES, Mention
from kon.index.quote_checker import Origin, QuoteChecker
from kon.index.store import Index, query
from kon.index.summary import adr_text
from kon.proof import Standing, as_pinned
from kon.record.citations import Citation, cited_in, find_citations
from kon.reports.debate import DebateView
from kon.reports.model import build_report, commitment_report
from kon.storage import git, records
from kon.storage.files import record_paths
from kon.storage.records import RecordFiles
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.quotes import WORK_TREE
from kon.text.strings import one_line, printable
from kon.verify import DecisionBuild, survey, undoing

# The web address of a line of code, given the URL of a git remote.

# Only the host, an https port and the path are kept, so a user name or a token cannot get out.
_REMOTE = re.compile(
    r"(?:(?P<scheme>[a-z+]+)://)?(?:.*@)?(?:ssh\.|altssh\.|www\.)?"
    r"(?P<host>(?P<forge>github|gitlab)(?:\.[a-z\d-]+)+)(?(scheme)(?P<port>:\d+)?/|:/?)"
    r"(?P<project>[\w.-]+(?:/[\w.-]+?)+?)(?:\.git)?/?(?:[?#].*)?",
    re.ASCII | re.IGNORECASE,
)


def blob_url(remote: str, commit: str, path: str, first: int = 0, last: int = 0) -> str | None:
    """Return the address of a file or of its lines. None unless it is on GitHub or GitLab."""
    found = _REMOTE.fullmatch(remote)
    if found is None:
        return None
    host = re.sub(r"(?<=^git...\.com)-.*", "", found["host"].lower())  # an SSH alias
    if found["scheme"] == "https":
        host += found["port"] or ""
    blob, to = "blob", "-L"
    if found["forge"].lower() == "gitlab":
        blob, to = "-/blob", "-"
    url = f"https://{host}/{found['project']}/{blob}/{quote(commit)}/{quote(path)}"
    if not first:
        return url
    if path.lower().endswith((".md", ".markdown", ".mdx", ".rst", ".adoc")):
        url += "?plain=1"  # a rendered page has no line numbers
    url += f"#L{first}"
    if last > first:
        url += f"{to}{last}"
    return url


# Where the summary's citations are on the web.


class Linker:
    """Finds the addresses of citations, by their `PATH:LINE`. A false one gets none.

    The remote is the one that `base` names, or else `origin`.
    """

    def __init__(self, sources: GitSources, base: str) -> None:
        self._sources = sources
        self._head = git.commit_id(sources.repo)
        self._checker = QuoteChecker(sources)
        self._on_branch = cache(self._find_on_branch)
        named = base.partition("/")[0]
        remotes = sorted(git.remotes(sources.repo), key=lambda it: (it != named, it != "origin"))
        self._remote = git.remote_url(sources.repo, remotes[0]) if remotes else ""

    def of_file(self, path: str) -> dict[str, str]:
        """The address of a file, if it is committed."""
        url = blob_url(self._remote, self._head, path)
        if url and git.exists_at(self._sources.repo, self._head, path):
            return {path: url}
        return {}

    def of_record(self, stored: RecordFiles) -> dict[str, str]:
        """The addresses of a record, and of what it cites as that was when each turn was taken."""
        record = stored.record
        if not blob_url(self._remote, self._head, record.path):
            return {}
        planned = ["", *(turn.commit for turn in record.turns if turn.changes_plan and turn.commit)]
        links = self._as_written(planned[-1], find_citations(stored.plan_text), record.path)
        for turn in record.turns:
            links |= self._as_written(turn.commit, cited_in(turn.runs), record.path)
        return links | self.of_file(record.path)

    def of_build(self, build: BuildDigest) -> dict[str, str]:
        """The addresses of the lines that a verification quoted, where they are now."""
        links = self.of_file(build["path"]) | self.of_file(build["verification"] or build["path"])
        if links:
            for commitment in build["commitments"]:
                links |= self._at(self._head, find_citations(commitment["evidence"]))
        return links

    def _as_written(self, name: str, cited: Iterable[Citation], record: str) -> dict[str, str]:
        """The addresses of what was cited at a commit, which a rebase or a squash may have lost."""
        if commit := self._on_branch(name):
            return self._at(commit, cited)
        links = {}
        for each in cited:
            mention = Mention(each.path, CITES, each.first, each.last, each.quote, name)
            if found := self._follow(mention, record):
                commit, (path, first, last) = found
                if url := self._url(commit, each._replace(path=path, first=first, last=last)):
                    links[each.place] = url
        return links

    def _follow(self, cited: Mention, record: str) -> Origin | None:
        """The cited lines in a commit of this branch. None if that cannot be told."""
        origin = self._checker.origin(cited, record)
        if origin and (commit := self._on_branch(origin.commit)):
            return Origin(commit, origin.place)
        now = self._checker.now(cited, record)
        lines = self._sources.lines
        if now and lines(WORK_TREE, now.path) == lines(self._head, now.path):
            return Origin(self._head, now)
        return None

    def _find_on_branch(self, name: str) -> str:
        """A commit's whole ID. Nothing if it is not on this branch, as the remote may lack it."""
        commit = name and git.commit_id(self._sources.repo, name)
        if commit and git.merge_base(self._sources.repo, commit) == commit:
            return commit
        return ""

    def _at(self, commit: str, citations: Iterable[Citation]) -> dict[str, str]:
        return {each.place: url for each in citations if (url := self._url(commit, each))}

    def _url(self, commit: str, citation: Citation) -> str | None:
        checked = check_at(citation, commit, self._sources)
        if not (checked and checked.holds):
            return None
        line = checked.actual
        if self._sources.in_submodule(commit, line.path):
            return None
        return blob_url(self._remote, commit, line.path, line.first, line.last)


# `kon summary`: a branch's debates and ADRs, and its code beside the decisions in force.


def summary(repo: Repo, base: str) -> BranchSummary:
    """Sum up the debates that this branch touches, and the decisions that its code concerns."""
    branch = branch_from(repo, base)
    present = set(record_paths(repo))
    touched = branch.touched(sorted(present))
    entries = audit.entries(repo).entries
    superseded = {entry.path for entry in entries if entry.status == "superseded"}
    debates = []
    built = _builds(repo, branch)
    with GitSources(repo) as sources:
        linker = Linker(sources, base)
        adrs = _changed_adrs(sources, branch, linker)
        for build in built:
            build["links"] = linker.of_build(build)
        copies = copies_on(branch, sources)
        for path, earlier in copies.kept.items():
            stored = records.load(repo, path)
            debate = _debate_digest(stored, earlier, branch, sources, superseded=path in superseded)
            # A record that is back as the base has it matters only for what was taken out of it.
            if path in touched or debate["warnings"]:
                debate["links"] = linker.of_record(stored)
                debates.append(debate)
    deleted = [path for path in touched if path not in present]
    lost = []
    for earlier in copies.deleted:
        if sentences := lost_challenges(earlier):
            deleted.append(earlier[-1].record.path)
            lost += sentences
    untouched = [entry for entry in entries if entry.path not in touched]
    named = [each["id"] for each in debates] + [each["id"] for each in built if each["named"]]
    return {
        "base": branch.base,
        "debates": debates,
        "adrs": adrs,
        "deleted": sorted(set(deleted)),
        "lost_challenges": lost,
        "builds": built,
        "earlier": _earlier_decisions(repo, untouched, branch),
        "trailers": [f"Kon-Debate: {one_line(name)}" for name in dict.fromkeys(named)],
    }


def _debate_digest(
    stored: records.RecordFiles,
    earlier: list[Snapshot],
    branch: Branch,
    sources: GitSources,
    *,
    superseded: bool,
) -> Digest:
    """Sum up one debate. `earlier` are its copies on the branch, oldest first."""
    now = snapshot_of(stored.text, stored.record.path)
    view = DebateView(stored.record, stored.typed_plan, superseded)
    tally = Tally()
    findings = check_since(stored, sources, branch.base, allow_open=True, tally=tally)
    findings += stale_on_branch(earlier, now, branch)
    report = digest(view, findings, edits.since_written(earlier, now), tally)
    if changed := " and ".join(changes_since_accepted(stored, branch, sources)):
        report["notes"].insert(0, f"Since it was accepted on {branch.ref}, {changed} changed.")
    return report


def _changed_adrs(sources: GitSources, branch: Branch, linker: Linker) -> list[AdrDigest]:
    """Each ADR whose text differs from the base's, with what it decides."""

    def ask(index: Index) -> Iterator[AdrDigest]:
        for row, entry in index.entries.items():
            if entry.kind == ADR and (change := _change(sources, branch, entry)):
                result = index.tables.outcome(row)
                yield {
                    "id": entry.id,
                    "title": entry.title,
                    "path": entry.file,
                    "change": change,
                    "status": entry.status,
                    "decision": result["decision"],
                    "lost": result["lost"],
                    "supersedes": list(entry.supersedes),
                    "superseded_by": entry.superseded_by,
                    "same_as": entry.same_as,
                    "links": linker.of_file(entry.file),
                }

    return sorted(query(sources.repo, lambda index: list(ask(index))), key=lambda a: a["change"])


def _change(sources: GitSources, branch: Branch, entry: Entry) -> str | None:
    """Return `added`, `changed` or None. An entry of a log is compared apart from the others."""
    files = change_files(entry.file) or [entry.file]
    if branch.changed.isdisjoint(files):
        return None
    before = "".join(text_at(sources, branch.base, file) or "" for file in files)
    if entry.file != entry.path:
        logged = log_entries(entry.file, printable(before))
        before = "".join(e.text for e in logged if entry.path == f"{entry.file}#{e.anchor}")
        if one_line(before) == one_line(adr_text(sources.repo, entry.path)[0]):
            return None
    return "changed" if before else "added"


def _builds(repo: Repo, branch: Branch) -> list[BuildDigest]:
    """The decisions that the branch builds or undoes, those that it undoes first."""
    found = sorted(survey(repo, branch), key=lambda each: not each.undone)
    return [_build_digest(each) for each in found]


def _build_digest(build: DecisionBuild) -> BuildDigest:
    undone = []
    for path in dict.fromkeys(each.site.path for each in build.undone):
        site, sentence = undoing([each for each in build.undone if each.site.path == path])
        undone.append(f"`{path}:{site.line}`: {sentence}")
    return {
        "id": build.entry.id,
        "title": build.entry.title,
        "path": build.entry.path,
        "verification": build.verification or None,
        "named": build.is_named,
        "undone": undone,
        "links": {},
        **build_report(build.standings),
    }


def _earlier_decisions(
    repo: Repo, entries: Sequence[Entry], branch: Branch
) -> list[EarlierDecision]:
    """The decisions in force that cite, plan or rest on a file that the branch changes."""
    changed = set()
    for path in branch.changed:
        while path:  # a decision may concern a whole folder
            changed.add(path)
            path = path.rpartition("/")[0]

    def ask(index: Index) -> Iterator[EarlierDecision]:
        rows = {entry.path: row for row, entry in index.entries.items()}
        for entry in entries:
            # An exported ADR would repeat its record. One that the branch changes is not earlier.
            if entry.kind == ADR and (entry.same_as or entry.path in branch.changed):
                continue
            found = standings_of(index, rows[entry.path], as_pinned)
            files = changed.intersection([*entry.files, *_evidence_files(found)])
            if found and files:
                yield _earlier(entry, found, files)

    return query(repo, lambda index: list(ask(index)))


def _evidence_files(standings: Sequence[Standing]) -> Iterator[str]:
    for each in standings:
        yield from each.answer.rests_on
        yield from (pin.path for pin in each.answer.pins)


def _earlier(entry: Entry, standings: Sequence[Standing], files: set[str]) -> EarlierDecision:
    binding = [each.commitment for each in standings if each.state != "waived"]
    unquoted = [each for each in standings if files.intersection(each.answer.rests_on)]
    return {
        "id": entry.id,
        "title": entry.title,
        "path": entry.path,
        "files": sorted(files),
        "choices": [f"{each.id}: {each.text}" for each in binding if each.id.startswith("D")],
        "directions": [f"{each.id}: {each.text}" for each in binding if each.id.startswith("U")],
        "no_quote": [commitment_report(each) for each in unquoted if each.state == "built"],
    }
