"""Which record a user means by an ID, a part of one, a number or a path."""

import re
import shlex
from collections.abc import Iterable, Sequence

from kon.adr.paths import change_files, locate, split_name
from kon.errors import UsageError
from kon.index.entry import ADR, DecisionInForce, Entry
from kon.index.paths import debates_in
from kon.index.store import Index, query
from kon.proof.pins import Tree
from kon.record import format
from kon.reports.model import BuildReport, build_report
from kon.storage import git
from kon.storage.files import id_of
from kon.storage.repo import Repo
from kon.storage.sources import GitSources

# Which record a user means by an ID, a part of one, a number or a path.

_MOST_LISTED = 20


def resolve(repo: Repo, wanted: str, paths: Sequence[str]) -> str:
    """The one among these records' paths that is meant. No file is read, so a draft can be one."""
    if wanted.endswith(".md"):
        spellings = _spellings(repo, wanted)
        for path in paths:
            if path in spellings or format.plan_path(path) in spellings:
                return path
    return _choose(wanted, ((id_of(path), path) for path in paths))


def find(repo: Repo, wanted: str) -> Entry:
    """The one readable record or ADR that is meant.

    An ADR is also known by its number, and either by the path of its verification.
    """
    entries, damaged = query(repo, lambda index: (list(index.entries.values()), index.damaged))
    by_path = {path: entry for entry in entries for path in format.files_of(entry.path)}
    spellings = _spellings(repo, wanted)
    for path in spellings:
        if path in by_path:
            return by_path[path]
        if format.is_verification(path) and (verified := _verified_in(repo, path)):
            return verified
        if held := [e for e in entries if e.file == path or path in change_files(e.path)]:
            return by_path[_only(wanted, [(entry.id, entry.path) for entry in held])]
    if all(entry.id != wanted for entry in entries):
        # The ID of an unreadable record must not be taken for a part of some other record's.
        for path, warning in damaged.items():
            if path not in by_path and (path in spellings or id_of(path) == wanted):
                raise UsageError(warning)
        if numbered := _with_number(entries, wanted):
            return by_path[_only(wanted, [(entry.id, entry.path) for entry in numbered])]
        # A record and its exported ADR share most of a name, and are one decision.
        matching = {entry.id for entry in entries if wanted.lower() in entry.id.lower()}
        entries = [e for e in entries if e.kind != ADR or e.same_as not in matching]
    return by_path[_choose(wanted, ((entry.id, entry.path) for entry in entries))]


def _verified_in(repo: Repo, verification: str) -> Entry | None:
    def ask(index: Index) -> Entry | None:
        rows = {path: row for row, (_, path) in index.verifications.items()}
        return index.entries.get(rows.get(verification, -1))

    return query(repo, ask)


def _spellings(repo: Repo, path: str) -> list[str]:
    """A path read from the user's folder, from the root, and from `.kon/`."""
    return list(filter(None, (repo.relative(path), path, f"{format.FOLDER}/{path}")))


def _with_number(entries: Sequence[Entry], wanted: str) -> list[Entry]:
    number = re.fullmatch(r"(?:adr[-_ ]?)?(\d{1,6})", wanted, re.IGNORECASE)
    if not number:
        return []
    found = []
    for entry in entries:
        own = entry.kind == ADR and split_name(locate(entry.path)[1]).number
        if own and int(own) == int(number[1]):
            found.append(entry)
    return found


def _choose(wanted: str, candidates: Iterable[tuple[str, str]]) -> str:
    """Among (ID, path) pairs, the path whose ID is `wanted`, or alone contains it."""
    pairs = list(candidates)
    found = [(name, path) for name, path in pairs if name == wanted]
    if wanted and not found:
        found = [(name, path) for name, path in pairs if wanted.lower() in name.lower()]
    return _only(wanted, found)


def _only(wanted: str, found: Sequence[tuple[str, str]]) -> str:
    """The path of the only (ID, path) pair. Raises UsageError for none, or for several."""
    if len(found) == 1:
        return found[0][1]
    if not found:
        raise UsageError(f"No record matches '{wanted}'. `kon list` shows them all.")
    lines = [name for name, _ in found]
    if len(set(lines)) < len(lines):
        lines = [path for _, path in found]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"and {len(lines) - _MOST_LISTED} more"]
    listed = "".join(f"\n  {line}" for line in lines)
    raise UsageError(f"'{wanted}' matches {len(found)} records. Say which:{listed}")


# The commitments of the record or ADR that a user names, and where each stands.

_LATEST = "--max-count=50"
_NEXT = {"open": "resume", "proposed": "approve"}


def decision(repo: Repo, wanted: str) -> DecisionInForce:
    """The decision that is meant. Raises UsageError if it is not in force."""
    entry = find_decision(repo, wanted)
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


def find_decision(repo: Repo, wanted: str) -> Entry:
    """The record or ADR that is meant. An exported ADR stands for its record."""
    path = find(repo, wanted).path
    return query(repo, lambda index: index.entries[index.original(index.row_at(path))])


def is_begun(repo: Repo, name: str) -> bool:
    """Whether one of the latest commits that changed code names a decision in its trailer."""
    return any(name in debates_in(message) for message, _ in git.code_commits(repo, _LATEST))


def build(repo: Repo, path: str) -> BuildReport:
    """How much of the record or ADR at a path the work tree holds. A draft has no commitments."""

    def ask(index: Index) -> BuildReport:
        for row, entry in index.entries.items():
            if entry.path == path:
                index.warn_of_damage(_verification_path(index, row))
                return build_report(index.standings(row, Tree(sources)))
        return build_report([])

    with GitSources(repo) as sources:
        return query(repo, ask)
