"""An ADR's YAML front matter, flattened to strings."""

import re

from kon.errors import KonError
from kon.text import yaml

LIMIT = 64 * 1024
_FENCED = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_PAIR = re.compile(r"^([\w-]{1,40}) ?[:=](.*)", re.MULTILINE)


def split_front_matter(text: str) -> tuple[dict[str, list[str]], str]:
    """Each top-level key with the strings under it, and the text that follows."""
    found = _FENCED.match(text)
    if not found:
        return {}, text
    if len(found[2].encode(errors="replace")) > LIMIT:
        raise KonError("its front matter is over the limit of 64 KB")
    try:
        front = yaml.flatten(found[2])
    except yaml.AliasError:
        raise KonError("its front matter uses a YAML alias; write the value out") from None
    # TOML, or YAML with an unquoted colon in its title, still has one key to a line.
    front = front or {key: [value.strip(" \t\"'")] for key, value in _PAIR.findall(found[2])}
    if not front:
        return {}, text
    return front, text[found.end() :]
