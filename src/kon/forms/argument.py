"""The forms of a panel: a seat's `argument` in one round, and the `synthesis` that ends it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.forms.base import Form, advice, fault
from kon.forms.json_fields import JsonObject, paragraph
from kon.forms.json_schema import Schema, choice, line, shape
from kon.forms.prose import demote_title, read_prose, without_closing_emphasis
from kon.forms.ruling import match_option
from kon.protocols import votes
from kon.protocols.steps import Ask
from kon.record.finding import Finding
from kon.record.model import Record
from kon.record.turn import Turn
from kon.text import escape
from kon.text.markdown import plain

_VERDICT = re.compile(
    r"(?:^(?:#{1,6} |> |[-+*] )?|(?<=[.!?。] ))(?P<opened>[*_`]*)(?:my |final ){0,2}verdict"
    r"(?P<before_colon>[*_`]*)(?: *[:：]| [-–—] |(?=\n))(?P<after_colon>[*_]*)"
    r"\s*(?P<value>\S.*)(?:\n+[-*_]{3,})?\Z",
    re.IGNORECASE | re.MULTILINE,
)
_VERDICT_WITHIN = 1000  # characters of the reply's end
_LONGEST_WORD = 60


def split_verdict(reply: str) -> tuple[str, str]:
    """Split a reply into its argument and the verdict that ends it, which may be empty."""
    found = _VERDICT.search(reply, max(len(reply) - _VERDICT_WITHIN, 0))
    if not found:
        return reply, ""
    closed = found["before_colon"] + found["after_colon"]
    verdict = without_closing_emphasis(found["value"], found["opened"], closed)
    return reply[: found.start()].rstrip(), verdict


def _read_argument(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    """In a debate that seeks agreement, an argument ends in a verdict: an option, or one word."""
    if not record.settings.converge:
        return read_prose(record, ask, turn, reply, faults)
    argument, given = split_verdict(reply)
    if options := record.settings.options:
        verdict = match_option(given, options)
        valid = bool(verdict)
        wanted = f"one of: {'; '.join(options)}"
    else:
        verdict = votes.normal(given.replace("\\", ""))
        valid = 0 < len(verdict) <= _LONGEST_WORD and " " not in verdict
        wanted = "one word"
    if not valid:
        faults.append(fault(f"The last line must be `Verdict:` and {wanted}."))
    elif not argument.strip():
        faults.append(fault("A verdict alone is no turn. Give the argument for it first."))
    text = f"{escape.prose(argument)}\n\nVerdict: {escape.literal(verdict or '')}"
    return replace(turn, text=text, meta={**turn.meta, "verdict": verdict})


def _compact_argument_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    argument = line(480, 60)
    if not record.settings.converge:
        return shape(argument=argument)
    if record.settings.options:
        return shape(argument=argument, verdict=choice(record.settings.options))
    one_word = {"type": "string", "pattern": "^[A-Za-z][A-Za-z0-9+#-]{0,19}$"}
    return shape(argument=argument, verdict=one_word)


def _argument_from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    yield paragraph(data.get("argument"))
    yield paragraph(data.get("verdict"), "Verdict: ")


def _read_synthesis(
    record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]
) -> Turn:
    """A seat of the minority that the synthesis does not name is added, with its verdict."""
    said = plain(reply).casefold()
    left_out = []
    for name, verdict in votes.minority(record).items():
        if not re.search(rf"(?<!\w){re.escape(name.casefold())}(?!\w)", said, re.ASCII):
            held = escape.code(votes.spelled(record, verdict))
            left_out.append(f"{escape.literal(name)} held {held}")
    if left_out:
        views = "; ".join(left_out)
        if "minority" not in said and "dissent" not in said:
            faults.append(advice(f"Name the minority view, and its case: {views}."))
        reply = f"{escape.prose(reply)}\n\n_Added by kon, from the verdicts:_ {views}."
    return read_prose(record, ask, turn, reply, faults)


def _compact_synthesis_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    return shape(answer=line(420, 60), minority_view=line(260))


def _synthesis_from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    yield paragraph(data.get("answer"))
    yield paragraph(data.get("minority_view"), "The minority view: ")


ARGUMENT = Form(
    name="argument",
    progress="is arguing",
    read=_read_argument,
    normalise=demote_title,
    compact_schema=_compact_argument_schema,
    from_json=_argument_from_json,
    stands_alone=True,
)
SYNTHESIS = Form(
    name="synthesis",
    progress="is summing up",
    read=_read_synthesis,
    normalise=demote_title,
    compact_schema=_compact_synthesis_schema,
    from_json=_synthesis_from_json,
    stands_alone=True,
)
