"""Files at any commit, through one `git cat-file --batch`."""

import os
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

from kon.errors import GitError, KonError
from kon.record.format import FOLDER
from kon.storage import files
from kon.storage.matcher import Matcher
from kon.storage.repo import Process, Repo, literal
from kon.text.strings import decode, size_in_words

MAX_BLOB = 20_000_000
_CHUNK = 1 << 20
_STRAY_NULS = 8  # a file with more is binary
_COMMIT = re.compile(r"[0-9a-f]{7,64}")


class GitSources:
    """Reads files at a commit, or in the work tree where the commit is empty.

    It gives the checks their `Sources`. Use it in a `with`, since it keeps a git process running.
    """

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._process: Process | None = None
        self._lock = threading.Lock()
        self.lines = lru_cache(maxsize=256)(self._read_lines)
        self.kind = lru_cache(maxsize=4096)(lambda name: self.fetch(name, limit=0)[0])
        self.history = lru_cache(maxsize=8)(self._read_history)
        self._commits = lru_cache(maxsize=8)(self._list_commits)
        self._by_name = lru_cache(maxsize=16)(self._list_by_name)
        self._submodules = lru_cache(maxsize=64)(self._list_submodules)
        self._nested: dict[str, GitSources] = {}  # the submodules that are open, by folder
        self._absent = cache(repo.skipped_files)
        self._matcher = Matcher()
        self.files_with_words = repo.files_with_words
        self.files = cache(self._list_files)
        self.text = cache(self._read_text)  # since each rule goes through the files

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._matcher.close()
        for nested in self._nested.values():
            nested.__exit__()
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def fetch(self, name: str, limit: int = MAX_BLOB) -> tuple[str, bytes | None]:
        """An object's type and content: no type if it is missing, no content if over `limit`."""
        if re.search(r"[\n\r\0]|[:/]\.\.?(/|$)", name):
            return "", None
        with self._lock:
            process = self._process = self._process or self.repo.start("cat-file", "--batch")
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(os.fsencode(name) + b"\n")
                process.stdin.flush()
            header = process.stdout.readline().split()
            if not header:
                raise GitError(f"git could not read {name}.")
            if not header[-1].isdigit():
                return "", None
            kind, size = header[1].decode(), int(header[-1])
            if size <= limit:
                return kind, process.stdout.read(size + 1)[:-1]
            for left in range(size + 1, 0, -_CHUNK):  # not all in memory at once
                process.stdout.read(min(left, _CHUNK))
            return kind, None

    def blob(self, revision: str, path: str, limit: int = MAX_BLOB) -> bytes | None:
        """A file at a revision; `:0` is the index, and `:1` to `:3` the stages of a conflict."""
        kind, data = self.fetch(f"{revision}:{path}", limit)
        return data if kind == "blob" else None

    def _read_lines(self, commit: str, path: str) -> Sequence[str] | None:
        """A file's lines. None if there is no such file."""
        if commit:
            data = self.blob(commit, path) if _COMMIT.fullmatch(commit) else None
            if data is None and (inner := self._enter_submodule(commit, path)):
                nested, its_commit, its_path = inner
                return nested.lines(its_commit, its_path)
        else:
            try:
                data = files.read_bytes(files.inside(self.repo.root, path), MAX_BLOB)
            except ValueError:
                return None
            if data is None and path in self._absent():
                data = self.blob(":0", path)
        return None if data is None else split_lines(data)

    def _read_text(self, commit: str, path: str) -> str | None:
        place = Path(self.repo.root, path)
        if not commit and place.is_symlink():
            return None
        if (lines := self.lines(commit, path)) is not None:
            text = "\n".join(lines)
            return text if text.count("\0") < _STRAY_NULS else None
        is_file = self.kind(f"{commit}:{path}") == "blob" if commit else place.is_file()
        if is_file and path in self.files_with_words([""], commit):  # git takes it for text
            raise ValueError(f"it is unreadable, or over the limit of {size_in_words(MAX_BLOB)}")
        return None

    def _list_files(self, commit: str) -> Sequence[str]:
        paths = self.repo.files_at(commit) if commit else self.repo.work_tree_files()
        return sorted({path for path in paths if not path.startswith(f"{FOLDER}/")})

    def expect_search(self) -> None:
        self._matcher.start()

    def search(self, language: str, pattern: Any, text: str) -> Sequence[tuple[int, str]]:
        with self._lock:
            return self._matcher.search(language, pattern, text)

    def is_folder(self, commit: str, path: str) -> bool:
        if path in ("", ".", "..", ".git"):
            return False
        if commit:
            return self.kind(f"{commit}:{path}") == "tree"
        return os.path.isdir(Path(self.repo.root, path))  # noqa: PTH112  a long name is no error

    def has_commit(self, commit: str) -> bool:
        return bool(_COMMIT.fullmatch(commit)) and self.kind(f"{commit}^{{commit}}") == "commit"

    def ending_in(self, path: str, commit: str = "") -> Sequence[str]:
        """The tracked files whose paths end in this shorter one, today or at a commit."""
        named = self._by_name(commit).get(path.rpartition("/")[2], ())
        return [each for each in named if each.endswith(f"/{path}")]

    def in_submodule(self, commit: str, path: str) -> bool:
        """Whether a path leads into a submodule."""
        return any(path.startswith(f"{folder}/") for folder in self._submodules(commit))

    def in_missing_submodule(self, commit: str, path: str) -> bool:
        """Whether a path leads into a submodule that is not checked out, or lacks its commit."""
        if inner := self._enter_submodule(commit, path):
            nested, its_commit, its_path = inner
            return nested.in_missing_submodule(its_commit, its_path)
        return self.in_submodule(commit, path)

    def _enter_submodule(self, commit: str, path: str) -> "tuple[GitSources, str, str] | None":
        """The submodule that holds a path, its commit and the path inside it, if it is here."""
        for folder, its_commit in self._submodules(commit).items():
            if not path.startswith(f"{folder}/"):
                continue
            with suppress(ValueError, KonError):
                if folder not in self._nested:
                    place = files.inside(self.repo.root, folder)
                    if (place / ".git").exists():
                        self._nested[folder] = GitSources(type(self.repo)(place))
            if (nested := self._nested.get(folder)) and nested.has_commit(its_commit):
                return nested, its_commit, path.removeprefix(f"{folder}/")
        return None

    def _list_submodules(self, commit: str) -> dict[str, str]:
        name = commit or "HEAD"
        if (commit and not _COMMIT.fullmatch(commit)) or self.kind(f"{name}:.gitmodules") != "blob":
            return {}
        return self.repo.submodules_at(name)

    def changed_together(self, path: str, other: str) -> bool:
        """Whether a commit other than the first changed both files."""
        return any(
            parents and self.lines(commit, other) != self.lines(parents[0], other)
            for commit, *parents in self._commits(path)
        )

    def _list_commits(self, path: str) -> list[list[str]]:
        """Each commit that changed a file, under any of its names, followed by its parents."""
        log = self.repo.history("log", "--follow", "--format=%H %P", "--", *literal(path))
        return [line.split() for line in log.splitlines()]

    def _read_history(self, path: str) -> tuple[Sequence[str], bool]:
        """The commits that changed a file and their parents, and whether the clone has all."""
        commits = self._commits(path)
        is_cut = any(len(commit) == 1 for commit in commits) and self.repo.shallow_edge()
        if not commits:  # HEAD will be the parent of the file's first commit
            commits = [self.repo.commit_id().split()]
        return list(dict.fromkeys(chain(*commits))), not is_cut

    def _list_by_name(self, commit: str) -> dict[str, list[str]]:
        """The tracked files' paths, by their last part."""
        if commit and not self.has_commit(commit):
            return {}
        paths = sorted(self.repo.files_at(commit)) if commit else self.repo.paths("ls-files", "-z")
        names: dict[str, list[str]] = {}
        for path in paths:
            names.setdefault(path.rpartition("/")[2], []).append(path)
        return names


def split_lines(data: bytes) -> list[str]:
    """Lines as git and editors count them."""
    text = decode(data, source=True)
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
