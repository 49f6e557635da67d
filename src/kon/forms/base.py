"""`Form`, which describes one kind of reply, and what forms share: JSON and free text."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kon.protocols.base import Ask
from kon.record.finding import Finding
from kon.record.model import Record, Turn
from kon.text import escape

JsonObject = Mapping[str, Any]
Schema = dict[str, Any]


def _unchanged(reply: str, ask: Ask) -> str:
    return reply


@dataclass(frozen=True, kw_only=True)
class Form:
    """One kind of reply: how it is asked for, and how it becomes a turn of the record.

    A reply is read as markdown. A small model's JSON goes through `from_json` first, and then
    every reply goes through `normalise` and `read`.
    """

    # What a protocol puts in `Ask.form`. Scripts see it too.
    name: str
    # What follows the seat's name while it works, such as "is arguing".
    progress: str
    # Fills in the blank turn from the reply, and adds whatever is wrong to the list of findings.
    read: Callable[[Record, Ask, Turn, str, list[Finding]], Turn]
    # Rewrites other common layouts of the reply into the one that `read` expects.
    normalise: Callable[[str, Ask], str] = _unchanged
    # The short, bounded JSON that a small model is asked for. The last argument lists true
    # citations, the most relevant first, for it to pick from.
    compact_schema: Callable[[Record, Ask, Sequence[str]], Schema]
    # The markdown blocks for an answer to that schema; empty ones are dropped. It also reads the
    # fuller JSON that version 0.1 asked of large models, which an unfinished run may still hold.
    from_json: Callable[[Record, Ask, JsonObject], Iterable[str]]
    # Whether even a small model, which has little room, is shown the code that the plan names.
    needs_plan_code: bool = False
    # Whether `kon submit` adds to the reply what was edited in the plan's file.
    takes_plan_edits: bool = False
    # Whether no check compares such a turn with the others, so that it can be checked without them.
    stands_alone: bool = False

    @property
    def template(self) -> str:
        """The file under `templates/` that holds this form's prompt."""
        return f"{self.name}.j2"


def fault(message: str) -> Finding:
    """Return an error: the reply is refused, whoever wrote it."""
    return Finding("form", message)


def advice(message: str) -> Finding:
    """Return a note: a model is asked again for it, but its last try is let stand."""
    return Finding("advice", message, severity="notice")


# Reading the fields of a model's JSON, which may not have the types that were asked for.


def as_text(value: Any) -> str:
    """Return any value as text. The members of a list or an object are joined by spaces."""
    if value is None:
        return ""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return " ".join(map(as_text, value))
    return str(value).strip()


def as_list(value: Any) -> list[Any]:
    """Return a list as it is, and a lone value as a list of one."""
    if isinstance(value, list):
        return value
    return [value] if value else []


def as_object(value: Any, key: str) -> JsonObject:
    """Return an object as it is, and any other value as an object that holds it under `key`."""
    if isinstance(value, dict):
        return value
    return {key: value}


def as_objects(value: Any, key: str) -> list[JsonObject]:
    """Return a list of objects. A member that is not one is put in one, under `key`."""
    return [as_object(each, key) for each in as_list(value)]


def without_label(value: Any, pattern: str) -> str:
    """Return the text without a leading label or number, which the caller will write itself."""
    return re.sub(rf"(?i)^(?:{pattern})\s+", "", as_text(value))


def list_item(value: Any) -> str:
    """Return the text without a leading bullet or list number."""
    return without_label(value, r"\d{1,2}[.)]|[-*]")


def paragraph(value: Any, label: str = "") -> str:
    """Return the value as escaped markdown after its label, or nothing if it is empty."""
    text = as_text(value)
    if label:
        text = without_label(text, re.escape(label.strip()))
    if not text:
        return ""
    return escape.prose(join_text(label, text))


def join_text(first: str, second: str) -> str:
    """Join two texts into one paragraph, unless that would turn a list or code into prose."""
    separator = " "
    if first.endswith(("```", "~~~")) or second.startswith(("```", "~~~", "- ")):
        separator = "\n\n"
    return (first.rstrip() + separator + second).strip()


# Builders for the JSON schemas that models are asked to follow.


def text(description: str = "") -> Schema:
    """A string of any length."""
    if description:
        return {"type": "string", "description": description}
    return {"type": "string"}


def choice(values: Sequence[str]) -> Schema:
    """One of these strings."""
    return {"type": "string", "enum": list(values)}


def array(items: Schema, least: int = 0, most: int = 0) -> Schema:
    """A list. A bound of 0 is no bound."""
    schema: Schema = {"type": "array", "items": items}
    if least:
        schema["minItems"] = least
    if most:
        schema["maxItems"] = most
    return schema


def shape(**fields: Schema) -> Schema:
    """An object with exactly these fields, in this order."""
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


# The rest is for small models, whose replies must be bounded everywhere.


def line(most: int, least: int = 20, opening: str = "[A-Z]") -> Schema:
    """One line: the pattern `opening`, and then from `least` to `most` characters."""
    pattern = f'^{opening}[^"\\\\\\n]{{{min(least, most)},{most}}}$'
    return {"type": "string", "pattern": pattern}  # decoders refuse this beside a maxLength


def max_length(schema: Mapping[str, Any]) -> float:
    """Return the length at which a `line` is cut off, or infinity for any other schema."""
    pattern = schema.get("pattern", "")
    most = re.search(r",(\d\d+)}\$$", pattern)
    if most and "[^" in pattern:
        return int(most[1])
    return math.inf


def evidence_field(citations: Sequence[str], part: int = 0, parts: int = 1) -> dict[str, Schema]:
    """An `evidence` field that picks one of the citations, or no field if there is none.

    Fields that are given different parts of the citations cannot repeat each other.
    """
    offered = citations[part::parts] or citations
    if not offered:
        return {}
    return {"evidence": choice(offered)}


# The `exploration` form, which is free text, and what other forms of free text share.


def demote_title(reply: str, ask: Ask) -> str:
    """Make an opening `# title` second-level. A first-level one would be escaped, # and all."""
    return re.sub(r"\A# (?=.*\n\n)", "## ", reply)


def read_prose(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    """Take the whole reply, escaped, as the turn's text."""
    return replace(turn, text=escape.prose(reply))


def _compact_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    does = line(220, opening="This line ")
    return shape(
        fact_1=shape(**evidence_field(citations, 0, 2), what_it_does=does),
        fact_2=shape(**evidence_field(citations, 1, 2), what_it_does=does),
        open_question=line(160, 12, "How (many|often|long) "),
    )


def _from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    for fact in data.values():
        if isinstance(fact, dict):
            yield paragraph(f"{as_text(fact.get('evidence'))}\n{as_text(fact.get('what_it_does'))}")
    yield paragraph(data.get("open_question"), "Question: ")


EXPLORATION = Form(
    name="exploration",
    progress="is exploring",
    read=read_prose,
    normalise=demote_title,
    compact_schema=_compact_schema,
    from_json=_from_json,
)
