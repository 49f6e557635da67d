"""The forms that argue for an option and choose one.

`position` and `ruling` are those of `decide`, and `argument` and `synthesis` those of a panel.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.checks import speakers
from kon.checks.answers import is_placeholder
from kon.forms.base import (
    Form,
    JsonObject,
    Schema,
    advice,
    array,
    as_list,
    as_text,
    choice,
    demote_title,
    fault,
    line,
    list_item,
    paragraph,
    read_prose,
    shape,
)
from kon.protocols import seats
from kon.protocols.base import Ask
from kon.record.finding import Finding
from kon.record.model import Record, Turn
from kon.record.ruling import Ruling, read_ruling, write_ruling
from kon.text import escape
from kon.text.markdown import plain, plain_with_code
from kon.text.words import covers

# The `position` form: an advocate's paper for one option, within a limit of words.

_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


def count_words(text: str) -> int:
    """Count the words between spaces. In a script without spaces, two characters count as one."""
    spaced = _UNSPACED_SCRIPT.sub(" ", text).split()
    words = [word for word in spaced if any(map(str.isalnum, word))]
    return len(words) + len(_UNSPACED_SCRIPT.findall(text)) // 2


def _read_position(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    settings, own = record.settings, ask.seat.option
    words = count_words(reply)
    if words > settings.words:
        faults.append(fault(f"The paper has {words} words. Cut it to {settings.words}."))
    for topic in settings.require:
        if not covers(reply, topic):
            faults.append(advice(f"The paper must cover {topic}. Name it where you do."))
    if speakers.concedes(reply) or speakers.side_taken(reply, own, settings.options) != own:
        faults.append(advice(f"The paper must defend {own}, with no concession to another option."))
    text = f"{speakers.DEFENDS}{escape.literal(own)}\n\n{reply}"
    return replace(turn, text=escape.prose(text))


def _compact_position_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    """The case and each required topic get an equal share, at three characters to a word."""
    topics = record.settings.require
    share = max(record.settings.words * 3 // (len(topics) + 1) - 25, 12)
    fields = {"case": line(min(share, 420))}
    for topic in topics:
        fields[topic] = line(min(share, 300))
    return shape(**fields)


def _position_from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    """The first field is the case. Each later one is labelled with its topic."""
    for index, (topic, said) in enumerate(data.items()):
        if index == 0:
            yield paragraph(said)
        else:
            yield paragraph(said, f"**{escape.literal(topic.capitalize())}:** ")


POSITION = Form(
    name="position",
    progress="is making the case",
    read=_read_position,
    normalise=demote_title,
    compact_schema=_compact_position_schema,
    from_json=_position_from_json,
)


# The `ruling` form: the chosen option, one sentence of decision, its reasons and its risks.

REASONS, RISKS = 3, 2  # how many of each a ruling lists
SECOND_SENTENCE = re.compile(r"(?<!\bvs)(?<!\b[a-zA-Z])(?<!\betc)(?<!\bapprox)[.!?]\s+[A-Z]")
# The start of a line that has a label, as a heading, a bullet or in bold. Its name is filled in.
_LABEL = (
    r"(?im)^ ?(?:#{{1,6}} |[-+*] )?(?P<opened>[*_]*)(?P<name>{})"
    r"(?P<closed>[*_]*(?: *[:：][*_]*|$))"
)
# What follows a label: a line, and the others of its paragraph up to a heading or the next label.
_VALUE = (
    r"\s*(?P<value>(?!#).*)"
    r"(?P<more>(?:\n(?!#|\W{0,6}(?:option|decision)[*_]* *(?:[:：]|$)).+)*)"
)


def match_option(answer: str, options: Sequence[str]) -> str | None:
    """Return the option that an answer names, whatever its case, quotes or markup."""
    spellings = {seats.normal(each) for each in (answer, plain(answer), plain_with_code(answer))}
    for option in options:
        if seats.normal(option) in spellings:
            return option
    return None


def checked_ruling(record: Record, reply: str, faults: list[Finding]) -> str:
    """Return a ruling as the record writes it, and add whatever is wrong with it to `faults`."""
    ruling = read_ruling(reply)
    option = match_option(ruling.option, record.settings.options)
    if option is None:
        faults.append(fault(f"`Option:` must be one of: {'; '.join(record.settings.options)}."))
    without_code = re.sub("`[^`]*`", "code", ruling.decision)
    if is_placeholder(ruling.decision) or SECOND_SENTENCE.search(without_code):
        faults.append(fault("`Decision:` must be followed by one sentence."))
    lists = (("Reasons", ruling.reasons, REASONS), ("Accepted risks", ruling.risks, RISKS))
    for title, items, wanted in lists:
        count = sum(not is_placeholder(item) for item in items)
        if count != wanted:
            faults.append(fault(f"`### {title}` must list {wanted}, and lists {count}."))
    return write_ruling(ruling._replace(option=escape.literal(option or "")))


def _read_ruling(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    return replace(turn, text=checked_ruling(record, reply, faults))


def _normalise(reply: str, ask: Ask) -> str:
    """Put `Option:` and `Decision:` first, a line each, and the two lists under `###` headings.

    The labels may have been written as headings, bullets or bold lines, and in any order.
    """
    reply = re.sub(_LABEL.format("reasons|accepted risks") + " *$", r"\n### \g<name>\n", reply)
    for name in ("Decision", "Option"):
        if field := re.search(_LABEL.format(name) + _VALUE, reply):
            value = _without_closing_emphasis(field) + field["more"].replace("\n", " ")
            reply = f"{name}: {value}\n\n{reply[: field.start()]}{reply[field.end() :]}"
    return reply


def _without_closing_emphasis(field: re.Match[str]) -> str:
    """The value in a line such as `**Label: value**`, without the label's last `**`."""
    if re.search("[*_`]", field["closed"]):
        return field["value"]
    return re.sub(rf"{re.escape(field['opened'])}(\.?)$", r"\1", field["value"])


def _compact_ruling_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    return shape(
        option=choice(record.settings.options),
        decision=line(180),
        reasons=array(line(180), REASONS, REASONS),
        accepted_risks=array(line(180), RISKS, RISKS),
    )


def _ruling_from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    option, decision = as_text(data.get("option")), as_text(data.get("decision"))
    reasons = tuple(map(list_item, as_list(data.get("reasons"))))
    risks = tuple(map(list_item, as_list(data.get("accepted_risks"))))
    yield write_ruling(Ruling(option, decision, reasons, risks))


RULING = Form(
    name="ruling",
    progress="is weighing the papers",
    read=_read_ruling,
    normalise=_normalise,
    compact_schema=_compact_ruling_schema,
    from_json=_ruling_from_json,
)


# The forms of a panel: a seat's `argument` in one round, and the `synthesis` that ends it.

_VERDICT = re.compile(
    r"(?:^(?:#{1,6} |> |[-+*] )?|(?<=[.!?。] ))(?P<opened>[*_`]*)(?:my |final ){0,2}verdict"
    r"(?P<closed>[*_`]*(?: *[:：]| [-–—] |(?=\n))[*_]*)"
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
    return reply[: found.start()].rstrip(), _without_closing_emphasis(found)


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
        verdict = seats.normal(given.replace("\\", ""))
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
    for name, verdict in seats.minority(record).items():
        if not re.search(rf"(?<!\w){re.escape(name.casefold())}(?!\w)", said, re.ASCII):
            held = escape.code(seats.spelled(record, verdict))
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
