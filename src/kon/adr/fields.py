"""An ADR's labelled values, wherever its template puts them: title, status, date and deciders."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kon.adr.outline import Element, Outline, flat_text, inline
from kon.adr.paths import FileName
from kon.adr.vocabulary import AdrStatus, first_status, fold, opening_status, role_of

# A role is what a label means in any language, such as "status" or "date": see `role_of`.
Fields = defaultdict[str, list[str]]  # each role's values, a line each
_Labelled = Iterator[tuple[str | None, str]]  # a role, or None for an unknown label, and a value

_BODY = {"context", "decision", "options", "consequences"}
_SECTIONS = {"status", "date", "deciders", "title", "changelog", "supersedes", "superseded by"}
_LABEL = re.compile(r"(?:^|[·|•;,.—–] | - |  )\W{0,6}([^\W\d][\w ()/-]{0,30})[:：]")
_NO_COLON = re.compile(r"\W{0,6}(\w{1,12})\s(.{1,60})")


def head_of(elements: Outline) -> Outline:
    """Return what comes before the argument. Further down, `Status:` is about something else."""
    headings = 0
    for index, element in enumerate(elements[:60]):
        if element.is_heading and element.role not in _SECTIONS:
            headings += 1
            if headings > 2 or element.role in _BODY:
                return elements[:index]
    return elements[:60]


def _foot_of(elements: Outline) -> Outline:
    """Return what follows the last horizontal rule, unless there is a heading in it."""
    for index in reversed(range(len(elements))):
        if elements[index].is_rule:
            return elements[index + 1 :]
        if elements[index].level:
            break
    return []


def read_fields(front: Mapping[str, list[str]], elements: Outline) -> Fields:
    """Take each role's values from the first of: front matter, head, a section, the foot."""
    places = (
        ((role_of(key), inline(value)) for key, values in front.items() for value in values),
        _in_labelled_lines(head_of(elements)),
        _in_sections(elements),
        _in_labelled_lines(_foot_of(elements)),
    )
    fields: Fields = defaultdict(list)
    for place in places:
        settled = set(fields) - {"supersedes", "superseded by"}
        for role, value in place:
            if role and role not in settled and value.strip():
                fields[role].append(value.strip())
    return fields


def _in_labelled_lines(elements: Outline) -> _Labelled:
    """Read `Label: value` lines and tables. An empty label takes the list items nested in it."""
    section = None
    for index, element in enumerate(elements):
        if element.level:
            section = element.role
        # A Status section is read as a whole, together with its unlabelled lines.
        if section == "status" or element.is_title:
            continue
        yield from _in_table(element.rows)
        for line in element.text.split("\n"):
            for role, value in _in_line(line):
                yield role, value
                if value:
                    continue
                for nested in elements[index + 1 :]:
                    if nested.depth <= element.depth:
                        break
                    yield role, nested.text


def _in_line(line: str) -> _Labelled:
    """Read one line. `Status: accepted · Date: …` is two fields; `**Status** accepted` is one."""
    labels = [label for label in _LABEL.finditer(line[:500]) if role_of(label[1])]
    if not labels:
        bare = _NO_COLON.fullmatch(line)
        if bare and role_of(bare[1]) in ("status", "date") and ":" not in line:
            yield role_of(bare[1]), bare[2]
        return
    before = line[: labels[0].start()]
    if before and ":" not in before:
        return  # a sentence, not a row of fields
    ends = [label.start() for label in labels[1:]] + [len(line)]
    for label, end in zip(labels, ends, strict=True):
        yield role_of(label[1]), line[label.end() : end].strip()


def _in_table(rows: Sequence[Sequence[str]]) -> _Labelled:
    """Read a table whose labels are in its first row, or in its first column."""
    if not rows:
        return
    roles = [role_of(flat_text(cell)) for cell in rows[0]]
    # In `| Status | Accepted |` the second cell is a value, though "Accepted" can label a date.
    in_columns = len(roles) != 2 or roles[1] in ("status", "date", "deciders")
    if in_columns and len(rows) == 2:
        yield from zip(roles, rows[1], strict=False)
    elif not in_columns or not any(roles[1:]):
        for row in rows:
            if len(row) > 1:
                yield role_of(flat_text(row[0])), row[1]


def _in_sections(elements: Outline) -> _Labelled:
    """Read the first section of each role, such as `## Status` and what is under it."""
    seen: set[str] = set()
    section = None
    body_level = 0  # of the heading, such as Context or Options, whose section this is in
    head_length = len(head_of(elements))
    # `## Status` is the record's own, though a `#### Status` of some component comes before it.
    levels = [each.level for each in elements if each.role == "status" and not _is_topic(each.text)]
    status_level = min(levels, default=0)
    for index, element in enumerate(elements):
        if not element.level:
            if section:
                yield from _in_section_body(section, element)
            continue
        if element.level <= body_level:
            body_level = 0
        if not body_level and element.role in _BODY and element.level > 1:
            body_level = element.level

        label, _, value = flat_text(element.text).partition(":")
        role = role_of(label)
        is_topic = index >= head_length and _is_topic(label)
        if is_topic or (element.is_title and label.lower() != "title"):
            role = None
        # Under Options, each option may have a status of its own.
        is_nested = 0 < body_level < element.level and element.level > 3
        if role == "status" and index >= head_length and element.level > status_level > 0:
            is_nested = True
        if role in _SECTIONS and role not in seen and not is_nested:
            section = role
            seen.add(role)
            yield role, value
        elif section == "status" and element.level > 2 and len(label.split()) == 1 and not role:
            yield section, label
        else:
            section = None


def _is_topic(label: str) -> bool:
    """Inside the argument, "State" and "Data" are topics, not a status and an Italian date."""
    return fold(label).partition(" ")[0] in ("state", "data")


def _in_section_body(section: str, element: Element) -> _Labelled:
    """Read one element of a section. What has no label of its own has the section's role."""
    fields = list(_in_table(element.rows))
    yield from fields
    if section == "changelog" or not any(role for role, _ in fields):
        for row in element.rows[1:]:
            yield section, " ".join(row)
    # A wrapped sentence is one value; a line that starts with a capital or a digit is another.
    for line in re.sub(r"\n(?=[a-z\x02])", " ", element.text).split("\n"):
        fields = list(_in_line(line))
        yield from fields
        if not fields or fields[0][0] not in ("status", "date", "deciders", "supersedes"):
            yield section, line


# Dates, as people write them. dateutil is not used, because it invents missing parts.

_MONTH_NAMES = """
    january jan januar janvier janv enero ene janeiro gennaio januari января январь stycznia
    february feb februar février févr febrero fevereiro fev febbraio februari февраля lutego
    march mar märz mrz mars marzo março maart marts марта март marca
    april apr avril avr abril abr aprile апреля апрель kwietnia
    may mai mayo maio maggio mei maj мая май maja
    june jun juni juin junio junho giugno июня июнь czerwca
    july jul juli juillet juil julio julho luglio июля июль lipca
    august aug août agosto ago augustus augusti августа август sierpnia
    september sep sept septembre septiembre setembro settembre сентября сентябрь września
    october oct oktober okt octobre octubre outubro ottobre октября октябрь października
    november nov novembre noviembre novembro ноября ноябрь listopada
    december dec dezember dez décembre diciembre dic dezembro dicembre desember декабря grudnia
"""
_MONTHS = {
    name: n for n, names in enumerate(_MONTH_NAMES.splitlines()) for name in fold(names).split()
}
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|o)?"
_IN_DIGITS = [
    re.compile(rf"(?<!\d){form}(?!\d)")
    for form in (
        rf"{_YEAR} ?[-‐‑–/._年년] ?(?P<month>\d\d?) ?[-‐‑–/._月월] ?(?P<day>\d\d?)",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)[-/.] ?{_YEAR}",
        # Only at the start, since `10.04.22` further on is as likely to be a version.
        r"^\W{0,3}(?P<day>\d\d)(?P<mark>\.)(?P<month>\d\d)\.(?P<year>\d\d)(?!\.\d)",
        # With slashes and a short year, only a day in the middle shows the order: `7/24/21`.
        r"^\W{0,3}(?P<month>\d\d?)/(?P<day>1[3-9]|[23]\d)/(?P<year>\d\d)(?!/)",
        rf"{_YEAR} ?[-/_年년] ?(?P<month>\d\d|\d(?=[月월]))(?![-/]\d)",
        rf"(?<![-/.])(?P<month>\d\d?)/{_YEAR}",
    )
]
_IN_WORDS = [
    re.compile(rf"\b{form}\b")
    for form in (
        rf"{_DAY} ?(?:of |de )?{_MONTH} ?(?:del? )?{_YEAR}",
        rf"{_MONTH} {_DAY} {_YEAR}",
        rf"{_YEAR} {_MONTH} {_DAY}",
        rf"{_MONTH} (?:del? )?{_YEAR}",
        rf"{_YEAR} {_MONTH}",
    )
]


_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)[-/] ?(\d\d?)[-/] ?(\d{4}|\d\d)(?!\d)")


def is_day_first(texts: Sequence[str]) -> bool | None:
    """Tell from a date like 22-01-2021 in which order an author writes. None if none shows it."""
    orders = {
        int(first) > 12
        for text in texts
        for first, second, year in _DAY_AND_MONTH.findall(text[:200])
        if len(year) == 4 and max(int(first), int(second)) > 12
    }
    return orders.pop() if len(orders) == 1 else None


def earliest_date(texts: Sequence[str], day_first: bool | None) -> str | None:
    """Return the earliest of the texts' dates. None if one that cannot be read may be earlier."""
    dates = {text: read_date(text, day_first) for text in texts}
    earliest = min(filter(None, dates.values()), default=None)
    for text, date in dates.items():
        unread = None if date else _DAY_AND_MONTH.search(text[:200])
        if earliest and unread and _full_year(unread[3]) <= int(earliest[:4]):
            return None
    return earliest


def _full_year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else 2000 + int(digits)


def read_date(text: str, day_first: bool | None = None) -> str | None:
    """Return the text's first date as YYYY-MM-DD or YYYY-MM. None if it is ambiguous or unreal.

    `day_first` says how to read 03/04, if that is known.
    """
    text = text[:200]
    words = fold(text)
    found = [match for form in _IN_DIGITS if (match := form.search(text))]
    found += [match for form in _IN_WORDS if (match := form.search(words))]
    if not found:
        return None
    parts = min(found, key=lambda match: match.start()).groupdict()
    month = _MONTHS.get(parts["month"]) or int(parts["month"])
    day = int(parts.get("day", 1))
    if "mark" in parts:
        if month > 12:
            month, day = day, month
        elif day <= 12 and day != month and parts["mark"] != "." and not day_first:
            if day_first is None:
                return None  # 03/04 is March or April; only the dotted form is day-first everywhere
            month, day = day, month
    try:
        date = datetime.date(_full_year(parts["year"]), month, day).isoformat()
    except ValueError:
        return None
    return date if "day" in parts else date[:7]


# The title, less its number, its "ADR" prefix and any status tag

_KIND = r"(?:m?adr|(?:architect\w{1,5} |design )?decision record|architect\w{1,5} decision)"
_NUMBER = r"(?:(?P<number>\d{1,8})(?:[-.]\d{1,4}){0,2}[a-z]?|x{3,4}|n{3,4})(?!\w)"
_MARK = r"(?:[:：|·—–]|[.)-]{1,2}(?=\s))"
_PREFIXES = [
    re.compile(rf"[^\w\"'`{{<]{{0,4}}{form}\s*(?:{_MARK}|[-.](?=[^\W\d]))?\s*", re.IGNORECASE)
    for form in (
        rf"(?:[\w ]{{1,30}} [-–—] )?(?:\w{{1,8}}-){{0,2}}(?:{_KIND}|decision|dr)(?: \(adr\))?"
        rf"(?:-[a-z]{{1,12}}){{0,2}}(?: no\.)?[-‑–_ #:.]{{0,3}}{_NUMBER}[\])]?",
        rf"(?:{_KIND}|decision)(?: \(adr\))?(?:[\])]|(?=\s*(?:{_MARK}|$)))",
        rf"(?:\d{{4}}-\d\d-\d\d|(?P<number>0\d{{1,5}}|\d{{1,6}}(?=\s*(?:{_MARK}|\]))))\b\]?",
    )
]
_TAG = re.compile(r"^[\[(]([^\])]{1,40})[\])]:? ?|^([A-Z]{3,12}): | ?[\[(]([^\[(\])]{1,40})[\])]$")
_PLACEHOLDER = re.compile(
    r"[\[{<][^\]}>]*[\]}>]+"
    r"|(?=.*\{\{)(?:\{\{[^{}]*\}\}|adr|[\W\d])*+"
    r"|(?:(?:adr|decision|decision record|short|your) )?"
    r"(?:title|template)(?: (?:goes )?here)?|short title\b.*"
    r"|.*decision record template|number\. title",
    re.IGNORECASE,
)


class Title(NamedTuple):
    """An ADR's title, and what was stripped from it."""

    text: str  # empty if the record gives none
    number: int | None
    tag: str  # a status, as in "[Superseded] Use Redis"
    says_adr: bool  # it had a prefix such as "ADR 7:"
    is_placeholder: bool  # it was a template's, such as "{short title}"


def read_title(labelled: Sequence[str], elements: Outline, name: FileName) -> Title:
    """Take the top heading, or a `labelled` title field, or the heading under a bare "ADR 7"."""
    headings = [element for element in elements if element.is_heading][:2]
    written = []
    if headings and headings[0].level == 1 and not _is_section(headings[0]):
        written.append(headings[0].text)
    written += labelled[:1]
    for heading in headings:
        if _is_section(heading):
            break
        written.append(heading.text)
        if _clean(heading.text, name).text:
            break
    # A title may stand below the status, as long as the argument has not begun.
    for element in head_of(elements):
        if element.level == 1 and not role_of(flat_text(element.text)) and not _is_section(element):
            written.append(element.text)
    titles = [_clean(text, name) for text in written or [""]]
    best = next((title for title in titles if title.text), titles[0])
    return best._replace(
        says_adr=any(title.says_adr for title in titles),
        is_placeholder=not best.text and any(title.is_placeholder for title in titles),
    )


def _is_section(heading: Element) -> bool:
    role = role_of(flat_text(heading.text).partition(":")[0])
    return not heading.is_title and (bool(heading.role) or role in ("status", "date"))


def _clean(written: str, name: FileName) -> Title:
    text = re.sub(r" ?\{#[\w-]+\}$", "", flat_text(written)[:300])
    says_adr = bool(_PREFIXES[0].match(text) or _PREFIXES[1].match(text))
    text, tag = _split_tag(text)
    number = None  # the first in a prefix such as "ADR 7:"
    for prefix in (*_PREFIXES, _PREFIXES[0]):  # the first again, for "7. ADR-7: …"
        if found := prefix.match(text):
            text = text[found.end() :]
            digits = found.groupdict().get("number")
            if digits and number is None:
                number = int(digits)
    # Any other prefix must repeat the file's number: "12 Factor apps" may be the title itself.
    own = re.match(rf"(?:[A-Z]{{1,6}}[-_ ]?)?#?(\d{{1,8}})(?: ?{_MARK} ?| )", text)
    if own and number is None and name.number and int(own[1]) == int(name.number):
        text = text[own.end() :]
    text, later_tag = _split_tag(re.sub(r"(?i)^title: | \(adr[- ]?\d+\)$", "", text))
    is_placeholder = bool(_PLACEHOLDER.fullmatch(text.rpartition(": ")[2]))
    return Title("" if is_placeholder else text, number, tag or later_tag, says_adr, is_placeholder)


def _split_tag(text: str) -> tuple[str, str]:
    """Return the title without a status tag such as "[Superseded]", and that tag."""
    if found := _TAG.search(text):
        tag = found[1] or found[2] or found[3]
        if opening_status(tag) and (" " not in tag or " by " in tag):
            return text[: found.start()] + text[found.end() :], tag
    return text, ""


# The one status that the lines of a Status field come to

_TICKED = re.compile(r"\[[xX]\]|[☑☒]")
_OTHER_RECORD = re.compile(r"(?<=[a-z] )\x02|\b(?:super[sc]edes|amends|replaces)\b", re.IGNORECASE)
_BETWEEN_CHOICES = re.compile(r"[|/,]| or ")
_BETWEEN_STEPS = re.compile(r"→|->|=>|[,;.] (?=\w+:? (?:on )?\d)")
_LIFE: Sequence[AdrStatus] = ("proposed", "accepted", "rejected", "deprecated", "superseded")
# Words that mean a status only as the stage of an RFC.
_STAGES: dict[str, AdrStatus] = {
    "exploring": "proposed",
    "recommended": "accepted",
    "closed": "rejected",
}
# These say where to look, and a record that is only proposed can have them too.
_POINTER = re.compile(r"(?:implemented|amended|completed|resolved) (?:by|in)\b")


def is_menu(values: Sequence[str]) -> bool:
    """Whether the field is a template's list of the statuses to choose from."""
    lines = _lines(values)
    choices = [choice for line in lines for choice in _BETWEEN_CHOICES.split(line)]
    offered = {opening_status(choice) for choice in choices if not read_date(choice)} - {None}
    if len(offered) == 2:
        return lines[0].startswith(("[", "{", "<")) and "|" in lines[0]
    return len(offered) > 2


def read_status(values: Sequence[str]) -> AdrStatus:
    """Return the status that the field states. Of a history of several, the latest holds."""
    lines = _lines(values)
    if not lines or is_menu(values):
        return "unknown"
    first = lines[0]
    if len(first) >= 120:
        first = " ".join(first.split()[:8])
    # Further words explain the first: "Accepted; the draft API stays".
    stated = [first_status(first)]
    # A history is added to at either end, so the order of its steps says nothing.
    steps = [step for line in lines for step in _BETWEEN_STEPS.split(line)]
    stated += [opening_status(step) for step in steps[1:] if _is_entry(step)]
    return max(filter(None, stated), key=_LIFE.index, default="unknown")


def read_stage(values: Sequence[str]) -> AdrStatus:
    """Return the status that an RFC's `stage` stands for."""
    return _STAGES.get(fold(" ".join(values[:1]))) or read_status(values)


def _is_entry(line: str) -> bool:
    """In a history, "Accepted on 2 May 2021" is an entry; "Rejected options follow" is prose."""
    if _POINTER.match(fold(line)):
        return False
    words = [word for word in fold(line).split() if not word.isdigit()]
    return len(words) == 1 or words[1:2] in (["on"], ["by"]) or bool(read_date(line[:35]))


def _lines(values: Sequence[str]) -> list[str]:
    """Return the field's lines that are about this record. Of check boxes, only the ticked."""
    # The title of a linked record may hold any word: "Supersedes [Open the API](…)".
    own = (_OTHER_RECORD.split(value, maxsplit=1)[0] for value in values[:20])
    lines = [line for value in own if (line := flat_text(value)[:300])]
    ticked = [line[mark.end() :] for line in lines if (mark := _TICKED.match(line))]
    return ticked or [line for line in lines if not line.startswith("[ ]")]
