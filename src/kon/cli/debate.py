"""The commands that start a debate: design, decide, triad and debate.

Each flag that is not about this run alone fills the `Motion` field of the same name.
"""

from dataclasses import asdict, replace
from typing import Any

import click

from kon.api import drafting, open_repo, turns
from kon.api.subject import Debate, locate
from kon.cli.output import (
    command,
    flags,
    interactive,
    may_ask,
    note,
    option,
    repeated,
    say,
    say_json,
    say_markdown,
    switch,
    wants_json,
)
from kon.cli.session import (
    budget_flags,
    dry_run_flag,
    finish,
    money,
    run_flags,
    run_options,
    text_from,
)
from kon.errors import UsageError
from kon.text.strings import MAX_TASK

# What they all share: the common flags, the questions, and the dry run.

start_flags = flags(
    option("--model", "SEAT", "Fills every seat not otherwise set (or KON_MODEL)."),
    click.option(
        "--effort", type=click.Choice(drafting.EFFORTS), help="How hard every seat thinks."
    ),
    option("--file", "FILE", "Read the text from a file, or from stdin with -."),
    repeated("--context", "FILE", "Add notes or an uncommitted file."),
    repeated("--path", "DIR", "Show seats only this folder.", "paths"),
    repeated("--supersedes", "ID", "A record or ADR that this replaces."),
    option("--id", "ID", "Name the record yourself."),
    option("--ref", "TICKET", "Add a ticket to each commit's message."),
    switch("--branch", "Commit on a new branch, kon/ID."),
    switch("--no-commit", "Only write the files."),
    dry_run_flag,
    run_flags,
)


def start_command(
    protocol: str,
    *,
    task: str | None,
    file: str | None,
    no_commit: bool,
    dry_run: bool,
    background: bool,
    max_cost: float | None,
    timeout: float | None,
    reuse: bool = False,
    fresh: bool = False,
    **motion_fields: Any,
) -> None:
    """Start a debate from the values of `start_flags` and of the command's own flags."""
    if reuse and fresh:
        raise UsageError("Give --reuse or --fresh, not both.")
    repo = open_repo()
    plan = motion_fields.get("plan")
    if plan == "-":
        if "-" in (task, file):
            raise UsageError("Only one of the task and --plan can come from stdin.")
        motion_fields.update(plan=None, plan_text=text_from("-", drafting.MAX_CONTEXT))
    if file and task is not None:
        raise UsageError("Give the text or --file, not both.")
    # With no task, a plan's title is the task, and otherwise stdin is if that is piped.
    if file or task == "-" or (task is None and not plan and not interactive()):
        task = text_from(file or "-", MAX_TASK)
    motion = drafting.Motion(task or "", protocol, commit=not no_commit, **motion_fields)
    drafted = drafting.Draft(repo, motion)
    if dry_run:
        print_dry_run(drafted.dry_run())
        return
    options = run_options(background=background, max_cost=max_cost, timeout=timeout)
    asks = may_ask() and not motion.yolo
    earlier = None if fresh or motion.supersedes else drafted.similar_plan()
    if earlier and _wants_reuse(earlier.id, earlier.status, reuse, asks):
        debate = locate(repo, earlier.path).debate()
        if earlier.status != "accepted":
            # Its settings stand, so the motion's apply to this run only.
            turns.take_over(debate.store, motion.model)
            turns.resume(debate.store, replace(options, yolo=motion.yolo, pause=motion.pause))
        elif not wants_json():
            say_markdown(debate.handoff()["brief"])
            return
    else:
        store = drafted.open(options, lambda text: asks and click.confirm(text, True, err=True))
        models = ", ".join(dict.fromkeys(seat.model for seat in store.record.settings.seats))
        note(f"Starting {protocol} {store.record.id} with {models}")
        turns.resume(store, options)
        debate = Debate(store)
    finish(debate, options)


def _wants_reuse(name: str, status: str, always: bool, asks: bool) -> bool:
    """Whether to go on with an earlier plan for much the same task, and start nothing."""
    note(f"There is a plan for much the same task: {name} ({status}).")
    if always or (asks and click.confirm("Reuse this plan?", err=True)):
        return True
    note("Starting afresh." if asks else "Starting afresh. --reuse would go on with that one.")
    return False


def print_dry_run(plan: drafting.DryRun) -> None:
    """Print the calls that a run would make, the files that it would send, and its cost."""
    more = "A seat may also be sent files that the plan or an earlier turn names."
    if wants_json():
        calls = list(map(asdict, plan.calls))
        say_json({"calls": calls, "files": plan.files, "note": more, "cost": plan.cost})
        return
    if not plan.calls:
        say("There is nothing to ask, so there would be no call.")
        return
    say("Calls:")
    turn_width = max(len(call.turn) for call in plan.calls)
    seat_width = max(len(call.seat) for call in plan.calls)
    for call in plan.calls:
        size = f"~{call.tokens_in:,} tokens in"
        say(f"  {call.turn:<{turn_width}}  {call.seat:<{seat_width}}  {call.model}  {size}")
    say(
        "\nFiles sent as excerpts (a model with tools may read other tracked files):",
        *(f"  {path}" for path in plan.files or ["none"]),
        more,
        f"\nLikely cost: {money(plan.cost)}, before re-asks and tool calls.",
    )


# The commands.

WHEN = (
    "A debate costs three to six single answers. Skip it if the choice can be undone within an "
    "hour. Run it if the choice will outlive today's work."
)
_judge = option("--judge", "SEAT", "Who plays the Architect.")
_question = click.argument("task", metavar="[QUESTION]", required=False)


@command(epilog=WHEN)
@click.argument("task", required=False)
@option("--plan", "FILE", "Challenge this document as it is; - reads stdin.")
@switch("--deep", "Two rounds of challenges, not one.")
@option("--planner", "SEAT", "Who plays Mugi, who plans and responds.")
@option("--challenger", "SEAT", "Who plays Azusa, who explores and challenges.")
@switch("--pause", "Stop after the exploration, to answer its questions.")
@switch("--reuse", "Go on with an existing plan for the same task.")
@switch("--fresh", "Start anew, even if there is such a plan.")
@start_flags
def design(**given: Any) -> None:
    """Plan a change, and have the plan challenged.

    Azusa explores the code, Mugi drafts a plan, Azusa challenges it, and Mugi answers every
    challenge. Each turn is committed, and the last word is yours.

    With --plan, an RFC, a spec or an agent's plan is the first version, and its title is the
    default TASK. Its file is never changed: `kon diff` shows what to carry back.
    """
    start_command("design", **given)


@command(epilog=WHEN)
@_question
@repeated("--option", "NAME", "Two to four of these.", "options")
@repeated("--require", "TOPIC", "A topic that every paper must cover.")
@option("--words", None, "The limit for each paper.", default=600, show_default=True)
@_judge
@switch("--both-orders", "A second Architect reads the papers in reverse.")
@start_flags
def decide(**given: Any) -> None:
    """Choose between named options.

    Each option gets an advocate, who writes blind. An Architect reads the papers cold and rules.
    """
    start_command("decide", **given)


@command(epilog=WHEN)
@_question
@repeated("--lens", '"NAME: BRIEF"', "Two to four of these.", "lenses")
@_judge
@start_flags
def triad(**given: Any) -> None:
    """Design something new, from independent studies.

    Analysts study the system blind, each through one lens. An Architect writes a phased plan that
    answers every finding.
    """
    start_command("triad", **given)


@command(epilog=WHEN)
@_question
@repeated("--seat", "SEAT", "Two to eight of these.", "seats")
@option("--panel", "NAME", "A crew from the config, in place of --seat.")
@option("--rounds", "N", "2 by default. 1 gives independent answers.", type=int)
@switch("--converge", "End each turn in a verdict, and stop early if they agree.")
@repeated("--option", "NAME", "The verdicts to choose from.", "options")
@option("--judge", "SEAT", "Who sums up: a label or a seat. The first by default.")
@switch("--independent-judge", "Refuse a judge who also debates.")
@switch("--no-synthesis", "Nobody sums up.")
@switch("--carry-forward", "Send the whole transcript each round.")
@option("--role", "NAME", "A persona for every seat; `kon doctor` lists them.")
@budget_flags
@start_flags
def debate(no_synthesis: bool, **given: Any) -> None:
    """Let a panel of models argue a question out.

    \b
    A seat is PROVIDER[:MODEL], then any of these, joined by commas:
      label=NAME  stance=for|against|neutral  role=NAME  weight=N  parity  effort=LEVEL
    """
    start_command("debate", synthesis=not no_synthesis, **given)
