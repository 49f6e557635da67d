"""The real command in a process of its own, struck by a fault at a chosen step.

The steps are found by wrapping the real functions: `writing NAME` and `wrote NAME` around the
rename of each file, `dropped KEY` for the spool, and `git VERB`. Processes are forked from one that
has the SDK loaded, which saves two seconds each.
"""

import errno
import multiprocessing
import os
import re
import resource
import signal
import sys
import tempfile
from pathlib import Path

from project import Result

_FORKS = multiprocessing.get_context("forkserver")
_PRELOADED = """
    kon.cli.debate kon.cli.turns kon.index.refresh kon.providers.anthropic kon.runner.rendering
    anthropic anyio._backends._asyncio filelock genai_prices.data git httpcore2 pathspec
"""
_FORKS.set_forkserver_preload(_PRELOADED.split())  # one that is missing is passed over


class Driven:
    """`fault` strikes at the `nth` step that matches `at`: kill, interrupt or full (the disk)."""

    def __init__(self, project, *args, at="$^", nth=1, fault="kill", memory=0):
        self._folder = tempfile.TemporaryDirectory()
        place = (str(project.root), dict(os.environ), self._folder.name, memory)
        self._process = _FORKS.Process(target=_main, args=(args, place, at, nth, fault))
        self._process.start()
        self.pid = self._process.pid

    def result(self):
        self._process.join(120)
        self._process.kill()
        with self._folder as folder:
            out, err = (Path(folder, name).read_text() for name in ("1", "2"))
        assert "Traceback" not in err, err
        return Result(self._process.exitcode, out, err)


def _main(args, place, at, nth, fault):
    from kon.cli import main

    root, env, folder, memory = place
    os.setsid()
    os.chdir(root)
    os.environ.clear()
    os.environ.update(env)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for stream in (1, 2):
        os.dup2(os.open(f"{folder}/{stream}", os.O_WRONLY | os.O_CREAT), stream)
    if memory:
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    _watch(at, nth, fault)
    sys.argv = ["kon", *map(str, args)]
    main()


def _watch(at, nth, fault):
    from kon.storage import commit
    from kon.storage.spool import Spool

    seen = 0

    def step(name):
        nonlocal seen
        seen += (here := bool(re.match(at, name)))
        if fault == "full" and seen >= nth and name.startswith("writing"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if here and seen == nth and fault != "full":
            os.killpg(0, signal.SIGKILL if fault == "kill" else signal.SIGINT)

    def wrap(owner, name, before, after):
        real = getattr(owner, name)

        def watched(first, second, *rest):
            step(before(second))
            result = real(first, second, *rest)
            step(after(second))
            return result

        setattr(owner, name, watched)

    def label(path):
        return "record" if re.fullmatch(r"de.*\.md", path.name) else path.name

    wrap(Path, "replace", lambda to: f"writing {label(to)}", lambda to: f"wrote {label(to)}")
    wrap(Spool, "_drop", lambda key: f"dropping {key}", lambda key: f"dropped {key}")
    wrap(commit, "_execute", lambda args: f"starting {args[0]}", lambda args: f"git {args[0]}")
