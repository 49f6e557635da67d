"""One debate's files, and the order in which a turn reaches them: record, plan, commit."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from kon.errors import NotCommitted, Refused, TurnNotCommitted, UsageError, notify
from kon.protocols.base import subject
from kon.protocols.standing import plan_file, status_lines, successor_in, was_ever_true
from kon.providers.table import key_variables
from kon.record.format import plan_path
from kon.record.model import Record, Turn
from kon.record.plan import current_plan, to_file
from kon.record.reader import parse
from kon.record.writer import append
from kon.storage import commit, files, records
from kon.storage.config import Config, load_config
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles
from kon.storage.sources import GitSources
from kon.storage.spool import Marker, PendingCommit, Spool
from kon.text.markdown import same_text
from kon.text.redact import redact_content
from kon.text.strings import one_line, printable, shorten

_LONGEST_MESSAGE = 10_000
_LONGEST_VALUE = 200
_LINK_DEFINITION = re.compile(r"^\[[^\]\n]+\]: .*", re.MULTILINE)  # which `same_text` cannot see


def now() -> str:
    """The time in UTC, as a marker stores it."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def provenance(by: str, commit_id: str = "") -> Marker:
    """A new turn's marker. Its `id` is how the turn is known across clones, edits and crashes."""
    marker = {"by": one_line(by), "at": now(), "id": os.urandom(4).hex()}
    if commit_id:
        marker["commit"] = commit_id[:12]
    return marker


def marked(turn: Turn, by: str, commit_id: str = "") -> Turn:
    """The turn with a new marker added. Keys that it has already are kept."""
    return replace(turn, meta=provenance(by, commit_id) | dict(turn.meta))


def paths_of(record: Record) -> list[str]:
    """The files that a debate writes: its record, and its plan if the protocol has one."""
    return [record.path, plan_path(record.path)] if record.has_plan else [record.path]


class DebateStore:
    """Reads and writes one debate's record and plan. Hold `spool.held()` around any write.

    `commits` overrides the record's own setting of whether turns are committed.
    """

    def __init__(self, repo: Repo, path: str, commits: bool | None = None) -> None:
        self.repo, self.path, self.config = repo, path, load_config(repo)
        self.spool = Spool(repo, path)
        self.branch = repo.branch()
        self._commits = commits
        self.reload()

    def reload(self) -> None:
        """Read the files again. A debate that has none yet is read from its draft."""
        draft = self.spool.draft()
        self.stored = records.load(self.repo, self.path, draft.text if draft else None)
        self.successor = successor_in(self.stored.plan_status)

    @property
    def record(self) -> Record:
        return self.stored.record

    @property
    def commits(self) -> bool:
        """Whether turns are committed, or only written to the work tree."""
        return self.record.settings.commit if self._commits is None else self._commits

    @property
    def paths(self) -> list[str]:
        return paths_of(self.record)

    @property
    def handle(self) -> str:
        """What `kon next`, `submit` and `resume` know it by: the ID in its file's name."""
        return files.id_of(self.path)

    @property
    def resume_command(self) -> str:
        """The command that continues this debate."""
        return f"kon resume {shlex.quote(self.handle)}"

    def scrub(self, text: str) -> str:
        """Text without credentials: those with a known shape, and those in this environment."""
        return scrub(text, self.config)

    def author(self, by: str | None) -> str:
        """The name that `--by` gives, without credentials, or else git's user."""
        return self.scrub(one_line(by or "")) or self.repo.user()

    def visible(self, sources: GitSources, commit_id: str = "") -> SeatFiles:
        """The files of a commit that this debate's seats may see."""
        under = self.record.settings.paths
        return SeatFiles(sources, commit_id, self.config.exclude, under, self.scrub)

    def require_writable(self, *, amending: bool = False) -> None:
        """Refuse now what could only fail after a turn has been paid for or typed."""
        if self.stored.damage:
            first = self.stored.damage[0]
            raise Refused(f"{first.path}:{first.line}: {first.message}")
        if self.record.typed and not amending:
            raise UsageError(f"{self.path} was typed by hand. kon reads it, and never rewrites it.")
        for path in self.paths:
            files.writable(self.repo.root, path)
        if self.commits:
            commit.require_committable(self.repo, self.paths)

    def plan_is_edited(self) -> bool:
        """Whether the plan's file holds something that the record does not."""
        plan, recorded = self.stored.plan, current_plan(self.record)
        if plan is None:
            return bool(self.stored.plan_problem)
        return not (recorded and same_text(plan, to_file(recorded)))

    def require_plan_unedited(self) -> None:
        if not self.plan_is_edited():
            return
        fix = "Move it away"
        if self.record.of("plan"):
            fix = f"Record the edit with `kon amend {self.record.id} -m WHY`, or undo it"
        raise Refused(f"{plan_path(self.path)} holds text that kon did not record. {fix}.")

    def add(self, turn: Turn, by: str, commit_id: str = "") -> Turn:
        """Write a turn that no seat was asked for."""
        turn = marked(turn, by, commit_id)
        self.write([turn])
        return turn

    def write(self, turns: Sequence[Turn], *, edits_taken: bool = False) -> None:
        """Append turns as one commit. `edits_taken` says that they hold the plan file's edits."""
        before = self.stored
        self.reload()
        if not same_text(self.stored.text, before.text):
            cause = commit.obstacle(self.repo, self.branch) or "the record changed meanwhile"
            raise self._not_committed(cause)
        if any(turn.changes_plan for turn in turns) and not edits_taken:
            self.require_plan_unedited()
        self.save(append(self.stored.text, turns, self.path), subject(turns), take_plan=edits_taken)

    def save(self, text: str, summary: str, *, take_plan: bool = False) -> None:
        """Replace the record, bring the plan's file in line with it, and commit both.

        `take_plan` lets the plan's file be overwritten although it was edited.
        """
        draft = self.spool.draft()
        if draft and draft.branch:
            if self.repo.branch() != draft.branch:
                if cause := commit.obstacle(self.repo, self.branch):
                    raise self._not_committed(cause)
                commit.create_branch(self.repo, draft.branch)
            self.branch = draft.branch
        replaces = self.stored.plan if take_plan or not self.plan_is_edited() else None
        self.spool.save_pending(PendingCommit(summary, replaces))
        files.write_text(self.repo.root, self.path, text)
        record, damage = parse(text, self.path)
        self.stored = replace(self.stored, text=text, record=record, damage=damage)
        self.settle()

    def publish(self) -> None:
        """Put a debate that has no turn yet into the work tree, for a person to take one."""
        if draft := self.spool.draft():
            self.save(draft.text, f"open {self.record.protocol}")

    def settle(self) -> None:
        """Finish what `save` began, however far it got before a crash or a failed commit."""
        pending = self.spool.pending()
        if pending:
            for path in self.paths:
                files.half_written(files.writable(self.repo.root, path)).unlink(missing_ok=True)
        if self.spool.draft():
            if not files.writable(self.repo.root, self.path).exists():
                return
            self.spool.drop_draft()
        recorded = current_plan(self.record)
        if recorded:
            self._update_plan_file(pending)
        if pending and self.commits:
            with_plan = (recorded and not self.plan_is_edited()) or self.stored.typed_plan
            paths = self.paths if with_plan else [self.path]
            try:
                commit.commit(self.repo, paths, self._commit_message(pending.summary), self.branch)
            except NotCommitted as error:
                raise self._not_committed(str(error)) from None
            self.reload()  # a hook may have reformatted the files
        self.spool.drop_pending()
        self.spool.drop_written({turn.id for turn in self.record.turns})

    def restore_plan_status(self, successor: str) -> None:
        """Write and commit the status that the plan's file opens with, if it is not true.

        `successor` is a link to what supersedes the debate, if anything does.
        """
        self.successor = successor
        if self._has_untrue_status():
            summary = "mark the plan as superseded" if successor else "restore the plan's status"
            self.spool.save_pending(PendingCommit(summary, self.stored.plan))
            self.settle()

    def _has_untrue_status(self) -> bool:
        """Whether the plan's file is as recorded, but for the status that it opens with."""
        shown = self.stored.plan_status
        is_true = shown is None or same_text(shown, status_lines(self.record, self.successor))
        return not (is_true or self.plan_is_edited())

    def _update_plan_file(self, pending: PendingCommit | None) -> None:
        """Write the plan's file if it is missing, or is the one that `pending` replaces."""
        plan, wanted = self.stored.plan, to_file(current_plan(self.record))
        missing = plan is None and not self.stored.plan_problem
        stale = pending and plan == pending.replaces and not same_text(plan or "", wanted)
        if not (missing or stale or (pending and self._has_untrue_status())):
            return
        path, shown = plan_path(self.path), self.stored.plan_status
        text = plan_file(self.record, self.successor)
        lost = [
            each for each in _LINK_DEFINITION.findall(plan or "") if each not in self.stored.text
        ]
        if shown and not was_ever_true(self.record, shown):
            lost.append(shown)
        if lost:
            notify("\n".join([f"Warning: kon wrote {path} again, without these lines:", *lost]))
        files.write_text(self.repo.root, path, text)
        self.stored = self.stored.with_plan(text)

    def _commit_message(self, summary: str) -> str:
        """Fill in the config's `commit_message`, and add the trailer that names the debate."""
        settings = self.record.settings
        template = self.config.commit_message
        if settings.ref and "{ref}" not in template:
            template = re.sub(r"(?m)$", " ({ref})", template, count=1)
        given = {
            "summary": summary,
            "id": settings.id,
            "ref": settings.ref,
            "title": self.record.title,
        }
        values = {name: shorten(value, _LONGEST_VALUE) for name, value in given.items()}
        text = re.sub(r"\{(\w+)\}", lambda name: values.get(name[1], name[0]), template)
        return f"{printable(text).strip()[:_LONGEST_MESSAGE]}\n\nKon-Debate: {values['id']}"

    def _not_committed(self, cause: str) -> TurnNotCommitted:
        # A hook that finds a secret tends to print it.
        return TurnNotCommitted(self.scrub(cause), self.resume_command)


def scrub(text: str, config: Config) -> str:
    """Text without credentials: those with a known shape, and those in this environment."""
    return redact_content(text, os.environ, key_variables(config.key_names))
