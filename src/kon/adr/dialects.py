"""Rewrites the headings, fields and links of reStructuredText and AsciiDoc as markdown."""

import re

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
