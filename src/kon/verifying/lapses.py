"""The proofs that were in force at a branch's merge base, and that it replaces or drops.

The base's decisions are those of the index, with the files that differ read again as they were.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from itertools import chain
from posixpath import dirname
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kon.adr.paths import change_files, file_of, is_candidate
from kon.errors import KonError
from kon.history.branch import Branch, text_at
from kon.index.entry import Entry
from kon.index.refresh import link
from kon.index.store import Index
from kon.index.summary import Summarised, Summary, summarise
from kon.proof import Answer, Commitment, Standing, dropped, heir_of, standings
from kon.proof.pins import Tree
from kon.record.format import REPOSITORY_FILE, files_of, identify, is_verification
from kon.storage import files
from kon.storage.sources import GitSources


class Handover(NamedTuple):
    """A commitment that has lost proofs. Both standings are checked in the work tree."""

    entry: Entry
    old: Standing  # with the results of the lost proofs alone
    # Its state may be `lapsed`, with a note that says how, or the status that retired its decision.
    new: Standing
    files: list[str]  # the changed files that hold, or hide, the decision and its verification


class Comparison:
    """A branch's decisions beside its base's. The files that are read again have rows below 0."""

    def __init__(self, index: Index, sources: GitSources, branch: Branch) -> None:
        self.index = index
        self.branch = branch
        self.now = Tree(sources)
        self.heads = index.tables.heads()
        self.rows = {head["path"]: row for row, head in self.heads.items()}
        reread = list(enumerate(self._read_base(sources), 1))
        self.old_heads = {-number: head for number, (head, _) in reread}
        self.old = {-number: summary for number, (_, summary) in reread}

    def _read_base(self, sources: GitSources) -> Iterator[Summarised]:
        """Read the changed files, and any that a new config or a lost neighbour may hide."""
        branch, folders = self.branch, self.index.folders
        had = branch.repo.files_at(branch.base, ".")
        seen = {entry.file for entry in self.index.entries.values()}
        near = set(map(dirname, had if REPOSITORY_FILE in branch.changed else branch.changed))
        base = copy(branch.repo)

        def check_out(paths: Iterable[str]) -> None:
            for path in had.intersection(paths):
                target = files.inside(base.root, path)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes((text_at(sources, branch.base, path) or "").encode())

        with TemporaryDirectory() as base.root:
            base.git_dir, base.prefix = base.root, ""
            if REPOSITORY_FILE in branch.changed:
                from kon.storage.config import load_config

                check_out([REPOSITORY_FILE])
                with suppress(KonError):  # the branch may be the one that mends it
                    folders = list(load_config(base).adr)
            for path in sorted(had):
                is_wanted: object
                if path in branch.had:
                    is_wanted = (is_verification(path) or identify(path)) and self._changed(path)
                else:
                    is_near = dirname(path) in near and is_candidate(path, folders)
                    is_wanted = is_near and (path not in seen or self._changed(path))
                # A proposal is read together with its design.
                if is_wanted and had.intersection(change_files(path)[1:]) <= {path}:
                    check_out(change_files(path) or files_of(path))
                    for head, summary in summarise(base, path, folders):
                        yield {"path": path, **head}, summary

    def _changed(self, path: str) -> list[str]:
        """Which files of the decision or verification at a path the branch changes."""
        file = file_of(path)
        return sorted(self.branch.changed.intersection(change_files(file) or files_of(file)))

    def handovers(self) -> Iterator[Handover]:
        again = {head["path"] for head in self.old_heads.values()}
        heads = dict(self.old_heads)
        for path, row in self.rows.items():
            if not (path in again or self._changed(path)):
                heads[row] = self.heads[row]
        entries, verifications, _ = link(heads)
        index = self.index
        intact = {(r, own) for r, (own, _) in index.verifications.items() if index.entries[r].build}
        for row, own in verifications.items():
            if entries[row].build and (row, own) not in intact:
                old, answers = self.old.get(row), self.old.get(own)
                before = standings(
                    old.commitments if isinstance(old, Summary) else index.tables.commitments(row),
                    answers if isinstance(answers, dict) else index.tables.answers(own),
                    self.now,
                )
                yield from self._follow(entries[row], heads[own]["path"], before)

    def _follow(
        self, entry: Entry, verification: str, before: list[Standing]
    ) -> Iterator[Handover]:
        """What has become of the proofs of a decision that was in force at the base."""
        changed = self._changed(entry.path) + self._changed(verification)
        after: dict[Commitment, Standing] = {}
        fate, how = "lapsed", ""
        if self._is_superseded(entry):
            fate = "superseded"
        elif (row := self._row_now(entry, verification)) is None:
            how = "its decision is gone, or is no longer read as one"
            changed = changed or self._changed(REPOSITORY_FILE) or [dirname(entry.file)]
        else:
            entry = self.index.entries[row]
            after = {each.commitment: each for each in self.index.standings(row, self.now)}
            if entry.build:
                how = "it was taken out"
            elif entry.status in ("open", "proposed"):
                how = f"its decision is now only {entry.status}"
            else:  # one that is accepted and not in force has a successor that was reopened
                fate = entry.status.replace("accepted", "superseded")
        own = self.rows.get(verification)
        answers = self.index.tables.answers(own) if own else {}
        keys = {each.commitment.key for each in before}
        kept = {each.key: each for each in after}
        fresh = [each for each in after if each.key not in keys]
        for old in before:
            commitment = old.commitment
            heir = kept.get(commitment.key) or heir_of(commitment.id, commitment.text, fresh)
            waiver = answers.get(commitment.key, Answer())
            if heir and (after[heir].state != "unverified" or after[heir].results):
                new = after[heir]
            elif waiver.state == "waived":
                new = Standing(commitment, "waived", waiver, ())
            else:
                note = "its verification no longer answers for it" if heir else how
                new = Standing(commitment, fate, Answer(note=note), ())
            if lost := dropped(old, new):
                # If its decision was only renamed, the remedy is to verify it.
                hiding = [] if heir and verification not in changed else changed
                yield Handover(entry, old._replace(results=lost), new, hiding)

    def _row_now(self, entry: Entry, verification: str) -> int | None:
        """The decision at the same path; or else with its verification, or newly with its title."""
        entries = self.index.entries.items()
        same = (row for row, each in entries if each.path == entry.path)
        its = (row for row, (_, path) in self.index.verifications.items() if path == verification)
        titled = (row for row, it in entries if it.title == entry.title and self._changed(it.path))
        return next(chain(same, its, titled), None)

    def _is_superseded(self, entry: Entry) -> bool:
        """Whether a decision that is gone would be superseded, if it were still there."""
        gone = {row: head for row, head in self.old_heads.items() if head["path"] == entry.path}
        if entry.path in self.rows or not gone:
            return False
        entries, _, _ = link(self.heads | gone)
        return entries[min(gone)].status == "superseded"
