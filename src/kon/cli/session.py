"""What the commands that run a debate share: their flags, progress, questions and status."""

import math
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import click

from kon.api import review
from kon.api.drafting import ON_BUDGET, read_input
from kon.api.subject import Subject
from kon.api.turns import Ask, Listener, RunOptions, activity, in_own_process
from kon.cli.output import flags, may_ask, note, option, say, say_json, switch, wants_json, wrapped
from kon.errors import UsageError
from kon.reports.debate import StatusReport, TokenCounts, challenge_noun
from kon.reports.model import DecisionReport, build_lines, tally
from kon.text.strings import count_verdicts, plural, printable, shorten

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
        from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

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
        click.get_current_context().call_on_close(self.display.live.stop)  # if a run is cut short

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


# The flags of a run, and the options that they give.


def amount(value: str) -> float:
    """Read a finite number above 0, such as dollars or seconds."""
    number: float = click.FLOAT(value)
    if not 0 < number < math.inf:
        raise click.BadParameter(f"{value} is not a number above 0.")
    return number


limit_flags = flags(
    option("--max-cost", "USD", "Stop this run before it could pass this.", type=amount),
    option("--timeout", "S", "The longest wait for one reply.", type=amount),
)
budget_flags = flags(
    option("--time-budget", "S", "The time for a panel's rounds.", type=amount),
    click.option(
        "--on-budget",
        type=click.Choice(ON_BUDGET),
        help="At the deadline: close with what came, leave the debate open, or run on.",
    ),
)
dry_run_flag = switch("--dry-run", "Show the calls, the files sent and the likely cost.")
background_flag = switch("--background", "Print the ID and detach.")
run_flags = flags(
    switch("--yolo", "Take the defaults and accept, with no review."),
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


def run_options(**given: Any) -> RunOptions:
    """The options that a command's flags give, with progress on stderr and signals handled."""
    listener = Live() if sys.stderr.isatty() else Plain()
    return in_own_process(listener=listener, interview=_interview if may_ask() else None, **given)


# The end of a run, and the questions that it asks at a terminal.


def finish(subject: Subject, options: RunOptions) -> None:
    """Say where a run has left the debate. At a terminal, first ask whether to accept it."""
    if options.background and not wants_json():
        say(subject.in_turn.record.id)
        return
    while may_ask():
        report = subject.status()
        if report["status"] != "proposed" or "verification" in report:
            break
        say("", *summary(report), "")
        if not _decide(subject, replace(options, yolo=False), undecided(report)):
            say(*next_steps(subject, report))
            return
    if not wants_json() and sys.stderr.isatty():
        note("")
    print_status(subject)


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
                review.reject(debate, _ask("Why"))
                return True
            if word in ("go", "each"):
                asked = [each for each in left if word == "each" or not each["default"]]
                review.approve(debate, options, _choices(asked), "terminal")
                return True
        except UsageError as error:
            note(str(error))
    return False


def _choices(decisions: Sequence[DecisionReport]) -> dict[str, str]:
    """Ask for each decision. Return the answers by ID, without those left at their default."""
    choices = {}
    for decision in decisions:
        note(*decision_lines(decision))
        prompt = "A number, or your own words"
        if decision["default"]:
            prompt += " (Enter for the default)"
        if answer := _ask(prompt):
            choices[decision["id"]] = answer
    return choices


# Where a debate, an ADR or a verification stands, and the command that comes next.


def print_status(subject: Subject) -> StatusReport:
    """Print where a subject stands, and return its report."""
    report = subject.status()
    if wants_json():
        say_json(report)
    else:
        say(status_text(subject, report))
    return report


def status_text(subject: Subject, report: StatusReport) -> str:
    """The summary, and then the next steps."""
    return "\n".join(summary(report) + next_steps(subject, report))


def next_steps(subject: Subject, report: StatusReport) -> list[str]:
    """The lines that say which command comes next, after a blank one. Empty if none does."""
    lines = subject.next_steps(report)
    if report["error"] and not (report["running"] or report["uncommitted"]):
        lines.insert(0, f"The last run stopped: {report['error']}")
    return lines and ["", *lines]


def summary(report: StatusReport) -> list[str]:
    """The lines that give a debate's status, its result, and what is left to decide."""
    heading = f"{report['id']}: {report['status']}"
    if report["running"]:
        heading += " (running)"
    rows = (_labelled(f"  {label:<11}", text) for label, text in _rows(report))
    lines = [heading, *rows, *commitment_lines(report)]
    if report["status"] == "proposed" and undecided(report):
        lines += ["", "Yours to decide:"]
        for decision in undecided(report):
            lines += decision_lines(decision)
    return lines


def _rows(report: StatusReport) -> Iterator[tuple[str, str]]:
    """Yield the summary's labels, each with its text. A verification tells only of the build."""
    build = build_lines(report["commitments"])
    if report.get("unaffected"):
        yield "Review", "unaffected by this branch, so nothing is recorded"
        return
    if "verification" in report:
        yield from zip_longest(["Build"], build or [tally(report["commitments"])], fillvalue="")
        if path := report.get("verification"):
            yield "Verified", str(path)
        return
    if report["outcome"]:
        yield "Outcome", ", ".join(filter(None, [report["outcome"], report["verdict"]]))
    if report["conclusion"] and report["status"] != "open":
        label = "Goal" if report["plan"] else "Result"
        yield label, shorten(report["conclusion"], 300)
    if report["challenges"]:
        yield f"{challenge_noun(report['protocol'])}s", _verdicts(report["challenges"])
    for seat, cause in report["absent"].items():
        yield "Absent", f"{seat}: {shorten(cause, 300)}"
    if report["unchallenged"]:
        versions = ", ".join(f"v{number}" for number in report["unchallenged"])
        yield "Note", f"plan {versions} went unchallenged"
    for number, line in enumerate(build):
        yield "" if number else "Build", line
    yield "Record", report["path"]
    if report["plan"]:
        yield "Plan", report["plan"]
    if report["calls"]:
        used = [plural(report["calls"], "call"), _tokens(report["tokens"]), money(report["cost"])]
        yield "Used", ", ".join(used)


def _verdicts(counts: dict[str, int]) -> str:
    if list(counts) == ["unanswered"]:
        return f"{counts['unanswered']} to answer"
    return count_verdicts(counts)


def _labelled(label: str, text: str) -> str:
    """At a terminal, wrap a long text under itself. A path or an ID is never split."""
    return label + wrapped(text, len(label))


def commitment_lines(report: StatusReport) -> list[str]:
    """What an imported document would commit to, after a blank line. Empty once it is approved."""
    lines = [_labelled(f"  {c['id']:<3} ", c["text"]) for c in report["proposed_commitments"]]
    title = "Approving commits the code to these. To correct them, see `kon amend --help`."
    return lines and ["", title, *lines]


def undecided(report: StatusReport) -> list[DecisionReport]:
    """The questions that no person has answered."""
    return [decision for decision in report["decisions"] if not decision["chosen"]]


def decision_lines(decision: DecisionReport) -> list[str]:
    """A question, and its numbered options."""
    question = decision["question"]
    if not decision["default"]:
        question += " (no default)"
    lines = [_labelled(f"  {decision['id']}  ", question)]
    for number, choice in enumerate(decision["options"], 1):
        mark = " (default)" if choice == decision["default"] else ""
        lines.append(f"      {number}. {choice}{mark}")
    return lines


def _tokens(tokens: TokenCounts | None) -> str:
    if tokens is None:
        return "tokens not reported"
    text = f"{tokens['in']:,} tokens in"
    if tokens["cached"]:
        text += f" ({tokens['cached']:,} cached)"
    return f"{text}, {tokens['out']:,} out"


def money(usd: float | None) -> str:
    """A cost in words or in dollars and cents."""
    if usd is None:
        return "cost unknown"
    if usd == 0:
        return "no charge"
    if usd >= 0.01:
        return f"${usd:.2f}"
    return "under $0.01"
