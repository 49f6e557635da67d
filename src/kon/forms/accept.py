"""Validating a reply and turning it into a Turn. Models and `kon submit` both come through here."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from kon.checks.citations import mend
from kon.checks.context import CheckContext, check_record, enforce
from kon.errors import Refused
from kon.forms import FORMS
from kon.forms.base import JsonObject, as_text, fault, max_length
from kon.forms.document_changes import escaped
from kon.forms.options import SECOND_SENTENCE
from kon.protocols.base import Ask
from kon.record.finding import Finding
from kon.record.headings import read_turn
from kon.record.model import Record, Turn
from kon.record.plan import current_plan, to_file
from kon.record.reader import parse
from kon.record.writer import append, context_names
from kon.text.markdown import SHIELD_END, SHIELD_START, Page, may_have_too_many_tokens
from kon.text.quotes import Sources
from kon.text.strings import shorten, tidy

_ODD_SPACE_IN_HEADING = re.compile(r"(?m)^(#{1,6})(?![ \t])[^\S\n]")
_FENCED = re.compile(
    r"(?:[^\n]{0,80}:\n+)?(`{3,9}|~{3,9}) ?(?:markdown|md) *\n(.*)\n\1", re.I | re.S
)


class Reading(NamedTuple):
    """The result of validating a reply. The turn is None if any finding is an error."""

    turn: Turn | None
    findings: Sequence[Finding]


def accept(
    text: str,
    record: Record,
    ask: Ask,
    reply: str,
    meta: JsonObject,
    sources: Sources,
    *,
    last_chance: bool = False,
    quick: bool = False,
) -> Reading:
    """Validate a reply in markdown as the next turn of `record`, whose file holds `text`.

    The reply is escaped, its citations are checked against `sources`, its form reads it, and the
    checks of `kon check` are run on the record as it would then be. `meta` becomes the turn's
    marker. On a model's last chance, a false citation is written as "not verified".

    With `quick`, a form that stands alone is checked without the record's other turns. The limits
    of the whole record are then proved only when the turn is written.
    """
    form = FORMS[ask.form](record, ask)
    reply = escaped(normalised(reply, record, ask), form.document)
    if not reply:
        return Reading(None, [fault("The turn is empty.")])

    blank = Turn(ask.kind, ask.seat.name, ask.number, meta)
    context = context_names(record.task)
    mended, findings = mend(
        reply, blank.commit, sources, context, strike=last_chance, record=record
    )
    if mended != reply:
        reply = escaped(mended, form.document)
    turn = form.read(blank, reply)
    findings += form.faults

    if quick and form.stands_alone and record.turns and not may_have_too_many_tokens(text + reply):
        text = "\n".join(text.split("\n")[: record.turns[0].line - 1])  # as before its first turn
        record = record.first_turns(0)
    reported = {finding.rule for finding in findings if finding.severity == "error"}
    if turn.meta.get("asked") == {} and not reported:
        return Reading(turn, [])  # all is unaffected, and nothing will be written
    try:
        after, _ = parse(append(text, [turn], record.path), record.path)
    except Refused as refusal:
        if not reported:
            findings.append(fault(str(refusal)))
    else:
        findings += [f for f in _new_findings(record, after, sources) if f.rule not in reported]
    is_refused = any(finding.severity == "error" for finding in findings)
    return Reading(None if is_refused else turn, findings)


def normalised(reply: str, record: Record, ask: Ask) -> str:
    """The reply with nothing around it, and its parts where its form looks for them."""
    form = FORMS[ask.form](record, ask)
    # After a word processor's space, a heading would be lost among the prose.
    reply = unfenced(_ODD_SPACE_IN_HEADING.sub(r"\1 ", tidy(reply)))
    # A document's headings can be anything, so none is taken for the turn's own.
    if form.document and not ask.answering:
        return reply
    return form.normalise(_without_frame(reply, record, ask))


def _new_findings(before: Record, after: Record, sources: Sources) -> list[Finding]:
    """Return what `kon check` would find after the turn, and did not find before it."""

    def check(record: Record) -> list[Finding]:
        plan = current_plan(record)
        plan_file = to_file(plan) if plan else None
        return check_record(record, CheckContext(sources, plan_file, allow_open=True))

    found = check(after)
    earlier = check(before) if found else []
    known = {(each.rule, each.message, each.severity) for each in earlier}
    return [
        replace(each, path="")
        for each in enforce(found, lambda: earlier)
        if (each.rule, each.message, each.severity) not in known
    ]


def unfenced(reply: str) -> str:
    """Remove a markdown fence around a whole reply, even one with fences of its length inside."""
    whole = _FENCED.fullmatch(reply)
    if not whole:
        return reply
    # The inner fences must pair up: one with a language opens, and a bare one closes.
    languages = re.findall(rf"(?m)^ *{whole[1]}+(.*)", whole[2])
    if len(languages) % 2 == 0 and all(languages[::2]) and not any(languages[1::2]):
        return whole[2]
    return reply


def _without_frame(reply: str, record: Record, ask: Ask) -> str:
    """Remove the turn's own heading and marker, if a reply repeats them."""
    page = Page(reply)
    blocks = page.blocks
    deepest = 2 if ask.kind == "report" else 6  # a finding's title can read as a report's
    has_heading = blocks and 0 < blocks[0].level <= deepest
    found = has_heading and read_turn(blocks[0].text, record.protocol, False)
    if not found or found[0] not in (ask.kind, ask.form):
        return page.between(0, None)
    frame_end = blocks[0].end
    for block in blocks[1:]:
        if block.kind != "html_block" or not block.text.startswith(("<!-- kon:turn", SHIELD_START)):
            break
        frame_end = block.end
    return page.between(frame_end, None).removesuffix(SHIELD_END).strip("\n")


# Turning a model's JSON reply into the markdown that a person would submit.
#
# The steps are `extract_json`, `finished` and `as_markdown`. The result is not validated here.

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
    if isinstance(value, dict) and (fields := schema.get("properties")):
        value = {key: finished(each, fields.get(key, {})) for key, each in value.items()}
        # A small model is held to its first sentence. Any other is asked again, and loses no words.
        decision = as_text(value.get("decision"))
        if max_length(fields.get("decision", {})) and (second := SECOND_SENTENCE.search(decision)):
            value["decision"] = decision[: second.start() + 1]
    if isinstance(value, list) and "items" in schema:
        return [finished(each, schema["items"]) for each in value]
    if not isinstance(value, str):
        return value
    # The embedded model's reply can hold only the start of a long choice.
    matching = [each for each in schema.get("enum", ()) if each.startswith(value)]
    if len(matching) == 1:
        return matching[0]
    # A decoder stops up to a token short of the bound, and at a quote inside a span of code.
    bound = max_length(schema)
    if bound and (len(value) > bound - _LONGEST_TOKEN or value.count("`") % 2):
        whole = _WHOLE_SENTENCES.match(value)
        return whole[0] if whole else shorten(value, len(value) - 1)
    return value


def as_markdown(record: Record, ask: Ask, data: JsonObject) -> str:
    """Write a model's JSON as markdown, in the form that it was asked for.

    Every field is escaped on its own, so none can add a section, a row or a verdict.
    """
    blocks = FORMS[ask.form](record, ask).from_json(data)
    return "\n\n".join(filter(None, blocks))
