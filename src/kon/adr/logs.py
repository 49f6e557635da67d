"""Splits a decision log, one file such as `DECISIONS.md`, into the decisions that it holds.

A decision is a section, or else a table's row or a list's item.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mode

from kon.adr.fields import read_date
from kon.adr.outline import PROSE_ROLES, flat_text, inline
from kon.adr.paths import slug
from kon.adr.vocabulary import opening_status, role_of, speaks_of_adrs

_FENCE = re.compile(r" {0,3}(```|~~~)")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_ITEM = re.compile(r"[-*+] +(.*)")
_TABLE_RULE = re.compile(r"\|?[ :]*-[-|: ]*")
_DATE = r"(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?"
_EDGE_DATE = re.compile(rf"^[\[(]?({_DATE})[\])]?|[\[(]?({_DATE})[\])]?$")
_MARK = re.compile(
    r"[^\w\"'`]{0,4}(?P<mark>(?P<series>(?i:m?adr|decision)[-_ #]{0,2}|[A-Z]{1,6}[-_]?)?"
    r"(?P<number>\d{1,6}(?:\.\d{1,3})?[a-z]?))(?![\w/-]|\.\d)[\])]?"
)
_USUAL_SERIES = re.compile(r"(?:m?adr|decision|dec|dr|ad|dd|d)[-_ #]*", re.IGNORECASE)
_EDGES = " \t:：|·—–-."
_LABEL = re.compile(
    r"(?:[-*] +)?(?:\*\*(?P<bold>[^*:：]{1,40}?)(?:[.:：]\*\*|\*\*(?:[:：]|$))"
    r"|(?P<bare>[^\W\d][\w ]{0,30})[:：]) *"
)
LINK_TO_FILE = re.compile(r"\]\([^)#:]*\.(?:md|rst|adoc)\)")
_CHOICE = re.compile(
    r"^(?:use|using|adopt|keep|prefer|choose|drop|avoid|store|switch|move|no|never|we|why)\s"
    r"|\s(?:instead of|rather than|over|vs\.?)\s|, not\s",
    re.IGNORECASE,
)
_DECIDING = re.compile(r"\bdecid(?:e|ing)\b|\n[^#\n].*\bdecisions\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[^\W\d]\w)(?<!\bD\d)[.;] ")
_LONGEST_LINE = 2000


@dataclass
class LogEntry:
    """A section, a row or an item of a log, which may be one of its decisions."""

    heading: str  # as written
    body: str = ""
    title: str = ""
    mark: str = ""  # such as `D-001` or `7`
    series: str = ""  # the mark's letters
    number: str = ""
    date: str = ""  # from its heading, or from one above it
    status: str = ""  # from its heading
    anchor: str = ""  # tells it from the log's other entries
    # Of a section:
    level: int = 0
    start: int = 0  # the line of its heading
    end: int = 0  # where its subsections end too

    @property
    def text(self) -> str:
        """The entry as a document of its own."""
        return f"# {self.heading}\n\n{self.body}\n"


Entries = list[LogEntry]


def split_log(markdown: str, name: str) -> Entries:
    """Return a log's decisions in order. One ADR, an index and a guide have none.

    `name` is that of the file, without its suffix.
    """
    lines = markdown.split("\n")
    prose = list(_outside_code(lines))
    sections = _sections(prose, in_series=True)
    marked = _in_a_series(sections)
    topics = _sections(prose)  # less the log's title, and each part such as Context
    if [each.level for each in topics].count(1) == 1:
        del topics[0]
    topics = [each for each in topics if each.title and not role_of(each.title)]
    if not marked:
        # The highest headings under the title may be those of a single ADR.
        top = min((section.level for section in sections[1:]), default=0)
        roles = [role_of(section.title) for section in sections[1:] if section.level == top]
        if roles.count("decision") == 1 and {"context", "status", "consequences"} & set(roles):
            return []
        marked = _labelled_or_numbered(topics, prose)
    rows = _in_tables(prose) or _in_lists(prose)
    if len(rows) <= len(marked):
        rows = {}  # they are an index of the sections, or points within them
    peers = _peers(topics, marked, prose)
    has_ids = any(each.series or each.date for each in marked)
    # In a guide, half of the sections are about ADRs, or about how decisions are made.
    texts = ("\n".join(prose[each.start : each.end]) for each in peers)
    about = [text for text in texts if speaks_of_adrs(text) or _DECIDING.search(text)]
    if 2 * len(about) >= len(peers) and not has_ids and (speaks_of_adrs(name) or not marked):
        peers = marked = []
    # Where most entries have an ID, a date or a label, a section with none may be only a note.
    is_loose = 2 * (len(marked) + len(rows)) <= len(peers)

    def is_entry(section: LogEntry) -> bool:
        """Whether a section with no mark of the log's usual kind is a decision."""
        body = range(section.start + 1, section.end)
        if _CHOICE.search(section.title):
            return True
        if any(n in rows for n in body) or speaks_of_adrs(section.title):
            return False
        if is_loose:
            return any(prose[n] and not LINK_TO_FILE.search(prose[n]) for n in body)
        is_labelled = any(_label_role(prose[n]) == "decision" for n in body)
        return is_labelled or bool(_CHOICE.match(_opening(section, prose)))

    chosen = {each.start: each for each in filter(is_entry, peers)}
    chosen |= {each.start: each for each in marked}

    for section in chosen.values():
        end = next((n for n in range(section.start + 1, section.end) if n in chosen), section.end)
        section.body = (
            "\n".join(lines[section.start + 1 : end]).strip().removesuffix("\n---").strip()
        )
    found = {n: each for n, each in chosen.items() if not LINK_TO_FILE.search(each.heading)}
    inside = {n for section in chosen.values() for n in range(section.start, section.end)}
    known = set(map(_identity, found.values()))
    found |= {n: row for n, row in rows.items() if n not in inside and _identity(row) not in known}

    entries = [found[n] for n in sorted(found)]
    taken: Counter[str] = Counter()
    for entry in entries:
        anchor = re.sub(r"[ #]+", "-", entry.mark)
        if not entry.series:
            anchor = f"{entry.number or entry.date}-{slug(entry.title, '-')}".lstrip("-")
        taken[anchor.lower()] += 1
        count = taken[anchor.lower()]
        entry.anchor = f"{anchor}-{count}" if count > 1 else anchor
    return entries


def _identity(entry: LogEntry) -> str:
    return entry.number.lstrip("0") or entry.title


def _outside_code(lines: Sequence[str]) -> Iterator[str]:
    """Yield each line, or an empty one for a line of a code block or a comment."""
    closer = ""
    for line in lines:
        is_code = bool(closer)
        if closer:
            closer = "" if closer in line else closer
        elif fence := _FENCE.match(line):
            closer = fence[1]
        elif line.startswith("<!--") and "-->" not in line:
            closer = "-->"
        yield "" if is_code or closer else line[:_LONGEST_LINE].rstrip()


def _read_heading(heading: str, in_series: bool = True) -> LogEntry:
    """Take a heading such as `D-9 · 2025-01-31 · Accepted · Use Redis` apart.

    Without `in_series`, letters and digits such as `S3` are a part of the title.
    """
    entry = LogEntry(heading)
    text = flat_text(inline(heading.replace("~~", "")))
    date = _EDGE_DATE.match(text)
    if date:
        entry.date = read_date(date[0]) or ""
        text = text[date.end() :].lstrip(_EDGES)
    mark = _MARK.match(text)
    # After a date, a bare number is a part of the title: `2025-01-31: 3 replicas`.
    if mark and (in_series if mark["series"] else not date):
        entry.mark, entry.series, entry.number = mark.groups("")
        text = text[mark.end() :]
    words = []
    for part in text.split(" · "):
        part = part.strip(_EDGES)
        if date := _EDGE_DATE.search(part):
            entry.date = read_date(date[0]) or ""
            part = _EDGE_DATE.sub("", part).strip(_EDGES)
        if " · " in text and opening_status(part) and (" " not in part or " by " in part):
            entry.status = part
        elif part:
            words.append(part)
    entry.title = " · ".join(words)
    return entry


# Entries that are sections


def _sections(prose: Sequence[str], in_series: bool = False) -> Entries:
    """Return every section. One such as Context belongs to the one before it, at any level."""
    found: Entries = []
    above: Entries = []
    unclosed: Entries = []
    for index, line in enumerate(prose):
        if heading := _HEADING.match(line):
            level = len(heading[1])
            section = _read_heading(heading[2].rstrip("# "), in_series)
            section.level, section.start, section.end = level, index, len(prose)
            above = [each for each in above if each.level < level]
            if above and not section.date:
                section.date = above[-1].date
            if not role_of(section.title):
                for each in unclosed:
                    if each.level >= level:
                        each.end = index
                unclosed = [each for each in unclosed if each.level < level]
            for listed in (found, above, unclosed):
                listed.append(section)
    return found


def _in_a_series(sections: Entries) -> Entries:
    """Return the sections with an ID such as `D-001`. `S3 storage` has none."""
    chosen = [section for section in sections if _USUAL_SERIES.fullmatch(section.series)]
    if not chosen:
        counts = Counter(section.series for section in sections if "-" in section.series)
        chosen = [section for section in sections if counts[section.series] > 1]
    kept: Entries = []
    for section in chosen:
        # `### D-7: a correction` under `## D-7` is a part of that decision.
        if not (kept and kept[-1].mark == section.mark and kept[-1].level < section.level):
            kept.append(section)
    return kept


def _labelled_or_numbered(topics: Entries, prose: Sequence[str]) -> Entries:
    """Return the sections that state a decision or a status, and their numbered or dated peers."""
    ends = [topic.start for topic in topics[1:]] + [len(prose)]
    labelled = {
        topic.start
        for topic, end in zip(topics, ends, strict=False)
        if any(_label_role(line) in ("decision", "status") for line in prose[topic.start + 1 : end])
    }
    numbered = {topic.start for topic in topics if topic.number or topic.date}
    level = mode([topic.level for topic in topics if topic.start in (labelled or numbered)] or [0])
    wanted = labelled | numbered
    return [topic for topic in topics if topic.level == level and topic.start in wanted]


def _peers(topics: Entries, marked: Entries, prose: Sequence[str]) -> Entries:
    """Return the sections at the level of the entries. Those above it only group them."""
    choices = [topic for topic in topics if _CHOICE.search(topic.title)]
    if marked or len(choices) > 1:
        level = mode(each.level for each in marked or choices)
    else:
        titles = Counter(topic.title for topic in topics)  # each entry may have its own Why
        own = (each for each in topics if _opening(each, prose) and titles[each.title] == 1)
        level = min((topic.level for topic in own), default=2)
    return [topic for topic in topics if topic.level == level]


def _opening(section: LogEntry, prose: Sequence[str]) -> str:
    """Return a section's first line of text. Empty if a subsection comes first."""
    line = next(filter(None, prose[section.start + 1 : section.end]), "")
    return "" if _HEADING.match(line) else line


def _label_role(line: str) -> str | None:
    if heading := _HEADING.match(line):
        return role_of(heading[2])
    if label := _LABEL.match(line):
        return role_of(label["bold"] or label["bare"])
    return None


# Entries that are rows or list items, each by its line


def _in_tables(prose: Sequence[str]) -> dict[int, LogEntry]:
    """Read each row of the tables that have a Decision column."""
    found = {}
    header: list[str] = []
    for index, line in enumerate(prose):
        if "|" not in line:
            header = []
        elif _TABLE_RULE.fullmatch(line):
            header = [flat_text(inline(cell)) for cell in _cells(prose[index - 1])]
        elif "decision" in map(role_of, header) and not LINK_TO_FILE.search(line):
            values = _cells(line)
            cells = dict(zip(header, values, strict=False))
            roles = {role_of(name): cell for name, cell in cells.items()}
            mark = _MARK.fullmatch(flat_text(inline(values[0])))
            if title := roles.get("title") or roles.get("decision"):
                row = found[index] = _read_heading(f"{mark[0]}: {title}" if mark else title)
                row.body = "\n\n".join(
                    f"**{name}:** {cell}" for name, cell in cells.items() if cell
                )
                row.date = read_date(roles.get("date", "")) or ""
    return found


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().strip("|"))]


def _in_lists(prose: Sequence[str]) -> dict[int, LogEntry]:
    """Read each list item that starts with an ID or a date. Its first sentence is its title."""
    found = {}
    for index, line in enumerate(prose):
        item = _ITEM.match(line)
        if not item or LINK_TO_FILE.search(line):
            continue
        end = index + 1
        while end < len(prose) and prose[end].startswith((" ", "\t")):
            end += 1
        body = "\n".join([item[1], *map(str.strip, prose[index + 1 : end])])
        sentence = _SENTENCE_END.split(flat_text(inline(body)), maxsplit=1)[0]
        entry = _read_heading(sentence)
        if not _USUAL_SERIES.fullmatch(entry.series):
            entry = _read_heading(sentence, in_series=False)
        if entry.title and (entry.series or _EDGE_DATE.match(sentence)):
            entry.body = body
            found[index] = entry
    return found


def as_adr(entry: LogEntry) -> str:
    """Rewrite an entry as an ADR is laid out, with a heading for each label like `**Context.**`."""
    lines = entry.body.split("\n")
    result = [f"# {entry.title}", ""]
    if entry.status:
        result += [f"Status: {entry.status}", ""]
    in_head = True
    for line, prose in zip(lines, _outside_code(lines), strict=True):
        role = _label_role(prose)
        label = _LABEL.match(prose)
        if heading := _HEADING.match(prose):
            result.append(f"## {heading[2]}" if role else line)
            in_head = False
        elif label and (role in PROSE_ROLES or (not in_head and (role or label["bold"]))):
            result += ["", f"## {label['bold'] or label['bare']}", "", line[label.end() :]]
            in_head = False
        elif label and role:
            result += ["", f"{label['bold'] or label['bare']}: {line[label.end() :]}"]
        else:
            result.append(line)
    return "\n".join(result)
