"""Where a debate, an ADR or a verification stands, and the command that comes next."""

import shlex
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator

from kon import protocols
from kon.api import verify
from kon.api.debates import status
from kon.api.lookup import is_begun
from kon.api.verify import VerificationReport
from kon.cli.output import say, say_json
from kon.proof import WAYS, ways_to_answer
from kon.protocols.base import count_verdicts
from kon.protocols.people import open_questions
from kon.record.model import Record
from kon.reports.debate import StatusReport, TokenCounts, Usage, challenge_noun
from kon.reports.model import OWED, BuildReport, DecisionReport, build_lines, tally
from kon.runner.pool import effective_seat
from kon.storage.debate import DebateStore
from kon.storage.repo import Repo
from kon.text.strings import plural, shorten
from kon.verifying.store import VerificationStore

_KINDS_WITH_ROUNDS = ("argument", "challenges", "responses")


def print_status(debate: DebateStore, as_json: bool, report: StatusReport | None = None) -> None:
    """Print where a debate stands. Give `report` if it is at hand already."""
    report = report or status(debate)
    if as_json:
        say_json(report)
    else:
        say("\n".join([*summary(report), *next_steps(debate, report)]))


def print_adr_status(repo: Repo, report: StatusReport, as_json: bool) -> None:
    """Print where an ADR stands."""
    if as_json:
        say_json(report)
    else:
        say("\n".join([*summary(report), *next_to_build(repo, report["id"], report)]))


def summary(report: StatusReport) -> list[str]:
    """The lines that give a debate's status, its result, and what is left to decide."""
    heading = f"{report['id']}: {report['status']}"
    if report["running"]:
        heading += " (running)"
    lines = [heading]
    for label, text in _rows(report):
        lines.append(_wrapped(f"  {label:<11}", text))
    if report["status"] == "proposed" and undecided(report):
        lines += ["", "Yours to decide:"]
        for decision in undecided(report):
            lines += decision_lines(decision)
    return lines


def _rows(report: StatusReport) -> Iterator[tuple[str, str]]:
    """Yield the summary's labels, each with its text."""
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
    for number, line in enumerate(build_lines(report["commitments"])):
        yield "" if number else "Build", line
    yield "Record", report["path"]
    if report["plan"]:
        yield "Plan", report["plan"]
    if report["calls"]:
        yield "Used", _usage(report)


def _verdicts(counts: dict[str, int]) -> str:
    if list(counts) == ["unanswered"]:
        return f"{counts['unanswered']} to answer"
    return count_verdicts(list(Counter(counts).elements()))


def _wrapped(label: str, text: str) -> str:
    """At a terminal, wrap a long text under itself. A path or an ID is never split."""
    if not sys.stdout.isatty():
        return label + text
    return textwrap.fill(
        text,
        width=min(shutil.get_terminal_size().columns, 100),
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_long_words=False,
        break_on_hyphens=False,
    )


def undecided(report: StatusReport) -> list[DecisionReport]:
    """The questions that no person has answered."""
    return [decision for decision in report["decisions"] if not decision["chosen"]]


def decision_lines(decision: DecisionReport) -> list[str]:
    """A question, and its numbered options."""
    question = decision["question"]
    if not decision["default"]:
        question += " (no default)"
    lines = [_wrapped(f"  {decision['id']}  ", question)]
    for number, option in enumerate(decision["options"], 1):
        line = f"      {number}. {option}"
        if option == decision["default"]:
            line += " (default)"
        lines.append(line)
    return lines


def _usage(usage: Usage) -> str:
    return f"{plural(usage['calls'], 'call')}, {_tokens(usage['tokens'])}, {money(usage['cost'])}"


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


def next_steps(debate: DebateStore, report: StatusReport) -> list[str]:
    """The lines that say which command comes next, after a blank one. Empty if none does."""
    name = report["id"]
    is_settled = not (report["running"] or report["uncommitted"])
    if report["status"] == "accepted" and is_settled:
        return next_to_build(debate.repo, name, report)
    if debate.record.typed or report["status"] in ("rejected", "superseded"):
        return []
    if report["running"]:
        return ["", f"Next: kon status {name} --wait"]
    if report["uncommitted"]:
        return ["", f"The last turn is saved, not committed. Next: kon resume {name}"]
    if report["status"] == "proposed":
        approve = f"kon approve {name}"
        for decision in undecided(report):
            if not decision["default"]:
                approve += f" --choose {decision['id']}=N"
        return ["", f"Next: {approve}", f"  or: kon reject {name} -m WHY"]
    lines = [""]
    if report["error"]:
        lines.append(f"The last run stopped: {report['error']}")
    return [*lines, *_exploration_questions(debate.record), *_next_turn(debate)]


def next_to_build(repo: Repo, name: str, report: BuildReport) -> list[str]:
    """The lines that lead from `handoff` to `verify`, and to each gap's answer, after a blank."""
    states = {each["id"]: each["state"] for each in report["commitments"]}
    if gaps := [commitment for commitment, state in states.items() if state in OWED]:
        return ["", WAYS, *(f"  {way}" for way in ways_to_answer(name, gaps))]
    if report["build"] != "unverified":
        return []
    quoted = shlex.quote(name)
    if set(states.values()) != {"unverified"} or is_begun(repo, name):
        return ["", f"Next: kon verify {quoted}"]
    return ["", f"Next: kon handoff {quoted}", f"Then: kon verify {quoted}"]


def _exploration_questions(record: Record) -> list[str]:
    """If the debate stopped after its exploration, the lines that list what that left open."""
    questions = [f"  {question}" for question in open_questions(record)]
    if not questions:
        return []
    return [f'Open questions (answer with `kon steer {record.id} "…"`):', *questions, ""]


def _next_turn(debate: DebateStore) -> list[str]:
    """The lines that say whose turn it is in an open debate, and how to have it taken."""
    record = debate.record
    resume = f"Next: kon resume {record.id}"
    asks = protocols.waiting(record)
    if not asks:
        return [resume]
    waiting = "Waiting for " + ", ".join(ask.seat.name for ask in asks)
    if asks[0].kind in _KINDS_WITH_ROUNDS:
        waiting += f", in round {asks[0].number}"
    if not all(effective_seat(debate, ask.seat).manual for ask in asks):
        return [f"{waiting}.", resume]
    seat = ""
    if not protocols.protocol_of(record).one_seat_at_a_time:
        seat = f" --seat {shlex.quote(asks[0].seat.name)}"
    return [
        f"{waiting}.",
        f"Next: kon next {record.id}{seat}",
        f"Then: kon submit {record.id} FILE{seat}",
    ]


def print_verification(store: VerificationStore, as_json: bool) -> None:
    """Print a decision's commitments, with each gap and the ways to answer it."""
    report = verify.verification_report(store)
    if as_json:
        say_json(report)
    else:
        say("\n".join(verification_lines(store, report)))


def verification_lines(store: VerificationStore, report: VerificationReport) -> list[str]:
    """The lines that count a decision's commitments, list its gaps, and say what to do."""
    counts, *gaps = build_lines(report["commitments"]) or [tally(report["commitments"])]
    lines = [f"{report['id']}: {report['status']}", f"  {'Build':<11}{counts}"]
    lines += [f"  {'':<11}{gap}" for gap in gaps]
    if report["verification"]:
        lines.append(f"  {'Verified':<11}{report['verification']}")
    if following := _next_for_verifier(store):
        return [*lines, "", *following]
    return lines + next_to_build(store.repo, report["id"], report)


def _next_for_verifier(store: VerificationStore) -> list[str]:
    """The lines that say how an unfinished verification goes on. Empty if it is finished."""
    doing = verify.run_state(store)
    name = shlex.quote(store.handle)
    if doing["running"]:
        return [f"The Verifier is running. Next: kon status {name} --wait"]
    if doing["uncommitted"]:
        return [f"The last turn is saved, not committed. Next: {store.resume_command}"]
    asks = protocols.waiting(store.record)
    if not asks:
        return []
    lines = [f"Waiting for the Verifier, on {', '.join(each.id for each in asks[0].commitments)}."]
    if doing["error"]:
        lines.append(f"The last run stopped: {doing['error']}")
    if effective_seat(store, asks[0].seat).manual:
        return [*lines, f"Next: kon next {name}", f"Then: kon submit {name} FILE"]
    return [*lines, f"Next: {store.resume_command}", f"  or: kon cancel {name} --discard"]
