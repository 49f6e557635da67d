"""The commands for a debate under way: steer, next, submit, resume, status and cancel."""

import shlex
from typing import Any

import click

from kon.api import open_repo, turns
from kon.api.resolve import resolve_conflicts
from kon.api.subject import locate
from kon.cli.output import (
    answer,
    by_option,
    commit_option,
    id_argument,
    json_option,
    note,
    optional_id,
    say_json,
)
from kon.cli.session import budget_flags, finish, limit_flags, run_flags, run_options, text_from
from kon.cli.status import print_status
from kon.errors import KonError
from kon.text.strings import MAX_FILE, MAX_TASK

_seat = click.option("--seat", metavar="NAME", help="Whose turn, where several are awaited.")


@click.command()
@id_argument
@click.argument("text")
@by_option
@commit_option
@limit_flags
def steer(
    name: str, text: str, by: str | None, commit: bool | None, as_json: bool, **run: Any
) -> None:
    """Say what only you know. It binds every later turn.

    An existing plan is revised to follow it. TEXT may be - for stdin.
    """
    debate = locate(open_repo(), name, commit).debate()
    with run_options(as_json, **run) as options:
        if text == "-":
            text = text_from("-", MAX_TASK)
        if not turns.steer(debate.store, text, options, by):
            note("The debate is running. It takes your direction after the present turn.")
        finish(debate, options, as_json)


@click.command("next")
@optional_id
@_seat
@json_option
def next_turn(name: str | None, seat: str | None, as_json: bool) -> None:
    """Print a seat's full prompt, with the form of the answer."""
    subject = locate(open_repo(), name)
    turn = subject.next(seat)
    answer(as_json, turn, turn["prompt"])
    if not as_json:
        flags = f"--seat {shlex.quote(turn['seat'])} [--by NAME]"
        note(f"\nAnswer with: kon submit {shlex.quote(subject.in_turn.handle)} FILE {flags}")


@click.command()
@id_argument
@click.argument("file", metavar="FILE|-")
@_seat
@by_option
@commit_option
@limit_flags
def submit(
    name: str,
    file: str,
    seat: str | None,
    by: str | None,
    commit: bool | None,
    as_json: bool,
    **run: Any,
) -> None:
    """Take a seat's turn by hand. A refused turn changes nothing."""
    subject = locate(open_repo(), name, commit)
    try:
        with run_options(as_json, **run) as options:
            subject.submit(text_from(file, MAX_FILE), options, seat, by)
            finish(subject, options, as_json)
    except turns.TurnRefused as refusal:
        if as_json:
            say_json({"findings": [finding.to_json() for finding in refusal.findings]})
        raise


@click.command()
@optional_id
@click.option("--model", metavar="SEAT", help="Take over the remaining turns.")
@click.option("--trust-seats", is_flag=True, help="Run the agents or local models that it names.")
@click.option(
    "--skip-unavailable", is_flag=True, help="Let a panel go on without a seat that is still down."
)
@click.option("--pause", is_flag=True, help="Stop after the exploration.")
@commit_option
@budget_flags
@run_flags
def resume(
    name: str | None,
    model: str | None,
    trust_seats: bool,
    commit: bool | None,
    as_json: bool,
    **run: Any,
) -> None:
    """Go on from wherever a debate stopped.

    It commits what was saved, pays for no reply twice, and during a merge or a rebase resolves a
    conflict in the record.
    """
    repo = open_repo()
    if resolved := resolve_conflicts(repo, name):
        note("\n".join(resolved.notes))
        print_status(locate(repo, resolved.path), as_json)
        return
    subject = locate(repo, name, commit)
    with run_options(as_json, **run) as options:
        subject.resume(options, model, trust_seats)
        finish(subject, options, as_json)


@click.command()
@optional_id
@click.option("--wait", is_flag=True, help="First wait until no process is running it.")
@json_option
def status(name: str | None, wait: bool, as_json: bool) -> None:
    """Say where a debate or an ADR stands, and what comes next."""
    subject = locate(open_repo(), name)
    if wait:
        subject.wait()
    report = print_status(subject, as_json)
    if wait and report["error"]:
        raise KonError("The run stopped before its end.")


@click.command()
@optional_id
@click.option("--discard", "drop", is_flag=True, help="Remove one that failed before any turn.")
@json_option
def cancel(name: str | None, drop: bool, as_json: bool) -> None:
    """Stop a running debate. `kon resume` can go on with it."""
    subject = locate(open_repo(), name)
    if drop:
        report = {"id": subject.in_turn.record.id, "discarded": True}
        answer(as_json, report, f"Discarded {subject.discard()}.")
        return
    note("Stopped." if subject.cancel() else "No process is running this debate.")
    print_status(subject, as_json)
