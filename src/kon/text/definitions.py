"""Find the functions, classes and sections of a file, in any common language.

A definition is told by its first line, and lasts as long as the lines below are indented further.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kon.text.languages import DOCUMENT, language_of

_KEYWORDS = (
    "def|defp|defmodule|class|function|func|fn|fun|sub|struct|enum|union|interface|trait|impl"
    "|module|mod|namespace|object|record|type|message|service"
)
_STATEMENTS = (
    "if|elif|else|for|foreach|while|do|switch|match|case|catch|except|with|return|await|yield"
    "|throw|raise|assert|new|not|and|or|in|using|lock|synchronized|defer|go|from|import|try"
)
_OPENINGS = (
    # def price(, pub fn price(, func (s *Shop) Price(, impl<T> Display for Price
    rf"(?:[a-z]+(?:\(\w+\))? ){{0,4}}(?:{_KEYWORDS})(?:<[^>]*>|\*)? +(?:\([^()]*\) *)?"
    r"(?:[\w:<>]+ for |self\.)?([\w$]+)",
    # const price = (sku) => {, price: async function
    r"(?:[a-z]+ ){0,3}([\w$.]+) *[=:] *(?:async +)?(?:function\b|(?:\([^()]*\)|\w+)[^=()]*=>)",
    # public int price(String sku) {, and a method with no type: price(sku) {
    r"(?:[\w$<>\[\],.?*&:]+ +){1,8}[*&]*([\w$:~]+) *\([^;]*$",
    r"([\w$:~]+) *\([^;()]*\)(?::[^;=]+)? *\{$",
    # test("keeps prices", () => {
    r"(?:describe|context|it|test)[( ]+['\"]([^'\"]+)",
)
_OPENING = re.compile(rf"(?!(?:{_STATEMENTS})\b)(?:{'|'.join(_OPENINGS)})")
_CONSTANT = re.compile(r"(?:[a-z]+ ){0,3}([\w$.-]+) *(?::[^=]*)?=(?!=)")
_KEY = re.compile(r"['\"]?([\w$./@-]+)['\"]? *:")
_HEADING = re.compile(r"#{1,6} +(.+)")
_TABLE = re.compile(r"\[+([^\]]+)\]+$")
_CLOSING = re.compile(r"[)\]}>{]|(?:end|where)\b")
_WIDEST = 300


class Definition(NamedTuple):
    """A named range of lines, counted from 1."""

    name: str  # with the names of those around it: `Shop.price`
    first: int
    last: int
    depth: int = 0  # how many definitions it lies in


def find_definitions(path: str, lines: Sequence[str]) -> list[Definition]:
    """Every definition in the order of its first line. Pass the lines of `without_comments`."""
    if language_of(path) is DOCUMENT:
        return _sections(_HEADING, lines)
    if path.endswith((".toml", ".ini", ".cfg")):
        return _sections(_TABLE, lines)
    is_data = path.endswith((".yaml", ".yml", ".json"))
    found: list[Definition] = []
    around: list[tuple[int, int]] = []  # each open definition's indent, and its place in `found`
    last_line = 0

    def close(indent: int) -> None:
        while around and around[-1][0] >= indent:
            place = around.pop()[1]
            found[place] = found[place]._replace(last=last_line)

    for number, line in enumerate(lines, 1):
        text = line.strip()
        if not text:
            continue
        indent = len(line) - len(line.lstrip())
        if _CLOSING.match(text):
            close(indent + 1)
        elif not text.startswith("#"):
            close(indent)
            if name := _name(text[:_WIDEST], is_data, at_top=not indent):
                if around:
                    name = f"{found[around[-1][1]].name}.{name}"
                found.append(Definition(name, number, number, len(around)))
                around.append((indent, len(found) - 1))
        last_line = number
    close(0)
    return found


def _name(text: str, is_data: bool, at_top: bool) -> str:
    """The name that a line defines, or nothing."""
    if is_data:
        match = _KEY.match(text)
    else:
        match = _OPENING.match(text)
        if at_top and not match:
            match = _CONSTANT.match(text)
    if not match:
        return ""
    return next(filter(None, match.groups()))


def _sections(heading: re.Pattern[str], lines: Sequence[str]) -> list[Definition]:
    """Each heading, with the lines up to the next."""
    starts = [
        (number, match[1].strip())
        for number, line in enumerate(lines, 1)
        if (match := heading.match(line.rstrip()))
    ]
    ends = [number - 1 for number, _ in starts[1:]] + [len(lines)]
    return [
        Definition(name, first, last) for (first, name), last in zip(starts, ends, strict=False)
    ]
