"""The files that seats may see: tracked, as committed, less secrets and what is excluded.

`why_private` holds the files that a user names, such as --context, to the same idea.
"""

import os
import re
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from kon.errors import GitError, UsageError, muted
from kon.record.format import FOLDER
from kon.storage.repo import GREP, Repo, literal, output_of
from kon.storage.sources import MAX_BLOB, GitSources, split_lines
from kon.text.strings import printable

MAX_SHOWN = 1_000_000
_MOST_DIFFS = 1_000
_MOST_STALE = 200
_GREP_SECONDS = 30  # a model may write a pattern that backtracks for ever

# As gitignore patterns.
_SECRET_FILES = """
    .git .env .env.* *.env .envrc .netrc .npmrc .pypirc
    *.pem *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.ppk *.gpg
    id_rsa* id_dsa* id_ecdsa* id_ed25519* .ssh/ .aws/ .gnupg/
    .htpasswd .pgpass .git-credentials *.tfvars *.tfstate *.tfstate.*
    credentials !credentials/ credentials.json service-account*.json
    secrets.json secrets.y*ml secrets.toml credentials.y*ml
""".split()  # noqa: SIM905


@cache
def _matcher(*patterns: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # slow to import, and most commands show no files

    return GitIgnoreSpec.from_lines(patterns).match_file


def holds_secrets(path: str) -> bool:
    """Whether a file has a name that is usual for keys and passwords, such as `.env`."""
    return _matcher(*_SECRET_FILES)(path.lower())


def why_private(repo: Repo, path: str) -> str:
    """Why a file that the user names may not be copied into a record. Empty if it may."""
    given = Path(path).absolute()
    real = Path(os.path.realpath(given))
    for name in (given.name, real.name):
        if holds_secrets(name) and not name.endswith(("example", "sample", "template")):
            return "is named like a file of secrets"
    links = [each for each in (given, *given.parents) if os.path.islink(each)]  # noqa: PTH114
    for each in [real, *(Path(os.path.realpath(link.parent), link.name) for link in links)]:
        # A submodule has rules of its own, and a nested clone may be ignored as a whole.
        while os.path.exists(each) and Path(repo.root) in each.parents:  # noqa: PTH110
            holder = Repo(each.parent)
            if holder.is_ignored(holder.prefix + each.name):
                return "is ignored by git"
            each = Path(holder.root)
    return ""


class ScreenedSources(GitSources):
    """The files that a model's citations are checked against. One that it may not see is empty.

    The check would otherwise confirm or deny each guess at a secret.
    """

    def __init__(self, visible: "SeatFiles") -> None:
        sources = self._sources = visible.sources
        super().__init__(sources.repo)
        self._hides = visible.hides
        # Only `sources` is closed, so it owns every process.
        self._nested, self._by_name = sources._nested, sources._by_name

    def fetch(self, name: str, limit: int = MAX_BLOB) -> tuple[str, bytes | None]:
        return self._sources.fetch(name, limit)

    def _read_lines(self, commit: str, path: str) -> Sequence[str] | None:
        if not self._hides(path):
            return self._sources.lines(commit, path)
        if commit:
            return () if self.kind(f"{commit}:{path}") == "blob" else None
        return () if os.path.isfile(Path(self.repo.root, path)) else None  # noqa: PTH113


class SeatFiles:
    """A view of one commit. No text comes from the work tree, and no link is followed."""

    def __init__(
        self,
        sources: GitSources,
        commit: str,
        exclude: Sequence[str],
        under: Sequence[str],
        scrub: Callable[[str], str],
    ) -> None:
        self.sources, self.commit, self.scrub = sources, commit, scrub
        self.key = commit  # as a provider's `Workspace`
        self._repo, self._under = sources.repo, literal(*under)
        self._exporting = threading.Lock()
        try:
            # Each pattern stands alone, so that a repository's `!` cannot undo the user's.
            self._is_excluded = _matcher(*(p for p in exclude if not p.startswith("!")))
        except ValueError as error:
            raise UsageError(f"An `exclude` pattern is wrong: {error}.") from None

    @cached_property
    def tracked(self) -> dict[str, str]:
        """Each regular file's blob, hidden ones included. Matching all of them would be slow."""
        if not self.commit:
            return {}
        found = self._repo.entries("ls-tree", "-rz", self.commit, "--", *self._under)
        return {path: entry.split()[2] for path, entry in found.items() if entry.startswith("100")}

    def hides(self, path: str) -> bool:
        """Whether a path is kept from seats by its name alone."""
        # `.kon/` holds rivals' replies, and the names of the other seats' models.
        private = path.lower().startswith(f"{FOLDER}/") or holds_secrets(path)
        return private or printable(path) != path or self._is_excluded(path)

    def allows(self, path: str) -> bool:
        """Whether this is a committed file that seats may see."""
        return not self.hides(path) and path in self.tracked and ".." not in path.split("/")

    def paths(self, folder: str = "") -> Iterator[str]:
        prefix = f"{folder}/" if folder else ""
        return (p for p in self.tracked if f"{p}/".startswith(prefix) and self.allows(p))

    def data(self, path: str) -> bytes | None:
        return self.sources.fetch(self.tracked[path], MAX_SHOWN)[1] if self.allows(path) else None

    def lines(self, path: str) -> list[str] | None:
        """None for a file that is hidden, missing, binary or huge."""
        data = self.data(path)
        if data is None or (b"\0" in data[:8000] and data[:2] not in (b"\xff\xfe", b"\xfe\xff")):
            return None
        with muted():
            return self.scrub("\n".join(split_lines(data))).split("\n")

    def counts(self, words: Sequence[str]) -> dict[str, int]:
        """How many lines of each committed file hold one of the words. Check `allows` on each.

        git searches the work tree three times as fast as a commit, so that stands in for every file
        that is as it was committed. Only these numbers come from it.
        """
        if not (self.commit and words):
            return {}
        repo, commit, under = self._repo, self.commit, self._under

        def count(*where: str) -> dict[str, int]:
            try:
                pattern = "|".join(map(re.escape, words))
                output = repo.git(*GREP, "-ciPe", pattern, *where, ok=[1])
            except GitError:  # this git may lack PCRE, which takes half the time
                output = repo.git(*GREP, "-ciFe", "\n".join(words), *where, ok=[1])
            found = re.findall(r"([^\0]+)\0(\d+)\n?", output)
            return {path.removeprefix(f"{commit}:"): int(lines) for path, lines in found}

        changed = repo.paths("diff-index", "-z", "--name-only", commit, "--", *under)
        stale = [path for path in changed if not path.startswith(f"{FOLDER}/")]
        if len(stale) > _MOST_STALE or repo.is_sparse():
            return count(commit, "--", *under)
        counts = count("--", *under)
        for path in changed:
            counts.pop(path, None)
        if stale:
            counts |= count(commit, "--", *literal(*stale))
        return counts

    def grep(self, pattern: str, folder: str) -> Iterator[tuple[str, int]]:
        """The path and number of each line that matches, in any case. Check `allows` on each."""
        if not self.commit:
            return
        where = (self.commit, "--", *(literal(folder) if folder else self._under))
        with self._repo.start(*GREP, "-inEe", pattern, *where) as process:
            assert process.stdout
            timer = threading.Timer(_GREP_SECONDS, process.kill)
            timer.daemon = True
            timer.start()
            try:
                for line in process.stdout:
                    if found := re.match(r"\w+:([^\0]+)\0(\d+)\0", os.fsdecode(line)):
                        yield found[1], int(found[2])
                output_of(process, "grep", ok=[1])
            finally:
                timer.cancel()
                process.kill()

    def diffs(self, base: str) -> dict[str, str]:
        """How each file that seats may see has changed since a commit. Empty if that is gone."""
        if not (self.commit and self.sources.has_commit(base)):
            return {}
        compare = ("diff-tree", "-r", "--no-renames", base, self.commit)
        changed = self._repo.paths(*compare, "-z", "--name-only", "--", *self._under)
        shown = islice((path for path in changed if not self.hides(path)), _MOST_DIFFS)
        diffs = {}
        for path in shown:  # a branch's .gitattributes could call any file binary
            as_text = [] if b"\0" in (self.data(path) or b"\0") else ["--text"]
            diffs[path] = self._repo.git(*compare, "-p", *as_text, "--", *literal(path))
        return {path: printable(self.scrub(text[:MAX_SHOWN])) for path, text in diffs.items()}

    def export(self, folder: Path) -> None:
        """Write the text files into an empty folder."""
        with self._exporting:  # the seats of a wave all ask at once
            for path, packed in self._packed_texts.items():
                target = folder / path
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(zlib.decompress(packed))

    @cached_property
    def _packed_texts(self) -> dict[str, bytes]:
        """Each text file, compressed. It is kept, since removing credentials takes a long time."""
        return {
            path: zlib.compress(("\n".join(lines) + "\n").encode(), level=1)
            for path in self.paths()
            if (lines := self.lines(path))
        }
