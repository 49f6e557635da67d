"""Links that would run a script, or open a local file, in a viewer that does not refuse them."""

import re

from markdown_it import MarkdownIt

from kon.text.bounds import bounded

# A bitmap in a `data:` address runs nothing, and is how Google Docs exports a picture.
_SCHEME = r"(?i:javascript|vbscript|data(?!:image/(?:png|gif|jpeg|webp);)|file):"
# The start of such an address. An entity or a backslash can disguise its scheme.
UNSAFE_ADDRESS = rf"[\s>]*+<?\s*+(?:{_SCHEME}|[A-Za-z\t]{{0,20}}(?:&#?\w+;|\\:))"
# The bracket that makes a link of it: inline, in a definition, or as an autolink.
_BRACKET = re.compile(rf"(\\[\s\S])|\](?=[(:]{UNSAFE_ADDRESS})|<(?={_SCHEME})")
_LONGEST = 10_000  # characters: the parser of inline markdown is quadratic


class _AnyLink(MarkdownIt):
    """A parser that makes a link of any address, as some viewers do."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


_INLINE = _AnyLink("commonmark")
_BLOCKS = bounded(_AnyLink("commonmark", {"html": False}).enable("table").disable("inline"))


def has_unsafe_link(inline: str) -> bool:
    """Whether inline markdown links to such an address. If too long to parse, whether it may."""
    if _escaped(inline) == inline:
        return False
    if len(inline) > _LONGEST:
        return True
    for token in _INLINE.parseInline(inline)[0].children or []:
        address = str(token.attrs.get("href") or token.attrs.get("src") or "")
        if re.match(_SCHEME, re.sub(r"[\x00-\x20]", "", address)):
            return True
    return False


def without_unsafe_links(markdown: str) -> str:
    """Turn each such link into text that shows its address. Code is left as it is."""
    if _escaped(markdown) == markdown:
        return markdown
    lines = markdown.split("\n")
    safe = _escaped(markdown).split("\n")
    tokens = [token for token in _BLOCKS.parse(markdown) if token.map]
    for token in tokens:
        start, end = token.map or (0, 0)
        if token.type in ("fence", "code_block", "inline"):
            safe[start:end] = lines[start:end]
    # The cells of a row share a line, so what must be escaped comes last.
    for token in tokens:
        start, end = token.map or (0, 0)
        if token.type == "inline" and has_unsafe_link(token.content):
            safe[start:end] = _escaped("\n".join(lines[start:end])).split("\n")
    return "\n".join(safe)


def _escaped(text: str) -> str:
    return _BRACKET.sub(lambda match: match[1] or f"\\{match[0]}", text)
