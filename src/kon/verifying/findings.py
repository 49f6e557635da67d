"""What `kon check` says of a decision: each finding, its severity and the command to settle it."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator

from kon.history.branch import Branch
from kon.index.entry import Entry
from kon.proof import GAPS, Commitment
from kon.proof.base import FAILED, Result
from kon.record.finding import Finding, Severity
from kon.reports.model import commitment_report, verdict
from kon.text.strings import one_line, shorten, shorten_with_code
from kon.verifying import DecisionBuild, handovers

# For each level of a result, the worst first: its rule, and its severity on a branch.
_LEVELS: dict[str, tuple[str, Severity]] = {
    "broken": ("rule-broken", "error"),
    "gone": ("commitment-undone", "error"),
    "edited": ("commitment-undone", "warning"),
    "touched": ("commitment-touched", "notice"),
}
_OF_RULE = (
    "Change the code, or give the rule again to `kon verify --rules`: `except` excuses a file."
)
_OF_PIN = (
    "Change the code back, or say where it holds with `kon verify --pin`, which needs no model."
)


def changes(build: DecisionBuild, branch: Branch | None, strict: bool) -> Iterator[Finding]:
    """Yield what the code does to the proofs. `strict` makes the warnings errors."""
    entry = build.entry
    for commitment, (proof, level, _, place, _), sentence in told(build):
        rule, severity = _LEVELS[level]
        if severity == "warning" or not branch:
            severity = "error" if strict else "warning"
        hint = (_OF_RULE if proof.stays else _OF_PIN) * (level in FAILED)
        advice = _to_verify(entry, branch)
        if level == "broken":
            advice = _to_waive(entry, commitment)
        text = _message(sentence, entry, commitment, hint, advice)
        yield Finding(rule, text, place.first or 1, place.path, severity)


def told(build: DecisionBuild) -> Iterator[tuple[Commitment, Result, str]]:
    """A sentence for each breach, and for each level in a file. A notice comes only alone."""
    for commitment, results in build.changes.items():
        groups: dict[object, list[Result]] = defaultdict(list)
        for each in sorted(results, key=lambda it: (list(_LEVELS).index(it.level), it.place)):
            if not each.holds or all(other.holds for other in results):
                where = each.place if each.level == "broken" else each.place.path
                groups[each.level, where].append(each)
        for group in groups.values():
            chief = group[0]
            sentence = chief.says
            if not (chief.holds or chief.proof.guards):
                quotes = list(dict.fromkeys(f"`{shorten(each.code, 100)}`" for each in group))
                code = " and ".join(quotes[:3] + ["more"] * (len(quotes) > 3))
                role = "answered" if commitment.objection else "built"
                sentence = f"This {FAILED[chief.level]} {code}, which {role} {commitment.id}"
            yield commitment, chief, sentence


def gaps(build: DecisionBuild, branch: Branch | None, strict: bool) -> Iterator[Finding]:
    """Yield the gaps: on a branch, those that it records, or all if it says that it builds them."""
    entry = build.entry
    usual: Severity = "error" if strict else "warning"
    for gap in build.standings:
        commitment, state, answer, _ = gap
        if state in GAPS and (not branch or build.is_named or commitment in build.answered):
            sentence = f"{commitment.id} {verdict(commitment_report(gap))}"
            cause = build.answered.get(commitment)
            advice = [_to_verify(entry, branch)]
            if cause or state == "differs":
                advice = ["Change the code, and verify it again.", _to_waive(entry, commitment)]
            text = _message(sentence, entry, commitment, *advice)
            if cause:
                yield Finding("unbuilt", text, cause.first or 1, cause.path)
            else:  # a plan may take several pull requests, so a `missing` stops none
                severity = "warning" if branch and state == "missing" else usual
                yield Finding("unbuilt", text, answer.line, build.verification, severity)
    unverified = [each.commitment.id for each in build.standings if each.state == "unverified"]
    if unverified and build.is_named:
        sentence = f"This branch builds a decision, and leaves {', '.join(unverified)} unverified"
        text = _message(sentence, entry, None, _to_verify(entry, branch))
        yield Finding("unbuilt", text, 1, entry.file, usual)


def lapses(branch: Branch) -> Iterator[Finding]:
    """Yield each commitment that had proofs at the merge base, and has simply vanished."""
    for entry, old, new, files in handovers(branch):
        if new.state == "lapsed":
            sentence = f"Nothing guards {old.commitment.id} any more: {new.answer.note}"
            advice = _to_verify(entry, branch)
            if files:
                restore = shlex.join(["git", "checkout", branch.base[:12], "--", *files])
                advice = f"Only a waiver or a new status retires it. To bring it back: {restore}"
            text = _message(sentence, entry, old.commitment, advice)
            yield Finding("commitment-lapsed", text, 1, next(iter(files), entry.file))


def _to_verify(entry: Entry, branch: Branch | None) -> str:
    base = ["--base", branch.ref] if branch else []
    return f"To have it verified: kon verify {shlex.join([entry.id, *base])}"


def _to_waive(entry: Entry, commitment: Commitment) -> str:
    command = f"kon waive {shlex.join([entry.id, commitment.id])} -m WHY"
    return f"To stop guarding {commitment.id} in the whole repository: {command}"


def _message(sentence: str, entry: Entry, commitment: Commitment | None, *advice: str) -> str:
    """What happened, and under that the decision, the commitment and how to settle it."""
    lines = [f"{sentence.rstrip('.')}.", f"Decision: {shorten(entry.title, 120)} ({entry.id})"]
    if commitment:
        name, text, objection, *_ = commitment
        words = re.split(" (?:Files|Acceptance):", text)[0].removeprefix(f'"{entry.title}". ')
        if words.strip('".') != entry.title:  # an ADR's decision often repeats its title
            lines.append(f"{name}: {shorten_with_code(words, 200)}")
        if objection not in text:
            lines.append(f"Objection: {shorten_with_code(objection, 200)}")
    return "\n  ".join(one_line(line) for line in (*lines, *advice) if line)
