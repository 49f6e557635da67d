"""Makes a record's markdown safe to show: without its HTML, or as HTML that runs nothing."""

import posixpath
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import count, pairwise
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.anchors.index import slugify, unique_slug
from mdit_py_plugins.footnote import footnote_plugin

from kon.text import escape
from kon.text.markdown import BLOCKS, Page, plain
from kon.text.strings import shorten, tidy

# Markdown without its HTML, which a terminal cannot show and a site must not trust.

_LAYOUT = (
    "a|b|i|p|u|br|em|hr|li|ol|ul|td|th|tr|div|img|kbd|sub|sup|code|span|h[1-6]|table|tbody|thead"
    "|center|strong|details"
)
_TAG = re.compile(
    rf"(?P<escaped>\\.|<https?://[^\s<>]*>|<[\w.+-]+@[\w.-]+>)|(?P<summary></?summary>)"
    rf"|<!--.{{0,20000}}?-->|</?(?P<name>{_LAYOUT})(?:\s[^<>]{{0,1000}})?/?>|(?P<other><(?=[a-z/!?]))",
    re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""\s(\w+)=("[^"]*"|'[^']*'|[^\s>]+)""")


def without_html(markdown: str) -> str:
    """Comments and layout go, and their text stays. Any other tag is shown as it was typed."""
    text = tidy(markdown)
    lines = text.split("\n")
    strip = partial(_TAG.sub, _replacement)
    for token in reversed(BLOCKS.parse(text) if "<" in text else []):
        if token.map and token.type in ("html_block", "paragraph_open", "heading_open", "tr_open"):
            start, end = token.map
            run = "\n".join(lines[start:end])
            is_html = token.type == "html_block"  # in which backticks are no code
            cleaned = (strip(run) if is_html else escape.outside_code(strip, run)).split("\n")
            lines[start:end] = map(str.strip, cleaned) if is_html and not token.level else cleaned
    return escape.without_unsafe_links(tidy("\n".join(lines)))


def demoted(markdown: str, by: int) -> str:
    """Without its title, and with the other headings so many levels down."""
    page = Page(markdown)
    headings = [block for block in page.blocks if block.level]
    for block in reversed(headings):
        heading = f"{'#' * min(block.level + by, 6)} {' '.join(block.text.split())}"
        is_title = block is headings[0] and block.level == 1
        page.lines[block.start : block.end] = [] if is_title else [heading]
    return page.between(0, None)


def _replacement(tag: re.Match[str]) -> str:
    if tag["summary"]:
        return "**"
    name = (tag["name"] or "").lower()
    if name == "img":
        given = {key.lower(): value.strip("\"'") for key, value in _ATTRIBUTE.findall(tag[0])}
        if source := given.get("src"):
            return f"![{escape.literal(given.get('alt', ''))}]({quote(source, safe='/:%?=&;,+#')})"
    if tag["other"]:
        return "\\<"
    return tag["escaped"] or " " * (name in ("br", "td", "th", "li", "p"))


# Markdown as HTML that is safe to publish: it runs nothing, and fetches nothing.

_PARSER = MarkdownIt("commonmark", {"html": False, "alerts": True}).enable(
    ["table", "strikethrough"]
)
_PARSER.use(footnote_plugin, inline=False)
_PLAIN = MarkdownIt("zero").enable("backticks")
_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)


class Prose:
    """Renders the markdown of one file.

    `pages` has the page of each record, by its path and by its ID. `picture` gives a committed
    picture as a `data:` address.
    """

    def __init__(
        self, path: str, pages: Mapping[str, str], picture: Callable[[str], str | None]
    ) -> None:
        self._path, self._pages, self._picture = path, pages, picture
        self._blocks = count()
        self._anchors: set[str] = set()
        self.sections: dict[str, str] = {}  # the top headings that have an anchor, by anchor

    def block(self, markdown: str, under: int, anchors: bool = False) -> Markup:
        """Render paragraphs. Headings start below the level `under`, and skip no level."""
        tokens = _PARSER.parse(markdown)
        levels: list[str] = []
        for token, following in pairwise([*tokens, _text("")]):
            if token.type == "heading_open":
                levels = [*(level for level in levels if level < token.tag), token.tag]
                if anchors:
                    # It is named as on GitHub, so that links written for GitHub find it.
                    title = plain(following.content)
                    anchor = unique_slug(slugify(title) or "section", self._anchors)
                    token.attrs["id"] = anchor
                    if len(levels) == 1 and title.strip():
                        self.sections[anchor] = shorten(title, 40)
            if token.type.startswith("heading_"):
                token.tag = f"h{min(under + len(levels), 6)}"
        _fit_tables(tokens)
        return self._html(tokens)

    def inline(self, markdown: str) -> Markup:
        """Render one line, with no paragraph around it."""
        return self._html(_PARSER.parseInline(markdown))

    def plain(self, text: str) -> Markup:
        """Render a line of plain text that has code in backticks."""
        return Markup(_PLAIN.renderInline(text))

    def _html(self, tokens: list[Token]) -> Markup:
        for token in tokens:
            if token.children:
                token.children = self._with_precedent(list(self._disarmed(token.children)))
        footnotes = {"docId": str(next(self._blocks))}  # keeps their IDs apart within a page
        return Markup(_PARSER.renderer.render(tokens, _PARSER.options, footnotes))

    def _disarmed(self, inline: Iterable[Token]) -> Iterator[Token]:
        """Keep the links and pictures that the site can serve. Any other shows its path."""
        dead = None  # the address of the open link, if it leads nowhere
        for token in inline:
            if token.type == "link_open":
                href = str(token.attrs["href"])
                token.attrs = {"href": self._address(href)}
                dead = None if token.attrs["href"] else href
            if token.type == "image":
                yield self._image(token)
            elif dead is None or not token.type.startswith("link_"):
                yield token
            elif token.type == "link_close" and dead:
                yield _text(f" ({self._target(dead)})")

    def _with_precedent(self, inline: list[Token]) -> list[Token]:
        """Link the ID that opens a line of precedent, as in "`0007-queue` (accepted…"."""
        match inline:
            case [Token(type="code_inline") as first, after, *rest]:
                if (page := self._pages.get(first.content)) and after.content.startswith(" ("):
                    link = Token("link_open", "a", 1, attrs={"href": page})
                    return [link, first, Token("link_close", "a", -1), after, *rest]
        return inline

    def _image(self, token: Token) -> Token:
        """A picture from elsewhere is not fetched, since its host would learn who is reading."""
        source = str(token.attrs["src"])
        target = self._target(source)
        # The parser lets only pictures have that scheme.
        shown = source if source.startswith("data:") else self._picture(target)
        if not shown:
            label = f"{token.content} ({target})"
            return _text(f"[image: {label.strip()}]")
        token.attrs = {"src": shown}
        token.children = token.children or [_text("picture")]
        return token

    def _address(self, href: str) -> str:
        """Return where a link leads in the site, or nothing."""
        if _OUTSIDE.match(href):
            return href
        file, _, section = href.partition("#")
        path, section = self._target(file) or self._path, unquote(section).lower()
        if path not in self._pages:  # such as `DECISIONS.md#d-002-use-a-queue`, in a log
            for known, page in self._pages.items():
                log, _, entry = known.rpartition("#")
                if log == path and f"{section}-".startswith(f"{entry.lower()}-"):
                    return page
        page = self._pages.get(path, "")
        if section and not file:
            return f"#{quote(section)}"
        return f"{page}#{quote(section)}" if section and page else page

    def _target(self, href: str) -> str:
        """Return the path in the repository that an address means, or else the address."""
        if not href or re.match(r"//|[\w+.-]+:", href):
            return shorten(href, 200)
        path = posixpath.join(posixpath.dirname(self._path), unquote(re.split("[?#]", href)[0]))
        return posixpath.normpath(path).lstrip("/")


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def _fit_tables(tokens: list[Token]) -> None:
    """Label each cell with its column's heading, for a screen too narrow for the columns."""
    headings: deque[str] = deque()
    for token, following in pairwise(tokens):
        token.attrs.pop("style", None)  # a column's alignment, which the page's policy forbids
        if token.type == "table_open":
            token.attrs["tabindex"] = "0"  # it may scroll
            headings.clear()
        elif token.type == "th_open":
            headings.append(shorten(plain(following.content), 40))
        elif token.type == "td_open":
            token.attrs["data-label"] = headings[0]
            headings.rotate(-1)
