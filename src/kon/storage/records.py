"""A record and its plan, read from the work tree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kon.checks.context import CheckContext, Tally, check_record
from kon.record.finding import Finding
from kon.record.format import plan_path
from kon.record.model import Record
from kon.record.plan import current_plan, from_file, split_status
from kon.record.reader import parse, unreadable
from kon.storage import files
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.quotes import Sources
from kon.text.strings import MAX_FILE, decode


@dataclass(frozen=True)
class RecordFiles:
    """A record and its plan's file, as they are in the work tree."""

    text: str
    record: Record
    damage: Sequence[Finding]  # what the reader found
    plan: str | None = None  # the plan's file, with its formatter-ignore comments
    plan_problem: str = ""
    plan_status: str | None = None  # the lines that the file opens with, which `plan` has blank

    @property
    def plan_text(self) -> str:
        """The record's latest version of the plan or, if it holds none, the file's."""
        return current_plan(self.record) or from_file(self.plan or "")

    @property
    def typed_plan(self) -> str | None:
        """The plan of a typed record, which only its file holds."""
        return from_file(self.plan) if self.plan and self.record.typed else None

    def with_plan(self, text: str | None) -> "RecordFiles":
        """The same record, with this as the text of its plan's file."""
        status = None
        if text and self.record.is_signposted:
            status, text = split_status(text)
        return replace(self, plan=text, plan_status=status)

    def check(
        self, sources: Sources, *, allow_open: bool = False, tally: Tally | None = None
    ) -> list[Finding]:
        """What the checks find in these files, in the order of their lines."""
        context = CheckContext(
            sources,
            self.plan,
            self.plan_problem,
            allow_open,
            tally or Tally(),
            self.plan_status,
            self.damage,
        )
        found = check_record(self.record, context)
        return sorted(found, key=lambda finding: (finding.path, finding.line))


def read_file(repo: Repo, path: str) -> str | None:
    """A file's text, even if a sparse checkout leaves it out.

    None if there is no such file. Raises ValueError with any other cause.
    """
    text = files.read_text(repo.root, path)
    if text is None and repo.skipped_files(path):
        with GitSources(repo) as sources:
            data = sources.blob(":0", path, MAX_FILE)
        return None if data is None else decode(data)
    return text


def load(repo: Repo, path: str, draft: str | None = None) -> RecordFiles:
    """Read a record and its plan. A bad file gives an unreadable record and a finding."""
    try:
        text = read_file(repo, path)
        text = draft if text is None else text
        if text is None:
            raise ValueError("there is no such file")
    except ValueError as error:
        return RecordFiles("", *unreadable(path, str(error)))
    stored = RecordFiles(text, *parse(text, path))
    try:
        return (
            stored.with_plan(read_file(repo, plan_path(path))) if stored.record.has_plan else stored
        )
    except ValueError as error:
        return replace(stored, plan_problem=str(error))
