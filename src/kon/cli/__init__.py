"""The `kon` command: subcommands that load when they are used, inside one error boundary."""

import contextlib
import gc
import io
import os
import re
import sys
from importlib import import_module
from typing import Any

import click

from kon import __version__
from kon.errors import KonError, UsageError, listening
from kon.record.format import PROTOCOL_FORMATS

# Each group's module, its title in the help, and its commands.
GROUPS = {
    "debate": ("Start a debate", tuple(PROTOCOL_FORMATS)),
    "turns": ("Take part", ("steer", "next", "submit", "resume", "status", "cancel")),
    "conclude": ("Conclude", ("approve", "reject", "amend", "handoff", "record")),
    "verify": ("Hold the code to it", ("verify", "waive", "hook")),
    "review": ("Review", ("check", "summary", "diff", "challenge")),
    "audit": ("Audit", ("list", "show", "search", "why", "export")),
    "setup": ("Set up", ("init", "doctor", "mcp")),
}
# Commands that must start too quickly to load their group. Each has a module of its name.
_APART = ("hook",)
INTERRUPTED = 130


class Commands(click.Group):
    """Imports a command's module when it is used, and turns errors into exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for _, names in GROUPS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for group, (_, names) in GROUPS.items():
            if cmd_name in names:
                module = cmd_name if cmd_name in _APART else group
                for value in vars(import_module(f"kon.cli.{module}")).values():
                    if isinstance(value, click.Command) and value.name == cmd_name:
                        return value
        return None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        known = self.list_commands(ctx)
        if args[0] not in known and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            message = f"There is no command '{args[0]}'."
            if close := get_close_matches(args[0], known, 1):
                message += f" Did you mean '{close[0]}'?"
            ctx.fail(message)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in GROUPS.values():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:9}", c.get_short_help_str(66)) for c in commands])

    def invoke(self, ctx: click.Context) -> Any:
        from kon.cli.output import note

        try:
            _require_text(ctx.args)
            with listening(note):
                return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort) as interrupt:
            _fail(ctx, f"Interrupted. {interrupt}".strip(), INTERRUPTED, prefix="")
        except KonError as error:
            _fail(ctx, str(error), error.exit_code)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            _fail(ctx, f"{error.filename or 'The system'}: {error.strerror or error}.", 3)


def _require_text(args: list[str]) -> None:
    """Refuse bytes that could not be decoded, and so would be dropped. A file's name may be any."""
    for arg in args:
        shown = re.sub("[\ud800-\udfff]", "?", arg)
        path = re.sub(r"^--\w+=|:[\d:-]*$", "", arg)
        if shown != arg and not os.path.lexists(path):
            raise UsageError(f"An argument is not UTF-8 text, at the ? in '{shown[:200]}'.")


def _fail(ctx: click.Context, message: str, code: int, prefix: str = "Error: ") -> None:
    """Print the message and exit. A background run also leaves it for the process that began it."""
    from kon.cli.output import note

    note(prefix + message)
    if error_file := ctx.params.get("error_file"):
        with contextlib.suppress(OSError), open(error_file, "wb") as file:  # noqa: PTH123
            file.write(message.encode(errors="replace"))
    sys.exit(code)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="kon %(version)s")
@click.option("--error-file", hidden=True, help="Also write the message of a failure here.")
def cli(error_file: str | None) -> None:
    """Have separate roles argue out a design, and keep the argument in your repository.

    A debate costs three to six single answers. Skip it if the choice can be undone within an
    hour. Run it if the choice will outlive today's work.
    """


def main() -> None:
    """Set up the streams, and run the command."""
    gc.set_threshold(500_000)  # parsing makes many short-lived objects, and no cycles
    # A stream that was closed before kon started is None.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")  # a narrow locale must not lose the output
            if sys.platform == "win32":  # where a pipe would get a legacy code page
                stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        cli(
            prog_name="git kon" if sys.argv[0].endswith(f"{os.sep}git-kon") else "kon",
            windows_expand_args=False,
        )
    finally:
        gc.freeze()  # Python would otherwise spend up to a second taking an SDK's classes apart
