"""A record's front matter: reading its settings, and writing them."""

import math
import re
from collections.abc import Mapping
from dataclasses import MISSING, fields, replace
from functools import lru_cache
from typing import Any

import yaml

from kon.record.format import ALL_FORMATS, PROTOCOL_FORMATS
from kon.record.model import FORMAT, Seat, Settings
from kon.text.strings import MAX_FRONT_MATTER, MAX_SEATS, size_in_words
from kon.text.yaml import convert, load

_FRONT = re.compile(r"\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_VERSION = re.compile(r"^[\"']?kon[\"']?[ \t]*:\s*[\"']?(\d{1,20}(?:\.\d{1,9})?)?", re.MULTILINE)


def split(text: str) -> tuple[str | None, str]:
    """The front matter, and the text with blank lines in its place, so that lines keep count."""
    match = _FRONT.match(text)
    if not match or not re.search(r"^[\"']?[\w-]+[\"']?[ \t]*:", match[1] or "", re.MULTILINE):
        return None, text
    return match[1], "\n" * match[0].count("\n") + text[match.end() :]


def is_kons(front: str | None) -> bool:
    """Whether front matter has a `kon:` key. A hand-typed record may have another tool's."""
    return front is not None and _VERSION.search(front) is not None


@lru_cache(maxsize=1)  # a run reads the same ones again for each reply
def read_settings(front: str) -> Settings:
    """Read the settings, ignoring unknown keys. Raises ValueError with the cause."""
    if len(front.encode(errors="replace")) > MAX_FRONT_MATTER:
        raise ValueError(f"its front matter is over the limit of {size_in_words(MAX_FRONT_MATTER)}")
    version = _VERSION.search(front)
    if version and version[1] and float(version[1]) > FORMAT:
        raise ValueError(f"it is in format {version[1]}, and this kon reads {FORMAT}: upgrade kon")
    data = load(front, first_line=2)
    if not isinstance(data, dict) or data.get("kon") != str(FORMAT):
        raise ValueError(f"its front matter needs `kon: {FORMAT}`")
    seats = data.get("seats") or {}
    if not isinstance(seats, dict) or not all(isinstance(seat, dict) for seat in seats.values()):
        raise ValueError("`seats` must map each name to its settings")
    roster = tuple(Seat(**_values(Seat, {**seat, "name": name})) for name, seat in seats.items())
    panel = [seat for seat in roster if seat.name != "Judge"]  # a judge may sit beside a full one
    if len(panel) > MAX_SEATS:
        raise ValueError(f"it has more than the limit of {MAX_SEATS} seats")
    settings = replace(Settings(**_values(Settings, {**data, "seats": []})), seats=roster)
    if settings.protocol not in ALL_FORMATS:
        raise ValueError(f"`protocol` must be one of {', '.join(PROTOCOL_FORMATS)}")
    return settings


def _values(shape: type[Seat] | type[Settings], data: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the loaded keys that are fields of `shape`, each to its field's type."""
    values = {}
    for field in fields(shape):
        if data.get(field.name, "") != "":
            default = "" if field.default is MISSING else field.default
            values[field.name] = convert(field.name, data[field.name], type(default))
        elif field.default is MISSING:
            raise ValueError(f"its front matter lacks `{field.name}`")
    return values


def write_settings(settings: Settings) -> str:
    """Write the settings as front matter, with its `---` lines."""
    data = {"kon": FORMAT, **_stated(settings, always="rounds")}
    data["seats"] = {seat.name: _stated(seat) for seat in settings.seats}
    for seat in data["seats"].values():
        del seat["name"]
    if settings.verifies:  # each of its turns names its own seat
        del data["rounds"], data["seats"]
    text = yaml.dump(
        data,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=False,
        width=math.inf,
    )
    return "---\n" + text.replace("<", "\\x3C").replace("![", "!\\x5B") + "---\n"


class _Dumper(yaml.SafeDumper):
    """Writes YAML as prettier would.

    Some viewers take front matter for markdown, so markup is quoted, where it can be escaped.
    """

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def choose_scalar_style(self) -> str:
        style = super().choose_scalar_style()
        if style == "'" and '"' not in getattr(self.event, "value", ""):
            return '"'
        return str(style)

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        if re.search(r"<|!\[", value):
            style = '"'
        elif value.startswith(("~", "+")):
            style = "'"
        return super().represent_scalar(tag, value, style)


def _stated(values: Seat | Settings, always: str = "") -> dict[str, Any]:
    """The fields that differ from their defaults, and the one named by `always`."""
    stated = {}
    for field in fields(values):
        value = getattr(values, field.name)
        if value == field.default and field.name != always:
            continue
        if isinstance(value, tuple):
            value = list(value)
        stated[field.name] = value
    return stated
