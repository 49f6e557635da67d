"""Write commands.md from the commands' own help. `make docs` runs this."""

from collections.abc import Iterator
from pathlib import Path

import click

from kon.cli import GROUPS, cli

PAGE = Path(__file__).with_name("commands.md")
_OPENING = """\
# Commands

<!-- Generated from the commands' help by `make docs`. -->

`kon` is also `git kon`, and works from any folder of a repository. Results go to stdout, and
progress to stderr. An ID may be any unambiguous part of one, or a file's path. A SEAT is described
in [Models](models.md#seats).

| exit code | meaning |
| --- | --- |
| 0 | done, or waiting for a person |
| 1 | findings, gaps in a verification, or a refused turn or approval |
| 2 | wrong use |
| 3 | a model or git failed, or `--max-cost` stopped the run; the message says how to go on |
| 130 | interrupted |"""


def page() -> str:
    root = click.Context(cli, info_name="kon", terminal_width=100, **cli.context_settings)
    index, sections = ["| group | commands |", "| --- | --- |"], []
    for _, title, names in GROUPS:
        index.append(f"| {title} | {', '.join(f'[{name}](#kon-{name})' for name in names)} |")
        sections += [f"## {title}", *(part for name in names for part in _section(root, name))]
    return "\n\n".join([_OPENING, "\n".join(index), *sections]) + "\n"


def _section(parent: click.Context, name: str) -> Iterator[str]:
    assert isinstance(parent.command, click.Group)
    command = parent.command.get_command(parent, name)
    assert command, f"kon lists `{name}`, and no such command is defined"
    context = click.Context(command, parent, name, **command.context_settings)
    yield f"### {context.command_path}"
    yield f"```text\n{command.get_help(context)}\n```"
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            yield from _section(context, inner)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
