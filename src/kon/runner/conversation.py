"""The turns of a record, as the text that a seat is shown."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from kon import protocols
from kon.protocols.steps import Ask
from kon.record.headings import title_of
from kon.record.model import Record
from kon.record.turn import Turn
from kon.record.versions import current_plan
from kon.record.writer import body
from kon.text import escape


class SeatAsk(NamedTuple):
    """Something that a seat is or was asked."""

    record: Record  # as it stood at the time
    ask: Ask
    answer: Turn | None  # None until the seat has answered


def asks_of_seat(record: Record, ask: Ask) -> Iterator[SeatAsk]:
    """Yield what this seat was asked before, found by replaying the protocol, and then `ask`."""
    for index, turn in enumerate(record.turns):
        if turn.name != ask.seat.name:
            continue
        before = replace(record, turns=record.turns[:index], inquiry=None)
        for earlier in protocols.waiting(before):
            if (earlier.seat.name, earlier.kind) == (turn.name, turn.kind):
                yield SeatAsk(before, earlier, turn)
    yield SeatAsk(record, ask, None)


def as_shown(turn: Turn) -> str:
    """Return a turn as another seat reads it, under its heading."""
    said = body(turn)
    if turn.kind == "absent":
        said = "This seat gave no turn."  # the recorded error could name a model
    if not said:
        return ""
    return f"## {title_of(turn)}\n\n{said}"


def as_own_reply(turn: Turn) -> str:
    """Return a turn as its own author is reminded of it, with the plan or the change to it."""
    parts = [body(turn), turn.plan]
    if turn.diff:
        parts.append(escape.fence(turn.diff, "diff"))
    return "\n\n".join(filter(None, parts)) or "No change."


def fitted_turns(record: Record, ask: Ask, room: int, compact: bool) -> list[str]:
    """Return the turns that a seat sees, cut to equal shares if they exceed `room` characters."""
    turns = list(ask.sees)
    if compact and (current_plan(record) or ask.answering):
        return []  # the instructions hold the plan and the challenges, and more would distract
    if compact and not record.settings.carry_forward:
        latest = {turn.name: turn for turn in turns if turn.kind == "argument"}
        turns = [turn for turn in turns if turn.kind != "argument" or latest[turn.name] is turn]
    shown = list(filter(None, map(as_shown, turns)))
    if sum(map(len, shown)) <= room:
        return shown
    return [clip(text, room // len(shown)) for text in shown]


def clip(text: str, most: int) -> str:
    """Cut a text to `most` characters, and say so if any were lost."""
    if len(text) <= most:
        return text
    return f"{text[:most]}\n\n… (cut to fit this model's context)"
