"""`kon check`: choosing the records and decisions to check, and running the checks on them.

A branch that changes only code is the common case, and for it no parser is loaded.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

from kon.checks import needing
from kon.errors import KonError, Refused, UsageError
from kon.history.branch import Branch, branch_from
from kon.record.finding import Finding as Finding, FindingReport
from kon.record.format import FOLDER, files_of, is_verification, plan_path
from kon.storage import files
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.verifying import survey

if TYPE_CHECKING:
    from kon.checks.context import CitationReport
    from kon.history.checks import Scope
    from kon.storage.records import RecordFiles


class CheckReport(TypedDict):
    """What `kon check --json` prints."""

    findings: list[FindingReport]
    citations: NotRequired["CitationReport"]


class CheckResult(NamedTuple):
    """What `kon check` looked at, and what it found."""

    paths: list[str]  # of the records and ADRs
    findings: list[Finding]
    citations: "CitationReport | None" = None  # None if no record was read

    @property
    def passed(self) -> bool:
        """Whether no finding is an error."""
        return all(finding.severity != "error" for finding in self.findings)

    def citation_counts(self) -> str:
        """What became of the citations, in words. Nothing if there were none."""
        if not self.citations:
            return ""
        from kon.checks.context import counts_in_words

        return counts_in_words(self.citations)

    def to_json(self) -> CheckReport:
        """The findings, and the counts of citations if any could not be verified."""
        report: CheckReport = {"findings": [each.to_json() for each in self.findings]}
        # A script may compare a clean result with `{"findings": []}`.
        if self.citations and self.citations["unverifiable"]:
            report["citations"] = self.citations
        return report


def check_all(
    repo: Repo,
    wanted: Sequence[str] = (),
    *,
    base: str | None = None,
    allow_open: bool = False,
    require_decided: bool = False,
    require_built: bool = False,
) -> CheckResult:
    """Check the records and ADRs that are wanted; or all; or what a branch brings about."""
    branch = None if base is None else branch_from(repo, base)
    paths: list[str] = []
    findings: list[Finding] = []
    citations = chosen = None
    if wanted or not branch or any(path.startswith(f"{FOLDER}/") for path in branch.changed):
        from kon.api import lookup
        from kon.history.checks import Scope

        named = {repo.relative(name) or "" for name in wanted if name}
        outside = (name for name in wanted if not (repo.relative(name) or "").startswith(FOLDER))
        adrs = {name: adr.path for name in outside if (adr := lookup.adr_meant(repo, name))}
        if (records := [name for name in wanted if name not in adrs]) or not adrs:
            paths = list(dict.fromkeys(_debates_meant(repo, records, branch)))
        verifications = set(files.verification_paths(repo))
        if branch:
            verifications.update(filter(is_verification, branch.had))
            verifications &= branch.changed
        if wanted and named.isdisjoint([".", FOLDER]):
            chosen = {*paths, *adrs.values(), *named}
            for name in wanted if verifications else ():
                with suppress(UsageError):
                    named.add(lookup.decision(repo, name).verification_path)
            verifications &= named
        with GitSources(repo) as sources:
            scope = Scope(sources, branch, allow_open, require_decided)
            findings += scope.check([*paths, *sorted(verifications)])
        citations = scope.tally.report()
    if branch or files.verification_paths(repo):
        for decision in survey(repo, branch, chosen, quick=True):
            paths.append(decision.entry.path)
            for check in needing("code"):
                findings += check(decision, branch, require_built)
    for check in needing("branch") if branch else ():
        findings += (each for each in check(branch) if chosen is None or each.path in chosen)
    return CheckResult(list(dict.fromkeys(paths)), findings, citations)


def _debates_meant(repo: Repo, wanted: Sequence[str], branch: Branch | None) -> Iterator[str]:
    """The paths of the records that these IDs, files and folders mean.

    If none is wanted, they are all the records, or those that the branch touches.
    """
    from kon.api import lookup

    present = files.record_paths(repo)
    in_scope = branch.touched(present) if branch else present
    if not wanted:
        yield from in_scope
    known = sorted({*present, *in_scope})
    record_of = {file: path for path in known for file in files_of(path)}
    for name in wanted:
        relative = (name and repo.relative(name)) or ""
        if relative in record_of:
            yield record_of[relative]
        elif relative.split("/")[0] in (".", FOLDER) and Path(repo.root, relative).exists():
            # A folder, or a file that is no record: a pre-commit hook names the config too.
            yield from (path for path in in_scope if Path(relative) in Path(path).parents)
        else:
            yield lookup.resolve(repo, name, known)


def refuse_errors(findings: Sequence[Finding], message: str) -> None:
    """Raise `Refused` if any finding is an error, with each one on a line under the message."""
    errors = [
        f"  {finding.path}:{finding.line}: {finding.rule}: {finding.message}"
        for finding in findings
        if finding.severity == "error"
    ]
    if errors:
        raise Refused("\n".join([message, *errors]))


def successor_is_true(stored: "RecordFiles", scope: "Scope") -> Iterator[Finding]:
    """A plan that calls itself superseded names what supersedes it."""
    if "**Status: superseded**" in (stored.plan_status or ""):
        from kon.api.turns import misstates_successor

        if misstates_successor(scope.sources.repo, stored):
            record = stored.record
            message = f"The plan is wrong about what supersedes it. Run `kon resume {record.id}`."
            yield Finding("plan-status", message, path=plan_path(record.path), severity="warning")


def exports_are_current(scope: "Scope") -> Iterator[Finding]:
    """An ADR that was exported from a rejected record says that it is rejected."""
    if scope.rejected:
        yield from outdated_exports(scope.sources.repo, scope.rejected)


def outdated_exports(repo: Repo, rejected: Collection[str]) -> Iterator[Finding]:
    """Yield a warning for each ADR that does not yet say that its record, by ID, was rejected."""
    from kon.adr.paths import SUFFIXES
    from kon.adr.reader import read_adr
    from kon.index.refresh import outdated_export
    from kon.index.summary import adr_text

    for path in repo.files_with_words(["kon-debate:"], ""):
        with suppress(KonError):
            # It names its record, so it is an ADR in whatever folder it is.
            adr = path.lower().endswith(SUFFIXES) and read_adr(path, adr_text(repo, path), [path])
            if adr and adr.debate in rejected and (message := outdated_export(adr)):
                yield Finding("outdated-export", message, path=path, severity="warning")
