"""Splits a decision log, one file such as `DECISIONS.md`, into the decisions that it holds.

A decision is a section, or else a table's row or a list's item.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kon.adr.fields import read_date
from kon.adr.outline import PROSE_ROLES, flat_text, inline
from kon.adr.paths import slug
from kon.adr.vocabulary import opening_status, role_of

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
_LINK_TO_FILE = re.compile(r"\]\([^)#:]*\.(?:md|rst|adoc)\)")
_CHOICE = re.compile(
    r"^(?:use|using|adopt|keep|prefer|choose|drop|avoid|store|switch|move|no|never|we|why)\s"
    r"|\s(?:instead of|rather than|over|vs\.?)\s|, not\s",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[^\W\d]\w)(?<!\bD\d)[.;] ")
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class LogEntry:
    """One decision of a log."""

    heading: str  # as written
    body: str = ""
    title: str = ""
    mark: str = ""  # such as `D-001` or `7`
    series: str = ""  # the mark's letters
    number: str = ""
    date: str = ""  # from its heading, or from one above it
    status: str = ""  # from its heading
    anchor: str = ""  # tells it from the log's other entries

    @property
    def text(self) -> str:
        """The entry as a document of its own."""
        return f"# {self.heading}\n\n{self.body}\n"


@dataclass(frozen=True)
class _Section:
    level: int
    start: int  # the line of its heading
    entry: LogEntry


def split_log(markdown: str) -> list[LogEntry]:
    """Return the log's decisions in order. There are none if the file is one ADR, or an index."""
    lines = markdown.split("\n")
    prose = list(_outside_code(lines))
    entries = _in_sections(lines, prose)
    if not entries and not _is_one_adr(_sections(prose)):
        entries = list(_in_tables(prose)) or list(_in_lists(prose))
    taken: Counter[str] = Counter()
    result = []
    for entry in entries:
        anchor = _anchor(entry)
        taken[anchor.lower()] += 1
        if taken[anchor.lower()] > 1:
            anchor += f"-{taken[anchor.lower()]}"
        result.append(replace(entry, anchor=anchor))
    return result


def _anchor(entry: LogEntry) -> str:
    if entry.series:
        return re.sub(r"[ #]+", "-", entry.mark)
    return "-".join(filter(None, [entry.number or entry.date, slug(entry.title, "-")]))


def _outside_code(lines: Sequence[str]) -> Iterator[str]:
    """Yield each line, or an empty one for a line of a code block or a comment."""
    closer = ""
    for line in lines:
        if closer:
            if closer in line:
                closer = ""
            yield ""
        elif fence := _FENCE.match(line):
            closer = fence[1]
            yield ""
        elif line.startswith("<!--") and "-->" not in line:
            closer = "-->"
            yield ""
        else:
            yield line[:_LONGEST_LINE].rstrip()


def _read_heading(heading: str, in_series: bool = True) -> LogEntry:
    """Take a heading such as `D-9 · 2025-01-31 · Accepted · Use Redis` apart.

    Without `in_series`, letters and digits such as `S3` are a part of the title.
    """
    entry = LogEntry(heading)
    text = flat_text(inline(heading.replace("~~", "")))
    date = _EDGE_DATE.match(text)
    if date:
        entry = replace(entry, date=read_date(date[0]) or "")
        text = text[date.end() :].lstrip(_EDGES)
    mark = _MARK.match(text)
    # After a date, a bare number is a part of the title: `2025-01-31: 3 replicas`.
    if mark and (in_series if mark["series"] else not date):
        series = mark["series"] or ""
        entry = replace(entry, mark=mark["mark"], series=series, number=mark["number"])
        text = text[mark.end() :]
    words = []
    for part in text.split(" · "):
        part = part.strip(_EDGES)
        if date := _EDGE_DATE.search(part):
            entry = replace(entry, date=read_date(date[0]) or "")
            part = _EDGE_DATE.sub("", part).strip(_EDGES)
        if " · " in text and opening_status(part) and (" " not in part or " by " in part):
            entry = replace(entry, status=part)
        elif part:
            words.append(part)
    return replace(entry, title=" · ".join(words))


def _sections(prose: Sequence[str], in_series: bool = False) -> list[_Section]:
    found: list[_Section] = []
    above: list[_Section] = []
    for index, line in enumerate(prose):
        if heading := _HEADING.match(line):
            level = len(heading[1])
            above = [section for section in above if section.level < level]
            entry = _read_heading(heading[2].rstrip("# "), in_series)
            if above and not entry.date:
                entry = replace(entry, date=above[-1].entry.date)
            found.append(_Section(level, index, entry))
            above.append(found[-1])
    return found


def _in_sections(lines: Sequence[str], prose: Sequence[str]) -> list[LogEntry]:
    sections = _sections(prose, in_series=True)
    chosen = _in_a_series(sections)
    if not chosen:
        sections = _sections(prose)
        if not _is_one_adr(sections):
            chosen = _labelled_or_numbered(sections, prose)
    starts = {section.start for section in chosen}
    entries = []
    for index, section in enumerate(sections):
        if section.start not in starts or _LINK_TO_FILE.search(section.entry.heading):
            continue
        end = len(lines)
        for later in sections[index + 1 :]:
            is_own_part = later.level > section.level or role_of(later.entry.title)
            if later.start in starts or not is_own_part:
                end = later.start
                break
        body = "\n".join(lines[section.start + 1 : end]).strip().removesuffix("\n---").strip()
        entries.append(replace(section.entry, body=body))
    return entries


def _in_a_series(sections: Sequence[_Section]) -> list[_Section]:
    """Return the sections with an ID such as `D-001`. `S3 storage` has none."""
    marked = [section for section in sections if section.entry.series]
    chosen = [section for section in marked if _USUAL_SERIES.fullmatch(section.entry.series)]
    if not chosen:
        counts = Counter(section.entry.series for section in marked)
        repeated = {series for series, count in counts.items() if count > 1 and "-" in series}
        chosen = [section for section in marked if section.entry.series in repeated]
    kept: list[_Section] = []
    for section in chosen:
        # `### D-7: a correction` under `## D-7` is a part of that decision.
        if not (
            kept and kept[-1].entry.mark == section.entry.mark and kept[-1].level < section.level
        ):
            kept.append(section)
    return kept


def _is_one_adr(sections: Sequence[_Section]) -> bool:
    """Whether the highest headings under the title are those of a single ADR."""
    top = min((section.level for section in sections[1:]), default=0)
    roles = [role_of(section.entry.title) for section in sections[1:] if section.level == top]
    return roles.count("decision") == 1 and ("context" in roles or "status" in roles)


def _labelled_or_numbered(sections: Sequence[_Section], prose: Sequence[str]) -> list[_Section]:
    """Return the sections that state a decision or a status, and their numbered or dated peers."""
    topics = [each for each in sections if each.entry.title and not role_of(each.entry.title)]
    if topics and topics[0] is sections[0] and [each.level for each in sections].count(1) == 1:
        topics = topics[1:]  # the log's own title
    ends = [topic.start for topic in topics[1:]] + [len(prose)]
    labelled = {
        topic.start
        for topic, end in zip(topics, ends, strict=False)
        if any(_label_role(line) in ("decision", "status") for line in prose[topic.start + 1 : end])
    }
    numbered = {topic.start for topic in topics if topic.entry.number or topic.entry.date}
    levels = Counter(topic.level for topic in topics if topic.start in (labelled or numbered))
    if not levels:
        return _worded_as_choices(topics)
    level = levels.most_common(1)[0][0]
    wanted = labelled | numbered
    return [topic for topic in topics if topic.level == level and topic.start in wanted]


def _worded_as_choices(topics: Sequence[_Section]) -> list[_Section]:
    """Return the sections of one level, if two or more and at least half read like "Use Redis"."""
    choices = Counter(topic.level for topic in topics if _CHOICE.search(topic.entry.title))
    for level, count in choices.most_common(1):
        peers = [topic for topic in topics if topic.level == level]
        if count >= max(2, len(peers) / 2):
            return peers
    return []


def _label_role(line: str) -> str | None:
    if heading := _HEADING.match(line):
        return role_of(heading[2])
    if label := _LABEL.match(line):
        return role_of(label["bold"] or label["bare"])
    return None


def _in_tables(prose: Sequence[str]) -> Iterator[LogEntry]:
    """Read each row of the tables that have a Decision column."""
    header: list[str] = []
    for index, line in enumerate(prose):
        if "|" not in line:
            header = []
        elif _TABLE_RULE.fullmatch(line):
            header = [flat_text(inline(cell)) for cell in _cells(prose[index - 1])]
        elif "decision" in map(role_of, header) and not _LINK_TO_FILE.search(line):
            cells = dict(zip(header, _cells(line), strict=False))
            roles = {role_of(name): cell for name, cell in cells.items()}
            title = roles.get("title") or roles.get("decision")
            mark = _MARK.fullmatch(flat_text(inline(_cells(line)[0])))
            if title:
                entry = _read_heading(f"{mark[0]}: {title}" if mark else title)
                body = "\n\n".join(f"**{name}:** {cell}" for name, cell in cells.items() if cell)
                date = read_date(roles.get("date", "")) or ""
                yield replace(entry, body=body, date=date)


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().strip("|"))]


def _in_lists(prose: Sequence[str]) -> Iterator[LogEntry]:
    """Read each list item that starts with an ID or a date. Its first sentence is its title."""
    for index, line in enumerate(prose):
        item = _ITEM.match(line)
        if not item or _LINK_TO_FILE.search(line):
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
            yield replace(entry, body=body)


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
