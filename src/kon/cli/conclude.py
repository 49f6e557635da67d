"""The commands that conclude a debate: approve, reject, amend and handoff. And record."""

from typing import Any

import click

from kon.api import adrs, conclude, review
from kon.api.check import outdated_exports
from kon.api.debates import locate
from kon.cli.output import (
    by_option,
    commit_option,
    interactive,
    json_option,
    note,
    say,
    say_json,
    say_markdown,
)
from kon.cli.session import flags, limit_flags, run_options
from kon.cli.status import print_status
from kon.errors import UsageError
from kon.history.amendment import read_amendment
from kon.index.entry import Entry
from kon.storage.repo import Repo

_with_reason = flags(
    click.argument("name", metavar="ID"),
    click.option("-m", "--message", metavar="WHY", required=True, help="The reason."),
    by_option,
    commit_option,
    json_option,
)


@click.command()
@click.argument("name", metavar="ID")
@click.option("--choose", metavar="D1=N", multiple=True, help="An option's number, or your words.")
@click.option("-m", "--message", metavar="WHY", default="", help="The reason.")
@by_option
@commit_option
@limit_flags
def approve(
    name: str,
    choose: tuple[str, ...],
    message: str,
    by: str | None,
    commit: bool | None,
    as_json: bool,
    **run: Any,
) -> None:
    """Accept a debate's result, with the defaults or your choices.

    Where there is a plan, a choice other than the default has it revised, and it comes back for
    approval. Each further person who approves is recorded too.
    """
    picks = _read_picks(choose)
    debate = locate(Repo(), name, commit)
    how = "terminal" if interactive() else "script"
    with run_options(as_json, **run) as options:
        conclude.approve(debate, options, picks, how, by, message)
    print_status(debate, as_json)


def _read_picks(choose: tuple[str, ...]) -> dict[str, str]:
    """Turn the values of `--choose` into answers, by the decision's ID."""
    picks = {}
    for text in choose:
        name, equals, answer = text.partition("=")
        name = name.strip().upper()
        if not equals or name in picks:
            raise UsageError(
                'Give each decision once, as --choose D1=2 or --choose D1="your words".'
            )
        picks[name] = answer
    return picks


@click.command()
@_with_reason
def reject(name: str, message: str, by: str | None, commit: bool | None, as_json: bool) -> None:
    """Reject a debate's result, or abandon accepted work."""
    debate = locate(Repo(), name, commit)
    conclude.reject(debate, message, by)
    for finding in outdated_exports(debate.repo, [debate.record.id]):
        note(f"Warning: {finding.message}")
    print_status(debate, as_json)


@click.command()
@_with_reason
def amend(name: str, message: str, by: str | None, commit: bool | None, as_json: bool) -> None:
    """Record a deliberate edit of the plan or of an earlier turn.

    Make the edit first; it may be committed already. A changed plan needs approval again. To
    remove a secret, edit it out of the record too, which holds the plan's earlier versions.
    """
    debate = locate(Repo(), name, commit)
    turn = review.amend(debate, message, by)
    _why, changes = read_amendment(turn)
    note("\n  ".join(["Amended:", *changes]))
    if turn.edits:
        note("Earlier commits still hold the old text. If it was a secret, revoke it.")
    print_status(debate, as_json)


@click.command()
@click.argument("name", metavar="[ID]", required=False)
@json_option
def handoff(name: str | None, as_json: bool) -> None:
    """Print an accepted decision as a brief for whoever builds it.

    The brief lists its commitments, and what was rejected. ID may be an ADR. With no ID, it is
    the debate that was accepted last.
    """
    repo = Repo()
    found = adrs.locate_either(repo, name) if name else conclude.latest_accepted(repo)
    if isinstance(found, Entry):
        name, brief = found.id, adrs.handoff(repo, found)
    else:
        name, brief = found.record.id, conclude.handoff(found)
        if found.record.has_plan and not found.record.typed and found.plan_is_edited():
            advice = f"Record them with `kon amend {name} -m WHY`."
            note(f"Warning: the plan's file has edits that this brief leaves out. {advice}")
    if as_json:
        say_json({"id": name, "brief": brief})
    else:
        say_markdown(brief)


@click.command()
@click.argument("decision")
@click.option("-m", "--message", "why", metavar="WHY", required=True, help="The reason.")
@click.option("--over", metavar="OPTION", multiple=True, help="An option that lost.")
@click.option("--path", "paths", metavar="PATH", multiple=True, help="Code that it concerns.")
@click.option("--supersedes", metavar="ID", multiple=True, help="A record or ADR that it replaces.")
@by_option
@click.option("--no-commit", is_flag=True, help="Only write the file.")
@json_option
def record(no_commit: bool, as_json: bool, **given: Any) -> None:
    """Record a choice that was made with no debate.

    It asks no model. It writes an accepted ADR, named and placed like your others, and commits
    it. `kon why` finds it by its paths.
    """
    report = conclude.record(Repo(), commits=not no_commit, **given)
    if as_json:
        say_json(report)
    elif no_commit:
        say(f"{report['id']} is written to {report['path']}, and is not committed.")
    else:
        say(f"{report['id']} is recorded in {report['path']}, and committed.")
