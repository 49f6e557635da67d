"""The commands that conclude a decision: approve, reject, amend, handoff and record."""

from typing import Any

import click

from kon.api import conclude, open_repo, review
from kon.api.subject import locate
from kon.cli.output import (
    answer,
    by_option,
    commit_option,
    flags,
    id_argument,
    interactive,
    json_option,
    optional_id,
    say,
    say_json,
    say_markdown,
    why_option,
)
from kon.cli.session import limit_flags, run_options
from kon.cli.status import commitment_lines, print_status
from kon.errors import UsageError

_with_reason = flags(id_argument, why_option, by_option, commit_option, json_option)


@click.command()
@id_argument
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
    debate = locate(open_repo(), name, commit).debate()
    how = "terminal" if interactive() else "script"
    if not as_json and (lines := commitment_lines(debate.status())):
        say("\n".join([*lines[1:], ""]))
    with run_options(as_json, **run) as options:
        conclude.approve(debate.store, options, picks, how, by, message)
    print_status(debate, as_json)


def _read_picks(choose: tuple[str, ...]) -> dict[str, str]:
    """Turn the values of `--choose` into answers, by the decision's ID."""
    picks = {}
    for text in choose:
        name, equals, words = text.partition("=")
        name = name.strip().upper()
        if not equals or name in picks:
            raise UsageError(
                'Give each decision once, as --choose D1=2 or --choose D1="your words".'
            )
        picks[name] = words
    return picks


@click.command()
@_with_reason
def reject(name: str, why: str, by: str | None, commit: bool | None, as_json: bool) -> None:
    """Reject a debate's result, or abandon accepted work."""
    debate = locate(open_repo(), name, commit).debate()
    conclude.reject(debate.store, why, by)
    print_status(debate, as_json)


@click.command()
@_with_reason
def amend(name: str, why: str, by: str | None, commit: bool | None, as_json: bool) -> None:
    """Record a deliberate edit of the plan or of an earlier turn.

    Make the edit first; it may be committed already. A changed plan needs approval again. To
    remove a secret, edit it out of the record too, which holds the plan's earlier versions.

    To correct what an imported document commits to, edit the table under `## What it commits to`
    at the end of the plan, or add one there with the header `| Commitment | Quote |`.
    """
    debate = locate(open_repo(), name, commit).debate()
    review.amend(debate.store, why, by)
    print_status(debate, as_json)


@click.command()
@optional_id
@json_option
def handoff(name: str | None, as_json: bool) -> None:
    """Print an accepted decision as a brief for whoever builds it.

    The brief lists its commitments, and what was rejected. ID may be an ADR. With no ID, it is
    the debate that was accepted last.
    """
    repo = open_repo()
    report = locate(repo, name or conclude.latest_accepted(repo)).handoff()
    if as_json:
        say_json(report)
    else:
        say_markdown(report["brief"])


@click.command()
@click.argument("decision")
@why_option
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
    report = conclude.record(open_repo(), commits=not no_commit, **given)
    done = "written to {}, and is not" if no_commit else "recorded in {}, and"
    answer(as_json, report, f"{report['id']} is {done.format(report['path'])} committed.")
