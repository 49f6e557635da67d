"""The commands that review a branch: check and summary."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click

from kon.api import open_repo
from kon.api.check import CheckResult, check_all
from kon.cli.output import answer, command, option, say, say_json, switch, wants_json
from kon.text.strings import one_line, plural

_MAX_UNVERIFIABLE = 10  # that are named
_BASE = "The branch that this one will be merged into, such as origin/main."


@command()
@click.argument("names", metavar="[ID|PATH]...", nargs=-1)
@option("--base", "REF", _BASE)
@switch("--allow-open", "Excuse a last round that is not answered yet.")
@switch("--require-decided", "Fail a record that is open or proposed.")
@switch("--require-built", "Make a commitment's warnings errors.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="github prints annotations for a workflow.",
)
def check(names: tuple[str, ...], style: str, **flags: Any) -> None:
    """Prove that challenges are answered and citations are real.

    It needs no model and no network. It exits 1 if it finds an error. With --base it checks the
    records that this branch touches, and that nothing in them was rewritten or deleted. It
    fails a branch that breaks a commitment's rule or removes its pinned line or test.
    """
    checked = check_all(open_repo(quick=True), names, **flags)
    found = Counter(finding.severity for finding in checked.findings)
    counts = "no findings"
    if found:
        counts = f"{plural(found['error'], 'error')}, {plural(found['warning'], 'warning')}"
    if found["notice"]:
        counts += f", {plural(found['notice'], 'notice')}"
    total = f"{plural(len(checked.paths), 'record')} checked: {counts}."
    if flags["base"] and not (names or checked.paths or found):
        total = "This branch touches no guarded commitment: no findings."
    findings = github_annotations(checked) if style == "github" else _finding_lines(checked)
    if wants_json() or style == "json":
        say_json(checked.to_json())
    else:
        say(*findings, *_citation_lines(checked), total)
    if not checked.passed:
        sys.exit(1)


def _citation_lines(checked: CheckResult) -> Iterator[str]:
    """The first few citations that could not be verified, and then the counts."""
    unverifiable = checked.citations["unverifiable"] if checked.citations else []
    for each in unverifiable[:_MAX_UNVERIFIABLE]:
        place = f"{each['path']}:{each['line']}"
        yield f"{place}: note: {each['citation']} could not be verified: {each['reason']}."
    if more := len(unverifiable[_MAX_UNVERIFIABLE:]):
        yield f"And {more:,} more, which --json lists."
    if counts := checked.citation_counts():
        yield f"Citations: {counts}."


def _finding_lines(checked: CheckResult) -> Iterator[str]:
    # Findings in a row may share their lines to paste, which are then printed once.
    for advice, group in groupby(checked.findings, lambda each: each.message.partition("\n")[2]):
        for each in group:
            sentence = each.message.partition("\n")[0]
            yield f"{each.path}:{each.line}: {each.severity}: {sentence} [{each.rule}]"
        if advice:
            yield advice


@command()
@option("--base", "REF", _BASE, required=True)
def summary(base: str) -> None:
    """Sum up a branch's debates, as markdown for a pull request."""
    from kon.api.summary import summary
    from kon.export.pull_request import render

    report = summary(open_repo(), base)
    answer(report, render(report))


# The findings of `kon check` as the annotations of GitHub Actions.

_PER_LEVEL = 10  # GitHub drops a step's further annotations without a word
# One notice is kept for saying how many findings were left out.
_ROOM = {"error": _PER_LEVEL, "warning": _PER_LEVEL, "notice": _PER_LEVEL - 1}


def github_annotations(checked: CheckResult) -> Iterator[str]:
    """Yield a workflow command for each finding that GitHub will show, then log the rest."""
    shown: Counter[str] = Counter()
    rest = []
    for each in checked.findings:
        level = each.severity
        if shown[level] < _ROOM[level]:
            shown[level] += 1
            place = f"file={_escaped(each.path)},line={each.line},title={_escaped(each.rule)}"
            yield f"::{level} {place}::{_escaped(each.message, more='')}"
        else:
            rest.append(f"{each.path}:{each.line}: {each.severity}: {each.message} [{each.rule}]")
    if rest:
        yield f"::notice title=kon check::This step's log has {plural(len(rest), 'more finding')}."
    # The runner obeys its older form of command anywhere in a line.
    yield from (one_line(line).replace("##[", "## [") for line in rest)


def _escaped(text: str, more: str = ":,") -> str:
    """Escape a workflow command's parameter, or with no `more` characters, its message."""
    return re.sub(f"[%\r\n{more}]", lambda found: f"%{ord(found[0]):02X}", text)
