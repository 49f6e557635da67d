"""The commitments of the record or ADR that a user names, and where each stands."""

import shlex
from typing import NamedTuple

from kon.api import lookup
from kon.errors import UsageError
from kon.index.builds import standings_of, warn_of_damage
from kon.index.entry import ADR, Entry
from kon.index.paths import debates_in
from kon.index.store import Index, query
from kon.record import format
from kon.record.commitments import Commitment
from kon.reports.model import BuildReport, build_report
from kon.storage import git
from kon.storage.follow import Follower
from kon.storage.repo import Repo
from kon.storage.sources import GitSources

_LATEST = "--max-count=50"
_NEXT = {"open": "resume", "proposed": "approve"}


class DecisionInForce(NamedTuple):
    """A record or an ADR that is in force."""

    entry: Entry
    commitments: list[Commitment]
    verification_path: str  # there may be no such file yet
    own_files: tuple[str, ...]  # those that state it, and so are no evidence: with an exported ADR


def decision(repo: Repo, wanted: str) -> DecisionInForce:
    """The decision that is meant. Raises UsageError if it is not in force."""
    entry = find(repo, wanted)
    if entry.build is None:
        raise not_accepted(entry)

    def ask(index: Index) -> DecisionInForce:
        row = index.row_at(entry.path)
        path = _verification_path(index, row)
        stating = [each for each in index.entries.values() if each.id in (entry.id, entry.same_as)]
        own_files = tuple(each.file for each in stating)
        return DecisionInForce(entry, index.tables.commitments(row), path, own_files)

    return query(repo, ask)


def _verification_path(index: Index, row: int) -> str:
    _, path = index.verifications.get(row, (0, format.verification_path(index.entries[row].id)))
    return path


def not_accepted(entry: Entry) -> UsageError:
    """The refusal to build or verify a decision that is not in force."""
    if entry.status == "accepted":
        return UsageError(f"{entry.id} was replaced by a decision that has since been reopened.")
    command = f"show {shlex.quote(entry.superseded_by or entry.id)}"
    if entry.kind != ADR and entry.status in _NEXT:
        command = f"{_NEXT[entry.status]} {entry.id}"
    return UsageError(
        f"{entry.id} is {entry.status}, and only an accepted one is built. Run `kon {command}`."
    )


def find(repo: Repo, wanted: str) -> Entry:
    """The record or ADR that is meant. An exported ADR stands for its record."""
    path = lookup.find(repo, wanted).path
    return query(repo, lambda index: index.entries[index.original(index.row_at(path))])


def is_begun(repo: Repo, name: str) -> bool:
    """Whether one of the latest commits that changed code names a decision in its trailer."""
    return any(name in debates_in(message) for message, _ in git.code_commits(repo, _LATEST))


def build(repo: Repo, path: str) -> BuildReport:
    """How much of the record or ADR at a path the work tree holds. A draft has no commitments."""

    def ask(index: Index) -> BuildReport:
        for row, entry in index.entries.items():
            if entry.path == path:
                warn_of_damage(index, _verification_path(index, row))
                return build_report(standings_of(index, row, Follower(sources).find))
        return build_report([])

    with GitSources(repo) as sources:
        return query(repo, ask)
