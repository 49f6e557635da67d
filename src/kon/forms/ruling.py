"""The `ruling` form: the chosen option, one sentence of decision, its reasons and its risks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.forms.base import Form, fault
from kon.forms.json_fields import JsonObject, as_list, as_text, list_item
from kon.forms.json_schema import Schema, array, choice, line, shape
from kon.forms.prose import without_closing_emphasis
from kon.protocols import votes
from kon.protocols.steps import Ask
from kon.record.finding import Finding
from kon.record.model import Record
from kon.record.ruling import Ruling, read_ruling, write_ruling
from kon.record.turn import Turn
from kon.rules.answers import is_placeholder
from kon.text import escape
from kon.text.markdown import plain, plain_with_code

REASONS, RISKS = 3, 2  # how many of each a ruling lists
SECOND_SENTENCE = re.compile(r"(?<!\bvs)(?<!\b[a-zA-Z])(?<!\betc)(?<!\bapprox)[.!?]\s+[A-Z]")
_LABEL = re.compile(
    r"(?:#{1,6} |[-+*] )?(?P<opened>[*_]*)(?P<name>option|decision|reasons|accepted risks)"
    r"(?P<before_colon>[*_]*)(?: *[:：](?P<after_colon>[*_]*) *(?P<value>.*)|$)",
    re.IGNORECASE,
)
_ONE_LINE_FIELDS = ("Option", "Decision")


def match_option(answer: str, options: Sequence[str]) -> str | None:
    """Return the option that an answer names, whatever its case, quotes or markup."""
    spellings = {votes.normal(each) for each in (answer, plain(answer), plain_with_code(answer))}
    for option in options:
        if votes.normal(option) in spellings:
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


def _read(record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
    return replace(turn, text=checked_ruling(record, reply, faults))


def _normalise(reply: str, ask: Ask) -> str:
    """Put `Option:` and `Decision:` first, a line each, and the two lists under `###` headings.

    The labels may have been written as headings, bullets or bold lines, and in any order.
    """
    fields: list[str] = []  # the labels of the one-line fields, each followed by its pieces
    rest: list[str] = []
    in_field = False
    for row in reply.split("\n"):
        label = None
        if not row.startswith("  "):
            label = _LABEL.fullmatch(row.strip())
        name = label["name"].capitalize() if label else ""
        if label and name in _ONE_LINE_FIELDS and f"\n{name}:" not in fields:
            in_field = True
            fields.append(f"\n{name}:")
            if value := _value_of(label):
                fields.append(value)
        elif label and name not in _ONE_LINE_FIELDS and not label["value"]:
            in_field = False
            rest += ["", f"### {name}", ""]
        elif in_field and not row.strip():
            in_field = fields[-1].startswith("\n")  # a bare label still waits for its value
        elif in_field and not row.startswith("#"):
            fields.append(row)
        else:
            in_field = False
            rest.append(row)
    return "\n".join([" ".join(fields).strip(), "", *rest]).strip("\n")


def _value_of(label: re.Match[str]) -> str:
    closed = label["before_colon"] + (label["after_colon"] or "")
    return without_closing_emphasis(label["value"] or "", label["opened"], closed)


def _compact_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    return shape(
        option=choice(record.settings.options),
        decision=line(180),
        reasons=array(line(180), REASONS, REASONS),
        accepted_risks=array(line(180), RISKS, RISKS),
    )


def _from_json(record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
    option, decision = as_text(data.get("option")), as_text(data.get("decision"))
    reasons = tuple(map(list_item, as_list(data.get("reasons"))))
    risks = tuple(map(list_item, as_list(data.get("accepted_risks"))))
    yield write_ruling(Ruling(option, decision, reasons, risks))


RULING = Form(
    name="ruling",
    progress="is weighing the papers",
    read=_read,
    normalise=_normalise,
    compact_schema=_compact_schema,
    from_json=_from_json,
)
