"""Turning a model's JSON reply into the markdown that a person would submit.

The steps are `extract_json`, `finished` and `as_markdown`. The result is not validated here.
"""

import json
import math
import re
from typing import Any

from kon.forms import FORMS
from kon.forms.json_fields import JsonObject, as_text
from kon.forms.json_schema import max_length
from kon.forms.ruling import SECOND_SENTENCE
from kon.protocols.steps import Ask
from kon.record.model import Record
from kon.text.strings import shorten

_LONGEST_TOKEN = 6  # characters
_OPENS_WITH_OBJECT = re.compile(r'\s*(?:```(?:json)?\s*)?(\{)(?=\s*["}]|\s*$)')
_HEADING_OR_TABLE = re.compile(r"^(#|\|)", re.MULTILINE)
_WHOLE_SENTENCES = re.compile(r".{20,}[.!?](?=\s|$)", re.DOTALL)


def extract_json(reply: str, schema: JsonObject) -> JsonObject | None:
    """Return the JSON object that a reply holds, or None if the reply is meant as markdown.

    An object is the answer if the reply opens with it or it opens with a key of the schema, and no
    heading or table follows it. Raises ValueError if the answer is broken.
    """
    start = _OPENS_WITH_OBJECT.match(reply)
    if not start:
        keys = "|".join(re.escape(json.dumps(key)) for key in schema["properties"])
        start = re.search(rf"(?:^|: )(\{{)\s*(?:{keys})\s*:", reply, re.MULTILINE)
    if not start:
        return None
    try:
        data, end = json.JSONDecoder(strict=False).raw_decode(reply, start.start(1))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if _HEADING_OR_TABLE.search(reply[end:]):
        return None  # the object is an example inside a turn in markdown
    return dict(data)


def finished(value: Any, schema: JsonObject) -> Any:
    """Return a JSON value with every string mended that was cut off at its schema's bound."""
    for branch in schema.get("anyOf", ()):
        value = finished(value, branch)
    if isinstance(value, dict) and "properties" in schema:
        return _finished_object(value, schema["properties"])
    if isinstance(value, list) and "items" in schema:
        return [finished(each, schema["items"]) for each in value]
    if isinstance(value, str):
        return _finished_string(value, schema)
    return value


def _finished_object(value: JsonObject, fields: JsonObject) -> JsonObject:
    done = {key: finished(each, fields.get(key, {})) for key, each in value.items()}
    # A small model is held to its first sentence. Any other is asked again, and loses no words.
    if max_length(fields.get("decision", {})) < math.inf:
        decision = as_text(done.get("decision"))
        if second := SECOND_SENTENCE.search(decision):
            done["decision"] = decision[: second.start() + 1]
    return done


def _finished_string(value: str, schema: JsonObject) -> str:
    if "enum" in schema and value not in schema["enum"]:
        # The embedded model's reply can hold only the start of a long choice.
        matching = [each for each in schema["enum"] if each.startswith(value)]
        if len(matching) == 1:
            return str(matching[0])
        return value
    if not _is_cut(value, max_length(schema)):
        return value
    if whole := _WHOLE_SENTENCES.match(value):
        return whole[0]
    return shorten(value, len(value) - 1)


def _is_cut(text: str, bound: float) -> bool:
    """A decoder stops up to a token short of the bound, and at a quote inside a span of code."""
    if bound == math.inf:
        return False
    return len(text) > bound - _LONGEST_TOKEN or text.count("`") % 2 == 1


def as_markdown(record: Record, ask: Ask, data: JsonObject) -> str:
    """Write a model's JSON as markdown, in the form that it was asked for.

    Every field is escaped on its own, so none can add a section, a row or a verdict.
    """
    blocks = FORMS[ask.form].from_json(record, ask, data)
    return "\n\n".join(filter(None, blocks))
