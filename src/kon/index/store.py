"""The index: a cache of the records and ADRs that makes queries quick.

The files are the truth. The cache is checked against them on every use, and if it cannot be read
or written the same tables are built in memory.
"""

# pathlib would double the time that 20,000 files take.
# ruff: noqa: PTH103, PTH108, PTH114, PTH116, PTH120, PTH123

import contextlib
import fnmatch
import json
import marshal
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import chain
from typing import TypeVar

import kon
from kon.adr.paths import SUFFIXES, is_candidate
from kon.errors import KonError, UsageError, notify
from kon.index.entry import Entry
from kon.index.tables import Tables
from kon.proof import KINDS, Answer, Commitment, Standing, standings
from kon.proof.base import Proof, Result, with_folders
from kon.proof.pins import Tree, letters, words_in
from kon.record.format import FOLDER, is_verification, verification_path
from kon.storage.repo import Repo

# Size, both times and the inode; or the blob of a file that a sparse checkout leaves out.
Stamp = tuple[int, int, int, int] | str | None

T = TypeVar("T")

_DAMAGE = (sqlite3.Error, zlib.error, ValueError, TypeError, LookupError, OSError)
# Errors that say that the file is sound, but that this process may not write it now.
_WITHHELD = ("SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL")
_OPEN: dict[Repo, "Index"] = {}  # while a query is being answered


class Index:
    """Every record and ADR as the files have them now. Each is known by its row in the `tables`."""

    def __init__(self, repo: Repo, db: sqlite3.Connection) -> None:
        self.repo = repo
        self.results_in = cache(self._results_in)
        self.tables = Tables(db, f"{kon.__version__} {_checksum()}")
        settled = settled_before()
        folders, problems = self._adr_folders(settled)
        self.folders = folders  # of ADRs, as the config names them
        stamps = scan(repo, folders)
        seen = zlib.crc32(marshal.dumps((folders, stamps), 2))
        if self.tables.get("seen") != seen:
            from kon.index.refresh import refresh

            recent = {path for path, mark in stamps.items() if not is_settled(mark, settled)}
            refresh(repo, self.tables, stamps, folders, recent)
            self.tables.put("seen", None if recent else seen)
        rows, columns, verified, damaged, warnings = self.tables.get("listing")
        # By row, newest first.
        self.entries: dict[int, Entry] = dict(zip(rows, map(Entry, *columns), strict=True))
        # By ID. Of two records that share one, the older.
        self.rows: dict[str, int] = {entry.id: row for row, entry in self.entries.items()}
        # The row and path of each verification, by the row of its record or ADR.
        self.verifications: dict[int, tuple[int, str]] = dict(verified)
        self.damaged: dict[str, str] = damaged  # the warning about each such file, by its path
        self.warnings: list[str] = problems + warnings

    def verification_path(self, row: int) -> str:
        """Where a decision's verification is, or would be."""
        return self.verifications.get(row, (0, verification_path(self.entries[row].id)))[1]

    def row_named(self, name: str) -> int | None:
        """The record with this ID, or the only one whose ID holds it."""
        if name in self.rows:
            return self.rows[name]
        holding = [row for known, row in self.rows.items() if name and name in known]
        return holding[0] if len(holding) == 1 else None

    def row_at(self, path: str) -> int:
        for row, entry in self.entries.items():
            if entry.path == path:
                return row
        raise UsageError(f"{path} has just gone.")

    def original(self, row: int) -> int:
        """For an exported ADR, the row of its record. For anything else, the same row."""
        entry = self.entries[row]
        return self.rows[entry.same_as or ""] if entry.is_export else row

    def answers(self, row: int) -> dict[str, Answer]:
        """The answers in the verification of a record or an ADR, by the commitment's key."""
        if row not in self.verifications:
            return {}
        return self.tables.answers(self.verifications[row][0])

    def standings(self, row: int, tree: Tree | None) -> list[Standing]:
        """Where each commitment of a record or an ADR stands. Empty if it is not in force."""
        row = self.original(row)
        if self.entries[row].build is None:
            return []
        return standings(self.tables.commitments(row), self.answers(row), tree)

    def proofs_in(
        self,
        tree: Tree,
        paths: Collection[str],
        lines: Collection[str] | None = None,
        sure: Collection[str] = (),
    ) -> list[tuple[int, Commitment, Proof]]:
        """The proofs that these files of a tree concern, with their rows and commitments.

        They rest on one of the files or on a folder above it, or have moved there. If only some
        `lines` matter, one that is in its place counts only if they hold a term of its own. One
        with a term that is `sure` counts wherever it is.
        """
        if not self.verifications:
            return []
        terms = words_in(chain(*map(tree.lines, paths)) if lines is None else lines)
        terms.update(map(letters, lines or ()))
        found, numbers, proofs = [], self.tables.proof_numbers, self.tables.proofs
        for name, kind in KINDS.items():
            stamps = {it: stamp(f"{self.repo.root}/{it}") for it in self.tables.proof_paths(name)}
            lost = numbers(name, (path for path in stamps if not stamps[path]))
            resting, named = numbers(name, with_folders(paths)), numbers(name, terms, is_path=False)
            placed = self._in_place(kind, tree, stamps)
            if lines is not None:
                resting -= placed - named
            moved = kind.moved_to(tree, paths, proofs((named | lost) - placed))
            resting |= numbers(name, sure, is_path=False)
            for (_, row, commitment), data in dict(chain(proofs(resting), moved)).items():
                if self.entries[row].build and not self.entries[row].is_export:
                    found.append((row, Commitment(*json.loads(commitment)), kind.from_json(data)))
        return found

    def _in_place(self, kind: type[Proof], tree: Tree, stamps: dict[str, Stamp]) -> set[int]:
        """The proofs that are plainly in their own files. It is kept until a file changes."""
        name, settled, placed = f"in place {kind.kind}", settled_before(), set()
        kept = dict(before := self.tables.get(name) or {})
        for path, mark in stamps.items():
            then, numbers = kept.get(path, ("", []))
            if not mark:
                continue
            if then != repr(mark):
                resting = self.tables.proofs(self.tables.proof_numbers(kind.kind, [path]))
                numbers = [row[0] for row, _ in kind.in_place(tree, path, resting)]
                if is_settled(mark, settled):
                    kept[path] = repr(mark), numbers
            placed.update(numbers)
        if kept != before:
            self.tables.put(name, kept)
        return placed

    def _results_in(self, tree: Tree, path: str) -> list[tuple[int, Commitment, Result]]:
        """The proofs that hold or have failed in a file, or that cover it, from the top down."""
        found = [
            (row, commitment, result)
            for row, commitment, proof in self.proofs_in(tree, [path])
            if (result := proof.seen_from(tree, path)).place.path == path
        ]
        return sorted(found, key=lambda each: (each[2].place, each[0]))

    def warn_of_damage(self, only: str = "") -> None:
        """Say which verifications cannot be read, since their commitments then look unverified."""
        for path, warning in self.damaged.items():
            if is_verification(path) and only in ("", path):
                notify(f"Warning: {warning}")

    def _adr_folders(self, settled: int) -> tuple[list[str], list[str]]:
        """The config's `adr` folders, and its fault if any. Loading it costs more than a query."""
        home = [os.environ.get(name) for name in ("HOME", "XDG_CONFIG_HOME", "LOCALAPPDATA")]
        paths, seen, folders = self.tables.get("config") or ([], "", [])
        if seen == repr((self.repo.root, home, list(map(stamp, paths)))):
            return folders, []
        from kon.storage import config

        paths = [f"{self.repo.root}/{config.REPOSITORY_FILE}", str(config.user_file())]
        stamps = list(map(stamp, paths))
        try:
            folders = list(config.load_config(self.repo).adr)
        except KonError as error:
            return [], [str(error)]
        if all(is_settled(mark, settled) for mark in stamps):
            self.tables.put("config", [paths, repr((self.repo.root, home, stamps)), folders])
        return folders, []


def query(repo: Repo, ask: Callable[[Index], T]) -> T:
    """Call `ask` with an index that is up to date.

    Damage can show halfway through `ask`, which is then called again. A query that `ask` makes
    gets the same index, with no second look at the files.
    """
    if repo in _OPEN:
        return ask(_OPEN[repo])
    path = f"{repo.private}/index.sqlite"
    try:
        return _answer(repo, _open(path), ask)
    except _DAMAGE as error:
        withheld = getattr(error, "sqlite_errorname", "").startswith(_WITHHELD)
    with contextlib.suppress(*_DAMAGE):
        if withheld:
            return _answer(repo, _copy(path), ask)
        for file in filter(os.path.lexists, (path, f"{path}-journal")):
            os.unlink(file)
        return _answer(repo, _open(path), ask)
    return _answer(repo, sqlite3.connect(":memory:"), ask)


def _answer(repo: Repo, db: sqlite3.Connection, ask: Callable[[Index], T]) -> T:
    with contextlib.closing(db):
        index = _OPEN[repo] = Index(repo, db)
        try:
            return ask(index)
        finally:
            del _OPEN[repo]
            with contextlib.suppress(sqlite3.Error):
                db.commit()


def _open(path: str) -> sqlite3.Connection:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return sqlite3.connect(path, timeout=0.5)


def _copy(path: str) -> sqlite3.Connection:
    """The database in memory, for a process that may not write its file."""
    memory = sqlite3.connect(":memory:")
    with contextlib.closing(_open(path)) as db:
        db.executescript("BEGIN; SELECT 1 FROM state")  # `backup` would wait on a lock for ever
        db.backup(memory)
    return memory


# The files that answers depend on, each with a stamp that changes whenever the file does

_CLOCK_STEP = 2 * 10**9  # the coarsest in use, FAT's


def stamp(path: str) -> Stamp:
    """A file's size, times and inode. None if it cannot be reached."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def settled_before() -> int:
    """A file that changed after this could change again and keep its stamp. Ask before a scan."""
    return time.time_ns() - _CLOCK_STEP


def is_settled(mark: Stamp, before: int) -> bool:
    """Whether a file is old enough that any later change must alter its stamp."""
    return not isinstance(mark, tuple) or mark[2] < before


def scan(repo: Repo, folders: Sequence[str]) -> dict[str, Stamp]:
    """The files in `.kon/`, and every file that might be an ADR."""
    top = f"{repo.root}/{FOLDER}"
    with repo.listing_files(SUFFIXES) as listed:
        found: dict[str, Stamp] = {}
        for folder, _, names in [] if os.path.islink(top) else os.walk(top):
            inside = folder[len(repo.root) + 1 :].replace(os.sep, "/")
            found |= {f"{inside}/{name}": stamp(f"{folder}/{name}") for name in names}
        for path in listed():
            if is_candidate(path, folders) and (mark := stamp(f"{repo.root}/{path}")):
                found[path] = mark
    if repo.is_sparse():
        for path, blob in repo.skipped_files().items():
            if path.startswith(f"{FOLDER}/") or is_candidate(path, folders):
                found.setdefault(path, blob)
    return found


@cache
def _checksum() -> int:
    """Of kon's source, since two installs from git can differ and share a version."""
    checksum = 0
    for folder, _, names in sorted(os.walk(kon.__path__[0])):
        for name in sorted(fnmatch.filter(names, "*.py")):
            with open(f"{folder}/{name}", "rb", buffering=0) as source:
                checksum = zlib.crc32(source.read(), checksum)
    return checksum
