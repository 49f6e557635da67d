"""Reads an OpenSpec change, whose folder holds a `proposal.md` and often a `design.md`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from kon.adr.argument import shorten
from kon.adr.dates import read_date
from kon.adr.outline import Element, find_section, flat_text, with_ticks
from kon.adr.paths import locate, split_name
from kon.adr.types import Adr, AdrStatus

_KIND = re.compile(
    r"(?:(?:change|proposal|technical|design|document) ?)+(?:[:：—-] ?|for |$)", re.I
)
_NUMBERED = re.compile(r"(?:decision|d)? ?\d*(?:[.:)]| [—–-]) ", re.IGNORECASE)


def as_change(adr: Adr, elements: Sequence[Element]) -> Adr:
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
    return shorten("; ".join(_without_number(text) for text in texts))


def _without_number(text: str) -> str:
    number = _NUMBERED.match(text)
    return text[number.end() :] if number else text
