"""Which record a user means by an ID, a part of one, a number or a path."""

import re
from collections.abc import Iterable, Sequence

from kon.adr.paths import change_files, locate, split_name
from kon.errors import UsageError
from kon.index.entry import ADR, Entry
from kon.index.store import Index, query
from kon.record import format
from kon.storage.files import id_of
from kon.storage.repo import Repo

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
