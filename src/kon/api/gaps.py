"""A person's two answers to a gap, which need no model: a pin, and a waiver."""

import re
from collections.abc import Sequence
from dataclasses import replace

from kon.api.commitments import DecisionInForce, build
from kon.api.debates import locked
from kon.checks import built
from kon.checks.context import RuleContext
from kon.errors import UsageError, notify
from kon.record import verification
from kon.record.commitments import Commitment
from kon.record.format import Kind
from kon.record.model import Row, Turn
from kon.record.quotes import WORK_TREE
from kon.reports.model import CommitmentReport
from kon.storage.debate import marked
from kon.storage.seat_files import holds_secrets
from kon.storage.sources import GitSources
from kon.storage.verification import VerificationStore
from kon.text import escape
from kon.text.pins import Pin
from kon.text.strings import MAX_TASK, plural, shorten, size_in_words

_PIN = re.compile(r"([^=]+)=(.+):L?(\d{1,9})(?:-L?(\d{1,9}))?")
_MOST_LINES = 200
_LONGEST_QUOTE = 200
_MOST_NAMED = 5  # places, in a warning


def waive(
    store: VerificationStore,
    decision: DecisionInForce,
    ids: Sequence[str],
    why: str,
    by: str | None,
) -> None:
    """Record that the code departs from these commitments on purpose."""
    if not ids:
        raise UsageError("Say which commitment is waived, such as S2.")
    if len(why.encode(errors="replace")) > MAX_TASK:
        raise UsageError(f"The reason is over the limit of {size_in_words(MAX_TASK)}.")
    waived = dict.fromkeys(_commitment(decision, name) for name in ids)
    rows = [_row(store, each, "waived", "", store.scrub(why)) for each in waived]
    _write(store, "waiver", rows, by)


def pin(
    store: VerificationStore, decision: DecisionInForce, specs: Sequence[str], by: str | None
) -> None:
    """Record where commitments hold. Each spec is `C1=PATH:LINE` or `C1=PATH:LINE-LAST`."""
    rows: dict[str, Row] = {}
    with GitSources(store.repo) as sources:
        for spec in dict.fromkeys(specs):
            match = _PIN.fullmatch(spec.strip())
            if not match:
                raise UsageError(f"--pin takes C1=PATH:LINE[-LAST], not '{spec}'.")
            commitment = _commitment(decision, match[1])
            first, last = int(match[3]), int(match[4] or match[3])
            evidence, pins = _pinned(store, decision, sources, match[2], first, last)
            if earlier := rows.get(commitment.id):
                evidence, pins = f"{earlier.evidence}; {evidence}", [*earlier.pins, *pins]
            row = _row(store, commitment, "built", evidence, "")
            rows[commitment.id] = replace(row, pins=tuple(dict.fromkeys(pins)))
    before = build(store.repo, decision.entry.path)
    _write(store, "pin", list(rows.values()), by)
    for each in before["commitments"]:
        if each["id"] in rows:
            _warn_of_dropped(each, rows[each["id"]])


def _warn_of_dropped(before: CommitmentReport, row: Row) -> None:
    """A new row replaces the old one, so say which lines still hold and are no longer watched."""
    kept = {f"{pin.path}:{pin.line}" for pin in row.pins}
    holding = [pin["now"] for pin in before["pins"] if pin["now"]]
    dropped = [place for place in dict.fromkeys(holding) if place not in kept]
    if len(dropped) > _MOST_NAMED:
        dropped[_MOST_NAMED:] = [f"and {len(dropped) - _MOST_NAMED} more"]
    if dropped:
        notify(
            f"Warning: {row.id} is no longer pinned at {', '.join(dropped)}. To keep those lines "
            "watched, pin them together with the new ones."
        )


def _commitment(decision: DecisionInForce, name: str) -> Commitment:
    for commitment in decision.commitments:
        if commitment.id == name.strip().upper():
            return commitment
    known = ", ".join(each.id for each in decision.commitments)
    raise UsageError(f"{decision.entry.id} has no commitment '{name}', only {known}.")


def _row(store: VerificationStore, each: Commitment, state: str, evidence: str, note: str) -> Row:
    return verification.new_row(store.scrubbed(each), each.key, state, evidence, note)


def _pinned(
    store: VerificationStore,
    decision: DecisionInForce,
    sources: GitSources,
    typed: str,
    first: int,
    last: int,
) -> tuple[str, list[Pin]]:
    """The evidence and pins for some lines. Raises UsageError unless they are committed code."""
    commit = store.repo.last_code_commit()
    path = store.repo.relative(typed) or typed
    if sources.lines(WORK_TREE, path) is None and sources.lines(WORK_TREE, typed) is not None:
        path = typed  # from the root, as kon prints it
    place = f"{path}:{first}" if first == last else f"{path}:{first}-{last}"
    if not built.may_be_evidence(path, decision.own_files):
        raise UsageError(f"{path} holds the decision, so it is no evidence that it is built.")
    if holds_secrets(path):
        raise UsageError(f"{path} is named like a file of secrets, so no record may quote it.")
    lines = sources.lines(WORK_TREE, path)
    if lines is None:
        raise UsageError(f"There is no file {path}.")
    if not 1 <= first <= last <= len(lines):
        raise UsageError(f"There is no {place}: the file has {plural(len(lines), 'line')}.")
    if last - first >= _MOST_LINES:
        raise UsageError(f"{place} is over the limit of {_MOST_LINES} lines.")
    committed = (commit and sources.lines(commit, path)) or ()
    if committed[first - 1 : last] != lines[first - 1 : last]:
        raise UsageError(f"{place} is not committed as it stands. Commit it, and then pin it.")
    code = built.code_lines(path, committed)
    numbers = [number for number in range(first, last + 1) if re.search(r"\w", code[number - 1])]
    if not numbers:
        raise UsageError(f"{place} holds no code, and a comment or a blank line is no evidence.")
    quote = shorten(store.scrub(committed[numbers[0] - 1]), _LONGEST_QUOTE)
    evidence = f"{escape.code(place)} {escape.code(quote)}"
    return evidence, store.pins(sources, commit, path, first, last)


def _write(store: VerificationStore, kind: Kind, rows: Sequence[Row], by: str | None) -> None:
    """Check a person's turn by the rules of `kon check`, and commit it."""
    name = store.author(by)
    commit = store.repo.last_code_commit()
    with locked(store), GitSources(store.repo) as sources:
        record = store.record
        last = record.last(kind)
        if last and (last.name, last.rows) == (name, tuple(rows)) and last is record.turns[-1]:
            return  # the command is run again, after its commit failed
        marker = verification.marker(record, {row.id: row.key for row in rows})
        turn = marked(Turn(kind, name, meta=marker, rows=tuple(rows)), name, commit)
        alone, context = replace(record, turns=(turn,)), RuleContext(sources)
        if any(built.commitments_are_answered(alone, context)):
            raise UsageError("A waiver needs a reason. Give it with -m WHY.")
        if any(built.built_has_evidence(alone, context)):
            raise UsageError("Those lines cannot be quoted in a record. Pin others near them.")
        store.write([turn])
        store.withdraw([row.id for row in rows])
