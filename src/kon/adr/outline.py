"""An ADR's text as its front matter and a flat list of headings, paragraphs, items and tables.

reStructuredText and AsciiDoc are first rewritten as markdown.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import EnvType

from kon.adr.vocabulary import role_of
from kon.errors import KonError
from kon.text import yaml

# A link stays in the text as \x02label\x01target\x03, so that a sentence keeps its word order.
LINK = re.compile("\x02([^\x01-\x03]*)\x01([^\x01-\x03]*)\x03")
LABEL_LEVEL = 7  # a bold or `Label:` line that stands in for a heading
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")
_TICK = "\x04"  # stands for a backtick around code, until `with_ticks` spells it
_LONGEST_ELEMENT = 4000
_BADGE = re.compile(r"/badge/(\w{1,20})-((?:[^-?]|--){1,80})")
_ALT = re.compile(r"""\salt=(["'])(.*?)\1""", re.IGNORECASE)
PROSE_ROLES = {"context", "decision", "options", "consequences", "risks", "benefits"}

_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark").enable("strikethrough")


@dataclass(frozen=True)
class Element:
    """One heading, paragraph, list item, table or horizontal rule."""

    text: str = ""  # without markup, and with each link in the form of `LINK`
    level: int = 0  # of a heading, or `LABEL_LEVEL`; 0 for anything else
    depth: int = 0  # how many lists it is in
    starts_item: bool = False
    rows: Sequence[list[str]] = ()  # of a table, with its header
    is_rule: bool = False
    is_title: bool = False

    @property
    def is_heading(self) -> bool:
        """Whether it is a real heading, and not a label that stands in for one."""
        return 0 < self.level < LABEL_LEVEL

    @property
    def role(self) -> str | None:
        """Which part of an ADR this heading opens, such as "context" or "decision"."""
        return role_of(flat_text(self.text)) if self.level and not self.is_title else None


Outline = Sequence[Element]  # a document, or a part of one


def flat_text(text: str) -> str:
    """Return an element's text as one line, without link targets or control characters."""
    return " ".join(_CONTROL.sub("", LINK.sub(r"\1", text)).split())


def with_ticks(elements: Outline, tick: str) -> Outline:
    """Put `tick` around code: a backtick where a person will read the text, or else nothing."""
    return [
        replace(
            element,
            text=element.text.replace(_TICK, tick),
            rows=[[cell.replace(_TICK, tick) for cell in row] for row in element.rows],
        )
        for element in elements
    ]


def link_target(address: str) -> str:
    """Return a link's address without its fragment and its query."""
    return re.split("[#?]", address)[0]


def inline(source: str) -> str:
    """Convert inline markdown to text and `LINK`s, without comments, tags or struck-out words."""
    return _inline(source, {}).replace(_TICK, "")


def _inline(source: str, env: EnvType, is_prose: bool = False) -> str:
    source = _CONTROL.sub("", source[:_LONGEST_ELEMENT])
    parts: list[str] = []
    target, struck = "", 0
    for token in _INLINE.parseInline(source, env)[0].children or ():
        if token.type == "s_open" or token.content in ("<s>", "<del>", "<strike>"):
            struck += 1
        elif token.type == "s_close" or token.content in ("</s>", "</del>", "</strike>"):
            struck = max(0, struck - 1)
        elif struck:
            continue
        elif token.type == "link_open":
            target = _CONTROL.sub("", unquote(str(token.attrs["href"])))
            parts.append("\x02")
        elif token.type == "link_close":
            parts.append(f"\x01{target}\x03")
        elif text := _text_of(token):
            parts.append(text)
        elif is_prose and (picture := _picture(token)):
            # It counts as a part of a sentence, and not as an icon or a field's badge.
            line = flat_text("".join(parts).rpartition("\n")[2])
            if line and role_of(line.partition(":")[0]) in (None, *PROSE_ROLES):
                parts.append(picture)
    return "".join(parts).strip()


def _picture(token: Token) -> str:
    """Return words that stand in for a picture. Other tokens have none."""
    if token.type == "image":
        alt = token.content
    elif token.content.lower().startswith("<img"):
        alt = "".join(found[2] for found in _ALT.finditer(token.content))
    else:
        return ""
    alt = flat_text(alt)
    return f"(picture: {alt})" if alt else "(picture)"


def _text_of(token: Token) -> str:
    if token.type == "code_inline" and "`" not in token.content and token.content.strip():
        return f"{_TICK}{token.content}{_TICK}"
    if token.type == "image":
        # A status badge, or alt text like one, is a `Label: value` line.
        badge = _BADGE.search(unquote(str(token.attrs["src"])))
        if badge and role_of(badge[1]):
            value = _CONTROL.sub("", badge[2]).replace("--", "-").replace("_", " ")
            return f"\n{badge[1]}: {value}\n"
        return f"\n{flat_text(token.content)}\n" if role_of(token.content.partition(":")[0]) else ""
    if token.type == "html_inline":
        return "\n" if token.content.lower().startswith("<br") else ""
    return "\n" if token.tag == "br" else token.content


def outline(text: str) -> Outline:
    """Parse markdown into its elements, in order. Code blocks are left out."""
    env: EnvType = {}
    tokens = _BLOCKS.parse(text, env)
    elements: list[Element] = []
    rows: list[list[str]] = []
    depth = 0
    for i, token in enumerate(tokens):
        if token.tag == "li":
            depth += token.nesting
        elif token.type == "hr":
            elements.append(Element(is_rule=True))
        elif token.type == "tr_open":
            rows.append([])
        elif token.type == "table_close":
            elements.append(Element(rows=rows))
            rows = []
        elif token.type == "html_block":
            elements.append(_from_html(token.content, env))
        elif token.type == "inline":
            opener = tokens[i - 1]
            content = _inline(token.content, env, is_prose=opener.tag == "p")
            if rows:
                rows[-1].append(content)
            elif opener.type == "heading_open":
                # `Date: …` above a rule is a setext heading only by accident.
                label, _, value = content.partition(":")
                is_field = (
                    opener.markup == "-" and value and role_of(label) not in (None, "decision")
                )
                elements.append(Element(content, level=0 if is_field else int(opener.tag[1])))
            elif depth:
                elements.append(
                    Element(content, depth=depth, starts_item=tokens[i - 2].tag == "li")
                )
            else:
                elements += _paragraph(content)
    # A lone top heading is the title, even if it reads like a label: "State: keep it in Redis".
    tops = [i for i, element in enumerate(elements) if element.level == 1]
    if len(tops) == 1 and elements[tops[0]].role != "context":
        elements[tops[0]] = replace(elements[tops[0]], is_title=True)
    return [each for each in elements if each.text or each.rows or each.is_rule]


def _paragraph(text: str) -> Outline:
    """Split off a first line that stands in for a heading, such as `Context:` or `#Status`."""
    first, _, rest = text.partition("\n")
    if unspaced := re.match(r"(#{1,6})([^\W\d].*)", first):
        return [Element(unspaced[2], level=len(unspaced[1])), Element(rest)]
    label, _, value = first.partition(":")
    role = role_of(label)
    if role in PROSE_ROLES and "(" not in label:
        return [Element(label, level=LABEL_LEVEL), Element(f"{value}\n{rest}".strip())]
    if role in ("status", "date", "deciders") and not value.strip() and ":" not in rest:
        return [Element(label, level=LABEL_LEVEL), Element(rest)]
    return [Element(text)]


def _from_html(html: str, env: EnvType) -> Element:
    if html.lstrip().startswith("<!--"):
        html = html.partition("-->")[2]
    rows = [
        re.split(r"<t[dh]\b[^<>]*>", row)[1:] for row in html[:_LONGEST_ELEMENT].split("<tr")[1:]
    ]
    if rows:
        return Element(rows=[[_inline(cell, env) for cell in row] for row in rows if row])
    if heading := re.match(r"\s*<h([1-6])", html):
        return Element(_inline(html.partition("</h")[0], env), level=int(heading[1]))
    return Element(_inline(html, env))


def find_section(elements: Outline, role: str) -> Outline:
    """Return what is under the highest heading with this role, subsections included."""
    starts = [i for i, element in enumerate(elements) if element.role == role]
    if not starts:
        return []
    start = min(starts, key=lambda i: elements[i].level)
    top = elements[start].level
    return list(takewhile(lambda element: not 0 < element.level <= top, elements[start + 1 :]))


def top_headings(elements: Outline) -> list[str]:
    """Return the text of the highest headings."""
    headings = [element for element in elements if element.is_heading]
    top = min((heading.level for heading in headings), default=0)
    return [flat_text(heading.text) for heading in headings if heading.level == top]


# The headings, fields and links of other markup languages

_ADORNMENT = re.compile(r"([=\-~^*#+\"'`])\1{2,}")
_FIELD = re.compile(r"^:([\w -]{1,30}):", re.MULTILINE)


def as_markdown(path: str, text: str) -> str:
    """Convert the text by its file's suffix. Markdown is returned as it is."""
    suffix = path.rpartition(".")[2].lower()
    if suffix == "rst":
        return _from_rst(_FIELD.sub(r"\1:", text))
    if suffix in ("adoc", "asciidoc"):
        return _from_asciidoc(_FIELD.sub(r"\1:", text))
    return text


def _from_rst(text: str) -> str:
    text = re.sub(r"`([^`<]{0,200})<([^`>\s]{1,300})>`_{0,2}", r"[\1](\2)", text)
    lines = [""]
    levels: dict[str, int] = {}  # by the character that underlines the heading
    for line in text.split("\n"):
        if line.startswith(".. "):  # a directive or a comment
            lines.append("")
        elif _ADORNMENT.fullmatch(line.rstrip()):
            if heading := lines[-1].strip():
                level = levels.setdefault(line[0], min(len(levels) + 1, 6))
                lines[-1] = f"{'#' * level} {heading}"
            lines.append("")
        else:
            lines.append(line)
    # A first line on its own is the title, though its author forgot the underline.
    if lines[2:3] == [""] and re.fullmatch(r"\d+\. .{1,120}", lines[1]):
        lines[1] = f"# {lines[1]}"
    return "\n".join(lines)


def _from_asciidoc(text: str) -> str:
    text = re.sub(r"(?:link|xref):([^\s\[]{1,300})\[([^\]\n]{0,200})\]", r"[\2](\1)", text)
    text = re.sub(r"(?m)^(?:-{4}|\.{4}|/{4})$", "```", text)
    text = re.sub(r"(?m)^//.*", "", text)
    return re.sub(r"(?m)^={1,6}(?= )", lambda marks: "#" * len(marks[0]), text)


# Front matter

_LONGEST_FRONT_MATTER = 64 * 1024
_FENCED = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_PAIR = re.compile(r"^([\w-]{1,40}) ?[:=](.*)", re.MULTILINE)


def split_front_matter(text: str) -> tuple[dict[str, list[str]], str]:
    """Each top-level key with the strings under it, and the text that follows."""
    found = _FENCED.match(text)
    if not found:
        return {}, text
    if len(found[2].encode(errors="replace")) > _LONGEST_FRONT_MATTER:
        raise KonError("its front matter is over the limit of 64 KB")
    try:
        front = yaml.flatten(found[2])
    except yaml.AliasError:
        raise KonError("its front matter uses a YAML alias; write the value out") from None
    # TOML, or YAML with an unquoted colon in its title, still has one key to a line.
    front = front or {key: [value.strip(" \t\"'")] for key, value in _PAIR.findall(found[2])}
    return front, text[found.end() :] if front else text
