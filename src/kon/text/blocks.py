"""Split code into functions and other statements, spelt so that two versions can be compared."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from kon.text.code import (
    CLOSING,
    DOCUMENT,
    PYTHON,
    SCRIPT,
    STATEMENTS,
    TABLE,
    Tokens,
    indent,
    language_of,
    name_of,
    tokenize,
)
from kon.text.quotes import Place

# One spelling for what means the same. The patterns also read a pin's tokens, which are spaced.

_NUMBER = (
    r'("[^"\s]*")|(?=\d)(?<![\w.])(0[xXoObB][\da-fA-F_]+|0[0-7_]+'
    r"|\d[\d_]*(?: ?\. ?\d[\d_]*)?(?:[eE] ?[-+]? ?\d+)?)(?!\w| ?\. ?\d)"
)
# What stands between brackets, up to a comma. Brackets in it may be four deep.
_INNER = r"(?:[^()\[\]{}]|[(\[{]" * 4 + r"[^()\[\]{}]*" + r"[)\]}])*+" * 4
_ENCLOSED = rf"[(\[{{]{_INNER}[)\]}}]"
_HINT = (
    r"(?m)^([ \t]*+(?!else\b|try\b|finally\b|except\b|default\b)"
    r"(?:(?:let|mut|const|static|var|val|export|pub(?: ?\( ?\w+ ?\))?) +)*\w+(?: ?\. ?\w+)*) ?:"
    rf"(?! ?[:=])(?:[^=\n()\[\]{{}}]|(?!{{){_ENCLOSED})+?(?<![<>!+*/|-])=(?! ?[=>])"
)
_GO_HINT = r"(?m)^(\s*)(?:var|const) (\w+) [^=\n,]*="
_SIGNATURE = (
    rf"\b((?:def|function) +\w+ *\()({_INNER}\))"
    rf"(?: *- ?>(?:[^:(\[]|{_ENCLOSED})+|:[^:{{\n]+(?={{))?"
)
_PARAMETER_HINT = rf"(=(?:[^,()\[\]{{}}]|{_ENCLOSED})*)|:(?:[^,=()\[\]{{}}]|{_ENCLOSED})*"
_FAR_RIGHT = "\n" + " " * 99


@lru_cache
def is_data(path: str) -> bool:
    """Whether a file holds keys or prose, in which no word is a name that could be another."""
    return language_of(path) is DOCUMENT or bool(re.search(r"\.(ya?ml|json|toml|ini|cfg)$", path))


def plainly(path: str, lines: Sequence[str]) -> list[str]:
    """The lines of `without_comments`, with no type hints and with one spelling of each number."""
    text = "\n".join(lines)
    if not is_data(path):
        # A long string may begin at the margin, and would seem to end its function.
        long_string = language_of(path).long_string
        text = re.sub(long_string, lambda it: it[0].replace("\n", _FAR_RIGHT), text)
    parts = re.split(r"\n\n(?=\w)", text)  # two versions of a file share most of these
    return "\n\n".join(_plain_part(path, part) for part in parts).split("\n")


@lru_cache(4096)
def _plain_part(path: str, text: str) -> str:
    language = language_of(path)
    if not is_data(path):
        text = re.sub(_SIGNATURE, _without_hints, text)
        if language.name == "go":
            text = re.sub(_GO_HINT, r"\1\2 :=", text)
        elif language is not SCRIPT:
            text = re.sub(_HINT, lambda it: _in_place_of(it, f"{it[1]} ="), text)
    return re.sub(_NUMBER, _plain_number, text)


def _without_hints(signature: re.Match[str]) -> str:
    bare = re.sub(_PARAMETER_HINT, lambda it: _in_place_of(it, it[1] or ""), signature[2])
    return _in_place_of(signature, signature[1] + bare)


def _in_place_of(match: re.Match[str], text: str) -> str:
    """A replacement that keeps the lines below at their numbers."""
    return text + _FAR_RIGHT * (match[0].count("\n") - text.count("\n"))


def _plain_number(match: re.Match[str]) -> str:
    digits = (match[2] or "").replace(" ", "").replace("_", "")
    try:
        return str(int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0))
    except ValueError:
        is_fraction = re.fullmatch(r"\d+(\.\d+)?([eE][-+]?\d+)?", digits)
        return f"{float(digits):.16g}" if is_fraction else match[0]


# Blocks are told by their indentation, as definitions are.

_CONTAINER = (
    r"(?:[a-z]+(?:\(\w+\))? )*(?:class|impl|mod|module|defmodule|trait|struct|enum|interface"
    r"|namespace|object)\b[^(=]*(?:[:{(].*)?$|(?:if|elif|else|try|except|describe|context)\b"
    r"|(?:const|var|type) \($|type \w.* (?:struct|interface) \{$"
)
_DIRECTIVE = r"# *(if|el|endif)"
_SETTING = r"#define +(\w+)|`.*|([\w$-]+)['\"]? *(?::(?!:)|=)|(\w+)"
# The parts of a function that give names to its variables, after its parameters.
_BINDING = (
    r"(?m)^[\w \t,()]+?(?= =[^=])|[\w, ]+:=|\b(?:let|var|const|val) [^=;\n]+|\bfor [^:\n]+? in\b"
    r"|\b(?:as|def|fn|function) \w+|\blambda [^:\n]*|\bfunc(?:tion)? ?\([^)]*|\|[a-z_\d, &()]+\|"
    r"|[( ][a-z][\w, ]*\)* =>"
)
_VALUE = rf"(?:[^,;\n()\[\]{{}}]|{_ENCLOSED})*"
_FIELD = rf"(?m)(?:\.(?=\w+ *=[^=])|(?:^|(?<=[{{,]))[ \t]*+(?=\w+:(?!:) *\S))((\w+){_VALUE})"
_IMPORT = r"(?:import|from|(?:pub\S* )?use) "
_TEST = r"(?i:(?:^|[/_.])(?:tests?|specs?|examples?|bench(?:es|marks)?|conftest)[/_.])|Tests?\."
_KEYWORDS = (
    "True False None true false null nil undefined self this super _ and or not in is if elif else "
    "for while return break continue pass raise throw yield await async del assert defer go "
    "try except finally catch with as import from let mut var const static pub def fn func class"
)
KEYWORDS = set(_KEYWORDS.split())


@dataclass(unsafe_hash=True)
class Block:
    """A function, or a statement that is in none, such as a constant, a field or a key."""

    path: str
    first: int
    around: tuple[str, ...] = ()  # the first lines of what encloses it: a class, a key, an `#if`
    head: str = ""  # the line that names it
    last: int = 0
    lines: tuple[str, ...] = ()

    @cached_property
    def name(self) -> str:
        """What other code calls it. For a constructor, that is its class."""
        name = _name(self.head)
        if name in ("__init__", "constructor") and self.around:
            return _name(self.around[-1])
        return name

    @cached_property
    def full_name(self) -> tuple[str, ...]:
        return tuple(_name(line) for line in (*self.around, self.head) if line.lstrip()[:1] != "#")

    @cached_property
    def owner(self) -> str:
        """The name of its class, if it has one."""
        return "".join(self.full_name[-2:-1]) if self.around else ""

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def names(self) -> set[str]:
        return names_in(self.text)

    @cached_property
    def is_test(self) -> bool:
        return bool(re.search(_TEST, "/".join([self.path, *self.full_name])))

    @cached_property
    def fields(self) -> set[tuple[str, str]]:
        """Each attribute or field that it sets, with the code that does so."""
        return {(name, _squeezed(code)) for code, name in re.findall(_FIELD, self.text)}

    @cached_property
    def variables(self) -> set[str]:
        """The names of its own parameters and variables."""
        signature = re.match(
            rf"[^=({{]*(?:(?=\(){_ENCLOSED}[ \w]*)+", self.text[self.text.find(self.head) :]
        )
        if not signature or self.head.startswith("class "):
            return set()
        # What a call passes, or a condition tests, is no parameter.
        has_body = self.text.endswith("}") and not re.match(rf"(?:{STATEMENTS})\b", self.head)
        parameters = re.sub(r"=[^,]*", "", signature[0]) if has_body or name_of(self.head) else ""
        return names_in(" ".join([parameters, *re.findall(_BINDING, self.text)])) - {self.name}

    @cached_property
    def tokens(self) -> Tokens:
        """Those of it and what encloses it, with a mark wherever indentation has a meaning."""
        lines = [*self.around, *self.lines]
        if language_of(self.path) in (PYTHON, SCRIPT):
            opened: list[int] = []
            for index, line in enumerate(lines):
                while line.strip() and opened and opened[-1] >= indent(line):
                    opened.pop()
                    lines[index] = f"« {lines[index]}"
                if line.rstrip().endswith(":"):
                    opened.append(indent(line))
        texts, numbers = tokenize(lines)
        return Tokens(texts, [self.first + max(0, n - len(self.around) - 1) for n in numbers])

    @cached_property
    def spelling(self) -> tuple[str, ...]:
        return tuple(self.tokens.texts)

    def part(self, place: Place) -> str:
        """The code of some of its lines."""
        return "\n".join(self.lines[place.first - self.first : place.last + 1 - self.first])

    def depends_on(self, place: Place) -> set[str]:
        """The names from outside that some of its lines use, directly or through a variable."""
        code = self._context(place.first, self.part(place))
        return names_in(code) - self.variables | set(re.findall(r"\.(\w+)", code))

    def fields_from(self, name: str) -> set[tuple[str, str]]:
        """The fields that it sets from a name, directly or through a variable."""
        fields = self.fields if name in self.names else ()
        return {it for it in fields if name in names_in(self._context(self.first, it[1]))}

    def origin(self, name: str) -> set[str]:
        """If it imports a name, the words that say from where. Its other names do not count."""
        item = re.match(_IMPORT, self.head) and re.search(rf"[^,\n{{]*\b{name}\b[^,\n]*", self.text)
        parts = [item[0], *re.findall(r"from \S+|use \S+\{", self.text)] if item else ()
        return set(re.findall(r"\w+", " ".join(parts))) - KEYWORDS

    def calls(self, name: str) -> set[str]:
        """Each use of a name, with what is passed to it, where that comes from, and when."""
        return {
            _squeezed(self._context(self.first + self.text.count("\n", 0, it.start()), it[0]))
            for it in re.finditer(rf"\b{re.escape(name)}\b(?:(?=\(){_ENCLOSED})?", self.text)
        }

    def _context(self, number: int, code: str) -> str:
        """Some code of a line, the conditions above it, and the values or defaults of its names."""
        least = 0
        for line in reversed(self.lines[: number + 1 - self.first]):
            if line.strip() and indent(self.lines[0]) < indent(line) < (least or len(line)):
                code += f"\n{line}" if least else ""
                least = indent(line)
        names = names_in(code)
        values = re.findall(rf"(?<![\w.])((\w+) *:?=(?!=){_VALUE})", self.text)
        return "\n".join([code, *(value for value, name in values if name in names)])


def find_blocks(path: str, lines: Sequence[str]) -> list[Block]:
    """Every line of code is in one block. Pass the lines of `plainly`."""
    blocks: list[Block] = []
    around: list[str] = []
    directives: list[str] = []
    margin = -1  # that of the last block, while more may be added to it
    has_keys = is_data(path)
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if not text:
            continue
        depth = indent(line)
        if text[0] == "#" and (directive := re.match(_DIRECTIVE, text)):
            if directive[1] != "if":
                del directives[-1:]
            directives += [text] * (directive[1] != "endif")
            continue
        if has_keys and re.match(TABLE, line):
            directives = [line]
        is_decorated = depth == margin and blocks[-1].head.startswith(("@", "#["))
        is_label = path.endswith((".go", ".c", ".cc", ".cpp")) and re.fullmatch(r"\w+:", text)
        opens_body = text in ("{", "where") and not has_keys
        if (
            0 <= margin < depth
            or (depth == margin and re.match(CLOSING, text))
            or ((is_label or opens_body) and blocks)
        ):
            blocks[-1].last = number
            continue
        if is_decorated:
            blocks[-1].head = text
        else:
            around = [each for each in around if indent(each) < depth]
            blocks.append(Block(path, number, (*directives, *around), text))
        blocks[-1].last, margin = number, depth
        if text.endswith((":", "{")) if has_keys else re.match(_CONTAINER, text):
            around += [it for it in lines[blocks[-1].first - 1 : number] if "#[cfg" in it] + [line]
            margin = -1
    for block in blocks:
        block.lines = tuple(lines[block.first - 1 : block.last])
    return blocks


def names_in(code: str) -> set[str]:
    """The words of some code, apart from its keywords, numbers and strings."""
    return set(re.findall(r"\"[^\"\s]*\"|'[^'\s]*'|\b([^\W\d]\w*)", code)) - KEYWORDS - {""}


def _squeezed(code: str) -> str:
    return " ".join(tokenize(code.split("\n")).texts)


@lru_cache(4096)
def _name(line: str) -> str:
    found = (it[n] for n in range(3) for it in re.findall(_SETTING, line[:300]) if it[n])
    return name_of(line.strip()) or next(found, "")
