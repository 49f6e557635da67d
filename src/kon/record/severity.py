"""How much a challenge matters: the `Severity:` line of its body, which it may lack."""

import re
from collections.abc import Iterator

from kon.record.turn import Challenge
from kon.text.markdown import Page, plain_with_code

BLOCKING, MINOR = SEVERITIES = ("blocking", "minor")

_STATED = re.compile(r"(?:^|[.!?] )[-+* ]*severity(?: ?[:—–]| -) ?`?((?:non-)?\w{1,20})", re.I)
_OPENING = re.compile(r"[*_]*severity[*_]*:[*_ ]*([a-z\d-]{1,20})[*_]*(\.\s+|\s*\n)", re.I)


def severity_of(challenge: Challenge) -> str | None:
    """Return `blocking`, `minor` or None."""
    return next((word for word in _stated(challenge) if word in SEVERITIES), None)


def unknown_severity(challenge: Challenge) -> str | None:
    """Return a sentence for the writer of a severity that kon does not know, such as `high`."""
    word = next(_stated(challenge), None)
    if word is None or severity_of(challenge):
        return None
    return f"{challenge.id} counts as unrated: a severity is {BLOCKING} or {MINOR}, not '{word}'."


def _stated(challenge: Challenge) -> Iterator[str]:
    """Each word that is given as a severity. A line in code or in a quotation does not count."""
    if "severity" not in challenge.body.lower():
        return
    page = Page(challenge.body)
    own = [block for block in page.blocks if block.kind != "blockquote"]
    for _start, run in page.runs(own):
        for line in run.split("\n"):
            if stated := _STATED.search(plain_with_code(line).lstrip("# ")):
                yield stated[1].lower()


def opening_severity(text: str) -> tuple[str | None, str]:
    """Split a reviewer's words into the severity that they open with, if any, and the rest."""
    stated = _OPENING.match(text)
    if stated is None:
        return None, text
    return stated[1].lower(), text[stated.end() :]
