"""Escaping markdown, so that no text can add to, hide or alter a record's structure."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial

from markdown_it import MarkdownIt
from markdown_it.token import Token

from kon.text.markdown import (
    BLOCKS,
    MAX_INLINE,
    TEXT,
    OverLimit,
    bounded,
    group,
    plain,
    plain_with_code,
    spans,
    unclosed,
)
from kon.text.strings import code_span, more_ticks, one_line, tidy

# A bitmap in a `data:` address runs nothing, and is how Google Docs exports a picture.
_SCHEME = r"(?i:javascript|vbscript|data(?!:image/(?:png|gif|jpeg|webp);)|file):"
# The start of such an address. An entity or a backslash can disguise its scheme.
UNSAFE_ADDRESS = rf"[\s>]*+<?\s*+(?:{_SCHEME}|[A-Za-z\t]{{0,20}}(?:&#?\w+;|\\:))"
_SPAN_START = re.compile(r"\\[\s\S]|``*")  # `re` scans fastest for a literal first character
# An image; a character by number; a link with no text, with a tooltip, that runs into code,
# or that runs a script.
_HIDING = (
    r"(?<=!)\[|&(?=#\w{1,8};)|(?<=\[)\](?=\()"
    r"|\](?=\(\S{0,500}\s+[\"'(]|\([^\s)]{0,500}\Z)"
    rf"|\](?=\({UNSAFE_ADDRESS})"
)
_AUTOLINK = r"https?://[^\s<>`|]{1,2000}>"
_HTML = re.compile(rf"(\\[\s\S])|<(?=[A-Za-z/!?])(?!{_AUTOLINK})|{_HIDING}")
_HTML_AND_TICKS = re.compile(rf"(\\[\s\S])|[<`]|{_HIDING}")
PIPE = re.compile(r"(?<!\\)\|")
_ORNAMENT = re.compile(r":[\w+-]{1,40}:|</?\w{1,9}>|ℹ")
_ID_CELL = re.compile(r"[\W_]{0,9}(?:[CF]-?)?\d{1,6}(?![^\W_])", re.IGNORECASE)
_VERDICT_CELL = re.compile(r"[\W_]{0,9}(?:accept|reject|defer)(?:r?ed)?[\W_]{0,9}", re.IGNORECASE)
_SPECIAL = re.compile(r"[\\`*\[\]<~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_TYPED = re.compile(rf"(?m)(^[ >]*(?:\* +)+|\*\*\w+:\*\*|\[redacted\](?!\())|{_SPECIAL.pattern}")
_CONFLICT = re.compile(r"<{7}|>{7}|\|{7}|={7}$")
_BREAK = re.compile(r"\\?<br\s*/?>")
_FENCE = re.compile(r"`{3,}|~{3,}")
# A heading that could pass for a turn or a challenge is shown as typed, never as a title.
_STRUCTURAL = re.compile(
    r"[—–]|^\W*(round|review|plan|decision|direction|amendment|position|ruling|report|absent"
    r"|outcome|synthesis|exploration|task|design debate|[cfd]\W?\d)",
    re.IGNORECASE,
)
_Change = Callable[[str], str]
_PASSES = 12
_DEEPEST = 16  # renderers drop what is nested much deeper, and some the rest of the file with it


def prose(text: str, *, outline: bool = False) -> str:
    """Markdown that cannot reach outside itself. Lists, code and emphasis keep their meaning.

    With `outline`, headings and tables of verdicts stay, for a text that is split or stands alone.
    """
    text = tidy(text)
    for strict in (False, True):
        with suppress(OverLimit):
            escaped = _escape(text, outline, strict)
            if escaped is not None and _contained(escaped, outline):
                return escaped
    return fence(text)


def as_typed(text: str) -> str:
    """Escape what markdown would swallow of a person's words, such as the ends of `__init__`.

    Lists, quotations, code and a `**Label:**` keep their meaning. The result still needs `prose`.
    """
    text = tidy(text)
    typed, lines = text.split("\n"), text.split("\n")
    with suppress(OverLimit):  # `prose` then puts it in a fence
        for token in TEXT.parse(text):
            if token.type == "inline" and plain_with_code(token.content) != one_line(token.content):
                run = slice(*token.map or (0, 0))
                escaped = outside_code(partial(_escaped, _TYPED), "\n".join(typed[run]))
                lines[run] = escaped.split("\n")
    return "\n".join(lines)


def inline(text: str) -> str:
    """Escape text as one line of inline markdown, with no HTML."""
    return _escape_run(one_line(text))


def item(text: str) -> str:
    """One line that stays a paragraph at the start of a line or of a list item."""
    line = re.sub(r"^(\d{1,9})([.)])(?=\s|$)", r"\1\\\2", inline(text))
    if re.match(r"[#>|<=]|[-+*](\s|$)|[-*_ ]+$|~~~|\[.*\]:", line):
        return f"\\{line}"
    if re.fullmatch("```+[^`]*", line):
        return _escape_run(line, strict=True)
    return line


def cell(text: str) -> str:
    """Inline markdown for a table, where a line break is `<br>`. The table escapes its pipes."""
    text = tidy(text)
    lines = outside_code(partial(_BREAK.sub, "\n"), text, in_code=one_line).split("\n")
    joined = "<br>".join(inline(line) for line in lines if line.strip())
    return inline(text) if _has_html(joined, "<br>") else joined


def is_answer(line: str) -> bool:
    """Whether a line could pass for a row of responses: it has a cell for an ID and a verdict."""
    if "|" not in line:
        return False
    cells = PIPE.split(_ORNAMENT.sub("", line))
    return any(map(_VERDICT_CELL.fullmatch, cells)) and any(map(_ID_CELL.match, cells))


@lru_cache(maxsize=64)  # the same few names are written under every turn
def literal(text: str) -> str:
    """One line that reads exactly as given: a name or a title. Simple code spans stay code."""
    pieces = re.split(r"((?<![`\\])`[^`\s](?:[^`]*[^`\s])?`(?!`))", one_line(text))
    pieces[::2] = [_SPECIAL.sub(r"\\\g<0>", piece) for piece in pieces[::2]]  # odd ones are code
    return "".join(pieces)


def heading(level: int, markdown: str) -> str:
    """Write a heading. A `#` at its end is escaped, or it would be dropped."""
    return "#" * level + " " + re.sub(r"(?<!\S)#++$", r"\\\g<0>", markdown)


def fence(text: str, language: str = "text", least: int = 3) -> str:
    """Put text in a fenced code block that nothing in it can close."""
    ticks = more_ticks(text).ljust(least, "`")
    return f"{ticks}{language}\n{text}\n{ticks}"


code = code_span


def code_spans(text: str) -> Iterator[tuple[int, int, str]]:
    """Each code span's start, end and content."""
    runs = defaultdict(list)  # where each run of backticks starts
    for run in re.finditer("``*", text):
        runs[run[0]].append(run.start())
    position = 0
    while match := _SPAN_START.search(text, position):
        position = match.end()
        starts = runs[match[0]]  # none for an escaped character
        if (index := bisect_left(starts, position)) < len(starts):
            position = starts[index] + len(match[0])
            yield match.start(), position, text[match.end() : starts[index]].strip()


# The passes of `prose`


def _escape(text: str, outline: bool, strict: bool) -> str | None:
    """Escape blocks until none is left to escape, since each change can expose another."""
    lines = text.split("\n")
    for attempt in range(_PASSES):
        tokens = TEXT.parse("\n".join(lines))
        before = list(lines)
        _escape_blocks(tokens, lines, outline, every_fence=attempt > _PASSES // 2)
        if lines == before:
            for token in tokens:
                start, end = token.map or (0, 0)
                if token.type == "tr_open":  # a code span ends with its cell
                    cells = PIPE.split(lines[start])
                    lines[start] = "|".join(_escape_run(each, strict) for each in cells)
                elif token.type in ("paragraph_open", "heading_open"):
                    lines[start:end] = _escape_run("\n".join(lines[start:end]), strict).split("\n")
            return "\n".join(lines)
    return None


def _escape_blocks(tokens: list[Token], lines: list[str], outline: bool, every_fence: bool) -> None:
    """Escape, in `lines`, each block that could reach outside the text."""
    in_code: set[int] = set()
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type in ("fence", "code_block"):
            in_code.update(range(start, end))
            if unclosed(token):
                for number in range(start, end if every_fence else start + 1):
                    lines[number] = _FENCE.sub(
                        lambda run: f"\\{run[0][0]}" * len(run[0]), lines[number], count=1
                    )
        elif token.type == "heading_open" and (not outline or end - start > 1):
            _escape_heading(token, tokens[index + 1].content, lines)
        elif token.type == "heading_open" and token.level == 0:
            lines[start] = lines[start].lstrip()  # or a list that is put before it would take it in
        elif token.type in ("blockquote_open", "list_item_open") and token.level >= _DEEPEST:
            lines[start] = re.sub(r"^(\s*\d*)([-+*>.)])", r"\1\\\2", lines[start])
        elif token.type == "paragraph_open":
            content = tokens[index + 1].content
            if re.match(r"\[(\\.|[^\\\]])*+\]:", content, re.DOTALL):
                lines[start] = re.sub(r"(?<!\\)\[", r"\\[", lines[start], count=1)
            for number in range(start + 1, end):  # GitHub's footnotes can interrupt a paragraph
                lines[number] = re.sub(r"^([\s>]*)(\[\^[^\]]*\]:)", r"\1\\\2", lines[number])
        elif token.type == "table_open":
            lines[start:end] = _escape_table(lines[start:end], outline)
    for number, line in enumerate(lines):
        if number not in in_code and _CONFLICT.match(line):
            lines[number] = f"\\{line}"


def _escape_table(rows: list[str], outline: bool) -> list[str]:
    """A table that could pass for verdicts becomes text. In any other, no cell is dropped."""
    judges = re.search(r"(?i)verdict|\bid\b.{0,99}\bchoice\b", plain(rows[0]))
    if judges or any(map(is_answer, rows)):
        return rows if outline else [PIPE.sub(r"\\|", row) for row in rows]
    width = len(re.findall("-+", rows[1]))
    return [*rows[:2], *(_fitted(row, width) for row in rows[2:])]


def _fitted(row: str, width: int) -> str:
    """Escape the pipes that would give a row more than `width` cells."""
    indent = len(row) - len(row.lstrip("> \t"))
    inner = [pipe.start() for pipe in PIPE.finditer(row, indent + 1, len(row) - 1)]
    if len(inner) < width:
        return row
    in_code = {place for start, end, _ in code_spans(row) for place in range(start, end)}
    dividers = [place for place in inner if place not in in_code][: width - 1]
    surplus = set(inner) - set(dividers)
    return "".join("\\|" if place in surplus else char for place, char in enumerate(row))


def _escape_heading(token: Token, title: str, lines: list[str]) -> None:
    """Turn a heading into bold text, or escape it if it could pass for part of a record."""
    start, end = token.map or (0, 0)
    if end - start > 1:
        lines[end - 1] = lines[end - 1].replace(token.markup, f"\\{token.markup}", 1)
    elif (
        token.tag != "h1"
        and token.level == 0
        and re.fullmatch(r"\w[^*\\]*(?<!\s)", title)
        and not _STRUCTURAL.search(title)
    ):
        alone = end >= len(lines) or not lines[end]
        lines[start] = f"**{title}**" if alone else f"**{title.rstrip(':')}:**"
    else:
        lines[start] = lines[start].replace("#", "\\#", 1)


def _escape_run(text: str, strict: bool = False) -> str:
    """Escape the HTML in a paragraph. Code spans stay, unless the parser reads them otherwise.

    With `strict`, backticks and autolinks are escaped in any case.
    """
    if strict or _has_html(escaped := _escape_html(text)):
        return _escaped(_HTML_AND_TICKS, text)
    return escaped


def _escape_html(text: str) -> str:
    """Escape HTML and whatever hides text, outside code spans."""
    return outside_code(partial(_escaped, _HTML), text)


def _escaped(pattern: re.Pattern[str], text: str) -> str:
    """Put a backslash before each match, unless it is of the pattern's first group."""
    return pattern.sub(lambda match: match[1] or f"\\{match[0]}", text)


def outside_code(change: _Change, text: str, in_code: _Change = str) -> str:
    """Change the text between code spans, and each span with `in_code`."""
    pieces, position = [], 0
    for start, end, _ in code_spans(text):
        pieces += [change(text[position:start]), in_code(text[start:end])]
        position = end
    return "".join(pieces) + change(text[position:])


def _has_html(inline: str, allowed: str = "") -> bool:
    """Whether inline markdown holds an image, an unsafe link, or HTML other than `allowed`."""
    if has_unsafe_link(inline):
        return True
    bare = re.sub(r"\\.", "_", inline.replace(allowed, "_") if allowed else inline)
    if not re.search(r"<[A-Za-z/!?]|!\[", bare):
        return False
    # Too long to parse, it is taken on trust only if no link could end a code span early.
    if len(inline) > MAX_INLINE:
        return "](" in inline or "<http" in inline or _escape_html(inline) != inline
    found = (token for token in spans(inline) if token.type in ("html_inline", "image"))
    return any(not allowed or token.content != allowed for token in found)


def _contained(text: str, outline: bool) -> bool:
    """Confirm with the real parser that the text has no HTML and leaves what follows alone."""
    found: dict[str, object] = {}
    tokens = BLOCKS.parse(f"{text}\n\n# end", found)
    kinds = [token.type for token in tokens]
    return (
        not found.get("references")
        and "html_block" not in kinds
        and not any(_has_html(token.content) for token in tokens if token.type == "inline")
        and group(tokens)[-1].level == 1
        and (outline or kinds.count("heading_open") == 1)
    )


# Links that would run a script, or open a local file, in a viewer that does not refuse them

# The bracket that makes a link of it: inline, in a definition, or as an autolink.
_BRACKET = re.compile(rf"(\\[\s\S])|\](?=[(:]{UNSAFE_ADDRESS})|<(?={_SCHEME})")


class _AnyLink(MarkdownIt):
    """A parser that makes a link of any address, as some viewers do."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


_INLINE = _AnyLink("commonmark")
_BLOCKS = bounded(_AnyLink("commonmark", {"html": False}))


def has_unsafe_link(inline: str) -> bool:
    """Whether inline markdown links to such an address. If too long to parse, whether it may."""
    if _escaped(_BRACKET, inline) == inline:
        return False
    if len(inline) > MAX_INLINE:
        return True
    for token in _INLINE.parseInline(inline)[0].children or []:
        address = str(token.attrs.get("href") or token.attrs.get("src") or "")
        if re.match(_SCHEME, re.sub(r"[\x00-\x20]", "", address)):
            return True
    return False


def without_unsafe_links(markdown: str) -> str:
    """Turn each such link into text that shows its address. Code is left as it is."""
    escaped = _escaped(_BRACKET, markdown)
    if escaped == markdown:
        return markdown
    safe: set[int] = set()
    unsafe: set[int] = set()  # the cells of a row share a line, so it can be in both
    for token in _BLOCKS.parse(markdown):
        if token.map and token.type in ("fence", "code_block", "inline"):
            is_unsafe = token.type == "inline" and has_unsafe_link(token.content)
            (unsafe if is_unsafe else safe).update(range(*token.map))
    lines, as_given = escaped.split("\n"), markdown.split("\n")
    for number in safe - unsafe:
        lines[number] = as_given[number]
    return "\n".join(lines)
