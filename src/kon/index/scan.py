"""The files that answers depend on, each with a stamp that changes whenever the file does."""

# pathlib would double the time that 20,000 files take.
# ruff: noqa: PTH113, PTH114, PTH116, PTH123, PTH208

import os
import time
import zlib
from collections.abc import Iterator, Sequence
from functools import cache

import kon
from kon.adr.paths import SUFFIXES, is_candidate
from kon.record.format import FOLDER
from kon.storage import git
from kon.storage.repo import Repo

# Size, both times and the inode; or the blob of a file that a sparse checkout leaves out.
Stamp = tuple[int, int, int, int] | str | None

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
    """The markdown in `.kon/`, and every file that might be an ADR."""
    with git.listing_files(repo, SUFFIXES) as listed:
        top = f"{repo.root}/{FOLDER}"
        found = {} if os.path.islink(top) else dict(_walk(top, FOLDER, ".md"))
        documents = listed()
    for path in documents:
        if is_candidate(path, folders) and (mark := stamp(f"{repo.root}/{path}")):
            found[path] = mark
    if git.is_sparse(repo):
        for path, blob in git.skipped_files(repo).items():
            if path.startswith(f"{FOLDER}/") or is_candidate(path, folders):
                found.setdefault(path, blob)
    return found


def edition() -> str:
    """Which kon is reading. Two installs from git can differ and share a version."""
    return f"{kon.__version__} {_checksum(kon.__path__[0])}"


@cache
def _checksum(package: str, checksum: int = 0) -> int:
    """Of all the source in a package. Every command reads it, so this makes few system calls."""
    for name in sorted(os.listdir(package)):
        if name.endswith(".py"):
            with open(f"{package}/{name}", "rb", buffering=0) as source:
                checksum = zlib.crc32(source.read(), checksum)
        elif os.path.isfile(f"{package}/{name}/__init__.py"):
            checksum = _checksum(f"{package}/{name}", checksum)
    return checksum


def _walk(folder: str, name: str, suffix: str) -> Iterator[tuple[str, Stamp]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, f"{name}/{entry.name}", suffix)
        elif entry.name.lower().endswith(suffix):
            yield f"{name}/{entry.name}", stamp(entry.path)
