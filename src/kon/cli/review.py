"""The commands of a review: check, summary, diff and challenge.

Each imports what it uses, so that `check` starts quickly.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from kon.api import open_repo
from kon.cli.output import (
    answer,
    by_option,
    commit_option,
    id_argument,
    json_option,
    note,
    say,
    say_json,
)
from kon.errors import UsageError
from kon.text.strings import MAX_TASK, one_line, plural, printable, shorten

if TYPE_CHECKING:
    from kon.api.check import CheckResult
    from kon.api.review import DiffReport

_MAX_UNVERIFIABLE = 10  # that are named
_BASE = "The branch that this one will be merged into, such as origin/main."
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@click.argument("names", metavar="[ID|PATH]...", nargs=-1)
@click.option("--base", metavar="REF", help=_BASE)
@click.option("--allow-open", is_flag=True, help="Excuse a last round that is not answered yet.")
@click.option("--require-decided", is_flag=True, help="Fail a record that is open or proposed.")
@click.option("--require-built", is_flag=True, help="Make a commitment's warnings errors.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="github prints annotations for a workflow.",
)
@json_option
def check(names: tuple[str, ...], style: str, as_json: bool, **flags: Any) -> None:
    """Prove that challenges are answered and citations are real.

    It needs no model and no network. It exits 1 if it finds an error. With --base it checks the
    records that this branch touches, and that nothing in them was rewritten or deleted. It
    fails a branch that breaks a commitment's rule or removes its pinned line or test.
    """
    from kon.api.check import check_all

    checked = check_all(open_repo(quick=True), names, **flags)
    found = Counter(finding.severity for finding in checked.findings)
    counts = "no findings"
    if found:
        counts = f"{plural(found['error'], 'error')}, {plural(found['warning'], 'warning')}"
    if found["notice"]:
        counts += f", {plural(found['notice'], 'notice')}"
    total = f"{plural(len(checked.paths), 'record')} checked: {counts}."
    lines = [*_finding_lines(checked, style), *_citation_lines(checked), total]
    answer(as_json or style == "json", checked.to_json(), "\n".join(lines))
    if not checked.passed:
        sys.exit(1)


def _citation_lines(checked: "CheckResult") -> Iterator[str]:
    """The first few citations that could not be verified, and then the counts."""
    unverifiable = checked.citations["unverifiable"] if checked.citations else []
    for each in unverifiable[:_MAX_UNVERIFIABLE]:
        place = f"{each['path']}:{each['line']}"
        yield f"{place}: note: {each['citation']} could not be verified: {each['reason']}."
    if more := len(unverifiable[_MAX_UNVERIFIABLE:]):
        yield f"And {more:,} more, which --json lists."
    if counts := checked.citation_counts():
        yield f"Citations: {counts}."


def _finding_lines(checked: "CheckResult", style: str) -> Iterator[str]:
    if style == "github":
        yield from github_annotations(checked)
        return
    # Findings in a row may share their lines to paste, which are then printed once.
    for advice, group in groupby(checked.findings, lambda each: each.message.partition("\n")[2]):
        for each in group:
            sentence = each.message.partition("\n")[0]
            yield f"{each.path}:{each.line}: {each.severity}: {sentence} [{each.rule}]"
        if advice:
            yield advice


@click.command()
@click.option("--base", metavar="REF", required=True, help=_BASE)
@json_option
def summary(base: str, as_json: bool) -> None:
    """Sum up a branch's debates, as markdown for a pull request."""
    from kon.api.summary import summary
    from kon.export.pull_request import render

    report = summary(open_repo(), base)
    answer(as_json, report, render(report))


@click.command()
@id_argument
@click.argument("first", metavar="[FROM", required=False)
@click.argument("last", metavar="[TO]]", required=False)
@json_option
def diff(name: str, first: str | None, last: str | None, as_json: bool) -> None:
    """Show how a plan changed, and the challenges that caused it.

    FROM and TO are versions, such as 1 or v2: the first and the last by default.
    """
    from kon.api import review
    from kon.api.subject import locate

    report = review.diff(locate(open_repo(), name).debate().store, first, last)
    if as_json:
        say_json(report)
        return
    say("\n".join(_cause_lines(report)))
    if report["diff"]:
        say(f"\n--- v{report['from']}\n+++ v{report['to']}")
        for line in printable(report["diff"]).split("\n"):
            click.secho(line, fg=_COLOURS.get(line[:1]))
    if report["edited"]:
        amend = f"kon amend {report['id']} -m WHY"
        note(f"The plan's file has edits that are in no version: `{amend}`.")


def _cause_lines(report: "DiffReport") -> Iterator[str]:
    """Which versions are compared, and what brought about each one between them."""
    if report["versions"] == 1:
        yield "The plan is at v1, as first drafted."
    else:
        yield f"Plan v{report['from']} → v{report['to']}{'' if report['diff'] else ': no change'}"
    for cause in report["causes"]:
        yield f"\nv{cause['version']}: {cause['turn']}"
        for each in cause["challenges"]:
            yield f"  {each['id']} {each['verdict']}: {each['title']}"
            if each["verdict"] == "accepted":
                yield f"     {each['change']}"
        for reason in cause["reasons"]:
            yield f"  {shorten(reason, 300)}"


@click.command()
@id_argument
@click.argument("text", required=False)
@click.option("--comments", metavar="FILE", help="Take a pull request's comments; - reads stdin.")
@click.option("--evidence", metavar="PATH:LINE", multiple=True, help="Committed code to cite.")
@click.option("--severity", type=click.Choice(["blocking", "minor"]), help="How much it matters.")
@by_option
@commit_option
@json_option
def challenge(
    name: str,
    text: str | None,
    comments: str | None,
    evidence: tuple[str, ...],
    severity: str | None,
    by: str | None,
    commit: bool | None,
    as_json: bool,
) -> None:
    """Raise a challenge of your own. It must be answered.

    It reopens even an accepted record. If the answer rejects it, a person decides. Its first
    sentence is its title. TEXT may be - for stdin.

    --comments takes the output of `gh api repos/OWNER/REPO/pulls/N/comments --paginate`. Each
    thread on the record or its plan becomes a challenge in its author's name, once.
    """
    from kon.api import review
    from kon.api.subject import locate
    from kon.cli.session import text_from
    from kon.cli.status import print_status

    if (text is None) == (comments is None):
        raise UsageError("Give the challenge's TEXT, or --comments FILE.")
    if comments is not None and (evidence or by):
        raise UsageError("Comments have their own authors and evidence: drop --by and --evidence.")
    if comments is not None and severity:
        raise UsageError("A comment gives its own `Severity:` line: drop --severity.")
    debate = locate(open_repo(), name, commit).debate()
    if comments is not None:
        raised = review.challenge_from(debate.store, text_from(comments, review.MAX_COMMENTS))
        lines = [f"{each} is raised by {said}" for each, said in raised.items()]
        lines.append("`kon check` fails until each is answered.")
        if not raised:
            lines = ["No new comment starts a thread on this record or its plan."]
        ids = list(raised)
    else:
        words = text_from("-", MAX_TASK) if text == "-" else text or ""
        ids = [review.challenge(debate.store, words, evidence, by, severity)]
        lines = [f"{ids[0]} is raised. `kon check` fails until it is answered."]
    if as_json:
        say_json({**debate.status(), "challenge": next(iter(ids), None), "raised": ids})
    else:
        say("\n".join([*lines, ""]))
        print_status(debate, as_json)


# The findings of `kon check` as the annotations of GitHub Actions.

_PER_LEVEL = 10  # GitHub drops a step's further annotations without a word
# One notice is kept for saying how many findings were left out.
_ROOM = {"error": _PER_LEVEL, "warning": _PER_LEVEL, "notice": _PER_LEVEL - 1}


def github_annotations(checked: "CheckResult") -> Iterator[str]:
    """Yield a workflow command for each finding that GitHub will show, then log the rest."""
    shown: Counter[str] = Counter()
    rest = []
    for each in checked.findings:
        level = each.severity
        if shown[level] < _ROOM[level]:
            shown[level] += 1
            place = f"file={_property(each.path)},line={each.line},title={_property(each.rule)}"
            yield f"::{level} {place}::{_data(each.message)}"
        else:
            rest.append(f"{each.path}:{each.line}: {each.severity}: {each.message} [{each.rule}]")
    if rest:
        yield f"::notice title=kon check::This step's log has {plural(len(rest), 'more finding')}."
    # The runner obeys its older form of command anywhere in a line.
    yield from (one_line(line).replace("##[", "## [") for line in rest)


def _data(text: str) -> str:
    """Escape a workflow command's message."""
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    """Escape the value of a workflow command's parameter."""
    return _data(text).replace(":", "%3A").replace(",", "%2C")
