"""Listing, reading and writing files in a repository that may have come from anyone."""

import os
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path

from kon.errors import UsageError, WriteFailed
from kon.record import format
from kon.record.format import FOLDER
from kon.storage.repo import Repo
from kon.text.strings import MAX_FILE, decode, size_in_words

_real_root = cache(os.path.realpath)  # git has resolved its links, so it cannot go stale


def inside(root: str, path: str) -> Path:
    """Where a path really leads. Raises ValueError if that is outside the work tree."""
    # Strings, since `check` comes here for every file and pathlib's comparisons are slow.
    base = _real_root(root).rstrip(os.sep) + os.sep
    target = os.path.realpath(os.path.join(base, path))  # noqa: PTH118
    parts = target[len(base) :].split(os.sep)  # noqa: PTH206
    if not (target + os.sep).startswith(base) or ".git" in map(str.lower, parts):
        raise ValueError("it is a link that leads outside the repository")
    # A clone's template or plan could otherwise be a link to the user's untracked `.env`.
    if path.startswith(f"{FOLDER}/") and parts[0] != FOLDER:
        raise ValueError(f"it is a link that leads outside {FOLDER}/")
    return Path(target)


def read_bytes(target: Path, limit: int = MAX_FILE) -> bytes | None:
    """Read a file. None if there is none; raises ValueError with any other cause."""
    try:
        status = target.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("it is not a regular file")
        if status.st_size > limit:
            raise ValueError(f"it is over the limit of {size_in_words(limit)}")
        return target.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ValueError((error.strerror or str(error)).lower()) from None


def read_text(root: str, path: str, limit: int = MAX_FILE) -> str | None:
    """The text of a file of the work tree. None and ValueError as in `read_bytes`."""
    data = read_bytes(inside(root, path), limit)
    return None if data is None else decode(data)


def writable(root: str, path: str) -> Path:
    """Where to write a path. Raises UsageError if a link or a file is in the way."""
    target = Path(os.path.realpath(root), path)
    if Path(os.path.realpath(target)) != target:
        raise UsageError(f"{path} is reached through a symbolic link, so kon will not write it.")
    if blocker := next((p for p in target.parents if p.exists() and not p.is_dir()), None):
        raise UsageError(f"{blocker} is a file, and kon needs it to be a folder.")
    return target


def half_written(target: Path) -> Path:
    """The temporary file that `write_atomically` fills before it renames it to the target."""
    return target.with_name(f".{target.name}.tmp")


def write_atomically(target: Path, data: bytes) -> None:
    """Replace a file. If the process or the disk gives out, the old file is left whole."""
    draft = half_written(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise WriteFailed(target.name, error.strerror) from None


def write_text(root: str, path: str, text: str) -> None:
    """Write a file of the work tree. CRLF line ends are kept, so that the diff stays small."""
    target = writable(root, path)
    with suppress(OSError), target.open("rb") as file:
        if file.readline(1000).endswith(b"\r\n"):
            text = text.replace("\n", "\r\n")
    write_atomically(target, text.encode())


# Which records there are, known by their file names alone.


def record_paths(repo: Repo) -> list[str]:
    """Every file named like a record."""
    return list(filter(format.identify, kons_files(repo)))


def verification_paths(repo: Repo) -> list[str]:
    """Every file named like a verification."""
    return list(filter(format.is_verification, kons_files(repo)))


def kons_files(repo: Repo) -> list[str]:
    """The files under `.kon/`: in the work tree, or left out by a sparse checkout."""
    top = f"{repo.root}/{FOLDER}"
    found = set(repo.skipped_files(FOLDER))
    if not os.path.islink(top):  # noqa: PTH114
        for folder, _, entries in os.walk(top):
            inside = folder[len(repo.root) + 1 :].replace(os.sep, "/")
            found.update(f"{inside}/{entry}" for entry in entries)
    return sorted(found)


def id_of(path: str) -> str:
    """The ID in a record's file name. Any other path is returned as it is."""
    found = format.identify(path)
    return found[1] if found else path
