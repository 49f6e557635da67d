"""A plan: its sections, an imported document in it, and its versions."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from kon.record.headings import visible
from kon.record.model import Record, Turn
from kon.text.markdown import SHIELD_END, SHIELD_START, OverLimit, Page, front_matter
from kon.text.strings import printable, size_in_words, tidy

# A plan as sections, so that a revision replaces some and leaves the rest byte for byte.

DECISIONS = "Decisions needed"
REVISIONS = "Debate revisions"
LISTED = "What it commits to"  # only after an imported document
KONS_OWN = (LISTED, DECISIONS, REVISIONS)
REQUIRED = ("Goal", "Current status", "Steps")
ORDER = (
    "Goal",
    "Current status",
    "Approaches",
    "Diagrams",
    "Steps",
    "Resource bounds",
    "Risks",
    DECISIONS,
    REVISIONS,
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
        """The plan without the sections that kon maintains itself."""
        own = tuple(part for part in self.sections if part.name not in KONS_OWN)
        return Plan(self.head, own).text

    def section(self, name: str) -> str:
        """The body of the section with this name, or nothing."""
        if document := self.document:  # it may say this under a heading, or after `**Goal:**`
            if found := counterpart(document, name):
                return found.body
            if name == "Goal" and (goal := _GOAL.search(document)):
                return goal[1]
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
            names = [old.name.lower() for old in sections]
            if new.name.lower() in names:
                index = names.index(new.name.lower())
                del sections[index]
            else:
                later: tuple[str, ...] = DECISIONS, REVISIONS  # the sections that belong after it
                if new.name in ORDER:
                    later = ORDER[ORDER.index(new.name) + 1 :]
                index = next((i for i, old in enumerate(sections) if old.name in later), len(names))
            if new.body:
                sections.insert(index, new)
        return Plan(self.head, tuple(sections))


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
    level = 2
    end_of_document = end_line(page) or 0
    typed = typed and not end_of_document
    name_of = _typed_name if typed else section_name
    if typed:
        levels = {b.level for b in page.blocks if b.level and name_of(b.text) in REQUIRED}
        if levels and 2 not in levels:
            level = min(levels)
    heads = [b for b in page.blocks if b.level == level and b.start >= end_of_document]
    starts = [block.start for block in heads] + [len(page.lines)]
    sections = tuple(
        Section(name_of(block.text), page.between(block.start, end), page.between(block.end, end))
        for block, end in zip(heads, starts[1:], strict=True)
    )
    return Plan(page.between(0, starts[0]), sections)


@lru_cache(maxsize=64)
def section_name(heading: str) -> str:
    """The usual name for a heading: `2. GOALS (draft)` is Goal. Any other keeps its own."""
    text = visible(heading[:2000])
    core = re.split(r"[(\[:|‒-―]| [-‐‑−]+ ", re.sub(r"^[\W\d_]+", "", text[:200]))[0]
    core = " ".join(re.findall(r"[^\W_]+", core))
    return next((name for name in ORDER if _singular(name) == _singular(core)), text)


def _singular(words: str) -> str:
    """The words in lower case, each without a final s."""
    return re.sub(r"s\b", "", words.lower())


def _typed_name(heading: str) -> str:
    """Like `section_name`, but `Implementation steps for v2` is Steps too."""
    text = section_name(heading)
    if text in ORDER:
        return text
    for name in (*REQUIRED, DECISIONS):
        words = rf"[\W\d_]*(implementation |the )?{_singular(name)}\b"
        if re.match(words, _singular(text[:200])):
            return name
    return text


def to_file(plan: str, status: str = "") -> str:
    """Wrap a plan in comments that keep formatters off it. A plain title stays the first line.

    `status` goes under the title, between comments of its own. It is no part of the plan.
    """
    status_block = [_STATUS_START, status, _STATUS_END] if status else []
    if document_of(plan):  # its front matter and its title stay first, as they are
        lines, page = plan.split("\n"), page_without_front_matter(plan)
        top = page.blocks[0].end if page.blocks[0].level == 1 else 0
        first = next(n for n, line in enumerate(page.lines) if n >= top and line.strip())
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
    return printable(plan).strip("\n") if end_of_document else tidy(plan)


# An imported plan: a team's own document, ended by a comment, and then kon's own sections.
#
# The document may have any headings. Each one starts a part, which runs to the next of any level.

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
_GOAL = re.compile(r"(?m)^\*\*Goal:?\*\*:? (.+(?:\n[^*\n].*)*)")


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
    return next((block.start for block in page.blocks if block.html.strip() == END), None)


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
    total = Counter(name.casefold() for name in (*reserved, *(part.name for part in parts)))
    seen: Counter[str] = Counter()
    labelled = []
    for part in parts:
        key = part.name.casefold()
        seen[key] += 1
        label = f"{part.name} ({seen[key]})" if total[key] > 1 else part.name
        labelled.append(part._replace(label=label))
    return labelled


def counterpart(document: str, section: str) -> Part | None:
    """The first part with text that does the job of this section of kon's own plans."""
    if section not in _COUNTERPARTS:
        return None
    heading = re.compile(rf"[\W\d_]*({_COUNTERPARTS[section]})\W*", re.IGNORECASE)
    return next((p for p in parts_of(document) if p.body and heading.fullmatch(p.name)), None)


# Every version of a plan, rebuilt from the record's first draft and its diffs.

MAX_VERSIONS = 50_000_000  # characters, in all of them together
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,\d+)? @@")


class Version(NamedTuple):
    """The plan's text as one turn left it."""

    number: int
    text: str
    turn: Turn
    intact: bool = True  # False: its diff does not fit the version before, so it is a best guess


def versions(record: Record) -> list[Version]:
    """Rebuild the plan as each turn left it, oldest first. Marking choices keeps the number."""
    found: list[Version] = []
    size = number = 0
    for turn in record.turns:
        previous = found[-1].text if found else ""
        number += turn.is_new_version
        if turn.changes_plan:
            size += len(previous)
        if size > MAX_VERSIONS:
            limit = size_in_words(MAX_VERSIONS)
            raise OverLimit(f"its plan's versions are over the limit of {limit}", turn.line)
        if turn.plan is not None:
            found.append(Version(number, turn.plan, turn, not found))
        elif turn.diff is not None:
            text, intact = patch(previous, turn.diff)
            found.append(Version(number, text, turn, intact and bool(found)))
    return found


def version_number(record: Record) -> int:
    """The number of the plan's last version, or 0 if there is none yet."""
    return sum(turn.is_new_version for turn in record.turns)


def current_plan(record: Record) -> str:
    """The text of the plan's last version, or nothing if there is none yet."""
    found = versions(record)
    return found[-1].text if found else ""


def diff(old: str, new: str, context: int = 2) -> str | None:
    """Unified hunks with no trailing spaces, or None if nothing changed."""
    lines = list(difflib.unified_diff(old.split("\n"), new.split("\n"), n=context, lineterm=""))
    while lines and not lines[-1].strip():
        lines.pop()  # a fence's last empty lines are at a formatter's mercy
    return "\n".join(line.rstrip() for line in lines[2:]) or None


def hunk_start(line: str) -> int | None:
    """The index of the first old line under a `@@` header. None if the line is no header."""
    header = _HUNK.match(line)
    if not header:
        return None
    first = int(header[1])
    return first if header[2] == "0" else first - 1  # one that only adds gives the line before it


@lru_cache(maxsize=8)  # several checks rebuild the same versions
def patch(old: str, hunks: str) -> tuple[str, bool]:
    """Apply a diff by its line numbers, and say whether its old lines were really there."""
    source = old.split("\n")
    result: list[str] = []
    position, intact, begun = 0, True, False
    for line in hunks.split("\n"):
        start = hunk_start(line)
        if start is not None:
            intact &= position <= start <= len(source)
            result += source[position : max(start, 0)]
            position, begun = max(position, start), True
        elif not begun:
            intact &= line.startswith(("---", "+++"))
        elif line.startswith("+"):
            result.append(line[1:])
        else:
            there = source[position : position + 1]
            intact &= line[:1] in " -" and [each.rstrip() for each in there] == [line[1:].rstrip()]
            if not line.startswith("-"):
                result += there
            position += 1
    return "\n".join(result + source[position:]), intact
