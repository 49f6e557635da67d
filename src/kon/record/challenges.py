"""Reading the challenges in a turn, with their severity and the prose around them."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from kon.record.finding import Finding
from kon.record.headings import NUMBER_WORDS, label_of, read_challenge, read_number
from kon.record.model import Challenge, Turn
from kon.text.markdown import IGNORED_HTML, Block, Page, plain_with_code, without_html_comments

COUNT = re.compile(
    rf"^[*_]*(\d{{1,6}}|(?a:{'|'.join(NUMBER_WORDS)}))[*_]*\s+(?:challenge|finding)s?\s+raised[*_.]*",
    re.IGNORECASE | re.MULTILINE,
)
EVIDENCE = re.compile(
    r"(?:^|[.!?]\s)[\W_]{0,8}evidence[*_]*+(?:\s*+[:—–-]|$)[*_]*\s*(.*)", re.I | re.M
)
_BOUNDS = re.compile(r"[*_]*resource bounds[*_]*:", re.IGNORECASE)
_ASIDE = re.compile(
    r"\W*((the )?problem( statement| restated)?|summary|notes?|conclusion|overview|context"
    r"|verdict(: the plan can.*)?"
    r"|resource bounds|first principles|simplicity|simpler|challenges|findings|still disputed"
    r"|evidence)\W*",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"\W*(why( it matters)?|what goes wrong|impact|details?|argument|suggestion|fix"
    r"|severity(\W+(blocking|minor))?)\W*",
    re.I,
)
_LEAD = re.compile(
    r"[\W_]{0,12}(?:\d{1,3}[.)] )?[*_`\[]{0,4}(?:[CF]-?|challenge |finding )\d{1,6}"
    r"(?:[*_`]{0,4}(?: \([^()]{0,40}\))?[*_`]{0,4} ?(?:[:)\]|—–-]|\.(?!\d))|[*_]{2})",
    re.IGNORECASE,
)
_LIKE_AN_ID = re.compile(r"\W*([^\W\d_]\W?\d|\d+[.):]|(challenge|finding) \w+\s*[:—–-])", re.I)
_SEVERAL = re.compile(r"\W*[CF]\d+ ?(,|and|&|/|\+|[-–]) ?[CF]\d+ ?[:—–-]", re.IGNORECASE)

# The ID and title of each challenge, by the line where it starts.
_Starts = dict[int, tuple[str, str]]


def stated_count(text: str) -> int | None:
    """The N of the last "N challenges raised." in the text, if there is one."""
    words = COUNT.findall(text)
    return read_number(words[-1]) if words else None


def read_raised(
    turn: Turn,
    page: Page,
    blocks: Sequence[Block],
    earlier: Collection[str],
    findings: list[Finding],
) -> Turn:
    """The turn with the challenges among these blocks of a record, each under its ID.

    In a typed turn, a paragraph or list item may also start with an ID that is not one of
    the `earlier` ones. A heading that looks like a challenge and has no ID goes into `findings`.
    """
    starts = {b.start: found for b in blocks if b.level and (found := read_challenge(b.text))}
    level = 3
    if not turn.meta:
        level = max((block.level for block in blocks if block.start in starts), default=0)
        blocks = [part for block in blocks for part in _parts(page, block)]
        starts |= _typed_starts(page, blocks, starts, earlier)
    message = "This needs an ID of its own, or nothing can answer it. Write `### C1: title`."
    for block in _unnamed(page, blocks, starts, level):
        findings.append(Finding("unreadable-record", message, block.start + 1))
    return _split(turn, page, blocks, starts)


def _lead(line: str) -> tuple[str, str] | None:
    """The ID and title of a challenge that starts a plain line, as in `**C1:** title`."""
    line = " ".join(re.sub(r"</?\w{1,9}>", "", line[:2000]).split())
    return read_challenge(line) if _LEAD.match(line) else None


def _parts(page: Page, block: Block) -> list[Block]:
    """A block, cut before each of its lines that starts with an ID and is not code."""
    if block.level or IGNORED_HTML.match(block.html):
        return [block]
    runs = [(block.start, block.html)] if block.html else page.runs([block])
    cuts = [
        start + offset
        for start, run in runs
        for offset, line in enumerate(without_html_comments(run).split("\n"))
        if _lead(line) and not (offset and re.match(r"\s*[CF]\d+[.)]", line) and not _lead(run))
    ]
    if not cuts:
        return [block]
    edges = sorted({block.start, *cuts, block.end})
    # Any lines before the first ID are a part of no kind.
    return [
        Block("" if start < cuts[0] else "lead", start, end, ()) for start, end in pairwise(edges)
    ]


def _typed_starts(
    page: Page, blocks: Sequence[Block], headed: _Starts, earlier: Collection[str]
) -> _Starts:
    """Challenges with no heading. A line that starts with a known ID only refers to it."""
    found = {
        b.start: lead for b in blocks if b.kind == "lead" and (lead := _lead(page.lines[b.start]))
    }
    first = next(iter(found.values()), ("", ""))[0]
    restarts = first == "C1" and not headed and EVIDENCE.search(page.source(blocks))
    known = {name for name, _ in headed.values()}
    letters = {name[0] for name in known} or {first[:1]}  # `F5: reload` among challenges is prose
    return {
        start: (name, title)
        for start, (name, title) in found.items()
        if name[0] in letters and name not in known and (restarts or name not in earlier)
    }


def _unnamed(page: Page, blocks: Sequence[Block], starts: _Starts, level: int) -> list[Block]:
    """The start of each passage that looks like a challenge but has no ID to be counted by."""
    heads = [index for index, block in enumerate(blocks) if block.level or block.start in starts]
    lost = []
    for index, end in pairwise([*heads, len(blocks)]):
        head = blocks[index]
        if head.start in starts:
            if head.level and _SEVERAL.match(label_of(head)):
                lost.append(head)
        elif not _is_aside(head) and (not starts or head.level <= level):
            argued = EVIDENCE.search(page.source(blocks[index + 1 : end]))
            if not starts or argued or _LIKE_AN_ID.match(label_of(head)):
                lost.append(head)
    if not starts and not lost and not level:
        runs = ((b, run) for b in blocks for _, run in page.runs([b]))
        lost = [block for block, run in runs if EVIDENCE.search(run)][:1]
    return lost


def read_submitted(turn: Turn, page: Page) -> Turn:
    """The turn with a reply's challenges. IDs are optional, and a missing one is left empty."""
    headings = [
        block
        for block in page.blocks
        if block.level and not _is_aside(block) and not _LABEL.fullmatch(label_of(block))
    ]
    levels = {block.level for block in headings}
    level = 3 if 3 in levels else min(levels - {1}, default=1)
    starts = {}
    for block in headings:
        found = read_challenge(block.text)
        if block.level == level or found:
            title = re.sub(r"^\d+[.)]\s+", "", block.text)
            starts[block.start] = found or ("", title)
    return _split(turn, page, page.blocks, starts)


def _is_aside(block: Block) -> bool:
    """Whether a heading is a usual one, such as Summary, that starts no challenge."""
    return _ASIDE.fullmatch(label_of(block)) is not None


def _split(turn: Turn, page: Page, blocks: Sequence[Block], starts: _Starts) -> Turn:
    """Divide the blocks among the opening prose, each challenge, and the closing prose."""
    before: list[Block] = []
    after: list[Block] = []
    sections: list[tuple[Block, list[Block]]] = []
    target = before
    for block in blocks:
        if block.start in starts:
            target = [] if block.level else [block]
            sections.append((block, target))
            continue
        if sections and 0 < block.level <= sections[-1][0].level and _is_aside(block):
            target = after
        target.append(block)
    last = sections[-1][1] if sections else before
    closing = len(last)  # where the report on bounds, or the count, begins
    for index, block in reversed(list(enumerate(last))):
        text = block.text if block.kind == "paragraph" else ""
        if COUNT.match(text) or _BOUNDS.match(text):
            closing = index
        elif EVIDENCE.search(text):
            break
    after = last[closing:] + after
    del last[closing:]
    challenges = tuple(
        Challenge(*starts[head.start], page.source(body), head.start + 1) for head, body in sections
    )
    return replace(
        turn, text=page.source(before), challenges=challenges, closing=page.source(after)
    )


# How much a challenge matters: the `Severity:` line of its body, which it may lack.

BLOCKING, MINOR = SEVERITIES = ("blocking", "minor")

_STATED = re.compile(r"(?:^|[.!?] )[-+* ]*severity(?: ?[:—–]| -) ?`?((?:non-)?\w{1,20})", re.I)
_SEVERITY = re.compile(r"[*_]*severity[*_]*:[*_ ]*([a-z\d-]{1,20})[*_]*(\.\s+|\s*\n)", re.I)


def severity_of(challenge: Challenge) -> str | None:
    """Return `blocking`, `minor` or None."""
    return next((word for word in _stated(challenge) if word in SEVERITIES), None)


def unknown_severity(challenge: Challenge) -> str | None:
    """Return a sentence for the writer of a severity that kon does not know, such as `high`."""
    word = next(_stated(challenge), None)
    if word is None or severity_of(challenge):
        return None
    return f"{challenge.id} counts as unrated: a severity is {BLOCKING} or {MINOR}, not '{word}'."


def _stated(challenge: Challenge) -> Iterator[str]:
    """Each word that is given as a severity. A line in code or in a quotation does not count."""
    if "severity" not in challenge.body.lower():
        return
    page = Page(challenge.body)
    own = [block for block in page.blocks if block.kind != "blockquote"]
    for _start, run in page.runs(own):
        for line in run.split("\n"):
            if stated := _STATED.search(plain_with_code(line).lstrip("# ")):
                yield stated[1].lower()


def opening_severity(text: str) -> tuple[str | None, str]:
    """Split a reviewer's words into the severity that they open with, if any, and the rest."""
    if stated := _SEVERITY.match(text):
        return stated[1].lower(), text[stated.end() :]
    return None, text
