"""`status` and `handoff` for an ADR, which has commitments and no debate."""

import os
import shlex
from contextlib import suppress

from kon.api import lookup
from kon.api.debates import locate
from kon.errors import UsageError
from kon.index.entry import ADR, Entry
from kon.index.store import query
from kon.index.summary import adr_text
from kon.reports.debate import StatusReport, adr_brief
from kon.reports.model import ResultReport
from kon.storage.debate import DebateStore
from kon.storage.repo import Repo
from kon.text.strings import printable


def adr_meant(repo: Repo, wanted: str | None) -> Entry | None:
    """The ADR that a name means, or for an exported one its record. None if it means no ADR."""
    with suppress(UsageError):
        if wanted and lookup.find(repo, wanted).kind == ADR:
            return lookup.find_decision(repo, wanted)
    return None


def locate_either(repo: Repo, wanted: str | None) -> DebateStore | Entry:
    """The debate or the ADR that a name means. An exported ADR stands for its record."""
    entry = adr_meant(repo, wanted)
    if entry is None:
        return locate(repo, wanted)
    if entry.kind != ADR:
        return locate(repo, entry.path)
    return entry


def locate_to_challenge(repo: Repo, wanted: str, commits: bool | None) -> DebateStore:
    """The debate that a name means. For an ADR, say what can be done in place of a challenge."""
    entry = adr_meant(repo, wanted)
    if entry is None:
        return locate(repo, wanted, commits)
    name = shlex.quote(entry.id)
    file = shlex.quote(os.path.relpath(entry.file, repo.prefix or "."))
    if entry.kind != ADR:
        raise UsageError(
            f"{wanted} is an ADR that was exported from a debate, and nobody answers for the copy. "
            f'Challenge the debate: `kon challenge {name} "…"`.'
        )
    raise UsageError(
        f"{entry.id} is an ADR, which has no debate and nobody to answer a challenge. "
        f"To have it argued, run `kon design --plan {file} --supersedes {name}`. "
        f'To replace it, run `kon record "DECISION" -m WHY --supersedes {name}`.'
    )


def status(repo: Repo, entry: Entry) -> StatusReport:
    """An ADR's status, with the keys that a debate's has."""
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
        "conclusion": _result(repo, entry)["decision"] or None,
        "verdict": None,
        "challenges": {},
        "absent": {},
        "unchallenged": [],
        "decisions": [],
        "approvers": [],
        "calls": 0,
        "tokens": {"in": 0, "out": 0, "cached": 0},
        "cost": 0,
        **lookup.build(repo, entry.path),
    }


def handoff(repo: Repo, entry: Entry) -> str:
    """The builder's brief in markdown. Refuse an ADR that is not in force."""
    asked = lookup.decision(repo, entry.path).commitments
    text = printable(adr_text(repo, entry.path))
    return adr_brief(entry.id, entry.title, entry.path, asked, _result(repo, entry)["lost"], text)


def _result(repo: Repo, entry: Entry) -> ResultReport:
    return query(repo, lambda index: index.tables.outcome(index.row_at(entry.path)))
