"""The options that many commands share, and printing: results to stdout, progress to stderr.

Escape sequences in a record reach neither.
"""

import json
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import click

from kon.text.strings import printable

Decorator = Callable[[Any], Any]


def flags(*decorators: Decorator) -> Decorator:
    """Join click options into one decorator. The help lists them in this order."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def switch(flag: str, help: str, *names: str) -> Decorator:
    """An option that takes no value. `names` go to click, as in the name of its parameter."""
    return click.option(flag, *names, is_flag=True, help=help)


def option(flag: str, metavar: str | None, help: str, *names: str, **settings: Any) -> Decorator:
    """An option that takes a value, which the help calls `metavar`."""
    return click.option(flag, *names, metavar=metavar, help=help, **settings)


def filled_in(text: str) -> str:
    """Refuse a placeholder that was pasted from a printed command, so that it is never recorded."""
    if text.strip() in ("N", "ANSWER", "WHY", "DECISION", "…", "your words", "your own words"):
        raise click.BadParameter(f"'{text}' is a placeholder. Put what you mean in its place.")
    return text


repeated = partial(option, multiple=True)

id_argument = click.argument("name", metavar="ID")
optional_id = click.argument("name", metavar="[ID]", required=False)
why_option = option("-m", "WHY", "The reason.", "--message", "why", required=True, type=filled_in)
by_option = option("--by", "NAME", "Who this is, if not git's user.name.")
commit_option = click.option(
    "--commit/--no-commit", default=None, help="Commit, or only write. As the debate was begun."
)
json_option = click.option(
    "--json",
    is_flag=True,
    help="Print JSON.",
    expose_value=False,
    callback=lambda context, _, value: context.meta.update(json=value),
)


def command(name: str | None = None, **settings: Any) -> Decorator:
    """Declare a command whose last option is --json, which `wants_json` reads."""
    return flags(json_option, click.command(name, **settings))


def wants_json() -> bool:
    """Whether the command that is running was given --json."""
    return bool(click.get_current_context().meta["json"])


def say(*lines: str) -> None:
    """Print a result to stdout."""
    click.echo(printable("\n".join(lines)))


def note(*lines: str) -> None:
    """Print progress or a warning to stderr."""
    click.echo(printable("\n".join(lines)), err=True)


def say_json(value: object) -> None:
    """Print JSON: indented at a terminal, and on one line in a pipe."""
    click.echo(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def answer(report: object, text: str, show: Callable[[str], None] = say) -> None:
    """Print a report as JSON, or else the text that tells it."""
    if wants_json():
        say_json(report)
    else:
        show(text)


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


@cache
def screen_width() -> int:
    """The terminal's columns, or 0 in a pipe, where text stays whole and plain."""
    if not sys.stdout.isatty():
        return 0
    from shutil import get_terminal_size

    return max(get_terminal_size().columns, 40)


def styled(text: str, **style: Any) -> str:
    """The text in one of click's styles, at a terminal that wants colour."""
    if screen_width() and not os.environ.get("NO_COLOR"):
        return click.style(printable(text), **style)
    return printable(text)


def wrapped(text: str, indent: int) -> str:
    """The text's lines at a terminal, those after the first indented."""
    if not screen_width():
        return text
    from textwrap import wrap

    room = min(screen_width(), 100) - indent
    lines = wrap(text, room, break_long_words=False, break_on_hyphens=False)
    return ("\n" + " " * indent).join(lines)


def interactive() -> bool:
    """Whether a person can be asked questions, which needs stdin to be a terminal."""
    return sys.stdin is not None and sys.stdin.isatty()


def may_ask() -> bool:
    """Whether a person is there, and has not asked for JSON."""
    return interactive() and not wants_json()
