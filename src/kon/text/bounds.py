"""Limits on the markdown parser's work. Unbounded, 5 MB can take it hours or gigabytes."""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from kon.errors import Refused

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


def bounded(parser: MarkdownIt) -> MarkdownIt:
    """Make a parser raise `OverLimit` where it would run on, or silently drop the rest."""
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
