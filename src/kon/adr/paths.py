"""The paths of ADRs: which files may be one, and where a new one goes.

Queries run this over every file in the repository, so it imports little.
"""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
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
_LOG = (
    r"(?:[a-z]+[-_ .]){0,2}(?:m?adrs?|d[eé]cisions|decision[-_ ]?(?:log|record)s?|entscheidungen"
    r"|decisiones|decis[oõ]es|decisioni|besluiten|beslut)(?:[-_ ]log)?"
)
_CHANGE = r"((?:.*/)?openspec/changes(?:/archive)?/[^/]+)/(?:proposal|design)\.md"


class Location(NamedTuple):
    """Where a record is: its folder, and its name without a suffix."""

    folder: str
    stem: str


class FileName(NamedTuple):
    """A record's file name in parts. Digits are kept as written, for their width."""

    slug: str
    prefix: str = ""
    number: str = ""
    date: str = ""
    separator: str = ""


def file_of(path: str) -> str:
    """Return the file that holds a record. A log's entry has a path like `DECISIONS.md#D-001`."""
    file = path.rpartition("#")[0]
    is_entry = file.lower().endswith(SUFFIXES) and not path.lower().endswith(SUFFIXES)
    return file if is_entry else path


def change_files(path: str) -> list[str]:
    """If this is a file of an OpenSpec change, return its proposal and its design."""
    if "openspec/" in path and (change := re.fullmatch(_CHANGE, path)):
        return [f"{change[1]}/{name}.md" for name in ("proposal", "design")]
    return []


def may_be_log(path: str, folders: Sequence[str] = ()) -> bool:
    """Whether the file's name, or the config, says that it holds many decisions."""
    stem = locate(path).stem.lower()
    return bool(re.fullmatch(_LOG, stem)) or path in map(normalise_folder, folders)


def locate(path: str) -> Location:
    """Split a record's path. The stem of `0007-queue/README.md` is `0007-queue`.

    A log counts as the folder of its entries, and an OpenSpec change is named by its own folder.
    """
    if (log := file_of(path)) != path:
        return Location(log.rpartition(".")[0], path[len(log) + 1 :])
    if change_files(path):
        return Location(*posixpath.split(posixpath.dirname(path)))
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
    found = _NAME.match(stem)
    return FileName(**found.groupdict("")) if found else FileName(stem)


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
    if "/openspec/changes/" in f"/{path}":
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
    return any(
        f"{path}/".startswith(f"{folder}/") if folder else "/" not in path
        for folder in map(normalise_folder, folders)
    )


def normalise_folder(folder: str) -> str:
    """Spell a folder from the config as git does. The root is the empty string."""
    return "/".join(part for part in folder.split("/") if part not in ("", "."))


# The folder and name of a new ADR, in the style of the team's existing ones

_DEFAULT_FOLDER = "docs/decisions"
_DEFAULT_STYLE = FileName("slug", number="0000")
_LONGEST_SLUG = 60


def next_path(
    existing_adr_paths: Iterable[str], title: str, date: str, folders: Sequence[str] = ()
) -> str:
    """Return a free path. `date` starts with YYYY-MM-DD; the configured `folders` come first."""
    existing = sorted(path for path in existing_adr_paths if _sets_the_style(path))
    folders = [
        normalise_folder(folder)
        for folder in folders
        if _sets_the_style(f"{folder}/x/design.md") and not folder.lower().endswith(SUFFIXES)
    ]
    places = [locate(path) for path in existing]
    counts = Counter(place.folder for place in places)
    choices = folders or sorted(counts, key=len)
    folder = max(choices, key=lambda choice: counts[choice], default=_DEFAULT_FOLDER)
    stems = [stem for where, stem in places if where == folder]
    names = [split_name(stem) for stem in stems] or [_DEFAULT_STYLE]
    usual_style = Counter(map(_style, names)).most_common(1)[0][0]
    usual = [name for name in names if _style(name) == usual_style]
    latest = max(usual, key=lambda name: (name.date, int(name.number or 0)))

    mark = ""
    if latest.number:
        width = min(len(name.number) for name in usual)
        # Records that were moved to an archive below the folder keep their numbers, and count.
        near = [stem for where, stem in places if folder in (where, posixpath.dirname(where))]
        highest = max((int(split_name(stem).number or 0) for stem in near), default=0)
        mark = f"{highest + 1:0{width}}"
    elif latest.date:
        digits = iter(date.replace("-", ""))
        mark = re.sub(r"\d", lambda _: next(digits, "0"), latest.date)
    joiner = max("-_ ", key=lambda char: sum(name.slug.count(char) for name in names))
    stem = latest.prefix + mark
    if not mark:
        stem += slug(title, joiner)
    elif latest.slug or latest.date:
        stem += (latest.separator or "-") + slug(title, joiner)
    first, taken, count = stem, set(map(str.lower, stems)), 1
    while stem.lower() in taken:
        count += 1
        stem = f"{first}{joiner}{count}"

    parents = {posixpath.dirname(path) for path in existing if locate(path).folder == folder}
    if len(parents - {folder}) * 2 > len(names):  # most have a folder of their own
        return posixpath.join(folder, stem, "README.md")
    return posixpath.join(folder, f"{stem}.md")


def _sets_the_style(path: str) -> bool:
    """A new ADR is a file of its own, so it does not join a log or OpenSpec's changes."""
    return file_of(path) == path and not change_files(path)


def _style(name: FileName) -> tuple[str, bool, bool]:
    return name.prefix, bool(name.number), bool(name.date)


def slug(title: str, joiner: str) -> str:
    """Reduce a title to lower-case words that a file name can hold."""
    text = unicodedata.normalize("NFKD", title).lower()
    # Only Latin letters lose their accents: in other scripts a mark makes another letter.
    text = re.sub("(?<=[a-z])[\u0300-\u036f]+|['’]", "", text)
    text = unicodedata.normalize("NFC", text)
    # L, N and M are Unicode's letters, numbers and combining marks.
    letters = (char if unicodedata.category(char)[0] in "LNM" else " " for char in text)
    slug = " ".join("".join(letters).split())
    if len(slug) > _LONGEST_SLUG:
        slug = slug[:_LONGEST_SLUG].rsplit(" ", 1)[0]
    return slug.replace(" ", joiner) or "decision"
