"""Reading source code in any common language: its comments, tokens and definitions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

# Tell code from comments and strings in a source file, by the file's name.

_DOUBLE = r'"(?:[^"\\\n]|\\.)*"'
_SINGLE = r"'(?:[^'\\\n]|\\.)*'"
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'"
_TRIPLE = r'"""(?:[^\\]|\\[\s\S])*?"""' + r"|'''(?:[^\\]|\\[\s\S])*?'''"
_BACKTICKS = r"`(?:[^`\\]|\\[\s\S])*`"
_JS_REGEX = r"(?:(?<=[(=,:])|(?<=[(=,:] ))/(?![/*])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.)*\])+/"
_QUOTED = f"{_DOUBLE}|{_SINGLE}"
_BLOCK = r"/\*[\s\S]*?\*/"
_SLASHES = rf"(?<![:\\])//.*|{_BLOCK}"
_HASH = r"(?<!\S)#.*"
_MARKUP = r"<!--[\s\S]*?-->"
_NOTHING = "(?!)"


class Language(NamedTuple):
    """Patterns for a family of languages, and the endings or bare names of their files."""

    name: str
    endings: str
    comment: str
    string: str = _QUOTED
    long_string: str = _NOTHING  # may run over several lines, and its spaces don't count


DOCUMENT = Language(
    "document",
    "md markdown mdx rst txt adoc org tex readme license changelog notice authors",
    _MARKUP,
    _NOTHING,
)
PYTHON = Language("python", "py pyx bzl", "#.*", long_string=f"r?(?:{_TRIPLE})")
# Shell, Ruby, PowerShell, YAML, TOML, Makefile, and all the rest.
SCRIPT = Language("script", "", rf"(?m:^=begin\b[\s\S]*?^=end\b.*)|(?<!\S)<#[\s\S]*?#>|{_HASH}")
_LANGUAGES = (
    DOCUMENT,
    PYTHON,
    PYTHON._replace(name="python stub", endings="pyi"),
    Language(
        "javascript",
        "js jsx mjs cjs ts tsx mts cts json jsonc json5",
        _SLASHES,
        long_string=f"{_BACKTICKS}|{_JS_REGEX}",
    ),
    Language(
        "c",
        "c h cc cpp cxx hh hpp m mm cs java kt kts scala swift rs zig proto sol",
        _SLASHES,
        f"{_DOUBLE}|{_CHARACTER}",
        _TRIPLE,
    ),
    Language("go", "go", _SLASHES, long_string="`[^`]*`"),
    Language("braces", "css scss less dart groovy gradle", _SLASHES, long_string=_TRIPLE),
    Language("php", "php tf hcl nix", rf"{_SLASHES}|(?<!\S)#(?!\[).*"),
    Language("sql", "sql lua hs elm", rf"--\[\[[\s\S]*?\]\]|--.*|{_BLOCK}"),
    Language("lisp", "clj cljs edn el lisp scm", ";.*", _DOUBLE),
    Language("ini", "ini cfg", r"(?<!\S)[#;].*"),
    Language("erlang", "erl hrl", "%.*"),
    Language(
        "markup", "html htm xml svg vue svelte", rf"{_MARKUP}|(?<!\S)(?:{_SLASHES})", _NOTHING
    ),
)
_BY_ENDING = {ending: each for each in _LANGUAGES for ending in each.endings.split()}

# Stands for a space inside a string, which a formatter may not change.
SPACE = "␣"


def language_of(path: str) -> Language:
    """The family of languages that a file is written in."""
    return _BY_ENDING.get(path.replace("/", ".").rpartition(".")[2].lower(), SCRIPT)


def without_comments(path: str, lines: Sequence[str]) -> list[str]:
    """The same number of lines, less comments and docstrings, with `SPACE` inside strings."""
    language = language_of(path)
    text = "\n".join(lines)
    pattern = f"(?P<long>{language.long_string})|(?P<string>{language.string})|{language.comment}"
    pattern = rf"(?=r?[^\w\s.,()])(?:{pattern})"  # most characters can begin none of them

    def replace(match: re.Match[str]) -> str:
        if match["string"]:
            return match[0].replace(" ", SPACE)
        if match["long"] and not (language.name.startswith("python") and _is_statement(match)):
            return match[0]
        return " " + "\n" * match[0].count("\n")

    return re.sub(pattern, replace, text).split("\n")[: len(lines)]


def _is_statement(string: re.Match[str]) -> bool:
    """Whether a string stands alone, as a docstring does, or code that is quoted out."""
    text = string.string
    line_start = text.rfind("\n", 0, string.start()) + 1
    if text[line_start : string.start()].strip():
        return False
    line_before = text[max(line_start - 200, 0) : line_start].rstrip().rpartition("\n")[2]
    return not re.match(r"[^#]*[(\[{,\\+]\s*(?:#|$)", line_before)


# Split code into words and signs, so that it reads the same before and after a formatter.
#
# Pins store these tokens, so a change here must still find the pins that are on record.

_TOKEN = re.compile(r'"[^"\s]*"|\w+|[^\s;]')
_SIGNS = set("([{,|)]}")

# Parentheses between one of the first and one of the second enclose a whole expression.
_OPENERS = (
    "= ( [ { , : ? return if elif while in for import assert with yield raise throw del else lambda"
)
_BEFORE_WHOLE = set(_OPENERS.split())
_AFTER_WHOLE = {*")]}:,=", "in", "for", "if"}
OPERATORS = {*".+-*/%&|^?<>", "and", "or"}  # these go on with the expression before them


class Tokens(NamedTuple):
    """A file's tokens, and the line that each is on."""

    texts: list[str]
    lines: list[int]

    def at(self, index: int) -> str:
        """A token, or nothing beyond either end."""
        return self.texts[index] if 0 <= index < len(self.texts) else ""

    def starts_line(self, index: int) -> bool:
        """Whether a token is the first on its line. The end of the file counts as one."""
        return not 0 < index < len(self.lines) or self.lines[index - 1] != self.lines[index]


def tokenize(lines: Sequence[str]) -> Tokens:
    """Drop spaces, semicolons, trailing commas and idle parentheses; make quote marks alike."""
    tokens = Tokens([], [])
    for number, line in enumerate(lines, 1):
        line = line.replace("'", '"').replace('\\"', '"')
        found = _TOKEN.findall(line.rstrip().removesuffix("\\"))
        tokens.texts.extend(found)
        tokens.lines.extend([number] * len(found))
    idle = _idle_tokens(tokens)
    kept = [index not in idle for index in range(len(tokens.texts))]
    return Tokens(list(compress(tokens.texts, kept)), list(compress(tokens.lines, kept)))


def _idle_tokens(tokens: Tokens) -> set[int]:
    """The commas and parentheses that a formatter adds or removes as it wraps a line."""
    idle = set()
    opened: list[tuple[int, list[int]]] = []  # each open bracket, and the commas directly in it
    for index, text in enumerate(tokens.texts):
        if text not in _SIGNS:
            continue
        if text in "([{":
            opened.append((index, []))
        elif (text == "," and tokens.at(index + 1) == ">") or (
            text == "|" and tokens.starts_line(index) and tokens.at(index - 1) in "=:(<"
        ):
            idle.add(index)
        elif text == "," and opened:
            opened[-1][1].append(index)
        elif text in ")]}" and opened:
            start, commas = opened.pop()
            before = tokens.at(start - 1)
            is_group = tokens.at(start) == "(" and before in _BEFORE_WHOLE and before != "import"
            is_tuple_of_one = is_group and len(commas) == 1 and tokens.at(index + 1) != "="
            if commas[-1:] == [index - 1] and not is_tuple_of_one:
                idle.add(index - 1)
            if text == ")" and _encloses_whole(tokens, start, index, bool(commas)):
                idle.update((start, index))
    return idle


def _encloses_whole(tokens: Tokens, start: int, end: int, has_commas: bool) -> bool:
    """Whether a pair of parentheses could go without changing what the code means."""
    before, after = tokens.at(start - 1), tokens.at(end + 1)
    if end == start + 1:
        return False
    if after == "=" and tokens.at(end + 2) == ">":  # the parameter of an arrow function
        return end == start + 2
    if has_commas and before in set("([{,:"):
        return False
    opens_body = after == "{" or (after.isidentifier() and after not in ("and", "or", "is", "not"))
    if before in ("if", "while", "for") and opens_body:
        return True  # whether the body is on the same line or the next
    follows_arrow = before == ">" and tokens.at(start - 2) in ("=", "-")
    is_wrapping = tokens.starts_line(start + 1) and tokens.at(start + 1) == "<"  # around JSX
    if before not in _BEFORE_WHOLE and not follows_arrow and not is_wrapping:
        return False
    ends_statement = tokens.starts_line(end + 1) and after not in OPERATORS
    return after in _AFTER_WHOLE or ends_statement


# Find the functions, classes and sections of a file, in any common language.
#
# A definition is told by its first line, and lasts as long as the lines below are indented further.

_KEYWORDS = (
    "def|defp|defmodule|class|function|func|fn|fun|sub|struct|enum|union|interface|trait|impl"
    "|module|mod|namespace|object|record|type|message|service"
)
STATEMENTS = (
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
_OPENING = rf"(?!(?:{STATEMENTS})\b)(?:{'|'.join(_OPENINGS)})"
_CONSTANT = r"(?:[a-z]+ ){0,3}([\w$.-]+) *(?::[^=]*)?=(?!=)"
_KEY = r"['\"]?([\w$./@-]+)['\"]? *:"
_HEADING = r"#{1,6} +(.+)"
TABLE = r"\[+([^\]]+)\]+\s*$"
CLOSING = r"[)\]}>{]|(?:end|where)\b"
_WIDEST = 300


@dataclass
class Definition:
    """A named range of lines, counted from 1."""

    name: str  # with the names of those around it: `Shop.price`
    first: int
    last: int
    depth: int = 0  # how many definitions it lies in
    margin: int = 0  # the indent of its first line


def find_definitions(path: str, lines: Sequence[str]) -> list[Definition]:
    """Every definition in the order of its first line. Pass the lines of `without_comments`."""
    if language_of(path) is DOCUMENT:
        return _sections(_HEADING, lines)
    if re.search(r"\.(toml|ini|cfg)$", path):
        return _sections(TABLE, lines)
    has_keys = re.search(r"\.(ya?ml|json)$", path)
    found: list[Definition] = []
    around: list[Definition] = []
    for number, line in enumerate(lines, 1):
        text, margin = line.strip(), indent(line)
        if re.match(CLOSING, text):
            around = [each for each in around if each.margin <= margin]
        elif text and text[0] != "#":
            around = [each for each in around if each.margin < margin]
            name = name_of(text, _KEY if has_keys else _OPENING)
            if not (name or margin or has_keys):
                name = name_of(text, _CONSTANT)
            if name:
                full_name = f"{around[-1].name}.{name}" if around else name
                around.append(Definition(full_name, number, number, len(around), margin))
                found.append(around[-1])
        for each in around if text else ():
            each.last = number
    return found


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def name_of(text: str, pattern: str = _OPENING) -> str:
    """The name that a line defines, or nothing."""
    match = re.match(pattern, text[:_WIDEST])
    return next(filter(None, match.groups())) if match else ""


def _sections(heading: str, lines: Sequence[str]) -> list[Definition]:
    """Each heading, with the lines up to the next."""
    found: list[Definition] = []
    for number, line in enumerate(lines, 1):
        if name := name_of(line.rstrip(), heading):
            found.append(Definition(name.strip(), number, number))
        elif found:
            found[-1].last = number
    return found
