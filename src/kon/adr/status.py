"""Reduces the lines of an ADR's Status field to one status."""

import re
from collections.abc import Sequence

from kon.adr.dates import read_date
from kon.adr.outline import flat_text
from kon.adr.types import AdrStatus
from kon.adr.vocabulary import fold, opening_status, statuses_in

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
    stated = statuses_in(first)[:1]
    # A history is added to at either end, so the order of its steps says nothing.
    steps = [step for line in lines for step in _BETWEEN_STEPS.split(line)]
    for step in steps[1:]:
        status = opening_status(step)
        if status and _is_entry(step):
            stated.append(status)
    return max(stated, key=_LIFE.index, default="unknown")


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
