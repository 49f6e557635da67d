"""Tells from a path alone whether a file may be an ADR, and splits its name into parts.

Queries run this over every file in the repository, so it imports little.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc")

_ADR_FOLDER = re.compile(
    r"(?:^|[-_ ./])(?:m?adrs?|decisions|decision[-_ ]?(?:record|log)s?|entscheidungen"
    r"|d[eé]cisions|decisiones|decis[oõ]es|decisioni|besluiten|beslut)(?:$|[-_ ./])"
    r"|(?:architect[a-z]{0,5}|design)[-_ ]?decision|(?:^|/)decision(?:$|/)"
)
_DESIGN_FOLDER = re.compile(r"(?:^|/)(?:architecture|arch|design|records)(?:$|/)")
_NOT_OURS = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third[-_]party|site-packages|_*fixtures_*|testdata"
    r"|_?templates?|issue_template)(?:$|/)"
)
_OTHER_SERIES = re.compile(
    r"(?:^|/)[._]?(?:posts|blog|news|change(?:log|set)?s?|releases?|release[-_]notes|migrations?"
    r"|meetings?|minutes|incidents?|post-?mortems?)(?:$|[/.])"
)
_NAME = re.compile(
    r"(?P<prefix>(?:[a-z]+[-_ ]){0,3}m?adr[-_ .]{0,3}(?:(?:[a-z]+[-_]){1,3}(?=\d{3}))?"
    r"|(?:decision|dec|dr|ad)[-_ ]?|(?-i:D)-?|(?-i:[A-Z]{1,6})[-_]?(?=\d{3})|)"
    r"(?:(?P<date>(?:19|20)\d\d(?:[-_.]?[01]\d[-_.]?[0-3]\d|[-_][01]\d(?!\d)))\d{0,6}"
    r"|(?P<number>\d{1,6})(?!\d)(?:[a-z]\b)?)"
    r"(?P<separator>[-_ .]+|$)(?P<slug>.*)",
    re.IGNORECASE | re.DOTALL,
)
_FRONT_PAGES = {"readme", "index", "_index"}
_NOT_RECORDS = _FRONT_PAGES | {"toc", "summary", "_sidebar", "changelog", "contributing", "license"}
_TEMPLATE = re.compile(
    r"(?<![a-z])(?:template|vorlage|plantilla|mod[eè]le|modelo|skeleton|example|sample)(?![a-z])"
)
_LOG = re.compile(
    r"(?:[a-z]+[-_ .]){0,2}(?:m?adrs?|d[eé]cisions|decision[-_ ]?(?:log|record)s?|entscheidungen"
    r"|decisiones|decis[oõ]es|decisioni|besluiten|beslut)(?:[-_ ]log)?"
)
_IN_OPENSPEC = re.compile(r"(?:^|/)openspec/changes/")
_CHANGE = re.compile(r"((?:.*/)?openspec/changes(?:/archive)?)/([^/]+)/(?:proposal|design)\.md")


class Location(NamedTuple):
    """Where a record is: its folder, and its name without a suffix."""

    folder: str
    stem: str


class FileName(NamedTuple):
    """A record's file name in parts. Digits are kept as written, for their width."""

    prefix: str
    number: str
    date: str
    separator: str
    slug: str


def file_of(path: str) -> str:
    """Return the file that holds a record. A log's entry has a path like `DECISIONS.md#D-001`."""
    if "#" not in path:
        return path
    file, _, _ = path.rpartition("#")
    if file.lower().endswith(SUFFIXES) and not path.lower().endswith(SUFFIXES):
        return file
    return path


def change_files(path: str) -> list[str]:
    """If this is a file of an OpenSpec change, return its proposal and its design."""
    if "openspec/" in path and (change := _CHANGE.fullmatch(path)):
        return [f"{change[1]}/{change[2]}/{name}.md" for name in ("proposal", "design")]
    return []


def may_be_log(path: str, folders: Sequence[str] = ()) -> bool:
    """Whether the file's name, or the config, says that it holds many decisions."""
    stem = locate(path).stem.lower()
    return bool(_LOG.fullmatch(stem)) or path in map(normalise_folder, folders)


def locate(path: str) -> Location:
    """Split a record's path. The stem of `0007-queue/README.md` is `0007-queue`.

    A log counts as the folder of its entries, and an OpenSpec change is named by its own folder.
    """
    if (log := file_of(path)) != path:
        return Location(log.rpartition(".")[0], path[len(log) + 1 :])
    if change_files(path):
        folder, _, stem = path.rpartition("/")[0].rpartition("/")
        return Location(folder, stem)
    folder, _, stem = path.rpartition("/")
    if stem.lower().endswith(SUFFIXES):
        stem = stem.rpartition(".")[0]
    if stem.lower() in _FRONT_PAGES:
        parent, _, last = folder.rpartition("/")
        # `09-decisions/README.md` is the front page of a numbered chapter.
        if _NAME.match(last) and (_names_adrs(parent) or not _names_adrs(last)):
            return Location(parent, last)
    return Location(folder, stem)


def split_name(stem: str) -> FileName:
    """Split a stem such as `adr-0007-queue`. One with no number or date is all slug."""
    if found := _NAME.match(stem):
        return FileName(**found.groupdict(""))
    return FileName(prefix="", number="", date="", separator="", slug=stem)


def is_marked(path: str, folders: Sequence[str] = ()) -> bool:
    """Whether the folder or the name says "ADR". Otherwise the text has to prove it."""
    folder, stem = locate(path)
    return (
        _is_configured(path, folders)
        or bool(change_files(path))
        or _names_adrs(folder)
        or "adr" in split_name(stem).prefix.lower()
    )


def is_candidate(path: str, folders: Sequence[str] = ()) -> bool:
    """Whether a repository-relative posix path could be an ADR. Only its text can confirm it."""
    lower = path.lower()
    if not lower.endswith(SUFFIXES) or "/.kon/" in f"/{lower}":
        return False
    if "openspec/" in path and _IN_OPENSPEC.search(path):
        return bool(change_files(path)) and not _NOT_OURS.search(lower.partition("openspec/")[0])
    folder, stem = locate(path)
    folder, name = folder.lower(), split_name(stem)
    # `0012-email-template.md` is a decision about a template; `0000-template.md` is one.
    in_series = name.date or (name.number.strip("0") and not name.number.startswith("999"))
    if not in_series and (name.slug.lower() in _NOT_RECORDS or _TEMPLATE.search(stem.lower())):
        return False
    if _is_configured(path, folders):
        return True
    if _NOT_OURS.search(folder):
        return False
    if is_marked(path) or _names_adrs(stem):
        return True
    numbered = name.date or name.number
    return bool(numbered or _DESIGN_FOLDER.search(folder)) and not _OTHER_SERIES.search(folder)


def _names_adrs(name: str) -> bool:
    return bool(_ADR_FOLDER.search(name.lower()))


def _is_configured(path: str, folders: Sequence[str]) -> bool:
    """Whether the path is under one of the config's `adr` folders. The root has no subfolders."""
    for folder in map(normalise_folder, folders):
        if f"{path}/".startswith(f"{folder}/") or (not folder and "/" not in path):
            return True
    return False


def normalise_folder(folder: str) -> str:
    """Spell a folder from the config as git does. The root is the empty string."""
    return "/".join(part for part in folder.split("/") if part not in ("", "."))
