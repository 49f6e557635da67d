"""Write a verification: what is asked of the Verifier, its answers, and pins and waivers."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from kon import protocols
from kon.checks import built
from kon.checks.context import CheckContext
from kon.errors import Refused, UsageError, muted, notify
from kon.index.entry import DecisionInForce
from kon.proof import KINDS, Answer, Commitment, Standing, dropped, standings
from kon.proof.base import Proof
from kon.proof.pins import Tree
from kon.proof.quotes import LONGEST_QUOTE, Quote, code_lines
from kon.proof.rules import rules_in
from kon.record import verification
from kon.record.format import FOLDER, Kind, is_verification
from kon.record.model import Record, Row, Turn
from kon.record.reader import parse
from kon.storage import records
from kon.storage.config import Config
from kon.storage.debate import DebateStore, marked
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles, holds_secrets
from kon.storage.sources import GitSources
from kon.storage.spool import SavedInquiry
from kon.text import escape
from kon.text.quotes import WORK_TREE, Place
from kon.text.strings import MAX_TASK, plural, shorten, size_in_words


class VerificationStore(DebateStore):
    """Reads and writes one verification. `opening` is its text until it has a file."""

    is_unaffected = False  # the Verifier has reviewed the branch, and had nothing to record

    def __init__(
        self, repo: Repo, path: str, config: Config, commits: bool | None = None, opening: str = ""
    ) -> None:
        self.opening = opening
        super().__init__(repo, path, config, commits)

    def reload(self) -> None:
        """Read the file again, and give its record the inquiry that is waiting, if one is."""
        self.saved = self.spool.inquiry()
        if self.saved:
            self.opening = self.saved.opening
        self.stored = records.load(self.repo, self.path, self.opening or None)
        if self.saved:
            self.stored = replace(self.stored, record=asking(self.record, self.saved))

    @property
    def handle(self) -> str:
        """Its decision's ID while it has an inquiry, and otherwise its own path."""
        if self.saved:
            return self.saved.handle
        return self.path

    def visible(self, sources: GitSources, commit_id: str = "") -> SeatFiles:
        """The decision's `paths` count, and not the copy in this file, which a branch may add."""
        under = parse(self.opening or self.stored.text, self.path)[0].settings.paths
        return SeatFiles(sources, commit_id, self.config.exclude, under, self.scrub)

    def write(self, turns: Sequence[Turn], *, edits_taken: bool = False) -> None:
        """Append a turn, with the proofs that each built row gives, unless it has nothing new."""
        [turn] = turns
        with GitSources(self.repo) as sources:
            tree = Tree(sources, turn.commit)
            turn = self._with_proofs(turn, tree)
            if turn.inquiry_id:
                turn = self._without_repeats(turn, tree)
        self.is_unaffected = not turn.rows
        if turn.rows:
            super().write([turn])
        else:
            self._close_inquiry()

    def save(self, text: str, summary: str, *, take_plan: bool = False) -> None:
        self._commits = self.commits  # the saved text will not say what the inquiry said
        super().save(text, summary)

    def settle(self) -> None:
        """Finish what a crash left half done, and forget an inquiry that has its answer."""
        if not Path(self.repo.root, self.path).exists():
            self.spool.drop_pending()  # it never got as far as the file
        super().settle()
        self.reload()
        if self.saved and not protocols.waiting(self.record):
            self._close_inquiry()

    def _close_inquiry(self) -> None:
        assert self.saved
        heads = verification.heads(self.record)
        self.spool.save_answered([self.saved.inquiry.about, heads, self.is_unaffected])
        self.spool.clear()
        self.reload()

    def has_answered(self, about: str) -> bool:
        """Whether this clone has had its answer to a question, and the file is as that left it."""
        *last, unaffected = self.spool.answered() or [False]
        is_same = last == [about, verification.heads(self.record)]
        self.is_unaffected = is_same and unaffected
        return is_same

    def withdraw(self, ids: Collection[str]) -> None:
        """Stop asking about commitments that a person has answered, unless a reply is in hand."""
        if self.saved is None or self.spool.replies():
            return
        inquiry = self.saved.inquiry
        if left := tuple(each for each in inquiry.commitments if each.id not in ids):
            self.spool.save_inquiry(replace(self.saved, inquiry=replace(inquiry, commitments=left)))
        else:
            self.spool.clear()
        self.reload()

    def scrubbed(self, commitment: Commitment) -> Commitment:
        """A commitment without credentials. An ADR or a typed record was never cleaned of them."""
        text, objection = self.scrub(commitment.text), self.scrub(commitment.objection)
        detail = self.scrub(commitment.detail)
        return commitment._replace(text=text, objection=objection, detail=detail)

    def standings(self, commitments: Sequence[Commitment]) -> list[Standing]:
        """Where each commitment stands in the work tree."""
        with GitSources(self.repo) as sources:
            return standings(commitments, verification.answers_in(self.record), Tree(sources))

    def may_copy(self, path: str, text: str) -> bool:
        """Whether a proof may keep this text from this file, since neither has credentials."""
        with muted():
            return not holds_secrets(path) and self.scrub(text) == text

    def answer(self, kind: Kind, rows: Sequence[Row], by: str | None, closing: str = "") -> None:
        """Check a person's turn as `kon check` would, and commit it. The caller holds the lock."""
        name, record = self.author(by), self.record
        last = record.last(kind)
        is_same = last and (last.name, last.rows, last.closing) == (name, tuple(rows), closing)
        if is_same and last is record.turns[-1]:
            return  # the command is run again, after its commit failed
        marker = verification.marker(record, {row.id: row.key for row in rows})
        turn = Turn(kind, name, meta=marker, rows=tuple(rows), closing=closing)
        turn = marked(turn, name, self.repo.last_code_commit())
        with GitSources(self.repo) as sources:
            alone, context = replace(record, turns=(turn,)), CheckContext(sources)
            if any(built.commitments_are_answered(alone, context)):
                raise UsageError("A waiver needs a reason. Give it with -m WHY.")
            if problems := [each.message for each in built.built_has_evidence(alone, context)]:
                raise Refused("\n".join(problems))
        self.write([turn])
        self.withdraw([row.id for row in rows])

    def _with_proofs(self, turn: Turn, tree: Tree) -> Turn:
        """A kind of proof that a command has given a row is left as it is."""

        def proved(row: Row) -> Row:
            if row.state != "built":
                return row
            claim = built.checked_claim(self.record, turn, row, tree)
            kinds = [kind for name, kind in KINDS.items() if name not in row.proofs]
            read = chain.from_iterable(kind.read(claim, tree, self.may_copy) for kind in kinds)
            return replace(row, proofs={**row.proofs, **verification.with_proofs(row, read).proofs})

        # A rule's example may look like a credential, so it is removed only once it has been tried.
        return replace(turn, rows=tuple(map(proved, turn.rows)), closing=self.scrub(turn.closing))

    def _without_repeats(self, turn: Turn, tree: Tree) -> Turn:
        """Leave out proofs that are on record. A near decision needs no row that has only those."""

        assert self.saved
        inquiry = self.saved.inquiry
        # On a branch a rule's old matches do not count, or to repeat it would excuse the new ones.
        ignored = {"old": ()} if inquiry.base else {}

        def mark(proof: Proof) -> object:
            if proof.joins:
                return json.dumps(vars(proof) | ignored, sort_keys=True)
            result = proof.check(tree)
            return result.level, result.place

        answers, rows = verification.answers_in(self.record), []
        for row in turn.rows:
            old, proofs = answers.get(row.key, Answer()), dict(row.proofs)
            for kind, stored in row.proofs.items():
                known = {mark(each) for each in old.proofs if each.kind == kind}
                if known == {mark(KINDS[kind].from_json(each)) for each in stored}:
                    proofs[kind] = verification.AS_BEFORE
            if any(proofs.values()) or not (inquiry.is_near and old.state == row.state == "built"):
                rows.append(replace(row, proofs=proofs))
        asked = {row.id: row.key for row in rows}
        return replace(turn, rows=tuple(rows), meta={**turn.meta, "asked": asked})


def asking(record: Record, saved: SavedInquiry) -> Record:
    """The record as the runner sees it: with the inquiry, and its seat and task."""
    inquiry = saved.inquiry
    settings = replace(record.settings, seats=(inquiry.seat,), commit=saved.commits)
    return replace(record, settings=settings, task=inquiry.task, inquiry=inquiry)


def unfinished(repo: Repo) -> list[str]:
    """The paths of the verifications that await a turn or a commit in this clone."""
    spools = Path(repo.private, "spool")
    entries = [*spools.glob("*/inquiry.json"), *spools.glob("*/pending.json")]
    paths = {f"{FOLDER}/{entry.parent.name}" for entry in entries}
    return sorted(filter(is_verification, paths))


# A person's two answers to a gap, which need no model: a pin, and a waiver.

_PIN = re.compile(r"([^=]+)=(.+):L?(\d{1,9})(?:-L?(\d{1,9}))?")
_TEST = re.compile(r"([^=]+)=([^`:]+)::([^`]+)")
_MOST_LINES = 200
_MOST_NAMED = 5  # places, in a warning


def waiver_rows(
    store: VerificationStore, decision: DecisionInForce, ids: Sequence[str], why: str
) -> list[Row]:
    """The rows that say that the code departs from these commitments on purpose."""
    if not ids:
        raise UsageError("Say which commitment is waived, such as S2.")
    if len(why.encode(errors="replace")) > MAX_TASK:
        raise UsageError(f"The reason is over the limit of {size_in_words(MAX_TASK)}.")
    waived = dict.fromkeys(_commitment(decision, name) for name in ids)
    return [_row(store, each, "waived", "", store.scrub(why)) for each in waived]


def pin_rows(
    store: VerificationStore, decision: DecisionInForce, specs: Sequence[str]
) -> list[Row]:
    """The rows that say where commitments hold. A spec is `C1=PATH:LINE[-LAST]` or a test."""
    evidence: dict[Commitment, list[str]] = defaultdict(list)
    pins: dict[Commitment, list[Quote]] = defaultdict(list)
    with GitSources(store.repo) as sources:
        tree = Tree(sources, store.repo.last_code_commit())
        for spec in dict.fromkeys(specs):
            match = _TEST.fullmatch(spec.strip()) or _PIN.fullmatch(spec.strip())
            if not match:
                raise UsageError(f"--pin takes C1=PATH:LINE[-LAST] or C1=PATH::TEST, not '{spec}'.")
            commitment, typed = _commitment(decision, match[1]), match[2]
            path = store.repo.relative(typed) or typed
            if sources.lines(WORK_TREE, path) is None and sources.lines(WORK_TREE, typed):
                path = typed  # from the root, as kon prints it
            if match.re is _TEST:
                evidence[commitment].append(f"Test: {escape.code(f'{path}::{match[3]}')}")
                continue
            place = Place(path, int(match[3]), int(match[4] or match[3]))
            evidence[commitment].append(_evidence(store, decision, tree, place))
            pins[commitment] += Quote.of_lines(place, tree, store.may_copy)
    rows = {each: _row(store, each, "built", "; ".join(evidence[each]), "") for each in evidence}
    return [verification.with_proofs(rows[each], pins[each]) for each in rows]


def rule_rows(store: VerificationStore, decision: DecisionInForce, block: str) -> list[Row]:
    """A row for each commitment that some rules are for."""
    try:
        rules = rules_in(block)
        ruled = dict.fromkeys(_commitment(decision, name) for rule in rules for name in rule.ids)
        if not store.may_copy("", " ".join(str(rule.pattern) for rule in rules)):
            raise ValueError("a pattern holds what looks like a credential")
        if not ruled:
            raise ValueError("there are none under `rules:`")
    except (ValueError, UsageError) as error:
        raise Refused(f"The rules are refused: {str(error).rstrip('.')}.") from None
    return [_row(store, each, "built", "A rule holds it.", "") for each in ruled]


def warn_of_dropped(before: Sequence[Standing], after: Sequence[Standing]) -> None:
    """A new row replaces the old one, so say which lines still held and are no longer watched."""
    for old, new in zip(before, after, strict=True):
        places = list(dict.fromkeys(e.place.start for e in dropped(old, new) if e.level == "holds"))
        if len(places) > _MOST_NAMED:
            places[_MOST_NAMED:] = [f"and {len(places) - _MOST_NAMED} more"]
        if places:
            notify(
                f"Warning: {new.commitment.id} is no longer pinned at {', '.join(places)}. To "
                "keep those lines watched, pin them together with the new ones."
            )


def _commitment(decision: DecisionInForce, name: str) -> Commitment:
    for commitment in decision.commitments:
        if commitment.id == name.strip().upper():
            return commitment
    known = ", ".join(each.id for each in decision.commitments)
    raise UsageError(f"{decision.entry.id} has no commitment '{name}', only {known}.")


def _row(store: VerificationStore, each: Commitment, state: str, evidence: str, note: str) -> Row:
    return verification.new_row(store.scrubbed(each), each.key, state, evidence, note)


def _evidence(store: VerificationStore, decision: DecisionInForce, tree: Tree, at: Place) -> str:
    """Cite some lines. Raises UsageError unless they are committed code."""
    path, first, last = at
    place = f"{path}:{first}" if first == last else f"{path}:{first}-{last}"
    if not verification.may_be_evidence(path, decision.own_files):
        raise UsageError(f"{path} holds the decision, so it is no evidence that it is built.")
    if holds_secrets(path):
        raise UsageError(f"{path} is named like a file of secrets, so no record may quote it.")
    lines = tree.sources.lines(WORK_TREE, path)
    if lines is None:
        raise UsageError(f"There is no file {path}.")
    if not 1 <= first <= last <= len(lines):
        raise UsageError(f"There is no {place}: the file has {plural(len(lines), 'line')}.")
    if last - first >= _MOST_LINES:
        raise UsageError(f"{place} is over the limit of {_MOST_LINES} lines.")
    committed = tree.lines(path) if tree.commit else ()
    if committed[first - 1 : last] != lines[first - 1 : last]:
        raise UsageError(f"{place} is not committed as it stands. Commit it, and then pin it.")
    code = code_lines(path, committed)
    numbers = [number for number in range(first, last + 1) if re.search(r"\w", code[number - 1])]
    if not numbers:
        raise UsageError(f"{place} holds no code, and a comment or a blank line is no evidence.")
    quote = shorten(store.scrub(committed[numbers[0] - 1]), LONGEST_QUOTE)
    return f"{escape.code(place)} {escape.code(quote)}"
