"""Writing records as markdown. Each text is parsed again, to prove that it reads back right."""

import html
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import lru_cache

from kon.errors import Refused
from kon.record.approval import Approval
from kon.record.headings import title_of
from kon.record.model import Record, Settings, Turn
from kon.record.plan import version_number
from kon.record.reader import parse, write_settings
from kon.record.tables import CHOICE_HEADER, RESPONSE_HEADER, write_table
from kon.record.verification import HEADER
from kon.text import escape
from kon.text.markdown import SHIELD_END, SHIELD_START, Page
from kon.text.strings import MAX_FILE, one_line, size_in_words, tidy


def begin(settings: Settings, title: str, task: str) -> str:
    """A record with no turns. `task` is markdown that has been escaped."""
    blank, link = Record(settings, title), ""
    heading = f"{blank.format.title}: {escape.literal(title)}"
    if blank.is_signposted and blank.has_plan:
        link = f"Start with [the plan](plan-{settings.id}.md), which has the result and its status."
    parts = [
        write_settings(settings).rstrip("\n"),
        "<!-- markdownlint-disable -->",
        escape.heading(1, heading.removesuffix(": ")),
        link,
        "## Task",
        SHIELD_START,
        task,
        SHIELD_END,
    ]
    text = "\n\n".join(filter(None, parts)) + "\n"
    record, findings = parse(text)
    if findings or record.turns or record.settings != settings:
        raise Refused(findings[0].message if findings else "The task cannot be written as given.")
    return text


def append(text: str, turns: Sequence[Turn], path: str = "") -> str:
    """The record with these turns at its end. The text before them is not touched."""
    before, known = parse(text, path)
    version = version_number(before)
    result = text if text.endswith("\n") else f"{text}\n"
    for turn in turns:
        result += f"\n{render(turn, version, before)}\n"
        version += turn.is_new_version
    if len(result.encode()) > MAX_FILE:
        raise Refused(f"This would take the record over the limit of {size_in_words(MAX_FILE)}.")
    after, findings = parse(result, path)
    meant = [_shape(turn) for turn in (*before.turns, *turns)]
    if len(findings) > len(known) or [_shape(turn) for turn in after.turns] != meant:
        cause = f" {findings[-1].message}" if findings else ""
        raise Refused(f"'{title_of(turns[0])}' would not read back as it was meant.{cause}")
    return result


def render(turn: Turn, version: int, record: Record) -> str:
    """Write a turn's whole section. `version` is the plan's version before this turn.

    The only turn that kon adds to a typed record is an amendment, whose marker has its own name.
    """
    marker = _comment("amendment" if record.typed else "turn", dict(turn.meta))
    parts = [escape.heading(2, escape.literal(title_of(turn))), marker, SHIELD_START]
    if record.is_signposted and turn.by:
        parts.append(byline(turn))
    parts.append(body(turn))
    for row in turn.rows:
        parts += [_comment(f"{kind}s", {row.id: stored}) for kind, stored in row.proofs.items()]
    if turn.plan is not None:
        parts.append(details("The plan as first drafted", escape.fence(turn.plan, "text", 4)))
    if turn.diff is not None:
        label = f"Plan v{version} → v{version + 1}"
        if not turn.is_new_version:
            label = "The choices, as marked in the plan"
        parts.append(details(label, escape.fence(turn.diff, "diff", 4)))
    return "\n\n".join(filter(None, [*parts, SHIELD_END]))


def byline(turn: Turn) -> str:
    """Write the line that shows who wrote a turn, and when."""
    return f"<sub>{escape.literal(Approval(turn.by, turn.how, turn.at).byline())}</sub>"


def _comment(name: str, data: object) -> str:
    """Write JSON in an HTML comment that nothing in it can end."""
    text = json.dumps(data, ensure_ascii=False)
    text = text.replace("<", "\\u003c").replace(">", "\\u003e").replace("--", "-\\u002d")
    return f"<!-- kon:{name} {text} -->"


def body(turn: Turn) -> str:
    """Write what a turn says, without its heading, its marker and its plan."""
    parts = [turn.text]
    for challenge in turn.challenges:
        parts += [escape.heading(3, f"{challenge.id}: {challenge.title}"), challenge.body]
    if turn.responses is not None:
        rows = [(r.id, escape.literal(r.verdict), r.reason, r.change) for r in turn.responses]
        parts.append(write_table(RESPONSE_HEADER, rows))
    if turn.choices:
        parts.append(write_table(CHOICE_HEADER, [astuple(choice) for choice in turn.choices]))
    if turn.rows:
        cells = [(row.id, row.state, row.evidence, row.note, row.words) for row in turn.rows]
        parts.append(write_table(HEADER, cells))
    return "\n\n".join(filter(None, [*parts, turn.closing]))


def details(summary: str, content: str) -> str:
    """Write a block that is folded away behind its summary."""
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


def _shape(turn: Turn) -> tuple[object, ...]:
    """What must survive reading back. A paragraph may move between `text` and `closing`."""
    ids = tuple(challenge.id for challenge in turn.challenges)
    return replace(turn, text="", closing="", challenges=()), ids, body(turn).split()


# The Task section: the task in full, its context files, and the precedent that it was given.

_CONTEXT = re.compile(r"<details>\s*<summary>Context: (.*)</summary>")
_PRECEDENT = "### Precedent"


def write_task(task: str, context: Mapping[str, str], precedent: Sequence[str]) -> str:
    """Write the Task section's body. `context` maps each file's name to its text."""
    parts = [escape.prose(task)]
    for name, text in context.items():
        label = f"Context: {html.escape(one_line(name))}"
        parts.append(details(label, escape.fence(tidy(text), "text", 4)))
    if precedent:
        parts += [_PRECEDENT, "\n".join(f"- {escape.item(line)}" for line in precedent)]
    return "\n\n".join(parts)


@lru_cache(maxsize=2)  # asked for each citation that fails
def context_names(task: str) -> list[str]:
    """The names of the context files in a Task section."""
    labels = (_CONTEXT.match(block.html) for block in Page(task).blocks)
    return [html.unescape(label[1]) for label in labels if label]


def context_of(task: str) -> str:
    """The context files of a Task section, as they are written there."""
    return task.removeprefix(question(task)).partition(f"\n{_PRECEDENT}\n")[0]


def question(task: str) -> str:
    """The task alone, without its context and precedent."""
    if _PRECEDENT not in task and "<details>" not in task:
        return task
    page = Page(task)
    for block in page.blocks:
        line = page.lines[block.start]
        if line == _PRECEDENT or (block.html and _CONTEXT.match(line)):
            return page.between(0, block.start)
    return task
