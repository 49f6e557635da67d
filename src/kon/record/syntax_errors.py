"""Faults that make a record or a plan read wrongly: merge conflicts and unclosed blocks."""

import re
from collections.abc import Iterator

from kon.record.finding import Finding
from kon.text.markdown import IGNORED_HTML, Block, Page, unclosed

UNRESOLVED = "A merge conflict is unresolved."
CONFLICT = re.compile(r"^(?:<{7,}|>{7}|\|{7})(?: |$)", re.MULTILINE)
_STRUCTURE = re.compile(
    r"^ {0,3}(#{1,6} +[^\w\n]{0,9}(round|review|[CF]) ?\d|\|[^\w\n]{0,9}[CF]\d)", re.I | re.M
)


def conflict(line: int) -> Finding:
    """The finding for a merge conflict's marker on this line."""
    message = f"{UNRESOLVED} `kon resume` resolves one during a merge."
    return Finding("conflict-marker", message, line)


def syntax_errors(page: Page, typed: bool = False) -> Iterator[Finding]:
    """Report the first conflict marker, or else each block that swallows what follows it."""
    if any(mark * 7 in page.text for mark in "<>|"):
        code = (t.map for b in page.blocks for t in b.tokens if t.type == "fence" and t.map)
        hidden = {number for start, end in code for number in range(start, end)}
        for number, line in enumerate(page.lines):
            if number not in hidden and CONFLICT.match(line):
                yield conflict(number + 1)
                return
    for block in page.blocks:
        if block.kind not in ("fence", "html_block") or block.is_shield:
            continue
        if unclosed(block.tokens[0]) or _closed_by_another(block, typed):
            opener = page.lines[block.start].strip()[:20]
            message = f"'{opener}' is never closed, so it hides what follows. Close it."
            yield Finding("unclosed-block", message, block.start + 1)
        elif (
            block.kind == "html_block"
            and not IGNORED_HTML.match(block.text)
            and _STRUCTURE.search(block.text)
        ):
            message = "This HTML swallows the heading or row under it. Put a blank line after it."
            yield Finding("unclosed-block", message, block.start + 1)


def _closed_by_another(block: Block, typed: bool) -> bool:
    """Whether a block runs over part of the record, to the end of the next block of its kind."""
    if block.kind == "html_block":
        hidden, opener, _ = block.text.lstrip().rpartition("<!--")
        return bool(opener) and hidden.startswith("<!--") and bool(_STRUCTURE.search(hidden))
    if not typed:
        return False
    fence = re.escape(block.tokens[0].markup[:40])
    reopened = re.search(rf"^ {{0,3}}{fence} ?\w", block.text, re.MULTILINE)
    return reopened is not None and bool(_STRUCTURE.search(block.text, 0, reopened.start()))
