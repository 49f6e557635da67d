"""`kon check`: the rules on the records, and then the rules that hold the code to them.

A branch that changes only code is the common case, and for it no parser is loaded.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

from kon import verify
from kon.history.branch import Branch, branch_from
from kon.record.format import FOLDER
from kon.storage import files
from kon.storage.repo import Repo

if TYPE_CHECKING:
    from kon.checks.context import CitationReport
    from kon.record.finding import Finding, FindingReport


class CheckReport(TypedDict):
    """What `kon check --json` prints."""

    findings: "list[FindingReport]"
    citations: NotRequired["CitationReport"]


class CheckResult(NamedTuple):
    """What `kon check` looked at, and what it found."""

    paths: list[str]  # of the records and ADRs
    findings: "list[Finding]"
    citations: "CitationReport | None" = None  # None if no record was read

    @property
    def passed(self) -> bool:
        """Whether no finding is an error."""
        return all(finding.severity != "error" for finding in self.findings)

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
    branch = None
    if base is not None:
        branch = branch_from(repo, base)
    checked = CheckResult([], [])
    chosen = None
    if wanted or not branch or any(path.startswith(f"{FOLDER}/") for path in branch.changed):
        from kon.api import check
        from kon.checks.context import Tally

        tally = Tally()
        adrs = _adrs_among(repo, wanted)
        records = [name for name in wanted if name not in adrs]
        if records or not adrs:
            paths, findings = check.check(
                repo,
                records,
                branch=branch,
                allow_open=allow_open,
                require_decided=require_decided,
                tally=tally,
            )
            checked = CheckResult(paths, findings, tally.report())
        checked.findings.extend(check.check_verifications(repo, wanted, branch))
        if wanted and not _means_all(repo, wanted):
            chosen = {*checked.paths, *adrs.values()}
            chosen.update(repo.relative(name) or name for name in wanted)
    if not (branch or files.verification_paths(repo)):
        return checked
    return _with_build(checked, verify.survey(repo, branch, chosen), branch, require_built)


def _with_build(
    checked: CheckResult,
    decisions: Sequence[verify.DecisionBuild],
    branch: Branch | None,
    required: bool,
) -> CheckResult:
    if not decisions:
        return checked
    from kon.verify import findings

    found = list(checked.findings)
    for decision in decisions:
        found += findings(decision, on_branch=branch is not None, require_built=required)
    paths = dict.fromkeys([*checked.paths, *(each.entry.path for each in decisions)])
    return checked._replace(paths=list(paths), findings=found)


def _means_all(repo: Repo, wanted: Sequence[str]) -> bool:
    return any(repo.relative(name) in (".", FOLDER) for name in wanted if name)


def _adrs_among(repo: Repo, wanted: Sequence[str]) -> dict[str, str]:
    """The path of each ADR that is wanted, by the name that was given for it."""
    if not wanted:
        return {}
    from kon.api.adrs import adr_meant

    names = [name for name in wanted if not (repo.relative(name) or "").startswith(FOLDER)]
    return {name: adr.path for name in names if (adr := adr_meant(repo, name))}
