"""The commands on one decision: taking part in its debate, concluding it, and reviewing it."""

import shlex
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import click

from kon.api import open_repo, resolve, review, turns
from kon.api.subject import Subject, locate
from kon.cli.output import (
    answer,
    by_option,
    command,
    commit_option,
    filled_in,
    flags,
    id_argument,
    interactive,
    note,
    option,
    optional_id,
    repeated,
    say,
    say_json,
    say_markdown,
    switch,
    wants_json,
    why_option,
)
from kon.cli.session import (
    budget_flags,
    commitment_lines,
    finish,
    limit_flags,
    print_status,
    run_flags,
    run_options,
    text_from,
)
from kon.errors import KonError, UsageError
from kon.text.strings import MAX_FILE, MAX_TASK, printable, shorten

_seat = option("--seat", "NAME", "Whose turn, where several are awaited.")


def pass_subject(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command what its ID names, in place of the values of the ID and of --commit."""

    @wraps(function)
    def call(name: str | None, commit: bool | None = None, **given: Any) -> None:
        function(locate(open_repo(), name, commit), **given)

    return call


# Taking part.


@command()
@id_argument
@click.argument("text", type=filled_in)
@by_option
@commit_option
@limit_flags
@pass_subject
def steer(subject: Subject, text: str, by: str | None, **run: Any) -> None:
    """Say what only you know. It binds every later turn.

    An existing plan is revised to follow it. TEXT may be - for stdin.
    """
    debate = subject.debate()
    options = run_options(**run)
    if text == "-":
        text = text_from("-", MAX_TASK)
    if not turns.steer(debate.store, text, options, by):
        note("The debate is running. It takes your direction after the present turn.")
    finish(debate, options)


@command("next")
@optional_id
@_seat
@pass_subject
def next_turn(subject: Subject, seat: str | None) -> None:
    """Print a seat's full prompt, with the form of the answer."""
    turn = turns.next_prompt(subject.in_turn, seat)
    answer(turn, turn["prompt"])
    if not wants_json():
        flags = f"--seat {shlex.quote(turn['seat'])} [--by NAME]"
        note(f"\nAnswer with: kon submit {shlex.quote(subject.in_turn.handle)} FILE {flags}")


@command()
@id_argument
@click.argument("file", metavar="FILE|-")
@_seat
@by_option
@commit_option
@limit_flags
@pass_subject
def submit(subject: Subject, file: str, seat: str | None, by: str | None, **run: Any) -> None:
    """Take a seat's turn by hand. A refused turn changes nothing."""
    options = run_options(**run)
    try:
        turns.submit(subject.in_turn, text_from(file, MAX_FILE), options, seat, by)
        finish(subject, options)
    except turns.TurnRefused as refusal:
        if wants_json():
            say_json({"findings": [finding.to_json() for finding in refusal.findings]})
        raise


@command()
@optional_id
@option("--model", "SEAT", "Take over the remaining turns.")
@switch("--trust-seats", "Run the agents or local models that it names.")
@switch("--skip-unavailable", "Let a panel go on without a seat that is still down.")
@switch("--pause", "Stop after the exploration.")
@commit_option
@budget_flags
@run_flags
def resume(
    name: str | None, model: str | None, trust_seats: bool, commit: bool | None, **run: Any
) -> None:
    """Go on from wherever a debate stopped.

    It commits what was saved, pays for no reply twice, and during a merge or a rebase resolves a
    conflict in the record.
    """
    repo = open_repo()
    if resolved := resolve.resolve_conflicts(repo, name):
        print_status(locate(repo, resolved))
        return
    subject = locate(repo, name, commit)
    options = run_options(**run)
    if seat := turns.take_over(subject.in_turn, model, trust_seats):
        note(f"{seat.model} takes over the remaining turns.")
    turns.resume(subject.in_turn, options)
    finish(subject, options)


@command()
@optional_id
@switch("--wait", "First wait until no process is running it.")
@pass_subject
def status(subject: Subject, wait: bool) -> None:
    """Say where a debate or an ADR stands, and what comes next."""
    if wait:
        subject.wait()
    report = print_status(subject)
    if wait and report["error"]:
        raise KonError("The run stopped before its end.")


@command()
@optional_id
@switch("--discard", "Remove one that failed before any turn.")
@pass_subject
def cancel(subject: Subject, discard: bool) -> None:
    """Stop a running debate. `kon resume` can go on with it."""
    if discard:
        report = {"id": subject.in_turn.record.id, "discarded": True}
        answer(report, f"Discarded {subject.discard()}.")
        return
    note("Stopped." if turns.cancel(subject.in_turn) else "No process is running this debate.")
    print_status(subject)


# Concluding.

_with_reason = flags(id_argument, why_option, by_option, commit_option, pass_subject)


@command()
@id_argument
@repeated("--choose", "D1=N", "An option's number, or your words.")
@option("-m", "WHY", "The reason.", "--message", default="", type=filled_in)
@by_option
@commit_option
@limit_flags
@pass_subject
def approve(
    subject: Subject, choose: tuple[str, ...], message: str, by: str | None, **run: Any
) -> None:
    """Accept a debate's result, with the defaults or your choices.

    Where there is a plan, a choice other than the default has it revised, and it comes back for
    approval. Each further person who approves is recorded too.
    """
    picks, debate = _read_picks(choose), subject.debate()
    how = "terminal" if interactive() else "script"
    if not wants_json() and (lines := commitment_lines(debate.status())):
        say(*lines[1:], "")
    review.approve(debate.store, run_options(**run), picks, how, by, message)
    print_status(debate)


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
        picks[name] = filled_in(words)
    return picks


@command()
@_with_reason
def reject(subject: Subject, why: str, by: str | None) -> None:
    """Reject a debate's result, or abandon accepted work."""
    debate = subject.debate()
    review.reject(debate.store, why, by)
    print_status(debate)


@command()
@_with_reason
def amend(subject: Subject, why: str, by: str | None) -> None:
    """Record a deliberate edit of the plan or of an earlier turn.

    Make the edit first; it may be committed already. A changed plan needs approval again. To
    remove a secret, edit it out of the record too, which holds the plan's earlier versions.

    To correct what an imported document commits to, edit the table under `## What it commits to`
    at the end of the plan, or add one there with the header `| Commitment | Quote |`.
    """
    debate = subject.debate()
    review.amend(debate.store, why, by)
    print_status(debate)


@command()
@optional_id
def handoff(name: str | None) -> None:
    """Print an accepted decision as a brief for whoever builds it.

    The brief lists its commitments, and what was rejected. ID may be an ADR. With no ID, it is
    the debate that was accepted last.
    """
    repo = open_repo()
    report = locate(repo, name or review.latest_accepted(repo)).handoff()
    answer(report, report["brief"], say_markdown)


@command()
@click.argument("decision", type=filled_in)
@why_option
@repeated("--over", "OPTION", "An option that lost.")
@repeated("--path", "PATH", "Code that it concerns.", "paths")
@repeated("--supersedes", "ID", "A record or ADR that it replaces.")
@by_option
@switch("--no-commit", "Only write the file.")
def record(no_commit: bool, **given: Any) -> None:
    """Record a choice that was made with no debate.

    It asks no model. It writes an accepted ADR, named and placed like your others, and commits
    it. `kon why` finds it by its paths.
    """
    report = review.record(open_repo(), commits=not no_commit, **given)
    done = "written to {}, and is not" if no_commit else "recorded in {}, and"
    answer(report, f"{report['id']} is {done.format(report['path'])} committed.")


# Reviewing.

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@command()
@id_argument
@click.argument("first", metavar="[FROM", required=False)
@click.argument("last", metavar="[TO]]", required=False)
@pass_subject
def diff(subject: Subject, first: str | None, last: str | None) -> None:
    """Show how a plan changed, and the challenges that caused it.

    FROM and TO are versions, such as 1 or v2: the first and the last by default.
    """
    report = review.diff(subject.debate().store, first, last)
    if wants_json():
        say_json(report)
        return
    say(*_cause_lines(report))
    if report["diff"]:
        say(f"\n--- v{report['from']}\n+++ v{report['to']}")
        for line in printable(report["diff"]).split("\n"):
            click.secho(line, fg=_COLOURS.get(line[:1]))
    if report["edited"]:
        amend = f"kon amend {report['id']} -m WHY"
        note(f"The plan's file has edits that are in no version: `{amend}`.")


def _cause_lines(report: review.DiffReport) -> Iterator[str]:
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


@command()
@id_argument
@click.argument("text", type=filled_in, required=False)
@option("--comments", "FILE", "Take a pull request's comments; - reads stdin.")
@repeated("--evidence", "PATH:LINE", "Committed code to cite.")
@click.option("--severity", type=click.Choice(["blocking", "minor"]), help="How much it matters.")
@by_option
@commit_option
@pass_subject
def challenge(
    subject: Subject,
    text: str | None,
    comments: str | None,
    evidence: tuple[str, ...],
    severity: str | None,
    by: str | None,
) -> None:
    """Raise a challenge of your own. It must be answered.

    It reopens even an accepted record. If the answer rejects it, a person decides. Its first
    sentence is its title. TEXT may be - for stdin.

    --comments takes the output of `gh api repos/OWNER/REPO/pulls/N/comments --paginate`. Each
    thread on the record or its plan becomes a challenge in its author's name, once.
    """
    if (text is None) == (comments is None):
        raise UsageError("Give the challenge's TEXT, or --comments FILE.")
    if comments is not None and (evidence or by):
        raise UsageError("Comments have their own authors and evidence: drop --by and --evidence.")
    if comments is not None and severity:
        raise UsageError("A comment gives its own `Severity:` line: drop --severity.")
    debate = subject.debate()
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
    if wants_json():
        say_json({**debate.status(), "challenge": next(iter(ids), None), "raised": ids})
    else:
        say(*lines, "")
        print_status(debate)
