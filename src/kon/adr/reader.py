"""Reads an ADR, the entries of a decision log, or an OpenSpec change.

Whatever is not stated stays unknown.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse

from kon.adr import argument, logs
from kon.adr.fields import (
    earliest_date,
    head_of,
    is_day_first,
    is_menu,
    read_date,
    read_fields,
    read_stage,
    read_status,
    read_title,
)
from kon.adr.outline import (
    as_markdown,
    find_section,
    flat_text,
    outline,
    split_front_matter,
    top_headings,
    with_ticks,
)
from kon.adr.paths import (
    change_files,
    file_of,
    is_candidate,
    is_marked,
    locate,
    may_be_log,
    split_name,
)
from kon.adr.supersession import read_supersession
from kon.adr.vocabulary import Adr, fold, opening_status, says_nothing, speaks_of_adrs
from kon.errors import KonError
from kon.text.strings import newlines, plain_spaces, shorten

LIMIT = 5 * 1024 * 1024
LOG_LIMIT = 2 * 1024 * 1024  # all of a log is parsed, and only the start of an ADR
_LONGEST_ENTRY_TITLE = 120  # an entry with no title goes by its first words
# markdown-it needs minutes for 5 MB of brackets, and no real record says anything new this late.
_PARSED_CHARACTERS, _PARSED_LINES = 128 * 1024, 5000
_SENTENCE = re.compile(r"(?<=[\d)])\. (?=[A-Z][a-z]+ (?!\d{4}(?!-)))(?:Originally |Previously )?")
_INDEX = re.compile(
    r"(?:architect\w+ |design )?(?:decisions|decision (?:records|log)|adrs)(?: adrs?)?"
    r"|(?:adr )?index|table of contents"
)
# A line that is only a status, once folded: "This ADR was rejected", "Accepted, 2 May 2021".
_NOTICE = re.compile(
    r"(?:note |warning )?(?:this (?:adr|decision|record) (?:is|was|has been) (?:now )?(\w+).*"
    r"|(\w+)(?: on)?(?: \d.{0,20}| (?:by) adr.*)?)"
)
_PLAIN_LOG = re.compile(r"(?:(?:architect|design|tech)\w*[-_ ])?decisions?(?:[-_ ]?log)?", re.I)
_PLACEHOLDER = re.compile(r"[\[{<].*[\]}>]")
_PLAN_FOLDER = re.compile(r"(?:^|[-_/.])(?:plans?|planning|tasks|todos?|roadmaps?)(?:$|/)")
_PLAN_HEADING = re.compile(
    r"(?:\d+ )*(?:(?:implementation|execution) (?:plan|steps)|tasks?( \d.*)?)"
)
_BETWEEN_NAMES = re.compile(r"[,;、](?![^()]{0,80}\))| and | & ")
_CHANGE_KIND = re.compile(
    r"(?:(?:change|proposal|technical|design|document) ?)+(?:[:：—-] ?|for |$)", re.I
)
_NUMBERED = re.compile(r"^(?:decision|d)? ?\d*(?:[.:)]| [—–-]) ", re.IGNORECASE)


def read_log(path: str, text: str, folders: Sequence[str] = ()) -> list[tuple[Adr, str]]:
    """Read each decision of a log such as `DECISIONS.md`, with its text. Other files have none.

    Raises KonError for a log that is past the limit.
    """
    if not may_be_log(path, folders) or not is_candidate(path, folders):
        return []
    found = []
    for entry in log_entries(path, text):
        document = _Document(f"{path}#{entry.anchor}", {}, _start_of(logs.as_adr(entry)))
        if document.title.is_placeholder or is_menu(document.fields["status"]):
            continue
        adr = document.read(entry.series)
        decision = adr.decision or argument.read_opening(document.prose)
        adr = replace(
            adr,
            title=shorten(document.title.text or decision or entry.anchor, _LONGEST_ENTRY_TITLE),
            number=int(entry.number) if entry.number.isdecimal() else None,
            date=adr.date or entry.date or None,
            decision=decision,
        )
        found.append((adr, entry.text))
    return found


def log_entries(path: str, text: str) -> logs.Entries:
    """Split a log's text into its entries, without reading what they say."""
    if len(text) > LOG_LIMIT:
        raise KonError(f"{path} cannot be read: it is over the limit of 2 MB for a decision log.")
    markdown = as_markdown(path, plain_spaces(newlines(text.removeprefix("\ufeff"))))
    return logs.split_log(markdown, locate(path).stem)


def is_unread_log(path: str, text: str) -> bool:
    """Whether a file such as `DECISIONS.md` has text, but no entries and no links to any."""
    has_text = len(re.findall(r"(?m)^[^#\s]", text)) > 1 and not logs.LINK_TO_FILE.search(text)
    return (
        has_text and bool(_PLAIN_LOG.fullmatch(locate(path).stem)) and not log_entries(path, text)
    )


def read_adr(path: str, text: str, folders: Sequence[str] = ()) -> Adr | None:
    """Read the ADR in a file, or return None if it is not one. `folders` are from the config.

    For an OpenSpec change, `text` is that of its proposal and then of its design.
    Raises KonError for a file past a limit, if its folder or name says that it is an ADR.
    """
    if not is_candidate(path, folders):
        return None
    marked = is_marked(path, folders)
    try:
        if len(text.encode(errors="replace")) > LIMIT:
            raise KonError("it is over the limit of 5 MB")
        front, body = split_front_matter(newlines(text.removeprefix("\ufeff")))
    except KonError as error:
        if marked:
            raise KonError(f"{path} cannot be read: {error}.") from None
        return None
    document = _Document(path, front, as_markdown(path, plain_spaces(_start_of(body))))
    if change_files(path):
        return document.read_change() if document.elements else None
    debate = flat_text("".join(front.get("kon-debate", [])[:1])) or None
    if not debate and (document.is_guide() or (not marked and document.is_work_plan())):
        return None
    needs_peers = not (debate or document.is_record(marked))
    if needs_peers and not document.is_record_among_peers():
        return None
    return replace(
        document.read(), debate=debate, files=argument.read_files(front), needs_peers=needs_peers
    )


def _start_of(text: str) -> str:
    return "\n".join(text[:_PARSED_CHARACTERS].split("\n")[:_PARSED_LINES])


class _Document:
    """A parsed file or log entry, which may be an ADR."""

    def __init__(self, path: str, front: dict[str, list[str]], markdown: str) -> None:
        parsed = outline(markdown)
        self.prose = with_ticks(parsed, "`")
        self.elements = elements = with_ticks(parsed, "")
        self.roles = {element.role for element in elements}
        self.opening = [flat_text(each.text) for each in head_of(elements)[:4] if not each.level]
        self.path = path
        self.folder, self.stem = locate(path)
        self.name = name = split_name(self.stem)
        self.is_numbered = bool(name.number or name.date)
        self.fields = fields = read_fields(front, elements)
        # A log's entry goes by its heading alone.
        self.title = read_title(fields["title"] if file_of(path) == path else [], elements, name)
        if not fields["status"]:  # with no label, it may be a tag in the title or a notice under it
            found = [self.title.tag]
            for line in self.opening:
                if notice := _NOTICE.fullmatch(fold(line[:300])):
                    found.append(notice[1] or line)
            fields["status"] = list(filter(opening_status, found))
        self.has_status = read_status(fields["status"]) != "unknown"

    # Telling an ADR from other documents

    def is_work_plan(self) -> bool:
        """A plan makes decisions on its way, but it is filed as a plan or sets out work to do."""
        if self.title.says_adr:
            return False
        if _PLAN_FOLDER.search(self.folder.lower()):
            return True
        if self.fields["status"] or self.fields["stage"]:
            return False
        headings = (fold(each.text) for each in self.elements if each.level)
        return any(map(_PLAN_HEADING.fullmatch, headings)) and any(
            each.text.startswith("Goal:") or (each.starts_item and each.text.startswith("[ ]"))
            for each in self.elements
        )

    def is_guide(self) -> bool:
        """A manual's page is about ADRs. So may a decision be, but it is laid out as one."""
        headings = [each for each in self.elements if each.is_heading]
        index = next((i for i, each in enumerate(headings) if each.role == "decision"), 0)
        above = [each for each in headings[:index] if each.level < headings[index].level]
        # The heading that the Decision section is under, unless that is the title.
        parent = flat_text(above[-1].text) if above and not above[-1].role else ""
        if self.title.text in parent:
            parent = ""
        signs = [parent, not self.has_status, not (self.is_numbered or self.fields["date"])]
        return sum(map(bool, signs)) >= 2 and speaks_of_adrs(f"{self.title.text}\n{parent}")

    def is_record(self, marked: bool) -> bool:
        """Tell an ADR from a template, an index or another document.

        The less the path says (`marked` is whether it says "ADR"), the more the text must show.
        """
        title, has_status = self.title, self.has_status
        in_series = marked and self.is_numbered
        may_be_template = not in_series or "template" in self.name.slug.lower()
        has_decision = "decision" in self.roles
        other_parts = len(self.roles & {"context", "options", "consequences"})

        if title.is_placeholder + is_menu(self.fields["status"]) + may_be_template >= 2:
            return False
        if _INDEX.fullmatch(fold(title.text)) and not has_decision:
            return False
        if in_series:
            return bool(self.elements or self.fields["title"])
        # An RFC has a stage and no Decision. Other files have stages too, so take two signs.
        if (marked or self.is_numbered) and (stage := self.fields["stage"]):
            argues = marked or self.roles & {"context", "proposal"}
            if sum(map(bool, [read_stage(stage) != "unknown", self.fields["dated"], argues])) >= 2:
                return True
        if marked:
            return has_status or has_decision or other_parts >= 2
        if title.says_adr:
            return has_status or (has_decision and other_parts >= 1) or other_parts == 3
        return has_decision and other_parts + has_status >= 2

    def is_record_among_peers(self) -> bool:
        """Whether it would be an ADR in a series of them, and has a status or a decision."""
        states_something = bool(self.fields["status"] or find_section(self.elements, "decision"))
        return self.is_numbered and states_something and self.is_record(marked=True)

    # What it says

    def read(self, series: str = "") -> Adr:
        """Read it as an ADR. `series` is what a log calls its entries, such as `D-`."""
        fields, name, prose = self.fields, self.name, self.prose
        older, newer = read_supersession(fields, self.elements, series)
        status = read_status(fields["status"]) if self.has_status else read_stage(fields["stage"])
        decision = argument.read_decision(prose)
        return Adr(
            path=self.path,
            title=self.title.text
            or flat_text(re.sub("[-_]", " ", name.slug))
            or flat_text(self.stem),
            number=int(name.number) if name.number else self.title.number,
            status="superseded" if newer and status != "rejected" else status,
            date=self._date(),
            deciders=_deciders(fields["deciders"]),
            decision=decision,
            in_full=argument.read_in_full(prose),
            alternatives=argument.read_alternatives(prose, decision),
            risks=argument.read_risks(prose),
            mentions=argument.read_mentions(self.path, self.elements),
            supersedes_refs=older,
            superseded_by_refs=newer,
        )

    def read_change(self) -> Adr:
        """Read it as an OpenSpec change: a folder with a `proposal.md`, and often a `design.md`.

        OpenSpec moves a change to `archive/` once it is built, and puts that day before its name.
        """
        adr, name = self.read(), self.name
        status = adr.status
        if status not in ("rejected", "deprecated", "superseded"):
            status = "accepted" if self.folder.endswith("/archive") else "proposed"
        words = name.slug if name.date else self.stem
        # The opening heading, without a word such as "Change:". Many changes have none.
        opening = self.elements[0]
        title = flat_text(opening.text) if opening.level == 1 else ""
        if kind := _CHANGE_KIND.match(title):
            title = title[kind.end() :]
        elif " " not in title:
            title = ""
        # A design gives each of its decisions a heading.
        headings = top_headings(find_section(self.prose, "decision"))
        decisions = "; ".join(_NUMBERED.sub("", text) for text in headings)
        return replace(
            adr,
            title=title or re.sub("[-_]", " ", words),
            number=None,
            status=status,
            date=read_date(name.date) or adr.date,
            decision=argument.cut_short(decisions) or adr.decision,
        )

    def _date(self) -> str | None:
        """Find when this was decided, trying the most direct statements first."""
        fields = self.fields
        changelog = [flat_text(line) for line in fields["changelog"][:50]]
        day_first = is_day_first(changelog + fields["date"] + fields["updated"] + fields["status"])

        def first_date(values: list[str]) -> str | None:
            dates = (read_date(flat_text(value), day_first) for value in values)
            return next(filter(None, dates), None)

        if date := first_date(fields["date"]) or read_date(self.name.date or self.name.slug):
            return date
        if re.search(r"\d{4}", " ".join(fields["date"])):
            return None  # a date that is ambiguous is not swapped for that of some other event
        short_lines = [
            line
            for line in self.opening
            if len(line) < 30 and line.count(" ") < 4 and ":" not in line
        ]
        events = fields["approved"] + _decided_statuses(fields["status"]) + fields["dated"]
        return (
            first_date(events + short_lines)
            or earliest_date(changelog, day_first)
            or first_date(fields["updated"])
        )


def _decided_statuses(values: Sequence[str]) -> list[str]:
    """Return the opening words of each status that dates the decision, the best first.

    The day that a record was superseded or deprecated is not the day that it was decided.
    """
    lines = [line for value in values[:20] for line in _SENTENCE.split(flat_text(value))]
    decided = [line for line in lines if opening_status(line) in ("accepted", "rejected")]
    proposed = [line for line in lines if opening_status(line) == "proposed"]
    # Cut between words, or the 14th of a month could be read as its first.
    return [line[:50] + line[50:].partition(" ")[0] for line in decided + proposed]


def _deciders(values: Sequence[str]) -> tuple[str, ...]:
    lines = filterfalse(_PLACEHOLDER.fullmatch, map(flat_text, "\n".join(values[:50]).split("\n")))
    names = (name.strip() for line in lines for name in _BETWEEN_NAMES.split(line))
    return tuple(dict.fromkeys(filterfalse(says_nothing, names)))
