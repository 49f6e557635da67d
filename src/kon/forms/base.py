"""`Form`, which describes one kind of reply, and what forms share: JSON and free text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kon.protocols.base import Ask
from kon.record.finding import Finding
from kon.record.model import Record, Turn
from kon.record.plan import current_plan, document_of
from kon.text import escape

JsonObject = Mapping[str, Any]
Schema = dict[str, Any]


class Form(ABC):
    """One kind of reply: how it is asked for, and how it becomes a turn of the record.

    An instance serves one reply to one ask, and gathers whatever is wrong with it in `faults`.
    A reply is read as markdown. A small model's JSON goes through `from_json` first, and then
    every reply goes through `normalise` and `read`.
    """

    # What follows the seat's name while it works, such as "is arguing".
    progress: str
    # Whether even a small model, which has little room, is shown the code that the plan names.
    needs_plan_code = False
    # Whether `kon submit` adds to the reply what was edited in the plan's file.
    takes_plan_edits = False
    # Whether no check compares such a turn with the others, so that it can be checked without them.
    stands_alone = False

    def __init__(self, record: Record, ask: Ask) -> None:
        self.record, self.ask = record, ask
        self.faults: list[Finding] = []
        # The imported document, if there is one and this turn can change it.
        self.document = document_of(current_plan(record)) if self.takes_plan_edits else ""

    def normalise(self, reply: str) -> str:
        """Rewrite other common layouts of the reply into the one that `read` expects."""
        return reply

    def read(self, turn: Turn, reply: str) -> Turn:
        """Fill in the blank turn. By default its text is the whole reply, escaped."""
        return replace(turn, text=escape.prose(reply))

    @abstractmethod
    def compact_schema(self, citations: Sequence[str]) -> Schema:
        """Return the short, bounded JSON that a small model is asked for.

        `citations` are true ones, the most relevant first, for it to pick from.
        """

    @abstractmethod
    def from_json(self, data: JsonObject) -> Iterable[str]:
        """Return the markdown blocks for an answer to that schema. Empty ones are dropped.

        It also reads the fuller JSON that version 0.1 asked of large models, which an unfinished
        run may still hold.
        """

    def refuse(self, message: str, rule: str = "form") -> None:
        """Add an error: the reply is refused, whoever wrote it."""
        self.faults.append(Finding(rule, message))

    def warn(self, message: str, rule: str) -> None:
        """Add a warning: a model is asked again for it, but its last try is let stand."""
        self.faults.append(Finding(rule, message, severity="warning"))

    def advise(self, message: str) -> None:
        """Add a notice, which has the same effect as a warning."""
        self.faults.append(Finding("advice", message, severity="notice"))


def fault(message: str) -> Finding:
    """Return an error: the reply is refused, whoever wrote it."""
    return Finding("form", message)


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
    return value if isinstance(value, dict) else {key: value}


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
    text = without_label(value, re.escape(label.strip()))
    return text and escape.prose(join_text(label, text))


def join_text(first: str, second: str) -> str:
    """Join two texts into one paragraph, unless that would turn a list or code into prose."""
    separator = " "
    if first.endswith(("```", "~~~")) or second.startswith(("```", "~~~", "- ")):
        separator = "\n\n"
    return (first.rstrip() + separator + second).strip()


# Builders for the JSON schemas that models are asked to follow.


def choice(values: Sequence[str]) -> Schema:
    """One of these strings."""
    return {"type": "string", "enum": list(values)}


def array(items: Schema, least: int, most: int) -> Schema:
    """A list with from `least` to `most` items."""
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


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


def max_length(schema: JsonObject) -> int | None:
    """Return the length at which a `line` is cut off, or None for any other schema."""
    most = re.search(r"\[\^.*,(\d\d+)}\$$", schema.get("pattern", ""))
    return int(most[1]) if most else None


def evidence_field(citations: Sequence[str], part: int = 0, parts: int = 1) -> dict[str, Schema]:
    """An `evidence` field that picks one of the citations, or no field if there is none.

    Fields that are given different parts of the citations cannot repeat each other.
    """
    offered = citations[part::parts] or citations
    return {"evidence": choice(offered)} if offered else {}


# The forms of free text.


class Prose(Form):
    """A reply in free text."""

    def normalise(self, reply: str) -> str:
        """Make an opening `# title` second-level. A first-level one would be escaped, # and all."""
        return re.sub(r"\A# (?=.*\n\n)", "## ", reply)


class Exploration(Prose):
    """What the code does today, and what is not known yet."""

    progress = "is exploring"

    def compact_schema(self, citations: Sequence[str]) -> Schema:
        does = line(220, opening="This line ")
        return shape(
            fact_1=shape(**evidence_field(citations, 0, 2), what_it_does=does),
            fact_2=shape(**evidence_field(citations, 1, 2), what_it_does=does),
            open_question=line(160, 12, "How (many|often|long) "),
        )

    def from_json(self, data: JsonObject) -> Iterable[str]:
        for fact in data.values():
            if isinstance(fact, dict):
                evidence = as_text(fact.get("evidence"))
                yield paragraph(f"{evidence}\n{as_text(fact.get('what_it_does'))}")
        yield paragraph(data.get("open_question"), "Question: ")
