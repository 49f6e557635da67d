"""The commands for a debate under way: steer, next, submit, resume, status and cancel."""

import shlex
from typing import Any

import click

from kon.api import adrs, background, debates, turns, verify
from kon.api.debates import discard, locate
from kon.api.resolve import resolve_conflicts
from kon.api.verify import locate_turn
from kon.cli.output import by_option, commit_option, json_option, note, say, say_json
from kon.cli.session import budget_flags, finish, limit_flags, run_flags, run_options, text_from
from kon.cli.status import print_adr_status, print_status, print_verification
from kon.errors import KonError
from kon.index.entry import Entry
from kon.storage.debate import DebateStore
from kon.storage.repo import Repo
from kon.text.strings import MAX_FILE, MAX_TASK
from kon.verifying.store import VerificationStore

_id = click.argument("name", metavar="ID")
_optional_id = click.argument("name", metavar="[ID]", required=False)
_seat = click.option("--seat", metavar="NAME", help="Whose turn, where several are awaited.")


@click.command()
@_id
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
    debate = locate(Repo(), name, commit)
    with run_options(as_json, **run) as options:
        if text == "-":
            text = text_from("-", MAX_TASK)
        if not turns.steer(debate, text, options, by):
            note("The debate is running. It takes your direction after the present turn.")
        finish(debate, options, as_json)


@click.command("next")
@_optional_id
@_seat
@json_option
def next_turn(name: str | None, seat: str | None, as_json: bool) -> None:
    """Print a seat's full prompt, with the form of the answer."""
    debate = locate_turn(Repo(), name)
    turn = turns.next_prompt(debate, seat)
    if as_json:
        say_json(turn)
        return
    say(turn["prompt"])
    flags = f"--seat {shlex.quote(turn['seat'])} [--by NAME]"
    note(f"\nAnswer with: kon submit {shlex.quote(debate.handle)} FILE {flags}")


@click.command()
@_id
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
    debate = locate_turn(Repo(), name, commit)
    try:
        with run_options(as_json, **run) as options:
            turns.submit(debate, text_from(file, MAX_FILE), options, seat, by)
            finish(debate, options, as_json)
    except turns.TurnRefused as refusal:
        if as_json:
            say_json({"findings": [finding.to_json() for finding in refusal.findings]})
        raise


@click.command()
@_optional_id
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
    repo = Repo()
    if resolved := resolve_conflicts(repo, name):
        for line in resolved.notes:
            note(line)
        _print(locate_turn(repo, resolved.path), as_json)
        return
    debate = locate_turn(repo, name, commit)
    if seat := turns.take_over(debate, model, trust_seats):
        note(f"{seat.model} takes over the remaining turns.")
    with run_options(as_json, **run) as options:
        turns.resume(debate, options)
        finish(debate, options, as_json)


@click.command()
@_optional_id
@click.option("--wait", is_flag=True, help="First wait until no process is running it.")
@json_option
def status(name: str | None, wait: bool, as_json: bool) -> None:
    """Say where a debate or an ADR stands, and what comes next."""
    if verification := verify.under_way(Repo(), name):
        _status_of_verification(verification, wait, as_json)
        return
    repo = Repo()
    debate = adrs.locate_either(repo, name)
    if isinstance(debate, Entry):
        print_adr_status(repo, adrs.status(repo, debate), as_json)
        return
    if wait:
        background.wait(debate)
    debates.require_readable(debate)
    facts = debates.status(debate)
    print_status(debate, as_json, facts)
    if wait and facts["error"]:
        raise KonError("The run stopped before the end of the debate.")


@click.command()
@_optional_id
@click.option("--discard", "drop", is_flag=True, help="Remove one that failed before any turn.")
@json_option
def cancel(name: str | None, drop: bool, as_json: bool) -> None:
    """Stop a running debate. `kon resume` can go on with it."""
    debate = locate_turn(Repo(), name)
    if drop:
        if isinstance(debate, VerificationStore):
            verify.discard(debate)
        else:
            discard(debate.repo, debate.path)
        if as_json:
            say_json({"id": debate.record.id, "discarded": True})
        elif isinstance(debate, VerificationStore):
            say(f"Discarded the unfinished verification of {debate.record.id}.")
        else:
            say(f"Discarded {debate.record.id}.")
        return
    if background.cancel(debate):
        note("Stopped.")
    else:
        note("No process is running this debate.")
    _print(debate, as_json)


def _print(debate: DebateStore, as_json: bool) -> None:
    if isinstance(debate, VerificationStore):
        print_verification(debate, as_json)
    else:
        print_status(debate, as_json)


def _status_of_verification(store: VerificationStore, wait: bool, as_json: bool) -> None:
    if wait:
        background.wait(store)
    print_verification(store, as_json)
    if wait and verify.run_state(store)["error"]:
        raise KonError("The run stopped before the end of the verification.")
