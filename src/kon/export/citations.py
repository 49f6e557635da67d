"""What citations lead to: addresses on the web, the code itself, and text to keep off a site."""

import base64
import mimetypes
import posixpath
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any
from urllib.parse import quote

from kon.checks.citations import check_at
from kon.index.entry import Entry
from kon.index.paths import CITES, Mention, last_name, past_of
from kon.index.quote_checker import QuoteChecker
from kon.record.citations import Citation, cited_in, find_citations
from kon.record.format import FOLDER
from kon.storage.config import load_config
from kon.storage.debate import scrub
from kon.storage.records import RecordFiles
from kon.storage.seat_files import SeatFiles
from kon.storage.sources import GitSources
from kon.text.escape import code_spans
from kon.text.quotes import WORK_TREE, Place, pasted_place, places
from kon.text.strings import one_line, plural


def _mention(cited: Citation, commit: str) -> Mention:
    return Mention(cited.path, CITES, cited.first, cited.last, cited.quote, commit)


def _lines_meant(cited: Citation, commit: str, sources: GitSources) -> Citation | None:
    """The citation with the whole path and the lines that it means. None if it is not true."""
    checked = check_at(cited, commit, sources)
    return checked.actual if checked and checked.holds else None


# The web address of a citation, for a pull request.

# Only the host, an https port and the path are kept, so a user name or a token cannot get out.
_REMOTE = re.compile(
    r"(?:(?P<scheme>[a-z+]+)://)?(?:.*@)?(?:ssh\.|altssh\.|www\.)?"
    r"(?P<host>(?P<forge>github|gitlab)(?:\.[a-z\d-]+)+)(?(scheme)(?P<port>:\d+)?/|:/?)"
    r"(?P<project>[\w.-]+(?:/[\w.-]+?)+?)(?:\.git)?/?(?:[?#].*)?",
    re.ASCII | re.IGNORECASE,
)


def blob_url(remote: str, commit: str, path: str, first: int = 0, last: int = 0) -> str | None:
    """Return the address of a file or of its lines. None unless it is on GitHub or GitLab."""
    found = _REMOTE.fullmatch(remote)
    if found is None:
        return None
    host = re.sub(r"(?<=^git...\.com)-.*", "", found["host"].lower())  # an SSH alias
    if found["scheme"] == "https":
        host += found["port"] or ""
    blob, to = ("-/blob", "-") if found["forge"].lower() == "gitlab" else ("blob", "-L")
    url = f"https://{host}/{found['project']}/{blob}/{quote(commit)}/{quote(path)}"
    if not first:
        return url
    if path.lower().endswith((".md", ".markdown", ".mdx", ".rst", ".adoc")):
        url += "?plain=1"  # a rendered page has no line numbers
    return f"{url}#L{first}{to}{last}" if last > first else f"{url}#L{first}"


class Linker:
    """Finds the addresses of citations, by their `PATH:LINE`. A false one gets none.

    The remote is the one that `base` names, or else `origin`.
    """

    def __init__(self, sources: GitSources, base: str) -> None:
        self._sources, repo = sources, sources.repo
        self._head = repo.commit_id()
        self._checker = QuoteChecker(sources)
        self._on_branch = cache(self._find_on_branch)
        named = base.partition("/")[0]
        remotes = sorted(repo.remotes(), key=lambda it: (it != named, it != "origin"))
        self._remote = repo.remote_url(remotes[0]) if remotes else ""

    def of_file(self, *paths: str) -> dict[str, str]:
        """The address of each file that is committed."""
        return {
            path: url
            for path in filter(None, paths)
            if (url := blob_url(self._remote, self._head, path))
            and self._sources.repo.exists_at(self._head, path)
        }

    def of_record(self, stored: RecordFiles) -> dict[str, str]:
        """The addresses of a record, and of what it cites as that was when each turn was taken."""
        record = stored.record
        if not blob_url(self._remote, self._head, record.path):
            return {}
        planned = ["", *(turn.commit for turn in record.turns if turn.changes_plan and turn.commit)]
        links = self._as_written(planned[-1], find_citations(stored.plan_text), record.path)
        for turn in record.turns:
            links |= self._as_written(turn.commit, cited_in(turn.runs), record.path)
        return links | self.of_file(record.path)

    def of_build(self, paths: Sequence[str], evidence: Iterable[str]) -> dict[str, str]:
        """The addresses of a decision's files, and of what its evidence cites as that is now."""
        links = self.of_file(*paths)
        for text in evidence if links else ():
            links |= self._as_written(self._head, find_citations(text), "")
        return links

    def _as_written(self, name: str, cited: Iterable[Citation], record: str) -> dict[str, str]:
        """The addresses of what was cited at a commit, which a rebase or a squash may have lost."""
        links = {}
        for each in cited:
            commit, meant = self._on_branch(name), each
            if not commit and (found := self._follow(_mention(each, name), record)):
                commit, place = found
                meant = each._replace(**place._asdict())
            line = _lines_meant(meant, commit, self._sources) if commit else None
            if not line or self._sources.in_submodule(commit, line.path):
                continue
            if url := blob_url(self._remote, commit, line.path, line.first, line.last):
                links[each.place] = url
        return links

    def _follow(self, cited: Mention, record: str) -> tuple[str, Place] | None:
        """A commit of this branch, and the cited lines in it. None if that cannot be told."""
        origin = self._checker.origin(cited, record)
        if origin and (commit := self._on_branch(origin.commit)):
            return commit, origin.place
        now = self._checker.now(cited, record)
        lines = self._sources.lines
        if now and lines(WORK_TREE, now.path) == lines(self._head, now.path):
            return self._head, now
        return None

    def _find_on_branch(self, name: str) -> str:
        """A commit's whole ID. Nothing if it is not on this branch, as the remote may lack it."""
        repo = self._sources.repo
        commit = name and repo.commit_id(name)
        return commit if commit and repo.merge_base(commit) == commit else ""


# Cited code as it then stood, proofs' code as it stands, and pictures, for the site.

_LINES_AROUND = 2
_MOST_LINES = 10
_WIDEST = 300
_LARGEST_PICTURE = 5_000_000

_Row = tuple[int, str, bool]  # a line's number (0 for a cut), its text, and whether it is cited


class CitedCode:
    """Reads from git. A site gets published, so it shows only what a seat may see.

    `checker` has the committed files as its work tree, and `live` the user's. What the config of
    either excludes is hidden.
    """

    def __init__(self, checker: QuoteChecker, live: GitSources) -> None:
        self._checker, self._sources = checker, checker.sources
        config = load_config(live.repo)
        exclude = config.exclude + load_config(self._sources.repo).exclude
        self._files = partial(SeatFiles, live, exclude=exclude, scrub=partial(scrub, config=config))
        self.head = self._files(live.repo.commit_id(), under=())
        self._lines = lru_cache(maxsize=256)(self._read)

    def of(self, body: str, commit: str | None, record: str) -> Iterator[dict[str, object]]:
        """Yield the code for each true citation in `body`. `record` is its record's path.

        `today` is what has become of the quote, if there is one.
        """
        distinct = {(each.place, each.quote): each for each in find_citations(body)}
        for each in distinct.values():
            cited = _mention(each, commit or "")
            origin = self._checker.origin(cited, record)
            if origin is None:
                continue
            seen_at = origin.commit or self.head.commit
            meant = _lines_meant(each, seen_at, self._sources)
            if not (meant and (lines := self._lines(seen_at, meant.path))):
                continue
            # Of a long range, only its start and the quoted lines are shown.
            said = meant.quote or (meant.nearby.text if meant.nearby else "")
            span = range(meant.first, meant.last + 1)
            found = places(said, lines, meant.first) if said else ()
            quoted = (range(a, b + 1) for a, b in found if a <= meant.last and meant.first <= b)
            yield {
                "place": meant.place,
                "commit": seen_at[:7],
                "rows": _rows(lines, span, [*span[:_MOST_LINES], *next(quoted, ())], said),
                "today": cited.quote and self._checker.check(cited, record),
            }

    def at(self, spots: Iterable[str]) -> dict[str, list[_Row]]:
        """Return the last commit's lines around each `PATH:LINE`, by file."""
        meant = defaultdict(list)
        for place in sorted(filter(None, map(pasted_place, spots))):
            meant[place.path].append(place.first)
        return {
            path: _rows(lines, numbers, numbers)
            for path, numbers in meant.items()
            if (lines := self._lines(self.head.commit, path))
        }

    def picture(self, path: str) -> str | None:
        """Return a committed picture as a `data:` address, or None if it cannot be shown."""
        kind = mimetypes.guess_type(path, strict=False)[0] or ""
        # A browser runs no script in a picture, not even in an SVG.
        is_allowed = kind.startswith("image/") and self.head.allows(path)
        data = is_allowed and self._sources.blob(self.head.commit, path, _LARGEST_PICTURE)
        if not data or data.startswith(b"version https://git-lfs"):
            return None
        return f"data:{kind};base64,{base64.b64encode(data).decode()}"

    def _read(self, commit: str, path: str) -> list[str] | None:
        """A file as it was. None if it is hidden, or has since moved to where it is."""
        moved_to = path not in self.head.tracked and last_name(self._sources.repo, path)
        if moved_to and self.head.hides(moved_to):
            return None
        return self._files(commit, under=[path]).lines(path)


def _rows(lines: list[str], cited: Sequence[int], chosen: list[int], quote: str = "") -> list[_Row]:
    """Return the chosen lines and their neighbours, without their common indent."""
    near = {n for at in chosen for n in range(at - _LINES_AROUND, at + _LINES_AROUND + 1)}
    shown = {n: lines[n - 1] for n in sorted(near) if 0 < n <= len(lines)}
    margin = min((len(t) - len(t.lstrip()) for t in shown.values() if t.strip()), default=0)
    rows: list[_Row] = []
    following = cited[0]
    for number, text in shown.items():
        rows += _cut(number - following)
        rows.append((number, _narrowed(text[margin:], quote), number in cited))
        following = number + 1
    return rows + _cut(cited[-1] + 1 - following)


def _cut(lines: int) -> list[_Row]:
    return [(0, f"{plural(lines, 'line')} not shown", False)] if lines > 0 else []


def _narrowed(text: str, quote: str) -> str:
    """Cut a long line down to its start, or to the part around the quote."""
    start, end = 0, _WIDEST
    if len(text) > _WIDEST and quote.strip():
        opening = "".join(re.split(r"\.\.\.|…", quote.strip(". …"))[0].split())
        if found := re.search(r"\s*".join(map(re.escape, opening)), text):
            start = max(found.start() - _WIDEST // 3, 0)
            end = max(start + _WIDEST, found.end())
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


# The text of excluded and secret files, wherever a record has come to hold it.

_WITHHELD = "‹excluded›"
_PATH = re.compile(r"(?<![\w@+-])[\w@+-]*+[./][\w.@+/-]{0,300}\w")
# Shorter text is in many files by chance, unless a citation says where it is from.
_LEAST_PIECE, _LEAST_LINE = 8, 16
# These fields hold kon's own words and addresses. Any other is screened, whatever it is for.
_STRUCTURE = {*Entry._fields, "page", "state", "commit"} - {"title", "wanted"}


class Screen:
    """Takes the text of hidden files out of a report. It looks at strings, and knows no shape."""

    def __init__(self, head: SeatFiles) -> None:
        self._head, self._sources = head, head.sources
        self.hides = cache(lambda path: not path.startswith(f"{FOLDER}/") and head.hides(path))
        self._every_version = cache(self._read_versions)
        self._hidden_lines = self._lines([head.commit], filter(self.hides, head.tracked))

    def clean(self, report: Any, own: str, omitted: Container[str]) -> Any:
        """Return the report of the file `own`, with a mark in place of each hidden text.

        `omitted` are the IDs of the ADRs that are hidden files themselves.
        """
        # The same words are found again through escapes, line breaks and lost markup.
        either = "|".join(
            re.escape(secret) + "|" + r"[\W_]{0,12}".join(words)
            for secret in sorted(self._secrets(report, own, omitted), key=len, reverse=True)
            if (words := re.findall(r"[^\W_]+", secret))
        )
        return _masked(report, rf"(?<![A-Za-z\d])(?:{either})(?![A-Za-z\d])") if either else report

    def _secrets(self, report: Any, own: str, omitted: Container[str]) -> set[str]:
        text = "\n".join(_strings(report))
        lines = text.split("\n")
        cited = list(cited_in(enumerate(lines), text))
        code = {_bare(span) for line in lines for *_, span in code_spans(line)}
        names = {*_PATH.findall(text.replace("\\", "")), *code, *(c.path for c in cited)} - {own}
        paths = {path for name in names for path in self._meant(name)}

        # Code that is a line of any hidden file, and all that is from one which the report names.
        found = {span for span in code & self._hidden_lines if len(span) >= _LEAST_LINE}
        hidden = set().union(*map(self._every_version, filter(self.hides, paths)))
        if theirs := "\n".join(hidden):
            ours = one_line(text)
            pieces = [*lines, *re.split("[`…\n]", text), *re.split('[“”"\n]', text)]
            shared = {*map(_bare, pieces), *(line for line in hidden if line in ours)}
            found |= {each for each in shared if len(each) >= _LEAST_PIECE and each in theirs}
        if found:  # what a visible file that it names also has is no secret
            public = "\n".join(self._lines([self._head.commit], filter(self._head.allows, names)))
            found = {each for each in found if each not in public}

        # What a citation quotes, even of a file that git never had; and a hidden ADR as precedent.
        for each in cited:
            if all(map(self.hides, self._meant(each.path))):
                found.update((each.nearby.text if each.nearby else each.quote).split("\n"))
                # Its code may stand anywhere in the citation's line, as a rule's match does.
                beside = (_bare(span) for *_, span in code_spans(lines[each.line]))
                found.update(span for span in beside if span in theirs)
        precedent = re.findall(r"`([^`\n]+)` (\(.*)", text)
        return found | {said for name, said in precedent if name in omitted}

    def _meant(self, name: str) -> Sequence[str]:
        """The paths that a name may stand for, since a record may give only the end of one."""
        path = posixpath.normpath(f"/{name}").lstrip("/")
        if path in self._head.tracked:
            return [path]
        ending_in = self._sources.ending_in
        return ending_in(path, self._head.commit) or ending_in(path) or [path]

    def _read_versions(self, path: str) -> set[str]:
        return self._lines([WORK_TREE, *past_of(self._sources.repo, path).messages], [path])

    def _lines(self, commits: Sequence[str], paths: Iterable[str]) -> set[str]:
        files = (self._sources.lines(commit, path) for path in paths for commit in commits)
        return {_bare(line) for lines in files for line in lines or ()}


def _bare(line: str) -> str:
    """A line without its layout, or the sign that a diff, a list or a quotation gives it."""
    return one_line(line).lstrip("+-> ")


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Iterable):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _masked(value: Any, secret: str) -> Any:
    if isinstance(value, str):
        return re.sub(secret, _WITHHELD, value)
    if isinstance(value, dict):
        return {k: v if k in _STRUCTURE else _masked(v, secret) for k, v in value.items()}
    return [_masked(each, secret) for each in value] if isinstance(value, Iterable) else value
