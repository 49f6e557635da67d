"""A debate's spool: work that is paid for or promised and not yet committed, and its lock.

It lives in the git directory, so it belongs to one clone and survives a crash.

Each kind of entry is a class, and a field's name is its key in the entry's JSON file. A run that an
earlier version left unfinished must still resume, so a field is never renamed and a new one has a
default.
"""

import json
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from kon.errors import GitError, UsageError, WriteFailed
from kon.proof import Commitment
from kon.providers.base import Reply
from kon.record.format import FOLDER
from kon.record.model import Inquiry, Seat
from kon.storage.files import write_atomically
from kon.storage.repo import Repo

# Who wrote a turn and when, with its unique `id`. It becomes the comment under the turn's heading.
Marker = dict[str, str]


@dataclass(frozen=True)
class SavedDraft:
    """The opening text of a record that is not in the work tree yet."""

    text: str
    branch: str = ""  # the branch to create for its first commit, if any


@dataclass(frozen=True)
class SavedInquiry:
    """What `kon verify` has asked, until the answer is committed."""

    inquiry: Inquiry
    opening: str  # the verification's text, if it has no file yet
    handle: str  # the name to give `kon resume`
    commits: bool


@dataclass(frozen=True)
class PendingCommit:
    """A change to the record that has begun, and is not committed yet."""

    summary: str  # for the commit's subject
    replaces: str | None  # the text of the plan's file that may be overwritten


@dataclass
class _Promised:
    """What will become a turn of the record."""

    marker: Marker

    @property
    def turn_id(self) -> str:
        """The ID that it will have as a turn."""
        return self.marker["id"]


@dataclass
class QueuedDirection(_Promised):
    """A text from `kon steer`, which the process that runs the debate writes between two turns."""

    text: str


@dataclass(frozen=True)
class Takeover:
    """The model that replaces a seat's own in this clone."""

    model: str
    effort: str = ""  # empty keeps the seat's own


@dataclass(frozen=True)
class Attempt(Reply):
    """One reply to a prompt, and what it cost. None means not reported."""

    usd: float | None = None
    is_step: bool = False  # it called tools, so the next request is not a re-ask


@dataclass
class SavedReply(_Promised):
    """One seat's attempts at a turn that is not in the record yet. The last one counts."""

    attempts: list[Attempt] = field(default_factory=list)
    schema: dict[str, Any] | None = None  # the JSON schema that the last attempt was asked to fit
    by_hand: bool = False  # it came from `kon submit`
    given: str | None = None  # the text as submitted, before edits of the plan were added to it
    edited_plan: str | None = None  # the text of the plan's file, if the reply holds its edits
    lost: list[Attempt] = field(default_factory=list)  # paid for, and no part of the reply

    def usage(self) -> dict[str, float]:
        """The totals for the turn's marker. A total is left out unless every call reported it."""
        calls = [*self.lost, *self.attempts]
        usage: dict[str, float] = {}
        for name, attribute in (("in", "tokens_in"), ("out", "tokens_out"), ("usd", "usd")):
            amounts = [getattr(call, attribute) for call in calls]
            if None not in amounts:
                usage[name] = round(sum(amounts), 6)
        if cached := sum(call.cache_read for call in calls):
            usage["cached"] = cached
        usage["reasks"] = max(sum(not call.is_step for call in calls) - 1, 0)
        return usage


_Entry = TypeVar("_Entry")
_RESERVED_BYTES = 256_000


class Busy(UsageError):
    """Another process holds the debate's lock."""


class Spool:
    """One debate's entries. Each is a JSON file that is written whole or not at all."""

    def __init__(self, repo: Repo, path: str) -> None:
        name = path.removeprefix(f"{FOLDER}/").replace("/", "%")
        self.folder = Path(repo.private, "spool", name)
        self.log = Path(repo.private, "logs", f"{name}.log")  # a background run's output
        self._lock = Path(repo.private, "locks", f"{name}.lock")
        self._owner = self._lock.with_suffix(".pid")
        self._room = self._lock.with_suffix(".room")

    def draft(self) -> SavedDraft | None:
        return self._load("draft", SavedDraft)

    def save_draft(self, draft: SavedDraft) -> None:
        self._put("draft", draft)

    def drop_draft(self) -> None:
        self._drop("draft")

    def inquiry(self) -> SavedInquiry | None:
        return self._load("inquiry", _saved_inquiry)

    def save_inquiry(self, inquiry: SavedInquiry) -> None:
        self._put("inquiry", inquiry)

    def answered(self) -> Any:
        """What tells the latest inquiry that was answered. It alone outlives `clear`."""
        return self._get("answered")

    def save_answered(self, value: object) -> None:
        self._put("answered", value)

    def pending(self) -> PendingCommit | None:
        return self._load("pending", PendingCommit)

    def save_pending(self, pending: PendingCommit) -> None:
        self._put("pending", pending)

    def drop_pending(self) -> None:
        self._drop("pending")

    def error(self) -> str | None:
        """Why the last run stopped, if it failed."""
        message: str | None = self._get("error")
        return message

    def save_error(self, message: str) -> None:
        self._put("error", message)

    def drop_error(self) -> None:
        self._drop("error")

    def trusted(self) -> set[str]:
        """The models that the user has allowed to run on this machine."""
        return set(self._get("trusted") or ())

    def save_trusted(self, models: Collection[str]) -> None:
        self._put("trusted", sorted(models))

    def takeovers(self) -> dict[str, Takeover]:
        """The models that have taken over seats, by the seat's name."""
        saved = self._get("takeover") or {}
        return {seat: Takeover(**fields) for seat, fields in saved.items()}

    def save_takeovers(self, takeovers: dict[str, Takeover]) -> None:
        self._put("takeover", takeovers)

    def reply(self, key: str) -> SavedReply | None:
        """A seat's saved reply, by its `spool_key`. None if it has no attempt."""
        saved = self.paid(key)
        return saved if saved and saved.attempts else None

    def replies(self) -> list[SavedReply]:
        return [saved for saved in self.all_paid() if saved.attempts]

    def paid(self, key: str) -> SavedReply | None:
        """As `reply`, but also where every call was lost and only its cost is kept."""
        return self._load(f"reply-{key}", _saved_reply)

    def all_paid(self) -> list[SavedReply]:
        return list(self._load_all("reply-", _saved_reply).values())

    def save_reply(self, key: str, reply: SavedReply) -> None:
        self._put(f"reply-{key}", reply)

    def directions(self) -> list[QueuedDirection]:
        """The directions that wait to be written, oldest first."""
        return list(self._load_all("inbox-", QueuedDirection).values())

    def queue_direction(self, direction: QueuedDirection) -> None:
        """Leave a direction for the process that runs the debate. This needs no lock."""
        self._put(f"inbox-{time.time_ns()}", direction)

    def holds_work(self) -> bool:
        """Whether to clear it would lose a reply or a direction."""
        return bool(self.replies() or self.directions())

    def drop_written(self, turn_ids: Collection[str]) -> None:
        """Drop the replies and directions that have become the turns with these IDs."""
        replies = self._load_all("reply-", _saved_reply)
        directions = self._load_all("inbox-", QueuedDirection)
        for name, entry in (replies | directions).items():
            if entry.turn_id in turn_ids:
                self._drop(name)

    def clear(self) -> None:
        """Drop every entry. The draft goes last, so that a crash leaves the rest findable."""
        for name in self._names(""):
            if name not in ("draft", "answered"):
                self._drop(name)
        self.drop_draft()

    def reserve_space(self) -> None:
        """Take disk space before replies are paid for. It is given up if an entry will not fit."""
        if self._room.exists():
            return
        try:
            write_atomically(self._room, os.urandom(_RESERVED_BYTES))  # zeros may take no space
        except WriteFailed as error:
            message = f"A reply could not be kept, so none was asked for: {error.reason}."
            raise GitError(message) from None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the debate's lock, or raise Busy. The lock dies with its process."""
        from filelock import FileLock, Timeout

        lock = FileLock(self._lock, timeout=0.5)
        try:
            self._lock.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise Busy(
                f"Another kon (process {self._pid()}) is running this debate. "
                "Wait with `kon status --wait`, or stop it with `kon cancel`."
            ) from None
        except OSError as error:
            raise GitError(f"The debate could not be locked: {error.strerror}.") from None
        try:
            write_atomically(self._owner, str(os.getpid()).encode())
            yield
        finally:
            self._room.unlink(missing_ok=True)
            self._owner.unlink(missing_ok=True)
            lock.release()

    def holder(self) -> int | None:
        """The ID of the process that holds the lock now, if one does."""
        if not self._pid():
            return None
        from filelock import FileLock, Timeout

        # The wait outlasts another onlooker's probe: a dead holder's ID may be anyone's by now.
        try:
            with FileLock(self._lock).acquire(timeout=0.03, poll_interval=0.005):
                if self._pid():
                    self._owner.unlink()
                    self.save_error("Its process was killed. Nothing is lost.")
        except Timeout:
            return self._pid()
        except (OSError, GitError):
            pass  # a read-only repository can still be asked where it stands
        return None

    def _pid(self) -> int | None:
        try:
            return int(self._owner.read_text())
        except (OSError, ValueError):
            return None

    def _load(self, name: str, build: Callable[..., _Entry]) -> _Entry | None:
        fields = self._get(name)
        return build(**fields) if fields else None

    def _load_all(self, prefix: str, build: Callable[..., _Entry]) -> dict[str, _Entry]:
        return {name: entry for name in self._names(prefix) if (entry := self._load(name, build))}

    def _names(self, prefix: str) -> list[str]:
        return sorted(entry.stem for entry in self.folder.glob(f"{prefix}*.json"))

    def _get(self, name: str) -> Any:
        try:
            return json.loads((self.folder / f"{name}.json").read_bytes())
        except (OSError, ValueError):
            return None

    def _put(self, name: str, value: object) -> None:
        target = self.folder / f"{name}.json"
        data = json.dumps(value, default=asdict).encode()
        try:
            write_atomically(target, data)
        except WriteFailed:
            if not self._room.exists():
                raise
            self._room.unlink()
            write_atomically(target, data)

    def _drop(self, name: str) -> None:
        (self.folder / f"{name}.json").unlink(missing_ok=True)


def _saved_reply(**fields: Any) -> SavedReply:
    for name in ("attempts", "lost"):
        fields[name] = [Attempt(**each) for each in fields.get(name, ())]
    return SavedReply(**fields)


def _saved_inquiry(inquiry: dict[str, Any], **fields: Any) -> SavedInquiry:
    inquiry["seat"] = Seat(**inquiry["seat"])
    inquiry["commitments"] = tuple(Commitment(*each) for each in inquiry["commitments"])
    for name in ("earlier", "exports"):
        inquiry[name] = tuple(inquiry[name])
    return SavedInquiry(Inquiry(**inquiry), **fields)


def drafts(repo: Repo) -> list[str]:
    """The paths of debates that have begun, and have nothing in the work tree yet."""
    found = Path(repo.private, "spool").glob("*/draft.json")
    return sorted(f"{FOLDER}/{entry.parent.name}" for entry in found)
