"""Rendering prompts. A repository's own templates run in a process with little time and memory.

Jinja's sandbox keeps a template from files and commands, and not from looping or allocating.
"""

import contextlib
import faulthandler
import json
import os
import re
import sys
import weakref
from collections.abc import Mapping
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined, TemplateNotFound
from jinja2.sandbox import ImmutableSandboxedEnvironment

from kon.errors import UsageError
from kon.providers.credentials import BASIC_VARIABLES, variables_named
from kon.storage.config import OVERRIDES, read_template
from kon.storage.repo import QueryRepo, Repo
from kon.text.strings import MAX_FILE, printable, shorten, size_in_words

_SECONDS = 2  # for one prompt
_MEMORY = 512_000_000
_FRAME = "turn.j2"
_FORM_BLOCK = re.compile(r"\{%[-+]?\s*block\s+form\b")


class Renderer:
    """Renders templates: in this process if all are kon's own, and otherwise in a worker."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._is_overridden = any(Path(repo.root, OVERRIDES).glob("*.j2"))
        self._worker: Popen[str] | None = None

    def render(self, name: str, /, **values: Any) -> str:
        """Return a template's text. Raises UsageError if a repository's template is at fault."""
        if not self._is_overridden:
            return _SHIPPED.get_template(name).render(values).strip()
        if self._worker is None:
            # -P keeps the repository off the import path, where its files could stand in for kon's.
            self._worker = Popen(
                [sys.executable, "-P", "-m", __name__, self._repo.root],
                stdin=PIPE,
                stdout=PIPE,
                text=True,
                env=variables_named(f"{BASIC_VARIABLES} PYTHON*"),
                start_new_session=True,
            )
            weakref.finalize(self, self._worker.communicate)  # it ends with its input
        worker = self._worker
        assert worker.stdout
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps([name, values]), file=worker.stdin, flush=True)
        line = worker.stdout.readline()
        if not line:  # its timer has ended it
            self._worker = None
            raise UsageError(_fault(name, f"it runs for more than {_SECONDS} s"))
        text, fault = json.loads(line)
        if fault:
            raise UsageError(fault)
        return str(text)

    def render_turn(self, name: str, /, **values: Any) -> str:
        """Return a turn's instructions.

        A large model gets no schema, so an override that leaves the reply's layout to one is
        followed by kon's own layout.
        """
        text = self.render(name, **values)
        is_large_model = not (values["schema"] or values["by_hand"] or values["workspace"])
        if not (self._is_overridden and is_large_model and read_template(None, name)):
            return text
        if all(
            _FORM_BLOCK.search(read_template(self._repo, each) or "") for each in (name, _FRAME)
        ):
            return text
        shipped = _environment(None, {_FRAME: "{% block form %}{% endblock %}"})
        return f"{text}\n\n{shipped.get_template(name).render(values).strip()}".strip()


def _environment(repo: QueryRepo | None, instead: Mapping[str, str] = {}) -> Environment:
    """Return a sandbox with the repository's templates, or with only kon's own if it is None."""
    return ImmutableSandboxedEnvironment(
        loader=FunctionLoader(lambda name: instead.get(name) or read_template(repo, name)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


_SHIPPED = _environment(None)  # one for all prompts, since it keeps what it has compiled


# The worker.


def _fault(name: str, cause: str, line: int | None = None) -> str:
    """Word the error for a repository's template."""
    at = f"line {line} of " if line else ""
    return f"There is a fault in {at}{OVERRIDES}/{name}: {shorten(cause, 300).rstrip('.')}."


def _try_render(templates: Environment, name: str, values: Mapping[str, Any]) -> tuple[str, str]:
    """Render a template in the worker. Return its text and an error message, one of them empty."""
    text = ""
    try:
        for piece in templates.get_template(name).generate(values):
            text += piece
            if len(text) > MAX_FILE:
                raise ValueError(f"it makes a prompt of more than {size_in_words(MAX_FILE)}")
    except UsageError as error:
        return "", str(error)
    except MemoryError:
        return "", _fault(name, f"it needs more than {size_in_words(_MEMORY)} of memory")
    except Exception as error:  # a template can call any method of a string, a list or a number
        line = getattr(error, "lineno", None)
        if line:  # a syntax error, which may be in a template that this one includes
            name = getattr(error, "name", None) or name
        if isinstance(error, TemplateNotFound):
            return "", _fault(name, f"there is no template {error}")
        return "", _fault(name, str(error), line)
    return printable(text).strip(), ""


if __name__ == "__main__":  # answer each line of JSON on stdin with one on stdout
    templates = _environment(QueryRepo(sys.argv[1]))
    # A lower limit stands. macOS takes none, and Windows lacks the module.
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    with Path(os.devnull).open("wb") as nowhere:
        for line in sys.stdin:
            # This timer ends the process even inside a call that never returns to Python.
            faulthandler.dump_traceback_later(_SECONDS, exit=True, file=nowhere)
            result = _try_render(templates, *json.loads(line))
            faulthandler.cancel_dump_traceback_later()
            print(json.dumps(result), flush=True)
