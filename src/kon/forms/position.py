"""The `position` form: an advocate's paper for one option, within a limit of words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.forms.base import Form, advice, fault
from kon.forms.json_fields import JsonObject, paragraph
from kon.forms.json_schema import Schema, line, shape
from kon.forms.prose import demote_title
from kon.protocols.steps import Ask
from kon.record.finding import Finding
from kon.record.model import Record
from kon.record.turn import Turn
from kon.rules import sides
from kon.text import escape
from kon.text.words import covers

_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


def count_words(text: str) -> int:
    """Count the words between spaces. In a script without spaces, two characters count as one."""
    spaced = _UNSPACED_SCRIPT.sub(" ", text).split()
    words = [word for word in spaced if any(map(str.isalnum, word))]
    return len(words) + len(_UNSPACED_SCRIPT.findall(text)) // 2


def _read(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    settings, own = record.settings, ask.seat.option
    words = count_words(reply)
    if words > settings.words:
        faults.append(fault(f"The paper has {words} words. Cut it to {settings.words}."))
    for topic in settings.require:
        if not covers(reply, topic):
            faults.append(advice(f"The paper must cover {topic}. Name it where you do."))
    if sides.concedes(reply) or sides.side_taken(reply, own, settings.options) != own:
        faults.append(advice(f"The paper must defend {own}, with no concession to another option."))
    text = f"{sides.DEFENDS}{escape.literal(own)}\n\n{reply}"
    return replace(turn, text=escape.prose(text))


def _compact_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    """The case and each required topic get an equal share, at three characters to a word."""
    topics = record.settings.require
    share = max(record.settings.words * 3 // (len(topics) + 1) - 25, 12)
    fields = {"case": line(min(share, 420))}
    for topic in topics:
        fields[topic] = line(min(share, 300))
    return shape(**fields)


def _from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    """The first field is the case. Each later one is labelled with its topic."""
    for index, (topic, said) in enumerate(data.items()):
        if index == 0:
            yield paragraph(said)
        else:
            yield paragraph(said, f"**{escape.literal(topic.capitalize())}:** ")


POSITION = Form(
    name="position",
    progress="is making the case",
    read=_read,
    normalise=demote_title,
    compact_schema=_compact_schema,
    from_json=_from_json,
)
