"""Finds an ADR's title, and strips its number, its "ADR" prefix and any status tag."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kon.adr.fields import head_of
from kon.adr.outline import Element, flat_text
from kon.adr.paths import FileName
from kon.adr.vocabulary import opening_status, role_of

_KIND = r"(?:m?adr|(?:architect\w{1,5} |design )?decision record|architect\w{1,5} decision)"
_NUMBER = r"(?:(?P<number>\d{1,8})(?:[-.]\d{1,4}){0,2}[a-z]?|x{3,4}|n{3,4})(?!\w)"
_MARK = r"(?:[:：|·—–]|[.)-]{1,2}(?=\s))"
_PREFIXES = [
    re.compile(rf"[^\w\"'`{{<]{{0,4}}{form}\s*(?:{_MARK}|[-.](?=[^\W\d]))?\s*", re.IGNORECASE)
    for form in (
        rf"(?:[\w ]{{1,30}} [-–—] )?(?:\w{{1,8}}-){{0,2}}(?:{_KIND}|decision|dr)(?: \(adr\))?"
        rf"(?:-[a-z]{{1,12}}){{0,2}}(?: no\.)?[-‑–_ #:.]{{0,3}}{_NUMBER}[\])]?",
        rf"(?:{_KIND}|decision)(?: \(adr\))?(?:[\])]|(?=\s*(?:{_MARK}|$)))",
        rf"(?:\d{{4}}-\d\d-\d\d|(?P<number>0\d{{1,5}}|\d{{1,6}}(?=\s*(?:{_MARK}|\]))))\b\]?",
    )
]
_TAG = re.compile(r"^[\[(]([^\])]{1,40})[\])]:? ?|^([A-Z]{3,12}): | ?[\[(]([^\[(\])]{1,40})[\])]$")
_PLACEHOLDER = re.compile(
    r"[\[{<][^\]}>]*[\]}>]+"
    r"|(?=.*\{\{)(?:\{\{[^{}]*\}\}|adr|[\W\d])*+"
    r"|(?:(?:adr|decision|decision record|short|your) )?"
    r"(?:title|template)(?: (?:goes )?here)?|short title\b.*"
    r"|.*decision record template|number\. title",
    re.IGNORECASE,
)


class Title(NamedTuple):
    """An ADR's title, and what was stripped from it."""

    text: str  # empty if the record gives none
    number: int | None
    tag: str  # a status, as in "[Superseded] Use Redis"
    says_adr: bool  # it had a prefix such as "ADR 7:"
    is_placeholder: bool  # it was a template's, such as "{short title}"


def read_title(labelled: Sequence[str], elements: Sequence[Element], name: FileName) -> Title:
    """Take the top heading, or a `labelled` title field, or the heading under a bare "ADR 7"."""
    headings = [element for element in elements if element.is_heading][:2]
    written = []
    if headings and headings[0].level == 1 and not _is_section(headings[0]):
        written.append(headings[0].text)
    written += labelled[:1]
    for heading in headings:
        if _is_section(heading):
            break
        written.append(heading.text)
        if _clean(heading.text, name).text:
            break
    # A title may stand below the status, as long as the argument has not begun.
    for element in head_of(elements):
        if element.level == 1 and not role_of(flat_text(element.text)) and not _is_section(element):
            written.append(element.text)
    titles = [_clean(text, name) for text in written or [""]]
    best = next((title for title in titles if title.text), titles[0])
    return best._replace(
        says_adr=any(title.says_adr for title in titles),
        is_placeholder=not best.text and any(title.is_placeholder for title in titles),
    )


def _is_section(heading: Element) -> bool:
    role = role_of(flat_text(heading.text).partition(":")[0])
    return not heading.is_title and (bool(heading.role) or role in ("status", "date"))


def _clean(written: str, name: FileName) -> Title:
    text = re.sub(r" ?\{#[\w-]+\}$", "", flat_text(written)[:300])
    says_adr = bool(_PREFIXES[0].match(text) or _PREFIXES[1].match(text))
    text, tag = _split_tag(text)
    text, number = _split_number(text, name)
    text, later_tag = _split_tag(re.sub(r"(?i)^title: | \(adr[- ]?\d+\)$", "", text))
    is_placeholder = bool(_PLACEHOLDER.fullmatch(text.rpartition(": ")[2]))
    if is_placeholder:
        text = ""
    return Title(text, number, tag or later_tag, says_adr, is_placeholder)


def _split_number(text: str, name: FileName) -> tuple[str, int | None]:
    """Return the title without prefixes such as "ADR 7:", and the first number in them."""
    number = None
    for prefix in (*_PREFIXES, _PREFIXES[0]):  # the first again, for "7. ADR-7: …"
        if found := prefix.match(text):
            text = text[found.end() :]
            digits = found.groupdict().get("number")
            if digits and number is None:
                number = int(digits)
    # Any other prefix must repeat the file's number: "12 Factor apps" may be the title itself.
    own = re.match(rf"(?:[A-Z]{{1,6}}[-_ ]?)?#?(\d{{1,8}})(?: ?{_MARK} ?| )", text)
    if own and number is None and name.number and int(own[1]) == int(name.number):
        text = text[own.end() :]
    return text, number


def _split_tag(text: str) -> tuple[str, str]:
    """Return the title without a status tag such as "[Superseded]", and that tag."""
    if found := _TAG.search(text):
        tag = found[1] or found[2] or found[3]
        if opening_status(tag) and (" " not in tag or " by " in tag):
            return text[: found.start()] + text[found.end() :], tag
    return text, ""
