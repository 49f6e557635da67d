"""The headings of turns and challenges, as kon writes them and as people type them."""

import re
import unicodedata
from functools import lru_cache

from kon.record.format import ALL_FORMATS, RAISING, TURN_KINDS, Kind
from kon.record.model import Turn
from kon.text import escape
from kon.text.markdown import Block, plain, plain_with_code

_LONGEST = 2_000  # all of a typed heading that is read
# The kinds whose heading is one word and a name, by that word.
_NAMED = {
    row.heading.removesuffix(" — {name}").lower(): kind
    for kind, row in TURN_KINDS.items()
    if "{number}" not in row.heading
}
# Punctuation between the parts of a heading.
_BREAK = r"[\s:.,;|/·•→\-‐-―−]"
# Decoration or a list number before its first word.
_LEAD = r"(?:[\W_]|\d{1,3}[.)]\s){0,40}?"
NUMBER_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER = rf"[\s#_-]{{0,4}}(\d{{1,6}}|(?a:{'|'.join(NUMBER_WORDS[1:10])}))(?![^\W_]|\.\d)"
_OPENS: dict[str, Kind] = {"round": "challenges", "plan v": "plan"}  # and any other, a review
# `Round 1 — Azusa challenges`
_NUMBERED = re.compile(rf"{_LEAD}(round|review|plan v){_NUMBER}(?: — |{_BREAK}*)(.*)", re.I)
# `Azusa challenges (round 1)`
_NUMBER_LAST = re.compile(rf"(.{{1,80}}?)[\s(:,\-‐-―−]{{1,5}}(round|review){_NUMBER}\W*", re.I)
# `Ruling — Architect`
_SIMPLE = re.compile(rf"{_LEAD}([a-z]+)(?: — | ?[:|·(\-‐-―−]+ ?| by |\W*$)(.*)", re.I)
_DECIDED = re.compile(r"\W*(accept|approve?|reject)(e?d)?(?![\w?]| (?!by |on |at )[^\W\d])", re.I)
# The word that says which side a turn is. Group 1 matches only for challenges.
_ROLE = re.compile(r"\b(?:(challenges)|responses)\b", re.IGNORECASE)
_OTHER_ROLE = re.compile(r"\b(?:(challenge)|response|responds|repl(?:y|ies)|answers)\b", re.I)
_ID = r"(?:([CF])[ #‐-]?|(challenge|finding) ?#?[CF]?)0*(\d{1,6})(?![^\W_]|\.\d)"
WRITTEN_CHALLENGE = re.compile(r"([CF][1-9][0-9]{0,5})(?:[:.]| [—–-]) (.*)")
_CHALLENGE = re.compile(rf"{_LEAD}(?:issue |objection )?{_ID}", re.IGNORECASE)
_SHORTCODE = re.compile(r":(?:[a-z][a-z0-9_-]{0,40}|[+-]1|100):", re.IGNORECASE)
_STRUCK = re.compile(r"</?(?:del|s|strike)>", re.IGNORECASE)
# `C1`, or a range such as `C1–C3`
_MENTION = re.compile(
    r"(?<![^\W_])([CF])[‐-]?0{0,4}(\d{1,6})"
    r"(?:(?:[-‐-―]|(?: ?[-‐-―] ?| to | through |\.\.)\1)(\d{1,6}))?(?![^\W_])",
    re.IGNORECASE,
)


def title_of(turn: Turn) -> str:
    """Return a turn's heading, as plain text."""
    return TURN_KINDS[turn.kind].heading.format(number=turn.number, name=turn.name)


@lru_cache(maxsize=64)  # most headings are the same in every record
def visible(inline: str) -> str:
    """Return inline markdown as plain text, with no invisible, emoji or full-width characters."""
    text = plain(_STRUCK.sub("~~", inline))
    if not text.isascii():
        text = text.translate({ord(char): _visible_char(char) for char in set(text)})
        text = unicodedata.normalize("NFKC", text)
    return " ".join(_SHORTCODE.sub(" ", text).split())


def label_of(block: Block) -> str:
    """Return the visible start of a heading, which is enough to tell what kind it is."""
    return visible(block.text[:200])


def _visible_char(char: str) -> str:
    if char == "\ufe0f" or unicodedata.category(char) == "Cf":  # invisible
        return ""
    if char == "ℹ" or unicodedata.category(char) == "So":  # an emoji
        return " "
    return char


@lru_cache(maxsize=64)  # most headings are the same in every record
def read_turn(inline: str, protocol: str, exact: bool) -> tuple[Kind, str, int] | None:
    """Return the kind, name and number of the turn that a heading opens, if it opens one.

    `exact` trusts the heading to be as kon wrote it.
    """
    text = plain_with_code(inline) if exact else visible(inline[:_LONGEST])
    row = ALL_FORMATS[protocol]
    if numbered := split_numbered(text):
        opener, rest, number = numbered
        if opener == "plan":
            return numbered
        if opener == "challenges" and row.round_kind:
            return row.round_kind, rest, number
        if role := read_role(rest, exact):
            raises, name = role
            return opener if raises else RAISING[opener], name, number
        return None
    match = _SIMPLE.fullmatch(text)
    if not match:
        return None
    word, name = match[1].lower(), match[2]
    if "(" in text[: match.start(2)]:
        name = name.replace(")", "", 1)
    if word == "plan" and row.plan_answers_findings and not exact:
        return "plan", name, 1
    kind = _NAMED.get(word)
    if kind == "decision":
        verdict = _DECIDED.match(name)
        if not verdict:  # `Decision: reject the queue` says nothing of the record's own status
            return None
        name = "rejected" if verdict[1].lower() == "reject" else "accepted"
    if kind and (exact or TURN_KINDS[kind].typed_in in (None, protocol)):
        return kind, name, 0
    return None


def split_numbered(text: str) -> tuple[Kind, str, int] | None:
    """Split a heading into the kind that its word opens, the other words, and the number."""
    if match := _NUMBERED.fullmatch(text):
        word, number, rest = match.groups()
    elif (match := _NUMBER_LAST.fullmatch(text)) and not _CHALLENGE.match(text):
        rest, word, number = match.groups()
        if not re.fullmatch(r"(?i).*(challenges|responses)", rest):
            return None
    else:
        return None
    return _OPENS.get(word.lower(), "review"), rest, read_number(number)


def read_number(number: str) -> int:
    """Return the value of some digits, or of one of `NUMBER_WORDS`."""
    return int(number) if number.isdecimal() else NUMBER_WORDS.index(number.lower())


def read_role(text: str, exact: bool = False) -> tuple[bool, str] | None:
    """Return whether a heading announces challenges (True) or responses (False), and whose."""
    roles = list(_ROLE.finditer(text))
    if exact and roles:
        return bool(roles[-1][1]), text[: roles[-1].start()].removesuffix(" ")
    others = list(_OTHER_ROLE.finditer(text))
    # `Mugi responds to the challenges` are responses; `Response Team challenges` are not.
    verbs = [each for each in others if text[each.end() :].lower().startswith(" to ")]
    candidates = roles[:1] + verbs[:1] or others[-1:]
    if not candidates:
        return None
    role = min(candidates, key=re.Match.start)
    name = (text[: role.start()] or text[role.end() :]).strip(" :-–—()")
    return bool(role[1]), re.sub(r"^(by|from) |['’]s$", "", name)


def read_challenge(inline: str) -> tuple[str, str] | None:
    """Return the ID that a heading or a paragraph starts with, and the title after it."""
    if written := WRITTEN_CHALLENGE.fullmatch(inline):
        return written[1], written[2]
    text = visible(inline[:_LONGEST])
    if not (match := _CHALLENGE.match(text)):
        return None
    letter = (match[1] or match[2][0]).upper()
    title = re.sub(rf"^[\])]?{_BREAK}*", "", text[match.end() :])
    return f"{letter}{int(match[3])}", escape.literal(title)


def mentioned(text: str) -> list[str]:
    """Return the IDs in a text, each once, with ranges such as C1–C3 spelled out."""
    ids = []
    for letter, first, last in _MENTION.findall(text):
        start, end = int(first), int(last or first)
        if not 0 < end - start < 100:
            end = start
        ids += [f"{letter.upper()}{number}" for number in range(start, end + 1)]
    return list(dict.fromkeys(ids))
