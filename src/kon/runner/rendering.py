"""Rendering prompts. A repository's own templates run in a process with little time and memory.

Jinja's sandbox keeps a template from files and commands, and not from looping or allocating.
"""

import contextlib
import faulthandler
import json
import os
import re
import signal
import subprocess
import sys
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jinja2 import (
    ChoiceLoader,
    DictLoader,
    Environment,
    FunctionLoader,
    StrictUndefined,
    TemplateNotFound,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment

from kon.errors import UsageError
from kon.storage.config import OVERRIDES, read_template
from kon.storage.repo import QueryRepo, Repo
from kon.text.strings import MAX_FILE, printable, shorten, size_in_words

_SECONDS = 2  # of processor time, for one prompt
_MEMORY = 512_000_000
_FRAME = "turn.j2"
_FORM_BLOCK = re.compile(r"\{%[-+]?\s*block\s+form\b")


class Renderer:
    """Renders templates: in this process if all are kon's own, and otherwise in a worker."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._shipped: Environment | None = None
        if not any(Path(repo.root, OVERRIDES).glob("*.j2")):
            self._shipped = _environment(None)
        self._worker: subprocess.Popen[bytes] | None = None

    def render(self, name: str, values: Mapping[str, Any]) -> str:
        """Return a template's text. Raises UsageError if a repository's template is at fault."""
        if self._shipped:
            return self._shipped.get_template(name).render(values).strip()
        if self._worker is None:
            self._worker = self._start_worker()
        worker = self._worker
        assert worker.stdin and worker.stdout
        with contextlib.suppress(BrokenPipeError):
            worker.stdin.write(json.dumps([name, values]).encode() + b"\n")
            worker.stdin.flush()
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

        An override may leave the reply's layout to a schema, which large models once had. They get
        kon's own layout after it.
        """
        text = self.render(name, values)
        is_large_model = not (values["schema"] or values["by_hand"] or values["workspace"])
        if self._shipped or not is_large_model or not read_template(None, name):
            return text
        if all(
            _FORM_BLOCK.search(read_template(self._repo, each) or "") for each in (name, _FRAME)
        ):
            return text
        shipped = _environment(None)
        assert shipped.loader
        only_form = DictLoader({_FRAME: "{% block form %}{% endblock %}"})
        shipped.loader = ChoiceLoader([only_form, shipped.loader])
        return f"{text}\n\n{shipped.get_template(name).render(values).strip()}".strip()

    def _start_worker(self) -> "subprocess.Popen[bytes]":
        # -P keeps the repository off the import path, where its files could stand in for kon's.
        command = [sys.executable, "-P", "-m", __name__, self._repo.root]
        pipe = subprocess.PIPE
        worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        weakref.finalize(self, _stop_worker, worker)
        return worker


def _stop_worker(worker: "subprocess.Popen[bytes]") -> None:
    worker.kill()
    worker.communicate()


def _environment(repo: Repo | None) -> Environment:
    """Return a sandbox with the repository's templates, or with only kon's own if it is None."""
    return ImmutableSandboxedEnvironment(
        loader=FunctionLoader(lambda name: read_template(repo, name)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _fault(name: str, cause: str, line: int | None = None) -> str:
    """Word the error for a repository's template."""
    where = f"{OVERRIDES}/{name}"
    if line:
        where = f"line {line} of {where}"
    return f"There is a fault in {where}: {shorten(cause, 300).rstrip('.')}."


def _try_render(templates: Environment, name: str, values: Mapping[str, Any]) -> tuple[str, str]:
    """Render a template in the worker. Return its text and an error message, one of them empty."""
    pieces, size = [], 0
    try:
        for piece in templates.get_template(name).generate(values):
            pieces.append(piece)
            size += len(piece)
            if size > MAX_FILE:
                return "", _fault(name, f"it makes a prompt of more than {size_in_words(MAX_FILE)}")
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
    return printable("".join(pieces)).strip(), ""


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    """End the process if the block runs long, even inside a call that never returns to Python."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, _SECONDS)
        yield
        return
    with Path(os.devnull).open("wb") as nowhere:  # Windows has only this timer, on the wall clock
        faulthandler.dump_traceback_later(_SECONDS, exit=True, file=nowhere)
        yield
        faulthandler.cancel_dump_traceback_later()


def _serve(root: str) -> None:
    """Run the worker: answer each line of JSON on stdin with one on stdout."""
    templates = _environment(QueryRepo(root))
    # A lower limit stands. macOS takes none, and Windows lacks the module.
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    for line in sys.stdin.buffer:
        name, values = json.loads(line)
        with _time_limit():
            result = _try_render(templates, name, values)
        sys.stdout.write(json.dumps(result) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
