"""The options that many commands share, and printing: results to stdout, progress to stderr.

Escape sequences in a record reach neither.
"""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from kon.text.strings import printable

Decorator = Callable[[Any], Any]

id_argument = click.argument("name", metavar="ID")
optional_id = click.argument("name", metavar="[ID]", required=False)
why_option = click.option(
    "-m", "--message", "why", metavar="WHY", required=True, help="The reason."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
by_option = click.option("--by", metavar="NAME", help="Who this is, if not git's user.name.")
commit_option = click.option(
    "--commit/--no-commit", default=None, help="Commit, or only write. As the debate was begun."
)


def flags(*decorators: Decorator) -> Decorator:
    """Join click options into one decorator. The help lists them in this order."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def say(text: str = "") -> None:
    """Print a result to stdout."""
    click.echo(printable(text))


def note(text: str) -> None:
    """Print progress or a warning to stderr."""
    click.echo(printable(text), err=True)


def say_json(value: object) -> None:
    """Print JSON: indented at a terminal, and on one line in a pipe."""
    click.echo(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def answer(as_json: bool, report: object, text: str) -> None:
    """Print a report as JSON, or else the text that tells it."""
    if as_json:
        say_json(report)
    else:
        say(text)


def say_markdown(text: str) -> None:
    """Print markdown: rendered at a terminal, and as it is in a pipe."""
    if not sys.stdout.isatty():
        say(text)
        return
    from rich.console import Console
    from rich.markdown import Markdown

    console = Console()
    page = Markdown(printable(text), hyperlinks=False)
    for block in page.parsed:
        for token in block.children or ():
            token.content = printable(token.content)  # an entity can spell a control character
    console.print(page, width=min(console.width, 100))


class Screen:
    """Styles and wraps at a terminal. In a pipe, text stays whole and plain."""

    def __init__(self) -> None:
        self.width = 0
        if sys.stdout.isatty():
            from shutil import get_terminal_size

            self.width = max(get_terminal_size().columns, 40)
        self._styled = bool(self.width) and not os.environ.get("NO_COLOR")

    def style(self, text: str, **style: Any) -> str:
        return click.style(printable(text), **style) if self._styled else printable(text)

    def wrap(self, text: str, indent: int) -> str:
        """The text's lines, those after the first indented."""
        if not self.width:
            return text
        from textwrap import wrap

        room = min(self.width, 100) - indent
        lines = wrap(text, room, break_long_words=False, break_on_hyphens=False)
        return ("\n" + " " * indent).join(lines)


def interactive() -> bool:
    """Whether a person can be asked questions, which needs stdin to be a terminal."""
    return sys.stdin is not None and sys.stdin.isatty()
