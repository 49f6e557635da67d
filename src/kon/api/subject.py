"""`Subject`: whatever an ID names, be it a debate, an ADR or a verification.

Every front end asks `locate` for one, and never has to tell the three apart.
"""

import math
import os
import shlex
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypedDict

from kon import protocols
from kon.api import audit, drafting, lookup, turns, verify
from kon.errors import UsageError, notify
from kon.index.entry import ADR, Entry
from kon.index.store import query
from kon.index.summary import adr_text
from kon.protocols.people import open_questions
from kon.record import format, model, writer
from kon.record.plan import from_file, without_end
from kon.reports.debate import DebateView, StatusReport, Usage, adr_brief, brief, status_report
from kon.reports.model import WAYS, ways_to_answer
from kon.storage import files, records, spool
from kon.storage.debate import DebateStore
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.strings import printable
from kon.verifying.store import VerificationStore, unfinished

_KINDS_WITH_ROUNDS = ("argument", "challenges", "responses")


class Handoff(TypedDict):
    """What `kon handoff --json` prints."""

    id: str
    brief: str  # markdown


class VerificationReport(StatusReport):
    """A decision's status, in which the keys about a run speak of its verification."""

    verification: str | None  # its path, once it has a turn
    unaffected: bool  # the Verifier has just reviewed a branch, and had nothing to record


class Subject(ABC):
    """What an ID names. An operation that does not apply to it raises UsageError, and says why."""

    repo: Repo

    @abstractmethod
    def status(self) -> StatusReport:
        """Report where it stands."""

    @abstractmethod
    def handoff(self) -> Handoff:
        """Brief whoever builds the decision. Refuse one that is not in force."""

    @abstractmethod
    def debate(self) -> "Debate":
        """The debate, for a person to steer, challenge, amend, approve or reject."""

    @property
    @abstractmethod
    def in_turn(self) -> DebateStore:
        """The record in which seats take their turns: a debate's own, or a verification."""

    def wait(self, seconds: float = math.inf) -> None:
        """Wait until no process is running it, or the time is up. Then read it again."""
        deadline = time.monotonic() + seconds
        while self.in_turn.spool.holder() and time.monotonic() < deadline:
            time.sleep(0.1)
        self.in_turn.reload()

    def discard(self) -> str:
        """Forget what was asked, unless it has a reply. Return the name of what is gone."""
        store = self.in_turn
        with store.spool.held():
            if store.spool.replies() or store.spool.pending():
                raise UsageError(f"The Verifier has replied. Go on with `{store.resume_command}`.")
            store.spool.clear()
        return f"the unfinished verification of {store.record.id}"

    def next_steps(self, report: StatusReport) -> list[str]:
        """The lines that say which command comes next: `handoff`, `verify`, or a gap's answer."""
        name = shlex.quote(report["id"])
        states = {each["state"] for each in report["commitments"]}
        if ways := ways_to_answer(report["id"], report["commitments"]):
            return [WAYS, *(f"  {way}" for way in ways)]
        if report["build"] != "unverified":
            return []
        if states != {"unverified"} or lookup.is_begun(self.repo, report["id"]):
            return [f"Next: kon verify {name}"]
        return [f"Next: kon handoff {name}", f"Then: kon verify {name}"]

    def _while_busy(self, report: StatusReport) -> list[str]:
        """The next step if a process is at work or a commit is owed, and otherwise nothing."""
        if report["running"]:
            return [f"Next: kon status {shlex.quote(self.in_turn.handle)} --wait"]
        if report["uncommitted"]:
            return [f"The last turn is saved, not committed. Next: {self.in_turn.resume_command}"]
        return []

    def _by_hand(self) -> list[str]:
        """The commands that take the next turn if only people are awaited, and otherwise none."""
        store = self.in_turn
        asks = protocols.waiting(store.record)
        if not asks or turns.models_awaited(store):
            return []
        name, seat = shlex.quote(store.handle), ""
        if not protocols.protocol_of(store.record).one_seat_at_a_time:
            seat = f" --seat {shlex.quote(asks[0].seat.name)}"
        return [f"Next: kon next {name}{seat}", f"Then: kon submit {name} FILE{seat}"]


class Debate(Subject):
    """A debate, which may still be a draft, or may have been typed by hand."""

    def __init__(self, store: DebateStore) -> None:
        self.repo, self.store = store.repo, store

    def debate(self) -> "Debate":
        return self

    @cached_property
    def in_turn(self) -> DebateStore:
        """Nobody takes a turn in a typed record, so its verification stands in, if it has one."""
        store = self.store
        if store.record.typed and not store.spool.pending():
            with suppress(UsageError):
                verification = verify.open_verification(
                    self.repo, lookup.decision(self.repo, store.path), store.commits
                )
                if verification.record.turns:
                    return verification
        return store

    def status(self) -> StatusReport:
        turns.require_readable(self.store)
        return query(self.repo, lambda _: self._status())  # one index for all of its parts

    def _status(self) -> StatusReport:
        store, saved = self.store, self.store.spool
        superseded = audit.status_of(self.repo, store.path) == "superseded"
        self._warn_of_untruths()
        report = status_report(
            DebateView(store.record, store.stored.typed_plan, superseded),
            lookup.build(self.repo, store.path),
            has_plan_file=store.stored.plan is not None,
            running=saved.holder() is not None,
            uncommitted=bool(saved.pending() or saved.directions()),
            error=saved.error(),
        )
        return {**report, **self._usage_so_far()}

    def _warn_of_untruths(self) -> None:
        """Say when other files belie the plan's status, or the history an amendment's marker."""
        store = self.store
        if turns.misstates_successor(self.repo, store.stored):
            notify(f"Warning: the status in the plan is out of date. Run `{store.resume_command}`.")
        if store.record.of("amendment"):
            from kon.history.checks import stale_in_history

            with GitSources(self.repo) as sources:
                for finding in stale_in_history(store.stored, sources):
                    notify(f"Warning: {finding.message}")

    def _usage_so_far(self) -> Usage:
        """The record's usage, with that of calls whose turn is not written, such as failed ones."""
        record = self.store.record
        written = {turn.id for turn in record.turns}
        unwritten = (
            model.Turn("absent", "", meta=paid.usage())
            for paid in self.store.spool.all_paid()
            if not paid.by_hand and paid.turn_id not in written
        )
        return DebateView(replace(record, turns=(*record.turns, *unwritten))).usage

    def handoff(self) -> Handoff:
        """Brief on the debate as it was last approved, since a challenge suspends nothing."""
        store, record = self.store, self.store.record
        if store.spool.draft():
            raise UsageError(f"{record.id} is open, and has no turn. Run `{store.resume_command}`.")
        status = lookup.decision(self.repo, store.path).entry.status
        self._warn_of_untruths()
        view = DebateView(record, store.stored.plan_text)
        if status != "accepted":
            notify(f"Warning: {record.id} has been reopened. This is its last approval's brief.")
            view = view.as_approved()
        if record.has_plan and not record.typed and store.plan_is_edited():
            advice = f"Record them with `kon amend {record.id} -m WHY`."
            notify(f"Warning: the plan's file has edits that this brief leaves out. {advice}")
        return {"id": record.id, "brief": brief(view)}

    def contents(self) -> dict[str, Any]:
        """The plan, every turn, and each challenge beside its answer, all as markdown."""
        record, plan = self.store.record, self.store.stored.plan
        view = DebateView(record, line=str)
        return {
            "plan": without_end(from_file(plan)) if plan else None,
            "turns": [
                {
                    "kind": turn.kind,
                    "name": turn.name,
                    "by": turn.by,
                    "at": turn.at,
                    "text": writer.body(turn),
                }
                for turn in record.turns
            ],
            "challenges": [
                {
                    **each,
                    "text": each["body"],
                    "response": each["reason"],
                    "change": each["change"] or "",
                }
                for each in map(view.thread, view.threads)
            ],
        }

    def discard(self) -> str:
        drafting.discard(self.repo, self.store.path)
        return self.store.record.id

    def next_steps(self, report: StatusReport) -> list[str]:
        name, record = report["id"], self.store.record
        if report["status"] == "accepted":
            return self._while_busy(report) or super().next_steps(report)
        if record.typed or report["status"] in ("rejected", "superseded"):
            return []
        if busy := self._while_busy(report):
            return busy
        if report["status"] == "proposed":
            left = [d["id"] for d in report["decisions"] if not (d["chosen"] or d["default"])]
            choices = "".join(f" --choose {each}=N" for each in left)
            return [f"Next: kon approve {name}{choices}", f"  or: kon reject {name} -m WHY"]
        lines = []
        if questions := [f"  {question}" for question in open_questions(record)]:
            lines = [f'Open questions (answer with `kon steer {name} "…"`):', *questions, ""]
        if asks := protocols.waiting(record):
            when = f", in round {asks[0].number}" if asks[0].kind in _KINDS_WITH_ROUNDS else ""
            lines.append(f"Waiting for {', '.join(report['waiting_for'])}{when}.")
        return lines + (self._by_hand() or [f"Next: kon resume {name}"])


class _Exported(Debate):
    """An ADR that was exported from a debate. It stands for that debate, for all but a change."""

    def debate(self) -> Debate:
        raise UsageError(
            "That is an ADR that was exported from a debate, and nobody answers for the copy. "
            f'Name the debate, as in `kon challenge {shlex.quote(self.store.record.id)} "…"`.'
        )


@dataclass
class Adr(Subject):
    """An ADR, which has commitments and no debate."""

    repo: Repo
    entry: Entry
    commits: bool | None

    def debate(self) -> Debate:
        name = shlex.quote(self.entry.id)
        file = shlex.quote(os.path.relpath(self.entry.file, self.repo.prefix or "."))
        raise UsageError(
            f"{self.entry.id} is an ADR, which has no debate and nobody to answer for it. "
            f"To have it argued, run `kon design --plan {file} --supersedes {name}`. "
            f'To replace it, run `kon record "DECISION" -m WHY --supersedes {name}`.'
        )

    @cached_property
    def in_turn(self) -> DebateStore:
        decision = lookup.decision(self.repo, self.entry.path)
        return verify.open_verification(self.repo, decision, self.commits)

    def wait(self, seconds: float = math.inf) -> None:
        """Nothing runs an ADR. While its verification is under way, its name means that."""

    def status(self) -> StatusReport:
        entry = self.entry
        return {
            "id": entry.id,
            "status": entry.status,
            "waiting_for": [],
            "outcome": None,
            "protocol": ADR,
            "title": entry.title,
            "path": entry.path,
            "plan": None,
            "running": False,
            "error": None,
            "uncommitted": False,
            "conclusion": lookup.result(self.repo, entry.path)["decision"] or None,
            "verdict": None,
            "challenges": {},
            "absent": {},
            "unchallenged": [],
            "decisions": [],
            "proposed_commitments": [],
            "approvers": [],
            "calls": 0,
            "tokens": {"in": 0, "out": 0, "cached": 0},
            "cost": 0,
            **lookup.build(self.repo, entry.path),
        }

    def handoff(self) -> Handoff:
        entry = self.entry
        asked = lookup.decision(self.repo, entry.path).commitments
        text = printable(adr_text(self.repo, entry.path))
        page = adr_brief(
            entry.id,
            entry.title,
            entry.path,
            asked,
            lookup.result(self.repo, entry.path)["lost"],
            text,
        )
        return {"id": entry.id, "brief": page}


class Verification(Subject):
    """The verification of a debate or an ADR, to which it passes all that is not about a run."""

    def __init__(self, store: VerificationStore, commits: bool | None = None) -> None:
        self.repo, self.store, self.commits = store.repo, store, commits

    @property
    def in_turn(self) -> DebateStore:
        return self.store

    def _decided(self) -> Subject:
        """The record or ADR that it is about, even if that has moved."""
        settings = self.store.record.settings
        for name in (settings.verifies, self.store.path):
            with suppress(UsageError):
                return _listed(self.repo, lookup.find_decision(self.repo, name), self.commits)
        return _listed(self.repo, lookup.find_decision(self.repo, settings.id), self.commits)

    def debate(self) -> Debate:
        return self._decided().debate()

    def handoff(self) -> Handoff:
        return self._decided().handoff()

    def status(self) -> VerificationReport:
        store = self.store
        running = store.spool.holder() is not None
        store.reload()
        turns.require_readable(store)
        waiting_for = [ask.seat.name for ask in protocols.waiting(store.record)]
        uncommitted = store.spool.pending() is not None
        return {
            **query(self.repo, lambda _: self._decided().status()),
            "verification": store.path if store.record.turns else None,
            "unaffected": store.is_unaffected,
            "waiting_for": waiting_for,
            "running": running,
            "uncommitted": uncommitted,
            "error": store.spool.error() if waiting_for or uncommitted else None,
        }

    def next_steps(self, report: StatusReport) -> list[str]:
        busy, asks = self._while_busy(report), protocols.waiting(self.store.record)
        if busy or self.store.is_unaffected:
            return busy
        if not asks:
            return super().next_steps(report)
        name = shlex.quote(self.store.handle)
        by_model = [f"Next: kon resume {name}", f"  or: kon cancel {name} --discard"]
        ids = ", ".join(each.id for each in asks[0].commitments)
        return [f"Waiting for the Verifier, on {ids}.", *(self._by_hand() or by_model)]


def locate(repo: Repo, name: str | None, commits: bool | None = None) -> Subject:
    """Open what a name means. With no name, it is the only one, or the only unfinished one.

    A decision's name means its verification while that is unfinished, and its debate is not.
    `commits` overrides the record's setting of whether turns are committed.
    """
    paths = sorted({*files.record_paths(repo), *spool.drafts(repo)})
    if verification := _under_way(repo, name, paths):
        return Verification(VerificationStore(repo, verification, commits), commits)
    if name is None:
        path = _only_debate(repo, paths)
    elif name not in map(files.id_of, paths) and (entry := lookup.adr_meant(repo, name)):
        return _listed(repo, entry, commits, _Exported)
    else:
        path = lookup.resolve(repo, name, paths)
    return Debate(DebateStore(repo, path, commits))


def _listed(repo: Repo, entry: Entry, commits: bool | None, kind: type[Debate] = Debate) -> Subject:
    if entry.kind == ADR:
        return Adr(repo, entry, commits)
    return kind(DebateStore(repo, entry.path, commits))


def _under_way(repo: Repo, name: str | None, debates: list[str]) -> str | None:
    """The path of the verification that a name means: its own, or that of its decision."""
    for spelling in (name and repo.relative(name), name):
        if spelling and format.is_verification(spelling):
            return spelling
    stores = [VerificationStore(repo, path) for path in unfinished(repo)]
    if not stores:
        return None
    if name is None:  # one may have been begun on another branch
        stores = [each for each in stores if verify.is_there(repo, each.record.settings.verifies)]
    else:
        try:
            meant = lookup.decision(repo, name)
        except UsageError:
            return None
        stores = [store for store in stores if store.path == meant.verification_path]
        debates = [path for path in debates if path == meant.entry.path]
    if not stores or any(_is_unfinished(repo, path) for path in debates):
        return None
    if len(stores) > 1:
        raise lookup.say_which("Say which verification", [store.handle for store in stores])
    return stores[0].path


def _only_debate(repo: Repo, paths: list[str]) -> str:
    if not paths:
        raise UsageError("There is no debate here yet.")
    if len(paths) > 1:
        paths = [path for path in paths if _is_unfinished(repo, path)] or paths
    if len(paths) > 1:
        raise lookup.say_which("Say which debate", [files.id_of(path) for path in reversed(paths)])
    return paths[0]


def _is_unfinished(repo: Repo, path: str) -> bool:
    """Whether a debate awaits a turn or a commit."""
    saved = spool.Spool(repo, path)
    if saved.draft() or saved.pending():
        return True
    record = records.load(repo, path).record
    return not record.typed and protocols.status(record) == "open"
