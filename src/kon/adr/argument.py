"""What an ADR decided, what lost, what it accepts in return, and which files it is about."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from kon.adr.outline import (
    LABEL_LEVEL,
    LINK,
    Outline,
    find_section,
    flat_text,
    link_target,
    top_headings,
)
from kon.adr.vocabulary import fold, role_of, says_nothing

_LONGEST_POINT = 400
_MOST_POINTS = 20
_LONGEST_DECISION = 12_000
_EFFECTS = ("consequences", "risks", "benefits")
_CHOSEN = re.compile(
    r"(?:[^:\"]{1,25}: ?)?[\"“'«](.{1,200}?)[\"”'»](?:[,.]| bec|$)|(.{1,200}?),? because", re.I
)
_MARKED_CHOSEN = re.compile(
    r"[(\[–—-] ?(?:chosen|taken|selected|accepted|preferred)\b|✅", re.IGNORECASE
)
_OPTION_NUMBER = re.compile(r"^(?:option|alternative) (\w{1,2})\b ?|^\d\d? ")
_BAD = re.compile(
    r"(?:bad|negative|risk|con|downside|trade-?off)(?:,? because|:) ?|[❌⚠]\ufe0f? ?", re.I
)
_PATH = re.compile(
    r"(?![\d./]*$)(?:[\w.@-]+/)+[\w.@-]*|[\w-][\w.-]*\.[a-z]\w{1,9}|Makefile|Dockerfile"
)
_OPTION_HEADING = re.compile(r"pros and cons|(?:option|alternative) \w", re.IGNORECASE)
_FILES_KEY = re.compile(r"(?:\w+[-_ ])?(?:files?|paths?|globs?)|applies[-_ ]?to", re.IGNORECASE)
_BETWEEN_FILES = re.compile(r",(?![^{}]*\})")
_HOSTED_FILE = re.compile(r"/(?:blob|tree)/[^/]+/(.+)")


def read_decision(elements: Outline) -> str:
    """Return the opening of the decision's section: one paragraph, and any list under it."""
    parts: list[str] = []
    for element in _decision_section(elements):
        if parts:
            # An opening such as "We will:" says nothing without the list under it.
            continues = element.depth or parts[-1].endswith(":")
            if element.level or not continues:
                break
        if element.text and not element.level:
            if element.starts_item and parts and parts[-1][-1:].isalnum():
                parts[-1] += ";"
            parts.append(flat_text(element.text))
    return cut_short(" ".join(parts))


def read_in_full(elements: Outline) -> str:
    """Return the decision's whole section as paragraphs, without its consequences.

    An ADR with no such section gives its prose, apart from fields such as the status.
    """
    body = _decision_section(elements)
    parts = []
    role = None
    for element in body or elements:
        if element.level:
            role = element.role
        is_field = not body and (element.is_title or role_of(element.text.partition(":")[0]))
        if role in (*_EFFECTS, "status") or is_field:
            continue
        parts += [flat_text(" | ".join(row)) for row in element.rows]
        parts.append("- " * element.starts_item + flat_text(element.text))
    return "\n\n".join(filter(None, parts))[:_LONGEST_DECISION]


def _decision_section(elements: Outline) -> Outline:
    return find_section(elements, "decision") or find_section(elements, "proposal")


def read_opening(elements: Outline) -> str:
    """Return the first paragraph that is more than a field such as `Date: …`."""
    for element in elements:
        label = element.text.partition(":")[0]
        if element.text and not element.level and not role_of(label):
            return cut_short(flat_text(element.text))
    return ""


def read_alternatives(elements: Outline, decision: str) -> tuple[str, ...]:
    """Return the options that the ADR considered, without the one that `decision` names."""
    body = find_section(elements, "options")
    rows = [row for element in body for row in element.rows[1:]]
    if any(map(_is_chosen_row, rows)):
        return _tidy(flat_text(row[0]) for row in rows if not _is_chosen_row(row))

    named = top_headings([element for element in body if not element.role])  # not "Pros" or "Cons"
    options = (named or _points(body))[:_MOST_POINTS]
    options = [option for option in options if not _MARKED_CHOSEN.search(option)]
    quoted = _CHOSEN.match(decision)
    chosen = fold(quoted[1] or quoted[2]) if quoted else ""

    def is_chosen(option: str) -> bool:
        """Whether the decision names this option, by its number or its words."""
        words = fold(option)
        number = _OPTION_NUMBER.match(words)
        if number and number[1] and _has_phrase(fold(decision[:80]), f"option {number[1]}"):
            return True
        words = _OPTION_NUMBER.sub("", words)
        if not words:
            return False
        if chosen:
            return _has_phrase(words, chosen) or _has_phrase(chosen, words)
        return any(f"{verb} {words} " in f"{fold(decision)} " for verb in ("use", "chose"))

    exact = [option for option in options if fold(option) == chosen]
    winners = exact or list(filter(is_chosen, options))
    # Two that fit means that the words don't tell which one won.
    if len(winners) == 1:
        options.remove(winners[0])
    return _tidy(options)


def _is_chosen_row(row: Sequence[str]) -> bool:
    return any(cell.lower().startswith(("chosen", "selected")) for cell in row)


def _has_phrase(text: str, phrase: str) -> bool:
    return f" {phrase} " in f" {text} "


def read_risks(elements: Outline) -> tuple[str, ...]:
    """Return the downsides where the ADR sets them apart, or else all of its consequences."""
    kept, under_risks = [], []
    skipped_level, role = 0, None
    for element in elements:
        # The sections about options are left out: the cons of one that lost are not accepted risks.
        if 0 < element.level <= (skipped_level or LABEL_LEVEL):
            role = element.role
            is_option = role == "options" or _OPTION_HEADING.match(element.text)
            skipped_level = element.level if is_option else 0
        if not skipped_level:
            kept.append(element)
            if role == "risks":
                under_risks.append(element)

    body = find_section(kept, "consequences")
    consequences = _points(body)
    risks = [point[mark.end() :] for point in consequences if (mark := _BAD.match(point))]
    risks += _points(under_risks)
    has_benefits = any(element.role == "benefits" for element in body)
    if risks or has_benefits or any("Good, " in point for point in consequences):
        return _tidy(risks)
    return _tidy(consequences)


def read_mentions(path: str, elements: Outline) -> tuple[str, ...]:
    """Return whatever looks like a path. Only the caller can tell `Node.js` from a real file."""
    texts = (text for element in elements for text in chain([element.text], *element.rows))
    found = (name for text in texts for name in _paths_in(text, posixpath.dirname(path)))
    return tuple(
        dict.fromkeys(name for name in found if name.strip(".") and not name.startswith(".."))
    )


def read_files(front: Mapping[str, list[str]]) -> tuple[str, ...]:
    """Return the paths and globs, from the repository's root, under a key such as `files`."""
    listed = ",".join(value for key in front if _FILES_KEY.fullmatch(key) for value in front[key])
    names = (
        re.sub(r"^\[?[\"']|[\"']\]?$", "", each.strip()) for each in _BETWEEN_FILES.split(listed)
    )
    return tuple(name.removeprefix("./").strip("/") for name in names if name)


def _paths_in(text: str, folder: str) -> Iterator[str]:
    """Yield the paths that a text in this folder links to, and then those that it spells out."""
    for _, address in LINK.findall(text):
        target = link_target(address)
        if hosted := _HOSTED_FILE.search(target):
            yield hosted[1].rstrip("/")
        elif target and ":" not in target:
            linked = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
            is_bare = re.fullmatch(r"[\w-]+", linked)  # such as `src`, which looks like no path
            yield f"{linked}/" if is_bare else linked
    for word in flat_text(text).split():
        word = word.lstrip("([\"'“").rstrip(".,;:!?)]\"'”").partition(":")[0]
        path = word.removeprefix("./").lstrip("/")
        if len(word) < 200 and _PATH.fullmatch(path):
            yield path.rstrip("/")


def _points(body: Outline) -> list[str]:
    """Return a section's top list items, or its table's first column, or its paragraphs."""
    items = [element.text for element in body if element.starts_item and element.depth == 1]
    cells = [row[0] for element in body for row in element.rows[1:]]
    paragraphs = [element.text for element in body if not element.level]
    return [flat_text(text) for text in items or cells or paragraphs]


def _tidy(points: Iterable[str]) -> tuple[str, ...]:
    """Shorten the points, and drop the empty and repeated ones."""
    kept = (cut_short(point) for point in points if not says_nothing(point))
    return tuple(dict.fromkeys(kept))[:_MOST_POINTS]


def cut_short(text: str) -> str:
    """Cut a long text between words, and mark the cut."""
    if len(text) <= _LONGEST_POINT:
        return text
    return text[: _LONGEST_POINT - 1].rsplit(" ", 1)[0] + "…"
