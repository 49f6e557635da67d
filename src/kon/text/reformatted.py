"""Comparing two texts, where prettier or `markdownlint --fix` had a free hand with one of them.

`markdown.same_text` is stricter. It serves the files that kon writes, which keep formatters off.
"""

import re
from collections.abc import Iterator

from kon.text.markdown import BLOCKS, MAX_INLINE, spans

# The languages whose code prettier lays out anew.
_LAID_OUT = re.compile(
    r"[cm]?[jt]sx?|(java|type)script|flow|json[5cl]?|(s|post|p)?css|less|ya?ml|g(raph)?ql|vue"
    r"|html|handlebars|hbs|markdown|mdx?",
    re.IGNORECASE,
)
_NUMBER = r"\d{0,20}\.\d{1,20}(?![\w.])"
_CODE_WORD = re.compile(rf"{_NUMBER}|[^\W_]+|[^\s'\"\\;,()]")
_PROSE_WORD = re.compile(r"[^\W_]+|[^\s*_\\()\[\]]")
_SPACING = ("p", "ul", "ol")  # a list's markers and blank lines decide where these start and end


def gist(text: str) -> list[str]:
    """The text's blocks, words and signs, less whatever one of the two tools may change."""
    words: list[str] = []
    for token in BLOCKS.parse(text):
        if token.type == "inline":
            words += _inline(token.content)
        elif token.type in ("fence", "code_block"):
            words += ["<code>", *_code(token.content, token.info), "</code>"]
        elif token.type == "html_block":
            words += token.content.split()
        elif token.tag not in _SPACING:
            while token.type == "heading_close" and words[-1] in ".,;:!。，；：！":
                words.pop()
            words.append(f"<{token.nesting}{token.tag}>")
    return words


def _inline(markdown: str) -> Iterator[str]:
    if len(markdown) > MAX_INLINE:
        yield from _PROSE_WORD.findall(markdown)
        return
    address = ""
    for token in spans(markdown):
        if token.type == "link_open" and token.markup != "autolink":
            address = str(token.attrs["href"])
        elif token.type == "link_close":
            yield from _PROSE_WORD.findall(address)
            address = ""
        elif token.type in ("code_inline", "html_inline", "image"):
            yield f"<{token.type} {token.attrs.get('src')}>{' '.join(token.content.split())}"
        else:
            yield from _PROSE_WORD.findall(token.content)


def _code(code: str, info: str) -> Iterator[str]:
    language = re.split(r"[\s{:]", info.strip())[0]
    if not _LAID_OUT.fullmatch(language):
        for line in code.strip("\n").split("\n"):
            yield re.sub(r"^(\s*)\$\s+", r"\1", line.replace("\t", " ")).rstrip()
        return
    for word in _CODE_WORD.findall(code):
        yield str(float(word)).removesuffix(".0") if re.fullmatch(_NUMBER, word) else word.lower()
