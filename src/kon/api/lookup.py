"""Which record a user means by an ID, a part of one, a number or a path, and what it commits to."""

import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress

from kon.adr.paths import change_files, locate, split_name
from kon.errors import UsageError
from kon.index.entry import ADR, DecisionInForce, Entry
from kon.index.paths import debates_in
from kon.index.store import Index, query
from kon.proof.pins import Tree
from kon.record import format
from kon.reports.model import BuildReport, ResultReport, build_report
from kon.storage.files import id_of
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.strings import first_few

_MOST_LISTED = 20


def resolve(repo: Repo, wanted: str, paths: Sequence[str]) -> str:
    """The one among these records' paths that is meant. No file is read, so a draft can be one."""
    if wanted.endswith(".md"):
        spellings = _spellings(repo, wanted)
        for path in paths:
            if path in spellings or format.plan_path(path) in spellings:
                return path
    return _choose(wanted, {path: id_of(path) for path in paths})


def find(repo: Repo, wanted: str) -> Entry:
    """The one readable record or ADR that is meant.

    An ADR is also known by its number, and either by the path of its verification.
    """
    return query(repo, lambda index: index.entries[_row_meant(index, wanted)])


def find_decision(repo: Repo, wanted: str) -> Entry:
    """Like `find`, but an exported ADR stands for its record."""
    return query(repo, lambda index: index.entries[index.original(_row_meant(index, wanted))])


def adr_meant(repo: Repo, wanted: str) -> Entry | None:
    """The ADR that a name means, or for an exported one its record. None if it means no ADR."""
    with suppress(UsageError):
        if find(repo, wanted).kind == ADR:
            return find_decision(repo, wanted)
    return None


def _row_meant(index: Index, wanted: str) -> int:
    entries = index.entries.values()
    rows = {path: row for row, (_, path) in index.verifications.items()}
    rows |= {
        path: row for row, each in index.entries.items() for path in format.files_of(each.path)
    }
    spellings = _spellings(index.repo, wanted)
    for path in spellings:
        if path in rows:
            return rows[path]
        if held := {e.path: e.id for e in entries if path in (e.file, *change_files(e.path))}:
            return rows[_only(wanted, held)]
    if wanted not in index.rows:
        # The ID of an unreadable record must not be taken for a part of some other record's.
        for path, warning in index.damaged.items():
            if path not in rows and (path in spellings or id_of(path) == wanted):
                raise UsageError(warning)
        number = re.fullmatch(r"(?:adr[-_ ]?)?(\d{1,6})", wanted, re.IGNORECASE)
        if number and (held := {e.path: e.id for e in entries if _number(e) == int(number[1])}):
            return rows[_only(wanted, held)]
    # A record and its exported ADR share most of a name, and are one decision.
    matching = {each.id for each in entries if wanted.lower() in each.id.lower()}
    ids = {
        e.path: e.id
        for e in entries
        if e.id == wanted or e.kind != ADR or e.same_as not in matching
    }
    return rows[_choose(wanted, ids)]


def _spellings(repo: Repo, path: str) -> list[str]:
    """A path read from the user's folder, from the root, and from `.kon/`."""
    return list(filter(None, (repo.relative(path), path, f"{format.FOLDER}/{path}")))


def _number(entry: Entry) -> int | None:
    digits = entry.kind == ADR and split_name(locate(entry.path)[1]).number
    return int(digits) if digits else None


def _choose(wanted: str, ids: Mapping[str, str]) -> str:
    """Among IDs by path, the path whose ID is `wanted`, or alone contains it."""
    found = {path: name for path, name in ids.items() if wanted and wanted.lower() in name.lower()}
    return _only(wanted, {path: name for path, name in found.items() if name == wanted} or found)


def _only(wanted: str, ids: Mapping[str, str]) -> str:
    """The only path among IDs by path. Raises UsageError for none, or for several."""
    if not ids:
        raise UsageError(f"No record matches '{wanted}'. `kon list` shows them all.")
    if len(ids) > 1:
        names = ids.values() if len(set(ids.values())) == len(ids) else ids
        raise say_which(f"'{wanted}' matches {len(ids)} records. Say which", list(names))
    return next(iter(ids))


def say_which(request: str, names: list[str]) -> UsageError:
    """The refusal to choose among several records, with the first few of their names."""
    return UsageError("\n  ".join([f"{request}:", *first_few(names, _MOST_LISTED)]))


# The commitments of the record or ADR that a user names, and where each stands.

_LATEST = "--max-count=50"
_NEXT = {"open": "resume", "proposed": "approve"}


def decision(repo: Repo, wanted: str) -> DecisionInForce:
    """The decision that is meant. Raises UsageError if it is not in force."""

    def ask(index: Index) -> DecisionInForce:
        row = index.original(_row_meant(index, wanted))
        if (entry := index.entries[row]).build is None:
            raise _not_in_force(entry)
        path = index.verification_path(row)
        own_files = (entry.file, index.entries[index.rows[entry.same_as or entry.id]].file)
        return DecisionInForce(entry, index.tables.commitments(row), path, own_files)

    return query(repo, ask)


def _not_in_force(entry: Entry) -> UsageError:
    """The refusal to build or verify a decision that is not in force."""
    if entry.status == "accepted":
        return UsageError(f"{entry.id} was replaced by a decision that has since been reopened.")
    command = f"show {shlex.quote(entry.superseded_by or entry.id)}"
    if entry.kind != ADR and entry.status in _NEXT:
        command = f"{_NEXT[entry.status]} {entry.id}"
    return UsageError(
        f"{entry.id} is {entry.status}, and only an accepted one is built. Run `kon {command}`."
    )


def is_begun(repo: Repo, name: str) -> bool:
    """Whether one of the latest commits that changed code names a decision in its trailer."""
    return any(name in debates_in(message) for message, _ in repo.code_commits(_LATEST))


def build(repo: Repo, path: str) -> BuildReport:
    """How much of the record or ADR at a path the work tree holds. A draft has no commitments."""

    def ask(index: Index) -> BuildReport:
        for row, entry in index.entries.items():
            if entry.path == path:
                index.warn_of_damage(index.verification_path(row))
                return build_report(index.standings(row, Tree(sources)))
        return build_report([])

    with GitSources(repo) as sources:
        return query(repo, ask)


def result(repo: Repo, path: str) -> ResultReport:
    """What the record or ADR at a path decided, and why."""
    return query(repo, lambda index: index.tables.outcome(index.row_at(path)))
