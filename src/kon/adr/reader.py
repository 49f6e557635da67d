"""Reads an ADR, the entries of a decision log, or an OpenSpec change.

Whatever is not stated stays unknown.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from kon.adr import argument, logs
from kon.adr.argument import cut_short
from kon.adr.fields import (
    Fields,
    Title,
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
    Element,
    as_markdown,
    find_section,
    flat_text,
    outline,
    split_front_matter,
    with_ticks,
)
from kon.adr.paths import (
    FileName,
    change_files,
    is_candidate,
    is_marked,
    locate,
    may_be_log,
    split_name,
)
from kon.adr.supersession import read_supersession
from kon.adr.vocabulary import Adr, AdrStatus, fold, opening_status, says_nothing, speaks_of_adrs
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


def read_log(path: str, text: str, folders: Sequence[str] = ()) -> list[tuple[Adr, str]]:
    """Read each decision of a log such as `DECISIONS.md`, with its text. Other files have none.

    Raises KonError for a log that is past the limit.
    """
    if not may_be_log(path, folders) or not is_candidate(path, folders):
        return []
    found = []
    for entry in log_entries(path, text):
        elements = outline(_start_of(logs.as_adr(entry)))
        fields = read_fields({}, elements)
        title = read_title([], elements, split_name(entry.anchor))
        if title.is_placeholder or is_menu(fields["status"]):
            continue
        adr = _read(f"{path}#{entry.anchor}", title, fields, elements, entry.series)
        decision = adr.decision or argument.read_opening(with_ticks(elements))
        adr = replace(
            adr,
            title=shorten(title.text or decision or entry.anchor, _LONGEST_ENTRY_TITLE),
            number=int(entry.number) if entry.number.isdecimal() else None,
            date=adr.date or entry.date or None,
            decision=decision,
        )
        found.append((adr, entry.text))
    return found


def log_entries(path: str, text: str) -> list[logs.LogEntry]:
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
        front, elements = _parse(path, text)
    except KonError as error:
        if marked:
            raise KonError(f"{path} cannot be read: {error}.") from None
        return None
    name = split_name(locate(path).stem)
    fields = read_fields(front, elements)
    title = read_title(fields["title"], elements, name)
    fields["status"] = fields["status"] or _unlabelled_status(title, elements)
    if change_files(path):
        return _as_change(_read(path, title, fields, elements), elements) if elements else None
    debate = flat_text("".join(front.get("kon-debate", [])[:1])) or None
    needs_peers = False
    if not debate:
        if not marked and not title.says_adr and _is_work_plan(path, fields, elements):
            return None
        if _is_guide(name, title, fields, elements):
            return None
        needs_peers = not _is_record(name, title, fields, elements, marked)
        if needs_peers and not (
            (name.number or name.date)
            and (fields["status"] or find_section(elements, "decision"))
            and _is_record(name, title, fields, elements, marked=True)
        ):
            return None
    adr = _read(path, title, fields, elements)
    return replace(adr, debate=debate, files=argument.read_files(front), needs_peers=needs_peers)


def _read(
    path: str, title: Title, fields: Fields, elements: Sequence[Element], series: str = ""
) -> Adr:
    stem = locate(path).stem
    name = split_name(stem)
    older, newer = read_supersession(fields, elements, series)
    status = read_status(fields["status"] or _unlabelled_status(title, elements))
    if status == "unknown":
        status = read_stage(fields["stage"])
    if newer and status != "rejected":
        status = "superseded"
    prose = with_ticks(elements)
    decision = argument.read_decision(prose)
    return Adr(
        path=path,
        title=title.text or flat_text(re.sub("[-_]", " ", name.slug)) or flat_text(stem),
        number=int(name.number) if name.number else title.number,
        status=status,
        date=_decision_date(fields, elements, name.date or name.slug),
        deciders=_deciders(fields["deciders"]),
        decision=decision,
        in_full=argument.read_in_full(prose),
        alternatives=argument.read_alternatives(prose, decision),
        risks=argument.read_risks(prose),
        mentions=argument.read_mentions(path, elements),
        supersedes_refs=tuple(older),
        superseded_by_refs=tuple(newer),
    )


def _parse(path: str, text: str) -> tuple[dict[str, list[str]], list[Element]]:
    if len(text.encode(errors="replace")) > LIMIT:
        raise KonError("it is over the limit of 5 MB")
    front, body = split_front_matter(newlines(text.removeprefix("\ufeff")))
    return front, outline(as_markdown(path, plain_spaces(_start_of(body))))


def _start_of(text: str) -> str:
    return "\n".join(text[:_PARSED_CHARACTERS].split("\n")[:_PARSED_LINES])


# Telling an ADR from other documents


def _is_work_plan(path: str, fields: Fields, elements: Sequence[Element]) -> bool:
    """A plan makes decisions on its way, but it is filed as a plan or sets out work to do."""
    if _PLAN_FOLDER.search(locate(path).folder.lower()):
        return True
    if fields["status"] or fields["stage"]:
        return False
    has_steps = any(each.level and _PLAN_HEADING.fullmatch(fold(each.text)) for each in elements)
    has_boxes = any(each.starts_item and each.text.startswith("[ ]") for each in elements)
    return has_steps and (has_boxes or any(each.text.startswith("Goal:") for each in elements))


def _is_guide(name: FileName, title: Title, fields: Fields, elements: Sequence[Element]) -> bool:
    """A manual's page is about ADRs. So may a decision be, but it is laid out and filed as one."""
    parent = ""  # the heading that the Decision section is under
    headings = [each for each in elements if each.is_heading]
    for index, heading in enumerate(headings):
        if heading.role == "decision":
            above = [each for each in headings[:index] if each.level < heading.level]
            parent = flat_text(above[-1].text) if above and not above[-1].role else ""
            break
    is_nested = bool(parent) and title.text not in parent
    has_no_status = read_status(fields["status"]) == "unknown"
    signs = is_nested + has_no_status + (not (name.number or name.date or fields["date"]))
    return signs >= 2 and speaks_of_adrs(f"{title.text}\n{parent if is_nested else ''}")


def _is_record(
    name: FileName, title: Title, fields: Fields, elements: Sequence[Element], marked: bool
) -> bool:
    """Tell an ADR from a template, an index or another document.

    The less the path says (`marked` is whether it says "ADR"), the more the text must show.
    """
    in_series = marked and bool(name.number or name.date)
    named_template = "template" in name.slug.lower()
    offers_statuses = is_menu(fields["status"])
    roles = {element.role for element in elements}
    has_decision = "decision" in roles
    has_status = read_status(fields["status"]) != "unknown"
    other_parts = len(roles & {"context", "options", "consequences"})

    if title.is_placeholder and (offers_statuses or named_template or not in_series):
        return False
    if _INDEX.fullmatch(fold(title.text)) and not has_decision:
        return False
    if offers_statuses and (named_template or not in_series):
        return False
    if in_series:
        return bool(elements or fields["title"])
    if (marked or name.number or name.date) and _is_rfc(fields, roles, marked):
        return True
    if marked:
        return has_status or has_decision or other_parts >= 2
    if title.says_adr:
        return has_status or (has_decision and other_parts >= 1) or other_parts == 3
    return has_decision and other_parts + has_status >= 2


def _is_rfc(fields: Fields, roles: set[str | None], marked: bool) -> bool:
    """An RFC has a stage and no Decision. Other files have stages too, so it takes two signs."""
    known_stage = read_stage(fields["stage"]) != "unknown"
    signs = [known_stage, bool(fields["dated"]), marked or bool(roles & {"context", "proposal"})]
    return bool(fields["stage"]) and sum(signs) >= 2


# The status, the date and the deciders


def _unlabelled_status(title: Title, elements: Sequence[Element]) -> list[str]:
    """Find a status that has no label: a tag in the title, or a notice under it."""
    found = [title.tag]
    for line in map(flat_text, _opening_paragraphs(elements)):
        if notice := _NOTICE.fullmatch(fold(line[:300])):
            found.append(notice[1] or line)
    return [text for text in found if opening_status(text)]


def _opening_paragraphs(elements: Sequence[Element]) -> list[str]:
    return [element.text for element in head_of(elements)[:4] if not element.level]


def _decision_date(fields: Fields, elements: Sequence[Element], file_name: str) -> str | None:
    """Find when this was decided, trying the most direct statements first."""
    changelog = [flat_text(line) for line in fields["changelog"][:50]]
    day_first = is_day_first([*changelog, *fields["date"], *fields["updated"], *fields["status"]])

    def first_date(values: Sequence[str]) -> str | None:
        return next(filter(None, (read_date(flat_text(each), day_first) for each in values)), None)

    if date := first_date(fields["date"]) or read_date(file_name):
        return date
    if any(re.search(r"\d{4}", value) for value in fields["date"]):
        return None  # a date that is ambiguous is not swapped for that of some other event
    short_lines = [
        text
        for text in _opening_paragraphs(elements)
        if len(text) < 30 and len(text.split()) < 5 and ":" not in text
    ]
    return (
        first_date(fields["approved"])
        or first_date(_decided_statuses(fields["status"]))
        or first_date(fields["dated"])
        or first_date(short_lines)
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
    names: list[str] = []
    for value in values[:50]:
        for line in map(flat_text, value.split("\n")):
            if not _PLACEHOLDER.fullmatch(line):
                names += _BETWEEN_NAMES.split(line)
    return tuple(dict.fromkeys(name.strip() for name in names if not says_nothing(name)))


# An OpenSpec change, whose folder holds a `proposal.md` and often a `design.md`

_KIND = re.compile(
    r"(?:(?:change|proposal|technical|design|document) ?)+(?:[:：—-] ?|for |$)", re.I
)
_NUMBERED = re.compile(r"^(?:decision|d)? ?\d*(?:[.:)]| [—–-]) ", re.IGNORECASE)


def _as_change(adr: Adr, elements: Sequence[Element]) -> Adr:
    """Complete what was read as an ADR with what the change's folder says.

    OpenSpec moves a change to `archive/` once it is built, and puts that day before its name.
    """
    place = locate(adr.path)
    name = split_name(place.stem)
    status: AdrStatus = "accepted" if place.folder.endswith("/archive") else "proposed"
    words = name.slug if name.date else place.stem
    return replace(
        adr,
        title=_title(elements) or re.sub("[-_]", " ", words),
        number=None,
        status=adr.status if adr.status in ("rejected", "deprecated", "superseded") else status,
        date=read_date(name.date) or adr.date,
        decision=_decisions(with_ticks(elements)) or adr.decision,
    )


def _title(elements: Sequence[Element]) -> str:
    """Return the opening heading without a word such as "Change:". Many changes have none."""
    if not elements or elements[0].level != 1:
        return ""
    text = flat_text(elements[0].text)
    if kind := _KIND.match(text):
        return text[kind.end() :]
    return text if " " in text else ""


def _decisions(elements: Sequence[Element]) -> str:
    """Join the headings under Decisions, since a design gives each of its decisions one."""
    headings = [each for each in find_section(elements, "decision") if each.is_heading]
    top = min((heading.level for heading in headings), default=0)
    texts = [flat_text(heading.text) for heading in headings if heading.level == top]
    return cut_short("; ".join(_NUMBERED.sub("", text) for text in texts))
