"""A plan as sections, so that a revision replaces some and leaves the rest byte for byte."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from kon.record.document import document_of, end_line, first_line_of_text, said_under
from kon.record.headings import visible
from kon.text.markdown import SHIELD_END, SHIELD_START, Page
from kon.text.strings import printable, tidy

DECISIONS = "Decisions needed"
REVISIONS = "Debate revisions"
KONS_OWN = (DECISIONS, REVISIONS)
REQUIRED = ("Goal", "Current status", "Steps")
ORDER = (
    *("Goal", "Current status", "Approaches", "Diagrams", "Steps", "Resource bounds", "Risks"),
    *(DECISIONS, REVISIONS),
)
_BLANK = re.compile(r"(?:\s|<!--(?:(?!-->).)*+-->)*+", re.DOTALL)
_RESPELLED = re.compile(r"[*~\\\[\t]|\b_|_\b|  |``|#$")  # what prettier may write in another way
_STATUS_START = "<!-- kon:status (kon writes these lines, and replaces any edit of them) -->"
_STATUS_END = "<!-- kon:status-end -->"
_STATUS = re.compile(rf"((?:.*\n){{0,200}}?){re.escape(_STATUS_START)}([\s\S]*?){_STATUS_END}")
_LINT = "<!-- markdownlint-disable-file -->"
_OPENING = re.compile(r"\A((?:.+\n\n){3})\n*")  # the title, two comments, and a blanked status


class Section(NamedTuple):
    """One `##` section of a plan."""

    name: str  # as in ORDER where it is one of those
    source: str  # with its heading
    body: str
    line: int = 0

    @staticmethod
    def of(name: str, body: str) -> "Section":
        return Section(name, f"## {name}\n\n{body}".rstrip(), body)


class Plan(NamedTuple):
    """A plan, divided into its sections."""

    head: str  # the title and anything else before the first section, or an imported document
    sections: tuple[Section, ...]

    @property
    def document(self) -> str:
        """The team's own document, if the plan was imported."""
        return document_of(self.head)

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [self.head, *(part.source for part in self.sections)]))

    @property
    def body(self) -> str:
        """The plan without the two sections that kon maintains itself."""
        own = (part for part in self.sections if part.name not in KONS_OWN)
        return Plan(self.head, tuple(own)).text

    def section(self, name: str) -> str:
        """The body of the section with this name, or nothing."""
        if self.document and (said := said_under(self.document, name)):
            return said
        return next((part.body for part in self.sections if part.name == name and part.body), "")

    def missing(self) -> list[str]:
        """The required sections that are absent or empty. An imported plan requires none."""
        if self.document:
            return []
        return [name for name in REQUIRED if _BLANK.fullmatch(self.section(name))]

    def splice(self, changed: Iterable[Section]) -> "Plan":
        """Replace or add sections. An empty one removes its namesake."""
        sections = list(self.sections)
        for new in changed:
            same = (i for i, old in enumerate(sections) if old.name.lower() == new.name.lower())
            index = next(same, None)
            if index is not None and new.body:
                sections[index] = new
            elif index is not None:
                del sections[index]
            elif new.body:
                later = _names_after(new.name)
                after = (i for i, old in enumerate(sections) if old.name in later)
                sections.insert(next(after, len(sections)), new)
        return Plan(self.head, tuple(sections))


def _names_after(name: str) -> tuple[str, ...]:
    """The sections that belong after this one."""
    if name in ORDER:
        return ORDER[ORDER.index(name) + 1 :]
    return DECISIONS, REVISIONS


@lru_cache(maxsize=2)
def read_plan(text: str) -> Plan:
    """Divide a plan's text into its sections."""
    return plan_of(page_of(text))


@lru_cache(maxsize=2)  # a report reads one plan for its conclusion, questions and files
def page_of(plan: str) -> Page:
    """Parse a plan's text. The page is shared, so it must not be changed."""
    return Page(plan)


def plan_of(page: Page, typed: bool = False) -> Plan:
    """Divide a parsed plan. A hand-typed one may use another heading level, and longer names."""
    name_of: Callable[[str], str] = section_name
    level = 2
    end_of_document = end_line(page) or 0
    if typed and not end_of_document:
        name_of = _typed_name
        levels = {b.level for b in page.blocks if b.level and name_of(b.text) in REQUIRED}
        if levels and 2 not in levels:
            level = min(levels)
    heads = [b for b in page.blocks if b.level == level and b.start >= end_of_document]
    starts = [block.start for block in heads] + [len(page.lines)]
    sections = (
        Section(
            name_of(block.text),
            page.between(block.start, end),
            page.between(block.end, end),
            block.start + 1,
        )
        for block, end in zip(heads, starts[1:], strict=True)
    )
    return Plan(page.between(0, starts[0]), tuple(sections))


@lru_cache(maxsize=64)
def section_name(heading: str) -> str:
    """The usual name for a heading: `2. GOALS (draft)` is Goal. Any other keeps its own."""
    text = visible(heading[:2000])
    core = re.split(r"[(\[:|‒-―]| [-‐‑−]+ ", re.sub(r"^[\W\d_]+", "", text[:200]))[0]
    core = " ".join(re.findall(r"[^\W_]+", core)).lower()
    return next((name for name in ORDER if _singular(name.lower()) == _singular(core)), text)


def _singular(words: str) -> str:
    return re.sub(r"s\b", "", words)


def _typed_name(heading: str) -> str:
    """Like `section_name`, but `Implementation steps for v2` is Steps too."""
    text = section_name(heading)
    if text in ORDER:
        return text
    return next((name for name in (*REQUIRED, DECISIONS) if _starts_with_name(name, text)), text)


def _starts_with_name(name: str, heading: str) -> bool:
    words = rf"[\W\d_]*(implementation |the )?{_singular(name.lower())}\b"
    return re.match(words, _singular(heading[:200].lower())) is not None


def to_file(plan: str, status: str = "") -> str:
    """Wrap a plan in comments that keep formatters off it. A plain title stays the first line.

    `status` goes under the title, between comments of its own. It is no part of the plan.
    """
    status_block = [_STATUS_START, status, _STATUS_END] if status else []
    if document_of(plan):  # its front matter and its title stay first, as they are
        lines = plan.split("\n")
        first = first_line_of_text(plan)
        lines.insert(first, "\n\n".join([_LINT, SHIELD_START, *status_block]) + "\n")
        return "\n".join([*lines, "", SHIELD_END, ""])
    title, _, rest = plan.partition("\n")
    opening = [title, _LINT, SHIELD_START]
    if _RESPELLED.search(title):
        opening = [SHIELD_START, title, _LINT]
    return "\n\n".join([*opening, *status_block, rest.strip("\n"), SHIELD_END]) + "\n"


def is_file_of(text: str, plan: str) -> bool:
    """Whether a file, with its status blanked, is this plan under its title, as kon wrote it.

    The two then have the same sections, which this shows without parsing either.
    """
    if not plan.startswith("# ") or document_of(plan):
        return False
    return _OPENING.sub(r"\1", text) == to_file(plan)


def split_status(text: str) -> tuple[str, str]:
    """The status in a plan's file, and the file with blank lines in its place."""
    found = _STATUS.match(text)
    if not found:
        return "", text
    return found[2].strip(), found[1] + "\n" * found[2].count("\n") + text[found.end() :]


def from_file(text: str) -> str:
    """Take the status, and the comments for formatters, out of a plan's file."""
    page = Page(split_status(text)[1])
    shields = [block for block in page.blocks if block.is_shield]
    end_of_document = end_line(page)
    if end_of_document:  # any but the first two and the last are the document's own
        shields = shields[:2] + [block for block in shields if block.start > end_of_document]
    dropped: set[int] = set()
    for block in shields:
        blanks = takewhile(lambda line: not line.strip(), page.lines[block.end :])
        dropped.update(range(block.start, block.end + len(list(blanks))))
    plan = "\n".join(line for i, line in enumerate(page.lines) if i not in dropped)
    if end_of_document:
        return printable(plan).strip("\n")
    return tidy(plan)
