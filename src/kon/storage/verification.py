"""A verification's file. It is written like a debate's, and what is asked waits in the spool."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from kon import protocols
from kon.checks.built import quoted_code
from kon.errors import muted
from kon.record.commitments import Commitment
from kon.record.format import FOLDER, is_verification
from kon.record.model import Record, Row, Turn
from kon.storage import records
from kon.storage.config import Config
from kon.storage.debate import DebateStore
from kon.storage.follow import Follower
from kon.storage.repo import Repo
from kon.storage.seat_files import holds_secrets
from kon.storage.sources import GitSources
from kon.storage.spool import SavedInquiry
from kon.text.pins import Pin
from kon.text.strings import shorten

_LONGEST = 200  # of the copy that a pin keeps of its line


class VerificationStore(DebateStore):
    """Reads and writes one verification. `opening` is its text until it has a file."""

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

    def write(self, turns: Sequence[Turn], *, edits_taken: bool = False) -> None:
        """Append turns, with the pins of what each built row quotes."""
        with GitSources(self.repo) as sources:
            pinned = [self._with_pins(turn, sources) for turn in turns]
        super().write(pinned)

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
            self.spool.clear()
            self.reload()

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

    def pins(self, sources: GitSources, commit: str, path: str, first: int, last: int) -> list[Pin]:
        """Pin some committed lines. One with a credential is left out, since a pin copies it."""
        follower = Follower(sources, commit)
        lines = sources.lines(commit, path) or ()
        with muted():
            return [
                follower.with_copies(pin)._replace(quote=shorten(lines[pin.line - 1], _LONGEST))
                for pin in follower.pins(path, first, last)
                if not holds_secrets(path)
                and self.scrub(lines[pin.line - 1]) == lines[pin.line - 1]
            ]

    def _with_pins(self, turn: Turn, sources: GitSources) -> Turn:
        def pinned(row: Row) -> Row:
            if row.state != "built" or row.pins:
                return row
            pins = []
            for each in quoted_code(row, turn.commit, sources, [self.record.settings.verifies]):
                pins += self.pins(sources, turn.commit, each.path, each.first, each.last)
            return replace(row, pins=tuple(dict.fromkeys(pins)))

        return replace(turn, rows=tuple(map(pinned, turn.rows)))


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
