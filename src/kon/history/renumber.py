"""Replaces the IDs of challenges, findings and decisions (C1, F2, D3) when two clones merge."""

import re
from collections.abc import Mapping
from dataclasses import replace

from kon.record.turn import Turn

# Code is quoted from somewhere, so it is matched only to be left alone.
_ID = re.compile(r"(`++)(?:(?!\1).)*+\1|(?<![^\W_])([CFD][1-9]\d*)(?![^\W_])", re.DOTALL)


def in_text(text: str, ids: Mapping[str, str]) -> str:
    """Replace each ID by what `ids` maps it to, except in code."""
    return _ID.sub(lambda match: ids.get(match[2], match[0]), text)


def in_turn(turn: Turn, ids: Mapping[str, str]) -> Turn:
    """Replace the IDs in a turn's text and rows. The turn's own challenges keep theirs."""

    def new(text: str) -> str:
        return in_text(text, ids)

    responses = turn.responses and tuple(
        replace(row, id=new(row.id), reason=new(row.reason), change=new(row.change))
        for row in turn.responses
    )
    return replace(
        turn,
        text=new(turn.text),
        closing=new(turn.closing),
        challenges=tuple(replace(c, title=new(c.title), body=new(c.body)) for c in turn.challenges),
        responses=responses,
        choices=tuple(replace(c, id=new(c.id), question=new(c.question)) for c in turn.choices),
    )
