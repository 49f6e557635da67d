"""Dividing a record's blocks among its turns, and the faults that would make that go wrong."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

from kon.record.finding import Finding
from kon.record.format import RAISING
from kon.record.headings import (
    WRITTEN_CHALLENGE,
    label_of,
    mentioned,
    read_challenge,
    read_role,
    read_turn,
    split_numbered,
    visible,
)
from kon.record.model import Turn
from kon.record.tables import holds_responses
from kon.text.markdown import IGNORED_HTML, Block, Page, unclosed

_MARKER = re.compile(r"\s*<!--\s*kon:turn\b(.*?)-->", re.DOTALL)
# A typed record has no turn markers: one would mean that its front matter was lost.
_TYPED_AMENDMENT = re.compile(r"\s*<!--\s*kon:amendment\b(.*?)-->", re.DOTALL)
_ANY_LEVEL = ("position", "ruling", "report")


class TurnBlocks(NamedTuple):
    """A turn as its heading and marker describe it, and the blocks of its body, still unread."""

    turn: Turn
    blocks: list[Block]
    guessed: bool = False  # the heading names a round, and only what follows says which side


def lost(message: str, line: int) -> Finding:
    """The finding for a part of a record that cannot be placed."""
    return Finding("unreadable-record", f"{message}.", line)


def marker_of(block: Block) -> re.Match[str] | None:
    """Match a turn's marker: the `<!-- kon:turn {…} -->` comment under its heading."""
    return _MARKER.match(block.html)


def sections(
    page: Page, protocol: str, findings: list[Finding]
) -> tuple[list[Block], list[TurnBlocks]]:
    """Return the blocks before the first turn, and each turn with its blocks."""
    blocks = [block for block in page.blocks if not block.is_shield]
    head: list[Block] = []
    found: list[TurnBlocks] = []
    body = head  # where the next block goes
    marker = None  # that of the last turn, which is read with its heading
    for block, below in zip_longest(blocks, blocks[1:]):
        if block is marker:
            continue
        if marker_of(block):
            problem = "This marker has no turn's heading above it. Restore it"
            findings.append(lost(problem, block.start + 1))
        elif block.level:
            meta = _read_marker(block, below, findings) if below else None
            if section := _opened(block, meta, protocol):
                found.append(section)
                body = section.blocks
                if meta is not None:
                    marker = below
                continue
        body.append(block)
    findings += misplaced(page, head, None)
    return head, [side for section in found for side in _sides(page, section)]


def _read_marker(heading: Block, block: Block, findings: list[Finding]) -> dict[str, Any] | None:
    """The JSON object of the marker under a heading. None if the block is no marker."""
    match = marker_of(block)
    if not match and heading.text.startswith("Amendment"):
        match = _TYPED_AMENDMENT.match(block.html)
    if not match:
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(meta := json.loads(match[1]), dict):
            return meta
    problem = "This turn marker is not a JSON object. Restore it from git"
    findings.append(lost(problem, block.start + 1))
    return {}


def _opened(block: Block, meta: dict[str, Any] | None, protocol: str) -> TurnBlocks | None:
    """The turn that a heading starts, if it starts one."""
    line = block.start + 1
    if WRITTEN_CHALLENGE.fullmatch(block.text):
        return None
    if found := read_turn(block.text, protocol, exact=meta is not None):
        kind, name, number = found
        numbered = number and kind != "plan"  # `# Plan v2` is a plan's title
        if block.level == 2 or numbered or kind in _ANY_LEVEL:
            return TurnBlocks(Turn(kind, name, number, meta or {}, line=line), [])
    elif meta is None and block.level <= 3 and (bare := split_numbered(visible(block.text[:2000]))):
        kind, name, number = bare  # such as `Round 1`, which names no side
        if block.level <= 2 or not name:
            return TurnBlocks(Turn(kind, name, number, line=line), [], guessed=True)
    return None


def _sides(page: Page, section: TurnBlocks) -> list[TurnBlocks]:
    """Split a bare `## Round 1` into challenges and responses, at the table or its heading."""
    turn, blocks, guessed = section
    if not guessed:
        return [section]
    table = next((i for i, b in enumerate(blocks) if holds_responses(page, b)), len(blocks))
    roles = {
        role[0]: (index, role[1])
        for index, block in enumerate(blocks[:table])
        if block.level and not read_challenge(block.text) and (role := read_role(label_of(block)))
    }
    _, critic = roles.get(True, (0, ""))
    cut, responder = roles.get(False, (table, ""))
    raising = replace(turn, name=critic or turn.name)
    if table == len(blocks):
        return [TurnBlocks(raising, blocks, guessed=True)]
    answering = replace(turn, kind=RAISING[turn.kind], name=responder or turn.name)
    above = page.source(blocks[:cut]).split("\n")
    if not any(mentioned(line) or read_challenge(line) for line in above):
        return [TurnBlocks(answering, blocks)]
    answering = replace(answering, line=blocks[cut].start + 1)
    return [TurnBlocks(raising, blocks[:cut], guessed=True), TurnBlocks(answering, blocks[cut:])]


def misplaced(
    page: Page, blocks: Sequence[Block], turn: Turn | None, earlier: Collection[str] = ()
) -> Iterator[Finding]:
    """Report challenges and verdicts that stand where they would not be counted."""
    kind = turn.kind if turn else ""
    for block in blocks:
        if block.level and kind not in RAISING:
            found = read_challenge(block.text) if turn or block.level > 1 else None
            if found and found[0] not in earlier:
                where = "a heading such as `## Round 1 — Azusa challenges`"
                yield lost(f"{found[0]} is not under {where}. Move it under one", block.start + 1)
            elif not found and _announces_challenges(label_of(block)):
                earlier = ()  # what follows is raised anew, though its IDs may start again
        elif (
            kind in ("", "challenges", "review")
            and not (turn and turn.meta)
            and holds_responses(page, block)
            and mentioned(page.between(block.start, block.end))
        ):
            problem = "This table is not under a heading such as `## Round 1 — Mugi responses`"
            yield Finding("malformed-table", f"{problem}. Add one above it.", block.start + 1)


def _announces_challenges(heading: str) -> bool:
    if role := read_role(heading):
        return role[0]
    return bool(re.search(r"(?i)\b(round|R\d)\b", heading))


# Faults that make a record or a plan read wrongly: merge conflicts and unclosed blocks.

UNRESOLVED = "A merge conflict is unresolved."
CONFLICT = re.compile(r"^(?:<{7,}|>{7}|\|{7})(?: |$)", re.MULTILINE)
_STRUCTURE = re.compile(
    r"^ {0,3}(#{1,6} +[^\w\n]{0,9}(round|review|[CF]) ?\d|\|[^\w\n]{0,9}[CF]\d)", re.I | re.M
)


def conflict(line: int) -> Finding:
    """The finding for a merge conflict's marker on this line."""
    message = f"{UNRESOLVED} `kon resume` resolves one during a merge."
    return Finding("conflict-marker", message, line)


def syntax_errors(page: Page, typed: bool = False) -> Iterator[Finding]:
    """Report the first conflict marker, or else each block that swallows what follows it."""
    if any(mark * 7 in page.text for mark in "<>|"):
        code = (t.map for b in page.blocks for t in b.tokens if t.type == "fence" and t.map)
        hidden = {number for start, end in code for number in range(start, end)}
        for number, line in enumerate(page.lines):
            if number not in hidden and CONFLICT.match(line):
                yield conflict(number + 1)
                return
    for block in page.blocks:
        if unclosed(block.tokens[0]) or _closed_by_another(block, typed):
            opener = page.lines[block.start].strip()[:20]
            message = f"'{opener}' is never closed, so it hides what follows. Close it."
        elif _STRUCTURE.search(block.html) and not IGNORED_HTML.match(block.html):
            message = "This HTML swallows the heading or row under it. Put a blank line after it."
        else:
            continue
        yield Finding("unclosed-block", message, block.start + 1)


def _closed_by_another(block: Block, typed: bool) -> bool:
    """Whether a block runs over part of the record, to the end of the next block of its kind."""
    if block.html:
        hidden = block.html.lstrip().rpartition("<!--")[0]
        return hidden.startswith("<!--") and bool(_STRUCTURE.search(hidden))
    if block.kind != "fence" or not typed:
        return False
    fence = re.escape(block.tokens[0].markup[:40])
    reopened = re.search(rf"^ {{0,3}}{fence} ?\w", block.text, re.MULTILINE)
    return bool(reopened and _STRUCTURE.search(block.text, 0, reopened.start()))
