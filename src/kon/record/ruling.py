"""An Architect's ruling: an option, one sentence, the reasons and the accepted risks."""

import re
from typing import NamedTuple

from kon.record.headings import visible
from kon.text import escape
from kon.text.markdown import Page

_FIELD = re.compile(r"^[*_]*(option|decision)[*_]*\s*:[*_]*[ \t]*", re.IGNORECASE | re.MULTILINE)
_PART = re.compile(r"\W*(?:three |two )?(?:(reasons?)|(?:accepted )?risks?(?: accepted)?)\W*", re.I)


class Ruling(NamedTuple):
    """The option that was picked, and why. The texts are inline markdown."""

    option: str
    decision: str
    reasons: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()
    notes: str = ""  # whatever else was said


def read_ruling(text: str) -> Ruling:
    """Read a ruling from a turn's text. A part that is missing is left empty."""
    page = Page(text)
    fields: dict[str, str] = {}
    reasons: list[str] = []
    risks: list[str] = []
    target, notes = None, []
    for block in page.blocks:
        label = block.text if block.kind in ("heading", "paragraph") else ""
        if part := _PART.fullmatch(visible(label)):
            target = reasons if part[1] else risks
        elif target is None and _FIELD.match(label):
            _, *pieces = _FIELD.split(label)
            for name, value in zip(pieces[::2], pieces[1::2], strict=True):
                fields.setdefault(name.lower(), " ".join(value.split()))
        elif target is not None and block.is_list:
            for item in block.children():
                target.append(" ".join(" ".join(t.content for t in item.inlines()).split()))
        else:
            notes.append(block)
    option, decision = fields.get("option", ""), fields.get("decision", "")
    return Ruling(option, decision, tuple(reasons), tuple(risks), page.source(notes))


def write_ruling(ruling: Ruling) -> str:
    """Write a ruling as a turn's text, escaped."""
    parts = [
        f"Option: {escape.inline(ruling.option)}",
        f"Decision: {escape.inline(ruling.decision)}",
        escape.prose(ruling.notes),
    ]
    for title, items in (("Reasons", ruling.reasons), ("Accepted risks", ruling.risks)):
        lines = (f"{number}. {escape.item(text)}" for number, text in enumerate(items, 1))
        if items:
            parts += [f"### {title}", "\n".join(lines)]
    return "\n\n".join(filter(None, parts))
