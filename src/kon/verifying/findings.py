"""What `kon check` says of a decision: each finding, its severity and the command to settle it."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from kon.history.branch import Branch
from kon.index.entry import Entry
from kon.proof import GAPS, Commitment
from kon.proof.base import FAILED, Result
from kon.record.finding import Finding, Severity
from kon.reports.model import commitment_report, verdict
from kon.text.quotes import Place
from kon.text.strings import one_line, shorten, shorten_with_code
from kon.verifying import DecisionBuild, handovers

_MOST_QUOTES = 3

# For each level of a result, the worst first: its rule, and its severity on a branch.
_LEVELS: dict[str, tuple[str, Severity]] = {
    "broken": ("rule-broken", "error"),
    "gone": ("commitment-undone", "error"),
    "edited": ("commitment-undone", "warning"),
    "touched": ("commitment-touched", "notice"),
}


def changes(build: DecisionBuild, branch: Branch | None, strict: bool) -> Iterator[Finding]:
    """Yield what the code does to the proofs. `strict` makes the warnings errors."""
    for commitment, result, sentence in told(build):
        rule, severity = _LEVELS[result.level]
        if severity == "warning" or not branch:
            severity = "error" if strict else "warning"
        advice = _verify(build.entry, branch)
        if result.level == "broken":
            advice = _waive(build.entry, commitment)
        text = _message(sentence, build.entry, advice)
        yield Finding(rule, text, result.place.first or 1, result.place.path, severity)


def told(build: DecisionBuild) -> Iterator[tuple[Commitment, Result, str]]:
    """Each of a build's changes in a sentence, with its chief result."""
    for commitment, results in build.changes.items():
        for group in _grouped(results):
            chief = group[0]
            verb = FAILED.get(chief.level, "touches")
            role = "answered" if commitment.objection else "built"
            quotes = list(dict.fromkeys(f"`{shorten(each.code, 100)}`" for each in group))
            if len(quotes) > _MOST_QUOTES:
                quotes[_MOST_QUOTES:] = ["more"]
            lead = f"This {verb} {' and '.join(quotes)}, which {role}"
            if chief.holds or chief.proof.guards:
                lead = f"{chief.says}. That {verb} what guards"
            yield commitment, chief, f"{lead} {_described(commitment)}."


def _grouped(results: Sequence[Result]) -> list[list[Result]]:
    """One group for each breach, and for each level in a file. A notice comes only alone."""
    groups: dict[object, list[Result]] = defaultdict(list)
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
            sentence = f"{_described(commitment)}, {verdict(commitment_report(gap))}"
            is_meant = gap.state == "differs" or commitment in build.caused
            advice = _waive(entry, commitment) if is_meant else _verify(entry, branch)
            text = _message(sentence, entry, advice)
            yield Finding("unbuilt", text, place.first or 1, place.path, severity)
    unverified = [each.commitment.id for each in build.standings if each.state == "unverified"]
    if unverified and build.is_named:
        sentence = f"This branch builds a decision, and leaves {', '.join(unverified)} unverified"
        text = _message(sentence, entry, _verify(entry, branch))
        yield Finding("unbuilt", text, 1, entry.file, usual)


def lapses(branch: Branch) -> Iterator[Finding]:
    """Yield each commitment that had proofs at the merge base, and has simply vanished."""
    for entry, old, new, files in handovers(branch):
        if new.state == "lapsed":
            restore = shlex.join(["git", "checkout", branch.base[:12], "--", *files])
            advice = f"Only a waiver or a new status retires it. To bring it back: {restore}"
            sentence = f"Nothing guards {_described(old.commitment)} any more: {new.answer.note}"
            text = _message(sentence, entry, advice if files else _verify(entry, branch))
            yield Finding("commitment-lapsed", text, 1, next(iter(files), entry.file))


def _described(commitment: Commitment) -> str:
    """Its ID and its words, after the objection behind it if there is one."""
    if commitment.objection in commitment.text:
        return commitment.named
    return f"{commitment.named} ({shorten_with_code(commitment.text, 200).rstrip('.')})"


def _message(sentence: str, entry: Entry, advice: str) -> str:
    """A finding's message: what happened and to which decision, and under that what to do."""
    decision = f'The decision is {entry.id}, "{shorten(entry.title, 120)}".'
    return f"{one_line(sentence).rstrip('.')}. {decision}\n  {advice}"


def _verify(entry: Entry, branch: Branch | None) -> str:
    base = ["--base", branch.ref] if branch else []
    return f"To have it verified: {shlex.join(['kon', 'verify', entry.id, *base])}"


def _waive(entry: Entry, commitment: Commitment) -> str:
    return f"If that is meant: kon waive {shlex.quote(entry.id)} {commitment.id} -m WHY"
