"""What the commands that run a debate share: their flags, questions and progress."""

import math
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from kon.api import conclude
from kon.api.background import in_own_process
from kon.api.drafting import read_input
from kon.api.subject import Subject
from kon.api.turns import ON_BUDGET, Ask, Listener, RunOptions, activity
from kon.cli.output import flags, interactive, json_option, note, say
from kon.cli.status import decision_lines, next_steps, print_status, summary, undecided
from kon.errors import UsageError
from kon.reports.model import DecisionReport
from kon.text.strings import plural, printable

if TYPE_CHECKING:
    from rich.progress import TaskID

# A run's progress on stderr: live at a terminal, and plain lines in a pipe.

_QUIET_SECONDS = 30


class Plain(Listener):
    """Prints each message as a line, for a pipe or a log. A long turn gets lines as it goes."""

    def __init__(self) -> None:
        self.last_line = time.monotonic()

    def wrote(self, ask: Ask, tokens: int) -> None:
        if time.monotonic() - self.last_line >= _QUIET_SECONDS:
            self.line(f"{activity(ask)}: {plural(tokens, 'token')} so far")

    def line(self, text: str) -> None:
        self.last_line = time.monotonic()
        note(text)


class Live(Listener):
    """Shows a spinner for each seat that is at work.

    The display is stopped between turns, where the user may be asked a question.
    """

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        self.rows: dict[str, TaskID] = {}
        self.display = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
            TextColumn("{task.fields[tokens]}", style="dim"),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )

    def began(self, ask: Ask) -> None:
        self.rows[ask.seat.name] = self.display.add_task(
            activity(ask), total=None, tokens="reading"
        )
        self.display.start()

    def wrote(self, ask: Ask, tokens: int) -> None:
        if ask.seat.name in self.rows:
            self.display.update(self.rows[ask.seat.name], tokens=f"{tokens:,} tokens")

    def ended(self, ask: Ask) -> None:
        self.display.remove_task(self.rows.pop(ask.seat.name))
        if not self.rows:
            self.display.stop()

    def line(self, text: str) -> None:
        self.display.console.print(printable(text), markup=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_listener() -> Iterator[Listener]:
    """Yield the listener that suits stderr, and clear its display afterwards."""
    if not sys.stderr.isatty():
        yield Plain()
        return
    live = Live()
    try:
        yield live
    finally:
        if live.rows:
            live.display.stop()


# The flags of a run, and the options that they give.


class Amount(click.ParamType[float]):
    """A finite number above 0, such as dollars or seconds."""

    name = "number"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = click.FLOAT.convert(value, param, ctx)
        if not 0 < number < math.inf:
            self.fail(f"{value} is not a number above 0.", param, ctx)
        return number


limit_flags = flags(
    click.option(
        "--max-cost", type=Amount(), metavar="USD", help="Stop this run before it could pass this."
    ),
    click.option("--timeout", type=Amount(), metavar="S", help="The longest wait for one reply."),
    json_option,
)
budget_flags = flags(
    click.option(
        "--time-budget", type=Amount(), metavar="S", help="The time for a panel's rounds."
    ),
    click.option(
        "--on-budget",
        type=click.Choice(ON_BUDGET),
        help="At the deadline: close with what came, leave the debate open, or run on.",
    ),
)
dry_run_flag = click.option(
    "--dry-run", is_flag=True, help="Show the calls, the files sent and the likely cost."
)
background_flag = click.option("--background", is_flag=True, help="Print the ID and detach.")
run_flags = flags(
    click.option("--yolo", is_flag=True, help="Take the defaults and accept, with no review."),
    background_flag,
    limit_flags,
)


def text_from(name: str, limit: int) -> str:
    """A file's text, or stdin's for `-`."""
    if name != "-":
        return read_input(name, None, limit)
    if sys.stdin is None:  # it was closed
        return ""
    return read_input("stdin", sys.stdin.buffer.read(limit + 1), limit)


@contextmanager
def run_options(as_json: bool, **given: Any) -> Iterator[RunOptions]:
    """The options that a command's flags give, with progress on stderr and signals handled."""
    with progress_listener() as listener:
        interview = _interview if interactive() and not as_json else None
        yield in_own_process(listener, interview=interview, **given)


# The end of a run, and the questions that it asks at a terminal.


def finish(subject: Subject, options: RunOptions, as_json: bool) -> None:
    """Say where a run has left the debate. At a terminal, first ask whether to accept it."""
    if options.background and not as_json:
        say(subject.in_turn.record.id)
        return
    while interactive() and not as_json:
        report = subject.status()
        if report["status"] != "proposed" or "verification" in report:
            break
        say("\n".join(["", *summary(report), ""]))
        if not _decide(subject, replace(options, yolo=False), undecided(report)):
            say("\n".join(next_steps(subject, report)))
            return
    if not as_json and sys.stderr.isatty():
        note("")
    print_status(subject, as_json)


def _ask(prompt: str) -> str:
    return str(click.prompt(printable(prompt), "", show_default=False, err=True)).strip()


def _interview(questions: Sequence[str]) -> str:
    """Ask a seat's open questions. Return those that were answered, each with its answer."""
    note("\nThe code does not answer these. Enter skips one.")
    answered = []
    # asyncio defers Ctrl-C to its next turn, which a prompt that blocks would never reach.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for question in questions:
            if answer := _ask(f"\n{question}\nAnswer"):
                answered.append(f"{question}\n**Answer:** {answer}")
    finally:
        signal.signal(signal.SIGINT, previous)
    return "\n\n".join(answered)


def _decide(subject: Subject, options: RunOptions, left: list[DecisionReport]) -> bool:
    """Ask the user to accept or reject a debate. Return False if they leave it for later."""
    debate = subject.debate().store
    go = "takes the defaults, `each` asks one by one" if left else "accepts"
    while word := _ask(f"`go` {go}, `reject` rejects, Enter leaves it").lower():
        try:
            if word == "reject":
                conclude.reject(debate, _ask("Why"))
                return True
            if word in ("go", "each"):
                asked = [each for each in left if word == "each" or not each["default"]]
                conclude.approve(debate, options, _choices(asked), "terminal")
                return True
        except UsageError as error:
            note(str(error))
    return False


def _choices(decisions: Sequence[DecisionReport]) -> dict[str, str]:
    """Ask for each decision. Return the answers by ID, without those left at their default."""
    choices = {}
    for decision in decisions:
        note("\n".join(decision_lines(decision)))
        prompt = "A number, or your own words"
        if decision["default"]:
            prompt += " (Enter for the default)"
        if answer := _ask(prompt):
            choices[decision["id"]] = answer
    return choices
