"""The `kon` command: subcommands that load when they are used, inside one error boundary."""

import gc
import io
import os
import re
import sys
from importlib import import_module
from typing import Any

import click

from kon import __version__
from kon.api import PROTOCOLS
from kon.cli.output import note
from kon.errors import KonError, UsageError, listening

# Each group's module, its title in the help, and its commands.
GROUPS = (
    ("debate", "Start a debate", PROTOCOLS),
    ("turns", "Take part", ("steer", "next", "submit", "resume", "status", "cancel")),
    ("turns", "Conclude", ("approve", "reject", "amend", "handoff", "record")),
    ("verify", "Hold the code to it", ("verify", "waive", "hook")),
    ("review", "Review", ("check", "summary", "diff", "challenge")),
    ("audit", "Audit", ("list", "show", "search", "why", "export")),
    ("setup", "Set up", ("init", "doctor", "mcp")),
)
# Each command's module. Some stand apart from their group, so that `hook` and `check` load little.
_MODULES = {name: module for module, _, names in GROUPS for name in names}
_MODULES.update(hook="hook", diff="turns", challenge="turns")
INTERRUPTED = 130


class Commands(click.Group):
    """Imports a command's module when it is used, and turns errors into exit codes."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _MODULES:
            for value in vars(import_module(f"kon.cli.{_MODULES[cmd_name]}")).values():
                if isinstance(value, click.Command) and value.name == cmd_name:
                    return value
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for _, title, names in GROUPS:
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:9}", c.get_short_help_str(66)) for c in commands])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            _require_text(ctx.args)
            with listening(note):
                return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort) as interrupt:
            note(f"Interrupted. {interrupt}".strip())
            sys.exit(INTERRUPTED)
        except KonError as error:
            note(f"Error: {error}")
            sys.exit(error.exit_code)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            note(f"Error: {error.filename or 'The system'}: {error.strerror or error}.")
            sys.exit(KonError.exit_code)


def _require_text(args: list[str]) -> None:
    """Refuse bytes that could not be decoded, and so would be dropped. A file's name may be any."""
    for arg in args:
        shown = re.sub("[\ud800-\udfff]", "?", arg)
        path = re.sub(r"^--\w+=|:[\d:-]*$", "", arg)
        if shown != arg and not os.path.lexists(path):
            raise UsageError(f"An argument is not UTF-8 text, at the ? in '{shown[:200]}'.")


@click.group(
    cls=Commands,
    # Stand-ins, from which click suggests a name. `get_command` loads the real one.
    commands=list(map(click.Command, _MODULES)),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="kon %(version)s")
def cli() -> None:
    """Have separate roles argue out a design, and keep the argument in your repository.

    A debate costs three to six single answers. Skip it if the choice can be undone within an
    hour. Run it if the choice will outlive today's work.
    """


def main() -> None:
    """Set up the streams, and run the command."""
    gc.set_threshold(500_000)  # parsing makes many short-lived objects, and no cycles
    # A stream that was closed before kon started is None.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    encoding = "utf-8" if sys.platform == "win32" else None  # a pipe there has a legacy code page
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=encoding, errors="replace")  # a locale may be narrow
    try:
        cli(
            prog_name="git kon" if sys.argv[0].endswith(f"{os.sep}git-kon") else "kon",
            windows_expand_args=False,
        )
    finally:
        gc.freeze()  # Python would otherwise spend up to a second taking an SDK's classes apart
