"""Write a verification: what is asked of the Verifier, its answers, and pins and waivers."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kon import protocols
from kon.checks import built
from kon.errors import muted, notify
from kon.proof import KINDS, Answer, Commitment, Standing, standings
from kon.proof.base import Proof
from kon.proof.pins import Tree
from kon.proof.rules import Rule
from kon.record import format, verification
from kon.record.model import Record, Row, Turn
from kon.record.reader import parse
from kon.storage import records
from kon.storage.debate import DebateStore
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles, holds_secrets
from kon.storage.sources import GitSources
from kon.storage.spool import SavedInquiry


class VerificationStore(DebateStore):
    """Reads and writes one verification. `opening` is its text until it has a file."""

    is_unaffected = False  # the Verifier has reviewed the branch, and had nothing to record

    def __init__(
        self, repo: Repo, path: str, commits: bool | None = None, opening: str = ""
    ) -> None:
        self.opening = opening
        super().__init__(repo, path, commits)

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
        return self.saved.handle if self.saved else self.path

    def visible(self, sources: GitSources, commit_id: str = "") -> SeatFiles:
        """The decision's `paths` count, and not the copy in this file, which a branch may add."""
        under = parse(self.opening or self.stored.text, self.path)[0].settings.paths
        return SeatFiles(sources, commit_id, self.config.exclude, under, self.scrub)

    def write(self, turns: Sequence[Turn], *, edits_taken: bool = False) -> None:
        """Append a turn, with the proofs that each built row gives, unless it has nothing new."""
        [turn] = turns
        with GitSources(self.repo) as sources:
            tree = Tree(sources, turn.commit)
            rows = [self._proved(row, turn, tree) for row in turn.rows]
            if turn.inquiry_id:
                rows = [*self._without_repeats(rows, tree)]
            rules = ((row.id, Rule(**each)) for row in rows for each in row.proofs.get("rule", ()))
            said = [it for name, rule in rules for it in rule.receipt(name, tree, self.may_copy)]
        self.is_unaffected = not rows
        if rows:
            meta = {**turn.meta, "asked": {row.id: row.key for row in rows}}
            # A rule's example may look like a credential, so it is removed only once it was tried.
            closing = self.scrub(turn.closing)
            super().write([replace(turn, rows=tuple(rows), meta=meta, closing=closing)])
        else:
            self._close_inquiry()
        for line in said:
            notify(line)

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
        name, *texts, repeat = commitment
        text, objection, detail = map(self.scrub, texts)
        return Commitment(name, text, objection, detail, repeat)

    def standings(self, commitments: Sequence[Commitment]) -> list[Standing]:
        """Where each commitment stands in the work tree."""
        with GitSources(self.repo) as sources:
            return standings(commitments, verification.answers_in(self.record), Tree(sources))

    def may_copy(self, path: str, text: str) -> bool:
        """Whether a proof may keep this text from this file, since neither has credentials."""
        with muted():
            return not holds_secrets(path) and self.scrub(text) == text

    def _proved(self, row: Row, turn: Turn, tree: Tree) -> Row:
        """A built row with its proofs. A kind that a command has given it is left as it is."""
        if row.state != "built":
            return row
        claim = built.checked_claim(self.record, turn, row, tree)
        kinds = (kind for name, kind in KINDS.items() if name not in row.proofs)
        read = (proof for kind in kinds for proof in kind.read(claim, tree, self.may_copy))
        return replace(row, proofs={**row.proofs, **verification.with_proofs(row, read).proofs})

    def _without_repeats(self, rows: list[Row], tree: Tree) -> Iterator[Row]:
        """Leave out proofs that are on record. A near decision needs no row that has only those."""
        inquiry = self.record.inquiry
        assert inquiry
        # On a branch a rule's old matches do not count, or to repeat it would excuse the new ones.
        ignored = {"old": ()} if inquiry.base else {}

        def mark(proof: Proof) -> object:
            if proof.joins:
                return json.dumps(vars(proof) | ignored, sort_keys=True)
            result = proof.check(tree)
            return result.level, result.place

        answers = verification.answers_in(self.record)
        for row in rows:
            old, proofs = answers.get(row.key, Answer()), dict(row.proofs)
            for kind, stored in row.proofs.items():
                known = {mark(each) for each in old.proofs if each.kind == kind}
                if known == {mark(KINDS[kind].from_json(each)) for each in stored}:
                    proofs[kind] = verification.AS_BEFORE
            if any(proofs.values()) or not (inquiry.is_near and old.state == row.state == "built"):
                yield replace(row, proofs=proofs)


def asking(record: Record, saved: SavedInquiry) -> Record:
    """The record as the runner sees it: with the inquiry, and its seat and task."""
    inquiry = saved.inquiry
    settings = replace(record.settings, seats=(inquiry.seat,), commit=saved.commits)
    return replace(record, settings=settings, task=inquiry.task, inquiry=inquiry)


def unfinished(repo: Repo) -> list[str]:
    """The paths of the verifications that await a turn or a commit in this clone."""
    spools = Path(repo.private, "spool")
    entries = [*spools.glob("*/inquiry.json"), *spools.glob("*/pending.json")]
    paths = {f"{format.FOLDER}/{entry.parent.name}" for entry in entries}
    return sorted(filter(format.is_verification, paths))
