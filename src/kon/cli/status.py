"""Where a debate, an ADR or a verification stands, and the command that comes next."""

from collections.abc import Iterator
from itertools import zip_longest

from kon.api.subject import Subject
from kon.cli.output import Screen, say, say_json
from kon.reports.debate import StatusReport, TokenCounts, challenge_noun
from kon.reports.model import DecisionReport, build_lines, tally
from kon.text.strings import plural, shorten


def print_status(subject: Subject, as_json: bool) -> StatusReport:
    """Print where a subject stands, and return its report."""
    report = subject.status()
    if as_json:
        say_json(report)
    else:
        say("\n".join(summary(report) + next_steps(subject, report)))
    return report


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
    lines = [heading]
    for label, text in _rows(report):
        lines.append(_wrapped(f"  {label:<11}", text))
    lines += commitment_lines(report)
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
    elif "verification" in report:
        yield from zip_longest(["Build"], build or [tally(report["commitments"])], fillvalue="")
        if path := report.get("verification"):
            yield "Verified", str(path)
    if "verification" in report:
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
    others = (f"{count} {verdict}" for verdict, count in counts.items() if verdict != "accepted")
    return ", ".join([f"{counts.get('accepted', 0)}/{sum(counts.values())} accepted", *others])


def _wrapped(label: str, text: str) -> str:
    """At a terminal, wrap a long text under itself. A path or an ID is never split."""
    return label + Screen().wrap(text, len(label))


def commitment_lines(report: StatusReport) -> list[str]:
    """What an imported document would commit to, after a blank line. Empty once it is approved."""
    lines = [_wrapped(f"  {c['id']:<3} ", c["text"]) for c in report["proposed_commitments"]]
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
    lines = [_wrapped(f"  {decision['id']}  ", question)]
    for number, option in enumerate(decision["options"], 1):
        line = f"      {number}. {option}"
        if option == decision["default"]:
            line += " (default)"
        lines.append(line)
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
