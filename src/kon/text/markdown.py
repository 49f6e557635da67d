"""Parsing markdown within limits, and reducing it to plain or comparable text."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from kon.errors import Refused
from kon.text.strings import one_line

# Limits on the parser's work. Unbounded, 5 MB can take it hours or gigabytes.

MAX_LINES = 500_000
MAX_TOKENS = 500_000
MAX_DEPTH = 60  # a quote is one level, and a list two
_READS_PER_LINE = 8


class OverLimit(Refused):
    """A text that is too intricate to read. `cause` names the limit."""

    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(f"This text cannot be read: {cause}.")
        self.cause, self.line = cause, line


class _LimitedTokens(list[Token]):
    """A list of tokens that refuses to grow past `MAX_TOKENS`."""

    def append(self, token: Token) -> None:
        if len(self) >= MAX_TOKENS:
            raise OverLimit(f"it is over the limit of {MAX_TOKENS:,} markdown elements")
        super().append(token)


def bounded(parser: MarkdownIt, *without: str) -> MarkdownIt:
    """Make a parser read only blocks, with tables and without the rules that are named.

    It raises `OverLimit` where it would run on, or silently drop the rest.
    """
    parser.enable("table").disable(["inline", *without])
    parser.options["maxNesting"] = MAX_DEPTH + 10
    parser.core.ruler.before("block", "allowance", _set_budget)
    everywhere = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("table", "spending", _spend_budget, {"alt": everywhere})
    return parser


def may_have_too_many_tokens(text: str) -> bool:
    """Whether a text could pass `MAX_TOKENS`. A table pads its rows, so pipes count per line."""
    return 4 * len(text) + 3 * text.count("\n") * text.count("|") > MAX_TOKENS


def _set_budget(state: StateCore) -> None:
    """Before parsing, work out how many times the text's lines may be read."""
    lines = state.src.count("\n")
    if lines > MAX_LINES:
        raise OverLimit(f"it is over the limit of {MAX_LINES:,} lines")
    state.env["reads"] = min(50_000 + _READS_PER_LINE * lines, 3 * MAX_LINES)
    if may_have_too_many_tokens(state.src):  # counting them slows the parser
        state.tokens = _LimitedTokens()


def _spend_budget(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Count one reading of a line. In some runs of quotes, each line is read many times."""
    state.env["reads"] -= 1
    if state.env["reads"] < 0 or state.level > MAX_DEPTH:
        raise OverLimit("its quotes or lists are over the limit of nesting", line + 1)
    return False


# Blocks, and what a reader sees of them

FULL = MarkdownIt("commonmark").enable("table")
BLOCKS = bounded(MarkdownIt("commonmark"), "text_join")
# What the text would be if it had no HTML and no link definitions, as it won't once escaped.
TEXT = bounded(MarkdownIt("commonmark", {"html": False}), "reference")
MAX_INLINE = 10_000  # the inline parser is quadratic, so it reads a longer paragraph in pieces

SHIELD_START = "<!-- prettier-ignore-start -->"
SHIELD_END = "<!-- prettier-ignore-end -->"
IGNORED_HTML = re.compile(r"\s*<(!--|pre\b|code\b)", re.IGNORECASE)
_SHIELD = re.compile(r"<!-- (prettier-ignore-(start|end)|markdownlint-disable(-file)?) -->\s*")
# Each alternative starts with a literal character, which lets `re` skip to the next one.
_MARKUP = re.compile(r"\\|`|\*|\]\(|<[\w/!?]|&[\w#]|_(?<![^\W_]_)")
_PIECE = re.compile(rf".{{1,{MAX_INLINE}}}(?:\s|\Z)|.{{{MAX_INLINE}}}", re.DOTALL)
_COMMENT = re.compile(r"(\\.|`[^`]*`)|<!--.*?(?:-->|\Z)", re.DOTALL)
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(?=[\w#\"'])(?:.*\n){1,150}?(?:\1|\.\.\.) *(?=\n|\Z)")
_FRONT_MATTER_WORD = re.compile(r"""\w+|[^\s,'"\\]""")  # formatters change quotes and commas
ARTICLES = frozenset(("a", "an", "the"))
_CODE_WORD = re.compile(r"\w+|\S")
_PROSE_WORD = re.compile(r"(?<!\w)-(?=\d)|\d+(?:\.\d+)+|\w+|!=|[<>=+%/$€£≤≥≠×]")
_RUNS = ("paragraph_open", "heading_open", "tr_open")
_HTML_ENDS = {  # how a block of HTML starts, and what ends it
    "<!--": "-->",
    r"<!\[CDATA\[": "]]>",
    r"<\?": "?>",
    "<![A-Za-z]": ">",
    **{rf"(?i)<{tag}(\s|>|$)": f"</{tag}>" for tag in ("pre", "script", "style", "textarea")},
}


class Block(NamedTuple):
    """A block and its lines, counted from 0, `end` excluded."""

    kind: str  # heading, paragraph, table, fence, html_block, bullet_list, ordered_list…
    start: int
    end: int
    tokens: Sequence[Token]
    level: int = 0  # a heading's, and 0 for any other block

    @property
    def text(self) -> str:
        """The inline markdown of a heading or paragraph; the content of code or HTML."""
        return self.tokens[1 if self.kind in ("heading", "paragraph") else 0].content

    @property
    def html(self) -> str:
        """The content of a block of HTML, and nothing for any other."""
        return self.text if self.kind == "html_block" else ""

    @property
    def is_list(self) -> bool:
        return self.kind.endswith("_list")

    @property
    def is_shield(self) -> bool:
        """A comment addressed to a formatter or a linter."""
        return bool(_SHIELD.fullmatch(self.html))

    def children(self) -> list["Block"]:
        """The blocks directly inside this one, such as a list's items."""
        return group(self.tokens[1:-1])

    def inlines(self) -> Iterator[Token]:
        """The tokens of inline text in this block, at any depth."""
        return (token for token in self.tokens if token.type == "inline")


_parse_short = lru_cache(BLOCKS.parse)


def _parse(text: str) -> Sequence[Token]:
    """A command reads one text many times, so the tokens are shared. Do not change them."""
    return _parse_short(text) if len(text) < 30_000 else BLOCKS.parse(text)


class Page:
    """A markdown text, with its lines and its top-level blocks."""

    def __init__(self, text: str) -> None:
        self.text, self.lines = text, text.split("\n")
        self.blocks = group(_parse(text))

    def source(self, blocks: Sequence[Block]) -> str:
        """The markdown of these blocks, with what lies between neighbours kept as it is."""
        parts: list[list[int]] = []
        for block in blocks:
            if parts and not "".join(self.lines[parts[-1][1] : block.start]).strip():
                parts[-1][1] = block.end
            else:
                parts.append([block.start, block.end])
        return "\n\n".join([self.between(start, end) for start, end in parts])

    def runs(self, blocks: Sequence[Block]) -> Iterator[tuple[int, str]]:
        """Each paragraph, heading and row at any depth, as typed, with its first line."""
        for block in blocks:
            for token in block.tokens:
                if token.type in _RUNS and token.map:
                    yield token.map[0], "\n".join(self.lines[slice(*token.map)])

    def lines_of(self, block: Block) -> list[str]:
        """A block's lines, as typed."""
        return self.lines[block.start : block.end]

    def between(self, start: int, end: int | None) -> str:
        """The text from line `start` up to line `end`, without blank lines around it."""
        return "\n".join(self.lines[start:end]).strip("\n")


def group(tokens: Sequence[Token]) -> list[Block]:
    """Group a flat list of tokens into its outermost blocks."""
    blocks, depth, first = [], 0, 0
    for after, token in enumerate(tokens, 1):
        depth += token.nesting
        if depth == 0:
            opener = tokens[first]
            start, end = opener.map or (0, 0)
            kind = opener.type.removesuffix("_open")
            level = int(opener.tag[1]) if kind == "heading" else 0
            blocks.append(Block(kind, start, end, tokens[first:after], level))
            first = after
    return blocks


def plain(inline: str, *, ticks: bool = False) -> str:
    """What a reader sees of inline markdown, on one line."""
    if _MARKUP.search(inline):
        inline = "".join(_read(piece, ticks) for piece in _PIECE.findall(inline))
    return " ".join(inline.split())


def plain_with_code(inline: str) -> str:
    """Like `plain`, but code stays in its backticks."""
    return plain(inline, ticks=True)


def printable_line(inline: str) -> str:
    """Like `plain_with_code`, and with no control characters, so that a terminal can show it."""
    return one_line(plain_with_code(inline))


@lru_cache(maxsize=256)
def _read(piece: str, ticks: bool) -> str:
    """What a reader sees of one piece of inline markdown."""
    if piece.count("[") - piece.count("]") > 20 and "\\[" not in piece and "`" not in piece:
        piece = piece.replace("[", "&#91;")  # the parser would look for a link after each one
    seen = ""
    for token in spans(piece):
        if token.type == "code_inline" and ticks:
            pad = " " * (token.content != token.content.strip("`"))
            seen += f"{token.markup}{pad}{token.content}{pad}{token.markup}"
        elif token.type.endswith("break"):
            seen += " "
        elif token.type != "html_inline":
            seen += token.content
        elif token.content.lower().startswith("<br"):
            seen += " "
    return seen


def spans(inline: str) -> list[Token]:
    """The tokens of inline markdown of up to `MAX_INLINE` characters."""
    return FULL.parseInline(inline)[0].children or []


def without_html_comments(run: str) -> str:
    """Inline markdown with its comments blanked, so that all else keeps its place."""
    before, end, rest = run.rpartition("-->")
    return _COMMENT.sub(lambda found: found[1] or re.sub(".", " ", found[0]), before + end) + rest


def unclosed(token: Token) -> bool:
    """Whether a fence or an HTML block lacks its end, and so swallows what follows."""
    if token.type == "fence" and token.map:
        inside = token.content.count("\n") + (token.content[-1:] not in ("", "\n"))
        return token.map[1] - token.map[0] < inside + 2
    if token.type == "html_block":
        ends = (end for start, end in _HTML_ENDS.items() if re.match(start, token.content.lstrip()))
        return next(ends, "") not in token.content.lower()
    return False


# Comparing texts that a formatter may have changed


def canonical(text: str) -> list[str]:
    """Reduce markdown to what a formatter leaves alone: its structure and its words.

    Amendments store hashes of this output, so it is part of format 1 and must not change.
    """
    parts = []
    for token in _parse(text):
        if token.type == "inline":
            pieces = _PIECE.findall(token.content)
            parts.append(" ".join("".join(map(_respelled, pieces)).split()))
        elif token.type in ("fence", "code_block"):
            code = "\n".join(line.rstrip() for line in token.content.split("\n")).strip("\n")
            parts.append(f"<code {token.info.strip()}>{code}")
        elif token.type != "html_block":
            parts.append(f"<{token.nesting}{token.tag}>")
        elif not _SHIELD.fullmatch(token.content):
            parts.append("<html>" + " ".join(token.content.split()))
    return parts


@lru_cache(maxsize=256)
def _respelled(piece: str) -> str:
    """Inline markdown in one fixed spelling, whichever escapes and markers it used."""
    if not _MARKUP.search(piece):
        return piece
    spelled = ""
    for token in spans(piece):
        if token.type == "text":
            spelled += token.content
        elif token.type.endswith("break"):
            spelled += " "
        else:
            spelled += f"\0{token.type}{sorted(token.attrs.items())}{token.content.strip()}\0"
    return spelled


def front_matter(document: str) -> str:
    """The YAML or TOML that a document opens with, and the lines around it."""
    found = _FRONT_MATTER.match(document)
    return found[0] if found else ""


def same_text(first: str, second: str) -> bool:
    """Whether two texts differ only in what a formatter may change."""
    return first == second or _comparable(first) == _comparable(second)


def _comparable(text: str) -> list[str]:
    front = front_matter(text)
    return _FRONT_MATTER_WORD.findall(front) + canonical(text.removeprefix(front))


def wording(text: str) -> list[str]:
    """The words of a text, less its case, articles, punctuation, markup and comments.

    Numbers, operators and all of any code are kept, since one character there changes the sense.
    """
    words: list[str] = []
    for token in BLOCKS.parse(text):
        if token.type == "inline":
            for piece in _PIECE.findall(token.content):
                words += _inline_wording(piece)
        elif token.type in ("fence", "code_block"):
            words += _CODE_WORD.findall(token.content)
        elif token.type == "html_block":
            words += _PROSE_WORD.findall(plain(token.content))
    return [word for word in map(str.casefold, words) if word not in ARTICLES]


def _inline_wording(inline: str) -> Iterator[str]:
    for token in spans(inline):
        if token.type == "code_inline":
            yield from _CODE_WORD.findall(token.content)
        elif token.type == "link_open":
            yield str(token.attrs["href"])
        elif token.type in ("text", "text_special"):
            yield from _PROSE_WORD.findall(token.content)


# Comparing two texts, where prettier or `markdownlint --fix` had a free hand with one of them.
#
# `same_text` is stricter. It serves the files that kon writes, which keep formatters off.

# The languages whose code prettier lays out anew.
_LAID_OUT = re.compile(
    r"[cm]?[jt]sx?|(java|type)script|flow|json[5cl]?|(s|post|p)?css|less|ya?ml|g(raph)?ql|vue"
    r"|html|handlebars|hbs|markdown|mdx?",
    re.IGNORECASE,
)
_NUMBER = r"\d{0,20}\.\d{1,20}(?![\w.])"
_LOOSE_CODE_WORD = re.compile(rf"{_NUMBER}|[^\W_]+|[^\s'\"\\;,()]")
_LOOSE_PROSE_WORD = re.compile(r"[^\W_]+|[^\s*_\\()\[\]]")
_SPACING = ("p", "ul", "ol")  # a list's markers and blank lines decide where these start and end


def gist(text: str) -> list[str]:
    """The text's blocks, words and signs, less whatever one of the two tools may change."""
    words: list[str] = []
    for token in BLOCKS.parse(text):
        if token.type == "inline":
            words += _loose_prose(token.content)
        elif token.type in ("fence", "code_block"):
            words += ["<code>", *_loose_code(token.content, token.info), "</code>"]
        elif token.type == "html_block":
            words += token.content.split()
        elif token.tag not in _SPACING:
            while token.type == "heading_close" and words[-1] in ".,;:!。，；：！":
                words.pop()
            words.append(f"<{token.nesting}{token.tag}>")
    return words


def _loose_prose(markdown: str) -> Iterator[str]:
    if len(markdown) > MAX_INLINE:
        yield from _LOOSE_PROSE_WORD.findall(markdown)
        return
    address = ""
    for token in spans(markdown):
        if token.type == "link_open" and token.markup != "autolink":
            address = str(token.attrs["href"])
        elif token.type == "link_close":
            yield from _LOOSE_PROSE_WORD.findall(address)
            address = ""
        elif token.type in ("code_inline", "html_inline", "image"):
            yield f"<{token.type} {token.attrs.get('src')}>{' '.join(token.content.split())}"
        else:
            yield from _LOOSE_PROSE_WORD.findall(token.content)


def _loose_code(code: str, info: str) -> Iterator[str]:
    language = re.split(r"[\s{:]", info.strip())[0]
    if not _LAID_OUT.fullmatch(language):
        for line in code.strip("\n").split("\n"):
            yield re.sub(r"^(\s*)\$\s+", r"\1", line.replace("\t", " ")).rstrip()
        return
    for word in _LOOSE_CODE_WORD.findall(code):
        yield str(float(word)).removesuffix(".0") if re.fullmatch(_NUMBER, word) else word.lower()
