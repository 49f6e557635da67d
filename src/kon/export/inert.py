"""Markdown for a pull request in which a record's words notify nobody and change no layout."""

import re
from collections.abc import Mapping, Sequence

from kon.text import escape
from kon.text.strings import plural, shorten, shorten_with_code

# On GitHub these notify people, close issues or become links, except in code.
_AS_CODE = re.compile(
    r"(`[^`\s][^`]*`|(?:https?://|www\.)[^\s`]*[^\s`.,;:)]|(?<![^\W_])@[\w/-]+"
    r"|(?:\b[\w.-]+/[\w.-]+)?#\d+|\bGH-\d+"
    r"|(?<![\w./-])[\w./-]{1,200}\.[a-z]\w{0,9}:\d+(?:-\d+)?\b)",  # a citation, to be linked
    re.IGNORECASE,
)


def inert(plain: str, width: int = 240) -> str:
    """Shorten plain text and escape it, putting in code whatever GitHub would act on."""
    line = ""
    for index, piece in enumerate(_AS_CODE.split(shorten_with_code(plain, width))):
        is_code = index % 2 == 1
        if not is_code:
            line += piece.replace("`", "'")
            continue
        if line.endswith(("`", "\\")):
            line += " "  # a stray tick or backslash beside a span would undo it
        line += f"`{piece.strip('` ')}`"
    return escape.literal(line)


def as_code(path: str, width: int = 200) -> str:
    """Shorten a path or an ID, and write it as a code span."""
    return escape.code(shorten(path, width))


def and_more(count: int, shown: int, noun: str) -> str:
    """Say how many were left out, if any were."""
    if count <= shown:
        return ""
    return f"And {plural(count - shown, f'more {noun}')}."


def bullets(items: Sequence[str], max_items: int) -> str:
    """Write lines of markdown as a list, and say how many are left out."""
    lines = [*items[:max_items], and_more(len(items), max_items, "line")]
    return "\n".join(f"- {escape.item(line)}" for line in lines if line)


def warning(sentences: Sequence[str], max_items: int) -> str:
    """Write plain sentences as a list in a block quote, or nothing if there are none."""
    if not sentences:
        return ""
    items = bullets([inert(sentence, 400) for sentence in sentences], max_items)
    return "\n".join(f"> {line}".rstrip() for line in ["**Warning**", "", *items.split("\n")])


def linked(block: str, links: Mapping[str, str]) -> str:
    """Make a link of each code span that has an address."""
    for start, end, content in reversed(list(escape.code_spans(block))):
        if url := links.get(content):
            before = re.sub(r"!\Z", r"\\!", block[:start])  # or the link would be an image
            block = f"{before}[{block[start:end]}]({url}){block[end:]}"
    return block
