"""The Task section: the task in full, its context files, and the precedent that it was given."""

import html
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from kon.record.writer import details
from kon.text import escape
from kon.text.markdown import Page
from kon.text.strings import one_line, tidy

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
    if "<details>" not in task:
        return []
    labels = (_CONTEXT.match(b.text) for b in Page(task).blocks if b.kind == "html_block")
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
        if line == _PRECEDENT or (block.kind == "html_block" and _CONTEXT.match(line)):
            return page.between(0, block.start)
    return task
