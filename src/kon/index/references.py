"""Finding the records that a piece of code, a commit message or a question names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kon.adr.paths import locate, split_name
from kon.index.entry import ADR, Entry
from kon.record import names

# `ADR-0022`, `ADR 7`, `adr#7`, `@ADR(61)`, `docs/adr/0007`, `ADRs 3, 4 and 9`, `RFC 12`.
_NUMBER = r"\d{1,6}(?![^\W_]|\.\d)"
_GAP = r"(?: no\.? ?|\(value ?= ?|[-‐‑–_ #:(]{0,3})"
_ONE = rf"(?P<series>m?adr|rfc)(?:{_GAP}{_NUMBER}|/{_NUMBER}(?![-_]))(?:/{_NUMBER})*"
_SEVERAL = rf"(?P<plural>adr|rfc)s[ :#]{{1,3}}{_NUMBER}(?:(?:,? and |, | & |/){_NUMBER})*"
NUMBERED = rf"(?i)(?<![^\W_])(?:{_ONE}|{_SEVERAL})"
_WORD = r"[\w./-]{2,400}"  # a path, the end of a URL, or an ID
_SUFFIX = r"(?i)\.(?:mdx?|markdown|rst|adoc|asciidoc|html?)$"
_MAY_BE_FILE = re.compile(r"\d|\.(?:md|markdown|rst|adoc|asciidoc|htm)")  # a quick first test
_CUE = r"(?i)\b(?:kon [a-z]+|debate|decision|adr)[ :`'\"]{1,4}$"
_DOCS_FOLDERS = r"(?i)(?:(?:\.?docs?|[^/]*(?:adr|rfc|decision|architect)[^/]*)/)*[^/]*$"
# A line that names a record matches this POSIX pattern, unless the ID is only plain words.
LIKELY_LINE = r"adr|rfc|debate|decision|kon[ /]|[0-9]{3}[-_][a-z]|(d|dd|dr|dec|ad)-[0-9]"


class Reference(NamedTuple):
    """A record that a text names, by its row in the index."""

    row: int
    written: str  # the words that name it


class References:
    """Recognises a record by its number, its ID, its path or a URL that ends in its name."""

    def __init__(self, entries: Mapping[int, Entry], rows: Mapping[str, int]) -> None:
        """`entries` are by row, and `rows` by ID."""
        self._entries, self._rows = entries, rows
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_number: dict[int, list[int]] = defaultdict(list)
        for row, entry in entries.items():
            if entry.kind == ADR:
                self._add_adr(row, entry.path)

    def _add_adr(self, row: int, path: str) -> None:
        stem = locate(path).stem
        name = split_name(stem)
        self._by_name[stem.lower()].append(row)
        if name.number:
            self._by_number[int(name.number)].append(row)
        if name.number and name.prefix and name.slug:  # `ODH-ADR-0004` for `ODH-ADR-0004-x`
            self._by_name[f"{name.prefix}{name.number}".lower()].append(row)

    def in_line(self, line: str, source: str = "") -> list[Reference]:
        """The records that one line names. `source` is the path of the file that it is about."""
        found: dict[int, str] = {}
        taken: list[range] = []
        for word in re.finditer(_WORD, line):
            if rows := self._named(word, line):
                written = word[0].strip("./-")
                taken.append(range(*word.span()))
                for row in self._nearest(self._best_fit(rows, written), source):
                    found.setdefault(row, written.rpartition("/")[2])
        for match in re.finditer(NUMBERED, line):
            if not any(match.start() in span for span in taken):
                for row in self._numbered(match, source):
                    found.setdefault(row, _balanced(match[0]))
        return [Reference(row, written) for row, written in found.items()]

    def _named(self, word: re.Match[str], line: str) -> Sequence[int]:
        """The records whose ID or file name is this word, or a part of it between slashes."""
        text = word[0].strip("./-")
        if text in self._rows and _stands_out(word, line):
            return [self._rows[text]]
        if not _MAY_BE_FILE.search(text):
            return ()
        for part in reversed(text.split("/")):
            stem = re.sub(_SUFFIX, "", part)
            # A file name of plain words could be anything's, unless it comes with its suffix.
            if stem.lower() in self._by_name and (stem != part or re.search(r"\d", stem)):
                return self._by_name[stem.lower()]
            debate = names.identify(part)
            name = debate[1] if debate else stem.removeprefix("plan-")
            if name in self._rows and name != stem:
                return [self._rows[name]]
        return ()

    def _numbered(self, match: re.Match[str], source: str) -> Iterator[int]:
        is_rfc = (match["series"] or match["plural"]).lower() == "rfc"
        for number in re.findall(r"\d+", match[0]):
            rows = self._by_number.get(int(number), [])
            # `RFC 7231` is the IETF's, unless this repository calls its own records RFCs.
            alike = [row for row in rows if ("rfc" in self._entries[row].path.lower()) == is_rfc]
            yield from self._nearest(alike, source)

    def _best_fit(self, rows: Sequence[int], written: str) -> Sequence[int]:
        """Of records that share a file name, those whose folder is written out too."""
        fitting = [row for row in rows if "/".join(locate(self._entries[row].path)) in written]
        return fitting or rows

    def _nearest(self, rows: Sequence[int], source: str) -> list[int]:
        """Of records that share a number or a name, those that belong to the source's package."""
        if len(rows) < 2 or not source:
            return list(rows)
        packages = {row: re.sub(_DOCS_FOLDERS, "", self._entries[row].file) for row in rows}
        around = [package for package in packages.values() if source.startswith(package)]
        if not around:
            return list(rows)
        return [row for row in rows if packages[row] == max(around, key=len)]


def _stands_out(word: re.Match[str], line: str) -> bool:
    """Whether a word that equals an ID is meant as one. An ID can be a word as plain as `cache`."""
    before = line[max(word.start() - 30, 0) : word.start()]
    if re.search(_CUE, before):
        return True
    if "-" not in word[0].strip("-"):
        return False
    is_string = before.endswith(("'", '"')) and not before.endswith(("'''", '"""'))
    return not is_string or re.search(r"\d", word[0]) is not None


def _balanced(text: str) -> str:
    return f"{text})" if "(" in text else text
