"""Finding `path:line` and its quote in markdown. Whether one is true is for the checks to say."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, dropwhile
from typing import NamedTuple

from kon.text.escape import code_spans
from kon.text.markdown import Page, without_html_comments
from kon.text.quotes import CITED_LINES
from kon.text.strings import looks_like_file

_WHOLE = re.compile(rf"([^\n:`]{{1,400}}){CITED_LINES}")
_OPENING = re.compile(rf"`+ ?([^\s:`]{{1,400}}){CITED_LINES}(?=[,:]?\s|,\d)")
_BARE = re.compile(
    rf"(?<![\w./@+\\~-])(?!//)((?:[\w./@+-]|\\_){{1,400}}+){CITED_LINES}(?![^\W_]|_+[^\W_]|/|\.\d|-[a-z])"
)
_GAP = re.compile(r"[*_]{0,2}\)?[ \t]{0,12}[:—–-]?\s{0,12}\(?")
_ANOTHER = re.compile(r"(?=[^:]*[./])[\w./@+\[\]-]+:L?[\d,L–-]+")
_CANDIDATE = re.compile(r":L?\d|#L\d|ines? \d")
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
_SPELLED_OUT = re.compile(r"#L\d|ines? \d")  # quicker to look for than `_IN_WORDS`


class NearbyQuote(NamedTuple):
    """Text that seems to quote the cited file."""

    text: str
    is_code: bool  # it is in a code span or a fence, and not in quotation marks
    is_sure: bool  # its place in the sentence leaves little else that it could be
    is_direct: bool = False  # it follows its citation at once, or after a word such as "says"
    reach: int = 0  # how many characters of the paragraph it takes after its citation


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
    quote_end: int = 0  # within its paragraph

    @property
    def place(self) -> str:
        """The citation as it is written: `path:7` or `path:7-9`."""
        return f"{self.path}:{self.first}" + (f"-{self.last}" if self.last != self.first else "")


def find_citations(text: str) -> list[Citation]:
    """Find all that has the shape of a citation, outside code blocks and comments."""
    if not _CANDIDATE.search(text):
        return []
    page = Page(text)
    offsets = [0, *accumulate(len(line) + 1 for line in page.lines)]
    return list(cited_in(page.runs(page.blocks), text, offsets=offsets))


def cited_in(
    runs: Iterable[tuple[int, str]],
    source: str = "",
    first_line: int = 0,
    offsets: Sequence[int] = (),
) -> Iterator[Citation]:
    """Find the citations in paragraphs that are parsed already, each given with its line.

    `source` is the text that they are from, which starts at `first_line`. It is searched for
    quotes in blocks. A citation's `start` and `end` are within its paragraph, unless `offsets`
    says where each line starts.
    """
    lines = source.split("\n")
    for line, run in runs:
        if not _CANDIDATE.search(run):
            continue
        index, offset = line - first_line, offsets[line] if offsets else 0
        run = without_html_comments(run)
        matches = list(_with_colon(run))
        if _SPELLED_OUT.search(run):
            matches = sorted([*matches, *_in_words(run)], key=lambda each: each.start)
        position = 0  # where the last citation began
        free_from = 0  # where the last citation and its quote ended
        for found in matches:
            start, end = found.start, found.end
            if start < free_from:
                continue
            line += run.count("\n", position, start)
            position = start
            nearby = None
            if not found.quote:
                nearby = in_paragraph(run, start, end, free_from)
                if nearby and _ANOTHER.fullmatch(nearby.text):
                    nearby = None
                if not nearby and found is matches[-1]:
                    nearby = in_block(run, start, end, lines, index)
            free_from = found.quote_end or end
            if nearby:
                free_from += nearby.reach
            before = run[max(0, start - 400) : start]
            yield found._replace(
                path=found.path.replace("\\_", "_").removeprefix("./"),
                start=offset + start,
                end=offset + end,
                line=line,
                nearby=nearby,
                has_url="://" in before.rpartition(" ")[2] or run.startswith("](http", end),
                in_log=bool(_LOG.search(before[-200:])) or run.startswith("] ", end),
            )


def _with_colon(run: str) -> Iterator[Citation]:
    """Each `path:line` in a paragraph, with the code span straight after it as its quote."""
    spans: dict[int, tuple[str, int]] = {}  # those that may be a quote, with their ends
    places: list[tuple[int, int, re.Match[str]]] = []  # each citation's start, end and match
    position = 0
    for start, end, content in [*code_spans(run), (len(run), len(run), "")]:
        if _CANDIDATE.search(run, position, start):
            places += [(*m.span(), m) for m in _BARE.finditer(run, position, start)]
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
        if match.re is _OPENING:
            start = match.start(1)
        if match.re is _BARE and run.startswith("_", end):  # emphasis
            path = path.lstrip("_")
            start += len(match[1]) - len(path)
        gap = _GAP.match(run, end)
        quote_at = gap.end() if gap else end
        quote, quote_end = spans.get(quote_at, ("", 0))
        if quote_at in starts and _ANOTHER.fullmatch(quote):
            quote, quote_end = "", 0  # the next citation, not this one's quote
        first, last = int(match[2]), int(match[3] or match[2])
        bare = match.re is not _WHOLE
        yield Citation(path, first, last, quote, start, end, 0, bare, quote_end=quote_end)


def _in_words(run: str) -> Iterator[Citation]:
    """Each citation in a paragraph that is spelled without a colon."""
    for pattern in _IN_WORDS:
        for match in pattern.finditer(run):
            if looks_like_file(match["path"]):
                first, last = int(match["first"]), int(match["last"] or match["first"])
                bare = not match["tick"]
                yield Citation(
                    match["path"], first, last, "", *match.span(), 0, bare, in_words=True
                )


# Finding a citation's quote when it is not a code span straight after it.
#
# It may be in quotation marks, before the citation, or in a block under the paragraph. Text in
# those places is not always a quote: it can be a name, a paraphrase or a proposal. So each one that
# is found says how sure the reading is.

_REACH = 600  # characters on each side of a citation that are looked at
_ADJACENT = 3  # words: a proposal as near as this is about the code itself, which is then no quote
_MAX_LINES = 200  # of a block

_QUOTES = "says|reads|has|is|was|contains|shows|states"
_PARAPHRASES = "does|sets|calls|runs|returns|defines"
_VERB = rf"(?:{_QUOTES}|(?P<paraphrase>{_PARAPHRASES}))"
_LEAD_IN = rf"[*_]{{0,2}}\)?,?\s*+(?:(?:which |where it |it )?(?:\w+ly )?{_VERB}\b)?\s*+[:—–-]?\s*+"
_QUOTED = (
    r"(?:(?P<ticks>`+)(?P<code>[^`]+)(?P=ticks)"
    r"|“(?P<curly>[^“”]+)”|‘(?P<single>[^‘]+?)’(?!\w)|(?<!\w)'(?P<straight>[^']+)'(?!\w)"
    r"|(?<!\w)\"(?P<double>(?:[^\"]|(?<=[(\[= ])\"[^\"\s]*\"(?=[^.;\w]|\.\w))+)\")"
)
_AFTER = re.compile(rf"{_LEAD_IN}(?P<bracket>\()?[*_]{{0,2}}{_QUOTED}")
_DIRECT = re.compile(r"[*_)]*(?:,? (?:which |it )?(?:says|reads|states))?[\s:—–*_-]*[\"“'‘]")
_BEFORE = re.compile(
    rf"{_QUOTED}[*_]{{0,2}}[.,]?\s*(?:\(?(?:see|at|in|on|from)\s+|[(\[@—–]\s*|- )[*_]{{0,2}}\Z"
)
_ENDS_PARAGRAPH = re.compile(rf"{_LEAD_IN}(?:as follows:|this:)?(?P<stop>\.)?\s*")
_SENTENCE_BREAK = re.compile(r"[.!?;:]\s(?=\S)|\||Evidence\W*|\b(?:because|since|but)\b")
# In such a sentence, the code is what should be there, or what is not.
_PROPOSES = re.compile(
    r"\b(add(s|ed|ing)?|insert\w*|replac\w+|chang\w+|rewrit\w+|renam\w+|introduc\w+|propos\w+"
    r"|suggest\w*|becomes?|instead|should|would|could|will|must|needs?|e\.g|no|not|never|without"
    r"|missing|lacks?|append\w*|extend\w*)\b|n['’]t\b|^\W*(\d+\W+)?"
    r"(set|use|pass|put|call|wrap|write|make|try|fix|update|implement|after|before|below|above)\b",
    re.IGNORECASE,
)
_FENCE = re.compile(r"([\s>]*)(`{3,}|~{3,})\s*([^\s`]*)[^`]*")
_NOT_SOURCE = ("diff", "patch", "suggestion", "console", "shell-session", "log", "mermaid")
# A terminal's output, or code that is labelled as a change to make.
_NO_QUOTE = re.compile(
    r"\A\s*(\$ |>>> |Traceback )|^ *(#|//|--) ?(?i:after|new|proposed|fix(ed)?)\W*$", re.MULTILINE
)


def in_paragraph(run: str, start: int, end: int, free_from: int) -> NearbyQuote | None:
    """The quote of the citation at `run[start:end]`. Before `free_from` is another's text."""
    lead = run[max(free_from, start - _REACH) : start]
    if after := _AFTER.match(run, end, end + _REACH):
        is_sure = not (after["bracket"] or after["paraphrase"] or _proposes(lead))
        return NearbyQuote(
            *_quoted(after), is_sure, bool(_DIRECT.match(run, end)), after.end() - end
        )
    if not re.search("[`\"”'’]", lead[-16:]):
        return None
    before = _BEFORE.search(lead)
    if not before or _proposes(lead[: before.start()], _ADJACENT):
        return None
    # A step, or a row's Plan change, tends to name the code that is to come.
    is_sure = not re.match(r"\s*(\d+[.)]|\|)", run) and not _proposes(lead[: before.start()])
    return NearbyQuote(*_quoted(before), is_sure)


def in_block(run: str, start: int, end: int, lines: Sequence[str], line: int) -> NearbyQuote | None:
    """The fence or block quote that goes with a citation at the end of its paragraph.

    The paragraph `run` starts at index `line` of `lines`.
    """
    tail = _ENDS_PARAGRAPH.fullmatch(run, end) if len(run) - end < 60 else None
    lead = run[max(0, start - _REACH) : start]
    if not tail or _proposes(lead, _ADJACENT):
        return None
    below = line + run.count("\n") + 1
    text, is_fence = _block_at(lines[below : below + _MAX_LINES], not run.lstrip().startswith(">"))
    if text:
        is_sure = (not tail["stop"] or "evidence" in lead.lower()) and not _proposes(lead)
        return NearbyQuote(text, is_fence, is_sure, is_direct=True)
    if re.fullmatch(r"\W*((?i:source|from|at|in|see)\W+)?", lead):
        above = _fence_above(lines[max(0, line - _MAX_LINES) : line])
        if above:
            return NearbyQuote(above, is_code=True, is_sure=True)
    return None


def _quoted(match: re.Match[str]) -> tuple[str, bool]:
    """The text that `_QUOTED` matched, and whether it is code."""
    if match["code"]:
        return match["code"].strip(), True
    text = match["curly"] or match["single"] or match["straight"] or match["double"]
    return " ".join(text.split()).strip("`"), False


def _proposes(lead: str, words: int = _REACH) -> bool:
    """Whether the last words of the clause that `lead` ends in propose code, or call it absent."""
    clause = _SENTENCE_BREAK.split(re.sub(r"`[^`]*`", "_", lead) + "_")[-1]
    return _PROPOSES.search(" ".join(clause.split()[-words:])) is not None


def _block_at(lines: Sequence[str], quoted: bool) -> tuple[str, bool]:
    """The text of a fence that starts these lines, or with `quoted` of a block quote, if any.

    The flag says whether it is a fence.
    """
    rest = list(dropwhile(lambda line: not line.strip("> \t"), lines))
    content = []
    if rest and (fence := _FENCE.fullmatch(rest[0])):
        for line in rest[1:]:
            if ">" in fence[1]:
                line = line.lstrip("> ")
            if line.strip().startswith(fence[2]):
                break
            content.append(line)
        text = "\n".join(content)
        if fence[3].lower() in _NOT_SOURCE or _NO_QUOTE.search(text) or not text.strip():
            text = ""
        return text, True
    for line in rest:
        if not (quoted and line.lstrip().startswith(">")):
            break
        content.append(line.lstrip("> \t").strip('`"“” '))
    return "\n".join(content), False


def _fence_above(lines: Sequence[str]) -> str:
    """The text of a fence that ends these lines, unless a citation above it has claimed it."""
    filled = [line for line in lines if line.strip()]
    fences = [n for n, line in enumerate(filled) if _FENCE.fullmatch(line)]
    if len(fences) < 2 or fences[-1] != len(filled) - 1:
        return ""
    opener = fences[-2]
    introduction = filled[opener - 1] if opener else ""
    if re.search(r"\w:L?\d", introduction) or _proposes(introduction):
        return ""
    return _block_at(filled[opener:], quoted=False)[0]
