"""Finding `path:line` in markdown. Whether one is true is for the rules to say."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from kon.record import nearby_quotes
from kon.record.nearby_quotes import NearbyQuote
from kon.record.places import CITED_LINES
from kon.text.escape import code_spans
from kon.text.markdown import Page, without_html_comments
from kon.text.paths import looks_like_file

_WHOLE = re.compile(rf"([^\n:`]{{1,400}}){CITED_LINES}")
_OPENING = re.compile(rf"`+ ?([^\s:`]{{1,400}}){CITED_LINES}(?=[,:]?\s|,\d)")
_BARE = re.compile(
    rf"(?<![\w./@+\\~-])(?!//)((?:[\w./@+-]|\\_){{1,400}}+){CITED_LINES}(?![^\W_]|_+[^\W_]|/|\.\d|-[a-z])"
)
_GAP = re.compile(r"[*_]{0,2}\)?[ \t]{0,12}[:—–-]?\s{0,12}\(?")
_ANOTHER = re.compile(r"(?=[^:]*[./])[\w./@+\[\]-]+:L?[\d,L–-]+")
_CANDIDATE = re.compile(r":L?\d")
_PATH = r"(?<![\w./@+\\~:`-])(?P<tick>`?)(?P<path>(?:[\w./@+-]|\\_){0,400}\w)"
_RANGE = r"(?P<first>\d{1,9})(?:(?:[-–]L?| to )(?P<last>\d{1,9}))?(?!\w|[.,]\d)"
# `a.py#L9`, "a.py, line 9", "a.py (line 9)" and "line 9 of a.py"
_IN_WORDS = (
    re.compile(rf"{_PATH}#L{_RANGE}(?P=tick)"),
    re.compile(rf"{_PATH}(?P=tick),? (?:at |on )?[Ll]ines? {_RANGE}"),
    re.compile(rf"{_PATH}(?P=tick) \([Ll]ines? {_RANGE}\)"),
    re.compile(rf"\b[Ll]ines? {_RANGE} (?:of|in) {_PATH}(?P=tick)"),
)
# What comes before a place in a pasted log: a time, a level, a stack frame, or talk of a log.
_LOG = re.compile(
    r"\d:\d\d:\d\d|\b(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAIL)\b|\bcaller\W"
    r"|\bat [\w.$<>]+ ?\(|(?i:\b(?:logs?|logged|trace|traceback|panic|stderr)\b)"
)
# Two patterns, since `re` scans far faster for one that starts with a literal.
_ANCHOR_CANDIDATE = re.compile(r"#L\d")
_LINE_CANDIDATE = re.compile(r"ines? \d")


class Citation(NamedTuple):
    """A `path:first-last` in a text, with the quote that goes with it, if any."""

    path: str
    first: int
    last: int
    quote: str
    start: int  # of `path:line` in the text, backticks included
    end: int
    line: int  # in the text, from 0
    bare: bool = False  # it is no code span of its own
    nearby: NearbyQuote | None = None  # what seems to be its quote, if `quote` is empty
    in_words: bool = False  # it is spelled another way, such as "line 9 of a.py"
    has_url: bool = False  # it is part of a web address, or the text of a link to one
    in_log: bool = False  # it seems to come from a log, where it may mean a dependency's file

    @property
    def place(self) -> str:
        """The citation as it is written: `path:7` or `path:7-9`."""
        return f"{self.path}:{self.first}" + (f"-{self.last}" if self.last != self.first else "")


def find_citations(text: str) -> list[Citation]:
    """Find all that has the shape of a citation, outside code blocks and comments."""
    if not _may_cite(text):
        return []
    page = Page(text)
    offsets = [0]
    for line in page.lines:
        offsets.append(offsets[-1] + len(line) + 1)
    return [
        citation
        for line, run in page.runs(page.blocks)
        if _may_cite(run)
        for citation in _in_run(run, offsets[line], line, page.lines, line)
    ]


def cited_in(
    runs: Iterable[tuple[int, str]], source: str = "", first_line: int = 0
) -> Iterator[Citation]:
    """Find the citations in paragraphs that are parsed already, each given with its line.

    `source` is the text that they are from, which starts at `first_line`. It is searched for
    quotes in blocks. A citation's `start` and `end` are within its paragraph.
    """
    lines = source.split("\n")
    for line, run in runs:
        if _may_cite(run):
            yield from _in_run(run, 0, line, lines, line - first_line)


def _may_cite(text: str) -> bool:
    return bool(_CANDIDATE.search(text)) or _may_cite_in_words(text)


def _may_cite_in_words(text: str) -> bool:
    return bool(_ANCHOR_CANDIDATE.search(text) or _LINE_CANDIDATE.search(text))


def _in_run(run: str, offset: int, line: int, lines: list[str], index: int) -> Iterator[Citation]:
    """The citations of one paragraph, which is at `offset` and `line`, and is `lines[index]`."""
    run = without_html_comments(run)
    matches = list(_with_colon(run))
    if _may_cite_in_words(run):
        matches = sorted([*matches, *_in_words(run)], key=lambda each: each.start)
    position = 0  # where the last citation began
    free_from = 0  # where the last citation and its quote ended
    for number, found in enumerate(matches, 1):
        if found.start < free_from:
            continue
        line += run.count("\n", position, found.start)
        position = found.start
        nearby = None
        start, end = found.start, found.end
        if not found.quote:
            nearby = nearby_quotes.in_paragraph(run, start, end, free_from)
            if nearby and _ANOTHER.fullmatch(nearby.text):
                nearby = None
            if not nearby and number == len(matches):
                nearby = nearby_quotes.in_block(run, start, end, lines, index)
        free_from = found.quote_end or end
        if nearby:
            free_from += nearby.reach
        yield Citation(
            found.path.replace("\\_", "_").removeprefix("./"),
            found.first,
            found.last,
            found.quote,
            offset + start,
            offset + end,
            line,
            found.bare,
            nearby,
            found.in_words,
            _has_url(run, start, end),
            _in_log(run, start, end),
        )


def _has_url(run: str, start: int, end: int) -> bool:
    word_before = run[max(0, start - 400) : start].rpartition(" ")[2]
    return "://" in word_before or run.startswith("](http", end)


def _in_log(run: str, start: int, end: int) -> bool:
    before = run[max(0, start - 200) : start]
    return _LOG.search(before) is not None or run.startswith("] ", end)


class _Found(NamedTuple):
    """A citation within its paragraph, before any nearby quote is looked for."""

    path: str
    first: int
    last: int
    start: int
    end: int
    bare: bool
    quote: str = ""
    quote_end: int = 0
    in_words: bool = False


def _with_colon(run: str) -> Iterator[_Found]:
    """Each `path:line` in a paragraph, with the code span straight after it as its quote."""
    spans: dict[int, tuple[str, int]] = {}  # those that may be a quote, with their ends
    places: list[tuple[int, int, re.Match[str]]] = []
    position = 0
    for start, end, content in chain(code_spans(run), [(len(run), len(run), "")]):
        if _CANDIDATE.search(run, position, start):
            places += [(m.start(), m.end(), m) for m in _BARE.finditer(run, position, start)]
        if places and start - places[-1][1] < 40:
            spans[start] = content, end
        if whole := _WHOLE.fullmatch(content):
            places.append((start, end, whole))
        elif (opening := _OPENING.match(run, start, end)) and "/" in opening[1]:
            places.append((start, opening.end(), opening))
        position = end
    starts = {start for start, _, _ in places}
    for start, end, match in places:
        path = match[1]
        if path.isdecimal():  # a time of day
            continue
        pattern = match.re.pattern
        if pattern == _OPENING.pattern:
            start = match.start(1)
        if pattern == _BARE.pattern and run.startswith("_", end):  # emphasis
            path = path.lstrip("_")
            start += len(match[1]) - len(path)
        gap = _GAP.match(run, end)
        quote_at = gap.end() if gap else end
        quote, quote_end = spans.get(quote_at, ("", 0))
        if quote_at in starts and _ANOTHER.fullmatch(quote):
            quote, quote_end = "", 0  # the next citation, not this one's quote
        first, last = int(match[2]), int(match[3] or match[2])
        yield _Found(path, first, last, start, end, pattern != _WHOLE.pattern, quote, quote_end)


def _in_words(run: str) -> Iterator[_Found]:
    """Each citation in a paragraph that is spelled without a colon."""
    for pattern in _IN_WORDS:
        for match in pattern.finditer(run):
            if looks_like_file(match["path"]):
                first, last = int(match["first"]), int(match["last"] or match["first"])
                start, end = match.span()
                yield _Found(
                    match["path"], first, last, start, end, not match["tick"], in_words=True
                )
