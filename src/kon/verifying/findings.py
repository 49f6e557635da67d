"""What `kon check` says of a decision: each finding, its severity and the command to settle it."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from kon.history.branch import Branch
from kon.index.entry import Entry
from kon.proof import GAPS, Commitment
from kon.proof.base import Result
from kon.record.finding import Finding, Severity
from kon.reports.model import commitment_report, verdict
from kon.text.quotes import Place
from kon.text.strings import one_line, shorten, shorten_with_code
from kon.verifying import DecisionBuild

_MOST_QUOTES = 3

# For each level of a result, the worst first: its rule, its severity on a branch, and its words.
_LEVELS: dict[str, tuple[str, Severity, str]] = {
    "broken": ("rule-broken", "error", "{says}. That breaks the rule which"),
    "gone": ("commitment-undone", "error", "This removes {code}, which"),
    "edited": ("commitment-undone", "warning", "This changes {code}, which"),
    "touched": ("commitment-touched", "notice", "{says}. That touches the code which"),
}


def changes(build: DecisionBuild, branch: Branch | None, strict: bool) -> Iterator[Finding]:
    """Yield what the code does to the proofs. `strict` makes the warnings errors."""
    for commitment, results in build.changes.items():
        for group in _grouped(results):
            chief = group[0]
            rule, severity, words = _LEVELS[chief.level]
            if severity == "warning" or not branch:
                severity = "error" if strict else "warning"
            quotes = list(dict.fromkeys(f"`{shorten(each.code, 100)}`" for each in group))
            if len(quotes) > _MOST_QUOTES:
                quotes[_MOST_QUOTES:] = ["more"]
            if not chief.code:
                words = _LEVELS["touched"][2]
            lead = words.format(says=chief.says, code=" and ".join(quotes))
            role = "answered" if commitment.objection else "built"
            advice = _verify(build.entry, branch)
            if chief.level == "broken":
                advice = _waive(build.entry, commitment)
            text = message(f"{lead} {role} {described(commitment)}", build.entry, advice)
            yield Finding(rule, text, chief.place.first or 1, chief.place.path, severity)


def _grouped(results: Sequence[Result]) -> list[list[Result]]:
    """One group for each breach, and for each level in a file. A notice comes only alone."""
    groups = defaultdict(list)
    for each in sorted(results, key=lambda each: (list(_LEVELS).index(each.level), each.place)):
        if not each.holds or all(other.holds for other in results):
            groups[each.level, each.place if each.level == "broken" else each.place.path] += [each]
    return list(groups.values())


def gaps(build: DecisionBuild, branch: Branch | None, strict: bool) -> Iterator[Finding]:
    """Yield the gaps: on a branch, those that it records, or all if it says that it builds them."""
    entry = build.entry
    usual: Severity = "error" if strict else "warning"
    for gap in build.standings:
        commitment = gap.commitment
        if gap.state in GAPS and (not branch or build.is_named or commitment in build.at_base):
            severity = usual
            if commitment in build.caused:
                severity = "error"
            elif branch and gap.state == "missing":
                severity = "warning"  # a plan may take several pull requests
            place = build.caused.get(commitment, Place(build.verification, gap.answer.line))
            sentence = f"{described(commitment)}, {verdict(commitment_report(gap))}"
            text = message(sentence, entry, _waive(entry, commitment))
            yield Finding("unbuilt", text, place.first or 1, place.path, severity)
    unverified = [each.commitment.id for each in build.standings if each.state == "unverified"]
    if unverified and build.is_named:
        sentence = f"This branch builds a decision, and leaves {', '.join(unverified)} unverified"
        text = message(sentence, entry, _verify(entry, branch))
        yield Finding("unbuilt", text, 1, entry.file, usual)


def described(commitment: Commitment) -> str:
    """Its ID and its words, after the objection behind it if there is one."""
    if commitment.objection in commitment.text:
        return commitment.named
    return f"{commitment.named} ({shorten_with_code(commitment.text, 200).rstrip('.')})"


def message(sentence: str, entry: Entry, advice: str) -> str:
    """A finding's message: what happened and to which decision, and under that what to do."""
    decision = f'The decision is {entry.id}, "{shorten(entry.title, 120)}".'
    return f"{one_line(sentence).rstrip('.')}. {decision}\n  {advice}"


def _verify(entry: Entry, branch: Branch | None) -> str:
    base = ["--base", branch.ref] if branch else []
    return f"To have it verified: {shlex.join(['kon', 'verify', entry.id, *base])}"


def _waive(entry: Entry, commitment: Commitment) -> str:
    return f"If that is meant: kon waive {shlex.quote(entry.id)} {commitment.id} -m WHY"
