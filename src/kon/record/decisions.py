"""Reading and writing the open questions under a plan's `## Decisions needed`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from kon.record.headings import mentioned
from kon.record.plan import DECISIONS, Plan, Section
from kon.text import escape
from kon.text.markdown import Block, Page, plain
from kon.text.words import takes_up

KEEP = "Keep it as it stands"

_LABEL = re.compile(
    r"[*_`]*+(?:D(\d{1,6})\b)?[*_`]*+\s*+(?:\(([^()]{0,200})\)|([CF]\d+))?"
    r"[*_`]*+\s*+[:.—–-][*_]*\s+"
)
# A code span comes first, so that `get(default)` is left alone.
_MARK = (
    r"(`[^`]*`)| ?(?:\\?\[[*_]{{0,3}}{0}[*_]{{0,3}}\\?\]|\*\*\\?\[{0}\\?\]\*\*"
    r"|(?<![^\W_])[*_]{{0,3}}\({0}\)[*_]{{0,3}})"
)
_DEFAULT = re.compile(_MARK.format("default"), re.IGNORECASE)
_CHOSEN = re.compile(_MARK.format("chosen"), re.IGNORECASE)
_ONE_LINE = re.compile(r" ?\\?\[\*\*([^\[\]]+?)\*\*\\?\]\.?$")
_NOTHING = re.compile(r"\W*(none|n/?a|nothing|no (open )?decisions?)\b[^?]*|\W*", re.IGNORECASE)


@dataclass(frozen=True)
class OpenQuestion:
    """A question for a person. Its texts are inline markdown."""

    id: str
    question: str
    options: tuple[str, ...] = ()
    default: str | None = None
    chosen: str | None = None
    challenges: tuple[str, ...] = ()  # the IDs that it came from

    @property
    def answer(self) -> str | None:
        return self.chosen or self.default


def read_decisions(section: str) -> tuple[list[OpenQuestion], str]:
    """The decisions in a section's body, and its other prose. One with no ID has an empty one."""
    page = Page(section)
    found: list[OpenQuestion | None] = []
    prose: list[Block] = []
    blocks = [block for block in page.blocks if not block.is_shield]
    while blocks:
        block = blocks.pop(0)
        if block.is_list:
            found += [_entry(item.children()) for item in block.children()]
        elif block.kind in ("paragraph", "heading") and _asks(block.text):
            entry = [block]
            if blocks and blocks[0].is_list:  # its options
                entry.append(blocks.pop(0))
            found.append(_entry(entry))
        elif not (block.kind == "paragraph" and _NOTHING.fullmatch(block.text)):
            prose.append(block)
    return list(filter(None, found)), page.source(prose)


def _asks(text: str) -> bool:
    """Whether a paragraph or heading is a question, by its label, its `?` or its default."""
    label = _LABEL.match(text)
    return bool((label and any(label.groups())) or text.endswith("?") or _ONE_LINE.search(text))


def as_line(blocks: Sequence[Block]) -> str:
    """The blocks as one line of inline markdown."""
    words = []
    for block in blocks:
        for token in block.tokens:
            if token.type == "inline":
                words += token.content.split()
            elif token.type in ("fence", "code_block") and token.content.strip():
                words += escape.code(token.content).split()
    return " ".join(words)


def _unmarked(text: str) -> str:
    """An option without its `[**default**]` and `[**chosen**]` marks."""
    return _CHOSEN.sub(r"\1", _DEFAULT.sub(r"\1", text)).strip()


def _entry(blocks: Sequence[Block]) -> OpenQuestion | None:
    """Read one question and its options. None if the blocks only say "None"."""
    question = as_line([block for block in blocks if not block.is_list])
    marked = [as_line([item]) for block in blocks if block.is_list for item in block.children()]
    if not marked and _NOTHING.fullmatch(question):
        return None
    name, sources = "", mentioned(question)
    if (label := _LABEL.match(question)) and (label[1] or mentioned(label[0])):
        name = f"D{int(label[1])}" if label[1] else ""
        sources = mentioned(label[0]) or sources
        question = question[label.end() :]
    if not marked and (short := _ONE_LINE.search(question)):
        question, marked = question[: short.start()], [f"{short[1]} [**default**]"]

    def having(mark: re.Pattern[str]) -> str | None:
        return next((_unmarked(raw) for raw in marked if mark.sub(r"\1", raw) != raw), None)

    options = tuple(filter(None, map(_unmarked, marked)))
    return OpenQuestion(name, question, options, having(_DEFAULT), having(_CHOSEN), tuple(sources))


def decisions_of(plan: Plan) -> list[OpenQuestion]:
    """The plan's questions, each with an ID."""
    return list(_numbered_in(plan.section(DECISIONS)))


@lru_cache(maxsize=2)  # a report asks for what was chosen, for what lost, and for its commitments
def _numbered_in(section: str) -> list[OpenQuestion]:
    return numbered(read_decisions(section)[0])


def highest_number(decisions: Iterable[OpenQuestion]) -> int:
    """The number in the highest ID, such as 3 for D3. It is 0 if no question has an ID."""
    return max((int(each.id[1:]) for each in decisions if each.id), default=0)


def numbered(decisions: Sequence[OpenQuestion]) -> list[OpenQuestion]:
    """The decisions, each with an ID of its own."""
    highest = highest_number(decisions)
    result: dict[str, OpenQuestion] = {}
    for decision in decisions:
        if not decision.id or decision.id in result:
            highest += 1
            decision = replace(decision, id=f"D{highest}")
        result[decision.id] = decision
    return list(result.values())


def option(text: str) -> str:
    """Escape text as an option, so that it cannot mark itself as the default or the choice."""
    line = escape.item(text)
    while (bare := _unmarked(line)) != line:
        line = escape.item(bare)
    return line


def write_decisions(decisions: Sequence[OpenQuestion]) -> str:
    """Write questions as a numbered list, with their options under them."""
    lines = []
    for index, decision in enumerate(decisions, 1):
        sources = f" ({', '.join(decision.challenges)})" if decision.challenges else ""
        label = f"{decision.id}{sources}".strip()
        if label:
            lines.append(f"{index}. {label}: {escape.inline(decision.question)}")
        else:
            lines.append(f"{index}. {escape.item(decision.question)}")
        for text in dict.fromkeys(filter(None, [*decision.options, decision.chosen])):
            marks = ""
            if text == decision.default:
                marks += " [**default**]"
            if text == decision.chosen:
                marks += " [**chosen**]"
            lines.append(" " * len(f"{index}. ") + f"- {escape.item(text)}{marks}")
    return "\n".join(lines)


def with_decisions(plan: Plan, decisions: Sequence[OpenQuestion]) -> Plan:
    """The plan with these decisions. A section that already says the same is left as typed."""
    current, prose = read_decisions(plan.section(DECISIONS))
    if current == list(decisions):
        return plan
    body = "\n\n".join(filter(None, [prose, write_decisions(decisions)]))
    return plan.splice([Section.of(DECISIONS, body)])


def carry_over(
    old: Sequence[OpenQuestion],
    new: Sequence[OpenQuestion],
    is_settled: Callable[[OpenQuestion], bool],
) -> list[OpenQuestion]:
    """Merge a planner's new list of questions with the old one.

    A planner cannot make a choice, undo one, or drop a question that came from a challenge.
    Any other question that the new list leaves out is dropped only if it `is_settled`.
    """
    result = []
    fresh = [replace(decision, chosen=None) for decision in new]
    for before in old:
        after = next((each for each in fresh if _same(before, each)), None)
        if after:
            fresh.remove(after)
        if before.chosen or (before.challenges and (not after or KEEP in before.options)):
            result.append(before)
        elif after:
            sources = tuple(dict.fromkeys(before.challenges + after.challenges))
            result.append(replace(after, id=before.id, challenges=sources))
        elif not is_settled(before):
            result.append(before)
    highest = highest_number(old)
    for decision in fresh:
        highest = max(highest + 1, int(decision.id[1:] or 0))
        result.append(replace(decision, id=f"D{highest}"))
    return result


def _same(old: OpenQuestion, new: OpenQuestion) -> bool:
    """Whether a question in a planner's new list is a rewording of an old one."""
    if new.challenges and old.challenges:
        added = set(new.challenges) - set(old.challenges)
        return not added or (added != set(new.challenges) and KEEP not in old.options)
    same_question = plain(old.question).casefold() == plain(new.question).casefold()
    reworded = old.id == new.id and not new.challenges and takes_up(new.question, old.question)
    return (same_question or reworded) and not (old.chosen and new.challenges)
