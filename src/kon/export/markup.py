"""Markdown without its HTML, which a terminal cannot show and a site must not trust."""

import re
from urllib.parse import quote

from kon.text.escape import code_spans, literal
from kon.text.links import without_unsafe_links
from kon.text.markdown import BLOCKS, Page
from kon.text.strings import tidy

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
    lines = tidy(markdown).split("\n")
    if "<" not in markdown:
        return without_unsafe_links("\n".join(lines))
    for token in reversed(BLOCKS.parse("\n".join(lines))):
        if token.map and token.type in ("html_block", "paragraph_open", "heading_open", "tr_open"):
            start, end = token.map
            cleaned = _strip("\n".join(lines[start:end]), token.type != "html_block").split("\n")
            is_top_html = token.type == "html_block" and not token.level
            lines[start:end] = [line.strip() for line in cleaned] if is_top_html else cleaned
    return without_unsafe_links(tidy("\n".join(lines)))


def demoted(markdown: str, by: int) -> str:
    """Without its title, and with the other headings so many levels down."""
    page = Page(markdown)
    headings = [block for block in page.blocks if block.level]
    for block in reversed(headings):
        heading = f"{'#' * min(block.level + by, 6)} {' '.join(block.text.split())}"
        is_title = block is headings[0] and block.level == 1
        page.lines[block.start : block.end] = [] if is_title else [heading]
    return page.between(0, None)


def _strip(text: str, has_code: bool) -> str:
    pieces, position = [], 0
    for start, end, _ in code_spans(text) if has_code else ():
        pieces += [_TAG.sub(_replacement, text[position:start]), text[start:end]]
        position = end
    return "".join(pieces) + _TAG.sub(_replacement, text[position:])


def _replacement(tag: re.Match[str]) -> str:
    if tag["summary"]:
        return "**"
    if (tag["name"] or "").lower() == "img":
        given = {name.lower(): value.strip("\"'") for name, value in _ATTRIBUTE.findall(tag[0])}
        if source := given.get("src"):
            return f"![{literal(given.get('alt', ''))}]({quote(source, safe='/:%?=&;,+#')})"
    if tag["other"]:
        return "\\<"
    return tag["escaped"] or " " * ((tag["name"] or "").lower() in ("br", "td", "th", "li", "p"))
