"""An imported plan: a team's own document, ended by a comment, and then kon's own sections.

The document may have any headings. Each one starts a part, which runs to the next of any level.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from kon.record.headings import visible
from kon.text.markdown import Page, front_matter

END = "<!-- kon:document-end (keep this line: the sections after it are kon's own) -->"
OPENING = "(opening)"  # the name of the text above the first heading
DEFINITION = re.compile(r"\[[^\]]+\]:")  # of a link or a footnote

# The headings under which a document may say what a section of kon's own plans says.
_COUNTERPARTS = {
    "Goal": r"goals?|summary|abstract|overview|objectives?|tl;?dr|decision|proposal",
    "Current status": r"current (status|state)|motivation|background|context|problem( statement)?",
    "Approaches": r"approaches",
    "Steps": r"(implementation )?steps",
    "Risks": r"risks?( and mitigations?)?|drawbacks",
}


class Part(NamedTuple):
    """A heading and the text under it. Joined, the lines of a document's parts are the document."""

    name: str
    level: int  # 0 for the opening
    heading: list[str]  # as typed; the opening's is the front matter
    lines: list[str]
    label: str = ""  # the name, with a number if it could mean another part or a section of kon's

    @property
    def body(self) -> str:
        return "\n".join(self.lines).strip("\n")


@lru_cache(maxsize=4)
def document_of(plan: str) -> str:
    """The imported document that a plan opens with. It is empty for a plan that was drafted."""
    if END not in plan:
        return ""
    page = Page(plan)
    return page.between(0, end_line(page) or 0)


def without_end(plan: str) -> str:
    """A plan without the comment that ends its document, as a reader should see it."""
    return plan.replace(f"\n\n{END}", "")


def end_line(page: Page) -> int | None:
    """The index of the line that ends the document, if the page has one."""
    ends = (b.start for b in page.blocks if b.kind == "html_block" and b.text.strip() == END)
    return next(ends, None)


def page_without_front_matter(document: str) -> Page:
    """Parse a document, with blank lines in place of its front matter."""
    front = front_matter(document)
    return Page("\n" * front.count("\n") + document[len(front) :])


def parts_of(document: str, reserved: tuple[str, ...] = ()) -> list[Part]:
    """Divide a document into its opening and a part for each heading."""
    lines = document.split("\n")
    heads = [block for block in page_without_front_matter(document).blocks if block.level]
    starts = [block.start for block in heads] + [len(lines)]
    top = len(front_matter(document).splitlines())
    parts = [Part(OPENING, 0, lines[:top], lines[top : starts[0]])]
    for block, end in zip(heads, starts[1:], strict=True):
        heading = lines[block.start : block.end]
        parts.append(Part(visible(block.text[:2000]), block.level, heading, lines[block.end : end]))
    return list(_labelled(parts, reserved))


def _labelled(parts: list[Part], reserved: tuple[str, ...]) -> Iterator[Part]:
    total = Counter(name.casefold() for name in (*reserved, *(part.name for part in parts)))
    seen: Counter[str] = Counter()
    for part in parts:
        key = part.name.casefold()
        seen[key] += 1
        if total[key] > 1:
            yield part._replace(label=f"{part.name} ({seen[key]})")
        else:
            yield part._replace(label=part.name)


def counterpart(document: str, section: str) -> Part | None:
    """The first part with text that does the job of this section of kon's own plans."""
    if section not in _COUNTERPARTS:
        return None
    heading = re.compile(rf"[\W\d_]*({_COUNTERPARTS[section]})\W*", re.IGNORECASE)
    return next((p for p in parts_of(document) if p.body and heading.fullmatch(p.name)), None)


def said_under(document: str, section: str) -> str:
    """What a document says in place of a section: under a heading, or after `**Goal:**`."""
    if part := counterpart(document, section):
        return part.body
    found = re.search(r"(?m)^\*\*Goal:?\*\*:? (.+(?:\n[^*\n].*)*)", document)
    return found[1] if found and section == "Goal" else ""


def first_line_of_text(document: str) -> int:
    """The index of the first line of text after the front matter and the title."""
    page = page_without_front_matter(document)
    blocks = page.blocks
    start = len(front_matter(document).splitlines())
    if blocks and blocks[0].level == 1:
        start = blocks[0].end
    return next(n for n, line in enumerate(page.lines) if n >= start and line.strip())
