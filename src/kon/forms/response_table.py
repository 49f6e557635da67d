"""The table that answers challenges or findings, in the `responses` and `phased-plan` forms."""

import re
from collections.abc import Sequence
from dataclasses import replace

from kon.forms.base import JsonObject, Schema, as_object, as_text, choice, line, shape
from kon.protocols.base import Ask
from kon.record.finding import Finding
from kon.record.headings import mentioned, visible
from kon.record.model import Record, Turn
from kon.record.reader import read_answers
from kon.record.tables import RESPONSE_HEADER, holds_responses, unread, write_table
from kon.text import escape
from kon.text.markdown import Block, Page

_TABLE_HEADING = re.compile(r"\W*(responses?|answers|findings)\b.*", re.IGNORECASE)


def move_to_front(reply: str) -> str:
    """Move a table of responses that follows a plan's sections to the top of the reply.

    Under a heading such as `## Responses`, the prose around the table moves with it.
    """
    page = Page(reply)
    blocks = list(page.blocks)
    table = _find_table(page)
    if table is None:
        return reply
    headings = [index for index, block in enumerate(blocks) if block.level in (1, 2)]
    above = [index for index in headings if index < table]
    if not above:
        return reply
    heading = above[-1]
    if _TABLE_HEADING.fullmatch(visible(blocks[heading].text[:200])):
        end = min((index for index in headings if index > table), default=len(blocks))
        moved = blocks[heading + 1 : end]
        rest = blocks[:heading] + blocks[end:]
    else:
        moved = [blocks[table]]
        rest = blocks[:table] + blocks[table + 1 :]
    return f"{page.source(moved)}\n\n{page.source(rest)}".strip("\n")


def _find_table(page: Page) -> int | None:
    """Return the index of the block that is the table of responses."""
    tables = [index for index, block in enumerate(page.blocks) if holds_responses(page, block)]
    # A plan may have a table with a like header, such as `# | Approach | Verdict`.
    for index in tables:
        block = page.blocks[index]
        if any(map(escape.is_answer, page.lines[block.start : block.end])):
            return index
    return min(tables, default=None)


def read(turn: Turn, page: Page, blocks: Sequence[Block], ask: Ask, faults: list[Finding]) -> Turn:
    """Read the responses and prose into the turn: escaped, and in the order of asking.

    What a table holds beyond the record's four columns is kept as a list above it.
    """
    given = read_answers(turn, page, blocks, faults)
    tables = [block for block in blocks if holds_responses(page, block)]
    notes = "\n".join(f"- {escape.item(note)}" for table in tables for note in unread(page, table))
    text = escape.prose(f"{given.text}\n\n{notes}")
    order = {challenge.id: index for index, challenge in enumerate(ask.answering)}
    rows = []
    for row in sorted(given.responses or (), key=lambda row: order.get(row.id, len(order))):
        change = escape.cell(row.change) or "none"
        rows.append(replace(row, reason=escape.cell(row.reason), change=change))
    return replace(turn, text=text, responses=tuple(rows), closing=escape.prose(given.closing))


def compact_schema(record: Record, ask: Ask) -> Schema:
    """A small model gives a remedy for each ID, and then says whether it is worth making.

    Asked for a verdict first, it defends the plan at any price.
    """
    remedy = {"response": line(200), "plan_change": line(200)}
    if record.has_plan:
        remedy["acceptance"] = line(160, opening="Test that ")
    answers = [
        shape(**remedy, worth_fixing=choice(["yes"])),
        shape(**remedy, worth_fixing=choice(["no"]), why_not=line(200)),
    ]
    return shape(**{challenge.id: {"anyOf": answers} for challenge in ask.answering})


def with_verdict(answer: JsonObject) -> JsonObject:
    """Turn a small model's `worth_fixing` into a verdict. Any other answer is left as it is."""
    worth_fixing = str(answer.get("worth_fixing")).lower()
    if worth_fixing in ("yes", "true"):
        return {**answer, "verdict": "accepted"}
    if worth_fixing in ("no", "false"):
        return {"verdict": "rejected", "response": answer.get("why_not") or answer.get("response")}
    return answer


def responses_in(data: JsonObject) -> dict[str, JsonObject]:
    """Return the answers in a model's JSON by their IDs, whether it gave an object or a list."""
    given = data.get("responses", data)
    if isinstance(given, list):
        given = {as_text(as_object(each, "id").get("id")): each for each in given}
    answers = as_object(given, "")
    return {name: with_verdict(as_object(each, "response")) for name, each in answers.items()}


def from_json(ask: Ask, data: JsonObject) -> str:
    """Write the table in markdown, or nothing if the seat has nothing to answer."""
    if not ask.answering:
        return ""
    rows = []
    for name, answer in responses_in(data).items():
        if mentioned(name):
            cells = (name, answer.get("verdict"), answer.get("response"), answer.get("plan_change"))
            rows.append([escape.cell(as_text(cell)) for cell in cells])
    return write_table(RESPONSE_HEADER, rows)
