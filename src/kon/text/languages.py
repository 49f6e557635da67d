"""Tell code from comments and strings in a source file, by the file's name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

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
    """Patterns for a family of languages, and the endings of their files."""

    name: str
    endings: str
    comment: str
    string: str = _QUOTED
    long_string: str = _NOTHING  # may run over several lines, and its spaces don't count
    has_docstrings: bool = False


DOCUMENT = Language("document", "md markdown mdx rst txt adoc org tex", _MARKUP, _NOTHING)
PYTHON = Language(
    "python", "py pyx bzl", "#.*", long_string=f"r?(?:{_TRIPLE})", has_docstrings=True
)
SCRIPT = Language("script", "", _HASH)  # shell, Ruby, YAML, TOML, Makefile, and all the rest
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
    Language("markup", "html htm xml svg vue svelte", rf"{_MARKUP}|(?<!\S)//.*", _NOTHING),
)
_BY_ENDING = {ending: each for each in _LANGUAGES for ending in each.endings.split()}
_WITH_IMPORTS = ("python", "javascript", "go", "c")
_IMPORT = re.compile(r"(?:import|from \S+ import|#include) [^;]*;?")
_DOCUMENT_NAMES = ("readme", "license", "changelog", "notice", "authors")

# Stands for a space inside a string, which a formatter may not change.
SPACE = "␣"


def language_of(path: str) -> Language:
    """The family of languages that a file is written in."""
    ending = path.rpartition("/")[2].rpartition(".")[2].lower()
    if ending in _DOCUMENT_NAMES:
        return DOCUMENT
    return _BY_ENDING.get(ending, SCRIPT)


def is_import(path: str, line: str) -> bool:
    """Whether a line without its comment is surely an import, and nothing else."""
    return language_of(path).name in _WITH_IMPORTS and bool(_IMPORT.fullmatch(line.strip()))


def without_comments(path: str, lines: Sequence[str]) -> list[str]:
    """The same number of lines, less comments and docstrings, with `SPACE` inside strings."""
    language = language_of(path)
    text = "\n".join(lines)
    pattern = f"(?P<long>{language.long_string})|(?P<string>{language.string})|{language.comment}"

    def replace(match: re.Match[str]) -> str:
        if match["string"]:
            return match[0].replace(" ", SPACE)
        if match["long"] and not (language.has_docstrings and _is_statement(match)):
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
    return not line_before.partition("#")[0].rstrip().endswith(("(", "[", "{", ",", "\\", "+"))
