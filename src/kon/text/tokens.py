"""Split code into words and signs, so that it reads the same before and after a formatter.

Pins store these tokens, so a change here must still find the pins that are on record.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

_TOKEN = re.compile(r'"[^"\s]*"|\w+|[^\s;]')
_CLOSERS = frozenset(")]}")
_SIGNS = frozenset("([{,|") | _CLOSERS

# Parentheses between one of the first and one of the second enclose a whole expression.
_BEFORE_WHOLE = frozenset(
    {"=", "(", "[", "{", ",", ":", "?", "return", "if", "elif", "while", "in", "for"}
    | {"import", "assert", "with", "yield", "raise", "throw", "del", "else", "lambda"}
)
_AFTER_WHOLE = _CLOSERS | {":", ",", "=", "in", "for", "if"}
_CONTINUING = frozenset(".+-*/%&|^?<>") | {"and", "or"}


class Tokens(NamedTuple):
    """A file's tokens, and the line that each is on."""

    texts: list[str]
    lines: list[int]

    def at(self, index: int) -> str:
        """A token, or nothing beyond either end."""
        if 0 <= index < len(self.texts):
            return self.texts[index]
        return ""

    def starts_line(self, index: int) -> bool:
        """Whether a token is the first on its line. The end of the file counts as one."""
        return not 0 < index < len(self.lines) or self.lines[index - 1] != self.lines[index]

    def continues(self, index: int) -> bool:
        """Whether a token is an operator, which goes on with the expression before it."""
        return self.at(index) in _CONTINUING


def tokenize(lines: Sequence[str]) -> Tokens:
    """Drop spaces, semicolons, trailing commas and idle parentheses; make quote marks alike."""
    tokens = Tokens([], [])
    for number, line in enumerate(lines, 1):
        line = line.replace("'", '"').replace('\\"', '"')
        found = _TOKEN.findall(line.rstrip().removesuffix("\\"))
        tokens.texts.extend(found)
        tokens.lines.extend([number] * len(found))
    idle = _idle_tokens(tokens)
    if not idle:
        return tokens
    kept = [index for index in range(len(tokens.texts)) if index not in idle]
    return Tokens([tokens.texts[i] for i in kept], [tokens.lines[i] for i in kept])


def _idle_tokens(tokens: Tokens) -> set[int]:
    """The commas and parentheses that a formatter adds or removes as it wraps a line."""
    idle = set()
    opened: list[tuple[int, list[int]]] = []  # each open bracket, and the commas directly in it
    for index, text in enumerate(tokens.texts):
        if text not in _SIGNS:
            continue
        if text in "([{":
            opened.append((index, []))
        elif text == "," and tokens.at(index + 1) == ">":
            idle.add(index)
        elif text == "," and opened:
            opened[-1][1].append(index)
        elif text == "|" and tokens.starts_line(index) and tokens.at(index - 1) in "=:(<":
            idle.add(index)
        elif text in _CLOSERS and opened:
            start, commas = opened.pop()
            if commas[-1:] == [index - 1] and not _is_tuple_of_one(tokens, start, commas):
                idle.add(index - 1)
            if text == ")" and _encloses_whole(tokens, start, index, bool(commas)):
                idle.update((start, index))
    return idle


def _is_tuple_of_one(tokens: Tokens, start: int, commas: list[int]) -> bool:
    before = tokens.at(start - 1)
    is_group = tokens.at(start) == "(" and before in _BEFORE_WHOLE and before != "import"
    return is_group and len(commas) == 1 and tokens.at(commas[0] + 2) != "="


def _encloses_whole(tokens: Tokens, start: int, end: int, has_commas: bool) -> bool:
    """Whether a pair of parentheses could go without changing what the code means."""
    before, after = tokens.at(start - 1), tokens.at(end + 1)
    if end == start + 1:
        return False
    if after == "=" and tokens.at(end + 2) == ">":  # the parameter of an arrow function
        return end == start + 2
    if has_commas and before in ("(", "[", "{", ",", ":"):
        return False
    if before in ("if", "while", "for") and _opens_body(after):
        return True  # whether the body is on the same line or the next
    follows_arrow = before == ">" and tokens.at(start - 2) in ("=", "-")
    is_wrapping = tokens.starts_line(start + 1) and tokens.at(start + 1) == "<"  # around JSX
    if before not in _BEFORE_WHOLE and not follows_arrow and not is_wrapping:
        return False
    ends_statement = tokens.starts_line(end + 1) and not tokens.continues(end + 1)
    return after in _AFTER_WHOLE or ends_statement


def _opens_body(token: str) -> bool:
    """Whether a token after a condition's parentheses starts what the condition guards."""
    return token == "{" or (token.isidentifier() and token not in ("and", "or", "is", "not"))
