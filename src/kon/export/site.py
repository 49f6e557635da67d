"""Builds the static site: a timeline, and a page for each record and ADR."""

import base64
import calendar
import hashlib
import posixpath
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple, TypedDict

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kon.adr.paths import locate, split_name
from kon.checks.citations import check_at
from kon.export.document import ThreadReport, demoted, document
from kon.export.madr import BLANK, signed
from kon.export.prose import Prose
from kon.index import ranking
from kon.index.entry import ADR, KINDS, STATUSES, Entry, Evidence, Explained, in_words
from kon.index.paths import CITES, Mention
from kon.index.quote_checker import QuoteChecker
from kon.index.search import NUMBERED, References
from kon.index.store import Index, query
from kon.index.why import explained
from kon.protocols.seats import normal, spelled
from kon.record.citations import Citation, find_citations
from kon.record.format import files_of
from kon.record.model import Record
from kon.reports.model import has_no_quote, tally, worst_first
from kon.storage import git, records
from kon.storage.config import SHIPPED, load_config
from kon.storage.debate import scrub
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles
from kon.storage.sources import GitSources
from kon.text import words
from kon.text.quotes import places
from kon.text.strings import one_line, plural, printable, shorten
from kon.text.words import keywords

# A plan's diff for the site: which words changed, and which line answers a challenge.

_PIECE = r"\w+|\W"
_MOST_PIECES = 4000  # on one side of a change, since comparing them is quadratic


class Line(NamedTuple):
    """A line of a diff. Each piece of its text says whether it has changed."""

    sign: str
    pieces: list[tuple[str, bool]]

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.pieces)


@lru_cache(maxsize=16)
def diff_lines(diff: str) -> list[Line]:
    """Split a diff into lines. Where lines replace others, the words that differ are marked."""
    lines = []
    for _, group in groupby(diff.split("\n"), lambda line: line.startswith(("+", "-"))):
        run = list(group)
        old = [line[1:] for line in run if line.startswith("-")]
        new = [line[1:] for line in run if line.startswith("+")]
        if old and new:
            lines += _compared(old, new)
        else:
            lines += [Line(line[:1], [(line[1:], False)]) for line in run]
    return lines


def _compared(old: list[str], new: list[str]) -> list[Line]:
    before, after = (re.findall(_PIECE, "\n".join(side)) for side in (old, new))
    kept_before: set[int] = set()
    kept_after: set[int] = set()
    if max(len(before), len(after)) <= _MOST_PIECES:
        matcher = SequenceMatcher(str.isspace, before, after, autojunk=False)
        for first, second, size in matcher.get_matching_blocks():
            kept_before.update(range(first, first + size))
            kept_after.update(range(second, second + size))
    return _marked("-", before, kept_before) + _marked("+", after, kept_after)


def _marked(sign: str, pieces: list[str], kept: set[int]) -> list[Line]:
    lines = [Line(sign, [])]
    for number, piece in enumerate(pieces):
        current, is_changed = lines[-1].pieces, number not in kept
        if piece == "\n":
            lines.append(Line(sign, []))
        elif current and current[-1][1] == is_changed:
            current[-1] = (current[-1][0] + piece, is_changed)
        else:
            current.append((piece, is_changed))
    return lines


def line_for(diff: str | None, challenge: ThreadReport) -> int | None:
    """Return the index of the changed line that best fits a challenge's answer.

    That is the decision that it became, or else the line that has most of the answer's words.
    The entry under "Debate revisions" only repeats the answer, so it is the last resort.
    """
    change = challenge["plan_change"] or ""
    wanted = set(keywords(f"{change} {challenge['title']}"))
    steps = tuple(f"{number}. " for number in re.findall(r"[Ss]tep (\d+)", change))
    scores: dict[int, float] = {}
    for number, line in enumerate(diff_lines(diff or "")):
        if line.sign not in ("+", "-"):
            continue
        if line.sign == "+" and f"({challenge['id']}):" in line.text:
            return number
        if entry := re.match(r"- ([A-Z]\d+): ", line.text):
            scores[number] = 0.5 * (entry[1] == challenge["id"])
        else:
            shared = len(wanted.intersection(keywords(line.text))) + 2 * line.text.startswith(steps)
            scores[number] = shared * (1.1 if line.sign == "+" else 1)
    return max(scores, key=scores.__getitem__, default=None)


# A panel's verdicts as a table of seats by round, for the site.


class Vote(NamedTuple):
    """What one seat said in one round."""

    verdict: str
    turn: int  # an index into the record's turns
    is_changed: bool  # the seat's verdict before this one was another


def votes_by_seat(record: Record) -> dict[str, list[Vote | None]]:
    """Return each seat's vote in each round, or None where it has no turn."""
    turns = record.of("argument", "absent")
    rounds = sorted({turn.round for turn in turns})
    votes: dict[str, dict[int, Vote]] = {}
    held: dict[str, str] = {}
    for turn in turns:
        vote = Vote("absent" if turn.kind == "absent" else "no verdict", turn.index, False)
        if turn.verdict:
            verdict = normal(turn.verdict)
            is_changed = held.get(turn.name, verdict) != verdict
            vote = Vote(one_line(spelled(record, verdict)), turn.index, is_changed)
            held[turn.name] = verdict
        votes.setdefault(one_line(turn.name), {})[turn.round] = vote
    return {name: [own.get(number) for number in rounds] for name, own in votes.items()}


# What the site's scripts need in order to search as `kon search` does.

RULES = {
    "weights": ranking.WEIGHTS,
    "mostWords": ranking.MOST_WORDS,
    "shortestPrefix": ranking.SHORTEST_PREFIX,
    "leastScore": ranking.LEAST_SCORE,
    "leastStrength": ranking.LEAST_STRENGTH,
    "titleStrength": ranking.TITLE_STRENGTH,
    "empty": sorted(ranking.EMPTY),
    "filler": sorted(words.FILLER),
    "unspaced": words.UNSPACED,
    "word": words.WORD,
    # JavaScript takes its flags apart from the pattern, and names a group without the P.
    "asking": ranking.ASKING.removeprefix("(?i)"),
    "numbered": NUMBERED.removeprefix("(?i)").replace("(?P<", "(?<"),
}


def search_data(index: Index) -> dict[str, object]:
    """Return the variables of `words.js`. A record is known there by its place in the timeline."""
    places = {row: place for place, row in enumerate(index.entries)}
    by_id = {name: places[row] for name, row in index.rows.items()}
    references = References(index.entries, index.rows)
    names = {}
    for entry in index.entries.values():
        for name in _possible_names(entry):
            if named := references.in_line(name):
                names[name.lower()] = [places[row] for row, _ in named]
    return {
        "words": [index.tables.texts(row) for row in index.entries],
        "successors": [by_id.get(each.superseded_by or "") for each in index.entries.values()],
        "names": list(names.items()),
    }


def _possible_names(entry: Entry) -> Iterator[str]:
    """Yield what a query might call a record. `References` says which of these count."""
    yield entry.id
    for path in files_of(entry.path):
        file = posixpath.basename(path)
        yield from (path, file, posixpath.splitext(file)[0])
    if entry.kind == ADR:
        stem = locate(entry.path).stem
        name = split_name(stem)
        yield from (stem, f"{stem}.html", name.prefix + name.number)
        if name.number:
            yield from (f"adr {int(name.number)}", f"rfc {int(name.number)}")


# Reads what the site shows of the repository: cited code as it then stood, and pictures.

_LINES_AROUND = 2
_MOST_LINES = 12
_WIDEST = 300
_LARGEST_PICTURE = 5_000_000
_PICTURE_TYPES = {
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".gif": "gif",
    ".webp": "webp",
    ".svg": "svg+xml",  # a browser runs no script in a picture
}

_Row = tuple[int, str, bool]  # a line's number (0 for a cut), its text, and whether it is cited


class Exhibit(TypedDict):
    """The lines around one citation."""

    place: str
    commit: str
    rows: list[_Row]
    today: Evidence | None  # what has become of the quote, if there is one


class CitedCode:
    """Reads from git. A site gets published, so it shows only what a seat may see."""

    def __init__(self, checker: QuoteChecker) -> None:
        self._checker = checker
        self._sources = checker.sources
        self._config = load_config(self._sources.repo)
        self._lines = lru_cache(maxsize=256)(self._read)

    def of(self, body: str, commit: str | None, record: str) -> Iterator[Exhibit]:
        """Yield the code for each true citation in `body`. `record` is its record's path."""
        distinct = {(each.place, each.quote): each for each in find_citations(body)}
        for each in distinct.values():
            cited = Mention(each.path, CITES, each.first, each.last, each.quote, commit or "")
            origin = self._checker.origin(cited, record)
            if origin is None:
                continue
            seen_at = origin.commit or git.commit_id(self._sources.repo)
            checked = check_at(each, seen_at, self._sources)
            if not checked or not checked.holds:
                continue
            lines = self._lines(seen_at, checked.actual.path)
            if not lines:
                continue
            today = None
            if cited.quote:
                today = self._checker.check(cited, record)
            rows = _rows(lines, checked.actual)
            yield Exhibit(place=checked.actual.place, commit=seen_at[:7], rows=rows, today=today)

    def picture(self, path: str) -> str | None:
        """Return a committed picture as a `data:` address, or None if it cannot be shown."""
        kind = _PICTURE_TYPES.get(posixpath.splitext(path)[1].lower())
        if not kind or path.startswith(("../", "/")) or printable(path) != path:
            return None
        files = self._files(git.commit_id(self._sources.repo), path)
        data = files.allows(path) and self._sources.blob(files.commit, path, _LARGEST_PICTURE)
        if not data or data.startswith(b"version https://git-lfs"):
            return None
        return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"

    def _read(self, commit: str, path: str) -> list[str] | None:
        return self._files(commit, path).lines(path)

    def _files(self, commit: str, path: str) -> SeatFiles:
        clean = partial(scrub, config=self._config)
        return SeatFiles(self._sources, commit, self._config.exclude, [path], clean)


def _rows(lines: list[str], cited: Citation) -> list[_Row]:
    """Return the cited lines and their neighbours, without their common indent."""
    quote = cited.quote or (cited.nearby.text if cited.nearby else "")
    shown = {number: printable(lines[number - 1]) for number in _numbers(lines, cited, quote)}
    margin = min((len(t) - len(t.lstrip()) for t in shown.values() if t.strip()), default=0)
    rows: list[_Row] = []
    following = cited.first
    for number, text in shown.items():
        rows += _cut(number - following)
        rows.append((number, _narrowed(text[margin:], quote), cited.first <= number <= cited.last))
        following = max(number + 1, cited.first)
    return rows + _cut(cited.last + 1 - following)


def _numbers(lines: list[str], cited: Citation, quote: str) -> list[int]:
    """Choose the lines to show. Of a long range, those are its start and the quoted ones."""
    start = max(cited.first - _LINES_AROUND, 1)
    chosen = set(range(start, cited.last + _LINES_AROUND + 1)[:_MOST_LINES])
    for first, last in places(quote, lines, cited.first) if quote else ():
        if first <= cited.last and cited.first <= last:
            chosen.update(range(first - _LINES_AROUND, last + _LINES_AROUND + 1))
            break
    numbers = sorted(number for number in chosen if 0 < number <= len(lines))
    # Blank neighbours at either end are left off.
    kept = [n for n in numbers if lines[n - 1].strip() or cited.first <= n <= cited.last]
    return [number for number in numbers if kept and kept[0] <= number <= kept[-1]]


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


# Builds the static site: a timeline, and a page for each record and ADR.

PAGES = "records"
_SCRIPTS = ("stem.js", "query.js", "words.js", "search.js", "site.js", "record.js")
_BUILDS = ("undone", "gaps", "unverified", "built")


class Card(Explained):
    """A record or an ADR as the timeline shows it."""

    page: str  # its own page's file name
    month: str  # the heading that it is listed under
    number: int | None  # an ADR's
    deciders: list[str]  # an ADR's


class Site(NamedTuple):
    """A site that is ready to be written."""

    files: dict[str, str]  # each file's text, by its path in the site's folder
    records: int
    warnings: list[str]


def build(repo: Repo) -> Site:
    """Render every file of the site."""
    templates = _templates()
    files = {}
    with GitSources(repo) as sources:
        checker = QuoteChecker(sources)
        listed, searched, warnings = query(repo, partial(_gather, checker))
        cards = [card for _, card in listed]
        pages = {name: card["page"] for entry, card in listed for name in (entry.id, entry.path)}
        templates.globals.update(
            project=one_line(posixpath.basename(repo.root)),
            by_id={card["id"]: card for card in cards},
            pages=PAGES,
        )
        cited_code = CitedCode(checker)
        for entry, card in listed:
            whole = document(repo, entry)
            panel = {}
            if any(turn["kind"] == "argument" for turn in whole["turns"]):
                panel = votes_by_seat(records.load(repo, entry.path).record)
            files[f"{PAGES}/{card['page']}"] = templates.get_template("record.html").render(
                record={**card, **whole},
                panel=panel,
                prose=Prose(card["path"], pages, cited_code.picture),
                exhibits=cited_code.of,
                root="../",
            )
    for file in ("site.css", *_SCRIPTS, "index.html"):
        files[file] = templates.get_template(file).render(
            searched,
            rules=RULES,
            records=cards,
            prose=Prose("", {}, cited_code.picture),
            statuses=_counts(STATUSES, [card["status"] for card in cards]),
            kinds=_counts(KINDS, [card["kind"] for card in cards]),
            builds=_counts(_BUILDS, [card["build"] for card in cards]),
            root="",
        )
    return Site({file: signed(text) for file, text in files.items()}, len(cards), warnings)


def _counts(known: Sequence[str], values: Sequence[str | None]) -> dict[str, int]:
    return {value: values.count(value) for value in known if value in values}


def _templates() -> Environment:
    """Load kon's own templates and no others: a repository's could put a script on every page."""
    templates = Environment(
        loader=FileSystemLoader(SHIPPED / "site"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    templates.globals["signature"] = BLANK
    templates.filters.update(in_words=in_words, plural=plural, shorten=shorten, demoted=demoted)
    templates.filters.update(diff_lines=diff_lines, line_for=line_for)
    templates.filters.update(tally=tally, worst_first=worst_first)
    templates.tests["without_quote"] = has_no_quote
    return templates


def _gather(
    checker: QuoteChecker, index: Index
) -> tuple[list[tuple[Entry, Card]], dict[str, object], list[str]]:
    """Return each entry with its card, what the search needs, and the index's warnings."""
    listed = []
    heads = index.tables.heads()
    for row, entry in index.entries.items():
        adr = heads[row].get("adr", {})
        card = Card(
            **explained(index, checker, row),
            page=_page(entry),
            month=_month(entry.date),
            number=adr.get("number"),
            deciders=adr.get("deciders", []),
        )
        listed.append((entry, card))
    return listed, search_data(index), index.warnings


def _page(entry: Entry) -> str:
    """A name that every file system and URL takes, and that no two records share."""
    digest = hashlib.sha256(ascii(entry.path).encode()).hexdigest()[:8]
    return "-".join([*re.findall(r"[a-z0-9]+", entry.id.lower()[:80]), digest]) + ".html"


def _month(date: str | None) -> str:
    if not date or not 1 <= int(date[5:7]) <= 12:
        return "Undated"
    return f"{calendar.month_name[int(date[5:7])]} {date[:4]}"
